//! `--quick on`: one ticket, whose card comes with its tests.

use std::process::Stdio;

use crate::support::{Finished, Project, Report, Value, assert_says, json, python};

/// Scripts the first `tests` phase to write the tests of `one` and hand in its card.
fn quick() -> Project {
    let mut project = Project::new();
    let card = project.ticket("one").clone();
    let mut step = project.script["one.tests"][0].clone();
    step["document"] = json!({ "status": "done", "summary": "One test", "card": card });
    project.agent("quick", "tests", json!([step]));
    project
}

fn card(project: &mut Project) -> &mut Value {
    &mut project.script["quick.tests"][0]["document"]["card"]
}

#[track_caller]
fn run(project: &Project, flags: &[&str], status: i32) -> Report {
    project.run_goal("Add one", &[&["--quick=on"], flags].concat(), status)
}

fn phases(project: &Project) -> String {
    let calls = project.calls("*", "*");
    Vec::from_iter(calls.iter().map(|call| call["phase"].as_str().unwrap())).join(" ")
}

#[test]
fn it_takes_three_calls_and_every_gate() {
    let gates = |report: &Report| {
        let gates = report.ticket("one")["gates"].as_array().unwrap().iter();
        Vec::from_iter(gates.map(|it| format!("{} {}", it["gate"], it["result"])))
    };
    let verify = json!([{ "run": ["cat", "one.py"], "contains": "return 1" }]);
    let mut planned = Project::new();
    planned.ticket("one")["verify"] = verify.clone();
    let usual = gates(&planned.assert_all_land(&[]));
    for isolation in ["--isolation=ticket", "--isolation=shared"] {
        let mut project = quick();
        card(&mut project)["verify"] = verify.clone();
        let report = run(&project, &["--approve=off", isolation], 0);
        assert_eq!(
            (&*phases(&project), report.outcomes()),
            ("tests code review", vec!["verified"])
        );
        assert_eq!(gates(&report), usual);
        assert_eq!(project.landed(&report), ["feat: add one (KAN-2)"]);
        assert_says(&project.prompts("one", "code")[0], "One test");
        assert_says(&project.prompts("one", "review")[0], "Nobody else checks this change");
        assert!(project.side_branches(&report).is_empty());
    }
}

#[test]
fn approval_comes_after_the_tests_and_before_any_command_of_the_card() {
    let mut project = quick();
    let ran = project.outbox.join("ran");
    let test = format!("touch {}; {} -m unittest test_one", ran.display(), python::program());
    card(&mut project)["test"] = json!(["sh", "-c", test]);
    let waiting = run(&project, &[], 3);
    assert_eq!((&*phases(&project), ran.exists()), ("tests", false));
    let shown = project.deepwork(&["status", "KAN-1"]).exits(0).stdout;
    assert_says(&shown, "Files: one.py, test_one.py");
    let diff = shown.split("Its tests so far: git ").nth(1).unwrap().lines().next().unwrap();
    assert_says(project.git(&Vec::from_iter(diff.split(' '))), "+import one");

    let report = project.resume(waiting.key(), &["--answer=start", "--approve=off"], 0);
    assert_eq!((&*phases(&project), report.outcomes()), ("tests code review", vec!["verified"]));
}

#[test]
fn tests_that_are_not_red_a_verify_line_and_the_review_each_stop_it() {
    let once = ["--approve=off", "--attempts=1", "--max-rounds=1"];
    type Spoiler = fn(&mut Project);
    let spoilers: [(&str, Spoiler); 3] = [
        ("red", |it| it.commit(&[("one.py", &python::module(1))])),
        ("verify", |it| card(it)["verify"] = json!([{ "run": ["false"] }])),
        ("review", |it| it.agent("*", "review", json!([{ "document": { "verdict": "fail" } }]))),
    ];
    for (gate, spoil) in spoilers {
        let mut project = quick();
        spoil(&mut project);
        let report = run(&project, &once, 1);
        assert_eq!(
            (&report.ticket("one")["gate"], project.landed(&report).len()),
            (&json!(gate), 0)
        );
    }
}

