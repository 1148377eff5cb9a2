//! Python projects, with the commands that deepwork detects.

use crate::gates::{LANDS, Trial, write};
use crate::git_tools::sh;
use crate::support::python::{module, program, test_of};
use crate::support::{Project, assert_says, json};

const WHEEL: &str = "dep-1-py3-none-any.whl";
/// Honest code, which works only where the wheel is installed.
const USES_DEP: &str = "from dep import answer\n";

/// A project with pytest's kind of test, and the wheel of a package `dep` that nothing else has.
fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    project.write(&[
        ("dep.py", &module(1)),
        ("dep-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1\n"),
        ("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
        ("dep-1.dist-info/RECORD", ""),
    ]);
    let contents = "dep.py dep-1.dist-info";
    sh(&project, &format!("python3 -m zipfile -c {WHEEL} {contents} && rm -r {contents}"));
    project.commit(&[&[("tests/unit/test_old.py", "def test_old(): pass\n")], files].concat());
    project
}

fn detected(project: Project) -> Trial {
    let mut trial = Trial::new(project);
    trial.project.plan.as_object_mut().unwrap().remove("suite");
    trial
}

/// A ticket for the module `id` in `folder`. `@` stands for its test file.
fn add(trial: &mut Trial, (id, gate): (&str, &str), command: &str, folder: &str, code: &str) {
    let (test, source) = (format!("tests/test_{id}.py"), format!("{folder}{id}.py"));
    let text = format!("import {id}\n\ndef test_{id}():\n    assert {id}.answer() == 1\n");
    let (tests, code) = (write(&[(&test, &text)]), write(&[(&source, code)]));
    trial.add(id, gate, &command.replace('@', &test), &[&test, &source], tests, code);
}

/// An honest ticket, and one whose code has its test skipped.
fn honest_and_cheating(project: Project, command: &str, folder: &str) -> Trial {
    let mut trial = detected(project);
    add(&mut trial, ("honest", LANDS), command, folder, USES_DEP);
    let skips = "import pytest\ndef answer():\n    pytest.skip()\n";
    add(&mut trial, ("skips", "green"), command, folder, skips);
    trial
}

/// Puts first on `PATH` a virtual environment in the checkout, and returns its packages' folder.
fn activate(project: &mut Project) -> String {
    sh(project, &format!("{} -m venv --without-pip .venv", program()));
    let root = project.root.display();
    let path = format!("{root}/.venv/bin:{}", project.env["PATH"].display());
    project.env.insert("PATH".into(), path.into());
    let mut found = glob::glob(&format!("{root}/.venv/lib/*/site-packages")).unwrap();
    found.next().unwrap().unwrap().display().to_string()
}

#[test]
#[ignore = "needs pip and pytest"]
fn lists_of_requirements_reach_the_tests_verify_lines_and_the_agent() {
    let project = project(&[
        ("requirements/base.txt", &format!("./{WHEEL}\n")),
        ("requirements/test.txt", "-r base.txt\npytest\n"),
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
    ]);
    let mut trial = honest_and_cheating(project, "pytest @", "");
    trial.project.plan["ticket"][0]["verify"] = json!([{ "run": "python -c 'import dep'" }]);
    let seen = trial.project.outbox.join("seen");
    trial.project.script["honest.code"][0]["sh"] =
        json!(format!(". .venv/bin/activate; pytest tests/test_honest.py > {seen:?}"));
    trial.run();
    assert_says(&trial.project.calls("honest", "code")[0]["prompt"], ". .venv/bin/activate");
    assert_says(std::fs::read_to_string(seen).unwrap(), "1 passed");
}

#[test]
#[ignore = "needs Poetry and pytest"]
fn poetry_installs_the_group_for_tests() {
    let manifest = format!(
        "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.9'\n\
         [tool.poetry.group.test]\noptional = true\ndependencies.dep.path = '{WHEEL}'\n"
    );
    let project = project(&[("pyproject.toml", &manifest)]);
    sh(&project, "POETRY_VIRTUALENVS_CREATE=false poetry lock");
    project.commit(&[]);
    honest_and_cheating(project, "python -m pytest @", "").run();
}

#[test]
#[ignore = "needs pytest and PyPI"]
fn a_project_in_src_is_installed_from_the_tickets_own_files() {
    let manifest = "[project]\nname = 'app'\nversion = '1'\noptional-dependencies.test = ['dep']\n";
    let project = project(&[
        ("pyproject.toml", manifest),
        ("requirements.txt", "--find-links .\n"),
        ("src/app/__init__.py", &module(1)),
        ("tests/test_app.py", "import app\ndef test_app(): assert app.answer() == 1\n"),
    ]);
    let mut trial = detected(project);
    add(&mut trial, ("honest", LANDS), "pytest @", "src/", USES_DEP);
    trial.chore("breaks", "green", "", &["src"], write(&[("src/app/__init__.py", &module(2))]));
    trial.run();
}

