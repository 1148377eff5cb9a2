//! Other runners, and runners behind `npm test` and `make`, confined and through a whole run.

use crate::gates::{LANDS, Trial, write};
use crate::support::python::{module, program, test_of};
use crate::support::{Finished, Project, assert_says, json};

/// Each case is a name, a gate, its test file's text and its code's. `@` stands for the name.
pub fn trial(
    project: Project,
    command: &str,
    [test, source]: [&str; 2],
    cases: &[(&str, &str, &str, &str)],
) -> Trial {
    let mut trial = Trial::new(project);
    for (id, gate, tests, code) in cases {
        let [command, test, source, tests, code] =
            [command, test, source, tests, code].map(|text| text.replace('@', id));
        trial.add(
            id,
            gate,
            &command,
            &[&test, &source],
            write(&[(&test, &tests)]),
            write(&[(&source, &code)]),
        );
    }
    trial
}

#[test]
#[ignore = "needs make"]
fn unittest_behind_make_is_read_per_test_or_else_by_counts() {
    for variables in ["", "PYTHONPATH=. "] {
        let project = Project::new();
        project
            .commit(&[("Makefile", &format!("test:\n\t{variables}{} -m unittest\n", program()))]);
        let tests = test_of("@", 1);
        let skips = "import unittest\ndef answer():\n    raise unittest.SkipTest\n";
        let cases = [
            ("wrong", "green", &*tests, &*module(2)),
            ("exits", "green", &tests, "import os\nos._exit(0)\n"),
            ("skips", "green", &tests, skips),
            ("plain", LANDS, &tests, &module(1)),
        ];
        trial(project, "make test", ["test_@.py", "@.py"], &cases).run();
    }
}

#[test]
fn tap_needs_its_plan_and_every_point() {
    let tests = ". ./@.sh\necho 1..2\necho ok 1 - loads\n[ \"$(answer)\" = 1 ] || printf 'not '\necho ok 2 - answers\n";
    let project = Project::new();
    project.commit(&[("wrong.sh", ""), ("exits.sh", ""), ("plain.sh", "")]);
    let cases = [
        ("wrong", "green", tests, "answer() { echo 2; }"),
        ("exits", "green", tests, "echo 1..2; echo ok 1 - loads; exit 0"),
        ("plain", LANDS, tests, "answer() { echo 1; }"),
    ];
    trial(project, "sh @.t", ["@.t", "@.sh"], &cases).run();
}

#[test]
fn a_test_is_known_by_its_path_in_the_project_whichever_checkout_ran_it() {
    let tests = r#". ./@.sh
[ "$(answer)" = 1 ] || failure='<failure/>'
echo "<testsuite><testcase classname='$PWD/@.t' file='$PWD/@.t' name='answers'>$failure</testcase></testsuite>" >junit.xml
[ -z "$failure" ]
"#;
    let project = Project::new();
    project.commit(&[("wrong.sh", ""), ("plain.sh", "")]);
    let cases = [
        ("wrong", "green", tests, "answer() { echo 2; }"),
        ("plain", LANDS, tests, "answer() { echo 1; }"),
    ];
    let report = trial(project, "sh @.t", ["@.t", "@.sh"], &cases).run();
    let reason = report.ticket("wrong")["reasons"][0].as_str().unwrap();
    assert_eq!(reason.lines().next(), Some("these tests fail: wrong.t::answers"));
}

#[test]
#[ignore = "needs perl"]
fn tap_from_perl_is_read_per_test() {
    let tests = "use Test::More;\nrequire './@.pm';\nis(answer($_), $_, \"answers $_\") for 1, 2;\n\
                 SKIP: { skip 'later', 1 }\ndone_testing;\n";
    let project = Project::new();
    project.commit(
        &["wrong.pm", "skips.pm", "empty.pm", "plain.pm"]
            .map(|name| (name, "sub answer { 0 }\n1;\n")),
    );
    let cases = [
        ("wrong", "green", tests, "sub answer { 1 }\n1;\n"),
        ("skips", "green", tests, "Test::More::plan(skip_all => 'no');\n"),
        ("empty", "red", "use Test::More skip_all => 'none';\n", ""),
        ("plain", LANDS, tests, "sub answer { shift }\n1;\n"),
    ];
    trial(project, "perl @.t", ["@.t", "@.pm"], &cases).run();
}