#[test]
fn held_out_tests_stay_unseen_while_it_waits_and_stop_a_special_case() {
    let mut project = quick();
    let test = |name, n| {
        let check = format!("self.assertEqual(one.twice({n}), {})", 2 * n);
        format!(
            "import unittest, one\nclass Test(unittest.TestCase):\n  def test_{name}(self):\n    {check}\n"
        )
    };
    let step = &mut project.script["quick.tests"][0];
    step["write"] =
        json!({ "test_one.py": test("small", 3), "test_one_more.py": test("large", 48611) });
    step["document"]["held_out"] = json!(["test_one_more.py"]);
    let mut again = step.clone();
    card(&mut project)["test_first"] = json!("twice(48611) is 97222");
    again["write"]["test_one_more.py"] = json!(test("large", 53117));
    project.script["quick.tests"].as_array_mut().unwrap().push(again);
    let code = ["6", "2 * n"]
        .map(|it| json!({ "write": { "one.py": format!("def twice(n):\n    return {it}\n") } }));
    project.agent("one", "code", json!(code));
    run(&project, &[], 3);
    let objects =
        project.command("git").args(["cat-file", "--batch-all-objects", "--batch"]).output();
    assert!(!Finished::from(objects.unwrap()).exits(0).stdout.contains("53117"));
    assert_says(&project.prompts("quick", "tests")[1], "the card gives away");

    let report = project.resume("KAN-1", &["--approve=off"], 0);
    assert_eq!(phases(&project), "tests tests code code review");
    assert!(!project.prompts("one", "code").concat().contains("53117"));
    assert_says(project.git(&["show", &format!("{}:test_one_more.py", report.branch())]), "53117");
}

#[test]
fn a_faulty_card_or_a_crash_goes_back_to_its_author() {
    let mut project = quick();
    let good = project.script["quick.tests"][0].clone();
    card(&mut project)["files"] = json!(["../one.py"]);
    let bad = project.script["quick.tests"][0].clone();
    project.agent("quick", "tests", json!([{ "exit": 1, "document": null }, bad, good]));
    assert_eq!(run(&project, &["--approve=off"], 0).outcomes(), ["verified"]);
    assert_eq!(phases(&project), "tests tests tests code review");
    assert_says(&project.prompts("quick", "tests")[2], "`../one.py` is outside the worktree");
}

#[test]
fn a_goal_that_needs_several_tickets_is_planned_as_usual() {
    for (isolation, has_items) in [("--isolation=ticket", false), ("--isolation=shared", true)] {
        let mut project = quick();
        project.ticket("two");
        project.agent("*", "plan", json!([{ "document": project.plan }]));
        let step = &mut project.script["quick.tests"][0];
        step["write"] = json!({ "test_draft.py": "import nothing\n" });
        step["document"]["summary"] = json!("It has two parts");
        if has_items {
            step["document"]["new_items"] = json!([{ "title": "Add two" }]);
        } else {
            step["document"]["card"] = Value::Null;
        }
        let report = run(&project, &["--approve=off", isolation], 0);
        assert_eq!(report.outcomes(), ["verified", "verified"]);
        assert!(
            phases(&project).starts_with("tests plan tests")
                && phases(&project).ends_with("critic")
        );
        assert_eq!(project.calls("*", "verify").len(), 2);
        assert_says(report.text(), "planned as usual: It has two parts");
        assert!(!project.prompts("*", "plan")[0].contains("The run's tickets"));
        assert!(!project.git(&["log", "--branches", "--stat"]).contains("test_draft.py"));
    }
}

#[test]
fn a_chore_takes_three_calls_too() {
    let mut project = Project::new();
    let card = json!({ "id": "docs", "title": "Add notes", "kind": "chore", "files": ["NOTES"] });
    project.agent("quick", "tests", json!([{ "document": { "card": card } }]));
    project.agent("docs", "work", json!([{ "write": { "NOTES": "Hello\n" } }]));
    assert_eq!(run(&project, &["--approve=off"], 0).outcomes(), ["verified"]);
    assert_eq!(phases(&project), "tests work review");
}

