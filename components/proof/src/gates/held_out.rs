//! Held out: tests that `code` never saw fail without its work, and pass with it.

use deepwork_sdk::plan::Card;

use super::written::is_named;
use crate::ecosystems::{self, ECOSYSTEMS};
use crate::file_kind::FileKind;
use crate::paths::{covers, is_source_of};
use crate::syntax::lines::is_preamble;
use crate::syntax::tests::{Declared, declared};
use crate::syntax::tree::range_in;
use crate::values::Values;
use crate::{Cause, Change, Command, Status, TestResult, TestRun};

/// Whether it is a file of test cases. In a folder of tests, any name will do for one.
pub fn has_cases(path: &str, text: &str) -> bool {
    match FileKind::of(path) {
        // A macro may write them.
        FileKind::Support => !declared(path, text).is_empty() || text.contains("#[test]"),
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

/// How much of a file a run with the code has tried.
#[derive(Debug, PartialEq, Eq)]
pub enum Reach {
    /// All its tests, or so much that one has failed.
    Whole,
    Lacking,
    /// The results do not say which file they are from.
    Unsure,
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

    /// The results that may be of its tests. One that the `base` has too is a namesake's.
    fn results<'r>(
        &self,
        base: &'r TestRun,
        run: &'r TestRun,
    ) -> impl Iterator<Item = (&'r String, &'r TestResult)> {
        run.tests.iter().filter(|(name, test)| match test.file.as_str() {
            "" => !base.tests.contains_key(*name) && self.names.iter().any(|it| fits(name, it)),
            place => is_source_of(self.path, place),
        })
    }

    /// Whether the `shown` text has each of its tests, if under another name, and all that they use.
    pub fn only_repeats(&self, shown: &str) -> bool {
        let after_name = |test: &Declared| {
            self.text.get(range_in(self.text, test.name).end..test.range.end).unwrap_or_default()
        };
        let is_known = |line: &str| match self.names.iter().find(|name| line.contains(**name)) {
            Some(name) => line.split(name).all(|part| shown.contains(part.trim())),
            None => line.contains("class ") || shown.lines().any(|it| it.trim() == line.trim()),
        };
        let tests = declared(self.path, self.text);
        !tests.is_empty()
            && tests.iter().all(|test| shown.contains(after_name(test)))
            && self.text.lines().all(|line| is_preamble(line) || is_known(line))
    }

    /// Whether one of its tests ended so.
    pub fn has(&self, status: Status, base: &TestRun, run: &TestRun) -> bool {
        self.results(base, run).any(|(_, test)| test.status == status)
    }

    /// Whether one of its tests failed, or the run broke in a way that it does not on the `base`.
    fn stops(&self, base: &TestRun, run: &TestRun) -> bool {
        run.fault.is_some()
            || self.has(Status::Failed, base, run)
            || run.broken.iter().any(|breakage| !base.broken.contains(breakage))
    }

    /// `changes` are the ticket's, whose other tests may have the same names.
    pub fn reach(
        &self,
        base: &TestRun,
        run: &TestRun,
        command: &Command,
        changes: &[Change],
    ) -> Reach {
        if self.stops(base, run) {
            return Reach::Whole;
        }
        let is_placed = run.tests.values().any(|test| is_source_of(self.path, &test.file));
        // JavaScript's runners call the tests outside a filter skipped.
        let counts = |(name, test): &(&String, &TestResult)| {
            (test.status.ran() || !command.selects_tests())
                && if is_placed {
                    is_source_of(self.path, &test.file)
                } else {
                    !base.tests.contains_key(*name)
                }
        };
        let seen = Vec::from_iter(run.tests.iter().filter(counts).map(|(name, _)| name));
        let certain = ecosystems::declared(self.path, self.text);
        if seen.is_empty() || !certain.iter().all(|it| seen.iter().any(|name| is_named(name, it))) {
            return Reach::Lacking;
        }
        let has_namesake = |other: &Change| {
            other.path != self.path && certain.iter().any(|name| other.new_text().contains(name))
        };
        match is_placed || !(certain.is_empty() || changes.iter().any(has_namesake)) {
            true => Reach::Whole,
            false => Reach::Unsure,
        }
    }

    /// `run` has no other new test. Some of the file's tests may pass, as some shown ones may.
    pub fn redness(&self, base: &TestRun, run: &TestRun) -> Redness {
        let mut own = run.broken.iter().filter(|it| is_source_of(self.path, &it.place));
        if let Some(fault) = &run.fault {
            Redness::NotRed(format!("have no result: {fault}"))
        } else if own.any(|breakage| breakage.cause == Cause::Syntax) {
            Redness::NotRed("have a syntax error".into())
        } else if self.has(Status::Passed, base, run) && !self.has(Status::Failed, base, run) {
            Redness::NotRed("pass before any code is written, and one must fail".into())
        } else if self.stops(base, run)
            || (!run.succeeded() && run.passes() == 0)
            || (self.names.is_empty() && run.failures().len() > base.failures().len())
            || run.is_unexplained()
        {
            Redness::Red
        } else {
            Redness::Unseen
        }
    }

    /// What its failing tests are about, by their names in the source and without their values.
    /// So the code under test, which can choose what a runner reports, cannot add a word.
    pub fn failing_behaviours(&self, base: &TestRun, run: &TestRun) -> Vec<String> {
        let values = Values::of(self.path, self.text);
        let fails = |title: &&&str| {
            let mut results = self.results(base, run);
            results.any(|(name, test)| test.status == Status::Failed && fits(name, title))
        };
        // A number becomes a gap.
        let filled = |title: &str| {
            let words = title.split(' ').map(|word| if is_placeholder(word) { "0" } else { word });
            Vec::from_iter(words).join(" ")
        };
        self.names.iter().filter(fails).map(|title| values.behaviour(&filled(title))).collect()
    }
}

/// Whether a runner's name for a test can come from this title, which may be a template.
fn fits(name: &str, title: &str) -> bool {
    let mut fixed = title.split_whitespace().filter(|word| !is_placeholder(word));
    is_named(name, title) || (is_placeholder(title) && fixed.all(|word| name.contains(word)))
}

/// As in `doubles %i` or `doubles ${input}`.
fn is_placeholder(word: &str) -> bool {
    word.contains(['%', '$'])
}
