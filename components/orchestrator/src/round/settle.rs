//! What becomes of a ticket when its lead has ended.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{GateResult, Outcome, TicketReport};

use super::landing::Candidate;
use super::{Flight, Round};
use crate::effects::{Edit, Ending, Lane};
use crate::filing::{Special, card_of};
use crate::memory::Record;
use crate::run::answer;
use crate::text;

impl Round<'_, '_> {
    pub(super) fn lead_ended(&mut self, flight: Flight, ending: Ending) -> Result<()> {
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
        self.settle(flight, report)
    }

    pub(super) fn settle(&mut self, mut flight: Flight, mut report: TicketReport) -> Result<()> {
        self.run.keep_reported(&flight.key, &report)?;
        if let Some(cause) = report.halted.take() {
            // A spent budget lets the other tickets' paid attempts finish.
            if self.run.over_budget()? {
                report.reasons = vec![cause];
            } else {
                self.run.halted.get_or_insert(cause);
            }
            report.outcome = Outcome::Unfinished;
        }
        // It stays in progress, to be parked with all else that the run's end cuts short.
        let interrupted = report.outcome == Outcome::Failed && self.run.host.stop_requested();
        if interrupted || report.outcome == Outcome::Unfinished && self.run.must_stop() {
            return Ok(());
        }
        let (outcome, commit) = (report.outcome, report.commit.take());
        flight.record.absorb(report);
        if matches!(outcome, Outcome::Verified | Outcome::Accepted) && self.is_stale(&flight)? {
            return self.send_back_stale(flight);
        }
        match (outcome, flight.record.base.clone(), commit) {
            (Outcome::Verified | Outcome::Accepted, None, _) => self.complete(flight, outcome),
            (Outcome::Verified | Outcome::Accepted, Some(base), Some(commit)) => {
                // The next ticket can have its worktree while it waits in the line. One that
                // holds what git cannot store stays until the ticket has landed.
                if !self.run.shares_worktree() {
                    let _ = self.set_aside(&flight);
                }
                // Its lead reads the card at each attempt, so it may have gained `Drops:` since.
                if let Some(ticket) = self.run.host.ticket(&flight.key)? {
                    flight.card.drops = card_of(&ticket).drops;
                }
                self.landing.push_back(Candidate::new(flight, base, commit.0));
                Ok(())
            }
            (Outcome::Verified | Outcome::Accepted, Some(_), None) => {
                let reasons = vec!["the lead gave no commit to land".into()];
                self.reject_landing(flight, GateResult::CouldNotRun, reasons)
            }
            _ => self.park(flight, outcome),
        }
    }

    /// A ticket with no commit is done as soon as it is checked.
    fn complete(&mut self, flight: Flight, outcome: Outcome) -> Result<()> {
        let summary = text::clip(flight.record.report.summary.trim(), 4_000);
        let remark = format!("{}: {summary}", text::word(&outcome));
        let edit =
            Edit::moving(Lane::Done, Some(outcome)).saying(remark.trim_end_matches([':', ' ']));
        if self.conclude(flight, edit)? {
            self.tally.done += 1;
        }
        Ok(())
    }

    /// Queues a failed ticket for the next round, or leaves one to a person. Its work is kept.
    pub(super) fn park(&mut self, flight: Flight, outcome: Outcome) -> Result<()> {
        // A stuck ticket keeps a worktree of its own, in which its processes may still be at work.
        if outcome != Outcome::Stuck || self.run.shares_worktree() {
            self.set_aside(&flight)?;
        }
        let once_only = Special::Synthesize.fits(&flight.card);
        let retries = outcome == Outcome::Failed && !self.last && !once_only;
        let (lane, next) =
            if retries { (Lane::Todo, ", to be tried again") } else { (Lane::Backlog, "") };
        let record = &flight.record;
        let gate = record
            .report
            .gate
            .as_ref()
            .map(|gate| format!(" at `{}`", text::word(&gate)))
            .unwrap_or_default();
        let remark =
            format!("{}{gate}{next}{}", text::word(&outcome), text::bullets(&record.reasons()));
        if self.conclude(flight, Edit::moving(lane, Some(outcome)).saying(remark))? {
            *(if retries { &mut self.tally.retried } else { &mut self.tally.parked }) += 1;
        }
        Ok(())
    }

    pub(super) fn set_aside(&self, flight: &Flight) -> Result<()> {
        if flight.record.base.is_none() {
            return Ok(());
        }
        let others: Vec<_> = self.flights().flat_map(|other| other.card.files.clone()).collect();
        self.run.set_aside(&flight.key, &flight.card.files, &others)
    }

    /// Stores the ticket's move and its result at once. Returns false, and leaves the ticket where
    /// it is, if a person has moved or deleted it.
    pub(super) fn conclude(&mut self, flight: Flight, edit: Edit) -> Result<bool> {
        let Flight { key, mut record, .. } = flight;
        record.dispatched_card = None;
        self.queue.settle(&key);
        let remark = edit.comments.concat().replacen("\n- ", ": ", 1);
        let edit = Edit { state: Some(record.document(&key)?), ..edit.only_from(Lane::InProgress) };
        let applied = self.run.try_apply(&key, edit)?;
        if applied {
            let first_line = remark.lines().next().unwrap_or_default();
            self.run.host.say(&format!("{key} {}", text::line(first_line, 200)));
        } else {
            record.save(self.run.host, &key)?;
            self.run.host.say(&format!("{key} was moved or deleted meanwhile, and is left so"));
        }
        Ok(applied)
    }

    /// Parks a ticket that cannot start.
    pub(super) fn block(
        &mut self,
        key: &str,
        cause: String,
        awaits_dependency: bool,
    ) -> Result<()> {
        self.queue.settle(key);
        let remark = format!("blocked: {cause}");
        let mut record = Record::load(self.run.host, key)?;
        record.awaits_dependency = awaits_dependency;
        let outcome = Outcome::Blocked;
        record.absorb(TicketReport { outcome, reasons: vec![cause], ..TicketReport::default() });
        let edit = Edit::moving(Lane::Backlog, Some(outcome)).only_from(Lane::Todo).saying(&remark);
        if self.run.try_apply(key, Edit { state: Some(record.document(key)?), ..edit })? {
            self.run.host.say(&format!("{key} {remark}"));
            self.tally.parked += 1;
        }
        Ok(())
    }
}
