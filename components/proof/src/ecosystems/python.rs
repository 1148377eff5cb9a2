//! Python: uv and pip, with unittest and pytest.

use deepwork_sdk::plan::Package;

use super::adapter::{Ecosystem, after, between, has_flag, package};
use super::launch::Launch;
use super::layout::Layout;
use crate::files::Folder;
use crate::formats::errors::cause_of;
use crate::paths::{file_name, is_named_like_tests, parent};
use crate::syntax::manifest::{
    ini_settings, names_linter, toml_linter_settings, toml_settings, toml_strings,
};
use crate::{ResultSource, Status, TestRun};

const MANIFEST: &str = "pyproject.toml";

pub struct Python;

impl Ecosystem for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn layout(&self) -> Layout {
        Layout {
            languages: &["py"],
            manifests: &[MANIFEST, "setup.cfg", "setup.py", "requirements*.txt"],
            locks: &[
                ("uv.lock", MANIFEST),
                ("poetry.lock", MANIFEST),
                ("pdm.lock", MANIFEST),
                ("pipfile.lock", "Pipfile"),
            ],
            runner_config: &[
                "conftest.py",
                "pytest.*",
                ".pytest.*",
                "tox.ini",
                "unittest.py",
                "sitecustomize.*",
                "usercustomize.*",
                "*.pth",
                "unittest/",
                "pytest/",
                "_pytest/",
            ],
            build: &["noxfile.py"],
            ..Layout::EMPTY
        }
    }

    fn detect(&self, folder: &Folder) -> Option<Package> {
        let config = [MANIFEST, "setup.cfg", "tox.ini", "requirements-dev.txt"]
            .map(|name| folder.text(name))
            .concat();
        let uses_uv = folder.has("uv.lock") || config.contains("[tool.uv");
        let (setup, run) = if uses_uv { ("uv sync", "uv run --no-sync ") } else { ("", "") };
        let lints =
            config.contains("[tool.ruff") || folder.has("ruff.toml") || folder.has(".ruff.toml");
        let suite = runner_of(folder, &config).map(|runner| format!("{run}python3 -m {runner}"));
        let lint = lints.then(|| format!("{run}ruff check"));
        package([setup, &suite.unwrap_or_default(), &lint.unwrap_or_default()])
    }

    fn package_name(&self, folder: &Folder) -> Option<String> {
        toml_strings(&folder.text(MANIFEST), &["project", "name"]).pop()
    }

    fn runner(&self, words: &[String]) -> Option<usize> {
        after(words, &["unittest", "pytest", "py.test"])
    }

    fn selects_tests(&self, words: &[String]) -> bool {
        let names_class = |word: &String| {
            word.split('.').skip(1).any(|part| part.starts_with(char::is_uppercase))
        };
        has_flag(words, &["-k"]) || words.iter().any(names_class)
    }

    fn target<'w>(&self, word: &'w str, path: &str) -> Option<&'w str> {
        let module = path.strip_suffix(".py")?.replace('/', ".");
        let rest = word.strip_prefix(&module)?;
        (rest.is_empty() || rest.starts_with('.')).then(|| &word[..module.len()])
    }

    fn reporters(&self) -> &'static [(&'static str, &'static str)] {
        &[("sitecustomize.py", include_str!("../../reporters/sitecustomize.py"))]
    }

    fn activate(&self, _: &Folder, launch: &mut Launch) {
        // A cache from the same second and of the same size would pass for the new source.
        launch.set("PYTHONDONTWRITEBYTECODE", "1");
    }

    fn instrument(&self, _: &Folder, launch: &mut Launch) {
        let exchange = launch.exchange.clone();
        launch.prepend("PYTHONPATH", &exchange, ":");
        // For a command that hides the reporter.
        launch.prepend("PYTEST_ADDOPTS", &format!("'--junitxml={}'", launch.junit_report()), " ");
        load_reporter(&mut launch.words, &exchange);
    }

    fn read_summary(&self, output: &str, run: &mut TestRun) {
        read_unittest(output, run);
    }

    fn missing_package<'m>(&self, error: &'m str) -> Option<&'m str> {
        between(error, "No module named '", "'")?.split('.').next()
    }

    fn declared<'t>(&self, _: &str, text: &'t str) -> Vec<&'t str> {
        let (mut names, mut in_string, mut is_fixture) = (Vec::new(), false, false);
        // unittest runs only methods, and pytest only those of classes named `Test…`.
        let mut collected = !text.contains("TestCase");
        for line in text.lines() {
            let code = line.trim_start();
            let name = code.trim_start_matches("async ").strip_prefix("def ");
            let name = name.and_then(|rest| rest.split('(').next()).filter(|_| !in_string);
            if !in_string && (line.starts_with("class ") || line.starts_with("def ")) {
                collected = line.contains("Test") || (name.is_some() && !text.contains("TestCase"));
            }
            let shallow = line.len() - code.len() <= 4;
            names.extend(
                name.filter(|name| name.starts_with("test") && collected && shallow && !is_fixture),
            );
            is_fixture = code.starts_with('@') && (is_fixture || code.contains("fixture"));
            in_string ^= (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1;
        }
        names
    }

    fn expects(&self, text: &str) -> ResultSource {
        if text.contains("TestCase):") { ResultSource::Counts } else { ResultSource::ExitStatus }
    }

    fn runner_settings(&self, path: &str, text: &str) -> Vec<String> {
        match file_name(path) {
            MANIFEST => toml_settings(text, |path| {
                matches!(path, ["tool", "pytest", ..]) || path.contains(&"pytest11")
            }),
            "setup.cfg" | "setup.py" => ini_settings(text, |section, line| {
                section.contains("tool:pytest") || line.contains("pytest11")
            }),
            _ => Vec::new(),
        }
    }

    fn linter_settings(&self, path: &str, text: &str) -> Vec<String> {
        match file_name(path) {
            MANIFEST => toml_linter_settings(text),
            "setup.cfg" | "tox.ini" => ini_settings(text, |section, _| names_linter(section)),
            _ => Vec::new(),
        }
    }
}

