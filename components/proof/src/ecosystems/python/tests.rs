use deepwork_sdk::plan::{Purpose, Words};

use super::tox;
use crate::files::Files;
use crate::packages::detect;

const PLAIN: &str = "def test_a(): pass";
const UNITTEST: &str = "import unittest";

fn commands(files: &[(&str, &str)]) -> Vec<String> {
    let found = detect(&Files::of(files));
    let each = [Purpose::Setup, Purpose::Suite].into_iter().flat_map(|it| found.each(it));
    each.map(|(folder, words)| words.in_folder(&folder)).collect()
}

#[test]
fn set_up_is_detected_only_where_there_is_something_to_install() {
    let (bare, suite) = ("[project]\nname = 'a'\ndependencies = []", "python3 -m pytest");
    for file in
        [("pyproject.toml", bare), ("requirements.txt", "# None\n"), ("tox.ini", "[flake8]")]
    {
        assert_eq!(commands(&[file, ("test_a.py", PLAIN)]), [suite], "{file:?}");
    }
    for file in [
        ("pyproject.toml", "[dependency-groups]\ntest = ['six']"),
        ("setup.py", ""),
        ("tox.ini", "[testenv]\ndeps = six"),
        ("dev-requirements.txt", "six"),
        ("requirements/test.txt", "six"),
        ("tests/requirements.txt", "six"),
    ] {
        let found = commands(&[file, ("tests/unit/test_a.py", PLAIN)]);
        assert_eq!(found, ["python3 -m deepwork_venv pytest", suite], "{file:?}");
    }
    assert!(commands(&[("requirements.txt", "mkdocs\npytest")]).is_empty());
}

#[test]
fn unittest_is_chosen_only_if_it_finds_every_test() {
    let files = [("setup.cfg", ""), ("a/b/test_a.py", UNITTEST), ("a/b/__init__.py", "")];
    assert_eq!(commands(&files), ["python3 -m pytest"]);
    assert_eq!(commands(&[&files[..], &[("a/__init__.py", "")]].concat()), ["python3 -m unittest"]);
    assert!(commands(&files[1..]).is_empty());
}

#[test]
fn a_manifest_for_tools_makes_no_suite_of_a_subfolders_tests() {
    let (tools, case) = (
        "[tool.black]\nline-length = 99\n[tool.ruff.lint]\nselect = []",
        ("a/tests/test_a.py", PLAIN),
    );
    assert!(commands(&[("pyproject.toml", tools), case]).is_empty());
    assert!(commands(&[("requirements-docs.txt", "mkdocs"), case]).is_empty());
    assert_eq!(
        commands(&[("pyproject.toml", "[project]\nname = 'a'"), case]),
        ["python3 -m pytest"]
    );
    assert_eq!(
        commands(&[("pyproject.toml", tools), ("tests/a/test_a.py", PLAIN)]),
        ["python3 -m pytest"]
    );
}

#[test]
fn code_in_src_is_found_without_a_manifest() {
    let files = [("src/calc.py", ""), ("tests/test_a.py", "import unittest\nimport calc")];
    assert_eq!(commands(&files), ["env 'PYTHONPATH=src' python3 -m unittest discover -s tests"]);
}

#[test]
fn a_uv_workspace_is_installed_from_its_root() {
    let files = [
        (
            "pyproject.toml",
            "tool.uv.workspace.members = ['libs/*']\ndependency-groups.dev = ['pytest']",
        ),
        ("uv.lock", ""),
        ("libs/a/pyproject.toml", "project.optional-dependencies.test = ['six']"),
        ("libs/a/tests/test_a.py", PLAIN),
    ];
    let suite = "cd libs/a && uv run --no-sync python3 -m pytest";
    assert_eq!(commands(&files), ["uv sync --all-packages --extra test", suite]);
}

#[test]
fn only_a_run_of_tox_is_provisioned() {
    let provision =
        |line: &str| tox::provision(&line.parse::<Words>().unwrap()).map(|it| it.join(" "));
    assert_eq!(
        provision("python -m tox -e py -- -l").unwrap(),
        "python -m tox -e py --notest -- -l"
    );
    for line in ["grep tox README", "tox exec -- ls", "tox --notest", "tox list"] {
        assert_eq!(provision(line), None, "{line}");
    }
}
