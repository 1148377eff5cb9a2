//! Finds the ticket that is to start next, and starts its lead.

use deepwork_sdk::Result;
use deepwork_sdk::ids::Key;
use deepwork_sdk::jobs::{Input, LeadJob, Outcome, TicketJob, TicketReport};
use deepwork_sdk::plan::{Card, Tier};

use super::active::ActiveTicket;
use super::landing::MergeQueue;
use super::outcomes::Outcomes;
use super::overlap;
use crate::board::dependencies::{Readiness, readiness};
use crate::branch::{Worktrees, ticket_suffix};
use crate::context::Context;
use crate::host::{Branch, ChildId, Edit, Ending, Lane, Role, Spawn, Ticket, Workdir};
use crate::state::{RunState, TicketState};
use crate::suite::SuiteCache;

/// What came of trying to start a ticket.
pub enum Started {
    /// It turned out to have moved, to have landed or not to be ready.
    No,
    Lead(ActiveTicket, ChildId),
    NoLead(ActiveTicket, Ending),
    /// A lead proved this very card, just before the run was cut short.
    AlreadyProved(ActiveTicket, Box<TicketReport>),
}

pub struct Dispatcher<'a, 'host> {
    pub cx: Context<'a>,
    pub state: &'a RunState,
    pub suite: &'a SuiteCache,
    pub merge_queue: &'a MergeQueue,
    pub outcomes: &'a mut Outcomes<'host>,
}

impl Dispatcher<'_, '_> {
    pub fn next(&self) -> Option<Key> {
        let one_folder = self.cx.branch.is_shared(self.state) || !self.state.is_dev();
        let (queue, held) = (&self.outcomes.queue, self.held());
        queue.next(&|key, card| {
            let mut writers = queue.active().filter(|(_, it)| one_folder && it.tier == Tier::Impl);
            let mut landing = self.merge_queue.candidates.iter().map(|next| &next.ticket.card);
            card.tier == Tier::Worker
                || !(held.contains(&key)
                    || writers.any(|(_, other)| overlap::clash(card, other))
                    // To wait for a landing costs one run of the suite, and a conflict a round.
                    || landing.any(|other| overlap::share_a_file(card, other)))
        })
    }

    /// The tickets that wait until the project's commands can run.
    fn held(&self) -> Vec<Key> {
        if !self.suite.needs_mending(self.state) {
            return Vec::new();
        }
        self.outcomes.queue.held_back_for(&|card| self.suite.may_mend(self.state, card))
    }

    /// With nothing under way and nothing ready, tickets are held, and go to a later round, or
    /// they wait for each other.
    pub fn break_deadlock(&mut self) -> Result<()> {
        if let held @ [_, ..] = &*self.held() {
            held.iter().for_each(|key| self.outcomes.queue.close(*key));
            return Ok(());
        }
        // A person may have mended it since the cards were read.
        for key in self.outcomes.queue.waiting().collect::<Vec<_>>() {
            self.read_again(key)?;
        }
        let Some(cycle) = self.outcomes.queue.cycle() else { return Ok(()) };
        let path: Vec<_> = cycle.iter().chain(cycle.first()).map(Key::to_string).collect();
        let cause = format!("its dependencies form a cycle: {}", path.join(" → "));
        cycle.iter().try_for_each(|key| self.outcomes.block(*key, cause.clone(), false))
    }

    /// The ticket as it is now, unless a person has moved or deleted it.
    fn read_again(&mut self, key: Key) -> Result<Option<Ticket>> {
        let ticket = self.cx.board.kanban.ticket(key)?.filter(|ticket| ticket.is_in(Lane::Todo));
        match &ticket {
            Some(ticket) => self.outcomes.queue.update(ticket),
            None => self.outcomes.queue.close(key),
        }
        Ok(ticket)
    }

    pub fn start(&mut self, key: Key) -> Result<Started> {
        let Some(ticket) = self.read_again(key)?.filter(|_| self.next() == Some(key)) else {
            return Ok(Started::No);
        };
        let (card, stored) = (ticket.card(), self.cx.board.ticket_state(key)?);
        let parse = if self.state.commits(&card) { Card::parse_dev } else { Card::parse };
        if self.cx.branch.has_landed(self.state, &stored)? {
            self.outcomes.queue.close(key);
            self.outcomes.tally.done += 1;
            self.cx.branch.mark_landed(&ticket, stored)?;
        } else if let Err(error) = parse(&ticket.title, &ticket.description) {
            self.outcomes.block(key, error.to_string(), false)?;
        } else {
            match readiness(self.cx.board, &card)? {
                Readiness::Ready(inputs) => return self.claim(&ticket, stored, inputs),
                Readiness::Blocked(cause) => self.outcomes.block(key, cause, true)?,
                Readiness::Later => self.outcomes.queue.close(key),
            }
        }
        Ok(Started::No)
    }

