//! A second attempt at a phase goes on in the first one's session, or else starts anew.

use super::{assert_says, honest_work};
use crate::support::{Project, Report, Value, json, python};

fn writes(value: i32) -> Value {
    json!({ "write": { "one.py": python::module(value) } })
}

/// Lands a ticket whose first attempt at `code` is wrong. `changes` go into the agent's script.
fn lands_at_the_second_attempt(changes: Value) -> (Project, Report) {
    let mut project = Project::new();
    project.ticket("one");
    let mut script = honest_work();
    script["hello"] = json!({ "agentCapabilities": { "loadSession": true } });
    (script["code 1"], script["continued"]) = (json!([writes(2)]), json!([writes(1)]));
    script.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let agent = format!("acp:{}", project.acp_command(&script));
    let report = project.assert_all_land(&["--agent", &agent, "--attempts=2", "--max-rounds=1"]);
    (project, report)
}

impl Project {
    fn code_prompts(&self) -> Vec<String> {
        let sent = self.sent("code", "session/prompt").into_iter();
        sent.map(|it| it["prompt"][0]["text"].as_str().unwrap().to_owned()).collect()
    }

    /// What the event `phase_ended` says of each attempt at `code`.
    fn continued(&self, report: &Report) -> Vec<bool> {
        let events = self.json(&["log", report.key()]);
        let events = events.as_array().unwrap().iter();
        let ended =
            events.filter(|it| it["kind"] == "phase_ended" && it["data"]["phase"] == "code");
        ended.map(|event| event["data"]["continued"] == true).collect()
    }
}

fn is_whole(prompt: &str) -> bool {
    prompt.contains(include_str!("../../components/lead/prompts/code.md").lines().next().unwrap())
}

#[test]
fn a_retry_resumes_or_loads_the_session_and_is_told_only_what_is_new() {
    let resumes = json!({ "loadSession": true, "sessionCapabilities": { "resume": {} } });
    for (offer, method) in
        [(resumes, "session/resume"), (json!({ "loadSession": true }), "session/load")]
    {
        let (project, report) =
            lands_at_the_second_attempt(json!({ "hello": { "agentCapabilities": offer } }));
        assert_eq!(project.sent("code", method)[0]["sessionId"], "one");
        assert_eq!(project.sent("code", "session/new").len(), 1);
        let prompts = project.code_prompts();
        assert_eq!(Vec::from_iter(prompts.iter().map(|it| is_whole(it))), [true, false]);
        ["DES-PROJECT-ROOT", "## Handing in"]
            .iter()
            .for_each(|part| assert_says(&prompts[1], part));
        assert_eq!(project.continued(&report), [false, true]);
        assert_says(project.log(&report), "continued: true");
        assert_says(report.text(), "code 2 (1 continued)");
    }
}

#[test]
fn a_plan_that_is_refused_is_mended_in_the_same_session() {
    let mut project = Project::new();
    project.ticket("one");
    let says = |plan: &Value| json!([{ "say": format!("```json\n{plan}\n```") }]);
    let script = json!({
        "hello": { "agentCapabilities": { "loadSession": true } },
        "plan": says(&json!({ "ticket": [{ "titel": "One" }] })),
        "continued": says(&project.plan),
    });
    let agent = format!("acp:{}", project.acp_command(&script));
    assert_says(
        project.run_goal("Add one", &["--agent", &agent], 3).text(),
        "plan 2 (1 continued)",
    );
    let follow_up = project.sent("plan", "session/prompt")[1].to_string();
    assert!(follow_up.contains("titel") && !follow_up.contains("Goal of the run"), "{follow_up}");
}

#[test]
fn replayed_history_is_no_answer_and_is_neither_logged_nor_paid_again() {
    let spent = |amount: f64| {
        let cost = json!({ "amount": amount, "currency": "USD" });
        json!([{ "sessionUpdate": "usage_update", "used": 1, "size": 2, "cost": cost }])
    };
    let old = "From the past:\n{\"status\": \"blocked\"}";
    // An agent may report its total as it loads, go on from it in silence, or count from nothing.
    for (loaded, then) in [(spent(0.5), 0.75), (json!([]), 0.75), (json!([]), 0.25)] {
        let (mut first, mut second) =
            (writes(2), json!({ "sh": "echo 'def answer(): return 1' > one.py" }));
        (first["updates"], second["updates"], second["say"]) = (spent(0.5), spent(then), json!(""));
        let load = json!({ "say": old, "updates": loaded });
        let changes = json!({ "code 1": [first], "load": load, "continued": [second] });
        let (project, report) = lands_at_the_second_attempt(changes);
        assert_eq!(report["cost"]["usd"], 0.75);
        assert!(!project.log(&report).contains("From the past"));
    }
}

#[test]
fn a_continued_call_whose_cost_does_not_grow_is_not_taken_to_be_free() {
    let cost = json!({ "amount": 1.0, "currency": "USD" });
    let spent = json!([{ "sessionUpdate": "usage_update", "used": 1, "size": 2, "cost": cost }]);
    let (mut first, mut second) = (writes(2), writes(1));
    (first["updates"], second["updates"]) = (spent.clone(), spent);
    let (_, report) =
        lands_at_the_second_attempt(json!({ "code 1": [first], "continued": [second] }));
    let mut phases = report["cost"]["phases"].as_array().unwrap().iter();
    assert_eq!(phases.find(|it| it["phase"] == "code").unwrap()["complete"], false);
}

