//! Why a command of the project proves nothing.

use deepwork_sdk::jobs::{Lack, Obstacle};

use crate::excerpt::{around_failure, list};
use crate::file_kind::FileKind;
use crate::formats::errors::did_not_start;
use crate::linters::LintRun;
use crate::paths::{is_program, is_same_file, is_sample, join, parent, within};
use crate::{Cause, Command, TestRun};

/// Whether a runner that names its tests ran none, although nothing stopped it.
pub fn found_no_test(run: &TestRun, command: &Command) -> bool {
    let is_known = run.has_runner() || (command.is_runner() && run.succeeded());
    is_known && run.ran() == 0 && run.broken.is_empty()
}

/// How the runner died, if it did. Nothing is known of the tests that it never reached.
pub fn cut_short(run: &TestRun) -> Option<String> {
    let breakage = run.broken.iter().find(|breakage| breakage.cause == Cause::CutShort)?;
    Some(format!("ends before its runner has finished ({})", breakage.place))
}

/// Why the failures of a suite that has results could hide others.
fn hidden(run: &TestRun, command: &Command, files: &[String]) -> Option<(Lack, String)> {
    let none_passes = (run.passes() == 0).then(|| "has no test that passes".to_owned());
    if let Some(cause) = cut_short(run).or(none_passes) {
        return Some((Lack::Passes, cause));
    }
    if run.succeeded() || !command.has_steps() {
        return None;
    }
    if run.is_unexplained() {
        return Some((Lack::Results, "fails in a step that names no test".into()));
    }
    let cases =
        files.iter().filter(|path| FileKind::of(path) == FileKind::TestCases && !is_sample(path));
    // A command for several packages stops at the first that fails.
    let manifests = files.iter().filter(|path| FileKind::of(path) == FileKind::Manifest);
    let mut silent: Vec<&str> =
        manifests.map(|path| parent(path)).filter(|it| *it != command.folder).collect();
    let places =
        || run.tests.values().map(|test| &test.file).chain(run.broken.iter().map(|it| &it.place));
    silent.retain(|folder| {
        places().all(|place| !place.is_empty() && within(folder, place).is_none())
    });
    let is_unreached = |path: &&String| {
        !run.names_tests_like(path) || silent.iter().any(|it| within(it, path).is_some())
    };
    let unreached: Vec<&String> = cases.filter(is_unreached).collect();
    (!unreached.is_empty()).then(|| {
        let (failures, unreached) = (list(run.failures()), list(unreached));
        (Lack::Results, format!("fails at {failures}, and so may never get to {unreached}"))
    })
}

/// What keeps a run of the suite from proving anything. `files` are those that it is meant to test.
pub fn of_suite(run: &TestRun, command: &Command, files: &[String]) -> Option<Obstacle> {
    let (lack, cause) = if let Some(fault) = &run.fault {
        (Lack::Tools, fault.clone())
    } else if command.is_empty() {
        return None;
    } else if run.ran() > 0 {
        let (lack, cause) = hidden(run, command, files)?;
        (lack, format!("`{command}` {cause}"))
    } else if found_no_test(run, command) {
        (Lack::Tests, format!("`{command}` ran no test"))
    } else if run.succeeded() {
        return None;
    } else if run.broken.is_empty() && did_not_start(run.exit, &run.output) {
        (Lack::Tools, format!("`{command}` fails before it runs a test"))
    } else if run.broken.is_empty() && !files.iter().any(|path| is_test(path)) {
        (Lack::Tests, format!("`{command}` fails, and the project has no test file"))
    } else {
        (Lack::Results, format!("`{command}` fails, and no test has a result"))
    };
    Some(obstacle(lack, cause, &run.output, command, files))
}

/// What keeps a run of the linter from proving anything.
pub fn of_lint(linted: &LintRun, command: &Command, files: &[String]) -> Option<Obstacle> {
    let cause = format!("{} (`{command}`)", linted.fault.as_ref()?);
    // Some linters fail when there is nothing to look at, which the first feature changes.
    let is_idle = linted.ended
        && !did_not_start(None, &linted.output)
        && !files.iter().any(|path| is_program(path));
    Some(obstacle(
        if is_idle { Lack::Tests } else { Lack::Tools },
        cause,
        &linted.output,
        command,
        files,
    ))
}

fn is_test(path: &str) -> bool {
    matches!(FileKind::of(path), FileKind::TestCases | FileKind::Support)
}

fn obstacle(
    lack: Lack,
    cause: String,
    output: &str,
    command: &Command,
    files: &[String],
) -> Obstacle {
    let output = around_failure(output);
    let is_mark = |c: char| c.is_whitespace() || "`'\"():,".contains(c);
    // What a missing program was to work on cannot bring it back.
    let blamed = cause.split_once("` cannot start: ").map_or(&*cause, |(_, why)| why);
    let words = blamed.split(is_mark).chain(output.split(is_mark));
    let is_folder = |word: &str| {
        let folder = format!("{}/", word.trim_end_matches('/'));
        word == "." || files.iter().any(|path| path.starts_with(&folder))
    };
    let mut paths: Vec<String> = Vec::new();
    let words = words.map(|word| word.trim_start_matches("./"));
    for word in words.filter(|word| !word.is_empty() && !is_folder(word)) {
        let known = files.iter().filter(|path| is_same_file(path, word)).cloned();
        // What is missing is among no files, and has only the look of a path.
        let looks_so = !word.starts_with('/') && word.trim_end_matches('.').contains(['/', '.']);
        paths.extend(known.chain(looks_so.then(|| join(&command.folder, word))));
    }
    paths.sort();
    paths.dedup();
    Obstacle { lack, folder: command.folder.clone(), cause, output, paths, ..Obstacle::default() }
}