    fn claim(&mut self, ticket: &Ticket, was: TicketState, inputs: Vec<Input>) -> Result<Started> {
        let (card, mut stored) = (ticket.card(), was);
        let (board, key, assignee) = (self.cx.board, ticket.key, &ticket.assignee);
        let same_card = stored.dispatched_card.as_ref() == Some(&ticket.description);
        let report = if same_card { board.unhandled_report(&stored)? } else { None };
        let proof = report.filter(|report| report.outcome.passes());
        let mut edit = Edit::moving(Lane::InProgress, None).only_from(Lane::Todo);
        edit.pending = Some(false);
        (stored.started_in, stored.awaits_dependency) = (Some(self.state.round), false);
        if ticket.assigned_tier().is_none() && stored.told_assignee != *assignee {
            stored.told_assignee.clone_from(assignee);
            edit = edit.saying(format!(
                "the assignee \"{assignee}\" is no tier, so this ticket gets the {} tier, which \
                 fits its card",
                card.tier
            ));
        }
        if proof.is_none() {
            stored.dispatches += 1;
            stored.dispatched_card = Some(ticket.description.clone());
            let tip = self.state.commits(&card).then(|| self.cx.branch.tip(self.state));
            stored.base = tip.transpose()?;
        }
        if !board.try_apply(key, edit.storing(stored.document()?))? {
            self.outcomes.queue.close(key);
            return Ok(Started::No);
        }
        let mut active = ActiveTicket { card, stored, retry: self.outcomes.queue.activate(key) };
        if let Some(report) = proof {
            return Ok(Started::AlreadyProved(active, Box::new(report)));
        }
        board.user.say(&format!("{key} started: {}", ticket.title));
        Ok(match self.spawn_lead(&mut active, inputs) {
            Ok(child) => Started::Lead(active, child),
            Err(error) => Started::NoLead(active, Ending::Failed(error.message().into())),
        })
    }

    fn spawn_lead(&self, ticket: &mut ActiveTicket, inputs: Vec<Input>) -> Result<ChildId> {
        let Self { cx, state, .. } = *self;
        Worktrees::of(cx.branch, state).prepare(&mut ticket.stored, &ticket.card.files)?;
        ticket.stored.round = state.round;
        let suffix = ticket_suffix(ticket.key());
        let reads_branch = state.is_dev() && ticket.stored.base.is_none();
        let tip = reads_branch.then(|| cx.branch.tip(state)).transpose()?;
        let workdir = match &tip {
            Some(tip) => Workdir::Checkout(tip),
            None if cx.branch.is_shared(state) => Workdir::Worktree(Branch::Run),
            None if state.is_dev() => Workdir::Worktree(Branch::Side(&suffix)),
            None => Workdir::Folder,
        };
        let job = LeadJob::Ticket(Box::new(self.job(ticket, inputs)));
        cx.supervisor.tasks.spawn(Spawn {
            read_only: ticket.card.tier == Tier::Worker,
            deadline_ms: Some(ticket.deadline_ms(&cx.job.options, state)),
            record_as: Some(ticket.stored.ending_name()),
            ..Spawn::new(Role::Lead, &job, ticket.key(), workdir)?
        })
    }

    fn job(&self, ticket: &ActiveTicket, inputs: Vec<Input>) -> TicketJob {
        let (Self { cx, state, .. }, ActiveTicket { card, stored, retry }) = (self, ticket);
        let others = cx.branch.is_shared(state).then(|| self.outcomes.queue.files_but(stored.key));
        // What kept a ticket from starting says nothing about its work.
        let was_tried =
            stored.report.outcome != Outcome::Blocked || !stored.report.question.is_empty();
        TicketJob {
            tier: card.tier,
            quick: state.quick_ticket == Some(stored.key),
            base: stored.base.clone(),
            mends: self.suite.needs_mending(state) && state.commits(card),
            attempts_used: retry.attempts_used,
            to_recheck: retry.to_recheck.clone(),
            reasons: if was_tried { stored.reasons() } else { Vec::new() },
            earlier_work: stored.earlier_work.clone(),
            others_files: others.unwrap_or_default(),
            inputs,
            fixes: state.fix_tickets.get(&stored.key).cloned(),
            ..cx.ticket_job(state)
        }
    }
}
