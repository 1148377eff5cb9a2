//! The last stage of a landing: one run of the linter and the suite for the tickets at the head of
//! the line. If it fails, the first half is tried alone, and so on, until one ticket is to blame.

use deepwork_sdk::jobs::{Advance, AdvanceReport, Gate, GateReport, GateResult, LeadJob, Outcome};
use deepwork_sdk::options::SuiteAt;
use deepwork_sdk::plan::Words;
use deepwork_sdk::{Error, Result};

use super::Round;
use super::landing::Candidate;
use crate::effects::{ChildId, Ending, Lane};
use crate::run::answer;

/// The first `size` tickets of the line, which would move the run branch from `base` to `commit`.
pub struct Batch {
    size: usize,
    base: String,
    commit: String,
    state: State,
}

enum State {
    Running(ChildId),
    Decided(Box<AdvanceReport>),
}

impl Batch {
    pub fn child(&self) -> Option<ChildId> {
        match self.state {
            State::Running(child) => Some(child),
            State::Decided(_) => None,
        }
    }

    pub fn ended(&mut self, ending: Ending) {
        let report =
            answer(ending).and_then(|report: AdvanceReport| match report.gates.is_empty() {
                true => Err("it decided no gate".into()),
                false => Ok(report),
            });
        self.state = State::Decided(Box::new(report.unwrap_or_else(|cause| unanswered(&cause))));
    }
}

fn unanswered(cause: &str) -> AdvanceReport {
    let summary = format!("its landing could not be checked: {cause}");
    AdvanceReport {
        reason: format!("{summary}. Mend that, then move the ticket to `todo` and resume"),
        gates: vec![GateReport::new(Gate::Suite, GateResult::CouldNotRun, summary)],
        needs_person: true,
        ..AdvanceReport::default()
    }
}

fn is_given(command: &Option<Words>) -> bool {
    command.as_ref().is_some_and(|words| !words.is_empty())
}

impl Round<'_, '_> {
    /// Takes one step with the tickets that have passed their rechecks. Returns false if there is
    /// none to take until a child has ended.
    pub(super) fn advance_batch(&mut self, tip: &str) -> Result<bool> {
        let size = match &self.batch {
            Some(batch) if batch.child().is_some() => return Ok(false),
            Some(batch) => batch.size,
            None => self.next_size(tip),
        };
        if size == 0 {
            return Ok(false);
        }
        if self.weed(size)? {
            return Ok(true);
        }
        match self.batch.take() {
            Some(Batch { state: State::Decided(report), commit, .. }) => {
                self.decide(size, tip, &commit, *report)?
            }
            _ => self.batch = Some(self.start_batch(size, tip)?),
        }
        Ok(true)
    }

    /// Lets go of a batch whose commits are no longer those that would land.
    pub(super) fn drop_outdated_batch(&mut self, tip: &str) {
        let is_current = |batch: &Batch| {
            let last = self.landing.get(batch.size - 1).and_then(Candidate::combined);
            batch.base == tip && last == Some(&batch.commit)
        };
        if !self.batch.as_ref().is_none_or(is_current) {
            self.drop_batch();
        }
    }

    pub(super) fn drop_batch(&mut self) {
        if let Some(child) = self.batch.take().and_then(|batch| batch.child()) {
            self.run.host.stop(child);
        }
    }

    /// How many tickets go into the next batch; 0 while one that would is being rechecked.
    fn next_size(&self, tip: &str) -> usize {
        // A ticket may mend a failing test or bring the first suite, and the next must keep that.
        let fails = self.run.suite_on(tip).is_some_and(|suite| !suite.failures.is_empty());
        let may_gain = self.run.mending()
            || self.run.commands().suite.is_none()
            || (fails && self.runs_suite());
        // What one ticket may drop must not excuse another.
        let alone = |candidate: &Candidate| may_gain || !candidate.flight.card.drops.is_empty();
        let most = if self.suspects > 0 { self.suspects.div_ceil(2) } else { usize::MAX };
        let mut size = 0;
        for candidate in self.landing.iter().take(most) {
            if size > 0 && (alone(candidate) || alone(&self.landing[0])) {
                break;
            }
            match (candidate.combined(), candidate.child()) {
                (Some(_), _) => size += 1,
                (None, Some(_)) => return 0,
                (None, None) => break,
            }
        }
        size
    }

    /// Takes out the first of `size` tickets that people have moved or changed, if there is one.
    fn weed(&mut self, size: usize) -> Result<bool> {
        for at in 0..size {
            let ticket = self.run.host.ticket(&self.landing[at].flight.key)?;
            if !ticket.is_some_and(|ticket| ticket.is_in(Lane::InProgress)) {
                let flight = self.leave_line(at);
                return self.park(flight, Outcome::Unfinished).map(|()| true);
            }
            if self.is_stale(&self.landing[at].flight)? {
                let flight = self.leave_line(at);
                return self.send_back_stale(flight).map(|()| true);
            }
        }
        Ok(false)
    }

    fn start_batch(&self, size: usize, tip: &str) -> Result<Batch> {
        let (run, last) = (&*self.run, &self.landing[size - 1]);
        let commit = last.combined().unwrap_or_default().to_owned();
        let mut commands = run.commands();
        let held = |gate: &GateReport| gate.gate == Gate::Lint && gate.result == GateResult::Held;
        if size == 1 && commit == last.commit && last.flight.record.report.gates.iter().any(held) {
            commands.lint = None;
        }
        if !self.runs_suite() {
            commands.suite = None;
        }
        let state = if is_given(&commands.suite) || is_given(&commands.lint) {
            let job = LeadJob::Land(Advance {
                base: deepwork_sdk::ids::CommitId(tip.to_owned()),
                commit: deepwork_sdk::ids::CommitId(commit.clone()),
                commands,
                drops: last.flight.card.drops.clone(),
                mends: run.mending(),
                memo: run.memo.clone(),
                ..Advance::default()
            });
            match run.host.spawn(run.lead_for(&job)?) {
                Ok(child) => State::Running(child),
                Err(error @ Error::Stopped(_)) => return Err(error),
                Err(error) => State::Decided(Box::new(unanswered(error.message()))),
            }
        } else {
            State::Decided(Box::default())
        };
        Ok(Batch { size, base: tip.to_owned(), commit, state })
    }

    /// Only the suite shows that a ticket has mended the base, so `suite_at` does not put that off.
    pub(super) fn runs_suite(&self) -> bool {
        let now = self.run.job.options.suite_at == SuiteAt::Landing || self.run.mending();
        now && is_given(&self.run.commands().suite)
    }

    fn decide(
        &mut self,
        size: usize,
        tip: &str,
        commit: &str,
        mut report: AdvanceReport,
    ) -> Result<()> {
        self.run.memo = report.memo.take().or(self.run.memo.take());
        if !self.runs_suite() && report.gates.iter().all(|gate| gate.result.passes()) {
            let summary = match is_given(&self.run.commands().suite) {
                true => "it runs after the round, since `suite_at` is `round`",
                false => "no suite was given or found",
            };
            let result = GateResult::DoesNotApply;
            GateReport::new(Gate::Suite, result, summary).enter(&mut report.gates);
            report.notes.push(format!("it landed without the suite: {summary}"));
            report.suite = None;
        }
        if report.passes() {
            self.suspects = self.suspects.saturating_sub(size);
            self.land(size, tip, commit, report)
        } else if size > 1 {
            self.suspects = size;
            Ok(())
        } else {
            let flight = self.leave_line(0);
            self.blame(flight, report)
        }
    }
}
