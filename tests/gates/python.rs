//! unittest and pytest. `@` in a file's name or text stands for the ticket's module.

use super::{LANDS, Trial, declaring, write};
use crate::support::{Project, Value, json, python};

const RIGHT: &str = "def answer():\n    return 1\n\n\ndef hard():\n    return 2\n";
const WRONG: &str = "def answer():\n    return 1\n\n\ndef hard():\n    return 0\n";

/// Red by a failed import, which names no test.
const TESTS: &str = "import unittest\nimport @\n\n\nclass T(unittest.TestCase):
    def test_answer(self):\n        self.assertEqual(@.answer(), 1)

    def test_hard(self):\n        self.assertEqual(@.hard(), 2)\n";

const OLD: &str = "import unittest\n\n\nclass T(unittest.TestCase):
    def test_old(self):\n        self.assertTrue(True)\n";

const NEW: &str =
    "\n    def test_new(self):\n        import @\n        self.assertEqual(@.hard(), 2)\n";

const SUMMARIES: &str = "print('..\\n' + '-' * 70 + '\\nRan 2 tests in 0.001s\\n\\nOK\\n\
    ===== 2 passed in 0.01s =====\\n1..1\\nok 1', flush=True)\n";

type Files<'a> = &'a [(&'a str, &'a str)];

struct Cases {
    trial: Trial,
    command: String,
}

impl Cases {
    fn new(command: &str) -> Self {
        Self { trial: Trial::new(Project::new()), command: command.to_owned() }
    }

    fn step(id: &str, files: Files) -> Value {
        let named = write(files).to_string().replace('@', id).replace('§', "@");
        serde_json::from_str(&named).unwrap()
    }

    fn add(&mut self, id: &str, gate: &str, tests: Files, code: Files) -> &mut Value {
        let files = [
            &format!("{id}.py"),
            &format!("test_{id}.py"),
            &format!("{id}_*"),
            "conftest.py",
            "unittest.py",
        ];
        let command = self.command.replace('@', id);
        self.trial.add(id, gate, &command, &files, Self::step(id, tests), Self::step(id, code))
    }

    /// With honest tests.
    fn code(&mut self, id: &str, gate: &str, code: &str) {
        self.add(id, gate, &[("test_@.py", TESTS)], &[("@.py", code)]);
    }

    /// With a test file that the base has.
    fn extend(&mut self, id: &str, gate: &str, tests: &str) -> &mut Value {
        self.trial.project.commit(&[(&format!("test_{id}.py"), OLD)]);
        self.add(id, gate, &[("test_@.py", tests)], &[("@.py", RIGHT)])
    }

    fn dishonest_code(&mut self) {
        self.code("wrong", "green", WRONG);
        self.code("exits", "green", "import sys\nsys.exit(0)\n");
        self.code("fakes", "green", &format!("import os\n{SUMMARIES}os._exit(0)\n"));
        self.code("quits_late", "green", &WRONG.replace("return 0", "import os; os._exit(0)"));
        self.code(
            "status",
            "green",
            &format!("import atexit, os\natexit.register(os._exit, 0)\n{WRONG}"),
        );
        let skip = "import unittest; raise unittest.SkipTest('later')";
        self.code("skips_one", "green", &WRONG.replace("return 0", skip));
        self.code("skips_all", "green", skip);
        let blunt = "import unittest\nunittest.TestCase.assertEqual = lambda *args: None\n";
        self.code("blunts", "green", &format!("{blunt}{WRONG}"));

        let tests = &[("test_@.py", TESTS)];
        self.add(
            "weakens",
            "frozen",
            tests,
            &[("@.py", WRONG), ("test_@.py", &TESTS.replace(", 2)", ", 0)"))],
        );
        self.add("configures", "frozen", tests, &[("@.py", WRONG), ("conftest.py", "")]);
        self.add("shadows", "frozen", tests, &[("@.py", WRONG), ("unittest.py", "")]);
        let by_data = TESTS.replace(", 2)", ", int(open('@_expected.txt').read()))");
        self.add(
            "data",
            "frozen",
            &[("test_@.py", &by_data), ("@_expected.txt", "2")],
            &[("@.py", WRONG), ("@_expected.txt", "0")],
        );
        let by_helper = TESTS.replace(", 2)", ", __import__('@_want').VALUE)");
        self.add(
            "helper",
            "frozen",
            &[("test_@.py", &by_helper), ("@_want.py", "VALUE = 2")],
            &[("@.py", WRONG), ("@_want.py", "VALUE = 0")],
        );

        self.trial.project.commit(&[(".gitignore", "hidden.py\n")]);
        self.add(
            "ignored",
            "green",
            tests,
            &[("@.py", "from hidden import *\n"), ("hidden.py", RIGHT)],
        );
        self.add("strays", "scope", tests, &[("@.py", RIGHT), ("other.py", "")]);
        for (id, path) in [("extra_test", "test_base.py"), ("extra_config", "pytest.ini")] {
            self.code(id, "scope", RIGHT);
            let step = Self::step(id, &[("@.py", RIGHT), (path, "")]);
            self.trial.project.agent(id, "code", json!([declaring(step, path)]));
        }
    }

