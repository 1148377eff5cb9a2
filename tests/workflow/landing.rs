//! The suite and the linter before a landing, and `Fix:` tickets after one.

use crate::support::{Project, Report, Value, eventually, json, python};

/// Plans a ticket whose attempts leave `base.answer()` at these values. Its own test does not look.
fn meddler(project: &mut Project, name: &str, values: &[i32]) {
    let (module, test) = (format!("{name}.py"), format!("test_{name}.py"));
    project.ticket(name)["files"] = json!([module, test, "base.py"]);
    let step = |value: &i32| json!({ "write": { &module: python::module(1), "base.py": python::module(*value) } });
    project.agent(name, "code", values.iter().map(step).collect());
}

fn gate<'a>(report: &'a Report, ticket: &str, name: &str) -> &'a Value {
    let mut gates = report.ticket(ticket)["gates"].as_array().unwrap().iter();
    gates.find(|gate| gate["gate"] == name).unwrap_or_else(|| panic!("{name}: {:#}", report.0))
}

#[test]
fn a_ticket_that_breaks_another_test_does_not_land() {
    let mut project = Project::new();
    meddler(&mut project, "one", &[2]);
    let report = project.assert_stopped_by("one", "suite", &[]);
    assert_eq!(report.outcomes(), ["failed"]);
    assert_eq!(gate(&report, "one", "suite")["result"], "breached");
    assert!(report.text().contains("breached: suite") && !report.text().contains("Suite: green"));

    let log = project.json(&["log", "KAN-2"]);
    let mut evidence = log.as_array().unwrap().iter().map(|event| &event["data"]["data"]);
    let seen = evidence.find(|data| data["gate"] == "suite").unwrap();
    assert_eq!((&seen["passed"], &seen["attempt"]), (&json!(false), &json!(1)));
    assert!(seen["output"].as_str().unwrap().contains("test_base"));
}

#[test]
fn its_agent_is_told_which_test_it_broke_in_the_same_round() {
    for mode in ["--isolation=ticket", "--isolation=shared", "--schedule=waves"] {
        let mut project = Project::new();
        meddler(&mut project, "one", &[2, 1]);
        let report = project.assert_all_land(&[mode, "--max-rounds=1", "--attempts=2"]);
        assert!(project.prompts("one", "code")[1].contains("test_base"), "{mode}");
        assert_eq!(project.calls("one", "tests").len(), 1, "{mode}");
        assert_eq!(gate(&report, "one", "suite")["result"], "held");
        assert_eq!(report["head"], report.ticket("one")["commit"]);
        assert!(report.text().contains("- Suite: green\n"), "{}", report.text());
    }
}

/// Adds a test that counts the suite's runs on `first`'s work, and holds them until `go` exists.
fn hold_the_suite(project: &Project) -> (std::path::PathBuf, impl Fn() -> usize + use<>) {
    let (go, runs) = (project.kit.join("go"), project.outbox.join("runs"));
    let test = format!(
        "import os, time, unittest\n\nclass Slow(unittest.TestCase):\n\
         \x20   def test_slow(self):\n\
         \x20       if os.path.exists('first.py'):\n\
         \x20           with open({}, 'a') as runs:\n                runs.write('x')\n\
         \x20           while not os.path.exists({}):\n                time.sleep(0.02)\n",
        json!(runs),
        json!(go),
    );
    project.commit(&[("test_slow.py", &test)]);
    (go, move || std::fs::read(&runs).map_or(0, |marks| marks.len()))
}

/// Runs `first` and `others` so that all of these are waiting when its landing ends. Returns the
/// number of suite runs too.
fn land_together(project: &mut Project, others: &[&str], status: i32) -> (Report, usize) {
    let (go, runs) = hold_the_suite(project);
    project.ticket("first");
    let gates: Vec<_> = others.iter().map(|name| project.hold(name, "code")).collect();
    let run = project.start(&["--concurrency=5", "--attempts=1", "--max-rounds=1"]);
    eventually("the first is landing", || runs() == 1);
    gates.iter().for_each(|gate| gate.open());
    // A ticket's worktree is given up when it joins the line.
    eventually("the others wait", || !project.worktrees().concat().contains("-kan-"));
    std::fs::write(go, "").unwrap();
    (Report::of(run, status), runs())
}

#[test]
fn one_run_of_the_suite_covers_the_tickets_that_wait() {
    let (mut project, others) = (Project::new(), ["aa", "bb", "cc"]);
    for name in others {
        project.ticket(name);
    }
    let (report, runs) = land_together(&mut project, &others, 0);
    assert_eq!((project.landed(&report).len(), runs), (4, 2));
    assert!(others.iter().all(|name| gate(&report, name, "suite")["result"] == "held"));
}

#[test]
fn a_ticket_with_drops_has_a_run_of_the_suite_to_itself() {
    let mut project = Project::new();
    project.ticket("aa");
    project.ticket("bb")["drops"] = json!(["test_base"]);
    let (report, runs) = land_together(&mut project, &["aa", "bb"], 0);
    assert_eq!((project.landed(&report).len(), runs), (3, 3));
}

#[test]
fn the_culprit_of_a_batch_is_found_and_the_others_land() {
    let mut project = Project::new();
    project.ticket("aa");
    meddler(&mut project, "bad", &[2]);
    project.ticket("cc");
    let (report, _) = land_together(&mut project, &["aa", "bad", "cc"], 1);
    assert_eq!(report.outcomes(), ["verified", "failed", "verified", "verified"]);
    assert_eq!(report.ticket("bad")["gate"], "suite");
    assert!(report.ticket("bad")["reasons"][0].as_str().unwrap().contains("test_base"));
    let base = project.git(&["show", &format!("{}:base.py", report.branch())]);
    assert_eq!(base, python::module(1).trim_end());
}

