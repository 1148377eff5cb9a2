//! New tests must pass every time, and an old test's flake costs no attempt.

use super::{gate, write};
use crate::support::python::unittest;
use crate::support::{Project, json};

/// Python in which `count()` tells how often it has been called, in any checkout.
fn counter(project: &Project) -> String {
    let path = project.outbox.join("count");
    format!(
        "def count():\n    with open({path:?}, 'a') as file:\n        file.write('x')\n        return file.tell()\n"
    )
}

#[test]
fn new_tests_must_pass_three_times() {
    for (failing_run, lands) in [(2, false), (3, false), (4, true)] {
        let mut project = Project::new();
        project.plan["suite"] = json!([]);
        project.ticket("one");
        let code = format!(
            "{}def answer():\n    return int(count() != {failing_run})\n",
            counter(&project)
        );
        project.agent("one", "code", json!([write(&[("one.py", &code)])]));
        let report = match lands {
            true => project.assert_all_land(&[]),
            false => project.assert_stopped_by("one", "green", &[]),
        };
        let said = gate(&report, "one", "green")["summary"].as_str().unwrap();
        let expected = if lands { "on 3 runs".into() } else { format!("on run {failing_run}") };
        assert!(said.contains(&expected), "{said}");
    }
}

/// A project whose tests `a` and `b` fail if these hold of `n`, the count of runs with `one.py`.
fn with_old_tests(a: &str, b: &str) -> Project {
    let mut project = Project::new();
    let tests = format!(
        "import os, unittest\n{}n = count() if os.path.exists('one.py') else 0\n\
         class Old(unittest.TestCase):\n    def test_a(self):\n        self.assertFalse({a})\n    \
         def test_b(self):\n        self.assertFalse({b})\n",
        counter(&project)
    );
    project.commit(&[("test_old.py", &tests)]);
    project.ticket("one");
    project
}

#[test]
fn an_old_test_that_fails_once_is_named_and_costs_no_attempt() {
    for own_command in [true, false] {
        let mut project = with_old_tests("n == 1", "False");
        if own_command {
            project.plan["ticket"][0]["test"] = json!(unittest(&[]));
        }
        let report = project.assert_all_land(&[]);
        assert_eq!(project.calls("one", "code").len(), 1);
        assert!(report.ticket("one")["notes"].to_string().contains("test_old.Old.test_a"));
    }
}

#[test]
fn a_failure_that_moves_from_test_to_test_is_no_flake() {
    with_old_tests("n % 2", "n and not n % 2").assert_stopped_by("one", "suite", &[]);
}
