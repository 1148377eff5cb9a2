//! Where a landing is decided.
//!
//! Proved tickets wait in the `merge_queue`, where each `candidate` is rechecked on top of those
//! ahead of it. The first ones then form a batch, for which a lead runs the linter and the suite
//! once. [`Landing::decide`] lands a batch that passes. Of one that fails, the first half is tried
//! alone, and so on, until one ticket is to blame.
//!
//! The run branch takes a batch in one move, so it never points at a commit that was not tested.

mod candidate;
mod merge_queue;

use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{Advance, AdvanceReport, Gate, GateReport, GateResult, LeadJob, Outcome};
use deepwork_sdk::options::SuiteAt;
use deepwork_sdk::plan::Purpose;
use deepwork_sdk::{Error, Result};

use super::active::ActiveTicket;
use super::outcomes::Outcomes;
use crate::branch::Worktrees;
use crate::context::Context;
use crate::host::{Branch, Lane, Role, Spawn, Workdir};
use crate::state::RunState;
use crate::suite::SuiteCache;
use crate::text::add_new;
use candidate::Recheck;
pub use merge_queue::MergeQueue;
use merge_queue::{Batch, BatchCheck};

pub struct Landing<'a, 'host> {
    pub cx: Context<'a>,
    pub state: &'a mut RunState,
    pub suite: &'a mut SuiteCache,
    pub queue: &'a mut MergeQueue,
    pub outcomes: &'a mut Outcomes<'host>,
}

impl Landing<'_, '_> {
    /// Lands or rejects the tickets at the head of the queue, until they wait for a check.
    pub fn advance(mut self) -> Result<()> {
        let cx = self.cx;
        while !self.queue.candidates.is_empty() && !cx.supervisor.must_stop() {
            let tip = cx.branch.tip(self.state)?;
            self.suite.discover(cx, self.state, &tip)?;
            if cx.supervisor.must_stop() {
                break;
            }
            self.queue.line_up(cx, &self.state.commands(), &tip);
            let first = self.queue.candidates[0].recheck.clone();
            if let Some((_, Recheck::Failed(result, why))) = first {
                let head = self.queue.remove(cx.supervisor.tasks, 0);
                self.outcomes.reject_landing(self.state, head, result, why)?;
            } else if !self.advance_batch(&tip)? {
                break;
            }
        }
        Ok(())
    }

    /// Takes one step with the tickets that have passed their rechecks. Returns false if there is
    /// none to take until a child has ended.
    fn advance_batch(&mut self, tip: &CommitId) -> Result<bool> {
        let size = match &self.queue.batch {
            Some((_, BatchCheck::Running(_))) => 0,
            Some((batch, _)) => batch.size,
            None => self.queue.next_batch_size(self.suite_may_gain(tip)),
        };
        if size > 0 && !self.remove_changed(size)? {
            match self.queue.batch.take() {
                Some((batch, BatchCheck::Ended(report))) => self.decide(batch, *report)?,
                _ => self.queue.batch = Some(self.start_batch(size, tip)?),
            }
        }
        Ok(size > 0)
    }

    /// A ticket may mend a failing test or bring the first suite, and the next must keep that.
    fn suite_may_gain(&self, tip: &CommitId) -> bool {
        let fails = self.state.suite_on(tip).is_some_and(|suite| !suite.failures.is_empty());
        let is_missing = !self.state.commands().knows(Purpose::Suite);
        self.suite.needs_mending(self.state) || is_missing || fails && self.runs_suite()
    }

    /// Only the suite shows that a ticket has mended the base, so `suite_at` does not put that off.
    fn runs_suite(&self) -> bool {
        let now = self.cx.job.options.suite_at == SuiteAt::Landing;
        (now || self.suite.needs_mending(self.state)) && self.state.commands().has(Purpose::Suite)
    }

