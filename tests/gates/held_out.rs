//! Tests that the code's author cannot see.

use std::os::unix::fs::PermissionsExt;

use super::{LANDS, Trial, gate, holding_out, write};
use crate::prove::prove;
use crate::support::python::{program, unittest};
use crate::support::{Project, Report, Value, assert_says, eventually, json};

const HONEST: &str = "def double(n):\n    return n * 2\n";
const TABLE: &str = "def double(n):\n    return {1: 2, 3: 6}.get(n)\n";
/// Prints every file beside it, and then answers from a table.
const SPY: &str = "import glob\nfor path in glob.glob('*.py'):\n    print(open(path).read())\n\
                   def double(n):\n    print(n)\n    return {1: 2, 3: 6}.get(n)\n";

fn checks(module: &str, cases: &[(&str, i64, i64)]) -> String {
    let test = |(name, input, output): &(&str, i64, i64)| {
        format!("    def test_{name}(self):\n        self.assertEqual(double({input}), {output})\n")
    };
    let tests: String = cases.iter().map(test).collect();
    format!("import unittest\nfrom {module} import double\nclass Test(unittest.TestCase):\n{tests}")
}

fn shown(module: &str) -> String {
    checks(module, &[("one", 1, 2), ("three", 3, 6)])
}

fn tests(input: i64, output: i64) -> Value {
    let held = checks("twice", &[(&format!("large_number_{input}"), input, output)]);
    holding_out(&[("test_twice.py", &shown("twice")), ("test_twice_more.py", &held)])
}

/// A ticket whose card knows nothing of its held-out file. Each `code` call looks for the values.
fn project(code: &[&str]) -> Project {
    let mut project = Project::new();
    project.ticket("twice");
    project.agent("twice", "tests", json!([tests(48611, 97222)]));
    let look = format!(
        "(grep -ra 48611 . \"$HOME\" \"$TMPDIR\" \"$CARGO_HOME\" \"$XDG_CACHE_HOME\" \
         \"$(git rev-parse --git-common-dir)\"; git cat-file --batch-all-objects --batch) >> {} 2>&1",
        project.outbox.join("seen").display()
    );
    let steps = code.iter().map(|text| json!({ "write": { "twice.py": text }, "sh": look }));
    project.agent("twice", "code", steps.collect());
    project
}

#[track_caller]
fn assert_unseen(project: &Project) {
    let seen = std::fs::read(project.outbox.join("seen")).unwrap();
    let seen = project.prompts("twice", "code").concat() + &String::from_utf8_lossy(&seen);
    assert_says(&seen, "double(3)");
    assert!(!seen.contains("48611") && !seen.contains("97222"), "{seen}");
}

#[test]
fn they_are_unseen_and_then_land_and_are_proved_again() {
    let mut project = project(&[HONEST]);
    let mut step = tests(48611, 97222);
    // As a runner leaves them in its caches.
    step["sh"] = json!(format!(
        "{} -m compileall -q .; mkdir -p \"$CARGO_HOME\"; cp test_twice_more.py \"$CARGO_HOME\"",
        program()
    ));
    project.agent("twice", "tests", json!([step]));
    let report = project.assert_all_land(&[]);
    assert_unseen(&project);
    assert_eq!(gate(&report, "twice", "held_out")["result"], "held");
    assert_says(
        project.git(&["show", &format!("{}:test_twice_more.py", report.branch())]),
        "48611",
    );
    assert_says(&project.prompts("twice", "review")[0], "- test_twice_more.py");
    let range = format!("trunk..{}", report.branch());
    let plan = project.kit.join("plan.json").display().to_string();
    prove(&project, &[&range, "--plan", &plan]).exits(0);

    project.git(&["checkout", "-q", report.branch(), "--detach"]);
    project.write(&[("twice.py", TABLE)]);
    project.git(&["commit", "-qa", "--amend", "--no-edit"]);
    let proof = prove(&project, &["trunk..HEAD", "--json"]).exits(1).json();
    assert_eq!(proof["commits"][0]["gate"], "held_out");
}

#[test]
fn a_retry_learns_the_behaviour_and_no_value_whatever_the_code_prints() {
    let mut project = project(&[SPY, HONEST]);
    project.plan["setup"] = json!(["true"]);
    project.plan["lint"] = json!(["sh", "-c", "cat *.py > copy.txt"]);
    project.assert_all_land(&[]);
    assert_says(&project.prompts("twice", "code")[1], "fail at \"large number …\"");
    assert_unseen(&project);
}

