//! Design questions, approval, and what becomes of the branch.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Finished, Project, Report, json};

/// A project whose one ticket has landed on the run branch.
fn landed() -> (Project, Report) {
    let mut project = Project::new();
    project.ticket("one");
    let report = project.assert_all_land(&["--critic=off"]);
    (project, report)
}

fn finish(project: &Project, choice: &str) -> Finished {
    project.deepwork(&["finish", "KAN-1", choice])
}

#[test]
fn plan_only_asks_nothing_and_resume_starts_the_run() {
    let mut project = Project::new();
    project.ticket("one");
    let planned = project.run(&["--plan-only=on", "--approve", "on"], 0);
    assert_eq!((&planned["stop"], project.lane("KAN-1")), (&json!("planned"), "todo".into()));
    assert!(planned.text().contains("deepwork resume KAN-1") && project.calls("*", "*").is_empty());
    assert_eq!(project.resume("KAN-1", &["--approve=off"], 0).outcomes(), ["verified"]);
}

#[test]
fn each_question_parks_the_run_until_it_is_answered() {
    let mut project = Project::new();
    project.ticket("dropped");
    let first = project.plan.clone();
    project.unplan();
    project.ticket("one");
    let question = json!({ "question": "Which store?", "options": ["a file", "a database"] });
    let plans =
        [question, first, project.plan.clone()].map(|document| json!({ "document": document }));
    project.agent("*", "plan", json!(plans));

    assert!(project.run_goal("Keep notes", &[], 3).text().contains("Which store?"));
    project.resume("KAN-1", &[], 3);
    assert_eq!(project.calls("*", "plan").len(), 1, "an open question is not paid for again");
    project.resume("KAN-1", &["--answer", "a database"], 3);
    assert!(project.prompts("*", "plan")[1].contains("Answer: a database"));
    let replanned = project.resume("KAN-1", &["--answer", "call it one"], 3);
    assert_eq!(replanned.outcomes(), ["canceled", "none"]);
    assert!(project.prompts("*", "plan")[2].contains("call it one"));
    assert!(project.calls("*", "tests").is_empty());

    let report = project.resume("KAN-1", &["--answer", "start"], 3);
    let paid = project.calls("*", "*").len();
    assert_eq!(project.resume("KAN-1", &["--answer", "merge"], 0)["stop"], "done");
    assert_eq!(project.calls("*", "*").len(), paid);
    assert!(project.root.join("one.py").exists());
    assert_eq!(project.git(&["log", "-1", "--format=%P"]).split(' ').count(), 2);
    assert_eq!(project.git(&["branch", "--list", report.branch()]), "");
}

#[test]
fn a_number_answers_no_question_that_is_still_to_come() {
    let mut project = Project::new();
    project.ticket("one");
    project.run(&["--approve", "on", "--plan-only", "on"], 0);
    project.deepwork(&["resume", "KAN-1", "--answer", "1"]).refused(&["not asking anything"]);
}

#[test]
fn declining_the_plan_cancels_its_tickets() {
    let mut project = Project::new();
    project.ticket("one");
    project.run(&["--approve", "on"], 3);
    let report = project.resume("KAN-1", &["--answer", "stop"], 1);
    assert_eq!((&report["stop"], report.outcomes()), (&json!("aborted"), vec!["canceled"]));
    assert_eq!(project.git(&["branch", "--list", "deepwork/*"]), "");
}

#[test]
fn a_merge_that_conflicts_changes_nothing_and_discard_removes_the_branch() {
    let (project, report) = landed();
    project.commit(&[("one.py", "mine\n")]);
    let head = project.git(&["rev-parse", "HEAD"]);
    finish(&project, "merge").refused(&["conflicts in one.py"]);
    assert_eq!(project.json(&["report", "KAN-1"]), report.0);
    assert_eq!(project.git(&["rev-parse", "HEAD"]), head);
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    finish(&project, "keep").exits(0);
    assert_eq!(project.landed(&report).len(), 1);
    finish(&project, "discard").exits(0);
    assert_eq!(project.git(&["branch", "--list", "deepwork/*"]), "");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    finish(&project, "merge").refused(&["was discarded"]);
}

#[test]
fn a_refused_finish_or_resume_leaves_the_run_as_it_was() {
    let mut project = Project::new();
    project.ticket("one");
    let waiting = project.run(&["--approve", "on"], 3);
    finish(&project, "keep").refused(&["has no branch"]);
    project.resume("KAN-1", &[&format!("--judges={}", ["cmd:true"; 9].join(","))], 2);
    assert_eq!(project.deepwork(&["report", "KAN-1", "--json"]).json(), waiting.0);
    project.resume("KAN-1", &[], 3);
    assert!(project.calls("*", "*").is_empty(), "`keep` was taken for a change of plan");
}

#[test]
fn a_resume_with_no_answer_goes_on_with_unfinished_work() {
    let mut project = Project::new();
    project.ticket("late");
    let late = project.unplan();
    project.agent("*", "plan", json!([{ "document": { "ticket": [late] } }]));
    project.ticket("one");
    project.script["one.code"][0]["document"] =
        json!({ "status": "done", "new_items": [{ "title": "Add late", "brief": "" }] });
    project.run(&["--approve", "on", "--max-rounds=1", "--critic=off"], 3);
    let report = project.resume("KAN-1", &["--answer", "start"], 3);
    assert_eq!(report.outcomes(), ["verified", "unfinished"]);
    assert_eq!(project.resume("KAN-1", &[], 3).outcomes(), ["verified"; 2]);
}

#[test]
fn a_pull_request_pushes_the_branch_and_calls_gh() {
    let (mut project, report) = landed();
    let (remote, told) = (project.folder.join("remote.git"), project.outbox.join("gh"));
    let remote = remote.to_str().unwrap();
    project.git(&["init", "--quiet", "--bare", remote]);
    project.git(&["remote", "add", "origin", remote]);
    let script =
        format!("#!/bin/sh\necho \"$@\" > '{}'\necho https://example.com/pull/7\n", told.display());
    let gh = project.kit_file("gh", script);
    std::fs::set_permissions(gh, std::fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", project.kit.display(), project.env["PATH"].display());
    project.env.insert("PATH".into(), path.into());

    assert!(finish(&project, "pr").exits(0).stdout.contains("https://example.com/pull/7"));
    let pushed = project.git(&["-C", remote, "rev-parse", report.branch()]);
    assert_eq!(report.ticket("one")["commit"], pushed);
    assert!(std::fs::read_to_string(told).unwrap().starts_with("pr create"));
}

#[test]
fn the_report_goes_to_notify_and_is_the_last_comment() {
    let mut project = Project::new();
    project.study("one");
    let sent = project.outbox.join("sent");
    let notify = format!("--notify=tee '{}'", sent.display());
    let report = project.run(&[&notify, "--project=Atlas", "--release=1.2"], 0);
    assert_eq!(std::fs::read_to_string(sent).unwrap().trim(), report.text().trim());
    assert_eq!(project.comments("KAN-1").last().unwrap().trim(), report.text().trim());
    let ticket = project.json(&["ticket", "show", "KAN-2"]);
    assert_eq!((&ticket["project"], &ticket["release"]), (&json!("Atlas"), &json!("1.2")));
}