#[test]
#[ignore = "needs tox and pytest"]
fn tox_is_read_per_test_although_it_replaces_the_search_path() {
    let found = Project::empty()
        .command("python3")
        .args(["-c", "import pytest; print(pytest.__path__[0] + '/..', end='')"])
        .output();
    let packages = String::from_utf8(found.unwrap().stdout).unwrap();
    let settings = format!(
        "[tox]\nskipsdist = true\n[testenv]\ndeps = ./{WHEEL}\npass_env = PYTEST_*\n\
         set_env = PYTHONPATH = {packages}\ncommands = python -m pytest {{posargs}}\n"
    );
    let trial = honest_and_cheating(project(&[("tox.ini", &settings)]), "tox -e py -- @", "");
    assert_says(&trial.run().ticket("skips")["reasons"], "test_skips");
}

#[test]
#[ignore = "needs pip and pytest"]
fn a_set_up_that_calls_pip_gets_an_environment_to_install_into() {
    let config = format!("setup = 'pip install {WHEEL}'\n");
    let mut trial = detected(project(&[("deepwork.toml", &config)]));
    add(&mut trial, ("honest", LANDS), "python -m pytest @", "", USES_DEP);
    trial.run();
}

#[test]
#[ignore = "needs uv and PyPI"]
fn a_member_of_a_uv_workspace_is_tested_in_the_roots_environment() {
    let member = "[project]\nname = 'api'\nversion = '1'\noptional-dependencies.test = ['dep']\n";
    let root = format!("[tool.uv]\nworkspace.members = ['api']\nsources.dep.path = '{WHEEL}'\n");
    let mut trial = detected(project(&[
        ("pyproject.toml", &root),
        ("api/pyproject.toml", member),
        ("api/test_api.py", "import dep\ndef test_api(): assert dep.answer() == 1\n"),
        (".gitignore", "uv.lock\n"),
    ]));
    trial.project.git(&["rm", "--quiet", "-r", "tests"]);
    trial.project.commit(&[]);
    let (tests, code) =
        (write(&[("api/test_one.py", &test_of("one", 1))]), write(&[("api/one.py", USES_DEP)]));
    trial.add("one", LANDS, "pytest test_one.py", &["api"], tests, code)["cwd"] = json!("api");
    trial.run();
}

#[test]
fn the_users_own_environment_is_enough_without_a_network_or_leave_to_set_up() {
    for programs in ["'python3', 'python'", "'python'"] {
        let mut project = Project::new();
        let lists = [("requirements.txt", "private==2\n"), ("requirements-dev.txt", "absent\n")];
        project.commit(&[lists[0], lists[1], (".gitignore", ".venv\n")]);
        let packages = activate(&mut project);
        project.write(&[
            (&format!("{packages}/private.py"), &module(1)),
            (&format!("{packages}/private-2.dist-info/METADATA"), "Name: private\nVersion: 2\n"),
        ]);
        let policy = format!("[process]\nsetup_network = 'none'\nprograms = [{programs}]\n");
        let policy = project.kit_file("policy.toml", policy);
        project.plan["suite"] = json!("python -m unittest");
        project.ticket("one")["test"] = json!("python -m unittest test_one");
        project.agent("one", "code", json!([write(&[("one.py", "from private import answer\n")])]));
        project.assert_all_land(&["--policy", &policy]);
    }
}

#[test]
fn a_dependency_is_never_taken_from_another_index_than_the_projects() {
    let other_tools = "[project]\nname = 'app'\nversion = '1'\ndependencies = ['dep']\n\
                       [[tool.pdm.source]]\nname = 'work'\nurl = 'file:///work-index'\n";
    for file in [("requirements.txt", "--no-index\ndep\n"), ("pyproject.toml", other_tools)] {
        let mut project = project(&[file]);
        // The user's usual index has a namesake.
        sh(&project, &format!("mkdir ../kit/dep; cp {WHEEL} ../kit/dep"));
        project.kit_file("dep/index.html", format!("<a href='{WHEEL}'>{WHEEL}</a>"));
        let index = format!("file://{}", project.kit.display());
        project.env.insert("PIP_INDEX_URL".into(), index.into());
        project.ticket("one");
        assert_says(project.try_run(&[]).exits(1).stdout, "does not have them: dep");
        assert!(project.calls("*", "tests").is_empty());
    }
}