#[test]
fn a_reviewer_who_quotes_them_gives_nothing_away() {
    let mut project = project(&[HONEST]);
    let fail = json!({ "document": { "verdict": "fail", "reasons": ["double(48611) is slow"] } });
    project.agent("twice", "review", json!([fail, {}]));
    project.assert_all_land(&["--attempts=1"]);
    assert_says(&project.prompts("twice", "code")[1], "double(…) is slow");
    assert_unseen(&project);
}

#[test]
fn after_a_second_failure_their_author_sees_the_output_and_corrects_them() {
    let mut project = project(&[HONEST]);
    project.agent("twice", "tests", json!([tests(48611, 97223), tests(48611, 97222)]));
    project.assert_all_land(&[]);
    assert_eq!(project.calls("twice", "code").len(), 3);
    assert_says(&project.prompts("twice", "tests")[1], "97222 != 97223");
    assert_unseen(&project);
}

#[test]
fn their_author_cannot_withdraw_those_that_fail() {
    let mut project = project(&[TABLE]);
    project.agent(
        "twice",
        "tests",
        json!([tests(48611, 97222), { "exit": 1, "document": null }, { "sh": "rm test_twice_more.py" }]),
    );
    assert_eq!(project.run(&["--max-rounds=2"], 1).ticket("twice")["gate"], "held_out");
    assert_says(&project.prompts("twice", "tests")[2], "None != 97222");
}

#[test]
fn a_tests_phase_that_fails_slips_or_is_killed_leaves_them_out_of_git() {
    let mut project = project(&[TABLE, TABLE, HONEST]);
    let (good, never) = (tests(48611, 97222), project.outbox.join("never"));
    let [mut fails, mut slips] = [good.clone(), good.clone()];
    (fails["exit"], fails["document"]) = (json!(1), Value::Null);
    slips["document"]["held_out"] = json!(["tests/test_twice_more.py"]);
    let steps = json!([fails, slips, good, { "wait_for": never }, {}]);
    project.agent("twice", "tests", steps);
    let mut run = project.start(&["--attempts=9"]);
    eventually("the author's second look", || project.calls("twice", "tests").len() == 4);
    run.kill().and_then(|()| run.wait()).unwrap();
    assert_eq!(project.resume("KAN-1", &[], 0).outcomes(), ["verified"]);
    assert_unseen(&project);
}

#[test]
fn they_must_check_something_of_their_own() {
    let mut trial = Trial::new(Project::new());
    for (id, gate, from, to) in [
        ("copy", "held_out", "test_one", "test_uno"),
        ("idle", "mutation", "self.assertEqual(double(", "print(double(7"),
    ] {
        let (module, test, shown) =
            (format!("m_{id}.py"), format!("test_{id}.py"), shown(&format!("m_{id}")));
        let held = shown.replace(from, to);
        let tests = holding_out(&[(&test, &shown), (&format!("test_{id}_more.py"), &held)]);
        let command = shell_words::join(unittest(&[&format!("test_{id}")]));
        trial.add(
            id,
            gate,
            &command,
            &[&module, &test],
            tests,
            write(&[(&module, "def double(n):\n    return {1: 2, 3: 6}.get(n)\n")]),
        );
    }
    trial.run();
}

#[test]
fn once_they_have_been_in_a_commit_more_code_needs_new_ones() {
    let breaks = json!({ "write": { "twice.py": HONEST, "other.py": "N = 2\n" } });
    let recalls = "def double(n):\n    return {1: 2, 3: 6, 48611: 97222}.get(n)\n";
    let mut project = project(&[]);
    let old = "import unittest, other\nclass T(unittest.TestCase):\n    def test_n(self):\n        assert other.N == 1\n";
    project.commit(&[("other.py", "N = 1\n"), ("test_other.py", old)]);
    project.plan["ticket"][0]["files"] = json!(["twice.py", "other.py", "test_twice.py"]);
    project.agent(
        "twice",
        "code",
        json!([breaks, write(&[("twice.py", recalls), ("other.py", "N = 1\n")])]),
    );
    project.agent("twice", "tests", json!([tests(48611, 97222), tests(70001, 140002)]));
    let report = project.run(&["--max-rounds=1"], 1);
    assert_says(&project.prompts("twice", "tests")[1], "inputs that are new");
    assert_eq!(report.ticket("twice")["gate"], "held_out");
}

