//! Red: before the code exists, a new or changed test fails.

use deepwork_sdk::jobs::Gate;

use super::finding::Judgement;
use super::written::WrittenFile;
use super::{Finding, Remedy, WrittenTests, kept};
use crate::excerpt::list;
use crate::formats::errors::cause_of;
use crate::{Breakage, Cause, ResultSource, Status, TestRun};

/// What failed, and so must pass.
#[derive(Clone, Debug, Default)]
pub struct Red {
    pub tests: Vec<String>,
    /// The files that did not import or compile. All their new tests are red.
    pub places: Vec<String>,
    pub run: TestRun,
}

impl Red {
    /// The red of a `Fix:` ticket: those of `failures` that its base shows.
    pub fn of_fix(base: &TestRun, failures: &[String]) -> Result<Self, Finding> {
        if let Some(fault) = &base.fault {
            return Err(Finding::could_not_run(Gate::Red, fault)
                .showing(&base.output)
                .needing(Remedy::Person));
        }
        let wanted = |name: &&str| failures.iter().any(|failure| failure == name);
        let places = base.broken.iter().map(|breakage| breakage.place.as_str());
        let red = Self {
            tests: base.with(Status::Failed).filter(wanted).map(str::to_owned).collect(),
            places: places.filter(wanted).map(str::to_owned).collect(),
            run: base.clone(),
        };
        let only_exits = !base.succeeded() && base.failures().is_empty();
        if red.tests.is_empty() && red.places.is_empty() && !only_exits {
            let summary = format!("{} no longer fails, so nothing is left to fix", list(failures));
            return Err(Finding::breached(Gate::Red, summary).needing(Remedy::Person));
        }
        Ok(red)
    }

    pub fn summary(&self) -> String {
        match (self.tests.is_empty(), self.run.broken.is_empty()) {
            (false, _) => format!("fails before the code: {}", list(&self.tests)),
            (true, false) => format!("does not load before the code: {}", list(&self.places)),
            (true, true) => "the command fails before the code".into(),
        }
    }
}

/// Judges `run`, on the base plus what was `written`, against the same command on the `base`.
pub fn red(
    base: &TestRun,
    run: &TestRun,
    written: &WrittenTests,
    drops: &[String],
) -> Result<Red, Finding> {
    if let Some(fault) = &run.fault {
        let summary = format!("{fault}, which is not a failing test");
        let finding = Finding::could_not_run(Gate::Red, summary).showing(&run.output);
        return Err(finding.needing(Remedy::RewriteTests));
    }
    let found = find(base, run, written).map_err(|(summary, remedy)| {
        Finding::breached(Gate::Red, summary).showing(&run.output).needing(remedy)
    })?;
    // Tests that are lost already are not worth a `code` phase.
    if run.broken.is_empty() && run.has_runner() {
        kept::kept(base, run, drops).map_err(|breach| breach.needing(Remedy::RewriteTests))?;
    }
    Ok(found)
}

fn find(base: &TestRun, run: &TestRun, written: &WrittenTests) -> Result<Red, (String, Remedy)> {
    let rewrite = |summary: String| (summary, Remedy::RewriteTests);
    let breakages: Vec<&Breakage> =
        run.broken.iter().filter(|b| !base.broken.contains(b)).collect();
    if let Some(bad) = breakages.iter().find(|b| matches!(b.cause, Cause::Syntax | Cause::Tampered))
    {
        let summary = format!("{}: {}, which is not a failing test", bad.place, bad.message);
        return Err(rewrite(summary));
    }
    let is_red = |name: &&str| match base.status(name) {
        Some(Status::Failed) => false,
        Some(Status::Passed) => written.may_affect(name, &run.tests[*name]),
        _ => true,
    };
    let tests: Vec<String> = run.with(Status::Failed).filter(is_red).map(str::to_owned).collect();
    let missing = breakages.iter().filter(|b| b.cause == Cause::Missing && concerns(written, b));
    let mut places: Vec<String> = missing.map(|breakage| breakage.place.clone()).collect();
    // A command may run a known runner, and then tests that only its exit status speaks of.
    let is_unnamed = |file: &WrittenFile| file.kind.is_test() && !run.names_tests_like(&file.path);
    let is_bare = !run.has_runner()
        || (!base.is_unexplained() && run.is_unexplained() && written.files.iter().any(is_unnamed));
    if is_bare && !run.succeeded() && run.broken.is_empty() {
        check_bare_failure(base, run, written).map_err(rewrite)?;
        let files = written.files.iter().filter(|file| !file.added.is_empty());
        places = files.map(|file| file.path.clone()).collect();
    } else if tests.is_empty() && places.is_empty() {
        return Err(why_nothing_is_red(base, run, written));
    }
    if tests.is_empty() && !written.has_substance {
        return Err(rewrite("an import fails, but no test was written or changed".into()));
    }
    Ok(Red { tests, places, run: run.clone() })
}

/// A runner that is told to load a test file which nobody wrote names no file.
fn concerns(written: &WrittenTests, breakage: &Breakage) -> bool {
    let module = breakage.message.split("No module named '").nth(1).unwrap_or_default();
    let module = module.trim_end_matches('\'').rsplit('.').next().unwrap_or_default();
    let is_the_test_itself =
        !module.is_empty() && breakage.place.rsplit('.').next() == Some(module);
    !written.files.is_empty() && !is_the_test_itself
}

/// The command failed, and no runner said why.
fn check_bare_failure(base: &TestRun, run: &TestRun, written: &WrittenTests) -> Judgement {
    let raised = run.output.contains("Traceback (most recent call last)")
        || run.output.contains("\nE   ")
        || run.output.contains("\n    at ");
    if cause_of(&run.output) == Cause::Syntax {
        Err("the tests have a syntax error, which is not a failing test".into())
    } else if written.expects > ResultSource::ExitStatus && !raised {
        Err("the test runner did not start, which is not a failing test".into())
    } else if base.exit == run.exit && base.output == run.output {
        Err("the command fails in the same way without the new tests".into())
    } else {
        Ok(())
    }
}

fn why_nothing_is_red(base: &TestRun, run: &TestRun, written: &WrittenTests) -> (String, Remedy) {
    let new = || run.tests.iter().filter(|(name, _)| !base.tests.contains_key(*name));
    let has_new = |status| new().any(|(_, test)| test.status == status);
    let is_affected = |name: &str| written.may_affect(name, &run.tests[name]);
    let changed_passes = !written.adds_tests() && run.with(Status::Passed).any(is_affected);
    let passes = match run.source {
        ResultSource::ExitStatus => run.succeeded() && written.expects == ResultSource::ExitStatus,
        ResultSource::Counts => run.succeeded() && run.unnamed > base.unnamed,
        _ => has_new(Status::Passed) || (changed_passes && !has_new(Status::Skipped)),
    };
    let summary = if run.broken.iter().any(|b| b.cause == Cause::CutShort) {
        "the test run ended before the runner had finished, and no test was seen to fail"
    } else if passes && written.has_substance {
        let summary = "the new tests pass already, before any code is written: either the work \
                       is done, or they do not test it";
        return (summary.into(), Remedy::Person);
    } else if has_new(Status::Skipped) {
        "the new tests are skipped or expected to fail, and one must really fail"
    } else if run.with(Status::Failed).next().is_some() {
        "the tests that fail are not new or changed, or failed on the base too"
    } else {
        "the command ran no new or changed test"
    };
    (summary.into(), Remedy::RewriteTests)
}
