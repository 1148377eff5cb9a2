//! One round: works a queue of tickets, each until it is done or parked.
//!
//! This file has the loop that waits for children. `dispatch` starts the lead of each ticket that
//! the `queue` has ready and that has no `overlap` with a running one. `landing` decides whether a
//! proved commit goes on the run branch. `outcomes` moves an `active` ticket on when it has ended.

mod active;
mod dispatch;
mod landing;
mod outcomes;
mod overlap;
mod queue;

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{GateResult, Outcome, TicketReport};
use deepwork_sdk::options::Schedule;

use crate::branch::Worktrees;
use crate::context::Context;
use crate::host::{ChildId, Ending, Ticket};
use crate::planning::planner;
use crate::start::{prepare_branch, prepare_worktree};
use crate::state::RunState;
use crate::suite::SuiteCache;
use crate::supervisor::{LONG_WAIT_MS, answer};
use active::ActiveTicket;
use dispatch::{Dispatcher, Started};
use landing::{Landing, MergeQueue};
use outcomes::Outcomes;
pub use outcomes::Tally;
use queue::Queue;

pub struct Round<'a, 'host> {
    cx: Context<'host>,
    state: &'a mut RunState,
    suite: &'a mut SuiteCache,
    outcomes: Outcomes<'host>,
    /// The tickets whose leads are at work.
    working: Vec<(ChildId, ActiveTicket)>,
    merge_queue: MergeQueue,
    /// Whether a ticket starts only when the one before has landed: so that it builds on that, or
    /// since hooks in a shared worktree would see, and might rewrite, other tickets' files.
    one_at_a_time: bool,
}

