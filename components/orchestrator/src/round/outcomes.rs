//! The ways in which a ticket's turn ends without a landing: it is done, parked or sent back.

use deepwork_sdk::Result;
use deepwork_sdk::documents::{Status, Work};
use deepwork_sdk::ids::Key;
use deepwork_sdk::jobs::{Gate, GateReport, GateResult, Outcome, TicketReport};
use deepwork_sdk::plan::Research;

use super::active::{ActiveTicket, Retry};
use super::queue::Queue;
use crate::branch::{RunBranch, Worktrees};
use crate::host::{Edit, Lane};
use crate::state::RunState;
use crate::text;

/// Each costs a round of checks, and someone may be editing without end.
const MOST_RECHECKS: u32 = 3;

/// How a round's tickets ended.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub done: usize,
    pub retried: usize,
    pub parked: usize,
}

/// Keeps the board, the round's queue and its tally in step.
pub struct Outcomes<'a> {
    pub branch: RunBranch<'a>,
    pub queue: Queue,
    /// Whether no round is left for a ticket that fails.
    pub is_last: bool,
    pub tally: Tally,
}

impl Outcomes<'_> {
    /// A ticket with no commit is done as soon as it is checked.
    pub fn complete(&mut self, ticket: ActiveTicket) -> Result<()> {
        let TicketReport { outcome, summary, .. } = &ticket.stored.report;
        let remark = format!("{outcome}: {}", text::clip(summary.trim(), 4_000));
        let edit = Edit::moving(Lane::Done, Some(*outcome));
        let moved = self.conclude(ticket, edit, remark.trim_end_matches([':', ' ']))?;
        self.tally.done += usize::from(moved);
        Ok(())
    }

    /// Queues a failed ticket for the next round, or leaves one to a person. Its work is kept.
    pub fn park(&mut self, state: &RunState, ticket: ActiveTicket, outcome: Outcome) -> Result<()> {
        // A stuck ticket keeps a worktree of its own, in which its processes may still be at work.
        if outcome != Outcome::Stuck || self.branch.is_shared(state) {
            self.shelve(state, &ticket)?;
        }
        let once_only = ticket.card.is(Research::Synthesize);
        let retries = outcome == Outcome::Failed && !self.is_last && !once_only;
        let (lane, next) =
            if retries { (Lane::Todo, ", to be tried again") } else { (Lane::Backlog, "") };
        let gate = ticket.stored.report.gate.as_ref().map(|gate| format!(" at `{gate}`"));
        let reasons = text::bullets(&ticket.stored.reasons());
        let remark = format!("{outcome}{}{next}{reasons}", gate.unwrap_or_default());
        if self.conclude(ticket, Edit::moving(lane, Some(outcome)), &remark)? {
            *(if retries { &mut self.tally.retried } else { &mut self.tally.parked }) += 1;
        }
        Ok(())
    }

    /// Parks a ticket that cannot start.
    pub fn block(&mut self, key: Key, cause: String, awaits_dependency: bool) -> Result<()> {
        self.queue.close(key);
        let (board, remark) = (self.branch.board, format!("blocked: {cause}"));
        let (mut stored, outcome) = (board.ticket_state(key)?, Outcome::Blocked);
        stored.awaits_dependency = awaits_dependency;
        stored.replace_report(TicketReport { outcome, reasons: vec![cause], ..Default::default() });
        let edit = Edit::moving(Lane::Backlog, Some(outcome)).only_from(Lane::Todo).saying(&remark);
        if board.try_apply(key, edit.storing(stored.document()?))? {
            board.user.say(&format!("{key} {remark}"));
            self.tally.parked += 1;
        }
        Ok(())
    }

    /// Fails a proved ticket at the Land gate.
    pub fn reject_landing(
        &mut self,
        state: &RunState,
        mut ticket: ActiveTicket,
        result: GateResult,
        reasons: Vec<String>,
    ) -> Result<()> {
        if self.branch.board.user.stop_requested() {
            self.queue.close(ticket.key());
            return Ok(());
        }
        let gate = GateReport::new(Gate::Land, result, reasons.first().map_or("", |first| first));
        ticket.add_gate(self.branch.board, gate, &reasons.join("\n"))?;
        let own = &mut ticket.stored.report;
        (own.outcome, own.gate, own.reasons) = (Outcome::Failed, Some(Gate::Land), reasons);
        self.park(state, ticket, Outcome::Failed)
    }

    /// Has proved work checked again, against a card that has changed.
    pub fn send_back_stale(&mut self, state: &RunState, mut ticket: ActiveTicket) -> Result<()> {
        // The same attempt is checked again, so none is spent.
        let attempts_used = ticket.attempt() - 1;
        let (rechecks, report) = (ticket.retry.rechecks + 1, &mut ticket.stored.report);
        (report.outcome, report.gate, report.reasons) = (Outcome::Unverified, None, Vec::new());
        if rechecks > MOST_RECHECKS {
            report.reasons.push(format!(
                "its card or comments changed during each of {rechecks} checks; move it to `todo` \
                 once they are final"
            ));
            return self.park(state, ticket, Outcome::Unverified);
        }
        let TicketReport { summary, result, extra_files, .. } = report.clone();
        let work = Work { status: Status::Done, summary, result, extra_files, ..Work::default() };
        ticket.retry = Retry { attempts_used, to_recheck: Some(work), rechecks };
        self.send_back(state, ticket, "to be checked again: its card or comments have changed")
    }

    /// Gives a ticket whose report says what is wrong another attempt.
    pub fn retry(&mut self, state: &RunState, mut ticket: ActiveTicket) -> Result<()> {
        let attempts_used = ticket.attempt();
        let gate = ticket.stored.report.gate.as_ref().unwrap_or(&Gate::Land);
        let reasons = text::bullets(&ticket.stored.reasons());
        let remark = format!("sent back: the {gate} gate stopped attempt {attempts_used}{reasons}");
        ticket.retry = Retry { attempts_used, to_recheck: None, ..ticket.retry };
        self.send_back(state, ticket, &remark)
    }

    fn send_back(&mut self, state: &RunState, mut ticket: ActiveTicket, why: &str) -> Result<()> {
        self.shelve(state, &ticket)?;
        let (key, retry) = (ticket.key(), std::mem::take(&mut ticket.retry));
        if self.conclude(ticket, Edit::moving(Lane::Todo, None), why)? {
            self.queue.requeue(key, retry);
        }
        Ok(())
    }

    /// Puts its work on its own branch, and frees its worktree.
    pub fn shelve(&self, state: &RunState, ticket: &ActiveTicket) -> Result<()> {
        if ticket.stored.base.is_none() {
            return Ok(());
        }
        let others = self.queue.active().filter(|(key, _)| *key != ticket.key());
        let others: Vec<_> = others.flat_map(|(_, card)| card.files.clone()).collect();
        Worktrees::of(self.branch, state).shelve(ticket.key(), &ticket.card.files, &others)
    }

    /// Stores the ticket's move and its result at once. Returns false, and leaves the ticket where
    /// it is, if a person has moved or deleted it.
    fn conclude(&mut self, mut ticket: ActiveTicket, edit: Edit, remark: &str) -> Result<bool> {
        let (board, key) = (self.branch.board, ticket.key());
        ticket.stored.dispatched_card = None;
        self.queue.close(key);
        let edit = edit.only_from(Lane::InProgress).saying(remark);
        let applied = board.try_apply(key, edit.storing(ticket.stored.document()?))?;
        if applied {
            let remark = remark.replacen("\n- ", ": ", 1);
            let first_line = remark.lines().next().unwrap_or_default();
            board.user.say(&format!("{key} {}", text::line(first_line, 200)));
        } else {
            board.save_ticket(&ticket.stored)?;
            board.user.say(&format!("{key} was moved or deleted meanwhile, and is left so"));
        }
        Ok(applied)
    }
}
