//! The report after people have changed the run branch.

use crate::support::{Project, Report, Value, json, python};

/// Two tickets have landed, and the critic has spoken.
fn landed() -> (Project, Report) {
    let mut project = Project::new();
    project.ticket("aa");
    project.ticket("bb");
    let report = project.assert_all_land(&["--concurrency=1"]);
    assert!(report.text().contains("Branch review"));
    (project, report)
}

fn on_branch(project: &Project, report: &Report, args: &[&str]) {
    let worktree = project.worktree_of(report.branch()).display().to_string();
    project.git(&[&["-C", &worktree], args].concat());
}

fn finish(project: &Project, choice: &str, status: i32) -> Report {
    Report(project.deepwork(&["finish", "KAN-1", choice, "--json"]).exits(status).json())
}

#[test]
fn a_ticket_whose_commit_has_left_is_parked_until_it_is_back() {
    let (project, first) = landed();
    let paid = project.calls("*", "*").len();
    on_branch(&project, &first, &["reset", "--hard", "HEAD~"]);
    let report = finish(&project, "keep", 1);
    assert_eq!(report.outcomes(), ["verified", "blocked"]);
    assert_eq!(
        (&report.ticket("bb")["commit"], project.lane("KAN-3")),
        (&Value::Null, "backlog".into())
    );
    assert_eq!(report["head"], first.ticket("aa")["commit"]);
    assert!(report.text().contains("has left the run branch"));
    assert!(!report.text().contains("Branch review") && !report.text().contains("Suite: green"));

    on_branch(&project, &first, &["cherry-pick", first.ticket("bb")["commit"].as_str().unwrap()]);
    assert_eq!(project.resume("KAN-1", &[], 0).outcomes(), ["verified"; 2]);
    assert_eq!(project.calls("*", "*").len(), paid);
}

#[test]
fn such_a_ticket_is_done_again_when_it_is_queued() {
    let (project, first) = landed();
    on_branch(&project, &first, &["reset", "--hard", "HEAD~"]);
    project.deepwork(&["ticket", "move", "KAN-3", "todo"]).exits(0);
    let report = project.resume("KAN-1", &[], 0);
    assert_eq!((project.landed(&report).len(), project.calls("bb", "code").len()), (2, 2));
}

#[test]
fn rebased_commits_are_followed_and_the_suite_is_run_again() {
    let (project, first) = landed();
    project.commit(&[("notes.txt", "Mine\n")]);
    on_branch(&project, &first, &["rebase", "trunk"]);
    let tip = project.git(&["rev-parse", first.branch()]);
    let kept = finish(&project, "keep", 0);
    assert_eq!((&kept["head"], &kept.ticket("bb")["commit"]), (&json!(tip), &json!(tip)));
    assert!(kept.text().contains("Suite: not run on") && kept.text().contains("rewritten"));
    assert!(project.resume("KAN-1", &[], 0).text().contains("Suite: green"));
}

#[test]
fn a_commit_that_was_edited_is_no_longer_verified() {
    let (project, first) = landed();
    on_branch(&project, &first, &["rm", "test_bb.py"]);
    on_branch(&project, &first, &["commit", "--amend", "--no-edit"]);
    assert_eq!(finish(&project, "keep", 1).outcomes(), ["verified", "unverified"]);
}

#[test]
fn a_failure_that_no_ticket_caused_gets_a_fix_ticket() {
    let (mut project, first) = landed();
    let file = format!("{}/base.py", project.worktree_of(first.branch()).display());
    project.write(&[(&file, &python::module(2))]);
    on_branch(&project, &first, &["commit", "--all", "--message=Mine"]);
    project.agent("*", "code", json!([{ "write": { "base.py": python::module(1) } }]));
    let report = project.resume("KAN-1", &[], 0);
    assert!(report["tickets"][2]["title"].as_str().unwrap().starts_with("Fix: "));
    assert!(report.text().contains("Suite: green"));
}

#[test]
fn a_discarded_runs_tickets_have_not_landed() {
    let (project, _) = landed();
    let report = finish(&project, "discard", 0);
    assert_eq!([&report["head"], &report.ticket("aa")["commit"]], [&Value::Null; 2]);
    assert!(!report.text().contains("landed as") && !report.text().contains("Suite: green"));
}
