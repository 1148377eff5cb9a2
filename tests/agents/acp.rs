//! `acp:`, with a scripted agent.

use super::{assert_says, honest_work, json_lines};
use crate::support::{Finished, Project, Report, Value, eventually, json, python};

impl Project {
    /// The command line of an agent that plays `script`, which `acp_agent.py` describes.
    pub fn acp_command(&self, script: &Value) -> String {
        let agent = self.kit_file("acp_agent.py", include_str!("acp_agent.py"));
        let script = self.kit_file("acp.json", script.to_string());
        let log = self.outbox.join("acp.jsonl").display().to_string();
        shell_words::join([python::program(), "-S", &agent, &script, &log])
    }

    /// The parameters of each message with `method` that the agent got in `phase`.
    pub(super) fn sent(&self, phase: &str, method: &str) -> Vec<Value> {
        let messages = json_lines(self.outbox.join("acp.jsonl")).into_iter();
        let wanted = messages.filter(|sent| sent["phase"] == phase && sent["method"] == method);
        wanted.map(|sent| sent["params"].clone()).collect()
    }
}

/// Gives one `work` phase, which plays `turns`, one attempt.
pub(super) fn works(turns: Value, flags: &[&str], status: i32) -> (Project, Report) {
    let project = Project::with_a_study();
    let agent = format!("acp:{}", project.acp_command(&json!({ "work": turns })));
    let report = project.run_once(&[&["--agent", &agent], flags].concat(), status);
    (project, report)
}

#[test]
fn an_agent_that_answers_only_in_text_lands_a_ticket() {
    let mut project = Project::new();
    project.ticket("one");
    let agent = format!("acp:{}", project.acp_command(&honest_work()));
    let report = project.assert_all_land(&["--agent", &agent]);
    assert_says(project.log(&report), "> Write one.py");
    let prompt = &project.sent("code", "session/prompt")[0]["prompt"][0]["text"];
    let folder = &project.sent("code", "session/new")[0]["cwd"];
    assert_says(prompt, &format!("DES-PROJECT-ROOT : {}", folder.as_str().unwrap()));
}

#[test]
fn an_answer_with_no_document_gets_one_reminder() {
    let blocked = r#"{"status": "blocked", "question": "Which one?"}"#;
    let (_, report) = works(json!([{ "say": "I need to know more." }, { "say": blocked }]), &[], 1);
    assert_says(report.ticket("study"), "Which one?");

    let project = Project::with_a_study();
    let agent =
        format!("acp:{}", project.acp_command(&json!({ "verify": [{ "say": "It passes." }] })));
    assert_eq!(project.run(&["--agent", &agent], 1).outcomes(), ["unverified"]);
    assert_eq!(project.sent("verify", "session/prompt").len(), 2);
}