#[test]
fn a_session_that_cannot_go_on_costs_no_attempt() {
    let error = |message: &str| json!({ "error": { "code": -32603, "message": message } });
    for (changes, loads) in [
        (json!({ "hello": {} }), 0),
        (json!({ "code 1": [{ "exit": 3 }] }), 0),
        (json!({ "load": error("No such session") }), 1),
        (json!({ "load": { "exit": 3 } }), 1),
        (json!({ "continued": [error("Prompt is too long")] }), 1),
        (json!({ "continued": [{ "exit": 3 }] }), 1),
    ] {
        let (project, report) = lands_at_the_second_attempt(changes.clone());
        assert_eq!(project.sent("code", "session/load").len(), loads, "{changes}");
        assert!(is_whole(project.code_prompts().last().unwrap()), "{changes}");
        assert_eq!(project.continued(&report), [false, false], "{changes}");
    }
}

#[test]
fn no_other_phase_can_read_a_kept_session_even_where_it_may_read_all_homes() {
    let mut project = Project::new();
    project.ticket("one");
    let (temporary, seen) = (project.folder.join("temporary"), project.outbox.join("seen"));
    std::fs::create_dir(&temporary).unwrap();
    project.env.insert("TMPDIR".into(), temporary.clone().into());
    let temporary = temporary.display().to_string();
    let mut script = honest_work();
    script["hello"] = json!({ "agentCapabilities": { "loadSession": true } });
    script["code"][0]["sh"] = format!("cat {temporary}/*/session > {}", seen.display()).into();
    let agent = format!("acp:{}", project.acp_command(&script));
    project.assert_all_land(&["--agent", &agent, "--allow-read", &temporary]);
    assert_eq!(std::fs::read_to_string(seen).unwrap(), "the session of code");
}

#[cfg(feature = "model")]
mod model {
    use super::super::server::Server;
    use super::*;

    /// The steps go by the answers in a request, so only a continued conversation gets to the last.
    fn retries(
        model: &str,
        mut script: Value,
        more: &[&str],
        status: i32,
    ) -> (Vec<Value>, Vec<bool>) {
        let mut project = Project::new();
        project.ticket("one");
        let finish =
            json!({ "calls": [["finish", { "document": { "status": "done" } }], ["list", {}]] });
        let read = json!({ "calls": [["read", { "path": "one.py" }]] });
        script["tests"] = honest_work()["tests"].take();
        script["code"] = json!([writes(2), finish, read, writes(1)]);
        let server = Server::start(&mut project, script);
        let flags =
            [server.flags(model), vec!["--attempts=2", "--max-rounds=1"], more.to_vec()].concat();
        let report = project.run(&flags, status);
        let requests = server.requests().into_iter().filter(|request| request["phase"] == "code");
        (requests.map(|request| request["body"].clone()).collect(), project.continued(&report))
    }

    #[test]
    fn a_retry_adds_to_the_conversation_and_leaves_its_thoughts_valid() {
        let (bodies, continued) = retries("model:anthropic/m", json!({ "thinks": true }), &[], 0);
        assert_eq!(continued, [false, true]);
        let retry = bodies[2].to_string();
        let count = |part: &str| retry.matches(part).count();
        assert_eq!(
            [count("\"tool_use\""), count("\"tool_result\""), count("\"signature\"")],
            [3, 3, 2]
        );
        let messages = bodies[2]["messages"].as_array().unwrap();
        let marked =
            (0..messages.len()).filter(|&at| messages[at].to_string().contains("cache_control"));
        // The preamble, the end of the last request, and the follow-up.
        assert_eq!(Vec::from_iter(marked), [0, 3, 6]);
        assert!(!messages[0].to_string().contains("DES-STEP-ID"));
        assert_says(&messages[1], "DES-STEP-ID");
    }

    #[test]
    fn openai_gets_a_breakpoint_after_the_preamble() {
        let (bodies, continued) = retries("model:openai/gpt-6", json!({}), &[], 0);
        assert_eq!(continued, [false, true]);
        for body in &bodies {
            assert_eq!(body["prompt_cache_options"]["mode"], "implicit");
            assert_eq!(body["messages"][1], bodies[0]["messages"][1]);
            assert_says(&body["messages"][1], "prompt_cache_breakpoint");
        }
    }

    #[test]
    fn a_conversation_that_is_refused_gives_way_to_the_whole_prompt() {
        for message in ["prompt is too long", "a field is wrong"] {
            // The first four requests are those of `tests` and of the first attempt.
            let faults = json!([{ "times": 4 }, { "status": 400, "message": message }]);
            let (bodies, continued) =
                retries("model:openai/m", json!({ "faults": faults }), &[], 1);
            assert_eq!(continued, [false, false]);
            let lengths = bodies.iter().map(|body| body["messages"].as_array().unwrap().len());
            assert_eq!(Vec::from_iter(lengths)[..4], [2, 4, 8, 2], "{message}");
        }
    }

    #[test]
    fn the_first_releases_worker_gets_the_whole_prompt_each_time() {
        let worker = concat!(
            "--component=worker=",
            env!("CARGO_MANIFEST_DIR"),
            "/../tests/fixtures/first-release/worker.wasm"
        );
        let (bodies, continued) = retries("model:openai/m", json!({}), &[worker], 1);
        assert_eq!(continued, [false, false]);
        let messages = bodies[2]["messages"].as_array().unwrap();
        assert!(messages.len() == 2 && is_whole(messages[1]["content"].as_str().unwrap()));
    }
}
