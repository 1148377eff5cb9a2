//! Runs a test command as often as it takes to tell a flake from a failure.

use std::rc::Rc;

use deepwork_proof::excerpt::list;
use deepwork_proof::flakes::{self, RUNS};
use deepwork_proof::forms::touches_old_tests;
use deepwork_proof::gates::{self, Finding, Remedy, Target};
use deepwork_proof::{Change, Run, Source, Status, obstacle};
use deepwork_sdk::Result;
use deepwork_sdk::host::tasks;
use deepwork_sdk::jobs::Gate;

use super::{Case, Occasion, Record};
use crate::attempts::Gated;

/// Once a command's runs have taken this long, it is not repeated only to look for flakes.
const SLOW_MS: u64 = 60_000;

/// A command that must be no worse on the commit than on the base.
pub struct Test<'a> {
    pub words: &'a [String],
    pub on_base: &'a [String],
    pub target: Target<'a>,
    /// The files that running it must not rewrite.
    pub watched: &'a [String],
}

pub struct Passed {
    /// A run in which nothing had to be forgiven.
    pub run: Rc<Run>,
    pub runs: usize,
    pub flaky: Vec<String>,
}

impl Case<'_> {
    /// A run on the base, where there is anything to run.
    pub(super) fn run_before(&self, words: &[String], nth: usize) -> Result<Rc<Run>> {
        if words.is_empty() { Ok(Rc::default()) } else { self.bench.run(self.base, words, nth) }
    }

    /// What the base shows twice in a row. Its first run may be an old one, or a flake.
    pub(super) fn settled(&self, words: &[String]) -> Result<Run> {
        let (first, second) = (self.run_before(words, 0)?, self.run_before(words, 1)?);
        let is_news = |name: &String| !first.failures().contains(name);
        Ok(
            match second.failures().iter().any(is_news)
                || (first.succeeded() && !second.succeeded())
            {
                true => flakes::agreed(&second, &*self.run_before(words, 2)?),
                false => flakes::agreed(&second, &first),
            },
        )
    }

    /// A fault that the base has too is none that another attempt would mend.
    pub(super) fn blame(&self, finding: Finding, base: &Run, run: &Run) -> Finding {
        match run.fault.is_some() && run.fault == base.fault && !self.mends {
            true => finding.needing(Remedy::Person),
            false => finding,
        }
    }

    pub(super) fn pass(&self, test: &Test, record: &mut Record) -> Gated<Passed> {
        let Test { words, target, .. } = *test;
        let line = shell_words::join(words);
        let judge = |base: &Run, run: &Run| gates::green(base, run, target, &self.card.drops);
        let mut base = self.run_before(test.on_base, 0)?;
        let started = tasks::now_ms();
        let run = |nth| self.bench.run_watching(self.commit, words, nth, test.watched);
        let first = run(0)?;
        let is_plain_pass = first.is_clean() && judge(&base, &first).is_ok();
        if !is_plain_pass && !fails_its_own(&first, target) {
            base = Rc::new(self.settled(test.on_base)?);
        }
        self.has_a_past(&base, &first)?;

        let has_new_tests = matches!(target, Target::Feature(..) | Target::Correction(_))
            || (matches!(target, Target::Chore) && self.adds_tests(&base, &first));
        let (mut good, mut failed, mut runs) = (None, Vec::new(), 0);
        let run = loop {
            let run = run(runs)?;
            runs += 1;
            let old = flakes::old_failures(&base, &run, target, &line);
            if let Err(finding) = judge(&base, &flakes::forgiving(&run, &old)) {
                // The whole run's verdict names the old failures too.
                let finding = judge(&base, &run).err().unwrap_or(finding);
                return Err(self.blame(on_run(runs, finding), &base, &run).into());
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
        if obstacle::found_no_test(&run, words) {
            let finding = Finding::could_not_run(Gate::Green, format!("`{line}` ran no test"));
            return Err(finding.showing(&run.output).into());
        }
        failed.sort();
        failed.dedup();
        if !failed.is_empty() {
            record.note(&format!("Flaky, since seen to fail and to pass: {}", list(&failed)));
        }
        record.flaky.extend(failed.iter().cloned());
        Ok(Passed { run, runs, flaky: failed })
    }

    /// Whether a chore's own command runs tests that the base lacks.
    fn adds_tests(&self, base: &Run, run: &Run) -> bool {
        self.occasion == Occasion::Ticket
            && run.with(Status::Passed).any(|name| base.status(name).is_none())
    }

    /// With no results from the base, nothing shows which tests a change to them has lost.
    fn has_a_past(&self, base: &Run, run: &Run) -> std::result::Result<(), Finding> {
        let touches = |change: &Change| touches_old_tests(change, self.class(&change.path));
        match &base.fault {
            Some(fault)
                if run.fault.is_none() && !self.mends && self.changes.iter().any(touches) =>
            {
                let summary = format!("the old tests have no results on the base: {fault}");
                let finding = Finding::could_not_run(Gate::Kept, summary);
                Err(finding.showing(&base.output).needing(Remedy::Person))
            }
            _ => Ok(()),
        }
    }
}

/// Whether the run fails in a way that nothing on the base could excuse.
fn fails_its_own(run: &Run, target: Target) -> bool {
    let Target::Feature(red, _) = target else { return run.fault.is_some() };
    run.fault.is_some()
        || run.source == Source::ExitStatus
        || run.broken.iter().any(|breakage| red.places.contains(&breakage.place))
        || red.tests.iter().any(|name| run.status(name) == Some(Status::Failed))
}

fn on_run(number: usize, finding: Finding) -> Finding {
    match number {
        1 => finding,
        _ => Finding {
            summary: format!("on run {number} of one commit, {}", finding.summary),
            ..finding
        },
    }
}