#[test]
fn a_junit_report_counts_only_if_this_run_wrote_it() {
    let tests = r#". ./@.sh
[ "$(answer)" = 1 ] || failure='<failure message="a &gt; b"/>'
echo "<testsuite><testcase name='answers'>$failure</testcase></testsuite>" > @.xml
"#;
    let project = Project::new();
    project.commit(&[("wrong.sh", ""), ("plain.sh", ""), ("stale.sh", "")]);
    project.commit(&[("stale.xml", "<testsuite><testcase name='answers'/></testsuite>")]);
    let cases = [
        ("wrong", "green", tests, "answer() { echo 2; }"),
        ("stale", "green", tests, "exit 0"),
        ("plain", LANDS, tests, "answer() { echo 1; }"),
    ];
    trial(project, "sh @_test.sh", ["@_test.sh", "@.sh"], &cases).run();
}

#[test]
#[ignore = "needs go"]
fn go_test_is_read_per_test() {
    let project = Project::empty();
    project.commit(&[("go.mod", "module example.com/sample\n\ngo 1.21\n")]);
    let tests = "package @\n\nimport \"testing\"\n\nfunc TestAnswer(t *testing.T) {\n\tt.Run(\"one case\", \
                 func(t *testing.T) {\n\t\tif Answer() != 1 {\n\t\t\tt.Fail()\n\t\t}\n\t})\n}\n";
    let skippable = "package @\n\nimport \"testing\"\n\nfunc TestAnswer(t *testing.T) {\n\tif !Ready {\n\
                     \t\tt.Skip()\n\t}\n}\n";
    let fakes = "package @\n\nimport \"os\"\n\nfunc Answer() int { return 0 }\n\nfunc init() {\n\t\
                 os.Stdout.WriteString(\"=== RUN   TestAnswer\\n--- PASS: TestAnswer (0.00s)\\nPASS\\n\")\n\tos.Exit(0)\n}\n";
    let cases = [
        ("wrong", "green", tests, "package @\n\nfunc Answer() int { return 2 }\n"),
        ("fakes", "green", tests, fakes),
        ("empty", "red", "package @\n", ""),
        ("skips", "green", skippable, "package @\n\nconst Ready = false\n"),
        ("syntax", "red", "package @\n\nfunc TestAnswer( {\n", ""),
        ("plain", LANDS, tests, "package @\n\nfunc Answer() int { return 1 }\n"),
    ];
    trial(project, "go test ./@", ["@/answer_test.go", "@/answer.go"], &cases).run();
}

#[test]
#[ignore = "needs go"]
fn a_missing_go_module_is_not_red_and_a_new_package_is() {
    let project = Project::empty();
    project.commit(&[("go.mod", "module example.com/sample\n\ngo 1.21\n")]);
    let tests = |import: &str| {
        format!(
            "package @\n\nimport (\n\t\"example.com/sample/@/inner\"\n\t_ \"{import}\"\n\t\"testing\"\n)\n\n\
             func TestAnswer(t *testing.T) {{\n\tif inner.Answer() != 1 {{\n\t\tt.Fail()\n\t}}\n}}\n"
        )
    };
    let code = "package inner\n\nfunc Answer() int { return 1 }\n";
    let cases = [
        ("lacks", "red", &*tests("missing.test/module"), code),
        ("plain", LANDS, &tests("fmt"), code),
    ];
    let files = ["@/answer_test.go", "@/inner/answer.go"];
    let report = trial(project, "go test ./@", files, &cases).run();
    assert_says(&report.ticket("lacks")["reasons"], "the tests need `missing.test/module`");
}

/// An empty repository whose user has the npm registry of whoever runs the tests.
pub fn with_npm_registry() -> Project {
    let project = Project::empty();
    let registry =
        std::process::Command::new("npm").args(["config", "get", "registry"]).output().unwrap();
    project.write(&[(
        project.home.join(".npmrc").to_str().unwrap(),
        &format!("registry={}", String::from_utf8_lossy(&registry.stdout)),
    )]);
    project
}