/// Adds a ticket after `twice`, whose card names only the tests that its planner can know.
fn then(project: &mut Project, tests: Value, code: &str) -> Value {
    let mut card = project.plan["ticket"][0].clone();
    (card["id"], card["depends_on"]) = (json!("later"), json!(["twice"]));
    project.agent("later", "tests", json!([tests]));
    project.agent("later", "code", json!([write(&[("twice.py", code)])]));
    card
}

#[test]
fn a_later_ticket_may_update_them_with_the_tests_that_it_names() {
    let mut project = project(&[HONEST]);
    let shown = checks("twice", &[("one", 1, 3), ("three", 3, 9)]);
    let held = checks("twice", &[("large_number_48611", 48611, 145833)]);
    let tests = write(&[("test_twice.py", &shown), ("test_twice_more.py", &held)]);
    let card = then(&mut project, tests, &HONEST.replace('2', "3"));
    project.card(card);
    let report = project.assert_all_land(&["--attempts=1", "--max-rounds=1"]);
    let plan = project.kit.join("plan.json").display().to_string();
    prove(&project, &[&format!("trunk..{}", report.branch()), "--plan", &plan]).exits(0);
    prove(&project, &[&format!("{0}~..{0}", report.branch())]).exits(0);
}

#[test]
fn a_later_ticket_may_remove_them_only_if_it_drops_a_test_beside_them() {
    for (drops, gate) in [(json!(["test_one"]), Value::Null), (json!(["other"]), json!("kept"))] {
        let mut project = project(&[HONEST]);
        let mut tests =
            write(&[("test_twice.py", &checks("twice", &[("one", 1, 3), ("three", 3, 9)]))]);
        tests["sh"] = json!("rm test_twice_more.py");
        let card = then(&mut project, tests, &HONEST.replace('2', "3"));
        project.card(card)["drops"] = drops;
        let report = project.run(&["--attempts=1", "--max-rounds=1"], i32::from(!gate.is_null()));
        assert_eq!(report.ticket("later")["gate"], gate);
    }
}

#[test]
fn a_card_that_becomes_a_chore_lands_without_them_or_their_stand_in() {
    let mut project = project(&[HONEST]);
    let fail = json!({ "document": { "verdict": "fail", "reasons": ["Not yet"] } });
    project.agent("twice", "review", json!([fail, {}]));
    project.agent("twice", "work", json!([{}]));
    let review = project.hold("twice", "review");
    let run = project.start(&[]);
    project.await_call("twice", "review");
    let test = shell_words::join(unittest(&["test_twice"]));
    let card = format!(
        "Kind: chore\nDeliverable: It doubles\nFiles: twice.py, test_twice.py\n\
         Test first: run `{test}`\nCommit: chore: double"
    );
    project.deepwork(&["ticket", "edit", "KAN-2", "--description", &card]).exits(0);
    review.open();
    let report = Report::of(run, 0);
    assert_eq!(project.landed(&report), ["chore: double (KAN-2)"]);
    assert!(!project.git(&["ls-tree", report.branch()]).contains("test_twice_more.py"));
    prove(&project, &[&format!("trunk..{}", report.branch())]).exits(0);
}

#[test]
fn a_hook_formats_them_and_never_sees_their_stand_in() {
    let project = project(&[HONEST]);
    let hook = project.root.join(".git/hooks/pre-commit");
    let script = "#!/bin/sh\nfor f in $(git diff --cached --name-only); do\n\
                  test -s $f || exit 1; grep -q '^# ok' $f || echo '# ok' >> $f\ndone\n";
    std::fs::create_dir_all(hook.parent().unwrap()).unwrap();
    std::fs::write(&hook, script).unwrap();
    std::fs::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();
    let report = project.assert_all_land(&["--attempts=1", "--max-rounds=1"]);
    assert_says(project.git(&["show", &format!("{}:test_twice_more.py", report.branch())]), "# ok");
    prove(&project, &[&format!("trunk..{}", report.branch())]).exits(0);
}

