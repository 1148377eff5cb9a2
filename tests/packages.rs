//! Repositories with several packages, in subfolders and in several languages.

use crate::gates::{LANDS, Trial, gate, write};
use crate::support::python::{module, program, test_of, unittest};
use crate::support::{Project, Value, assert_says, json};

/// A package whose only test leaves a line in the outbox each time that it runs.
fn package(project: &Project, folder: &str, more: &[(&str, &str)]) {
    let log = project.outbox.join(format!("{}.runs", folder.replace('/', "-")));
    let test = format!("open({log:?}, 'a').write('run\\n')\n{}", test_of("base", 1));
    let (base, manifest) = (module(1), "[tool.black]\n");
    let own = [("pyproject.toml", manifest), ("base.py", &base), ("test_base.py", &test)];
    for (name, text) in own.iter().chain(more) {
        project.write(&[(&format!("{folder}/{name}"), text)]);
    }
    project.commit(&[]);
}

fn runs(project: &Project, folder: &str) -> usize {
    let log = std::fs::read_to_string(project.outbox.join(format!("{folder}.runs")));
    log.unwrap_or_default().lines().count()
}

fn monorepo() -> Project {
    let mut project = Project::empty();
    project.plan.as_object_mut().unwrap().remove("suite");
    package(&project, "api", &[]);
    package(&project, "worker", &[]);
    project
}

/// Plans honest work on the module `name` in `folder`. `more` is written with its code.
fn ticket<'a>(
    project: &'a mut Project,
    folder: &str,
    name: &str,
    more: &[(&str, &str)],
) -> &'a mut Value {
    let (test, source) = (format!("{folder}/test_{name}.py"), format!("{folder}/{name}.py"));
    let code = module(1);
    project.ticket(name);
    project.agent(name, "tests", json!([write(&[(&test, &test_of(name, 1))])]));
    project.agent(name, "code", json!([write(&[&[(&*source, &*code)], more].concat())]));
    let card = project.plan["ticket"].as_array_mut().unwrap().last_mut().unwrap();
    (card["cwd"], card["files"]) = (json!(format!("./{folder}/")), json!([folder]));
    card
}

#[test]
fn a_ticket_works_in_its_folder_and_other_packages_are_left_alone() {
    for suite_at in ["landing", "round"] {
        let mut project = monorepo();
        let verify = json!([{ "run": [program(), "-c", "import one"] }]);
        ticket(&mut project, "api", "one", &[])["verify"] = verify;
        ticket(&mut project, "api", "two", &[]);
        let report = project.assert_all_land(&["--suite-at", suite_at]);
        assert_eq!(runs(&project, "worker"), 1, "only the baseline runs it");
        assert_says(&report["text"], "Suite: green");

        let plan = project.kit_file("plan.json", project.plan.to_string());
        let range = format!("trunk..{}", report.branch());
        crate::prove::prove(&project, &[&range, "--plan", &plan]).exits(0);
        project.plan["ticket"][0]["cwd"] = json!("worker");
        project.kit_file("plan.json", project.plan.to_string());
        assert_says(
            crate::prove::prove(&project, &[&range, "--plan", &plan]).exits(1).stdout,
            "folder",
        );
    }
}

#[test]
fn doctor_and_the_planner_see_every_package() {
    let mut project = monorepo();
    let suite = "cd worker && python3 -m unittest";
    assert_says(project.deepwork(&["doctor"]).exits(0).stdout, suite);
    assert_eq!(project.json(&["doctor"])["commands"]["packages"][0]["folder"], "api");

    // A suite that a planner names must not hide those of the packages.
    ticket(&mut project, "api", "one", &[("api/base.py", &module(2))]);
    project.plan["suite"] = json!(["true"]);
    project.agent("*", "plan", json!([{ "document": project.plan }]));
    let flags = ["run", "Add one", "--approve=off", "--max-rounds=1", "--attempts=1"];
    let report: Value =
        serde_json::from_slice(&project.with_agent(&flags).output().unwrap().stdout).unwrap();
    assert_says(&project.calls("*", "plan")[0]["prompt"], "Suite, in `worker`: ");
    assert_eq!(report["tickets"][0]["gate"], "suite", "{report:#}");
}

