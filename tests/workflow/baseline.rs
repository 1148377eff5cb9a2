//! A base on which the project's commands cannot run.

use crate::support::{Project, Report, json, python};

const SET_UP: [&str; 2] = ["sh", "setup.sh"];
const FAILS: &str = "echo the registry is down; exit 1\n";

fn with_failing_set_up() -> Project {
    let mut project = Project::new();
    project.commit(&[("setup.sh", FAILS)]);
    project.plan["setup"] = json!(SET_UP);
    project
}

#[track_caller]
fn assert_blocked_for_free(project: &Project, report: &Report) {
    let problem = report["problems"][0].as_str().unwrap();
    assert_eq!(report["stop"], "blocked");
    assert!(problem.contains("registry is down") && problem.contains("resume KAN-1"), "{problem}");
    assert!(project.calls("*", "*").is_empty());
}

#[test]
fn nobody_is_paid_until_the_machine_is_mended() {
    let mut project = Project::new();
    let up = project.kit.join("up");
    project.plan["setup"] =
        json!(["sh", "-c", format!("test -e '{}' || {{ {FAILS} }}", up.display())]);
    project.ticket("one");
    project.study("look");
    assert_blocked_for_free(&project, &project.run(&[], 1));
    assert_blocked_for_free(&project, &project.resume("KAN-1", &[], 1));

    std::fs::write(up, "").unwrap();
    let report = project.resume("KAN-1", &[], 0);
    assert_eq!(report.outcomes(), ["verified"; 2]);
    assert!(report.text().contains("- Baseline: green"), "{}", report.text());
}

#[test]
fn resume_starts_from_the_commit_that_mends_the_base() {
    let mut project = with_failing_set_up();
    project.ticket("one");
    assert_blocked_for_free(&project, &project.run(&[], 1));
    project.commit(&[("setup.sh", "true\n")]);
    let report = project.resume("KAN-1", &[], 0);
    assert_eq!(project.landed(&report), ["feat: add one (KAN-2)"]);
    project.git(&["merge-base", "--is-ancestor", "trunk", report.branch()]);
}

#[test]
fn a_goal_can_be_to_mend_the_base() {
    let mut project = with_failing_set_up();
    let config = format!("setup = {}\nsuite = {}\n", json!(SET_UP), json!(python::unittest(&[])));
    project.commit(&[("deepwork.toml", &config)]);
    plan_the_repair(&mut project, "true\n");
    let plan = json!({ "ticket": [project.unplan()] });
    project.agent("*", "plan", json!([{ "document": plan }]));
    assert_eq!(project.run_goal("Mend it", &["--approve=off"], 0).outcomes(), ["verified"]);
}

fn plan_the_repair(project: &mut Project, script: &str) {
    project.card(json!({ "id": "mend", "kind": "chore", "title": "Mend", "files": ["setup.sh"] }));
    project.agent("mend", "work", json!([{ "write": { "setup.sh": script } }]));
}

#[test]
fn a_ticket_that_mends_the_base_lands_before_the_others_start() {
    let mut project = with_failing_set_up();
    project.ticket("one");
    plan_the_repair(&mut project, "true\n");
    let report = project.assert_all_land(&["--max-rounds=1"]);
    assert_eq!(project.landed(&report), ["Mend (KAN-3)", "feat: add one (KAN-2)"]);
    assert_eq!(project.calls("one", "tests").len(), 1);
}

#[test]
fn the_others_are_not_paid_if_it_does_not_mend_it() {
    let mut project = with_failing_set_up();
    project.ticket("one");
    plan_the_repair(&mut project, "exit 2\n");
    let report = project.run(&["--max-rounds=2", "--attempts=1", "--critic=off"], 1);
    assert!(project.landed(&report).is_empty() && project.calls("one", "*").is_empty());
    assert_eq!(report.ticket("one")["outcome"], "unfinished");
}

#[test]
fn a_feature_may_bring_the_first_test_and_a_chore_waits_for_it() {
    let mut project = Project::empty();
    project.commit(&[("README.md", "Empty\n")]);
    project.card(json!({ "id": "doc", "kind": "chore", "title": "Doc", "files": ["README.md"] }));
    project.agent("doc", "work", json!([{ "write": { "README.md": "One\n" } }]));
    project.ticket("one");
    let report = project.assert_all_land(&[]);
    assert_eq!(project.landed(&report), ["feat: add one (KAN-3)", "Doc (KAN-2)"]);
}

#[test]
fn a_ticket_cannot_mend_a_missing_runner_by_naming_the_folder_that_it_was_to_run() {
    let mut project = Project::new();
    project.commit(&[("tests/test_a.py", "")]);
    project.plan["suite"] = json!("no-such-runner tests/");
    project.ticket("one")["files"] = json!(["*.py", "tests/"]);
    assert_eq!(project.run(&[], 1)["stop"], "blocked");
    assert!(project.calls("*", "*").is_empty());
}

#[test]
fn a_new_project_is_held_to_the_suite_that_its_first_ticket_brings() {
    let mut project = Project::empty();
    project.commit(&[("README", "New\n")]);
    project.plan.as_object_mut().unwrap().remove("suite");
    project.ticket("one");
    let card = project.ticket("two");
    (card["files"], card["depends_on"]) = (json!(["*.py"]), json!(["one"]));
    let breaks = json!({ "two.py": python::module(1), "one.py": python::module(2) });
    project.agent("two", "code", json!([{ "write": breaks }]));
    let report = project.run(&["--attempts=1", "--max-rounds=1"], 1);
    assert_eq!(report.outcomes(), ["verified", "failed"]);
    assert_eq!(report.ticket("two")["gate"], "suite");
}
