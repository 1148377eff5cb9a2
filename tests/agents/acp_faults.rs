//! How ACP agents report their providers' faults, and what each may cost.

use super::acp::works;
use super::assert_says;
use crate::support::{Project, Value, json};

fn typed(category: &str, actions: &[&str], title: &str) -> Value {
    let failure =
        json!({ "severity": "error", "category": category, "actions": actions, "title": title });
    json!({ "say": "", "meta": { "jetbrains": { "air": { "sessionFailure": failure } } } })
}

fn claude(kind: &str, message: &str) -> Value {
    json!({ "error": { "code": -32603, "message": message, "data": { "errorKind": kind } } })
}

#[test]
fn passing_faults_are_tried_again_in_the_same_session() {
    let turns = json!([
        { "error": { "code": 429, "message": "Try again later." } },
        { "error": { "code": -32603, "message": "API Error: 500" } },
        claude("rate_limit", "Server is temporarily limiting requests (not your usage limit)"),
        typed("service", &["retry"], "Words that nobody has seen"),
        {},
    ]);
    let (project, _) = works(turns, &[], 0);
    assert_eq!(project.sent("work", "session/new").len(), 1);
    let prompts = project.sent("work", "session/prompt");
    assert_eq!(prompts.len(), 5);
    assert_says(&prompts[4], "was cut off");
    assert_says(&project.sent("work", "initialize")[0]["clientCapabilities"], "sessionFailure");
}

#[test]
fn what_only_a_person_can_mend_blocks_the_run() {
    let limit = json!({ "codexErrorInfo": "usageLimitExceeded" });
    for (turn, fix) in [
        (json!({ "error": { "code": -32000, "message": "Sign in" } }), "`agent_env`"),
        (
            json!({ "error": { "code": -32603, "message": "Internal error", "data": limit } }),
            "is used up",
        ),
        (json!({ "say": "You've hit your limit · resets 3pm" }), "is used up"),
        (claude("rate_limit", "You're out of usage credits"), "is used up"),
        (typed("limit", &[], "Words that nobody has seen"), "is used up"),
        (claude("model_not_found", "There's an issue"), "does not know the model"),
    ] {
        let (_, report) = works(json!([turn]), &[], 1);
        assert_eq!(report["stop"], "blocked");
        assert_says(&*report, fix);
    }
}

#[test]
fn an_agents_own_words_about_a_limit_are_no_fault() {
    let words = "Usage limit reached is now the error for a 429.";
    let usage = json!({ "inputTokens": 10, "outputTokens": 5, "totalTokens": 15 });
    let hello =
        json!({ "_meta": { "jetbrains": { "air": { "capabilities": ["sessionFailure"] } } } });
    for (agent, program, script) in [
        ("acp:mine", "mine", json!({ "work": [{ "say": words, "usage": usage }] })),
        ("codex", "codex-acp", json!({ "work": [{ "say": words }], "hello": hello })),
        ("claude", "claude-agent-acp", json!({ "work": [{ "say": words }] })),
    ] {
        let mut project = Project::with_a_study();
        let command = project.acp_command(&script);
        project.install(program, &format!("exec {command}"));
        let path = project.kit.join("bin").display().to_string();
        let report = project.run_once(&["--agent", agent, "--allow-read", &path], 0);
        assert_eq!(report["stop"], "done", "{agent}");
    }
}

#[test]
fn passing_faults_while_a_session_opens_are_waited_out() {
    let project = Project::with_a_study();
    let errors = [503, 429].map(|code| json!({ "code": code, "message": "Try again in 1s" }));
    let agent = format!("acp:{}", project.acp_command(&json!({ "not_opened": errors })));
    assert_eq!(project.run_once(&["--agent", &agent], 0)["stop"], "done");
    assert_eq!(project.sent("work", "session/new").len(), 3);
}

#[test]
fn the_result_file_of_a_turn_that_was_cut_off_does_not_count() {
    let error = json!({ "code": 503, "message": "Service unavailable" });
    let cut_off =
        json!({ "sh": r#"echo '{"status": "done"}' > "$DEEPWORK_RESULT""#, "error": error });
    let (_, report) = works(json!([cut_off, { "say": r#"{"status": "failed"}"# }]), &[], 1);
    assert_eq!(report.outcomes(), ["failed"]);
}