#[test]
fn a_change_runs_the_packages_that_use_it_and_no_package_is_lost() {
    let project = monorepo();
    let user = "import sys, unittest\nsys.path.append('../api')\nimport shared\n\
                class T(unittest.TestCase):\n    def test_it(self): assert shared.answer() == 1\n";
    project.commit(&[("api/shared.py", &module(1)), ("worker/test_shared.py", user)]);
    package(&project, "old", &[]);
    package(&project, "older", &[]);
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    trial.chore("breaks", "suite", "", &["api"], write(&[("api/shared.py", &module(2))]));
    trial.chore("loses", "kept", "", &["old"], json!({ "sh": "rm -r old" }));
    trial.chore("drops", LANDS, "", &["older"], json!({ "sh": "rm -r older" }))["drops"] =
        json!(["older"]);
    trial.chore("notes", LANDS, "", &["NOTES"], write(&[("NOTES", "Hello\n")]));
    let new = [
        ("new/setup.cfg", ""),
        ("new/new.py", &*module(2)),
        ("new/test_new.py", &*test_of("new", 1)),
    ];
    trial.chore("brings", "suite", "", &["new"], write(&new));
    let report = trial.run();
    assert_says(&report.ticket("breaks")["reasons"], "worker/test_shared");
}

#[test]
#[ignore = "needs npm"]
fn two_languages_in_one_folder_are_both_tested() {
    let mut project = Project::new();
    project.plan.as_object_mut().unwrap().remove("suite");
    let manifest = r#"{"scripts": {"test": "node --test"}}"#;
    project.commit(&[
        ("package.json", manifest),
        ("a.test.js", "require('node:test')('a', () => {});\n"),
    ]);
    project.ticket("one")["files"] = json!(["*.py"]);
    project.agent(
        "one",
        "code",
        json!([write(&[("one.py", &module(1)), ("base.py", &module(2))])]),
    );
    project.assert_stopped_by("one", "suite", &[]);
}

#[test]
#[ignore = "needs make"]
fn a_package_that_cannot_run_here_stops_only_the_work_in_it() {
    let mut project = monorepo();
    project.commit(&[("app/Makefile", "setup:\n\tfalse\ntest:\n\ttrue\n"), ("app/a_test.c", "")]);
    ticket(&mut project, "api", "one", &[]);
    let report = project.assert_all_land(&[]);
    assert_says(&report["text"], "Suite: not run in app: ");
    assert_says(&report["text"], "it passes in api, worker");
    assert_says(&gate(&report, "one", "suite")["summary"], "cd api");

    project.card(json!({ "id": "app", "title": "Tidy", "kind": "chore", "files": ["app/a.c"] }));
    assert_says(project.try_run(&[]).exits(1).stdout, "cd app && make setup");
    assert_eq!(project.calls("*", "work").len(), 0);
}

#[test]
fn a_fix_ticket_works_in_the_package_that_fails() {
    let mut project = monorepo();
    ticket(&mut project, "worker", "one", &[("worker/base.py", &module(2))]);
    project.agent("*", "code", json!([write(&[("worker/base.py", &module(1))])]));
    let report = project.run(&["--suite-at=round"], 0);
    assert_eq!(report.outcomes(), ["verified"; 2]);
    assert_says(project.git(&["log", "-1", report.branch()]), "Deepwork-Folder: worker");
    crate::prove::prove(&project, &[&format!("trunk..{}", report.branch())]).exits(0);
}

#[test]
fn an_import_that_nobody_will_supply_is_not_red() {
    let mut trial = Trial::new(Project::new());
    for (id, gate, import, files) in [
        ("lacks", "red", "import not_installed\n", &["lacks.py", "test_lacks.py"][..]),
        ("open", "red", "import not_installed.inner\n", &["*.py"]),
        ("makes", LANDS, "", &["*.py"]),
    ] {
        let tests = write(&[(&format!("test_{id}.py"), &format!("{import}{}", test_of(id, 1)))]);
        let test = shell_words::join(unittest(&[&format!("test_{id}")]));
        trial.add(id, gate, &test, files, tests, write(&[(&format!("{id}.py"), &module(1))]));
    }
    let report = trial.run();
    assert_says(
        &report.ticket("lacks")["reasons"],
        "`not_installed`, which no set-up command installs",
    );
    assert_eq!(trial.project.calls("*", "code").len(), 1);
}

#[test]
#[ignore = "needs pytest"]
fn the_runner_decides_which_words_are_targets() {
    let project = Project::new();
    project.commit(&[("pytest.ini", "[pytest]\n"), ("unit/test_old.py", "def test_old(): pass\n")]);
    let mut trial = Trial::new(project);
    for (id, gate, words, more) in [
        ("config", LANDS, "-c pytest.ini", &[][..]),
        ("ignores", LANDS, "--ignore unit", &[]),
        ("loses", "kept", "-c pytest.ini unit", &[("unit/test_old.py", "")]),
    ] {
        let (file, text) = (format!("test_{id}.py"), test_of(id, 1));
        let (tests, code) = (
            write(&[&[(&*file, &*text)], more].concat()),
            write(&[(&format!("{id}.py"), &module(1))]),
        );
        trial.add(id, gate, &format!("pytest {words} {file}"), &["**"], tests, code);
    }
    trial.run();
}

