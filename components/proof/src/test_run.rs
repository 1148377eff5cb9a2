//! What one run of a test command showed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::paths::language;

/// How one test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Passed,
    Failed,
    /// Skipped, ignored, to do, or expected to fail.
    Skipped,
    /// The command's own filter left it out.
    Deselected,
}

impl Status {
    pub fn ran(self) -> bool {
        matches!(self, Self::Passed | Self::Failed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub status: Status,
    /// Empty where the runner does not say.
    pub file: String,
    /// How many of its subtests failed, where the runner counts them.
    pub failed_parts: usize,
}

/// Why tests could not run, or cannot be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// An import or a compile stopped on something that code can supply, such as a name.
    Missing,
    Syntax,
    /// The process ended before the runner did.
    CutShort,
    /// An assertion function was replaced.
    Tampered,
}

/// A failure that names no test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breakage {
    pub cause: Cause,
    /// The file, or else the runner or executable.
    pub place: String,
    pub message: String,
}

/// Where the results come from, the weakest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ResultSource {
    /// No runner was recognised.
    #[default]
    ExitStatus,
    /// A summary that names only the failures.
    Counts,
    /// Output or a report that names every test.
    Output,
    /// One of our own reporters, by a way that printing cannot reach.
    Reporter,
}

/// One run of a test command. The default is a run that was not needed and found nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestRun {
    pub source: ResultSource,
    pub exit: Option<i32>,
    /// Why the command has no result: its set-up failed, it did not start, it never ended.
    pub fault: Option<String>,
    pub tests: BTreeMap<String, TestResult>,
    /// The tests that passed but are only counted.
    pub unnamed: usize,
    pub broken: Vec<Breakage>,
    /// What was imported and is nowhere to be found, after the file that imports it.
    pub missing: BTreeSet<(String, String)>,
    /// What its set-up could not install, and went on without.
    pub unmet: Vec<String>,
    /// The file of each failure whose name changes from run to run. One run alone shows none.
    pub shifting: Vec<String>,
    /// The watched files that running the command changed.
    pub rewritten: Vec<String>,
    /// Both streams, without colours.
    pub output: String,
}

impl TestRun {
    /// A command that has no result.
    pub fn faulted(fault: impl Into<String>, output: impl Into<String>) -> Self {
        Self { fault: Some(fault.into()), output: output.into(), ..Self::default() }
    }

    /// Whether a test runner was recognised, so that more is known than the exit status.
    pub fn has_runner(&self) -> bool {
        self.source > ResultSource::ExitStatus
    }

    pub fn succeeded(&self) -> bool {
        self.exit == Some(0)
    }

    /// Whether it succeeded, and nothing in it failed.
    pub fn is_clean(&self) -> bool {
        self.succeeded() && self.broken.is_empty() && self.with(Status::Failed).next().is_none()
    }

    pub fn status(&self, name: &str) -> Option<Status> {
        self.tests.get(name).map(|test| test.status)
    }

    /// Whether the test passed. Where only failures are named, any other did.
    pub fn passed(&self, name: &str) -> bool {
        self.status(name)
            .map_or(self.source == ResultSource::Counts, |status| status == Status::Passed)
    }

    /// The names of the tests that ended so.
    pub fn with(&self, status: Status) -> impl Iterator<Item = &str> {
        let tests = self.tests.iter().filter(move |(_, test)| test.status == status);
        tests.map(|(name, _)| name.as_str())
    }

    pub fn passes(&self) -> usize {
        self.unnamed + self.with(Status::Passed).count()
    }

    /// How many tests ran to a result.
    pub fn ran(&self) -> usize {
        self.passes() + self.with(Status::Failed).count()
    }

    /// The failing tests, and the places that did not load.
    pub fn failures(&self) -> Vec<String> {
        let places = self.broken.iter().map(|breakage| breakage.place.as_str());
        let mut failures: Vec<_> =
            self.with(Status::Failed).chain(places).map(str::to_owned).collect();
        failures.dedup();
        failures
    }

    /// Whether it fails, and names nothing that did.
    pub fn is_unexplained(&self) -> bool {
        let names_none = self.failures().is_empty() && self.shifting.is_empty();
        self.exit.is_some() && !self.succeeded() && names_none
    }

    /// Whether it names tests in this file's language. Of others, only its exit status speaks.
    pub fn names_tests_like(&self, path: &str) -> bool {
        let places = self.broken.iter().map(|breakage| &breakage.place);
        let mut files = self.tests.values().map(|test| &test.file).chain(places);
        // Where files go unnamed, it can be any language that has runners.
        let has_runners = language(path) != "sh";
        (self.source == ResultSource::Counts && has_runners)
            || files
                .any(|file| language(file) == language(path) || (file.is_empty() && has_runners))
    }

    /// The tests that only a build file declares. Each is a program, known by its exit status.
    pub fn programs(&self) -> impl Iterator<Item = &str> {
        let tests = self.tests.iter().filter(|(_, test)| test.file == "CMakeLists.txt");
        tests.map(|(name, _)| name.as_str())
    }

    /// What a reader should know when it gave less than per-test results.
    pub fn weakness(&self) -> Option<&'static str> {
        match self.source {
            ResultSource::ExitStatus => Some(
                "The proof is weaker: no known test runner was seen, so it rests on exit statuses.",
            ),
            ResultSource::Counts => Some(
                "The proof is weaker: the runner names only its failures, so it rests on counts. \
             A command that does not replace PYTHONPATH is read per test.",
            ),
            _ => None,
        }
    }

    /// Records a result. A name that is taken gets a number, so no result hides another.
    pub(crate) fn add(&mut self, name: &str, file: &str, status: Status) {
        self.add_test(name, TestResult { status, file: file.to_owned(), failed_parts: 0 });
    }

    pub(crate) fn add_test(&mut self, name: &str, test: TestResult) {
        let mut unique = name.to_owned();
        if self.tests.contains_key(name) {
            let namesakes = self.tests.range(format!("{name} #")..format!("{name} $"));
            let mut number = namesakes.count() + 1;
            while self.tests.contains_key(&unique) {
                number += 1;
                unique = format!("{name} #{number}");
            }
        }
        self.tests.insert(unique, test);
    }

    /// Records a breakage, unless its place has one of that cause already.
    pub(crate) fn add_breakage(&mut self, cause: Cause, place: &str, message: &str) {
        if !self.broken.iter().any(|known| known.cause == cause && known.place == place) {
            self.broken.push(Breakage { cause, place: place.into(), message: message.into() });
        }
    }

    /// `name` is a package or module as an import spells it, never a path from `place`.
    pub(crate) fn add_missing(&mut self, place: &str, name: &str) {
        self.missing.insert((place.into(), name.into()));
    }

    pub(crate) fn cut_short(&mut self, place: &str) {
        self.add_breakage(Cause::CutShort, place, "it ended before the runner had finished");
    }
}
