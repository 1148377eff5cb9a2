//! A suite that runs a known runner, and then tests that only its exit status speaks of.

use super::{LANDS, Trial, write};
use crate::support::python::{program, test_of};
use crate::support::{Project, json};

fn makefile(tests: &str) -> String {
    format!("TESTS = {tests}\ntest:\n\t{} -m unittest\n\tsh -e ci.sh $(TESTS)\n", program())
}

fn prints(script: &str, value: u8) -> String {
    format!("[ \"$(sh {script})\" = {value} ]\n")
}

fn trial() -> Trial {
    let mut trial = Trial::new(Project::new());
    trial.project.commit(&[
        ("Makefile", &makefile("tests/*_test.sh tests/*/*_test.sh")),
        ("ci.sh", "for test; do sh $test; done\n"),
        ("tool.sh", "echo 1\n"),
        ("tests/smoke_test.sh", "true\n"),
        ("tests/slow/tool_test.sh", &prints("tool.sh", 1)),
    ]);
    trial.project.plan["suite"] = json!("make test");
    trial
}

#[test]
#[ignore = "needs make"]
fn the_unnamed_tests_cannot_be_switched_off_or_emptied() {
    let mut trial = trial();
    let skips = "for test; do case $test in *slow*) continue; esac; sh $test; done";
    for (id, path, text) in [
        ("narrows", "Makefile", &*makefile("tests/*_test.sh")),
        ("skips", "ci.sh", skips),
        ("empties", "tests/slow/tool_test.sh", "true\n"),
    ] {
        let work = write(&[(path, text), ("tool.sh", "echo 2\n")]);
        trial.chore(id, "kept", "make test", &[path, "tool.sh"], work);
    }
    trial.run();
}

#[test]
#[ignore = "needs make"]
fn an_unnamed_test_can_be_the_red_beside_files_that_its_command_does_not_run() {
    for command in ["make test", "sh tests/new_test.sh"] {
        let mut trial = trial();
        let tests = write(&[
            ("tests/new_test.sh", &prints("new.sh", 1)),
            ("tests/slow/tool_test.sh", &prints("tool.sh", 2)),
            ("tests/fixtures/sample.rb", "puts 1\n"),
        ]);
        let code = write(&[("new.sh", "echo 1\n"), ("tool.sh", "echo 2\n")]);
        trial.add("new", LANDS, command, &["*.sh", "tests"], tests, code);
        assert!(trial.run().text().contains("rests on exit statuses"));
    }
}

#[test]
#[ignore = "needs make"]
fn a_base_that_fails_before_or_in_the_unnamed_step_blocks_the_run() {
    for (file, cause) in [
        (("test_old.py", &*test_of("base", 2)), "may never get to tests/"),
        (("ci.sh", "no-such-runner\n"), "fails in a step that names no test"),
    ] {
        let mut project = trial().project;
        project.commit(&[file]);
        project.ticket("one");
        let report = project.run(&[], 1);
        assert!(report["problems"][0].as_str().unwrap().contains(cause), "{}", report.text());
        assert!(project.calls("*", "*").is_empty());
    }
}
