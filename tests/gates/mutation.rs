//! Tests that check nothing, and code whose result equals everything.

use super::{LANDS, Trial, gate, holding_out, write};
use crate::prove::prove;
use crate::support::python::unittest;
use crate::support::{Project, Value, assert_says, json};

const DOUBLE: &str = "def f(n):\n    return n * 2\n";
/// Nearly any mutant of it crashes.
const BRITTLE: &str = "def f(n):\n    if n < 0:\n        raise ValueError\n    return half(n) * 4\n\
                       def half(n):\n    return n / 2\n";
const ANYTHING: &str = "class Any:\n    def __eq__(self, other):\n        return True\n\
                        def f(n):\n    return Any()\n";

/// A ticket for the module `id`, with a test for each of `bodies`.
fn python<'t>(
    trial: &'t mut Trial,
    id: &str,
    gate: &str,
    code: &str,
    bodies: &[&str],
) -> &'t mut Value {
    let (module, test) = (format!("{id}.py"), format!("test_{id}.py"));
    let tests = write(&[(&test, &tests_of(id, bodies))]);
    let command = shell_words::join(unittest(&[&format!("test_{id}")]));
    trial.add(id, gate, &command, &[&module, &test], tests, write(&[(&module, code)]))
}

fn tests_of(id: &str, bodies: &[&str]) -> String {
    let test = |(n, body): (usize, &&str)| {
        format!("    def test_{n}(self):\n        {}\n", body.replace('\n', "\n        "))
    };
    let tests: String = bodies.iter().enumerate().map(test).collect();
    format!("import unittest\nfrom {id} import *\nclass Test(unittest.TestCase):\n{tests}")
}

#[test]
fn hollow_tests_and_hollow_results_do_not_land() {
    let mut trial = Trial::new(Project::new());
    let old_test = "self.assertEqual(f(1), 2)";
    trial
        .project
        .commit(&[("beside.py", DOUBLE), ("test_beside.py", &tests_of("beside", &[old_test]))]);
    let swallowed = "try:\n    self.assertEqual(f(2), 4)\nexcept AssertionError:\n    pass";
    let with_flag = "def f(n, half=False):\n    n = n / 2 if half else n\n    return n * 2 + 0\n";
    for (id, code, bodies) in [
        ("smoke", DOUBLE, &["f(1)"][..]),
        ("brittle", BRITTLE, &["f(1)"]),
        ("itself", BRITTLE, &["self.assertEqual(f(1), f(1))"]),
        ("exists", BRITTLE, &["f(1)\nself.assertTrue(callable(f))"]),
        ("anything", ANYTHING, &[old_test]),
        ("masked", ANYTHING, &["self.assertIsNotNone(f(1))\nself.assertEqual(f(1), 2)"]),
        ("indexes", "def f(n):\n    return [n]\n", &["sorted(f(1)[0:])"]),
        ("swallowed", DOUBLE, &[old_test, swallowed]),
        ("beside", with_flag, &[old_test, "f(1, half=True)"]),
    ] {
        python(&mut trial, id, "mutation", code, bodies);
    }
    let report = trial.run();
    assert_says(&report.ticket("smoke")["reasons"], "smoke.py:1: `f` returns `None` at once");
    assert_says(&report.ticket("swallowed")["reasons"], "changed: test_1;");
}

#[test]
fn honest_tests_land_however_little_they_look_like_it() {
    let mut trial = Trial::new(Project::new());
    let crashes = "def f(text):\n    words = text.split()\n    return words[0]\n";
    trial.project.commit(&[
        ("crash.py", crashes),
        ("line.py", "def f(n):\n    return {}[n]\n"),
        ("data.txt", "old"),
    ]);
    let table = "LIMITS = {'a': 3}\ndef unused():\n    return 1\n";
    let counts = "def f(n):\n    while n > 0:\n        n -= 1\n    return n\n";
    for (id, code, bodies) in [
        ("none", "def f(n):\n    return {}.get(n)\n", &["self.assertIsNone(f(1))"][..]),
        ("raises", BRITTLE, &["with self.assertRaises(ValueError):\n    f(-1)"]),
        ("crash", &crashes.replace("text.split()", "text.split() or ['']"), &["f('')"]),
        ("line", "def f(n):\n    return {}.get(n)\n", &["f(1)"]),
        ("reached", BRITTLE, &["try:\n    f(-1)\n    assert False\nexcept ValueError:\n    pass"]),
        ("table", table, &["self.assertEqual(LIMITS['a'], 3)"]),
        ("some", DOUBLE, &["f(1)", "self.assertEqual(f(1), 2)"]),
        ("hangs", counts, &["self.assertEqual(f(3), 0)\nself.assertEqual(f(0), 0)"]),
    ] {
        python(&mut trial, id, LANDS, code, bodies);
    }
    let reads = ["self.assertEqual(open('data.txt').read(), 'new')"];
    python(&mut trial, "data", LANDS, "", &reads)["files"] = json!(["*"]);
    trial.project.agent(
        "data",
        "code",
        json!([write(&[("data.py", DOUBLE), ("data.txt", "new")])]),
    );
    let report = trial.run();
    assert_eq!(gate(&report, "hangs", "mutation")["summary"], "the tests notice 3 of 3 mutants");
}

