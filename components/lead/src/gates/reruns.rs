//! Runs a test command as often as it takes to tell a flake from a failure.

use std::rc::Rc;

use deepwork_proof::excerpt::list;
use deepwork_proof::flakes::{self, RUNS};
use deepwork_proof::gates::{self, Expectation, Finding, Remedy};
use deepwork_proof::test_versions::touches_old_tests;
use deepwork_proof::{Change, Command, Status, TestRun, obstacle};
use deepwork_sdk::Result;
use deepwork_sdk::host::tasks;
use deepwork_sdk::jobs::Gate;

use super::{Candidate, GateResults, Stage};
use crate::error::Gated;

/// Once a command's runs have taken this long, it is not repeated only to look for flakes.
const SLOW_MS: u64 = 60_000;

/// A command that must be no worse on the commit than on the base.
pub struct TestCommand<'a> {
    pub command: &'a Command,
    pub on_base: &'a Command,
    pub expected: Expectation<'a>,
    /// The files that running it must not rewrite.
    pub watched: &'a [String],
}

pub struct Passed {
    /// A run in which nothing had to be forgiven.
    pub run: Rc<TestRun>,
    pub runs: usize,
    pub flaky: Vec<String>,
}

/// What the base shows twice in a row. Its first run may be an old one, or a flake.
pub fn settled(work: &Candidate, command: &Command) -> Result<TestRun> {
    let (first, second) = (work.run_on_base(command, 0)?, work.run_on_base(command, 1)?);
    let is_news = |name: &String| !first.failures().contains(name);
    let is_worse =
        second.failures().iter().any(is_news) || (first.succeeded() && !second.succeeded());
    let other = if is_worse { work.run_on_base(command, 2)? } else { first };
    Ok(flakes::agreed(&second, &other))
}

/// A fault that the base has too is none that another attempt would mend.
pub fn blame(work: &Candidate, finding: Finding, base: &TestRun, run: &TestRun) -> Finding {
    match run.fault.is_some() && run.fault == base.fault && !work.mends {
        true => finding.needing(Remedy::Person),
        false => finding,
    }
}

pub fn pass(work: &Candidate, test: &TestCommand, results: &mut GateResults) -> Gated<Passed> {
    let TestCommand { command, expected, .. } = *test;
    let judge = |base: &TestRun, run: &TestRun| gates::green(base, run, expected, &work.card.drops);
    let mut base = work.run_on_base(test.on_base, 0)?;
    let started = tasks::now_ms();
    let run = |nth| work.executor.run_watching(work.commit, command, nth, test.watched);
    let first = run(0)?;
    let is_plain_pass = first.is_clean() && judge(&base, &first).is_ok();
    if !is_plain_pass && !fails_its_own(&first, expected) {
        base = Rc::new(settled(work, test.on_base)?);
    }
    has_a_past(work, &base, &first)?;

    let has_new_tests = matches!(expected, Expectation::Feature(..) | Expectation::Correction(_))
        || (matches!(expected, Expectation::Chore) && adds_tests(work, &base, &first));
    let (mut good, mut failed, mut runs) = (None, Vec::new(), 0);
    let run = loop {
        let run = run(runs)?;
        runs += 1;
        let old = flakes::old_failures(&base, &run, expected, command);
        if let Err(finding) = judge(&base, &flakes::forgiving(&run, &old)) {
            // The whole run's verdict names the old failures too.
            let finding = judge(&base, &run).err().unwrap_or(finding);
            return Err(blame(work, on_run(runs, finding), &base, &run).into());
        }
        if old.is_empty() {
            good = Some(run.clone());
        } else if good.is_none() && (runs == RUNS || old.iter().any(|it| failed.contains(it))) {
            judge(&base, &run)?;
        }
        failed.extend(old);
        let is_slow = tasks::now_ms().saturating_sub(started) >= SLOW_MS;
        if let Some(good) = good.take_if(|_| !has_new_tests || runs >= RUNS || is_slow) {
            break good;
        }
        if runs > RUNS {
            return Err(Finding::could_not_run(Gate::Green, "no run passed as a whole").into());
        }
    };
    if obstacle::found_no_test(&run, command) {
        let finding = Finding::could_not_run(Gate::Green, format!("`{command}` ran no test"));
        return Err(finding.showing(&run.output).into());
    }
    failed.sort();
    failed.dedup();
    if !failed.is_empty() {
        results.note(&format!("Flaky, since seen to fail and to pass: {}", list(&failed)));
    }
    results.flaky.extend(failed.iter().cloned());
    Ok(Passed { run, runs, flaky: failed })
}

/// Whether a chore's own command runs tests that the base lacks.
fn adds_tests(work: &Candidate, base: &TestRun, run: &TestRun) -> bool {
    work.stage == Stage::Ticket && run.with(Status::Passed).any(|name| base.status(name).is_none())
}

/// With no results from the base, nothing shows which tests a change to them has lost.
fn has_a_past(work: &Candidate, base: &TestRun, run: &TestRun) -> Result<(), Finding> {
    let touches = |change: &Change| touches_old_tests(change, work.kind(&change.path));
    match &base.fault {
        Some(fault) if run.fault.is_none() && !work.mends && work.changes.iter().any(touches) => {
            let summary = format!("the old tests have no results on the base: {fault}");
            let finding = Finding::could_not_run(Gate::Kept, summary);
            Err(finding.showing(&base.output).needing(Remedy::Person))
        }
        _ => Ok(()),
    }
}

/// Whether the run fails in a way that nothing on the base could excuse.
fn fails_its_own(run: &TestRun, expected: Expectation) -> bool {
    let Expectation::Feature(red, _) = expected else { return run.fault.is_some() };
    run.fault.is_some()
        || !run.has_runner()
        || run.broken.iter().any(|breakage| red.places.contains(&breakage.place))
        || red.tests.iter().any(|name| run.status(name) == Some(Status::Failed))
}

fn on_run(number: usize, finding: Finding) -> Finding {
    let summary = format!("on run {number} of one commit, {}", finding.summary);
    if number == 1 { finding } else { Finding { summary, ..finding } }
}
