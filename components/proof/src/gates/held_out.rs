//! Held out: tests that `code` never saw fail without its work, and pass with it.

use deepwork_sdk::plan::Card;

use super::written::is_named;
use crate::ecosystems::ECOSYSTEMS;
use crate::file_kind::FileKind;
use crate::paths::{covers, is_same_file};
use crate::syntax::tests::{Declared, declared};
use crate::syntax::tree::range_in;
use crate::values::Values;
use crate::{Cause, Change, Status, TestResult, TestRun};

/// Whether it is a file of test cases. In a folder of tests, any name will do for one.
pub fn has_cases(path: &str, text: &str) -> bool {
    match FileKind::of(path) {
        FileKind::Support => !declared(path, text).is_empty(),
        kind => kind == FileKind::TestCases,
    }
}

/// What the code's author finds in the place of a file of test cases, so that a command or a build
/// that names the file still works. `None` if it is better absent.
pub fn stand_in(path: &str, text: &str) -> Option<String> {
    if !has_cases(path, text) {
        return None;
    }
    let own = ECOSYSTEMS.iter().find(|ecosystem| ecosystem.layout().has_source(path));
    own.map_or(Some(String::new()), |ecosystem| ecosystem.stand_in(path, text))
}

/// Why a file cannot be held out, if it cannot.
pub fn unfit_to_hold_out(
    path: &str,
    text: &str,
    is_new: bool,
    card: &Card,
) -> Option<&'static str> {
    match FileKind::of(path) {
        _ if !is_new => Some("the project has it already, so put the tests in a new file"),
        _ if has_cases(path, text) => None,
        FileKind::Support if covers(&card.files, path) => None,
        FileKind::Support => Some("a helper or a fixture must be among the card's `Files:`"),
        _ => Some("it is not named as the project's files of tests are"),
    }
}

/// What a run without the code shows of a file.
#[derive(Debug, PartialEq, Eq)]
pub enum Redness {
    Red,
    /// With what is wrong.
    NotRed(String),
    /// The command does not run it.
    Unseen,
}

/// A file of test cases that is held out.
pub struct HeldOutFile<'c> {
    pub path: &'c str,
    text: &'c str,
    names: Vec<&'c str>,
}

impl<'c> HeldOutFile<'c> {
    pub fn new(change: &'c Change) -> Self {
        let (path, text) = (&change.path, change.new_text());
        Self { path, text, names: declared(path, text).iter().map(|test| test.name).collect() }
    }

    fn holds(&self, name: &str, test: &TestResult) -> bool {
        match test.file.as_str() {
            "" => self.names.iter().any(|declared| is_named(name, declared)),
            place => is_same_file(self.path, place),
        }
    }

    /// Whether the `shown` text has each of its tests, if under another name.
    pub fn only_repeats(&self, shown: &str) -> bool {
        let after_name = |test: &Declared| {
            self.text.get(range_in(self.text, test.name).end..test.range.end).unwrap_or_default()
        };
        let tests = declared(self.path, self.text);
        let has_no_other_value = Values::of(self.path, self.text).unknown_in(shown).is_empty();
        !tests.is_empty()
            && has_no_other_value
            && tests.iter().all(|it| shown.contains(after_name(it)))
    }

    /// Whether one of its tests ended so.
    pub fn has(&self, status: Status, run: &TestRun) -> bool {
        run.tests.iter().any(|(name, test)| test.status == status && self.holds(name, test))
    }

    /// Whether the run got as far as to try it, or broke in a way that it does not on the `base`.
    pub fn is_reached(&self, base: &TestRun, run: &TestRun) -> bool {
        run.fault.is_some()
            || [Status::Passed, Status::Failed].iter().any(|&status| self.has(status, run))
            || run.broken.iter().any(|breakage| !base.broken.contains(breakage))
    }

    /// `run` has no other new test. Some of the file's tests may pass, as some shown ones may.
    pub fn redness(&self, base: &TestRun, run: &TestRun) -> Redness {
        let mut own = run.broken.iter().filter(|it| is_same_file(self.path, &it.place));
        if let Some(fault) = &run.fault {
            Redness::NotRed(format!("have no result: {fault}"))
        } else if own.any(|breakage| breakage.cause == Cause::Syntax) {
            Redness::NotRed("have a syntax error".into())
        } else if self.has(Status::Passed, run) && !self.has(Status::Failed, run) {
            Redness::NotRed("pass before any code is written, and one must fail".into())
        } else if self.is_reached(base, run)
            || (!run.succeeded() && run.passes() == 0)
            || run.is_unexplained()
        {
            Redness::Red
        } else {
            Redness::Unseen
        }
    }

    /// What its failing tests are about, by their names in the source and without their values.
    /// So the code under test, which can choose what a runner reports, cannot add a word.
    pub fn failing_behaviours(&self, run: &TestRun) -> Vec<String> {
        let values = Values::of(self.path, self.text);
        let fails = |declared: &&&str| {
            let mut failed = run.with(Status::Failed).filter(|it| self.holds(it, &run.tests[*it]));
            failed.any(|name| is_named(name, declared))
        };
        self.names.iter().filter(fails).map(|name| values.behaviour(name)).collect()
    }
}
