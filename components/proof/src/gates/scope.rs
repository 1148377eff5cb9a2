//! Scope: nothing outside the card's `Files:` changes.

use deepwork_sdk::documents::ExtraFile;
use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Card;

use super::finding::Finding;
use crate::ecosystems::runner_settings;
use crate::excerpt::list;
use crate::file_kind::{FileKind, manifest_of};
use crate::paths::covers;
use crate::syntax::doctests::doctests;
use crate::syntax::rust::RustFile;
use crate::{Change, Command};

/// Returns those of the `declared` extra files that the changes rely on.
pub fn scope(
    changes: &[Change],
    card: &Card,
    declared: &[ExtraFile],
) -> Result<Vec<ExtraFile>, Finding> {
    let (mut used, mut undeclared, mut refused) = (Vec::new(), Vec::new(), Vec::new());
    for change in changes {
        let kind = Command::of_card(card).kind(&change.path);
        if (kind == FileKind::Lock && follows_manifest(change, card, declared))
            || covers(&card.files, &change.path)
        {
            continue;
        }
        match declaration(declared, &change.path) {
            Some(_) if touches_tests(change, kind) => refused.push(change.path.clone()),
            Some(extra) => used.push(ExtraFile { path: change.path.clone(), ..extra.clone() }),
            None => undeclared.push(change.path.clone()),
        }
    }
    let summary = if !refused.is_empty() {
        format!("`extra_files` cannot cover tests or test-runner config: {}", list(&refused))
    } else if !undeclared.is_empty() {
        format!(
            "these files are outside the card's `Files:` ({}): {}; leave them as they are, or \
             declare each under `extra_files` with a reason",
            list(&card.files),
            list(&undeclared)
        )
    } else {
        return Ok(used);
    };
    Err(Finding::breached(Gate::Scope, summary).naming([refused, undeclared].concat()))
}

fn declaration<'a>(declared: &'a [ExtraFile], path: &str) -> Option<&'a ExtraFile> {
    let mut newest_first = declared.iter().rev();
    newest_first
        .find(|extra| extra.path.trim_start_matches("./") == path && !extra.why.trim().is_empty())
}

/// Tools keep a lock file up to date unasked. Starting or ending one is a decision about its manifest.
fn follows_manifest(lock: &Change, card: &Card, declared: &[ExtraFile]) -> bool {
    let in_scope =
        |path: String| covers(&card.files, &path) || declaration(declared, &path).is_some();
    (lock.old.is_some() && lock.new.is_some()) || manifest_of(&lock.path).is_some_and(in_scope)
}

fn touches_tests(change: &Change, kind: FileKind) -> bool {
    let (old, new) = (change.old_text(), change.new_text());
    match kind {
        FileKind::Manifest => {
            runner_settings(&change.path, old) != runner_settings(&change.path, new)
        }
        FileKind::Code if change.is_rust() && change.old.is_some() => {
            RustFile::of(old).tests != RustFile::of(new).tests
        }
        kind => kind.is_test(),
    }
}

/// The scope of a correction: tests change, and no code does.
pub fn only_tests(changes: &[Change], card: &Card) -> Result<(), Finding> {
    let changes_code = |change: &&Change| match Command::of_card(card).kind(&change.path) {
        FileKind::Code if change.is_rust() => {
            RustFile::of(change.old_text()).code != RustFile::of(change.new_text()).code
        }
        FileKind::Code if change.path.ends_with(".py") => {
            without_examples(change, change.old_text())
                != without_examples(change, change.new_text())
        }
        kind => !kind.is_test() && kind != FileKind::Lock,
    };
    let code: Vec<String> =
        changes.iter().filter(changes_code).map(|change| change.path.clone()).collect();
    if code.is_empty() {
        return Ok(());
    }
    let summary =
        format!("a correction changes only tests, and this changes code: {}", list(&code));
    Err(Finding::breached(Gate::Scope, summary).naming(code))
}

fn without_examples<'a>(change: &Change, text: &'a str) -> Vec<&'a str> {
    let examples = doctests(&change.path, text).concat();
    text.lines().filter(|line| !examples.contains(&line.trim())).collect()
}