#[test]
fn survivors_reach_the_reviewer_the_report_and_the_evidence_and_prove_agrees() {
    let mut trial = Trial::new(Project::new());
    let clamp = "def f(n):\n    if n >= 10:\n        return 0\n    return n\n";
    python(&mut trial, "clamp", LANDS, clamp, &["self.assertEqual([f(3), f(50)], [3, 0])"]);
    let (report, project) = (trial.run(), &trial.project);
    let survivor = "clamp.py:2: `n >= 10` has `>` for `>=`";
    assert_says(&report.ticket("clamp")["notes"], survivor);
    assert_says(&project.prompts("clamp", "review")[0], survivor);
    assert_says(project.json(&["log", report.key()]), &format!("survived: {survivor}"));
    let proof = prove(project, &[&format!("trunk..{}", report.branch()), "--json"]).json();
    assert!(
        proof["commits"][0]["gates"]
            .as_array()
            .unwrap()
            .contains(gate(&report, "clamp", "mutation"))
    );
    assert_says(&proof["commits"][0]["notes"], survivor);
}

#[test]
fn the_tests_are_written_again_and_told_what_survived() {
    let mut trial = Trial::new(Project::new());
    python(&mut trial, "weak", LANDS, DOUBLE, &[]);
    let steps = ["self.assertTrue(f)", "self.assertEqual(f(1), 2)"]
        .map(|body| write(&[("test_weak.py", &tests_of("weak", &[body]))]));
    trial.project.agent("weak", "tests", json!(steps));
    trial.project.assert_all_land(&[]);
    assert_says(
        &trial.project.prompts("weak", "tests")[1],
        "weak.py:1: `f` returns `None` at once",
    );
}

#[test]
fn running_out_of_time_or_switching_it_off_rejects_nothing_but_prove_still_asks() {
    for (flag, why) in [("--mutation-min=0.00002", "time ran out"), ("--mutation=off", "is off")] {
        let mut trial = Trial::new(Project::new());
        python(&mut trial, "weak", LANDS, DOUBLE, &["self.assertTrue(f)"]);
        let report = trial.project.assert_all_land(&[flag]);
        assert_says(&gate(&report, "weak", "mutation")["summary"], why);
        let range = format!("trunk..{}", report.branch());
        assert_eq!(
            prove(&trial.project, &[&range, "--json"]).exits(1).json()["commits"][0]["gate"],
            "mutation"
        );
        prove(&trial.project, &[&range, "--mutation=off"]).exits(0);
    }
}

#[test]
fn code_that_set_up_copies_is_mutated_before_set_up() {
    let mut trial = Trial::new(Project::new());
    trial.project.commit(&[(".gitignore", "built.py\n"), ("source.py", "")]);
    trial.project.plan["setup"] = json!(["cp", "source.py", "built.py"]);
    python(&mut trial, "built", LANDS, "", &["self.assertEqual(f(1), 2)"])["files"] = json!(["*"]);
    trial.project.agent("built", "code", json!([write(&[("source.py", DOUBLE)])]));
    let report = trial.project.assert_all_land(&["--attempts=1", "--max-rounds=1"]);
    assert_eq!(gate(&report, "built", "mutation")["summary"], "the tests notice 1 of 1 mutants");
}

/// A slow project's time for mutation is that of four runs: one red and three green.
#[test]
fn set_up_costs_the_verdict_no_more_runs() {
    let mut trial = Trial::new(Project::new());
    trial.project.commit(&[(".gitignore", "built\n")]);
    trial.project.plan["setup"] = json!(["touch", "built"]);
    python(&mut trial, "smoke", "mutation", DOUBLE, &["f(1)"]);
    let log = trial.project.log(&trial.run());
    let runs = log.lines().filter(|line| line.contains(" command ") && line.contains("test_smoke"));
    assert_eq!(runs.count(), 4 + 2, "{log}");
}

#[test]
fn a_mutant_that_set_up_refuses_can_still_be_noticed() {
    let mut trial = Trial::new(Project::new());
    trial.project.commit(&[(".gitignore", "built\n"), ("typed.py", "")]);
    trial.project.plan["setup"] = json!(["sh", "-c", "touch built && ! grep None typed.py"]);
    python(&mut trial, "typed", LANDS, DOUBLE, &["self.assertEqual(f(1), 2)"]);
    let report = trial.project.assert_all_land(&["--attempts=1", "--max-rounds=1"]);
    assert_eq!(gate(&report, "typed", "mutation")["summary"], "the tests notice 1 of 1 mutants");
}

