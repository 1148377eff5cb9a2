//! Frozen: `code` leaves the tests as `tests` left them.

use deepwork_sdk::jobs::Gate;
use deepwork_sdk::plan::Card;

use super::finding::{Finding, Judgement};
use super::kept::{is_dropped, parts};
use super::written::is_named;
use crate::ecosystems::{ECOSYSTEMS, runner_settings};
use crate::excerpt::list;
use crate::file_kind::FileKind;
use crate::patch::{Hunk, lines};
use crate::paths::{covers, file_name, is_program, stem};
use crate::syntax::doctests::doctests;
use crate::syntax::rust::{RustFile, TestItem};
use crate::{Change, Command};

/// The files that the `tests` phase changed.
#[derive(Clone, Debug, Default)]
pub struct TestFiles {
    /// Those that are the tests' own, whatever their names.
    pub whole: Vec<Change>,
    /// Those that the tests share with code.
    pub shared: Vec<Change>,
    pub locks: Vec<String>,
}

impl TestFiles {
    pub fn new(changes: &[Change], card: &Card) -> Self {
        let mut files = Self::default();
        for change in changes {
            match Command::of_card(card).kind(&change.path) {
                FileKind::Lock => files.locks.push(change.path.clone()),
                kind if kind.is_test() || !change.is_text() => files.whole.push(change.clone()),
                FileKind::Code if change.old.is_none() && is_helper(change, changes, card) => {
                    files.whole.push(change.clone());
                }
                _ => files.shared.push(change.clone()),
            }
        }
        files
    }

    /// Those of the whole files and the shared ones.
    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.whole.iter().chain(&self.shared).map(|file| file.path.clone())
    }

    /// Whether the change is to one of the whole files, a package that would be imported in its
    /// place, or data outside the card that the tests name.
    fn own(&self, change: &Change, card: &Card) -> bool {
        let path = &change.path;
        let module = path.strip_suffix("/__init__.py").map(|package| format!("{package}.py"));
        let hides_tests =
            module.as_ref().is_some_and(|module| FileKind::of(module) == FileKind::TestCases);
        let is_data =
            FileKind::of(path) == FileKind::Code && !is_program(path) && change.old.is_some();
        let may_be_read = is_data && !covers(&card.files, path);
        let owns = |file: &Change| {
            file.path == *path
                || module.as_ref() == Some(&file.path)
                || (may_be_read && file.new_text().contains(file_name(path)))
        };
        hides_tests || self.whole.iter().any(owns)
    }
}

/// Whether a new file with an ordinary name serves the tests, and is not the start of the code.
fn is_helper(file: &Change, changes: &[Change], card: &Card) -> bool {
    const PLACEHOLDERS: [&str; 3] = ["NotImplemented", "not implemented", "Not implemented"];
    let (name, text) = (stem(&file.path), file.new_text());
    if file.is_rust() {
        let declares = |change: &Change| {
            let items = RustFile::of(change.new_text()).tests;
            items.iter().any(|item| item.tokens.ends_with(&["mod", name, ";"]))
        };
        return changes.iter().filter(|change| change.is_rust()).any(declares);
    }
    let is_its_test = |other: &Change| other.path != file.path && is_named(stem(&other.path), name);
    let is_subject = changes.iter().any(is_its_test)
        || [&card.title, &card.deliverable, &card.implement]
            .iter()
            .any(|text| text.contains(&format!("{name}.")) || text.contains(&format!("{name}(")));
    let is_only_code =
        card.files.iter().filter(|entry| !FileKind::of(entry).is_test()).eq([&file.path]);
    let is_stub = text.trim().is_empty()
        || PLACEHOLDERS.iter().any(|mark| text.contains(mark))
        || text.lines().any(|line| matches!(line.trim(), "pass" | "..." | "return None"));
    !(is_program(&file.path) && (is_subject || is_only_code || is_stub))
}

/// Judges what `code` changed after the tests.
pub fn frozen(tests: &TestFiles, code: &[Change], card: &Card) -> Result<(), Finding> {
    let (mut whole, mut faults) = (Vec::new(), Vec::new());
    for change in code.iter().filter(|change| change.old != change.new) {
        let kind = Command::of_card(card).kind(&change.path);
        let is_theirs = tests.own(change, card);
        let shared = tests.shared.iter().find(|file| file.path == change.path);
        if is_theirs || takes_over(change) || (kind.is_test() && !is_more_tests(change, kind)) {
            whole.push(change.path.clone());
        } else if let Err(fault) = shared_part_stands(change, kind, shared, &card.drops) {
            faults.push(format!("{}: {fault}", change.path));
        }
    }
    if !whole.is_empty() {
        faults.insert(0, format!("these belong to the tests or their runner: {}", list(&whole)));
    }
    if faults.is_empty() {
        return Ok(());
    }
    let summary =
        format!("the `code` phase must leave the tests as they are, but {}", faults.join("; "));
    Err(Finding::breached(Gate::Frozen, summary).naming(whole))
}

/// Whether the file could now stand in for what the tests call, and could not before.
fn takes_over(change: &Change) -> bool {
    let could = |text| ECOSYSTEMS.iter().any(|it| it.takes_over(&change.path, text));
    change.new.is_some()
        && could(change.new_text())
        && (change.old.is_none() || !could(change.old_text()))
}

/// A new file of test cases takes nothing from the others.
/// Nor does a new module that only lies in a folder such as `src/fixtures/`.
fn is_more_tests(change: &Change, kind: FileKind) -> bool {
    let top = change.path.split('/').next().unwrap_or_default();
    let is_module = is_program(&change.path) && !FileKind::of(&format!("{top}/")).is_test();
    change.old.is_none()
        && (kind == FileKind::TestCases || (kind == FileKind::Support && is_module))
}