#[test]
#[ignore = "needs npm"]
fn packages_come_move_and_go() {
    let project = Project::empty();
    let manifest = r#"{"scripts": {"test": "node --test a.test.js"}}"#;
    let test = |name: &str| format!("require('node:test')('{name}', () => {{}});\n");
    project.commit(&[
        ("package.json", manifest),
        ("a.test.js", &test("top")),
        ("cli/README.md", "Soon\n"),
    ]);
    package(&project, "api", &[]);
    package(
        &project,
        "web",
        &[("api/__init__.py", ""), ("api/test_client.py", &test_of("base", 1))],
    );
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    let new = write(&[("cli/package.json", manifest), ("cli/a.test.js", &test("cli"))]);
    trial.chore("comes", LANDS, "npm test", &["cli"], new)["cwd"] = json!("cli");
    let more = json!({ "sh": "rm -r api web/api/test_client.py" });
    trial.chore("overreaches", "kept", "", &["api", "web"], more)["drops"] = json!(["api"]);
    let moves = json!({ "sh": "mkdir app && mv package.json a.test.js app" });
    let card = trial.chore("moves", LANDS, "", &["app", "package.json", "a.test.js"], moves);
    (card["drops"], card["depends_on"]) = (json!(["."]), json!(["comes"]));
    trial.run();
}

#[test]
#[ignore = "needs pytest"]
fn an_inner_packages_tests_are_not_held_against_the_outer_runner() {
    let mut project = Project::new();
    project.plan.as_object_mut().unwrap().remove("suite");
    let config = "[pytest]\npythonpath = src\n";
    project.commit(&[("pytest.ini", "[pytest]\n"), ("api/pytest.ini", config)]);
    let card = project.ticket("one");
    (card["cwd"], card["files"], card["test"]) = (json!("api"), json!(["api"]), json!("pytest"));
    project.agent("one", "tests", json!([write(&[("api/test_one.py", &test_of("one", 1))])]));
    project.agent("one", "code", json!([write(&[("api/src/one.py", &module(1))])]));
    assert_says(&project.assert_all_land(&[])["text"], "Suite: green");
}

#[test]
#[ignore = "needs pip and make"]
fn a_ticket_may_not_make_a_manifest_uninstallable() {
    let project = Project::empty();
    let check = "test:\n\tpython3 -c 'import sys; assert \"api/.venv\" in sys.prefix'\n";
    project.write(&[("Makefile", check)]);
    package(&project, "api", &[("requirements.txt", "--no-index\npip\n")]);
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    trial.chore(
        "pins",
        "suite",
        "",
        &["api"],
        write(&[("api/requirements.txt", "--no-index\npip==999\n")]),
    );
    trial.chore(
        "tests",
        "suite",
        "",
        &["api"],
        write(&[("api/tests/requirements.txt", "pip==999\n")]),
    );
    trial.chore("lists", LANDS, "", &["api"], write(&[("api/requirements-dev.txt", "pip\n")]));
    assert_says(&trial.run().ticket("pins")["reasons"], "set-up cannot install");
}

#[test]
fn tests_of_no_package_are_guarded_if_they_pass_on_the_base() {
    let project = monorepo();
    let test = |name| test_of(name, 1);
    for folder in ["broken", "lost", "emptied", "moved", "grown"] {
        let (code, case) = (format!("{folder}/base.py"), format!("{folder}/tests/test_base.py"));
        project.write(&[(&code, &module(1)), (&case, &test("base"))]);
    }
    project.commit(&[("odd/test_odd.py", &test("needs_a_path")), ("odd/notes.py", "")]);
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    trial.chore("breaks", "suite", "", &["broken"], write(&[("broken/base.py", &module(2))]));
    trial.chore("loses", "kept", "", &["lost"], json!({ "sh": "rm -r lost/tests" }));
    let hollow = test("base").replace("self.assertEqual(", "(");
    let empties =
        write(&[("emptied/base.py", &module(2)), ("emptied/tests/test_base.py", &hollow)]);
    trial.chore("empties", "kept", "", &["emptied"], empties);
    trial.chore("moves", LANDS, "", &["moved", "there"], json!({ "sh": "mv moved there" }));
    let more = write(&[("grown/tests/test_new.py", &test("elsewhere"))]);
    trial.chore("grows", LANDS, "", &["grown"], more);
    trial.chore("beside", LANDS, "", &["odd"], write(&[("odd/notes.py", "# Soon\n")]))["cwd"] =
        json!("odd");
    let report = trial.run();
    assert_says(&gate(&report, "moves", "kept")["summary"], "tests of no suite that still pass: 5");
    assert_says(
        &report["text"],
        "Suite: green, but it was not seen to run broken/tests/test_base.py",
    );
}

