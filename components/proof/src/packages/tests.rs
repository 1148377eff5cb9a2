use deepwork_sdk::plan::{Commands, Purpose, Words};

use super::{Project, detect};
use crate::files::Files;
use crate::{Command, ResultSource, Status, TestRun};

type Tree<'a> = &'a [(&'a str, &'a str)];

const TESTED: &str = r#"{"scripts": {"test": "node --test"}}"#;

fn lines(commands: &Commands, purpose: Purpose) -> Vec<String> {
    commands.each(purpose).iter().map(|(folder, words)| words.in_folder(folder)).collect()
}

/// The folders of the suites that a change to `path` calls for.
fn affected(files: Tree, path: &str) -> Vec<String> {
    let project = Project::new(Files::of(files), &detect(&Files::of(files)));
    let mut suites = project.commands(Purpose::Suite);
    suites.retain(|suite| project.is_affected(suite, &[path.to_owned()]));
    suites.into_iter().map(|suite| suite.folder).collect()
}

#[test]
fn each_tool_is_detected() {
    let scripts = "\u{feff}{\"scripts\": {\"test\": \"jest\", \"lint\": \"eslint\"}, \"devDependencies\": {}}";
    let cases: [(Tree, [&str; 3]); 10] = [
        (
            &[("Cargo.toml", "[workspace]"), ("package.json", "{}")],
            ["cargo fetch", "cargo test --workspace", "cargo clippy --workspace --all-targets"],
        ),
        (&[("go.mod", "")], ["go mod download", "go test ./...", "go vet ./..."]),
        (
            &[("package.json", scripts)],
            ["npm install --no-save --no-audit --no-fund", "npm run test", "npm run lint"],
        ),
        (
            &[("package.json", scripts), ("pnpm-lock.yaml", "")],
            ["pnpm install", "pnpm run test", "pnpm run lint"],
        ),
        (
            &[("package.json", scripts), ("yarn.lock", "")],
            ["yarn install", "yarn run test", "yarn run lint"],
        ),
        (
            &[("uv.lock", ""), ("pyproject.toml", "a = ['pytest']\n[tool.ruff]")],
            ["uv sync", "uv run --no-sync python3 -m pytest", "uv run --no-sync ruff check"],
        ),
        (&[("tests/test_a.py", "def test_a(): pass")], ["", "python3 -m pytest", ""]),
        (
            &[("tests/test_a.py", "import unittest")],
            ["", "python3 -m unittest discover -s tests", ""],
        ),
        (
            &[("Makefile", "test:= x\r\ncheck lint: all\r\n\ttrue\r\n")],
            ["", "make check", "make lint"],
        ),
        (&[("README", "")], ["", "", ""]),
    ];
    for (files, expected) in cases {
        let found = detect(&Files::of(files));
        assert_eq!(
            [found.setup, found.suite, found.lint].map(|words| words.unwrap_or_default().join(" ")),
            expected
        );
    }
}

