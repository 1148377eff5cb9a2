//! Mutation: the ticket's tests notice when the code is wrong.

use std::collections::BTreeSet;

use crate::mutation::{Checks, Expectations, Mutant, NewTest};
use crate::{Cause, ResultSource, Status, TestRun};

/// What came of a mutant, the best for the tests last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Survived,
    DoesNotBuild,
    /// Only a test that the ticket did not write fails.
    NoticedByOthers,
    Noticed,
}

impl Fate {
    pub fn words(self) -> &'static str {
        match self {
            Self::Survived => "survived",
            Self::DoesNotBuild => "does not build",
            Self::NoticedByOthers => "noticed by older tests",
            Self::Noticed => "noticed",
        }
    }
}

/// A command's run on the ticket's real code, which a mutant's is compared with.
pub struct Control {
    run: TestRun,
    /// The tests that pass, and that the ticket wrote or turned green.
    own: BTreeSet<String>,
}

impl Control {
    /// `base` is the same command's run without the ticket.
    pub fn new(run: &TestRun, base: &TestRun, red: &[String], written: &Expectations) -> Self {
        let is_own = |name: &&str| {
            base.status(name) != Some(Status::Passed)
                || red.iter().any(|red| red == name)
                || written.tests.iter().any(|test| test.has_result(name, &run.tests[*name]))
        };
        let own = run.with(Status::Passed).filter(is_own).map(str::to_owned).collect();
        Self { run: run.clone(), own }
    }

    pub fn fate(&self, mutant: &Mutant, run: &TestRun) -> Fate {
        let breaks = |cause| {
            run.broken.iter().any(|new| new.cause == cause && !self.run.broken.contains(new))
        };
        let never_started =
            run.source < self.run.source && run.exit.is_some() && run.broken.is_empty();
        if run.fault.is_some()
            || breaks(Cause::Syntax)
            || (breaks(Cause::Missing) && mutant.is_compiled)
            || never_started
        {
            return Fate::DoesNotBuild;
        }
        let is_lost = |name: &str| run.status(name) != Some(Status::Passed);
        let is_worse = self.run.with(Status::Passed).any(is_lost)
            || run.failures().len() > self.run.failures().len()
            || (self.run.succeeded() && !run.succeeded());
        if self.own.iter().any(|name| is_lost(name)) || (is_worse && self.own.is_empty()) {
            Fate::Noticed
        } else if is_worse {
            Fate::NoticedByOthers
        } else {
            Fate::Survived
        }
    }

    /// Whether the runner names the ticket's tests, and each of them only runs the code.
    pub fn checks_nothing(&self, written: &Expectations) -> bool {
        let is_idle = |name: &String| {
            let mut tests = written
                .tests
                .iter()
                .filter(|it| it.has_result(name, &self.run.tests[name]))
                .peekable();
            tests.peek().is_some() && tests.all(|test| test.checks == Checks::Nothing)
        };
        !self.own.is_empty() && self.own.iter().all(is_idle)
    }

    /// The tests that pass in `run` too, although it has changed all that they expect.
    pub fn hollow<'w>(&self, written: &'w Expectations, run: &TestRun) -> Vec<&'w NewTest> {
        let still_passes = |test: &&NewTest| {
            let results = self.run.tests.iter().filter(|(name, it)| test.has_result(name, it));
            let mut ran = results.filter(|(_, it)| it.status.ran()).peekable();
            ran.peek().is_some() && ran.all(|(name, _)| run.status(name) == Some(Status::Passed))
        };
        let changed = written.tests.iter().filter(|test| test.checks == Checks::Values);
        match self.run.source {
            ResultSource::ExitStatus | ResultSource::Counts => Vec::new(),
            _ => changed.filter(still_passes).collect(),
        }
    }
}