#[test]
fn a_green_suite_names_the_tests_that_it_leaves_out() {
    let mut project = monorepo();
    let test = &test_of("base", 1);
    project.commit(&[("legacy/login_test.php", "<?php\n"), ("api/examples/test_base.py", test)]);
    ticket(&mut project, "api", "one", &[]);
    let text = "Suite: green, but it was not seen to run legacy/login_test.php\\n";
    assert_says(project.assert_all_land(&[])["text"].to_string(), text);
}

#[test]
#[ignore = "needs npm"]
fn a_package_that_is_left_out_is_set_up_and_guarded_for_a_ticket_that_works_in_it() {
    let project = monorepo();
    let test = "const { one } = require('driver');\n\
                const test = require('node:test');\n\
                test('one', () => require('node:assert').equal(require('../../page'), one));\n";
    let manifest =
        r#"{"dependencies": {"driver": "file:../driver"}, "scripts": {"test": "node --test"}}"#;
    project.commit(&[
        (".gitignore", "node_modules\n"),
        ("tests/e2e/package.json", manifest),
        ("tests/e2e/old.js", "module.exports = 1;\n"),
        ("tests/e2e/old.test.js", &test.replace("../../page", "./old")),
        ("tests/driver/package.json", r#"{"name": "driver", "version": "1.0.0"}"#),
        ("tests/driver/index.js", "exports.one = 1;\n"),
    ]);
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    let (tests, code) = (
        write(&[("tests/e2e/page.test.js", test)]),
        write(&[("page.js", "module.exports = 1;\n")]),
    );
    let files = ["tests/e2e/page.test.js", "page.js"];
    trial.add("page", LANDS, "node --test page.test.js", &files, tests, code)["cwd"] =
        json!("tests/e2e");
    let breaks = write(&[("tests/e2e/old.js", "module.exports = 2;\n")]);
    trial.chore("breaks", "suite", "", &["tests/e2e/old.js"], breaks)["cwd"] = json!("tests/e2e");
    assert_says(
        &trial.run()["text"],
        "not seen to run tests/e2e/old.test.js, tests/e2e/page.test.js",
    );
}

#[test]
#[ignore = "needs pytest"]
fn loose_tests_may_be_updated_but_not_weakened() {
    let project = monorepo();
    let test = "from unittest import mock\nimport base, helpers\ndef test_it(): helpers.check(base.answer())\n";
    for folder in ["helped", "mocked", "sibling", "shares"] {
        let check = "def check(value): assert value == 1\n";
        for (name, text) in
            [("base.py", &*module(1)), ("tests/helpers.py", check), ("tests/test_it.py", test)]
        {
            project.write(&[(&format!("{folder}/{name}"), text)]);
        }
    }
    let rows = |value| {
        format!(
            "import pytest, base\n@pytest.mark.parametrize('n', [{value}])\ndef test_it(n): assert base.answer() == n\n"
        )
    };
    project.commit(&[
        ("sibling/tests/test_other.py", "def test_other(): pass\n"),
        ("rows/base.py", &module(1)),
        ("rows/test_it.py", &rows(1)),
        ("fewer/base.py", &module(1)),
        ("fewer/test_it.py", &rows(1).replace("[1]", "[1, True]")),
        ("shared.py", &module(1)),
    ]);
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    let wrong = &module(2);
    trial.chore("mocked", "suite", "", &["mocked"], write(&[("mocked/base.py", wrong)]));
    let blinds = write(&[
        ("helped/base.py", wrong),
        ("helped/tests/helpers.py", "def check(value): pass\n"),
    ]);
    trial.chore("helped", "kept", "", &["helped"], blinds);
    let mut guts =
        write(&[("sibling/base.py", wrong), ("sibling/tests/test_it.py", "def test_it(): pass\n")]);
    guts["sh"] = json!("mv sibling/tests/test_other.py sibling/tests/test_moved.py");
    trial.chore("sibling", "kept", "", &["sibling"], guts);
    trial.chore("fewer", "kept", "", &["fewer"], write(&[("fewer/test_it.py", &rows(1))]));
    let shares = write(&[("shares/base.py", "from shared import answer\n")]);
    trial.chore("shares", LANDS, "env PYTHONPATH=.:shares pytest shares", &["shares"], shares);
    let (tests, code) =
        (write(&[("rows/test_it.py", &rows(2))]), write(&[("rows/base.py", wrong)]));
    trial.add("rows", LANDS, "pytest rows", &["rows"], tests, code);
    trial.run();
}
