//! `deepwork report`, after the user has changed the run's branch.

use crate::support::{Project, Report, Value, json};

/// Lands `one` and then `two`, and frees the branch of its worktree.
fn landed() -> (Project, Report) {
    let mut project = Project::new();
    project.ticket("one");
    project.ticket("two")["depends_on"] = json!(["one"]);
    let report = project.assert_all_land(&[]);
    assert!(report.text().contains("Suite: green"), "{}", report.text());
    let worktree = project.worktree_of(report.branch()).display().to_string();
    project.git(&["worktree", "remove", "--force", &worktree]);
    (project, report)
}

#[track_caller]
fn report_now(project: &Project, status: i32) -> Report {
    Report(project.deepwork(&["report", "KAN-1", "--json"]).exits(status).json())
}

#[test]
fn a_ticket_whose_commit_left_the_branch_is_not_landed() {
    let (project, before) = landed();
    let branch = before.branch();
    project.git(&["branch", "--force", branch, &format!("{branch}^")]);
    let now = report_now(&project, 1);
    assert_eq!(now.outcomes(), ["verified", "unfinished"]);
    assert_eq!(
        (now.ticket("one"), &now.ticket("two")["commit"]),
        (before.ticket("one"), &Value::Null)
    );
    assert_eq!(now.text().matches("landed as").count(), 1, "{}", now.text());

    project.git(&["branch", "--force", branch, before["head"].as_str().unwrap()]);
    assert_eq!(report_now(&project, 0).0, before.0);
}

#[test]
fn nothing_is_claimed_of_a_commit_that_was_added() {
    let (project, before) = landed();
    project.git(&["switch", "--quiet", before.branch()]);
    project.commit(&[("base.py", "")]);
    let now = report_now(&project, 1);
    assert_eq!(now["tickets"], before["tickets"]);
    assert!(now.text().contains("has moved") && !now.text().contains("green"), "{}", now.text());
}

#[test]
fn the_commits_of_a_deleted_branch_count_only_where_they_were_merged() {
    let (project, before) = landed();
    project.git(&["branch", "--delete", "--force", before.branch()]);
    let now = report_now(&project, 1);
    assert_eq!(now.outcomes(), ["unfinished"; 2]);
    assert!(now["problems"][0].as_str().unwrap().contains("is gone"), "{:#}", now.0);

    project.git(&["merge", "--quiet", before["head"].as_str().unwrap()]);
    assert_eq!(report_now(&project, 0).0, before.0);

    project.git(&["reset", "--quiet", "--hard", "HEAD^"]);
    project.git(&["reflog", "expire", "--expire=now", "--all"]);
    project.git(&["gc", "--quiet", "--prune=now"]);
    assert_eq!(report_now(&project, 1).outcomes(), ["verified", "unfinished"]);
}

#[test]
fn a_merged_run_keeps_its_report() {
    let (project, _) = landed();
    let merged = project.json(&["finish", "KAN-1", "merge"]);
    assert_eq!(report_now(&project, 0).0, merged);
}
