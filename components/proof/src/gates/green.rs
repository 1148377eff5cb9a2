//! Green: what was red is seen to pass, and nothing has got worse.

use deepwork_sdk::jobs::Gate;

use super::finding::Judgement;
use super::kept::{family, kept, lost};
use super::written::is_named;
use super::{Finding, Red, Remedy, WrittenTests};
use crate::excerpt::list;
use crate::paths::{is_same_file, language};
use crate::{Cause, ResultSource, Status, TestRun, obstacle};

/// What a ticket must achieve besides making nothing worse.
#[derive(Clone, Copy)]
pub enum Expectation<'a> {
    /// Turn the red green.
    Feature(&'a Red, &'a WrittenTests),
    /// Have the changed tests pass.
    Correction(&'a WrittenTests),
    /// Still pass, now that it stands on other tickets' work.
    Combined(&'a WrittenTests),
    Chore,
    /// Nothing. Each side has answered for the tests that it dropped.
    Merge,
}

/// Decides Green and Kept for `run`, against the same command on the `base`.
pub fn green(
    base: &TestRun,
    run: &TestRun,
    expected: Expectation,
    drops: &[String],
) -> Result<(), Finding> {
    let breach = |summary| Finding::breached(Gate::Green, summary).showing(&run.output);
    let unseen = |summary| Finding::could_not_run(Gate::Green, summary).showing(&run.output);
    if let Some(fault) = &run.fault {
        return Err(unseen(fault.clone()));
    }
    is_believable(base, run, expected).map_err(breach)?;
    no_new_failure(base, run).map_err(breach)?;
    match expected {
        Expectation::Feature(red, written) => red_passes(base, run, red, written),
        Expectation::Correction(written) => corrected_tests_pass(base, run, written),
        Expectation::Combined(written) => some_pass(base, run, written),
        Expectation::Chore | Expectation::Merge => Ok(()),
    }
    .map_err(breach)?;
    if !matches!(expected, Expectation::Merge) {
        // While the tests did not load, it could not be seen whether they had lost one.
        let unloaded = matches!(expected, Expectation::Feature(red, _) if !red.places.is_empty());
        let remedy = if unloaded { Remedy::RewriteTests } else { Remedy::Retry };
        kept(base, run, drops).map_err(|lost| lost.showing(&run.output).needing(remedy))?;
    }
    if run.has_runner() && run.ran() == 0 {
        return Err(unseen("the runner ran no test".into()));
    }
    if let Some(cause) = obstacle::cut_short(run) {
        return Err(unseen(format!("the test command {cause}")));
    }
    match (exits_badly(base, run, expected), expected) {
        (None, _) => Ok(()),
        (Some(ending), Expectation::Chore | Expectation::Merge) if base.is_unexplained() => {
            Err(unseen(format!("{ending}, as on the base, and no test has a result")))
        }
        (Some(ending), _) => Err(breach(ending)),
    }
}

fn is_believable(base: &TestRun, run: &TestRun, expected: Expectation) -> Judgement {
    let (weakest, must_load) = match expected {
        Expectation::Feature(red, written) => (red.run.source.max(written.expects), &*red.places),
        Expectation::Correction(written) | Expectation::Combined(written) => {
            (written.expects, &[][..])
        }
        Expectation::Chore | Expectation::Merge => (ResultSource::ExitStatus, &[][..]),
    };
    let on_base =
        |cause, place: &str| base.broken.iter().any(|b| b.cause == cause && b.place == place);
    let mut breakages = run.broken.iter();
    if let Some(new) =
        breakages.find(|b| must_load.contains(&b.place) || !on_base(b.cause, &b.place))
    {
        let what =
            if matches!(new.cause, Cause::Missing | Cause::Syntax) { " does not load" } else { "" };
        return Err(format!("{}{what}: {}", new.place, new.message));
    }
    let base_source = if base.ran() > 0 { base.source } else { ResultSource::ExitStatus };
    if run.source < weakest.max(base_source) {
        return Err("the test runner's own results are missing, so no test was seen to pass".into());
    }
    Ok(())
}

fn no_new_failure(base: &TestRun, run: &TestRun) -> Judgement {
    let mut shifting: Vec<&String> = base.shifting.iter().collect();
    let is_new = |name: &&str| match base.tests.get(*name) {
        Some(old) => {
            old.status != Status::Failed || old.failed_parts < run.tests[*name].failed_parts
        }
        None => {
            let twin = shifting.iter().position(|file| **file == run.tests[*name].file);
            twin.map(|index| shifting.swap_remove(index)).is_none()
        }
    };
    none("these tests fail", run.with(Status::Failed).filter(is_new))
}

fn red_passes(base: &TestRun, run: &TestRun, red: &Red, written: &WrittenTests) -> Judgement {
    let red_tests = || red.tests.iter().map(String::as_str);
    none("these tests fail", red_tests().filter(|name| run.status(name) == Some(Status::Failed)))?;
    match run.source {
        ResultSource::ExitStatus => return Ok(()),
        ResultSource::Counts => return counts_grow(base, run, red, written),
        ResultSource::Output | ResultSource::Reporter => {}
    }
    none("these tests were red and now do not run", lost(red_tests(), &red.run, run))?;
    let file = |run: &TestRun, name: &str| run.tests.get(name).map(|test| test.file.clone());
    let moved = |name: &&str| file(run, name).is_some_and(|now| Some(now) != file(&red.run, name));
    none("these tests now come from another file", red_tests().filter(moved))?;
    for place in &red.places {
        file_passes(run, written, place)?;
    }
    let is_new = |name: &&str| !base.tests.contains_key(*name);
    if red.tests.is_empty() {
        let mut passed = run.with(Status::Passed);
        if !passed.any(|name| is_new(&name) || !written.adds_tests()) {
            return Err("the tests now load, but no new test ran and passed".into());
        }
    }
    few_skips(run, written, |name| is_new(name) && red.run.status(name) != Some(Status::Skipped))
}

/// Only as many tests may be newly skipped as the tests' own text accounts for.
fn few_skips(run: &TestRun, written: &WrittenTests, is_new: impl Fn(&&str) -> bool) -> Judgement {
    let newly_skipped = run.with(Status::Skipped).filter(is_new);
    // JavaScript's runners call the tests outside a filter skipped.
    let filtered =
        |name: &&str| written.selects && !matches!(language(&run.tests[*name].file), "py" | "java");
    let mut skipped: Vec<&str> = newly_skipped.filter(|name| !filtered(name)).map(family).collect();
    skipped.dedup();
    if skipped.len() > written.fair_skips {
        return Err(format!("these new tests are skipped: {}", list(skipped)));
    }
    Ok(())
}

/// The tests of a file that did not load were all red, though the runner could not name them.
fn file_passes(run: &TestRun, written: &WrittenTests, place: &str) -> Judgement {
    let Some(file) = written.files.iter().find(|file| is_same_file(&file.path, place)) else {
        return Ok(());
    };
    if written.selects {
        return Ok(());
    }
    let is_seen = |declared: &&String| run.tests.keys().any(|name| is_named(name, declared));
    let unseen = file.added.iter().filter(|name| !is_seen(name));
    none(&format!("these tests of {place} did not run"), unseen)
}

fn counts_grow(base: &TestRun, run: &TestRun, red: &Red, written: &WrittenTests) -> Judgement {
    let added: usize = written.files.iter().map(|file| file.added.len()).sum();
    let new = if written.selects { 0 } else { added.saturating_sub(written.fair_skips) };
    let wanted = (red.run.passes() + red.tests.len()).max(new).max(1);
    let grew = added == 0 || !red.tests.is_empty() || run.passes() > base.passes();
    if run.passes() >= wanted && grew {
        return Ok(());
    }
    Err(format!("only {} tests passed, so some that were red did not run", run.passes()))
}

fn corrected_tests_pass(base: &TestRun, run: &TestRun, written: &WrittenTests) -> Judgement {
    let failing =
        || run.with(Status::Failed).filter(|name| written.may_affect(name, &run.tests[*name]));
    // Other corrections may be due in the same file, so mending one failure is enough.
    if base.with(Status::Failed).all(|name| run.status(name) == Some(Status::Failed)) {
        none("these tests still fail", failing())?;
    }
    some_pass(base, run, written)
}

fn some_pass(base: &TestRun, run: &TestRun, written: &WrittenTests) -> Judgement {
    if run.has_runner() && run.passes() == 0 {
        return Err("no test ran and passed".into());
    }
    few_skips(run, written, |name| !base.tests.contains_key(*name))
}

/// A failing status is fine only where tests ran, and the base's own failures account for it.
fn exits_badly(base: &TestRun, run: &TestRun, expected: Expectation) -> Option<String> {
    let is_the_red = matches!(expected, Expectation::Feature(red, _) if red.run == *base);
    let as_on_base = base.is_unexplained() && base.ran() > 0 && !is_the_red;
    match run.exit {
        None => Some("a signal ended the test command".into()),
        Some(status) => (run.is_unexplained() && !as_on_base)
            .then(|| format!("the test command exits with status {status}")),
    }
}

fn none<T: AsRef<str>>(fault: &str, names: impl Iterator<Item = T>) -> Judgement {
    let mut names = names.peekable();
    match names.peek() {
        None => Ok(()),
        Some(_) => Err(format!("{fault}: {}", list(names))),
    }
}
