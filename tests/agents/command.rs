//! `cmd:`

use super::{KEY, assert_says};
use crate::support::{Project, Report, json, python};

/// Gives one `work` phase, which is this shell script, one attempt.
fn runs(project: &Project, script: &str, status: i32) -> Report {
    project.run_once(&["--agent", &format!("cmd:sh -c {}", shell_words::quote(script))], status)
}

#[test]
fn the_agent_is_told_its_phase_and_gets_a_long_card_to_its_end() {
    let mut project = Project::with_a_study();
    project.plan["ticket"][0]["deliverable"] = json!("word ".repeat(40_000) + "the-last-word");
    let script = "cat $DEEPWORK_ATTACHMENTS/* | grep -c the-last-word; \
        echo is $DEEPWORK_PHASE $DEEPWORK_TICKET $DEEPWORK_ITEM $DEEPWORK_ROUND $DEEPWORK_ATTEMPT";
    let report = runs(&project, script, 0);
    let transcript =
        std::fs::read_to_string(project.recording(&report).join("study.work.1.log")).unwrap();
    assert_says(transcript.split("--- output ---").last().unwrap(), "1\nis work KAN-2 study 1 1\n");
    assert_eq!(report["cost"]["complete"], false);
}

#[test]
fn an_agent_that_ends_badly_is_never_done() {
    let project = Project::with_a_study();
    for (script, reason) in [
        ("exit 9", "exited with status 9"),
        ("echo '{\"status\": ' > $DEEPWORK_RESULT", "is not JSON"),
        ("cd ${DEEPWORK_RESULT%/*}; echo {} > other; ln -s other result.json", "is a link"),
        ("mkfifo $DEEPWORK_RESULT", "not a regular file"),
        ("head -c 5000000 /dev/zero > $DEEPWORK_RESULT", "limit of 4 MB"),
        ("trap '' PIPE; while :; do yes; done", "printing over 64 MB"),
    ] {
        let report = runs(&project, script, 1);
        assert_says(&report.ticket("study")["reasons"], reason);
        assert!(
            project.recording(&report).join("study.work.1.log").metadata().unwrap().len() < 5 << 20
        );
    }
}

#[test]
fn reported_tokens_are_priced_from_the_config() {
    let mut project = Project::with_a_study();
    let document =
        json!({ "status": "done", "usage": { "input_tokens": 500_000, "output_tokens": "1000" } });
    project.install("agent", &format!("echo '{document}' > $DEEPWORK_RESULT"));
    project.configure("[prices]\n\"cmd:agent\" = { input = 2, output = 250 }");
    let cost = &project.run_once(&["--agent", "cmd:agent"], 0)["cost"];
    assert_eq!((&cost["usd"], &cost["complete"]), (&json!(1.25), &json!(true)));
}

#[test]
fn a_key_reaches_the_agent_alone() {
    let mut project = Project::new();
    let seen = project.outbox.join("seen").display().to_string();
    project.ticket("one")["verify"] = json!([{ "run": ["sh", "-c", "test -z \"$MY_KEY\""] }]);
    let sh = format!("echo $MY_KEY | tee {seen}");
    let document = json!({ "status": "done", "summary": format!("I used {KEY}") });
    let step = json!({ "write": { "one.py": python::module(1) }, "sh": sh, "document": document });
    project.agent("one", "code", json!([step]));
    project.env.insert("MY_KEY".into(), KEY.into());
    project.configure("agent_env = [\"MY_KEY\"]");
    let report = project.assert_all_land(&[]);
    assert_eq!(std::fs::read_to_string(seen).unwrap().trim(), KEY);
    project.assert_kept_secret(&report, KEY);
}

#[test]
fn a_resume_takes_the_variable_that_a_refused_login_asked_for() {
    let mut project = Project::with_a_study();
    project.env.insert("MY_KEY".into(), KEY.into());
    let script = "[ $MY_KEY ] || { echo Invalid API key; exit 1; }";
    let agent = format!("cmd:{}", shell_words::join(["sh", "-c", script]));
    assert_says(&*project.run_once(&["--agent", &agent], 1), "`agent_env`");
    project.configure("agent_env = [\"MY_KEY\"]");
    assert_eq!(project.deepwork(&["resume", "KAN-1", "--json"]).json()["stop"], "done");
}

#[test]
fn a_rate_limit_costs_no_attempt() {
    let mut project = Project::with_a_study();
    let limited = json!({ "sh": "echo 'API Error: 429'", "exit": 1, "document": null });
    project.agent("study", "work", json!([limited, {}]));
    project.run_once(&[], 0);
    assert_eq!(project.calls("study", "work").len(), 2);
}

#[test]
fn a_subscription_that_runs_out_parks_the_run_with_its_work() {
    let mut project = Project::new();
    project.ticket("one");
    let half = json!({ "write": { "one.py": "# half-done\n" }, "exit": 1, "document": null,
                       "sh": "echo 'Claude AI usage limit reached|1767225600'" });
    project.agent("one", "code", json!([half, { "write": { "one.py": python::module(1) } }]));
    let report = project.run(&["--attempts=1", "--max-rounds=1"], 1);
    assert_eq!(report["stop"], "blocked");
    assert_says(&*report, "usage limit reached");
    assert_ne!(project.git(&["log", "--branches", "--format=%h", "-Shalf-done"]), "");
    assert_eq!(project.resume(report.key(), &[], 0).outcomes(), ["verified"]);
}
