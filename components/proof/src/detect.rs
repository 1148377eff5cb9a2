//! Finds a project's set-up, suite and lint commands from its files.

use deepwork_sdk::plan::{Commands, Words};
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use crate::paths::{FileKind, file_name};

/// A project's files.
pub trait Files {
    /// The names in a folder, with `/` after each folder's. `""` is the top.
    fn entries(&self, folder: &str) -> Vec<String>;
    /// A file's text, if it exists.
    fn text(&self, path: &str) -> Option<String>;
}

/// The commands of the first tool that has a suite here. Those that it lacks come from the others.
pub fn detect(files: &impl Files) -> Commands {
    let project = Project { files, top: files.entries("") };
    let tools = [project.cargo(), project.go(), project.node(), project.python(), project.make()];
    let first = tools.iter().find(|tool| tool.suite.is_some()).cloned().unwrap_or_default();
    tools.into_iter().fold(first, Commands::or)
}

/// The commands that the project's own config names. The host reads only the checkout's config,
/// and a merge needs that of other commits.
pub fn configured(files: &impl Files) -> Commands {
    let text = files.text("deepwork.toml").unwrap_or_default();
    let Ok(table) = DeTable::parse(text.trim_start_matches('\u{feff}')) else {
        return Commands::default();
    };
    let command = |key: &str| match table.get_ref().get(key)?.get_ref() {
        DeValue::String(line) => line.parse().ok(),
        DeValue::Array(words) => {
            words.iter().map(|word| Some(word.get_ref().as_str()?.to_owned())).collect()
        }
        _ => None,
    };
    Commands::new(command("setup"), command("suite"), command("lint"))
}

/// Whether a change to this file calls for set-up again.
pub fn affects_setup(path: &str, setup: &Words) -> bool {
    let named = setup
        .iter()
        .flat_map(|word| word.split(' '))
        .any(|word| word.trim_start_matches("./") == path);
    let builds = file_name(path).eq_ignore_ascii_case("makefile")
        && setup.first().is_none_or(|word| word != "make");
    named || (matches!(FileKind::of(path), FileKind::Manifest | FileKind::Lock) && !builds)
}

fn words(command: &str) -> Option<Words> {
    Some(command.split(' ').collect())
}

struct Project<'a, F> {
    files: &'a F,
    top: Vec<String>,
}

impl<F: Files> Project<'_, F> {
    fn has(&self, name: &str) -> bool {
        self.top.iter().any(|entry| entry == name)
    }

    fn text(&self, name: &str) -> String {
        let text = self.files.text(name).unwrap_or_default();
        text.trim_start_matches('\u{feff}').to_owned()
    }

    fn cargo(&self) -> Commands {
        if !self.has("Cargo.toml") {
            return Commands::default();
        }
        let all = if self.text("Cargo.toml").contains("[workspace]") { " --workspace" } else { "" };
        let (suite, lint) =
            (format!("cargo test{all}"), format!("cargo clippy{all} --all-targets"));
        Commands::new(words("cargo fetch"), words(&suite), words(&lint))
    }

    fn go(&self) -> Commands {
        if !self.has("go.mod") {
            return Commands::default();
        }
        Commands::new(words("go mod download"), words("go test ./..."), words("go vet ./..."))
    }

    fn node(&self) -> Commands {
        let Ok(manifest) = serde_json::from_str::<Value>(&self.text("package.json")) else {
            return Commands::default();
        };
        let named = manifest["packageManager"].as_str().unwrap_or_default();
        let (tool, install) = if self.has("pnpm-lock.yaml") || named.starts_with("pnpm") {
            ("pnpm", "install")
        } else if self.has("yarn.lock") || named.starts_with("yarn") {
            ("yarn", "install")
        } else {
            // `npm ci` refuses a dependency that a ticket has added to the manifest alone.
            ("npm", "install --no-save --no-audit --no-fund")
        };
        let keys = ["dependencies", "devDependencies", "optionalDependencies", "workspaces"];
        let installs =
            keys.iter().any(|key| !manifest[key].is_null()) || self.has("pnpm-workspace.yaml");
        let script = |name: &str| {
            let script = manifest["scripts"][name].as_str()?;
            words(&format!("{tool} run {name}")).filter(|_| !script.contains("no test specified"))
        };
        let setup = words(&format!("{tool} {install}")).filter(|_| installs);
        Commands::new(setup, script("test"), script("lint"))
    }

    fn python(&self) -> Commands {
        let config = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt"]
            .map(|name| self.text(name))
            .concat();
        let uses_uv = self.has("uv.lock") || config.contains("[tool.uv");
        let run = if uses_uv { "uv run --no-sync " } else { "" };
        let lints =
            config.contains("[tool.ruff") || self.has("ruff.toml") || self.has(".ruff.toml");
        let runner = self.python_runner(&config);
        Commands::new(
            words("uv sync").filter(|_| uses_uv),
            runner.and_then(|runner| words(&format!("{run}python3 -m {runner}"))),
            words(&format!("{run}ruff check")).filter(|_| lints),
        )
    }

    fn python_runner(&self, config: &str) -> Option<String> {
        if config.contains("pytest") || self.has("pytest.ini") || self.has("conftest.py") {
            return Some("pytest".into());
        }
        let is_case =
            |path: &String| path.ends_with(".py") && FileKind::of(path) == FileKind::TestCases;
        let (folder, cases) = ["", "tests/", "test/"].into_iter().find_map(|folder| {
            let names = self.files.entries(folder.trim_end_matches('/'));
            let paths = names.iter().map(|name| format!("{folder}{name}"));
            let cases: Vec<String> = paths.filter(is_case).collect();
            (!cases.is_empty()).then_some((folder, cases))
        })?;
        let needs_pytest =
            |text: String| text.contains("import pytest") || !text.contains("unittest");
        Some(if cases.iter().take(20).map(|path| self.text(path)).any(needs_pytest) {
            "pytest".into()
        } else if folder.is_empty() || self.files.text(&format!("{folder}__init__.py")).is_some() {
            "unittest".into()
        } else {
            format!("unittest discover -s {}", folder.trim_end_matches('/'))
        })
    }

    fn make(&self) -> Commands {
        let makefile =
            ["GNUmakefile", "makefile", "Makefile"].map(|name| self.text(name)).join("\n");
        let lines = makefile.lines().filter(|line| !line.starts_with('\t'));
        let rules = lines.filter_map(|line| line.split_once(':'));
        let rules = rules.filter(|(_, rest)| !rest.starts_with('='));
        let targets: Vec<&str> = rules.flat_map(|(targets, _)| targets.split(' ')).collect();
        let target = |names: &[&str]| {
            words(&format!("make {}", names.iter().find(|name| targets.contains(name))?))
        };
        Commands::new(target(&["setup", "deps"]), target(&["test", "check"]), target(&["lint"]))
    }
}
