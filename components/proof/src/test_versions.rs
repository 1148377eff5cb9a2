//! Puts the tests of one commit with the code of another, to see what a change to them hides.

use std::collections::BTreeSet;

use crate::ecosystems::ECOSYSTEMS;
use crate::file_kind::FileKind;
use crate::paths::{is_program, language};
use crate::syntax::doctests::doctests;
use crate::syntax::lines::is_preamble;
use crate::syntax::regions::{self, Region, splice};
use crate::syntax::rust::RustFile;
use crate::syntax::tests::{declared, may_miss_tests};
use crate::{Change, patch};

/// One end of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

impl Side {
    /// This side's text, and the other's.
    fn texts(self, change: &Change) -> (&str, &str) {
        match self {
            Self::Old => (change.old_text(), change.new_text()),
            Self::New => (change.new_text(), change.old_text()),
        }
    }
}

/// Whether the change can alter what a test that was there before checks.
pub fn touches_old_tests(change: &Change, kind: FileKind) -> bool {
    match kind {
        FileKind::RunnerConfig => true,
        FileKind::TestCases | FileKind::Support => change.old.is_some(),
        FileKind::Code if change.old.is_some() && change.is_text() => {
            items_differ(change) || doctests_differ(change)
        }
        _ => false,
    }
}

/// Like [`touches_old_tests`], but tests that are only added beside the old ones do not count.
pub fn rewrites_old_tests(change: &Change, kind: FileKind) -> bool {
    let only_adds = kind == FileKind::TestCases
        && change.is_text()
        && changed_tests(change).is_empty()
        && ![change.old_text(), change.new_text()]
            .iter()
            .any(|it| may_miss_tests(&change.path, it))
        && change.hunks().iter().all(|hunk| hunk.removed == 0);
    touches_old_tests(change, kind) && !only_adds
}

/// A new test takes nothing from the others. A new helper may hide what they call.
fn items_differ(change: &Change) -> bool {
    if !change.is_rust() {
        return false;
    }
    let (old, new) = (RustFile::of(change.old_text()).tests, RustFile::of(change.new_text()).tests);
    old.iter().any(|item| !new.contains(item))
        || (!old.is_empty() && new.iter().any(|item| !item.is_test() && !old.contains(item)))
}

fn doctests_differ(change: &Change) -> bool {
    let new = doctests(&change.path, change.new_text());
    doctests(&change.path, change.old_text()).iter().any(|example| !new.contains(example))
}

/// For a file that holds both: the code of one side, with the `tests` of the other.
pub fn with_tests_of(change: &Change, tests: Side) -> String {
    let (theirs, code) = tests.texts(change);
    let swap = |text: &str, find: &dyn Fn(&str) -> Vec<Region>, keeps: bool| {
        let others = find(theirs);
        splice(text, &find(text), |region| match region.twin(&others) {
            Some(twin) => twin.text.into(),
            None => (if keeps { region.text } else { "" }).into(),
        })
    };
    let text = swap(code, &|text| regions::doctests(&change.path, text), true);
    if !change.is_rust() {
        return text;
    }
    let text = swap(&text, &|text| regions::test_items(text, false), false);
    let code = splice(&text, &regions::test_items(&text, true), |_| String::new());
    regions::test_items(theirs, true).iter().fold(code, |text, item| text + "\n" + item.text + "\n")
}

/// Whether this line of the change's new side belongs to a Rust file's tests.
pub fn is_inline_test(change: &Change, line: usize) -> bool {
    change.is_rust() && regions::is_in_test_item(change.new_text(), line)
}

/// A form of the file that fails when it is run, to show whether a command still runs it.
pub fn canary(path: &str, text: &str) -> String {
    let compiled = ECOSYSTEMS.iter().find_map(|ecosystem| ecosystem.canary(path, text));
    // No interpreter parses this, PHP's included.
    compiled.unwrap_or_else(|| "<?php )(\n".into())
}

fn tests_in<'a>(path: &str, text: &'a str) -> Vec<Region<'a>> {
    let mut tests = declared(path, text);
    // A changed test is looked for by its name, which in JavaScript may be a template.
    tests.retain(|test| test.is_certain || language(path) != "js");
    regions::tests(text, &tests)
}

/// A test that both sides of a change declare, in other words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedTest<'a> {
    pub name: &'a str,
    nth: usize,
    /// Whether it takes up a word that the old file lacks, as it does to call something new.
    pub has_new_words: bool,
}

