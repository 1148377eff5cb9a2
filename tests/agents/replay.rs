//! `replay:`

use super::assert_says;
use crate::support::{Finished, Project, Report, json, python};

#[test]
fn a_planned_run_with_a_retry_replays_to_the_same_tree() {
    let mut project = Project::new();
    project.commit(&[("old", "")]);
    project.ticket("one")["files"] = json!(["*one.py", "old", "old/*", "tool", "link"]);
    let odd_files =
        "rm old; mkdir old; printf '\\377\\0' > old/é; echo > tool; chmod +x tool; ln -s tool link";
    let wrong = json!({ "write": { "one.py": python::module(2) }, "sh": odd_files });
    project.agent("one", "code", json!([wrong, { "write": { "one.py": python::module(1) } }]));
    project.agent("*", "plan", json!([{ "document": project.plan }]));
    let run = |flags: &[&str]| {
        let mut command =
            project.with_agent(&[&["run", "Add one", "--approve=off"], flags].concat());
        Report(Finished::from(command.output().unwrap()).exits(0).json())
    };
    let first = run(&[]);
    let calls = project.calls("*", "*").len();

    let second = run(&["--agent", "replay:.git/deepwork/runs/KAN-1"]);
    assert_eq!(second.outcomes(), ["verified"]);
    assert_eq!(project.git(&["diff", first.branch(), second.branch()]), "");
    assert_says(project.git(&["ls-tree", second.branch(), "tool"]), "100755");
    assert!(project.recording(&second).join("one.code.2.json").exists());
    assert_eq!(project.calls("*", "*").len(), calls);
    assert_eq!((&second["cost"]["usd"], &second["cost"]["complete"]), (&json!(0.0), &json!(true)));
}

#[test]
fn a_recording_cannot_write_outside_and_says_what_it_lacks() {
    let mut project = Project::new();
    project.ticket("one");
    let agent = format!("replay:{}", project.kit.display());
    for (name, take, reason) in [
        ("other.tests.1.json", json!({}), "no take 1 of `one.tests`"),
        (
            "one.tests.1.json",
            json!({ "changes": { "../../base.py": "removed" } }),
            "outside the worktree",
        ),
        (
            "one.tests.1.json",
            json!({ "changes": { ".git": { "link": "x" } } }),
            "outside the worktree",
        ),
    ] {
        project.kit_file(name, take.to_string());
        assert_says(&project.run_once(&["--agent", &agent], 1).ticket("one")["reasons"], reason);
    }
    assert!(project.root.join("base.py").exists());
}
