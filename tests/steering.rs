//! What people do to a run from another terminal.

use crate::support::{Project, Report, eventually, json, python};

const QUIET: [&str; 3] = ["--concurrency=1", "--critic=off", "--synthesize=off"];

fn ticket(project: &Project, args: &[&str]) {
    project.deepwork(&[&["ticket"], args].concat()).exits(0);
}

/// The tickets whose `phase` has run, in order.
fn order(project: &Project, phase: &str) -> Vec<String> {
    project.calls("*", phase).iter().map(|call| call["ticket"].as_str().unwrap().into()).collect()
}

#[test]
fn tickets_are_added_moved_deleted_and_reassigned_during_a_round() {
    let mut project = Project::outside_git();
    for name in ["held", "moved", "deleted", "reassigned"] {
        project.study(name);
    }
    let gate = project.hold("held", "work");
    let run = project.start(&QUIET);
    project.await_call("held", "work");
    ticket(&project, &["move", "kan-3", "backlog"]);
    ticket(&project, &["delete", "KAN-4"]);
    ticket(&project, &["edit", "KAN-5", "--assignee=sam", "--label=mine"]);
    ticket(&project, &["comment", "KAN-5", "Mention the price"]);
    ticket(&project, &["add", "Late", "--parent=KAN-1", "--description=Look again"]);
    ticket(&project, &["add", "Urgent", "--parent=KAN-1"]);
    ticket(&project, &["move", "KAN-7", "todo", "--first"]);
    gate.open();
    let report = Report::of(run, 1);

    assert_eq!(order(&project, "work"), ["KAN-2", "KAN-5", "KAN-7", "KAN-6"]);
    assert_eq!((&report["rounds"], project.lane("KAN-3")), (&json!(2), "backlog".into()));
    assert!(report.text().contains("KAN-4 Study deleted (removed)"));
    assert!(project.prompts("reassigned", "work")[0].contains("Mention the price"));
    assert_eq!(project.comments("KAN-5").concat().matches("gets the worker tier").count(), 1);
    assert_eq!(project.json(&["ticket", "show", "KAN-5"])["labels"], json!(["mine", "verified"]));
}

#[test]
fn a_retyped_card_is_read_and_a_broken_one_is_blocked_at_its_line() {
    let mut project = Project::new();
    project.ticket("retyped");
    project.ticket("broken");
    project.run(&["--plan-only=on"], 0);
    let test = shell_words::join(python::unittest(&["test_retyped"]));
    let card = format!(
        "- **DELIVERABLE:** an answer\r\n- **files**:\r\n  - `retyped.py`\r\n  - `test_retyped.py`\r\n\
         - **Test first:** run `{test}`\r\n- **commit:** feat: by hand\r\n"
    );
    ticket(&project, &["edit", "KAN-2", "--description", &card]);
    ticket(&project, &["edit", "KAN-3", "--description", "Files: a.py\nKind: banana"]);
    let report = project.resume("KAN-1", &[], 1);

    assert_eq!(project.landed(&report), ["feat: by hand (KAN-2)"]);
    assert_eq!(report.ticket("broken")["outcome"], "blocked");
    assert!(project.comments("KAN-3").concat().contains("line 2 of the card, \"Kind: banana\""));
}

#[test]
fn a_cycle_and_a_missing_dependency_are_named() {
    let mut project = Project::outside_git();
    for name in ["aa", "bb", "cc", "dd"] {
        project.study(name);
    }
    project.run(&["--plan-only=on"], 0);
    for (key, needs) in
        [("KAN-2", "kan-3"), ("KAN-3", "KAN-2"), ("KAN-4", "KAN-3"), ("KAN-5", "KAN-99")]
    {
        ticket(&project, &["edit", key, "--description", &format!("Depends on: {needs}")]);
    }
    let report = project.resume("KAN-1", &QUIET, 1);
    assert_eq!(report.outcomes(), ["blocked"; 4]);
    for (name, cause) in [
        ("bb", "KAN-2 → KAN-3 → KAN-2"),
        ("cc", "KAN-3, which is parked"),
        ("dd", "KAN-99, which is missing"),
    ] {
        assert!(
            report.ticket(name)["reasons"][0].as_str().unwrap().contains(cause),
            "{:#}",
            report.0
        );
    }
}

#[test]
fn a_ticket_that_is_canceled_while_it_runs_does_not_land() {
    let mut project = Project::new();
    project.ticket("one");
    let gate = project.hold("one", "code");
    let run = project.start(&QUIET);
    project.await_call("one", "code");
    ticket(&project, &["move", "KAN-2", "canceled"]);
    gate.open();
    let report = Report::of(run, 1);
    assert!(project.landed(&report).is_empty());
    assert_eq!(project.lane("KAN-2"), "canceled");
    project.git(&["show", &format!("{}-kan-2:test_one.py", report.branch())]);
}

#[test]
fn a_replan_rewrites_drops_and_follows_up() {
    let mut project = Project::outside_git();
    for name in ["running", "rewritten", "dependent", "dropped"] {
        project.study(name);
    }
    project.plan["ticket"][2]["depends_on"] = json!(["dropped"]);
    let mut revised =
        json!({ "design": "Be brief.", "ticket": project.plan["ticket"].as_array().unwrap()[..3] });
    revised["ticket"][0]["deliverable"] = json!("A shorter finding");
    revised["ticket"][1]["deliverable"] = json!("One word");
    project.agent("*", "plan", json!([{ "document": revised }]));
    let gate = project.hold("running", "work");
    let run =
        project.start(&["--concurrency=1", "--critic=off", "--synthesize=off", "--max-items=9"]);
    project.await_call("running", "work");
    project.deepwork(&["replan", "KAN-1", "shorter, please"]).exits(0);
    project.await_call("*", "plan");
    gate.open();
    let report = Report::of(run, 0);

    assert_eq!(report.outcomes(), ["verified", "verified", "canceled", "canceled", "verified"]);
    assert_eq!(report["tickets"][4]["title"], "Follow up KAN-2: Study running");
    let prompt = &project.prompts("rewritten", "work")[0];
    assert!(prompt.contains("One word") && prompt.contains("Be brief."));
    assert!(report.text().contains("replanned: shorter, please"));
}