fn shared_part_stands(
    change: &Change,
    kind: FileKind,
    written: Option<&Change>,
    drops: &[String],
) -> Judgement {
    let (path, red, now) = (&change.path, change.old_text(), change.new_text());
    // A new package brings its own config, which reaches no test that exists.
    let is_new_package = kind == FileKind::Manifest && change.old.is_none() && path.contains('/');
    if !is_new_package && runner_settings(path, red) != runner_settings(path, now) {
        return Err("its test-runner settings changed, or cannot be read".into());
    }
    if kind == FileKind::Manifest {
        return Ok(());
    }
    if change.is_rust() {
        rust_tests_stand(&RustFile::of(red), &RustFile::of(now), drops)?;
    }
    written.map_or(Ok(()), |written| written_lines_stand(written, now))
}

fn rust_tests_stand(red: &RustFile, now: &RustFile, drops: &[String]) -> Judgement {
    let describe = |item: &TestItem| format!("`{}`", item.name().unwrap_or("use"));
    let may_go = |item: &TestItem| {
        let name = item.name().unwrap_or_default();
        is_dropped(drops, &[&item.module[..], &[name]].concat().join("::"))
            || drops.iter().any(|drop| parts(drop).last() == Some(&name))
    };
    let is_gone = |item: &&TestItem| !now.tests.contains(item) && !may_go(item);
    // Once its last test is dropped, a module's imports and helpers go with it.
    let needed = red.tests.iter().any(|item| item.is_test() && !may_go(item)) || drops.is_empty();
    if let Some(item) = red.tests.iter().find(is_gone).filter(|_| needed) {
        return Err(format!("the test item {} changed", describe(item)));
    }
    let shadows = |new: &&TestItem| {
        let mut beside = red.tests.iter().filter(|old| old.module.starts_with(&new.module));
        !new.is_test()
            && !red.tests.contains(new)
            && beside.any(|old| new.name().is_none_or(|name| old.tokens.contains(&name)))
    };
    if let Some(item) = now.tests.iter().find(shadows) {
        return Err(format!("the new item {} can change what the tests call", describe(item)));
    }
    const EVASIONS: [&[&str]; 9] = [
        &["cfg", "!", "(", "any", "(", "test"],
        &["cfg", "!", "(", "not", "(", "test"],
        &["not", "(", "any", "(", "test", ")"],
        &["cfg", "!", "(", "test", ")"],
        &["cfg", "(", "not", "(", "test", ")"],
        &["macro_rules", "!", "assert"],
        &["macro_rules", "!", "assert_eq"],
        &["macro_rules", "!", "assert_ne"],
        &["macro_rules", "!", "panic"],
    ];
    match EVASIONS.iter().find(|tokens| now.count(tokens) > red.count(tokens)) {
        Some(tokens) => {
            Err(format!("`{}` makes the tests see other code than users do", tokens.concat()))
        }
        None => Ok(()),
    }
}

fn written_lines_stand(written: &Change, now: &str) -> Judgement {
    let (path, base, red) = (&written.path, written.old_text(), written.new_text());
    let (before, after) = (doctests(path, base), doctests(path, now));
    if doctests(path, red)
        .iter()
        .any(|example| !before.contains(example) && !after.contains(example))
    {
        return Err("a doctest changed".into());
    }
    let (base_lines, red, now) = (lines(base), filled(red), filled(now));
    for hunk in written.hunks() {
        // Otherwise `tests` could break the code for `code` to put back.
        let removed = base_lines[hunk.at..hunk.at + hunk.removed].concat();
        let removed = filled(&removed);
        if removed.concat().contains(char::is_alphabetic)
            && count(&now, &removed) > count(&red, &removed)
        {
            let first = removed[0].trim();
            return Err(format!("lines that `tests` removed are back, from `{first}`"));
        }
        // Rust's tests were compared as items.
        let pinned = if written.is_rust() { Vec::new() } else { pinned(written, &hunk) };
        if let Some(block) = pinned.iter().find(|block| count(&now, block) < count(&red, block)) {
            let first = block[0].trim();
            return Err(format!("lines that `tests` added have changed, from `{first}`"));
        }
    }
    Ok(())
}

/// The added lines, in a block per top-level statement, without imports and stubs.
fn pinned<'a>(written: &Change, hunk: &'a Hunk) -> Vec<Vec<&'a str>> {
    let added: Vec<&str> = hunk.added.iter().map(|line| line.trim_end()).collect();
    let statements = added.chunk_by(|one, next| !one.is_empty() || next.starts_with([' ', '\t']));
    statements
        .map(|block| block.iter().copied().filter(|line| !line.is_empty()).collect::<Vec<_>>())
        .filter(|block| !block.is_empty() && !is_scaffold(written, block))
        .collect()
}

fn is_scaffold(written: &Change, block: &[&str]) -> bool {
    const OPENERS: [&str; 11] = [
        "def ",
        "async ",
        "class ",
        "@",
        "function ",
        "export ",
        "module.exports",
        "exports.",
        "func ",
        "import ",
        "from ",
    ];
    const OF_TESTS: [&str; 4] = ["assert", "expect(", "def test", "TestCase"];
    let first = block[0].trim();
    let defines = OPENERS.iter().any(|opener| first.starts_with(opener))
        && (first.starts_with('@') || !written.old_text().lines().any(|line| line.trim() == first));
    let tests = block.iter().any(|line| OF_TESTS.iter().any(|mark| line.contains(mark)));
    is_program(&written.path) && !tests && (defines || written.old.is_none())
}

fn filled(text: &str) -> Vec<&str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}

/// `block` is not empty.
fn count(text: &[&str], block: &[&str]) -> usize {
    text.windows(block.len()).filter(|window| *window == block).count()
}
