//! What the next attempt starts from.

use std::os::unix::fs::PermissionsExt;

use super::write;
use crate::support::python::{module, program, test_of};
use crate::support::{Project, json};

#[test]
fn refused_changes_are_undone_before_the_next_attempt() {
    let mut project = Project::new();
    project.ticket("cheat");
    let honest = |name: &str| write(&[(&format!("{name}.py"), &module(1))]);
    let rewrites = write(&[("cheat.py", &module(2)), ("test_cheat.py", &test_of("cheat", 2))]);
    project.agent("cheat", "code", json!([rewrites, honest("cheat")]));
    project.ticket("stray");
    project.agent("stray", "code", json!([write(&[("base.py", "")]), honest("stray")]));
    project.ticket("early");
    let tests = write(&[("test_early.py", &test_of("early", 1))]);
    project.agent("early", "tests", json!([write(&[("base.py", "")]), tests]));
    project.assert_all_land(&["--max-rounds=1"]);
    assert_eq!(project.calls("cheat", "tests").len(), 1);
    assert!(
        project.calls("cheat", "code")[1]["prompt"]
            .as_str()
            .unwrap()
            .contains("were undone: test_cheat.py")
    );
}

#[test]
fn rewritten_tests_are_red_without_the_code_of_earlier_attempts() {
    for flags in [
        ["--max-rounds=1", "--isolation=ticket"],
        ["--attempts=1", "--isolation=ticket"],
        ["--attempts=1", "--isolation=shared"],
    ] {
        let mut project = Project::new();
        project.ticket("one");
        let stronger = test_of("one", 1) + "        self.assertIsInstance(one.answer(), int)\n";
        let tests =
            [test_of("one", 1), stronger.clone()].map(|text| write(&[("test_one.py", &text)]));
        project.agent("one", "tests", json!(tests));
        // The second `code` writes nothing, so the first one's work must have been kept.
        project.agent("one", "code", json!([write(&[("one.py", &module(1))]), {}]));
        project.agent(
            "one",
            "review",
            json!([{ "document": { "verdict": "fail", "reasons": ["test: check the type"] } }, {}]),
        );
        let report = project.assert_all_land(&flags);
        assert_eq!(
            project.git(&["show", &format!("{}:test_one.py", report.branch())]),
            stronger.trim_end()
        );
    }
}

#[test]
fn a_later_round_goes_on_from_the_tests_that_it_has() {
    let mut project = Project::new();
    project.ticket("first");
    project.ticket("slow");
    project.agent("slow", "code", json!([2, 1].map(|value| write(&[("slow.py", &module(value))]))));
    project.assert_all_land(&["--attempts=1"]);
    assert_eq!((project.calls("slow", "tests").len(), project.calls("slow", "code").len()), (1, 2));
}

#[test]
fn tests_that_pass_already_block_the_ticket() {
    let mut project = Project::new();
    project.commit(&[("one.py", &module(1))]);
    project.ticket("one");
    assert_eq!(project.run(&[], 1).outcomes(), ["blocked"]);
    assert_eq!((project.calls("one", "tests").len(), project.calls("one", "code").len()), (1, 0));
}

#[test]
fn tests_that_a_hook_reformats_land_and_can_be_proved() {
    let mut project = Project::new();
    let hook = "#!/bin/sh\ngrep -q formatted test_one.py && exit 0\necho '# formatted' >> test_one.py\nexit 1\n";
    project.write(&[(".git/hooks/pre-commit", hook)]);
    std::fs::set_permissions(
        project.root.join(".git/hooks/pre-commit"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    project.ticket("one");
    let report = project.assert_all_land(&["--attempts=1", "--max-rounds=1"]);
    assert!(
        project
            .git(&["show", &format!("{}:test_one.py", report.branch())])
            .ends_with("# formatted")
    );
    crate::prove::prove(&project, &[report.branch()]).exits(0);
}

#[test]
fn set_up_runs_again_when_a_manifest_changes() {
    let mut project = Project::new();
    project.commit(&[(".gitignore", "installed.py\n"), ("requirements.txt", "")]);
    project.plan["setup"] = json!("cp requirements.txt installed.py");
    project.ticket("one")["files"] = json!(["*one.py", "requirements.txt"]);
    let code =
        write(&[("one.py", "from installed import answer\n"), ("requirements.txt", &module(1))]);
    project.agent("one", "code", json!([code]));
    project.assert_all_land(&["--attempts=1", "--max-rounds=1"]);
}

#[test]
fn a_fix_ticket_starts_from_the_suites_failure_and_cannot_touch_tests() {
    let mut project = Project::new();
    project.ticket("one")["files"] = json!(["*.py"]);
    project.agent(
        "one",
        "code",
        json!([write(&[("one.py", &module(1)), ("base.py", &module(2))])]),
    );
    let steps =
        [write(&[("test_base.py", &test_of("base", 2))]), write(&[("base.py", &module(1))])];
    project.agent("*", "code", json!(steps));
    let report = project.run(&["--max-rounds=1", "--suite-at=round"], 0);
    assert_eq!(report.outcomes(), ["verified", "verified"]);
    assert_eq!(project.calls("*", "tests").len(), 1);
    assert_eq!(
        project.git(&["diff", "--name-only", "trunk", report.branch()]),
        "one.py\ntest_one.py"
    );
    crate::prove::prove(&project, &[&format!("trunk..{}", report.branch())]).exits(0);
}

#[test]
fn the_retry_is_shown_a_failure_from_the_middle_of_megabytes_of_output() {
    let mut project = Project::new();
    let noisy = "import one\nnoise = 'all is well\\n' * 200_000\n\
                 print(noise, '' if one.quiet else 'Error: ' + 'needle'.upper(), noise)\nexit(not one.quiet)";
    project.ticket("one")["verify"] = json!([{ "run": [program(), "-c", noisy] }]);
    let code = |quiet: &str| write(&[("one.py", &format!("{}quiet = {quiet}\n", module(1)))]);
    project.agent("one", "code", json!([code("False"), code("True")]));
    project.assert_all_land(&["--max-rounds=1"]);
    let retry = &project.prompts("one", "code")[1];
    assert!(retry.contains("Error: NEEDLE") && retry.len() < 50_000, "{retry}");
}