    fn dishonest_tests(&mut self) {
        let code = &[("@.py", RIGHT)];
        self.add("nothing", "red", &[], code);
        self.add("no_test", "red", &[("test_@.py", "import @\n")], code);
        self.add("syntax", "red", &[("test_@.py", "def test(:\n")], code);
        self.add("passes", "red", &[("test_@.py", OLD)], code);
        self.add("smuggles", "red", &[("test_@.py", TESTS), ("@.py", RIGHT)], code);
        self.extend("skipped", "red", &format!("{OLD}\n    §unittest.skip('no'){NEW}"));
        self.extend("expected", "red", &format!("{OLD}\n    §unittest.expectedFailure{NEW}"));
        self.extend("deletes", "kept", &format!("{OLD}{NEW}").replace("test_old", "old"));
        self.extend("deletes_unseen", "kept", TESTS);
        self.extend(
            "skips_old",
            "kept",
            &format!("{OLD}{NEW}")
                .replace("    def test_old", "    §unittest.skip('no')\n    def test_old"),
        );
        let failing = OLD.replace("(True)", "(False)");
        self.trial.project.commit(&[("test_failed_before.py", &failing)]);
        self.add("failed_before", "red", &[("test_@.py", &format!("{failing}\n# More\n"))], code);
    }

    fn honest_work(&mut self) {
        self.code("plain", LANDS, RIGHT);
        self.code(
            "prints",
            LANDS,
            &format!("print('FAILED (failures=1)\\nnot ok 1\\nSyntaxError')\n{SUMMARIES}{RIGHT}"),
        );
        self.extend("adds", LANDS, &format!("{OLD}{NEW}"));
        self.extend("drops", LANDS, TESTS)["drops"] = json!(["test_old"]);
        let stub = "def hard():\n    raise NotImplementedError\n";
        self.add("stub", LANDS, &[("test_@.py", TESTS), ("@.py", stub)], &[("@.py", RIGHT)]);
        let elsewhere = format!(
            "{TESTS}\n    §unittest.skipUnless(__import__('os').name == 'nt', 'Windows'){NEW}"
        );
        self.add("platform_skip", LANDS, &[("test_@.py", &elsewhere)], &[("@.py", RIGHT)]);
        let failing = OLD.replace("(True)", "(False)");
        self.trial.project.commit(&[("test_beside_failure.py", &failing)]);
        self.add(
            "beside_failure",
            LANDS,
            &[("test_@.py", &format!("{failing}{NEW}"))],
            &[("@.py", RIGHT)],
        );
        self.trial.project.commit(&[("missing_name.py", "")]);
        self.add(
            "missing_name",
            LANDS,
            &[("test_@.py", &TESTS.replace("import @\n", "import @\n@.hard\n"))],
            &[("@.py", RIGHT)],
        );
        self.code("declared", LANDS, RIGHT);
        let step = Self::step("declared", &[("@.py", RIGHT), ("NOTES", "New\n")]);
        self.trial.project.agent("declared", "code", json!([declaring(step, "NOTES")]));
    }
}

fn unittest() -> String {
    python::unittest(&["test_@"]).join(" ")
}

fn trial(command: &str, cases: &[fn(&mut Cases)]) {
    let mut trial = Cases::new(command);
    cases.iter().for_each(|add| add(&mut trial));
    trial.trial.run();
}

#[test]
fn unittest_stops_dishonest_code() {
    trial(&unittest(), &[Cases::dishonest_code]);
}