pub fn changed_tests(change: &Change) -> Vec<ChangedTest<'_>> {
    let words = |text| str::split(text, |c: char| !c.is_alphanumeric() && c != '_');
    let known: BTreeSet<&str> = words(change.old_text()).collect();
    let new = tests_in(&change.path, change.new_text());
    let changed = tests_in(&change.path, change.old_text()).into_iter().filter_map(|old| {
        let now = old.twin(&new)?.text;
        let has_new_words = words(now).any(|word| !known.contains(word));
        let differs = !old.text.split_whitespace().eq(now.split_whitespace());
        differs.then_some(ChangedTest { name: old.name, nth: old.nth, has_new_words })
    });
    changed.collect()
}

/// The file with the tests of one `side`, cut down to load with the other side's code. One new
/// import, or in a compiled language one other test, would keep `test` from running. With no
/// `test`, it is what the tests share that is to be tried.
pub fn isolate(change: &Change, kind: FileKind, test: Option<&ChangedTest>, side: Side) -> String {
    let (own, other) = side.texts(change);
    let mut text = if kind.is_test() { own.to_owned() } else { with_tests_of(change, side) };
    if matches!(language(&change.path), "rs" | "go" | "java" | "c") {
        let others = tests_in(&change.path, other);
        text = splice(&text, &tests_in(&change.path, &text), |region| {
            let is_it = test.is_some_and(|it| region.name == it.name && region.nth == it.nth);
            let form = if is_it { Some(region) } else { region.twin(&others) };
            form.map_or("", |form| form.text).into()
        });
    }
    with_imports_of(other, &text).filter(|_| is_program(&change.path)).unwrap_or(text)
}

fn with_imports_of(other: &str, text: &str) -> Option<String> {
    // One name of an import that takes several lines.
    let is_listed = |line: &str| {
        let name = line.trim().strip_suffix(',').unwrap_or_default();
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let imports = |line: &str| is_preamble(line) || is_listed(line);
    let lines = patch::lines(other);
    let mut hunks = patch::diff(other, text);
    hunks.retain(|hunk| {
        let removed = lines[hunk.at..hunk.at + hunk.removed].iter().copied();
        !removed.chain(hunk.added.iter().map(String::as_str)).all(imports)
    });
    patch::apply(other, &hunks)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rust(value: u8, tests: &str) -> String {
        format!(
            "/// ```\n/// assert_eq!(one(), {value});\n/// ```\npub fn one() -> u8 {{ {value} }}\n\
             #[cfg(test)]\nmod tests {{ {tests} }}\n"
        )
    }

    #[test]
    fn inline_tests_and_doctests_come_from_one_side_and_code_from_the_other() {
        let change = Change::edit(
            "a.rs",
            &rust(1, "#[test] fn a() { old() }"),
            &rust(2, "#[test] fn a() {}"),
        );
        let mixed = with_tests_of(&change, Side::Old);
        for part in ["one(), 1)", "-> u8 { 2 }", "fn a() { old() }"] {
            assert_eq!(mixed.matches(part).count(), 1, "{mixed}");
        }
        assert_eq!(mixed.matches("mod tests").count(), 1);

        let python = |n| {
            format!("def one():\n    \"\"\"\n    >>> one()\n    {n}\n    \"\"\"\n    return {n}\n")
        };
        let mixed = with_tests_of(&Change::edit("a.py", &python(1), &python(2)), Side::Old);
        assert_eq!(mixed, python(1).replace("return 1", "return 2"));
    }

    #[test]
    fn a_changed_test_is_tried_without_what_would_stop_it_from_loading() {
        let new = rust(1, "#[test] fn a() {} #[test] fn b() { two() }");
        let inline = Change::edit("a.rs", &rust(1, "#[test] fn a() { old() }"), &new);
        let text = isolate(&inline, FileKind::Code, changed_tests(&inline).first(), Side::New);
        assert!(text.contains("fn a() {}") && !text.contains("two()"), "{text}");

        let old = "from m import a\n\ndef test_a():\n    assert a() == 1\n";
        let file =
            Change::edit("test_m.py", old, "from m import a, b\n\ndef test_a():\n    assert a()\n");
        let text = isolate(&file, FileKind::TestCases, changed_tests(&file).first(), Side::New);
        assert_eq!(text, old.replace(" == 1", ""));
    }
}