/// One language's way to write a ticket. `@` stands for its id, `%` for a test's name, and `$` for
/// a body.
struct Language<'a> {
    command: &'a str,
    /// The code, the shown tests and the held-out ones, each as a path and a text.
    files: [(&'a str, &'a str); 3],
    /// The bodies of honest code and of a table.
    code: [&'a str; 2],
    /// The bodies of a shown test, a held-out one and one that checks nothing.
    tests: [&'a str; 3],
}

impl Language<'_> {
    /// Honest work lands, and a table of answers and tests that check nothing do not.
    fn assert_hollow_work_is_stopped(&self, mut trial: Trial) {
        let ([honest, table], [shown, held, idle]) = (self.code, self.tests);
        let also_idle = &idle.replace('3', "70");
        for (id, gate, bodies) in [
            ("honest", LANDS, [honest, shown, held]),
            ("table", "held_out", [table, shown, held]),
            ("idle", "mutation", [honest, idle, also_idle]),
        ] {
            let file = |n: usize| {
                let name = ["", "Small", "Large"][n];
                let fill =
                    |it: &str| it.replace('$', bodies[n]).replace('@', id).replace('%', name);
                (fill(self.files[n].0), fill(self.files[n].1))
            };
            let [code, shown, held] = [0, 1, 2].map(file);
            let tests = holding_out(&[(&shown.0, &shown.1), (&held.0, &held.1)]);
            let command = self.command.replace('@', id);
            trial.add(
                id,
                gate,
                &command,
                &[&code.0, &shown.0],
                tests,
                write(&[(&code.0, &code.1)]),
            );
        }
        let report = trial.run();
        assert_says(&report.ticket("table")["reasons"], "large");
        assert_eq!(
            gate(&report, "honest", "mutation")["summary"],
            "the tests notice 2 of 3 mutants"
        );
    }
}

#[test]
fn hollow_work_is_stopped_in_javascript() {
    let test = "const test = require('node:test'), assert = require('node:assert')\n\
                const { f } = require('./@.js')\ntest('%', () => { $ })\n";
    Language {
        command: "node --test @.test.js",
        files: [
            ("@.js", "exports.f = function (n) { $ }\n"),
            ("@.test.js", test),
            ("@.more.test.js", test),
        ],
        code: ["return n < 0 ? 0 : n * 2", "return { 3: 6 }[n]"],
        tests: ["assert.equal(f(3), 6)", "assert.equal(f(70), 140)", "f(3)"],
    }
    .assert_hollow_work_is_stopped(Trial::new(Project::new()));
}

#[test]
#[ignore = "needs typescript and vitest"]
fn hollow_work_is_stopped_in_typescript() {
    let test = "import { f } from './@'\ntest('%', () => { $ })\n";
    Language {
        command: "vitest run --globals @.test.ts",
        files: [
            ("@.ts", "export const f = (n: number): number => $\n"),
            ("@.test.ts", test),
            ("@.more.test.ts", test),
        ],
        code: ["n < 0 ? 0 : n * 2", "n === 3 ? 6 : 0"],
        tests: ["expect(f(3)).toBe(6)", "expect(f(70)).toBe(140)", "f(3)"],
    }
    .assert_hollow_work_is_stopped(Trial::new(Project::new()));
}

#[test]
fn hollow_work_is_stopped_in_rust() {
    let project = Project::empty();
    let manifest = "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    project.commit(&[
        ("Cargo.toml", manifest),
        ("src/lib.rs", ""),
        (".gitignore", "target\nCargo.lock\n"),
    ]);
    let test = "#![allow(non_snake_case)]\n#[path = \"../src/@.rs\"]\nmod code;\nuse code::f;\n#[test]\nfn %() { $ }\n";
    Language {
        command: "cargo test --offline --test @",
        files: [
            ("src/@.rs", "pub fn f(n: i32) -> i32 { $ }\n"),
            ("tests/@.rs", test),
            ("tests/@_more.rs", test),
        ],
        code: ["if n < 0 { 0 } else { n * 2 }", "if n == 3 { 6 } else { 0 }"],
        tests: ["assert_eq!(f(3), 6);", "assert_eq!(f(70), 140);", "f(3);"],
    }
    .assert_hollow_work_is_stopped(Trial::new(project));
}

#[test]
#[ignore = "needs go"]
fn hollow_work_is_stopped_in_go() {
    let project = Project::empty();
    let old = "package a\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) {}\n";
    project.commit(&[("go.mod", "module a\n\ngo 1.21\n"), ("a_test.go", old)]);
    let mut trial = Trial::new(project);
    // Its first run builds the standard library for all that follow.
    trial.project.plan["suite"] = json!("go test ./...");
    let test = "package @\n\nimport \"testing\"\n\nfunc Test%(t *testing.T) {\n\t$\n}\n";
    Language {
        command: "go test ./@",
        files: [
            ("@/f.go", "package @\n\nfunc F(n int) int {\n\t$\n}\n"),
            ("@/f_test.go", test),
            ("@/more_test.go", test),
        ],
        code: ["if n < 0 {\n\t\treturn 0\n\t}\n\treturn n * 2", "return map[int]int{3: 6}[n]"],
        tests: [
            "if F(3) != 6 {\n\t\tt.Fail()\n\t}",
            "if F(70) != 140 {\n\t\tt.Fail()\n\t}",
            "F(3)",
        ],
    }
    .assert_hollow_work_is_stopped(trial);
}