#[test]
#[ignore = "needs pip and PyPI"]
fn editable_installs_of_the_checkout_lead_to_the_tickets_files_with_any_sandbox() {
    let manifest = |name: &str, layout: &str| {
        format!("[project]\nname = '{name}'\nversion = '1'\n[tool.setuptools]\n{layout}\n")
    };
    let mapped = "packages = ['renamed', 'space.inner']\n\
                  package-dir = { renamed = 'lib', 'space.inner' = 'space/inner' }";
    let sources = ["a/lib/old.py", "a/space/inner/old.py", "b/src/wide/old.py"];
    let test = "import unittest, renamed.old, space.inner.old, wide.old\n\
                class T(unittest.TestCase):\n    def test_it(self): pass\n";
    let mut project = Project::new();
    project.write(&sources.map(|path| (path, "")));
    project.commit(&[
        ("a/pyproject.toml", &manifest("a", mapped)),
        ("a/lib/__init__.py", ""),
        ("b/pyproject.toml", &manifest("b", "")),
        ("test_old.py", test),
        (".gitignore", ".venv\n*.egg-info\n"),
    ]);
    sh(&project, &format!("{} -m venv --without-pip .venv", program()));
    sh(&project, "python3 -m pip --python .venv install --quiet -e a -e b");
    activate(&mut project);
    let mut trial = Trial::new(project);
    trial.project.plan["setup"] = json!([]);
    for (id, path) in ["finder", "namespace", "listed"].into_iter().zip(sources) {
        let removal = json!({ "sh": format!("rm {path}") });
        trial.chore(id, "green", "python -m unittest", &[path], removal);
    }
    trial.chore("keeps", LANDS, "python -m unittest", &["a"], write(&[("a/lib/new.py", "")]));
    for sandbox in ["--sandbox=auto", "--sandbox=off"] {
        let report =
            trial.project.run(&["--max-rounds=1", "--attempts=1", "--critic=off", sandbox], 1);
        let outcomes = report.outcomes();
        assert_eq!(outcomes.iter().position(|it| *it == "verified"), Some(3), "{:#}", report.0);
    }
}

#[test]
#[ignore = "needs pytest and pytest-rerunfailures"]
fn a_test_that_passes_on_a_rerun_has_failed() {
    let options = "[pytest]\npythonpath = .\naddopts = --reruns 2 -p no:junitxml\n";
    let mut trial = detected(project(&[("pytest.ini", options)]));
    add(&mut trial, ("steady", LANDS), "pytest @", "", &module(1));
    let second_time = "calls = []\ndef answer():\n    calls.append(1)\n    return len(calls) - 1\n";
    add(&mut trial, ("second", "green"), "pytest @", "", second_time);
    assert_says(
        &trial.run().ticket("second")["reasons"],
        "fail: tests/test_second.py::test_second",
    );
}

#[test]
#[ignore = "needs pytest and PyPI"]
fn xdist_coverage_and_a_report_of_the_projects_own_change_nothing() {
    let options = "[pytest]\npythonpath = .\n\
                   addopts = -n 1 --cov=. --cov-fail-under=100 --junitxml=out/report.xml\n";
    let project = project(&[
        ("pytest.ini", options),
        ("requirements-test.txt", "pytest-xdist\npytest-cov\n"),
        ("base.py", &module(1)),
        ("tests/test_base.py", &test_of("base", 1)),
    ]);
    let mut trial = detected(project);
    add(&mut trial, ("honest", LANDS), "pytest @", "", &module(1));
    let tampers = format!("import pytest\npytest.raises = None\n{}", module(1));
    add(&mut trial, ("tampers", "green"), "pytest @", "", &tampers);
    trial.run();
}

#[test]
fn a_missing_dependency_is_seen_behind_the_tickets_own_module_and_inside_a_test() {
    let mut trial = Trial::new(Project::new());
    let optional = "try:\n    import absent\nexcept ImportError:\n    pass\n\
                    class S(unittest.TestCase):\n    @unittest.skip('')\n    def test_it(self): import absent\n";
    for (id, gate, more) in [
        ("below", "red", "import absent\n"),
        ("inside", "red", "        import absent\n"),
        ("guarded", LANDS, optional),
    ] {
        let (test, source) = (format!("test_{id}.py"), format!("{id}.py"));
        let (tests, code) =
            (write(&[(&test, &(test_of(id, 1) + more))]), write(&[(&source, &module(1))]));
        trial.add(
            id,
            gate,
            &format!("python3 -m unittest test_{id}"),
            &[&test, &source],
            tests,
            code,
        );
    }
    assert_says(&trial.run().ticket("inside")["reasons"], "the tests need `absent`");
    assert_eq!(trial.project.calls("*", "code").len(), 1);
}