#[test]
fn stop_and_ctrl_c_park_the_run_and_resume_goes_on() {
    for by_signal in [false, true] {
        let mut project = Project::new();
        project.ticket("held");
        project.ticket("queued");
        let gate = project.hold("held", "code");
        let run = project.start(&QUIET);
        project.await_call("held", "code");
        if by_signal {
            assert!(
                project
                    .command("kill")
                    .args(["-INT", &run.id().to_string()])
                    .status()
                    .unwrap()
                    .success()
            );
        } else {
            project.deepwork(&["stop", "KAN-1"]).exits(0);
        }
        let report = Report::of(run, 1);
        assert_eq!(
            (&report["stop"], report.outcomes()),
            (&json!("aborted"), vec!["unfinished"; 2])
        );
        project.git(&["show", &format!("{}-kan-2:test_held.py", report.branch())]);
        assert_eq!(project.git(&["worktree", "list"]).lines().count(), 2);

        gate.open();
        let resumed = project.resume("KAN-1", &[], 0);
        assert_eq!((&resumed["rounds"], resumed.outcomes()), (&json!(2), vec!["verified"; 2]));
    }
}

#[test]
fn a_blocked_ticket_runs_again_once_a_person_has_answered_and_queued_it() {
    let mut project = Project::outside_git();
    project.study("asks");
    let asks = json!({ "document": { "status": "blocked", "question": "Which?" } });
    project.agent("asks", "work", json!([asks, {}]));
    project.run(&QUIET, 1);
    assert_eq!(project.resume("KAN-1", &[], 1).outcomes(), ["blocked"]);
    ticket(&project, &["comment", "KAN-2", "The second"]);
    ticket(&project, &["move", "KAN-2", "todo"]);
    assert_eq!(project.resume("KAN-1", &[], 0).outcomes(), ["verified"]);
    let prompt = &project.prompts("asks", "work")[1];
    assert!(prompt.contains("Which?") && prompt.contains("The second"));
}

#[test]
fn ids_that_look_like_keys_keep_their_tickets_through_a_replan() {
    let mut project = Project::outside_git();
    for id in ["KAN-1", "KAN-2", "KAN-3"] {
        project.study(id);
    }
    project.plan["ticket"][0]["depends_on"] = json!(["KAN-3"]);
    project.agent("*", "plan", json!([{ "document": project.plan }]));
    project.run(&["--plan-only=on", "--critic=off", "--synthesize=off"], 0);
    project.deepwork(&["replan", "KAN-1", "no change"]).exits(0);
    assert_eq!(project.resume("KAN-1", &["--concurrency=1"], 0).outcomes(), ["verified"; 3]);
    assert!(project.prompts("*", "plan")[0].contains(r#""depends_on":["KAN-3"]"#));
    assert_eq!(order(&project, "work"), ["KAN-3", "KAN-4", "KAN-2"]);
}

#[test]
fn an_edit_to_the_runs_description_is_answered_and_kept() {
    let mut project = Project::outside_git();
    project.study("one");
    project.run(&["--plan-only=on"], 0);
    ticket(&project, &["edit", "KAN-1", "--description", "Options: verify=off"]);
    assert_eq!(project.resume("KAN-1", &[], 0).outcomes(), ["verified"]);
    let mut warnings = project.comments("KAN-1");
    warnings.retain(|comment| comment.contains("changes nothing"));
    assert!(matches!(&warnings[..], [one] if one.ends_with("verify=off")), "{warnings:?}");
}

#[test]
fn a_card_that_changes_during_the_last_attempt_is_checked_before_it_lands() {
    for (status, outcome) in [(0, "verified"), (1, "failed")] {
        let mut project = Project::new();
        project.ticket("one");
        let gate = project.hold("one", "code");
        let run = project.start(&["--attempts=1", "--max-rounds=1", "--critic=off"]);
        project.await_call("one", "code");
        let shown = project.json(&["ticket", "show", "KAN-2"]);
        let card = shown["description"].as_str().unwrap();
        let card = format!("{card}\nVerify: `sh -c 'exit {status}'` exits 0\n");
        ticket(&project, &["edit", "KAN-2", "--description", &card]);
        gate.open();
        let report = Report::of(run, status);
        assert_eq!(report.outcomes(), [outcome]);
        assert_eq!(project.landed(&report).is_empty(), outcome == "failed");
        assert_eq!(project.calls("one", "code").len(), 1);
    }
}

#[test]
fn a_ticket_whose_comments_keep_coming_is_checked_three_more_times_and_parked() {
    let mut project = Project::outside_git();
    project.study("one");
    let gates = [0, 1, 2, 3].map(|number| project.kit.join(format!("gate{number}")));
    project.agent("one", "verify", gates.iter().map(|gate| json!({ "wait_for": gate })).collect());
    let run = project.start(&QUIET);
    for (number, gate) in gates.iter().enumerate() {
        eventually("it is checked", || project.calls("one", "verify").len() > number);
        ticket(&project, &["comment", "KAN-2", &format!("Wish {number}")]);
        std::fs::write(gate, "").unwrap();
    }
    assert_eq!(Report::of(run, 1).outcomes(), ["unverified"]);
    assert!(project.prompts("one", "verify")[3].contains("Wish 2"));
    assert_eq!(project.calls("one", "work").len(), 1);
}
