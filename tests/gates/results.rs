//! Each gate has one of four results, and "could not run" never lands.

use super::{LANDS, Trial, gate, write};
use crate::support::python::{module, program, test_of};
use crate::support::{Project, json};

#[test]
fn the_report_lists_each_gate_with_its_result() {
    let mut project = Project::new();
    project.ticket("one");
    let report = project.assert_all_land(&[]);
    for name in ["scope", "red", "green", "frozen", "kept", "suite", "verify", "review"] {
        assert_eq!(gate(&report, "one", name)["result"], "held", "{name}");
    }
    assert_eq!(gate(&report, "one", "lint")["result"], "does_not_apply");
}

#[test]
fn a_chore_proves_nothing_with_a_command_that_proves_nothing_on_the_base_either() {
    let mut trial = Trial::new(Project::new());
    let cases = [
        ("missing", "no-such-runner".to_owned()),
        ("fails", "false".into()),
        ("finds_none", format!("{} -m unittest -k nothing", program())),
    ];
    for (id, command) in &cases {
        trial.chore(id, "green", command, &["base.py"], write(&[("base.py", &module(2))]));
    }
    let report = trial.run();
    for (id, _) in &cases {
        assert_eq!(gate(&report, id, "green")["result"], "could_not_run", "{id}");
    }
    assert_eq!(report.ticket("missing")["outcome"], "unverified");
}

#[test]
fn a_chore_that_no_test_covers_says_so() {
    let mut project = Project::empty();
    project.commit(&[("README", "old\n")]);
    project.plan["suite"] = json!([]);
    project.card(json!({ "id": "docs", "title": "Docs", "kind": "chore", "files": ["README"] }));
    project.agent("docs", "work", json!([write(&[("README", "new\n")])]));
    let report = project.assert_all_land(&[]);
    assert_eq!(gate(&report, "docs", "green")["result"], "does_not_apply");
    assert!(report.text().contains("No test ran"), "{}", report.text());
}

#[test]
fn litter_is_committed_if_the_card_names_it_and_is_otherwise_named() {
    let mut project = Project::new();
    let card = json!({ "id": "deploy", "title": "Deploy", "kind": "chore", "files": ["target/prod.yaml"] });
    project.card(card);
    let work = write(&[("target/prod.yaml", "host: prod\n"), ("node_modules/a.js", "")]);
    project.agent("deploy", "work", json!([work]));
    let report = project.assert_all_land(&[]);
    assert_eq!(
        project.git(&["show", &format!("{}:target/prod.yaml", report.branch())]),
        "host: prod"
    );
    assert!(report.ticket("deploy")["notes"].to_string().contains("node_modules/"));
}

#[test]
fn an_old_failure_excuses_itself_and_nothing_behind_it() {
    let rows = "import unittest, rows\nclass T(unittest.TestCase):\n  def test_ok(self): pass\n  \
        def test_rows(self):\n    for n in 1, 2:\n      \
        with self.subTest(n): self.assertGreaterEqual(rows.answer(), n)\n";
    let mut trial = Trial::new(Project::new());
    trial.project.commit(&[
        ("rows.py", &module(1)),
        ("test_rows.py", rows),
        ("test_a.py", &test_of("rows", 5)),
        (
            "dies.py",
            &test_of("base", 1).replace("self.assertEqual", "__import__('os').abort() or "),
        ),
    ]);
    for (id, gate, targets, path, value) in [
        ("sibling", "green", "test_rows", "rows.py", 0),
        ("stops_early", "green", "-f test_a test_base", "base.py", 2),
        ("none_passes", "green", "test_a", "other.py", 1),
        ("dies", "green", "test_base dies", "other.py", 1),
        ("never_written", "green", "test_base test_absent", "other.py", 1),
        ("harmless", LANDS, "-f test_a test_base test_rows", "other.py", 1),
    ] {
        let command = format!("{} -m unittest {targets}", program());
        trial.chore(id, gate, &command, &[path], write(&[(path, &module(value))]));
    }
    trial.run();
}

#[test]
fn the_suite_speaks_for_a_chore_whose_own_tests_fail_on_the_base_too() {
    let mut project = Project::new();
    project.commit(&[("test_old.py", &test_of("base", 2))]);
    let test = format!("{} -m unittest test_old", program());
    project.card(json!({ "id": "docs", "title": "Docs", "kind": "chore", "files": ["README"], "test": test }));
    project.agent("docs", "work", json!([write(&[("README", "new\n")])]));
    let report = project.assert_all_land(&[]);
    assert_eq!(gate(&report, "docs", "green")["result"], "does_not_apply");
    assert_eq!(gate(&report, "docs", "suite")["result"], "held");
}

#[test]
fn new_tests_outside_the_cards_command_are_repeated_with_the_suite_or_named() {
    let mut project = Project::new();
    let count = json!(project.outbox.join("count"));
    let flaky = test_of("one", 1)
        + &format!(
            "        with open({count}, 'a') as f:\n            f.write('x')\n            assert f.tell() % 2\n"
        );
    for (id, path, text) in
        [("one", "test_more.py", &flaky), ("two", "far/test_far.py", &test_of("two", 1))]
    {
        project.ticket(id)["files"] = json!(["*.py", "far"]);
        let tests = write(&[(&format!("test_{id}.py"), &test_of(id, 1)), (path, text)]);
        project.agent(id, "tests", json!([tests]));
    }
    let report = project.run(&["--attempts=1", "--max-rounds=1"], 1);
    assert_eq!(report.outcomes(), ["failed", "verified"]);
    assert!(report.ticket("two")["notes"].to_string().contains("far/test_far.py"));
}

#[test]
fn a_lock_file_is_not_deleted_without_its_manifest() {
    let mut trial = Trial::new(Project::new());
    trial.project.commit(&[("poetry.lock", "# pinned\n")]);
    let work = json!({ "write": { "other.py": "" }, "sh": "rm poetry.lock" });
    trial.chore("unpins", "scope", &format!("{} -m unittest", program()), &["other.py"], work);
    trial.run();
}
