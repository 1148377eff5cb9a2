//! Finds the tickets that are ready, and starts their leads.

use deepwork_sdk::Result;
use deepwork_sdk::card::CardError;
use deepwork_sdk::jobs::{Input, LeadJob, Outcome, TicketJob, TicketReport};
use deepwork_sdk::plan::{Card, Kind, Tier};

use super::landing::Candidate;
use super::{Flight, Round, sharing};
use crate::dependencies::Readiness;
use crate::effects::{Branch, ChildId, Edit, Ending, Lane, Place, Role, Spawn, Ticket};
use crate::filing::{Special, assigned_tier, card_of};
use crate::memory::Record;
use crate::workspace::suffix;

impl Round<'_, '_> {
    pub(super) fn fill_slots(&mut self) -> Result<()> {
        while self.has_free_slot() {
            match self.next().map(str::to_owned) {
                Some(key) if self.run.interruption()?.is_none() => self.consider(&key)?,
                _ => break,
            }
        }
        Ok(())
    }

    /// With nothing under way and nothing ready, tickets wait for each other.
    pub(super) fn block_cycle(&mut self) -> Result<()> {
        // A person may have mended it since the cards were read.
        for key in self.queue.waiting().map(str::to_owned).collect::<Vec<_>>() {
            self.read_again(&key)?;
        }
        let Some(cycle) = self.queue.cycle() else { return Ok(()) };
        let cause = format!("its dependencies form a cycle: {} → {}", cycle.join(" → "), cycle[0]);
        cycle.iter().try_for_each(|key| self.block(key, cause.clone(), false))
    }

    fn next(&self) -> Option<&str> {
        let one_folder = self.run.shares_worktree() || !self.run.is_dev();
        let held = self.held();
        self.queue.next(&|key, card| {
            let clashes = |flight: &Flight| {
                one_folder && flight.card.tier == Tier::Impl && sharing::clash(card, &flight.card)
            };
            // To wait for a landing costs one run of the suite, and a conflict a whole round.
            let overtakes = |next: &Candidate| sharing::share_a_file(card, &next.flight.card);
            card.tier == Tier::Worker
                || !(held.iter().any(|held| held == key)
                    || self.flights().any(clashes)
                    || self.landing.iter().any(overtakes))
        })
    }

    /// The tickets that wait until the project's commands can run.
    fn held(&self) -> Vec<String> {
        if !self.run.mending() {
            return Vec::new();
        }
        self.queue.held_back_for(&|card| self.run.may_mend(card))
    }

    /// With nothing under way, leaves these to a later round. Returns whether there are any.
    pub(super) fn put_off_held(&mut self) -> bool {
        let held = self.held();
        held.iter().for_each(|key| self.queue.settle(key));
        !held.is_empty()
    }

    /// The ticket as it is now, unless a person has moved or deleted it.
    fn read_again(&mut self, key: &str) -> Result<Option<Ticket>> {
        let ticket = self.run.host.ticket(key)?.filter(|ticket| ticket.is_in(Lane::Todo));
        match &ticket {
            Some(ticket) => self.queue.update(ticket),
            None => self.queue.settle(key),
        }
        Ok(ticket)
    }

    fn consider(&mut self, key: &str) -> Result<()> {
        let Some(ticket) = self.read_again(key)?.filter(|_| self.next() == Some(key)) else {
            return Ok(());
        };
        let record = Record::load(self.run.host, key)?;
        if let Some(commit) = self.run.landed_commit(&record)? {
            self.queue.settle(key);
            self.tally.done += 1;
            return self.run.mark_landed(&ticket, record, commit);
        }
        let card = match self.read_card(&ticket) {
            Ok(card) => card,
            Err(error) => return self.block(key, error.to_string(), false),
        };
        match self.run.readiness(&card)? {
            Readiness::Ready(inputs) => {
                let back = self.take_return(key);
                self.start(&ticket, Flight { key: key.into(), card, record, back }, inputs)
            }
            Readiness::Blocked(cause) => self.block(key, cause, true),
            Readiness::Later => {
                self.queue.settle(key);
                Ok(())
            }
        }
    }

    fn read_card(&self, ticket: &Ticket) -> Result<Card, CardError> {
        let card = card_of(ticket);
        let parse = if self.run.commits(&card) { Card::parse_dev } else { Card::parse };
        parse(&ticket.title, &ticket.description).map(|_| card)
    }

