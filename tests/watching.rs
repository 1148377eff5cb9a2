//! `status`, `report` and `log`, during a run and after it.

use crate::support::{Finished, Project, eventually, json};

#[test]
fn a_run_can_be_followed_from_another_process() {
    let mut project = Project::new();
    project.ticket("one")["title"] = "Add \u{1b}[2Jone".into();
    let go = project.kit.join("go");
    project.script["one.code"][0]["wait_for"] = json!(go);
    project.script["one.code"][0]["sh"] = "echo said-by-the-agent".into();
    let run = project.start(&[]);
    eventually("the code phase starts", || project.calls("one", "code").len() == 1);

    let status = project.json(&["status", "KAN-1"]);
    assert_eq!(
        (&status["state"], &status["tickets"][0]["phase"]),
        (&json!("running"), &json!("code"))
    );
    project.deepwork(&["report", "KAN-1"]).refused(&["still running"]);
    project.deepwork(&["finish", "KAN-1", "merge"]).refused(&["still running"]);

    std::fs::write(go, "").unwrap();
    let finished = Finished::from(run.wait_with_output().unwrap()).exits(0);
    assert!(finished.stderr.contains("KAN-2 code\n"), "{}", finished.stderr);
    assert_eq!(project.json(&["report", "KAN-1"]), finished.json());
    assert_eq!(project.json(&["status"])[0]["state"], "finished");

    let log = project.deepwork(&["log", "KAN-2"]).exits(0).stdout;
    assert!(log.contains("said-by-the-agent") && log.contains("gate=\"red\""), "{log}");
    assert!(!project.deepwork(&["log", "KAN-2", "--brief"]).stdout.contains("said-by-the-agent"));
    for command in ["status", "report", "log"] {
        assert!(!project.deepwork(&[command, "KAN-1"]).stdout.contains('\u{1b}'), "{command}");
    }
}

#[test]
fn a_key_that_is_no_run_is_refused() {
    let project = Project::new();
    project.json(&["ticket", "add", "Mine"]);
    for command in ["status", "report", "stop", "resume"] {
        project.deepwork(&[command, "KAN-1"]).refused(&["KAN-1 is not a run"]);
        project.deepwork(&[command, "one"]).refused(&["look like KAN-7"]);
    }
}