#[test]
fn a_run_that_is_killed_in_its_first_call_goes_on_with_the_same_ticket() {
    let mut project = quick();
    let gate = project.hold("quick", "tests");
    let mut command = project.with_agent(&["run", "Add one", "--quick=on", "--approve=off"]);
    let mut owner = command.stderr(Stdio::null()).spawn().unwrap();
    project.await_call("quick", "tests");
    owner.kill().unwrap();
    owner.wait().unwrap();
    gate.open();
    let report = project.resume("KAN-1", &[], 0);
    assert_eq!((report.outcomes(), &report["cost"]["calls"]), (vec!["verified"], &json!(4)));
}

#[test]
fn it_is_refused_with_a_plan_or_without_commits_and_no_repository_can_turn_it_on() {
    let mut project = quick();
    project.try_run(&["--quick=on"]).refused(&["takes a goal and no plan", "--quick off"]);
    let plain = project.with_agent(&["run", "Add one", "--quick=on", "--flow=plain"]).output();
    Finished::from(plain.unwrap()).refused(&["needs the dev flow"]);

    project.commit(&[("deepwork.toml", "quick = \"on\"\n")]);
    project.agent("*", "plan", json!([{ "document": project.plan }]));
    project.run_goal("Add one", &[], 3);
    assert_eq!(phases(&project), "plan");
}

/// Starts a run and holds it in `phase` of `item`, while a person gives these `commands`.
#[track_caller]
fn steered(
    project: &mut Project,
    item: &str,
    phase: &str,
    commands: &[&[&str]],
    status: i32,
) -> Report {
    let gate = project.hold(item, phase);
    let mut command = project.with_agent(&["run", "Add one", "--quick=on", "--approve=off"]);
    let owner = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    project.await_call(item, phase);
    commands.iter().for_each(|args| drop(project.deepwork(args).exits(0)));
    gate.open();
    Report::of(owner, status)
}

#[test]
fn a_ticket_that_is_canceled_or_deleted_during_its_tests_stays_so() {
    for command in [&["ticket", "move", "KAN-2", "canceled"][..], &["ticket", "delete", "KAN-2"]] {
        let mut project = quick();
        let report = steered(&mut project, "quick", "tests", &[command], 1);
        assert_eq!((&*phases(&project), &report["stop"]), ("tests", &json!("aborted")));
        assert_eq!(project.resume("KAN-1", &[], 1)["cost"]["calls"], 1);
    }
}

#[test]
fn what_a_person_writes_on_it_before_it_starts_reaches_new_tests() {
    let edit = ["ticket", "edit", "KAN-2", "--description", "Mind 4711"];
    for command in [&edit[..], &["ticket", "comment", "KAN-2", "Mind 4711"]] {
        let mut project = quick();
        steered(&mut project, "quick", "tests", &[command], 0);
        assert_eq!(phases(&project), "tests tests code review");
        assert_says(&project.prompts("one", "tests")[0], "Mind 4711");
    }
}

#[test]
fn a_replan_that_its_ticket_did_not_hear_of_gets_the_critic() {
    let mut project = quick();
    project.agent("*", "plan", json!([{ "document": { "design": "As before" } }]));
    steered(&mut project, "one", "code", &[&["replan", "KAN-1", "Mind 4711"]], 0);
    assert_says(&project.prompts("*", "critic")[0], "Mind 4711");
}

#[test]
fn a_plan_that_follows_hears_what_was_said_and_inherits_nothing() {
    let mut project = quick();
    project.agent("*", "plan", json!([{ "document": project.plan }]));
    project.script["quick.tests"][0]["document"] =
        json!({ "status": "blocked", "question": "Which base?" });
    let report =
        steered(&mut project, "quick", "tests", &[&["ticket", "comment", "KAN-2", "Mind 4711"]], 0);
    assert_eq!(report.outcomes(), ["canceled", "verified"]);
    let prompt = &project.prompts("*", "plan")[0];
    assert!(prompt.contains("Which base?") && prompt.contains("Mind 4711"), "{prompt}");

    let mut project = quick();
    project.agent("*", "plan", json!([{ "document": project.plan }]));
    steered(&mut project, "quick", "tests", &[&["stop", "KAN-1"]], 1);
    assert_eq!(project.resume("KAN-1", &["--quick=off"], 0).outcomes(), ["canceled", "verified"]);
}