/// The module that runs the folder's tests, with its arguments.
fn runner_of(folder: &Folder, config: &str) -> Option<String> {
    if config.contains("pytest") || folder.has("pytest.ini") || folder.has("conftest.py") {
        return Some("pytest".into());
    }
    let (home, cases) = ["", "tests", "test"].into_iter().find_map(|home| {
        let is_case = |path: &&str| {
            parent(path) == home && path.ends_with(".py") && is_named_like_tests(path)
        };
        let cases: Vec<&str> = folder.paths().filter(is_case).collect();
        (!cases.is_empty()).then_some((home, cases))
    })?;
    let needs_pytest = |text: String| text.contains("import pytest") || !text.contains("unittest");
    Some(if cases.iter().take(20).map(|path| folder.text(path)).any(needs_pytest) {
        "pytest".into()
    } else if home.is_empty() || folder.has(&format!("{home}/__init__.py")) {
        "unittest".into()
    } else {
        format!("unittest discover -s {home}")
    })
}

/// With `-I`, `-S` or `-E`, Python does not import the reporter, so it is run as the script.
fn load_reporter(words: &mut [String], exchange: &str) {
    let runs = |pair: &[String]| pair[0] == "-m" && matches!(&*pair[1], "unittest" | "pytest");
    let Some(module_flag) = words.windows(2).position(runs) else { return };
    let is_flag = |word: &&String| word.starts_with('-') && !word.starts_with("--");
    let mut flags = words[..module_flag].iter().rev().take_while(is_flag);
    if flags.any(|flag| !flag.starts_with("-W") && flag.contains(['I', 'S', 'E'])) {
        words[module_flag] = format!("{exchange}/sitecustomize.py");
    }
}

/// unittest's summary, for a command that sets `PYTHONPATH` itself and so hides the reporter.
fn read_unittest(output: &str, run: &mut TestRun) {
    let lines: Vec<&str> = output.lines().collect();
    let mut summaries = lines.windows(3).filter_map(|lines| summary(lines[0], lines[2]));
    let Some(counted) = summaries.next() else { return };
    run.source = ResultSource::Counts;
    let counted = summaries.fold(counted, usize::saturating_add);

    let mut failed = Vec::new();
    for section in output.split(&format!("{}\n", "=".repeat(70))).skip(1) {
        let Some((name, place)) = heading(section) else { continue };
        if place.contains("_FailedTest") {
            let error = section.lines().rfind(|line| line.contains("Error")).unwrap_or_default();
            run.add_breakage(cause_of(error), name, error);
        } else {
            // Python 3.11 added the method to the place.
            failed.push(format!("{}.{name}", place.trim_end_matches(&format!(".{name}"))));
        }
    }
    // Each failing subtest has a section.
    failed.dedup();
    run.unnamed = counted.saturating_sub(failed.len() + run.broken.len());
    for name in failed {
        run.add(&name, "", Status::Failed);
    }
}

/// How many tests `Ran 3 tests in 0.1s` and `OK (skipped=1)` leave that were not skipped.
fn summary(ran: &str, verdict: &str) -> Option<usize> {
    let count: usize = ran.strip_prefix("Ran ")?.split_once(" test")?.0.parse().ok()?;
    ["OK", "FAILED", "NO TESTS RAN"].iter().find(|word| verdict.starts_with(*word))?;
    let skipped = verdict.split(['(', ',', ')']).filter_map(|part| {
        let (kind, count) = part.trim().split_once('=')?;
        count.parse::<usize>().ok().filter(|_| matches!(kind, "skipped" | "expected failures"))
    });
    Some(skipped.fold(count, usize::saturating_sub))
}

/// The two parts of `FAIL: test_slug (test_text.Test)`.
fn heading(section: &str) -> Option<(&str, &str)> {
    let line = section.lines().next()?;
    let rest = line.strip_prefix("FAIL: ").or_else(|| line.strip_prefix("ERROR: "))?;
    let (name, place) = rest.split_once(" (")?;
    Some((name, place.split_once(')')?.0))
}