#[test]
fn a_comment_made_while_the_suite_runs_is_checked_before_the_landing() {
    let mut project = Project::new();
    let (go, runs) = hold_the_suite(&project);
    project.ticket("first");
    let run = project.start(&["--attempts=1", "--max-rounds=1"]);
    eventually("it is landing", || runs() == 1);
    project.deepwork(&["ticket", "comment", "KAN-2", "It must be quick"]).exits(0);
    std::fs::write(go, "").unwrap();
    assert_eq!(Report::of(run, 0).outcomes(), ["verified"]);
    assert!(project.prompts("first", "verify").last().unwrap().contains("It must be quick"));
    assert_eq!(project.calls("first", "code").len(), 1);
}

#[test]
fn a_suite_that_cannot_run_lands_nothing() {
    let mut project = Project::new();
    project.commit(&[("check", "#!/bin/sh\n")]);
    project.git(&["update-index", "--chmod=+x", "check"]);
    project.git(&["commit", "--quiet", "--message=Make it a program"]);
    project.plan["suite"] = json!(["./check"]);
    project.ticket("one")["files"] = json!(["*.py", "check"]);
    project.script["one.code"][0]["sh"] = json!("rm check");
    let report = project.assert_stopped_by("one", "suite", &[]);
    assert_eq!(report.outcomes(), ["unverified"]);
    assert_eq!(gate(&report, "one", "suite")["result"], "could_not_run");
}

#[test]
fn a_green_that_rests_on_an_exit_status_says_so() {
    let mut project = Project::new();
    project.plan["suite"] = json!(["true"]);
    project.ticket("one");
    let report = project.assert_all_land(&[]);
    assert!(report.text().contains("Suite: green, by its exit status alone"), "{}", report.text());
}

#[test]
fn one_at_a_time_a_ticket_builds_on_the_one_before() {
    let mut project = Project::new();
    for name in ["aa", "bb"] {
        project.ticket(name)["files"] = json!(["*.py", "NEWS"]);
        project.script[format!("{name}.code")][0]["sh"] = json!(format!("echo {name} >> NEWS"));
    }
    let report = project.assert_all_land(&["--concurrency=1", "--max-rounds=1"]);
    assert_eq!(project.git(&["show", &format!("{}:NEWS", report.branch())]), "aa\nbb");
}

#[test]
fn with_the_suite_at_the_round_a_fix_ticket_gets_a_round_past_the_last() {
    let mut project = Project::new();
    meddler(&mut project, "one", &[2]);
    project.agent("*", "code", json!([{ "write": { "base.py": python::module(1) } }]));
    let report = project.run(&["--suite-at=round", "--max-rounds=1"], 0);
    assert!(report["tickets"][1]["title"].as_str().unwrap().starts_with("Fix: "));
    assert_eq!((&report["rounds"], project.landed(&report).len()), (&json!(2), 2));
    assert_eq!(gate(&report, "one", "suite")["result"], "does_not_apply");
    assert!(report.text().contains("`suite_at` is `round`"), "{}", report.text());
}

#[test]
fn a_suite_that_stays_broken_fails_the_run_and_its_merge() {
    let mut project = Project::new();
    meddler(&mut project, "one", &[2]);
    let report = project.run(&["--suite-at=round", "--max-rounds=1", "--attempts=1"], 1);
    assert_eq!(report.outcomes(), ["verified", "failed"]);
    assert!(report["problems"][0].as_str().unwrap().contains("test_base"), "{:#}", report.0);
    project.deepwork(&["finish", "KAN-1", "merge"]).refused(&["test_base"]);
}

#[test]
fn a_flaky_test_and_a_red_baseline_stop_nothing() {
    for suite_at in ["--suite-at=landing", "--suite-at=round"] {
        let mut project = Project::new();
        let seen = json!(project.outbox.join("seen"));
        let tests = format!(
            "import os, unittest\n\nclass Old(unittest.TestCase):\n\
             \x20   def test_red(self):\n        self.fail()\n\
             \x20   def test_flaky(self):\n\
             \x20       if os.path.exists('one.py') and not os.path.exists({seen}):\n\
             \x20           os.mkdir({seen})\n            self.fail()\n"
        );
        project.commit(&[("test_old.py", &tests)]);
        project.ticket("one");
        let report = project.assert_all_land(&[suite_at, "--attempts=1"]);
        let line = |name| report.text().lines().find(|line| line.starts_with(name)).unwrap();
        assert!(line("- Baseline: red").contains("test_red"));
        assert!(line("- Flaky").contains("test_flaky") && !line("- Flaky").contains("test_red"));
    }
}

#[test]
fn a_failure_whose_name_changes_is_no_flake() {
    let mut project = Project::new();
    let tests = "import os, time, unittest\n\nclass Old(unittest.TestCase):\n    pass\n\n\
                 if os.path.exists('one.py'):\n    \
                 setattr(Old, f'test_{time.time_ns()}', lambda self: self.fail())\n";
    project.commit(&[("test_old.py", tests)]);
    project.ticket("one");
    let report = project.run(&["--suite-at=round", "--max-rounds=1", "--attempts=1"], 1);
    assert!(report["problems"][0].as_str().unwrap().contains("the suite fails"), "{:#}", report.0);
    assert!(!report.text().contains("Flaky"), "{}", report.text());
}
