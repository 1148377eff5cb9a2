//! One round after another, until there is a reason to stop. What happens inside one is in
//! `round`. When no round is left, the `critic` may find more work, and the `synthesis` merges the
//! results of the plain flow.

mod critic;
mod synthesis;

use deepwork_sdk::Result;
use deepwork_sdk::jobs::Stop;
use deepwork_sdk::plan::Research;

use crate::board::dependencies::queue_unblocked;
use crate::branch::outside_changes::follow_rewrites;
use crate::context::Context;
use crate::host::{Lane, Ticket};
use crate::planning::{findings, planner};
use crate::round::{Round, Tally};
use crate::state::RunState;
use crate::suite::{SuiteCache, watch};
use crate::{start, text};

/// The rounds that this owner may still run. A resumed run starts with a new one.
struct RoundBudget {
    rounds: u32,
    used: u32,
    /// The round that a `Fix:` ticket gets past `max_rounds`.
    fix_round: bool,
    stalled: bool,
}

impl RoundBudget {
    fn is_spent(&self) -> bool {
        self.used >= self.rounds
    }

    /// The tickets of `queue` that get another round, or why none does.
    fn admit(&mut self, mut queue: Vec<Ticket>, state: &RunState) -> Result<Vec<Ticket>, Stop> {
        if queue.is_empty() {
            return Err(Stop::Dry);
        }
        if self.is_spent() {
            queue.retain(|ticket| self.fix_round && state.fix_tickets.contains_key(&ticket.key));
            if queue.is_empty() {
                return Err(Stop::OutOfRounds);
            }
            self.fix_round = false;
        } else if self.stalled {
            return Err(Stop::Stalled);
        }
        self.used += 1;
        Ok(queue)
    }
}

pub struct WorkLoop<'a> {
    pub cx: Context<'a>,
    pub state: &'a mut RunState,
    pub suite: &'a mut SuiteCache,
}

impl WorkLoop<'_> {
    pub fn run(mut self) -> Result<Stop> {
        let (cx, board) = (self.cx, self.cx.board);
        start::prepare_branch(cx, self.state, self.suite)?;
        self.suite.require_checkable(board.run, self.state, &board.items_in(Lane::Todo)?)?;
        if cx.job.options.plan_only {
            return Ok(Stop::Planned);
        }
        let mut budget = self.catch_up()?;
        let mut has_critic = cx.job.options.critic;
        let stop = loop {
            planner::follow_replans(cx, self.state)?;
            if let Some(stop) = cx.supervisor.interruption()? {
                return Ok(stop);
            }
            queue_unblocked(board)?;
            match budget.admit(board.items_in(Lane::Todo)?, self.state) {
                Ok(queue) => {
                    // The review of a quick ticket has held it to the whole goal.
                    let quick_ticket = self.state.quick_ticket;
                    let is_work = |ticket: &Ticket| {
                        !ticket.card().is(Research::Synthesize) && Some(ticket.key) != quick_ticket
                    };
                    self.state.critic_due |= has_critic && queue.iter().any(is_work);
                    budget.stalled = !self.round(&queue, budget.is_spent())? && budget.used > 1;
                }
                Err(_) if has_critic && self.state.critic_due => {
                    has_critic = false;
                    critic::consult(cx, self.state)?;
                    budget.stalled &= findings::file(cx, self.state)?.new == 0;
                }
                Err(stop) => break stop,
            }
        };
        if let Some(key) = synthesis::file(cx, self.state)? {
            Round::run(cx, self.state, self.suite, board.kanban.ticket(key)?.as_slice(), true)?;
        }
        if let Some(stop) = cx.supervisor.interruption()?.filter(|_| cx.supervisor.must_stop()) {
            return Ok(stop);
        }
        Ok(if stop == Stop::Dry && board.all_done(self.state)? { Stop::Done } else { stop })
    }

    /// Does what an earlier owner may have left undone after its last round.
    fn catch_up(&mut self) -> Result<RoundBudget> {
        findings::file(self.cx, self.state)?;
        queue_unblocked(self.cx.board)?;
        let queue = self.cx.board.items_in(Lane::Todo)?;
        if queue.is_empty() {
            watch::check_tip(self.cx, self.suite, self.state)?;
        }
        let surveys = queue.iter().any(|ticket| ticket.card().is(Research::Discover));
        let rounds = self.cx.job.options.max_rounds.saturating_add(surveys.into());
        Ok(RoundBudget { rounds, used: 0, fix_round: true, stalled: false })
    }

    /// Runs a round and what follows from it. Returns whether it finished or created anything.
    fn round(&mut self, queue: &[Ticket], last: bool) -> Result<bool> {
        let (cx, board) = (self.cx, self.cx.board);
        // People may have queued a ticket that changes files.
        let cards: Vec<_> = queue.iter().map(Ticket::card).collect();
        self.state.choose_flow(&cx.job.options.flow, &cards);
        start::prepare_branch(cx, self.state, self.suite)?;
        self.suite.require_checkable(board.run, self.state, queue)?;
        follow_rewrites(cx.branch, self.state)?;
        self.state.round += 1;
        board.save(self.state)?;
        let number = self.state.round;
        board.user.say(&format!("round {number}: {}", text::count(queue.len(), "ticket")));

        let Tally { done, retried, parked } = Round::run(cx, self.state, self.suite, queue, last)?;
        let findings::Filed { new, loose } = findings::file(cx, self.state)?;
        let fix = !cx.supervisor.must_stop() && watch::check_tip(cx, self.suite, self.state)?;

        let (new, cost) = (new + usize::from(fix), text::cost(&cx.supervisor.tasks.cost()?));
        let counts =
            format!("{done} done, {retried} retried, {parked} parked, {new} new, {loose} loose");
        board.announce(self.state, &format!("round {number}: {counts}, cost {cost}"))?;
        let is_new = |ticket: &Ticket| queue.iter().all(|queued| queued.key != ticket.key);
        Ok(done > 0 || board.items_in(Lane::Todo)?.iter().any(is_new))
    }
}