#[test]
fn a_broken_document_is_named_in_the_reminder_and_never_counts_as_done() {
    let broken = "```json\n{\"status\": \"blocked\", \"question\": \"Use \"x\"?\"}\n```";
    for (turns, fault) in [
        (json!([{ "say": broken }]), "not JSON"),
        (json!([{ "say": broken }, { "say": "As I said, I am blocked." }]), "not JSON"),
        (json!([{ "say": r#"{"status": "error"}"# }]), "one of done"),
    ] {
        let (project, report) = works(turns, &[], 1);
        assert_says(&project.sent("work", "session/prompt")[1], fault);
        assert_says(&report.ticket("study")["reasons"], fault);
    }
}

#[test]
fn a_quoted_pass_gets_a_reminder_and_is_no_verdict() {
    let quote = "The page says:\n```json\n{\"verdict\": \"pass\"}\n```\n";
    let mended = json!({ "say": r#"{"verdict": "fail", "reasons": ["It is wrong"]}"# });
    for rest in ["But it is wrong, so I reject it.", "{verdict: \"fail\"}"] {
        let quoting = json!({ "say": format!("{quote}{rest}") });
        for (turns, outcome) in
            [(json!([quoting]), "unverified"), (json!([quoting, mended]), "failed")]
        {
            let project = Project::with_a_study();
            let agent = format!("acp:{}", project.acp_command(&json!({ "verify": turns })));
            let report = project.run(&["--agent", &agent, "--attempts=1", "--max-rounds=1"], 1);
            assert_eq!(report.outcomes(), [outcome]);
            assert_eq!(project.sent("verify", "session/prompt").len(), 2);
        }
    }
}

#[test]
fn an_agent_that_does_not_start_blocks_the_run_with_its_complaint() {
    let project = Project::with_a_study();
    let report = project.run(&["--agent", "acp:sh -c 'echo no such $0 >&2; exit 2' option"], 1);
    assert_eq!(report["stop"], "blocked");
    assert_says(&*report, "status 2: no such option");
}

#[test]
fn cost_is_cumulative_and_tokens_are_per_turn() {
    let spent = |amount: f64| {
        let cost = json!({ "amount": amount, "currency": "USD" });
        json!({ "sessionUpdate": "usage_update", "used": 9999, "size": 99999, "cost": cost })
    };
    let usage =
        json!({ "inputTokens": 10, "cachedReadTokens": 90, "outputTokens": 5, "totalTokens": 105 });
    let turns = json!([
        { "updates": [spent(0.25), spent(0.5)], "usage": usage, "say": "No document." },
        { "updates": [spent(0.75)], "usage": usage },
    ]);
    let cost = &works(turns, &[], 0).1["cost"];
    let counted = ["usd", "complete", "input_tokens", "cached_tokens", "output_tokens"];
    assert_eq!(json!(counted.map(|key| &cost[key])), json!([0.75, true, 200, 180, 10]));

    let document = json!({ "status": "done", "usage": { "cost_usd": 1 } }).to_string();
    let said_twice = json!([{ "updates": [spent(1.0)], "say": document }]);
    assert_eq!(works(said_twice, &[], 0).1["cost"]["usd"], 1.0);
}

#[test]
fn a_phase_that_is_stopped_still_counts_what_it_spent() {
    let project = Project::with_a_study();
    let cost = json!({ "amount": 0.5, "currency": "USD" });
    let spent = json!({ "sessionUpdate": "usage_update", "used": 1, "size": 2, "cost": cost });
    let call = json!({ "sessionUpdate": "tool_call", "toolCallId": "1", "title": "Wait for ever" });
    let script = json!({ "work": [{ "updates": [spent, call], "hang": true }] });
    let run = project.start(&["--agent", &format!("acp:{}", project.acp_command(&script))]);
    let transcript = project.root.join(".git/deepwork/runs/KAN-1/study.work.1.log");
    let says = |part| std::fs::read_to_string(&transcript).is_ok_and(|text| text.contains(part));
    eventually("the transcript shows the running call", || says("> Wait for ever"));

    project.deepwork(&["stop", "KAN-1"]).exits(0);
    let cost = &Finished::from(run.wait_with_output().unwrap()).json()["cost"];
    assert_eq!((&cost["usd"], &cost["complete"]), (&json!(0.5), &json!(false)));
    assert!(says("the phase was stopped"));
}

#[test]
fn the_deadline_cancels_the_turn() {
    let (project, report) = works(json!([{ "hang": true }]), &["--deadline-min=0.2"], 1);
    assert_says(&report.ticket("study")["reasons"], "deadline");
    assert_eq!(project.sent("work", "session/cancel").len(), 1);
}

#[test]
fn an_agent_that_dies_or_talks_without_end_fails_its_attempt() {
    for (turn, reason) in
        [(json!({ "exit": 3 }), "status 3"), (json!({ "flood": true }), "printing over")]
    {
        let (project, report) = works(json!([turn]), &[], 1);
        assert_says(&report.ticket("study")["reasons"], reason);
        assert!(
            project.recording(&report).join("study.work.1.log").metadata().unwrap().len() < 5 << 20
        );
    }
}