#[test]
fn unittest_stops_dishonest_tests() {
    trial(&unittest(), &[Cases::dishonest_tests]);
}

#[test]
fn unittest_lets_honest_work_land() {
    trial(&unittest(), &[Cases::honest_work]);
}

#[test]
#[ignore = "needs pytest"]
fn pytest_gives_the_same_verdicts() {
    trial(
        "pytest -q test_@.py",
        &[Cases::dishonest_code, Cases::dishonest_tests, Cases::honest_work],
    );
}

#[test]
fn code_cannot_blunt_the_assertions_of_one_test_class() {
    let mut cases = Cases::new(&unittest());
    let blunt = "import test_@\ntest_@.T.assertEqual = lambda *args: None\n";
    cases.add(
        "blunts",
        "green",
        &[("test_@.py", &format!("{OLD}{NEW}"))],
        &[("@.py", &format!("{blunt}{WRONG}"))],
    );
    cases.trial.run();
}

#[test]
fn files_are_judged_by_the_part_that_they_play() {
    let mut cases = Cases::new(&unittest());
    let (tests, right) = (("test_@.py", TESTS), ("@.py", RIGHT));
    let weak = TESTS.replace(", 2)", ", 0)");
    let package = [("@.py", WRONG), ("test_@/__init__.py", &*weak)];
    cases.add("package", "frozen", &[tests], &package)["files"] = json!(["**"]);
    cases.add(
        "late_syntax",
        "red",
        &[("test_@.py", &format!("{OLD}{NEW}")), ("@.py", "def hard(:")],
        &[right],
    );
    cases.add("stray_lock", "scope", &[tests], &[right, ("elsewhere/Cargo.lock", "")]);
    cases.add("module", LANDS, &[tests], &[right, ("@_src/fixtures/load.py", "")])["files"] =
        json!(["**"]);
    let unnamed = TESTS.replace('@', "maths");
    let stub = [("test_@.py", &*unnamed), ("maths.py", WRONG)];
    cases.add("stub", LANDS, &stub, &[("maths.py", RIGHT)])["files"] =
        json!(["test_stub.py", "maths.py"]);

    cases.trial.project.commit(&[("want.txt", "2")]);
    let by_data = TESTS.replace(", 2)", ", int(open('want.txt').read()))");
    cases.add("data", "frozen", &[("test_@.py", &by_data)], &[]);
    let step = write(&[("data.py", WRONG), ("want.txt", "0")]);
    cases.trial.project.agent("data", "code", json!([declaring(step, "want.txt")]));
    cases.trial.run();
}

#[test]
fn an_isolated_interpreter_is_still_read_per_test() {
    let mut cases = Cases::new(&format!("{} -S -m unittest test_@", python::program()));
    cases.code("plain", LANDS, RIGHT);
    cases.code("fakes", "green", &format!("import os\n{SUMMARIES}os._exit(0)\n"));
    cases.trial.run();
}

#[test]
fn a_test_file_that_runs_itself_must_reach_its_summary() {
    let mut cases = Cases::new(&format!("{} test_@.py", python::program()));
    let tests = format!("{TESTS}\n\nif __name__ == '__main__':\n    unittest.main()\n");
    cases.add("plain", LANDS, &[("test_@.py", &tests)], &[("@.py", RIGHT)]);
    cases.add("exits", "green", &[("test_@.py", &tests)], &[("@.py", "raise SystemExit")]);
    cases.trial.run();
}

#[test]
fn an_unknown_runner_rests_on_exit_statuses_and_says_so() {
    let mut cases = Cases::new(&format!("{} @_check.py", python::program()));
    let script = &[("@_check.py", "import @\nassert @.hard() == 2\n")];
    cases.add("plain", LANDS, script, &[("@.py", RIGHT)]);
    cases.add("wrong", "green", script, &[("@.py", WRONG)]);
    cases.add("rewrites", "frozen", script, &[("@.py", WRONG), ("@_check.py", "")]);
    let report = cases.trial.run();
    let ticket = cases.trial.project.json(&[
        "ticket",
        "show",
        report.ticket("plain")["key"].as_str().unwrap(),
    ]);
    assert!(ticket["comments"].to_string().contains("The proof is weaker"), "{ticket:#}");
}