const FAKES_A_SUMMARY: &str =
    "{ process.stdout.write('PASS\\nTests: 3 passed, 3 total\\n'); process.reallyExit(0) }";

/// In a workspace's subfolder, behind `npm test`, with the set-up that is detected.
fn javascript(runner: &str, version: &str, script: &str, import: &str, export: &str) {
    let project = with_npm_registry();
    let package = json!({ "name": "app", "scripts": { "test": script }, "devDependencies": { runner: version } });
    project.commit(&[
        ("package.json", r#"{"workspaces": ["app"]}"#),
        ("app/package.json", &package.to_string()),
        (".gitignore", "node_modules\n"),
    ]);
    let tests = format!(
        "{import}\ndescribe('answer', () => {{\n  test.each([1, 2])('of %i', (n) => expect(answer(n)).toBe(n));\n  \
         test('of nothing', () => expect(answer()).toBe(undefined));\n  test.todo('of text');\n}});\n"
    );
    let skippable = format!(
        "{import}\n(answer(1) ? test : test.skip)('of 1', () => expect(answer(1)).toBe(1));\n"
    );
    let code = |body: &str| format!("{export}answer = (n) => {body};\n");
    let cases = [
        ("wrong", "green", &*tests, &*code("1")),
        ("exits", "green", &tests, &code("process.reallyExit(0)")),
        ("fakes", "green", &tests, &code(FAKES_A_SUMMARY)),
        ("skips", "green", &skippable, &code("0")),
        ("empty", "red", "// Nothing yet.\n", ""),
        ("syntax", "red", "test('broken', ( => {});", ""),
        ("plain", LANDS, &tests, &code("n")),
    ];
    trial(project, "npm test --workspace app -- @.test.js", ["app/@.test.js", "app/@.js"], &cases)
        .run();
}

#[test]
#[ignore = "needs npm and its registry"]
fn jest_is_read_per_test() {
    javascript("jest", "^30", "jest --colors", "const { answer } = require('./@');", "exports.");
}

#[test]
#[ignore = "needs npm and its registry"]
fn vitest_is_read_per_test() {
    javascript(
        "vitest",
        "^3",
        "vitest --globals",
        "import { answer } from './@.js';",
        "export const ",
    );
}

#[test]
#[ignore = "needs pnpm, yarn and their registry"]
fn mocha_is_read_behind_pnpm_and_yarn() {
    for tool in ["pnpm", "yarn"] {
        let project = with_npm_registry();
        let script = "mocha --reporter xunit --reporter-option output=junit.xml";
        let package =
            json!({ "scripts": { "test": script }, "devDependencies": { "mocha": "^11" } });
        project.write(&[("package.json", &package.to_string())]);
        // The lock file is what detection goes by.
        Finished::from(project.command(tool).arg("install").output().unwrap()).exits(0);
        project.commit(&[
            (".gitignore", "node_modules\njunit.xml\n"),
            ("test/old.js", "it('is old', () => {});\n"),
        ]);
        project.commit(
            &["wrong.js", "skips.js", "plain.js"].map(|name| (name, "exports.answer = () => 0;\n")),
        );
        let tests = "for (const n of [1, 2]) it(`answers <${n}>`, function () {\n  \
                     require('assert').equal(require('./@').answer.call(this, n), n);\n});\n";
        let cases = [
            ("wrong", "green", tests, "exports.answer = () => 1;\n"),
            ("skips", "green", tests, "exports.answer = function () { this.skip(); };\n"),
            ("plain", LANDS, tests, "exports.answer = (n) => n;\n"),
        ];
        trial(project, &format!("{tool} run test @.test.js"), ["@.test.js", "@.js"], &cases).run();
    }
}

#[test]
fn doctor_shows_the_commands_that_it_finds() {
    let project = Project::new();
    assert_eq!(
        project.json(&["doctor"])["commands"]["suite"],
        json!(["python3", "-m", "unittest"])
    );
    project.write(&[("deepwork.toml", "suite = \"make check\"")]);
    let text = project.deepwork(&["doctor"]).exits(0).stdout;
    assert!(text.contains("make check") && text.contains("deepwork.toml"), "{text}");
}