impl<'host> Round<'_, 'host> {
    /// Works through `tickets`. Those that are cut short stay in progress.
    pub fn run(
        cx: Context,
        state: &mut RunState,
        suite: &mut SuiteCache,
        tickets: &[Ticket],
        is_last: bool,
    ) -> Result<Tally> {
        let (options, branch, shared) = (&cx.job.options, cx.branch, cx.branch.is_shared(state));
        prepare_worktree(cx, state)?;
        let chains_first = options.schedule == Schedule::Eager && options.concurrency > 1;
        let queue = Queue::new(tickets, chains_first);
        let outcomes = Outcomes { branch, queue, is_last, tally: Tally::default() };
        let one_at_a_time = options.concurrency <= 1 || shared && branch.git.has_hooks()?;
        let (working, merge_queue) = Default::default();
        let mut round = Round { cx, state, suite, outcomes, working, merge_queue, one_at_a_time };
        let result = round.drive();
        result.and(round.stop_children()).map(|()| round.outcomes.tally)
    }

    fn dispatcher(&mut self) -> Dispatcher<'_, 'host> {
        let Self { cx, state, suite, outcomes, merge_queue, .. } = self;
        Dispatcher { cx: *cx, state, suite, outcomes, merge_queue }
    }

    fn advance_landing(&mut self) -> Result<()> {
        let Self { cx, state, suite, outcomes, merge_queue, .. } = self;
        Landing { cx: *cx, state, suite, outcomes, queue: merge_queue }.advance()
    }

    fn drive(&mut self) -> Result<()> {
        let supervisor = self.cx.supervisor;
        let waves = self.cx.job.options.schedule == Schedule::Waves;
        while !supervisor.must_stop() {
            let paused_ms = supervisor.tasks.paused_ms();
            if paused_ms == 0 && (!waves || self.is_idle()) {
                self.fill_slots()?;
                if waves && !self.working.is_empty() {
                    self.await_wave()?;
                }
            }
            if self.is_idle() {
                let is_empty = self.outcomes.queue.waiting().next().is_none();
                if is_empty || supervisor.interruption()?.is_some() {
                    break;
                }
                if paused_ms == 0 {
                    self.dispatcher().break_deadlock()?;
                    continue;
                }
            }
            let timeout_ms = if paused_ms > 0 { paused_ms } else { LONG_WAIT_MS };
            let ended = supervisor.tasks.wait(&self.children(), timeout_ms);
            // First, so that a replan sees the ticket as the user saw it: running.
            planner::follow_replans(self.cx, self.state)?;
            // A replan may have made a dev run of a plain one.
            prepare_branch(self.cx, self.state, self.suite)?;
            let Some((child, ending)) = ended else { continue };
            match self.take_working(child) {
                Some(ticket) => self.lead_ended(ticket, ending)?,
                None => self.merge_queue.check_ended(child, ending),
            }
            self.advance_landing()?;
        }
        Ok(())
    }

    fn fill_slots(&mut self) -> Result<()> {
        while self.has_free_slot()
            && let Some(key) = self.dispatcher().next()
            && self.cx.supervisor.interruption()?.is_none()
        {
            match self.dispatcher().start(key)? {
                Started::Lead(ticket, child) => self.working.push((child, ticket)),
                Started::NoLead(ticket, ending) => self.lead_ended(ticket, ending)?,
                Started::AlreadyProved(ticket, report) => {
                    self.take_report(ticket, *report)?;
                    self.advance_landing()?;
                }
                Started::No => {}
            }
        }
        Ok(())
    }

    fn is_idle(&self) -> bool {
        self.working.is_empty() && self.merge_queue.candidates.is_empty()
    }

    /// A ticket that lands gives up its slot, unless landings have fallen behind.
    fn has_free_slot(&self) -> bool {
        let slots = self.cx.job.options.concurrency.max(1) as usize;
        let alone = !self.one_at_a_time || self.is_idle();
        alone && self.working.len() < slots && self.merge_queue.candidates.len() <= slots
    }

    fn children(&self) -> Vec<ChildId> {
        self.merge_queue.checks().chain(self.working.iter().map(|(child, _)| *child)).collect()
    }

    fn await_wave(&self) -> Result<()> {
        let tickets = self.working.iter().map(|(_, ticket)| ticket);
        let names: Vec<_> = tickets.clone().map(|ticket| ticket.stored.ending_name()).collect();
        let longest = tickets.map(|it| it.deadline_ms(&self.cx.job.options, self.state)).max();
        self.cx.supervisor.tasks.barrier(&names, longest.unwrap_or_default())
    }

    fn take_working(&mut self, child: ChildId) -> Option<ActiveTicket> {
        self.working.extract_if(.., |(it, _)| *it == child).next().map(|(_, ticket)| ticket)
    }

    fn stop_children(&mut self) -> Result<()> {
        let mut stuck = self.children();
        stuck.retain(|child| self.cx.supervisor.tasks.stop(*child) == Ending::Stuck);
        stuck.into_iter().try_for_each(|child| {
            self.take_working(child).map_or(Ok(()), |ticket| self.lead_ended(ticket, Ending::Stuck))
        })
    }

    fn lead_ended(&mut self, ticket: ActiveTicket, ending: Ending) -> Result<()> {
        let unanswered = match ending {
            Ending::Stuck => Outcome::Stuck,
            Ending::Stopped => Outcome::Unfinished,
            _ => Outcome::Failed,
        };
        let report = answer(ending).unwrap_or_else(|cause| TicketReport {
            outcome: unanswered,
            reasons: vec![format!("the lead gave no result: {cause}")],
            ..TicketReport::default()
        });
        self.take_report(ticket, report)
    }

    /// A proved commit joins the merge queue. Any other report ends its ticket's turn.
    fn take_report(&mut self, mut ticket: ActiveTicket, mut report: TicketReport) -> Result<()> {
        let Self { cx: Context { board, branch, supervisor, .. }, state, outcomes, .. } = self;
        Worktrees::of(*branch, state).keep_rejected(ticket.key(), &report)?;
        if let Some(cause) = report.halted.take() {
            // A spent budget lets the other tickets' paid attempts finish.
            match supervisor.over_budget()? {
                true => report.reasons = vec![cause],
                false => _ = supervisor.halted.set(cause),
            }
            report.outcome = Outcome::Unfinished;
        }
        let (outcome, commit) = (report.outcome, report.commit.take());
        let interrupted = outcome == Outcome::Failed && board.user.stop_requested();
        if interrupted || outcome == Outcome::Unfinished && supervisor.must_stop() {
            // It stays in progress, to be parked with all else that the run's end cuts short.
            outcomes.queue.close(ticket.key());
            return Ok(());
        }
        ticket.stored.replace_report(report);
        if !outcome.passes() {
            return outcomes.park(state, ticket, outcome);
        }
        if ticket.is_stale(*board)? {
            return outcomes.send_back_stale(state, ticket);
        }
        let Some(base) = ticket.stored.base.clone() else { return outcomes.complete(ticket) };
        let Some(commit) = commit else {
            let reasons = vec!["the lead gave no commit to land".into()];
            return outcomes.reject_landing(state, ticket, GateResult::CouldNotRun, reasons);
        };
        // The next ticket can have its worktree while it waits to land. One that holds what git
        // cannot store stays until the ticket has landed.
        if !branch.is_shared(state) {
            let _ = outcomes.shelve(state, &ticket);
        }
        // Its lead reads the card at each attempt, so it may have gained `Drops:` since.
        if let Some(current) = board.kanban.ticket(ticket.key())? {
            ticket.card.drops = current.card().drops;
        }
        self.merge_queue.push(ticket, base, commit);
        Ok(())
    }
}
