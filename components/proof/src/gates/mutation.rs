//! Mutation: the ticket's tests notice when the code is wrong.

use std::collections::BTreeSet;

use crate::mutation::{Checks, Expectations, Mutant, Mutants, NewTest};
use crate::{Cause, Status, TestRun};

/// How runners say that an assertion has failed.
const ASSERTIONS: [&str; 5] =
    ["AssertionError", "AssertionFailed", "assertion `", "assertion failed", "expect(received)"];

/// What came of a mutant, the best for the tests last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Survived,
    DoesNotBuild,
    /// The ticket's tests assert nothing, and fail only because something crashes.
    OnlyCrashes,
    /// Only a test that the ticket did not write fails.
    NoticedByOthers,
    Noticed,
}

impl Fate {
    pub fn words(self) -> &'static str {
        match self {
            Self::Survived => "survived",
            Self::DoesNotBuild => "does not build",
            Self::OnlyCrashes => "only crashes the tests",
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
    /// The most that any of those checks.
    pub checks: Checks,
    /// Whether the ticket may mend a crash, which a test shows by not crashing.
    may_mend: bool,
}

impl Control {
    /// `base` is the same command's run without the ticket.
    pub fn new(
        run: &TestRun,
        base: &TestRun,
        red: &[String],
        written: &Expectations,
        code: &Mutants,
    ) -> Self {
        let is_own = |name: &&str| {
            base.status(name) != Some(Status::Passed)
                || red.iter().any(|red| red == name)
                || written.tests.iter().any(|test| test.has_result(name, &run.tests[*name]))
        };
        let own: BTreeSet<_> = run.with(Status::Passed).filter(is_own).map(str::to_owned).collect();
        let checks = |name: &String| {
            let tests = written.tests.iter().filter(|it| it.has_result(name, &run.tests[name]));
            tests.map(|test| test.checks).max().unwrap_or(Checks::More)
        };
        let checks = own.iter().map(checks).max().unwrap_or(Checks::More);
        Self { run: run.clone(), own, checks, may_mend: !code.are_all_new() }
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
            if self.only_crashes(run) { Fate::OnlyCrashes } else { Fate::Noticed }
        } else if is_worse {
            Fate::NoticedByOthers
        } else {
            Fate::Survived
        }
    }

    /// Tests that are not seen to assert may do so in a fixture or a helper. The output then says so.
    fn only_crashes(&self, run: &TestRun) -> bool {
        let is_about_type =
            || ["TypeError", "AttributeError"].iter().any(|it| run.output.contains(it));
        let may_be_a_check =
            self.checks > Checks::Perhaps || (self.checks == Checks::Perhaps && !is_about_type());
        !self.may_mend && !may_be_a_check && !ASSERTIONS.iter().any(|it| run.output.contains(it))
    }

    /// The tests with changed expectations that have a result in `run`, and whether each passes.
    pub fn retried<'w>(
        &self,
        written: &'w Expectations,
        run: &TestRun,
    ) -> Vec<(&'w NewTest, bool)> {
        let outcome = |test: &'w NewTest| {
            let mut names = self
                .run
                .with(Status::Passed)
                .filter(|it| test.has_result(it, &self.run.tests[*it]));
            let first = run.status(names.next()?)?;
            Some((
                test,
                first == Status::Passed && names.all(|it| run.status(it) == Some(Status::Passed)),
            ))
        };
        written
            .tests
            .iter()
            .filter(|test| test.checks == Checks::Values)
            .filter_map(outcome)
            .collect()
    }
}
