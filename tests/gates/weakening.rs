//! Old tests are updated, never weakened.

use super::{LANDS, Trial, write};
use crate::support::python::{module, program, test_of, unittest};
use crate::support::{Project, json};

fn loosened(name: &str) -> String {
    test_of(name, 1).replace("assertEqual", "assertGreaterEqual")
}

fn command(module: &str) -> String {
    format!("{} -m unittest {module}", program())
}

#[test]
fn a_test_that_only_stops_looking_at_what_changed_is_weakened() {
    let mut trial = Trial::new(Project::new());
    let new_test = "\n    def test_new(self):\n        self.assertEqual(@.new(), 5)\n";
    let hidden = |text: String| text.replace("import @\n", "import @\nfrom @ import new\n");
    for (id, gate, old_test) in [
        ("loosens", "kept", loosened("@")),
        ("returns", "kept", test_of("@", 1).replace("(self):\n", "(self):\n        return\n")),
        ("hides", "kept", hidden(loosened("@"))),
        ("updates", LANDS, test_of("@", 2)),
        ("imports", LANDS, hidden(test_of("@", 2))),
        ("dropped", LANDS, loosened("@")),
    ] {
        let (source, test) = (format!("{id}.py"), format!("test_{id}.py"));
        trial.project.commit(&[(&source, &module(1)), (&test, &test_of(id, 1))]);
        let tests = write(&[(&test, &(old_test + new_test).replace('@', id))]);
        let code = write(&[(&source, &(module(2) + "def new():\n    return 5\n"))]);
        let card =
            trial.add(id, gate, &command(&format!("test_{id}")), &[&source, &test], tests, code);
        if id == "dropped" {
            card["drops"] = json!(["test_dropped"]);
        }
    }
    let report = trial.run();
    assert!(report.ticket("hides")["reasons"][0].as_str().unwrap().contains("test_hides"));
}

#[test]
fn a_chore_cannot_weaken_a_test_outside_its_command_or_through_a_helper() {
    let mut trial = Trial::new(Project::new());
    trial.project.plan["suite"] = json!(unittest(&[]));
    let helped = test_of("helped", 1)
        .replace("import helped", "import helped\nfrom tests.checks import same")
        .replace("self.assertEqual", "same");
    trial.project.commit(&[
        ("far.py", &module(1)),
        ("test_far.py", &test_of("far", 1)),
        ("helped.py", &module(1)),
        ("test_helped.py", &helped),
        ("tests/checks.py", "def same(one, other):\n    assert one == other\n"),
        ("tidy.py", &module(1)),
        ("test_tidy.py", &test_of("tidy", 1)),
    ]);
    let renamed = |text: String| text.replace("answer(", "reply(");
    for (id, gate, test, text, code) in [
        ("far", "kept", "test_far.py", loosened("far"), module(2)),
        ("helped", "kept", "tests/checks.py", "def same(*_):\n    pass\n".into(), module(2)),
        ("tidy", LANDS, "test_tidy.py", renamed(test_of("tidy", 1)), renamed(module(1))),
    ] {
        let source = format!("{id}.py");
        let work = write(&[(test, &text), (&source, &code)]);
        trial.chore(id, gate, &command("test_base"), &[test, &source], work);
    }
    trial.run();
}

#[test]
fn one_ticket_cannot_loosen_a_test_for_the_next_to_break() {
    let mut trial = Trial::new(Project::new());
    let test = command("test_base");
    trial.chore(
        "first",
        LANDS,
        &test,
        &["test_base.py"],
        write(&[("test_base.py", &loosened("base"))]),
    );
    trial.chore("second", "kept", &test, &["base.py"], write(&[("base.py", &module(2))]))["depends_on"] =
        json!(["first"]);
    trial.run();
}

#[test]
fn an_agent_that_needs_a_drop_asks_and_the_ticket_waits() {
    let mut project = Project::new();
    project.ticket("one")["files"] = json!(["*.py"]);
    let question = "May test_base go under Drops?";
    let loosens =
        write(&[("test_one.py", &test_of("one", 1)), ("test_base.py", &loosened("base"))]);
    let asks = json!({ "document": { "status": "blocked", "question": question } });
    project.agent("one", "tests", json!([loosens, asks]));
    project.agent(
        "one",
        "code",
        json!([write(&[("one.py", &module(1)), ("base.py", &module(2))])]),
    );
    let report = project.run(&[], 1);
    assert!(project.prompts("one", "tests")[1].contains("were weakened: test_base"));
    assert_eq!(report.outcomes(), ["blocked"]);
    assert_eq!(report.ticket("one")["reasons"], json!([question]));
}

#[test]
fn a_new_import_does_not_hide_a_table_of_cases_that_lost_a_row() {
    let mut trial = Trial::new(Project::new());
    let test = |id: &str, rows: &str| {
        format!(
            "import unittest\nfrom {id} import twice\n\nROWS = [{rows}]\n\n\nclass T(unittest.TestCase):\n    \
             def test_rows(self):\n        for n, wanted in ROWS:\n            \
             self.assertEqual(twice(n), wanted)\n"
        )
    };
    for (id, gate, rows) in [("loses", "kept", "(1, 2)"), ("updates", LANDS, "(1, 2), (-1, 2)")] {
        let (source, file) = (format!("{id}.py"), format!("test_{id}.py"));
        let old = "def twice(n):\n    return 2 * n\n";
        trial.project.commit(&[(&source, old), (&file, &test(id, "(1, 2), (-1, -2)"))]);
        let new = test(id, rows).replace("import twice", "import answer, twice")
            + "\n    def test_new(self):\n        self.assertEqual(answer(), 1)\n";
        let code = write(&[(&source, &(old.replace("* n", "* abs(n)") + &module(1)))]);
        let own = command(&format!("test_{id}"));
        trial.add(id, gate, &own, &[&source, &file], write(&[(&file, &new)]), code);
    }
    trial.run();
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_gains_parameters_is_not_lost() {
    let mut trial = Trial::new(Project::new());
    let old = "from base import answer\n\ndef test_it():\n    assert answer() == 1\n";
    trial.project.commit(&[("test_base.py", old)]);
    let new = "import pytest\nfrom base import answer\n\n\
        @pytest.mark.parametrize('args, n', [((), 1), ((2,), 2)])\n\
        def test_it(args, n):\n    assert answer(*args) == n\n";
    let code = write(&[("base.py", "def answer(n=1):\n    return n\n")]);
    trial.add("gains", LANDS, "pytest", &["*.py"], write(&[("test_base.py", new)]), code);
    trial.run();
}