    fn start(&mut self, ticket: &Ticket, mut flight: Flight, inputs: Vec<Input>) -> Result<()> {
        let proof = self.earlier_proof(ticket, &flight.record)?;
        let mut edit = Edit::moving(Lane::InProgress, None).only_from(Lane::Todo);
        let record = &mut flight.record;
        record.awaits_dependency = false;
        if assigned_tier(&ticket.assignee).is_none() && record.told_assignee != ticket.assignee {
            record.told_assignee.clone_from(&ticket.assignee);
            let (assignee, tier) = (&ticket.assignee, flight.card.tier.name());
            edit = edit.saying(format!(
                "the assignee \"{assignee}\" is no tier, so this ticket gets the {tier} tier, which fits its card"
            ));
        }
        if proof.is_none() {
            record.dispatches += 1;
            record.dispatched_card = Some(ticket.description.clone());
            record.base = self.run.commits(&flight.card).then(|| self.run.tip()).transpose()?;
        }
        let edit =
            Edit { state: Some(record.document(&flight.key)?), pending: Some(false), ..edit };
        if !self.run.try_apply(&flight.key, edit)? {
            self.queue.settle(&flight.key);
            return Ok(());
        }
        self.queue.start(&flight.key);
        if let Some(report) = proof {
            self.settle(flight, report)?;
            return self.advance_landings();
        }
        self.run.host.say(&format!("{} started: {}", flight.key, ticket.title));
        match self.spawn_lead(ticket, &mut flight, inputs) {
            Ok(child) => {
                self.working.push((child, flight));
                Ok(())
            }
            Err(error) => self.lead_ended(flight, Ending::Failed(error.message().to_owned())),
        }
    }

    /// The report of a lead that proved this very card, just before the run was cut short.
    fn earlier_proof(&self, ticket: &Ticket, record: &Record) -> Result<Option<TicketReport>> {
        if record.dispatched_card.as_ref() != Some(&ticket.description) {
            return Ok(None);
        }
        let report = record.unsettled_report(self.run.host, &ticket.key)?;
        Ok(report.filter(|report| matches!(report.outcome, Outcome::Verified | Outcome::Accepted)))
    }

    fn spawn_lead(
        &self,
        ticket: &Ticket,
        flight: &mut Flight,
        inputs: Vec<Input>,
    ) -> Result<ChildId> {
        let run = &*self.run;
        if let Some(base) = flight.record.base.clone() {
            run.set_out(&flight.key, &flight.card.files, &mut flight.record, &base)?;
        }
        flight.record.round = run.progress.round;
        let suffix = suffix(&flight.key);
        let reads_branch = run.is_dev() && flight.record.base.is_none();
        let tip = reads_branch.then(|| run.tip()).transpose()?;
        let place = match &tip {
            Some(tip) => Place::Checkout(tip),
            None if run.shares_worktree() => Place::Worktree(Branch::Run),
            None if run.is_dev() => Place::Worktree(Branch::Side(&suffix)),
            None => Place::Folder,
        };
        let job = serde_json::to_string(&LeadJob::Ticket(Box::new(
            self.ticket_job(ticket, flight, inputs),
        )))?;
        run.host.spawn(Spawn {
            read_only: flight.card.tier == Tier::Worker,
            deadline_ms: Some(self.deadline_ms(&flight.card)),
            record_as: Some(flight.record.ending_name(&flight.key)),
            ..Spawn::new(Role::Lead, job, &flight.key, place)
        })
    }

    fn ticket_job(&self, ticket: &Ticket, flight: &Flight, inputs: Vec<Input>) -> TicketJob {
        let Flight { key, card, record, back } = flight;
        let (job, progress) = (&self.run.job, &self.run.progress);
        let shares = self.run.shares_worktree();
        // What kept a ticket from starting says nothing about its work.
        let was_tried =
            record.report.outcome != Outcome::Blocked || !record.report.question.is_empty();
        TicketJob {
            goal: job.goal.clone(),
            design: progress.design.clone(),
            flow: progress.flow.clone(),
            tier: card.tier,
            options: job.options.clone(),
            commands: self.run.commands(),
            round: progress.round.max(1),
            base: record.base.clone().map(deepwork_sdk::ids::CommitId),
            origin: self
                .run
                .base()
                .filter(|_| self.run.is_dev())
                .map(|id| deepwork_sdk::ids::CommitId(id.into())),
            mends: self.run.mending() && self.run.commits(card),
            attempts_used: back.attempts_used,
            to_recheck: back.to_recheck.clone(),
            reasons: if was_tried { record.reasons() } else { Vec::new() },
            earlier_work: record.earlier_work.clone().map(deepwork_sdk::ids::BranchName),
            others_files: if shares { self.queue.files_but(key) } else { Vec::new() },
            inputs,
            fixes: progress.fixed_by(ticket).map(<[_]>::to_vec),
            ..TicketJob::default()
        }
    }

    /// Phases × attempts × (`deadline_min` + 2). A commit's gates count as a phase.
    pub(super) fn deadline_ms(&self, card: &Card) -> u64 {
        let options = &self.run.job.options;
        let tests_then_code = self.run.commits(card) && card.kind == Kind::Feature;
        let checked = options.verify && !Special::Discover.fits(card);
        let phases = 1 + [tests_then_code, self.run.commits(card), checked]
            .map(u32::from)
            .iter()
            .sum::<u32>();
        let minutes =
            f64::from(phases) * f64::from(options.attempts) * (options.deadline_min + 2.0);
        (minutes * 60_000.0) as u64
    }
}
