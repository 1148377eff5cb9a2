use std::cell::RefCell;

use serde_json::json;

use super::*;

/// An agent that hands in these documents in turn, and a check that refuses the key `bad`.
struct Scripted {
    documents: Vec<Value>,
    prompts: RefCell<Vec<String>>,
}

impl Host for Scripted {
    fn ask(&self, prompt: &Prompt, _follow_up: &str, _round: u32, attempt: u32) -> Result<String> {
        self.prompts.borrow_mut().push(prompt.text().to_owned());
        Ok(self.documents[attempt as usize - 1].to_string())
    }

    fn check(&self, plan: &str, _known: &[String]) -> Result<String, Vec<String>> {
        if plan.contains("\"bad\"") {
            Err(vec!["unknown key `bad`".into()])
        } else {
            Ok(plan.into())
        }
    }
}

fn run(job: PlanJob, documents: &[Value]) -> (Result<Value>, Vec<String>) {
    let host = Scripted { documents: documents.to_vec(), prompts: RefCell::default() };
    (plan(&host, PlanJob { goal: "Add slug".into(), ..job }), host.prompts.take())
}

fn good() -> Value {
    json!({"ticket": [{"id": "slug", "files": ["a.py"], "test": ["pytest"]}], "usage": {}})
}

#[test]
fn an_invalid_plan_goes_back_with_its_faults() {
    let untested = json!({"ticket": [{"id": "slug", "files": ["a.py"]}]});
    let (answer, prompts) = run(PlanJob::default(), &[json!({"bad": 1}), untested, good()]);
    assert_eq!(answer.unwrap(), json!({"goal": "Add slug", "ticket": good()["ticket"]}));
    assert!(prompts[1].contains("unknown key `bad`") && prompts[1].contains(r#"{"bad":1}"#));
    assert!(prompts[2].contains("ticket `slug` has no `test`"));
}

#[test]
fn the_third_invalid_plan_is_the_last() {
    let (answer, prompts) = run(PlanJob::default(), &vec![json!({"bad": 1}); 4]);
    assert!(answer.unwrap_err().message().contains("unknown key `bad`"));
    assert_eq!(prompts.len(), 3);
}

#[test]
fn a_question_is_passed_on_only_while_one_may_be_asked() {
    let question = json!({"question": "Which?", "options": ["a", "b"]});
    let documents = [question.clone(), good()];
    let (answer, prompts) = run(PlanJob { questions_left: 1, ..PlanJob::default() }, &documents);
    assert_eq!(answer.unwrap(), question);
    assert!(prompts[0].contains("## Or a question"));

    let (answer, prompts) = run(PlanJob::default(), &documents);
    assert_eq!(answer.unwrap()["ticket"], good()["ticket"]);
    assert!(!prompts[0].contains("## Or a question"));
}

fn replan(documents: &[Value]) -> (Result<Value>, Vec<String>) {
    let ticket = |(number, (id, status))| {
        let card = json!({"id": id, "title": id, "implement": "Use a loop", "files": ["a.py"], "test": ["t"]});
        json!({"key": format!("KAN-{number}"), "status": status, "card": card})
    };
    let lanes = [("a", "done"), ("b", "todo"), ("c", "todo"), ("d", "todo"), ("e", "backlog")];
    let job = json!({"job": "replan", "tickets": Value::from_iter((2..).zip(lanes).map(ticket))});
    run(serde_json::from_value(job).unwrap(), documents)
}

#[test]
fn a_replan_names_only_what_changes() {
    let changed = json!([{"id": "KAN-4", "title": "new", "implement": null}]);
    let (plan, prompts) =
        replan(&[json!({"changed": changed, "canceled": ["d"], "ticket": good()["ticket"]})]);
    let plan: Plan = serde_json::from_value(plan.unwrap()).unwrap();
    let cards = plan.tickets.iter().map(|it| (&*it.id, &*it.title, &*it.implement));
    let expected = [("b", "b", "Use a loop"), ("c", "new", ""), ("slug", "", "")];
    assert_eq!(Vec::from_iter(cards), expected);
    assert_eq!(prompts[0].matches("Use a loop").count(), 4, "a done ticket is not shown whole");
}

#[test]
fn a_replan_that_cannot_be_carried_out_goes_back() {
    for (document, fault) in [
        (json!({}), "it changes nothing"),
        (json!({"changed": [{"id": "a", "title": "new"}]}), "`a` is done"),
        (json!({"canceled": ["a"]}), "cannot be canceled"),
        (json!({"canceled": ["z"]}), "is no ticket's id"),
        (json!({"canceled": "b"}), "must be a list"),
    ] {
        let (plan, prompts) = replan(&[document, json!({"design": "As before"})]);
        assert!(prompts[1].contains(fault), "{fault}");
        assert_eq!(plan.unwrap()["ticket"].as_array().unwrap().len(), 3);
    }
}

#[test]
fn an_unknown_job_or_flow_is_refused_before_an_agent_is_paid() {
    for (key, name) in [("job", "estimate"), ("flow", "pairing")] {
        let (answer, prompts) = run(serde_json::from_value(json!({ key: name })).unwrap(), &[]);
        assert!(answer.unwrap_err().message().ends_with(&format!("the {key} `{name}`")));
        assert!(prompts.is_empty());
    }
}