    /// Takes out the first of `size` tickets that people have moved or changed, if there is one.
    fn remove_changed(&mut self, size: usize) -> Result<bool> {
        for at in 0..size {
            let active = &self.queue.candidates[at].ticket;
            let ticket = self.cx.board.kanban.ticket(active.key())?;
            let moved = !ticket.is_some_and(|ticket| ticket.is_in(Lane::InProgress));
            if moved || active.is_stale(self.cx.board)? {
                let active = self.queue.remove(self.cx.supervisor.tasks, at);
                match moved {
                    true => self.outcomes.park(self.state, active, Outcome::Unfinished)?,
                    false => self.outcomes.send_back_stale(self.state, active)?,
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn start_batch(&self, size: usize, tip: &CommitId) -> Result<(Batch, BatchCheck)> {
        let last = &self.queue.candidates[size - 1];
        let commit = last.combined().cloned().unwrap_or_default();
        let mut commands = self.state.commands();
        let is_linted = held(&last.ticket.stored.report.gates, Gate::Lint);
        if size == 1 && commit == last.commit && is_linted {
            commands = commands.without(Purpose::Lint);
        }
        if !self.runs_suite() {
            commands = commands.without(Purpose::Suite);
        }
        let check = if commands.has(Purpose::Suite) || commands.has(Purpose::Lint) {
            let job = LeadJob::Land(Advance {
                base: tip.clone(),
                commit: commit.clone(),
                commands,
                drops: last.ticket.card.drops.clone(),
                mends: self.suite.needs_mending(self.state),
                memo: self.suite.memo.clone(),
                ..Advance::default()
            });
            let spawn = Spawn::new(Role::BuiltInLead, &job, self.cx.board.run, Workdir::Own)?;
            match self.cx.supervisor.tasks.spawn(spawn) {
                Ok(child) => BatchCheck::Running(child),
                Err(error @ Error::Stopped(_)) => return Err(error),
                Err(error) => BatchCheck::unanswered(error.message()),
            }
        } else {
            BatchCheck::Ended(Box::default())
        };
        Ok((Batch { size, base: tip.clone(), commit }, check))
    }

    /// Lands the batch, has fewer of its tickets tried, or blames the only one.
    fn decide(&mut self, batch: Batch, mut report: AdvanceReport) -> Result<()> {
        self.suite.memo = report.memo.take().or(self.suite.memo.take());
        if !self.runs_suite() && report.gates.iter().all(|gate| gate.result.passes()) {
            let why = match self.state.commands().has(Purpose::Suite) {
                true => "it runs after the round, since `suite_at` is `round`",
                false => "no suite was given or found",
            };
            GateReport::new(Gate::Suite, GateResult::DoesNotApply, why).enter(&mut report.gates);
            report.notes.push(format!("it landed without the suite: {why}"));
            report.suite = None;
        }
        if report.passes() {
            self.queue.suspects = self.queue.suspects.saturating_sub(batch.size);
            self.land(batch, report)
        } else if batch.size > 1 {
            self.queue.suspects = batch.size;
            Ok(())
        } else {
            self.blame_first(report)
        }
    }

    fn land(&mut self, Batch { size, base, commit }: Batch, report: AdvanceReport) -> Result<()> {
        let Context { board, branch, .. } = self.cx;
        let mut batch: Vec<_> = self.queue.candidates.drain(..size).collect();
        let mended = self.suite.needs_mending(self.state)
            && match self.runs_suite() {
                true => held(&report.gates, Gate::Suite),
                false => self.suite.may_mend(self.state, &batch[0].ticket.card),
            };
        for candidate in &mut batch {
            let own = candidate.combined().cloned();
            self.add_gates(&mut candidate.ticket, &report)?;
            let stored = &mut candidate.ticket.stored;
            (stored.landing, stored.mended, stored.altered) = (own, mended, false);
            board.save_ticket(stored)?;
        }
        match branch.git.move_to(Branch::Run, Some(&base), &commit) {
            // Someone has committed on the run branch, so the tickets are tried on that.
            Err(Error::Conflict(_)) if branch.tip(self.state)? != base => {
                self.queue.candidates.splice(..0, batch);
                return Ok(());
            }
            moved => moved?,
        }
        if branch.is_shared(self.state) {
            let paths = branch.git.changed_paths(&base, &commit)?;
            Worktrees::of(branch, self.state).restore(&commit, &paths)?;
        }
        self.suite.obstacle.take_if(|_| mended);
        if let Some(suite) = report.suite {
            // Saved with the round: a crash before that only costs a run of the suite.
            self.state.record_suite(&commit, suite);
        }
        for stored in batch.into_iter().map(|candidate| candidate.ticket.stored) {
            self.outcomes.queue.close(stored.key);
            self.outcomes.tally.done += 1;
            if let Some(ticket) = board.kanban.ticket(stored.key)? {
                branch.mark_landed(&ticket, stored)?;
            }
        }
        self.suite.discover(self.cx, self.state, &commit)
    }

    fn blame_first(&mut self, report: AdvanceReport) -> Result<()> {
        let mut ticket = self.queue.remove(self.cx.supervisor.tasks, 0);
        self.add_gates(&mut ticket, &report)?;
        let stopped_at = report.gates.iter().find(|gate| !gate.result.passes());
        let saw_nothing = stopped_at.is_none_or(|gate| gate.result == GateResult::CouldNotRun);
        let outcome = match (saw_nothing, report.needs_person) {
            (true, _) => Outcome::Unverified,
            (false, true) => Outcome::Blocked,
            (false, false) => Outcome::Failed,
        };
        let own = &mut ticket.stored.report;
        (own.outcome, own.gate) = (outcome, stopped_at.map(|gate| gate.gate.clone()));
        if outcome == Outcome::Blocked {
            own.question.clone_from(&report.reason);
        }
        own.reasons = vec![report.reason];
        if report.needs_person || ticket.attempt() >= self.cx.job.options.attempts {
            self.outcomes.park(self.state, ticket, outcome)
        } else {
            self.outcomes.retry(self.state, ticket)
        }
    }

    fn add_gates(&self, ticket: &mut ActiveTicket, report: &AdvanceReport) -> Result<()> {
        for gate in &report.gates {
            // A gate that was left out of the job keeps the result that the ticket's lead gave it.
            let known = ticket.stored.report.gates.iter().any(|known| known.gate == gate.gate);
            if !(known && gate.result == GateResult::DoesNotApply) {
                let output = if gate.result.passes() { "" } else { &report.reason };
                ticket.add_gate(self.cx.board, gate.clone(), output)?;
            }
        }
        let own = &mut ticket.stored.report;
        add_new(&mut own.notes, report.notes.iter().cloned());
        add_new(&mut own.flaky, report.suite.iter().flat_map(|suite| suite.flaky.clone()));
        Ok(())
    }
}

fn held(gates: &[GateReport], gate: Gate) -> bool {
    gates.iter().any(|line| line.gate == gate && line.result == GateResult::Held)
}