#[test]
fn every_package_is_found_once() {
    let files = [
        ("Cargo.toml", "[workspace]\nexclude = ['apart']"),
        ("Makefile", "test:\n"),
        ("package.json", r#"{"workspaces": ["web/*"]}"#),
        ("yarn.lock", ""),
        ("crates/a/Cargo.toml", ""),
        ("crates/a/Makefile", "test:\n"),
        ("apart/Cargo.toml", ""),
        ("web/ui/package.json", TESTED),
        ("my api/go.mod", ""),
        ("my api/a.go", ""),
        ("examples/demo/package.json", TESTED),
        ("tests/fixtures/go.mod", ""),
    ];
    let found = detect(&Files::of(&files));
    let suites = [
        "cargo test --workspace",
        "cd apart && cargo test",
        "cd 'my api' && go test ./...",
        "cd web/ui && yarn run test",
    ];
    assert_eq!(lines(&found, Purpose::Suite), suites);
    let setups = [
        "cargo fetch",
        "yarn install",
        "cd apart && cargo fetch",
        "cd 'my api' && go mod download",
    ];
    assert_eq!(lines(&found, Purpose::Setup), setups);
}

#[test]
fn pnpm_members_are_read_in_both_forms() {
    for yaml in [
        "packages:\r\n  - 'libs/*' # all\r\n  - \"!libs/b\"\r\nother:\r\n  - libs/b",
        "packages: [libs/a]",
    ] {
        let files = [
            ("package.json", "{}"),
            ("pnpm-workspace.yaml", yaml),
            ("libs/a/package.json", TESTED),
            ("libs/b/package.json", TESTED),
        ];
        let suites = lines(&detect(&Files::of(&files)), Purpose::Suite);
        assert_eq!(suites, ["cd libs/a && pnpm run test", "cd libs/b && npm run test"], "{yaml}");
    }
}

#[test]
fn a_named_command_stands_for_the_whole_project_however_often_it_is_merged() {
    let files =
        [("package.json", TESTED), ("pytest.ini", ""), ("api/go.mod", ""), ("api/a.go", "")];
    let found = detect(&Files::of(&files));
    assert_eq!(found.clone().or(found.clone()), found);
    let named =
        Commands::new(None, "make check".parse().ok(), None).or(found.clone()).or(found.clone());
    assert_eq!(lines(&named, Purpose::Suite), ["make check"]);
    assert_eq!(lines(&named, Purpose::Lint), ["cd api && go vet ./..."]);
    assert_eq!(Project::new(Files::of(&files), &named).commands(Purpose::Suite).len(), 1);

    let replaced =
        Commands { suite: "jest".parse().ok(), ..found.clone() }.or(found.clone()).or(found);
    assert_eq!(
        lines(&replaced, Purpose::Suite),
        ["jest", "python3 -m pytest", "cd api && go test ./..."]
    );
}

#[test]
fn a_package_is_affected_through_whatever_it_mentions() {
    for mention in [
        ("app/tsconfig.json", "../core"),
        ("app/a.js", "require('../core/x')"),
        ("app/a.js", "import x from '@acme/kernel'"),
        ("app/a.js", "path.join(top, \"core\")"),
        ("app/a.js", "glob('../*/data.json')"),
        ("app/a.py", "from core.x import y"),
        ("app/a.js", "require('../middle')"),
        ("app/a.js", "require('../common/a')"),
    ] {
        let files = [
            ("app/package.json", TESTED),
            ("apart/package.json", TESTED),
            ("apart/a.js", "// the core of it\nconst core = require('./b')"),
            ("core/package.json", r#"{"name": "@acme/kernel", "scripts": {"test": "x"}}"#),
            ("middle/package.json", r#"{"dependencies": {"k": "file:../core"}}"#),
            ("common/a.js", "require('../plain/b')"),
            ("plain/b.js", "require('../core')"),
            mention,
        ];
        assert_eq!(affected(&files, "core/x.js"), ["app", "core"], "{mention:?}");
        assert_eq!(affected(&files, "app/b.js"), ["app"], "{mention:?}");
        assert_eq!(affected(&files, ".npmrc"), ["apart", "app", "core"]);
    }
}

#[test]
fn an_outer_package_has_only_its_own_language_in_an_inner_one() {
    let files =
        [("test_a.py", ""), ("web/package.json", TESTED), ("web/a.js", "read('../schema/a')")];
    assert_eq!(affected(&files, "web/a.js"), ["web"]);
    assert_eq!(affected(&files, "web/test_b.py"), ["", "web"]);
    assert_eq!(affected(&files, "b.py"), [""]);
    assert_eq!(affected(&files, "schema/a"), ["", "web"]);
}

#[test]
fn a_package_is_set_up_only_for_commands_that_may_use_it() {
    let installs = r#"{"dependencies": {}}"#;
    let tested = r#"{"dependencies": {"lib": "file:../lib"}, "scripts": {"test": "x"}}"#;
    let files = [
        ("app/package.json", tested),
        ("lib/package.json", installs),
        ("site/package.json", installs),
        ("api/go.mod", ""),
        ("api/a.go", ""),
    ];
    let project = Project::new(Files::of(&files), &detect(&Files::of(&files)));
    let needed = |folder| {
        let command = Command::new(folder, Words::default());
        let packages =
            project.packages.iter().filter(|it| it.setup.is_some() && project.needs(&command, it));
        packages.map(|package| package.folder.as_str()).collect::<Vec<_>>()
    };
    assert_eq!(needed("app"), ["app", "lib"]);
    assert_eq!(needed("site/src"), ["site"]);
    assert_eq!(needed(""), ["api", "app", "lib"]);
}

#[test]
fn members_are_left_to_their_root_only_if_it_does_more_than_call_them_all() {
    let (root, member) = ("npm run test", "cd docs && npm run test");
    for (script, expected) in [
        ("npm test --workspaces", &[member][..]),
        ("npm run build && npm test --workspaces", &[root]),
        ("turbo run test", &[root]),
        ("turbo run test --filter=app", &[root, member]),
        ("npm run build -ws && vitest", &[root, member]),
        ("mocha -r ts-node/register test", &[root, member]),
    ] {
        let manifest = format!(r#"{{"workspaces": ["docs"], "scripts": {{"test": "{script}"}}}}"#);
        let files = [("package.json", &*manifest), ("docs/package.json", TESTED)];
        assert_eq!(lines(&detect(&Files::of(&files)), Purpose::Suite), expected, "{script}");
    }
}

#[test]
fn a_suite_reaches_all_tests_and_a_module_of_tools_has_none() {
    let files = [
        ("a/requirements/base.txt", ""),
        ("a/test_a.py", "import unittest"),
        ("b/Pipfile", ""),
        ("b/b_test.py", "import unittest"),
        ("tools/go.mod", ""),
        ("tools/tools.go", "//go:build tools"),
    ];
    let found = detect(&Files::of(&files));
    let suites =
        ["cd a && python3 -m unittest", "cd b && python3 -m unittest discover -s . -p '*test*.py'"];
    assert_eq!(lines(&found, Purpose::Suite), suites);

    let later = [&files[..], &[("a/test_new.py", "def test_new(): pass")]].concat();
    let suites = Project::new(Files::of(&later), &found).commands(Purpose::Suite);
    assert_eq!(suites[0].to_string(), "cd a && python3 -m pytest");
}

#[test]
fn what_set_up_copies_calls_for_set_up_again() {
    let manifest = r#"{"devDependencies": {"lib": "file:../lib"}}"#;
    for (lock, is_copied) in
        [("app/yarn.lock", true), ("app/pnpm-lock.yaml", true), ("app/package-lock.json", false)]
    {
        let files = [("app/package.json", manifest), (lock, ""), ("lib/a.js", "")];
        let project = Project::new(Files::of(&files), &detect(&Files::of(&files)));
        assert_eq!(project.setup_inputs().any(|path| path == "lib/a.js"), is_copied, "{lock}");
    }
}

#[test]
fn loose_tests_run_from_where_their_imports_are_found() {
    let case = |import: &str| {
        format!(
            "import unittest\n{import}\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
        )
    };
    let (plain, by_folder, node) =
        (&*case(""), &*case("from lib.a import b"), "require('node:test')");
    let cases: [(Tree, &[(&str, &str)]); 12] = [
        (&[("api/tests/test_a.py", plain)], &[("api", "tests/test_a.py")]),
        (&[("lib/test_a.py", by_folder)], &[("", "lib/test_a.py")]),
        (&[("a/b/__init__.py", ""), ("a/b/test_a.py", plain)], &[("a", "b/test_a.py")]),
        (&[("Cargo.toml", ""), ("tests/test_a.py", plain)], &[("", "tests/test_a.py")]),
        (&[("tests/test_a.py", plain), ("tools/test_b.py", plain)], &[("tools", "test_b.py")]),
        (&[("web/test/a.test.js", node)], &[("web", "test/a.test.js")]),
        (&[("package.json", "{}"), ("src/a.test.mjs", node)], &[("", "src/a.test.mjs")]),
        (&[("gem/spec/a_spec.rb", "")], &[("gem", "spec/a_spec.rb")]),
        (&[("Cargo.toml", ""), ("a.py", ""), ("tests/test_a.py", plain)], &[]),
        (&[("Makefile", "test:"), ("api/test_a.py", plain)], &[]),
        (&[("tools/test_connection.py", "connect()"), ("web/a.test.js", "expect(1)")], &[]),
        (&[("examples/a/test_a.py", plain), ("env/site-packages/a/test_a.py", plain)], &[]),
    ];
    for (files, expected) in cases {
        let guesses = Project::new(Files::of(files), &detect(&Files::of(files))).guesses("");
        let commands = Vec::from_iter(guesses.iter().map(|guess| guess.command()));
        let found = commands.iter().map(|it| (&*it.folder, &**it.words.last().unwrap()));
        assert_eq!(Vec::from_iter(found), expected, "{files:?}");
    }
}

#[test]
fn a_file_counts_as_run_by_its_path_its_built_form_or_its_tests_names() {
    let files = [
        ("go.mod", ""),
        ("package.json", TESTED),
        ("a_test.go", "func TestA(t *testing.T) {}"),
        ("slow_test.go", "func TestSlow(t *testing.T) {}"),
        ("test/a.test.js", ""),
        ("old/test/a.test.js", ""),
        ("src/b.test.ts", ""),
        ("examples/c.test.js", ""),
        ("scripts/test.sh", ""),
    ];
    let project = Project::new(Files::of(&files), &detect(&Files::of(&files)));
    let runs = [&[(".::TestA", "")][..], &[("a", "test/a.test.js"), ("b", "dist/b.test.js")]].map(
        |tests| {
            let mut run = TestRun { source: ResultSource::Reporter, ..TestRun::default() };
            tests.iter().for_each(|(name, file)| run.add(name, file, Status::Passed));
            run
        },
    );
    let suites = project.commands(Purpose::Suite);
    let unreached = project.unreached(&Vec::from_iter(suites.iter().zip(&runs)));
    assert_eq!(unreached, ["old/test/a.test.js", "slow_test.go"]);
}

#[test]
fn no_inner_environment_hides_the_projects_own() {
    let files = [
        ("setup.py", ""),
        ("docs/requirements.txt", "six"),
        ("docs/conf.py", ""),
        ("tests/test_a.py", ""),
    ];
    let project = Project::new(Files::of(&files), &detect(&Files::of(&files)));
    assert_eq!(project.with_setup("docs"), project.with_setup(""));
}

#[test]
fn playwright_gets_the_browsers_that_its_config_names() {
    let manifest = r#"{"scripts": {"test": "playwright test"}, "devDependencies": {}}"#;
    let config = "use: devices['Desktop Safari'],\n  // use: devices['Desktop Firefox'],\n";
    let files = [("package.json", manifest), ("yarn.lock", ""), ("playwright.config.ts", config)];
    let line = "yarn install && { npx --no playwright install chromium webkit || true; }";
    assert_eq!(detect(&Files::of(&files)).setup.unwrap()[2], line);
}
