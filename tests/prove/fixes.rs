//! A run's own `Fix:` commit, which no plan has a card for.

use super::prove;
use crate::support::python::module;
use crate::support::{Project, json};

/// A ticket that breaks the suite and the commit that mends it, checked out. Gives the plan.
fn broken_and_fixed() -> (Project, String) {
    let mut project = Project::new();
    project.ticket("one")["files"] = json!(["*.py"]);
    project.script["one.code"][0]["write"]["base.py"] = json!(module(2));
    project.agent("*", "code", json!([{ "write": { "base.py": module(1) } }]));
    let report = project.run(&["--suite-at=round"], 0);
    assert_eq!(project.landed(&report).len(), 2);
    project.git(&["switch", "--quiet", "--detach", report.branch()]);
    let plan = project.kit_file("plan.json", project.plan.to_string());
    (project, plan)
}

#[test]
fn it_passes_with_the_commit_that_it_mends_and_may_drop_no_test() {
    let (project, plan) = broken_and_fixed();
    let findings = prove(&project, &["trunk..", "--plan", &plan, "--json"]).exits(0).json();
    assert!(findings["commits"][1]["fixes"][0].as_str().unwrap().contains("test_base"));
    let text = prove(&project, &["trunk..HEAD^", "--plan", &plan]).exits(1).stdout;
    assert!(text.contains("the suite gate does not hold"), "{text}");

    let message = project.git(&["log", "-1", "--format=%B"]) + "\nDeepwork-Drops: test_one";
    project.git(&["commit", "--quiet", "--amend", "--message", &message]);
    let text = prove(&project, &["trunk..", "--plan", &plan]).exits(1).stdout;
    assert!(text.contains("drops no test"), "{text}");
}

#[test]
fn a_failure_from_before_the_range_is_no_licence_to_change_any_file() {
    let (project, plan) = broken_and_fixed();
    let fix = project.git(&["rev-parse", "HEAD"]);
    // A base that has mended the failure since the commit forked from it.
    project.git(&["switch", "--quiet", "--create", "mended", "HEAD^"]);
    project.commit(&[("base.py", &module(1))]);
    for range in [format!("{fix}^..{fix}"), format!("mended..{fix}"), fix] {
        let text = prove(&project, &[&range, "--plan", &plan]).exits(1).stdout;
        assert!(text.contains("the range is not seen to break"), "{text}");
        prove(&project, &[&range, "--plan", &plan, "--allow-extra-files"]).exits(0);
    }
}