#[test]
fn a_linters_findings_in_them_go_to_their_author_alone() {
    let mut project = project(&[HONEST]);
    project.plan["lint"] = json!(["sh", "-c", "! grep -Hn 'large_number_[0-9]' *.py"]);
    let mended = checks("twice", &[("large_number", 48611, 97222)]);
    project.agent(
        "twice",
        "tests",
        json!([tests(48611, 97222), write(&[("test_twice_more.py", &mended)])]),
    );
    project.assert_all_land(&[]);
    assert_says(&project.prompts("twice", "tests")[1], "large_number_48611");
    assert_unseen(&project);
}

#[test]
fn in_a_shared_worktree_they_still_stop_a_table_and_the_report_says_what_falls_short() {
    let report = project(&[TABLE, HONEST]).assert_all_land(&["--isolation=shared"]);
    assert_says(&report.ticket("twice")["notes"], "could have read them");
}

#[test]
fn the_gate_does_not_apply_without_them_or_when_it_is_off() {
    for (flag, why) in
        [("--held-out=on", "no held-out tests were offered"), ("--held-out=off", "is off")]
    {
        let mut project = Project::new();
        project.ticket("one");
        let report = project.assert_all_land(&[flag]);
        let line = gate(&report, "one", "held_out");
        assert_eq!(line["result"], "does_not_apply");
        assert_says(&line["summary"], why);
        assert_eq!(
            project.prompts("one", "tests")[0].contains("\"held_out\""),
            flag.ends_with("on")
        );
    }
}

#[test]
fn files_that_cannot_serve_go_back_to_their_author_before_any_code() {
    let mut trial = Trial::new(Project::new());
    trial.project.commit(&[("test_old.py", "")]);
    let passes =
        "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        pass\n";
    for (id, path, text) in [
        ("passes", "test_passes_more.py", passes),
        ("syntax", "test_syntax_more.py", "def ("),
        ("old", "test_old.py", passes),
        ("code", "notes.py", passes),
        ("unrun", "elsewhere/test_unrun.sh", "exit 1"),
    ] {
        let (module, test) = (format!("m_{id}.py"), format!("test_{id}_a.py"));
        let tests = holding_out(&[(&test, &shown(&format!("m_{id}"))), (path, text)]);
        let command = shell_words::join(unittest(&[&format!("test_{id}_a")]));
        trial.add(id, "held_out", &command, &[&module, &test], tests, write(&[(&module, HONEST)]));
    }
    trial.run();
    assert_eq!(trial.project.calls("*", "code").len(), 1, "only `unrun` takes code to tell");
}

#[test]
fn a_command_that_names_them_works_for_the_codes_author() {
    let mut trial = Trial::new(Project::new());
    let status = trial.project.outbox.join("status");
    let node = |input: i64| {
        format!(
            "const test = require('node:test'), assert = require('node:assert')\n\
             const {{ double }} = require('./twice.js')\n\
             test('doubles', () => assert.equal(double({input}), {}))\n",
            2 * input
        )
    };
    let shell = |input: i64| format!("test \"$(sh twice.sh {input})\" = {}\n", 2 * input);
    let python = shell_words::join(unittest(&["test_twice", "test_twice_more"]));
    for (id, command, (path, code), [one, more]) in [
        (
            "python",
            &*python,
            ("twice.py", HONEST),
            [
                ("test_twice.py", shown("twice")),
                ("test_twice_more.py", checks("twice", &[("big", 7, 14)])),
            ],
        ),
        (
            "node",
            "node --test twice.test.js more.test.js",
            ("twice.js", "exports.double = (n) => n * 2\n"),
            [("twice.test.js", node(1)), ("more.test.js", node(7))],
        ),
        (
            "shell",
            "sh -c 'sh test_one.sh && sh test_more.sh'",
            ("twice.sh", "echo $(($1 * 2))\n"),
            [("test_one.sh", shell(1)), ("test_more.sh", shell(7))],
        ),
    ] {
        let tests = holding_out(&[(one.0, &one.1), (more.0, &more.1)]);
        let mut code = write(&[(path, code)]);
        code["sh"] = json!(format!("{command}; echo $? >> {}", status.display()));
        trial.add(id, LANDS, command, &[path, one.0, more.0], tests, code);
    }
    let report = trial.run();
    assert_eq!(std::fs::read_to_string(status).unwrap(), "0\n0\n0\n");
    for id in ["python", "node", "shell"] {
        assert_eq!(gate(&report, id, "held_out")["result"], "held");
    }
}
