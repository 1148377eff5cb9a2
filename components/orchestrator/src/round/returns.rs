//! Sends a proved ticket back to the round's queue: to mend what its landing broke, or to be
//! checked against a card that has changed.

use deepwork_sdk::Result;
use deepwork_sdk::documents::{Status, Work};
use deepwork_sdk::jobs::{Outcome, fingerprint};

use super::{Flight, Round};
use crate::effects::{Edit, Lane};
use crate::text;

/// Each costs a round of checks, and someone may be editing without end.
const MOST_RECHECKS: u32 = 3;

/// What a ticket's next lead in the same round takes over. After a crash it starts afresh.
#[derive(Default)]
pub struct Return {
    pub attempts_used: u32,
    pub to_recheck: Option<Work>,
    rechecks: u32,
}

impl Flight {
    /// The number of its latest attempt. A replacement lead may not tell.
    pub(super) fn attempt(&self) -> u32 {
        self.record.report.attempt.max(self.back.attempts_used + 1)
    }
}

impl Round<'_, '_> {
    /// Whether people have changed the card or commented since the ticket's lead read them.
    pub(super) fn is_stale(&self, Flight { key, record, .. }: &Flight) -> Result<bool> {
        let Some(brief) = &record.report.brief else { return Ok(false) };
        let Some(ticket) = self.run.host.ticket(key)? else { return Ok(false) };
        let comments = self.run.host.requirements(key)?;
        Ok(*brief != fingerprint(&ticket.title, &ticket.description, &comments))
    }

    pub(super) fn send_back_stale(&mut self, mut flight: Flight) -> Result<()> {
        // The same attempt is checked again, so none is spent.
        let attempts_used = flight.attempt() - 1;
        let (rechecks, report) = (flight.back.rechecks + 1, &mut flight.record.report);
        report.outcome = Outcome::Unverified;
        report.gate = None;
        report.reasons.clear();
        if rechecks > MOST_RECHECKS {
            report.reasons.push(format!(
                "its card or comments changed during each of {rechecks} checks; move it to `todo` \
                 once they are final"
            ));
            return self.park(flight, Outcome::Unverified);
        }
        let work = Work {
            status: Status::Done,
            summary: report.summary.clone(),
            result: report.result.clone(),
            extra_files: report.extra_files.clone(),
            ..Work::default()
        };
        let remark = "to be checked again: its card or comments have changed".to_owned();
        self.send_back(flight, Return { attempts_used, to_recheck: Some(work), rechecks }, remark)
    }

    /// Gives a ticket whose report says what is wrong another attempt, or else parks it as `outcome`.
    pub(super) fn retry_or_park(&mut self, flight: Flight, outcome: Outcome) -> Result<()> {
        let attempts_used = flight.attempt();
        if attempts_used >= self.run.job.options.attempts {
            return self.park(flight, outcome);
        }
        let gate = flight.record.report.gate.as_ref().map_or("land", |gate| gate.name());
        let reasons = text::bullets(&flight.record.reasons());
        let remark = format!("sent back: the {gate} gate stopped attempt {attempts_used}{reasons}");
        let back = Return { attempts_used, to_recheck: None, rechecks: flight.back.rechecks };
        self.send_back(flight, back, remark)
    }

    fn send_back(&mut self, flight: Flight, back: Return, remark: String) -> Result<()> {
        self.set_aside(&flight)?;
        let key = flight.key.clone();
        if self.conclude(flight, Edit::moving(Lane::Todo, None).saying(remark))? {
            self.queue.wait_again(&key);
            self.returned.push((key, back));
        }
        Ok(())
    }

    pub(super) fn take_return(&mut self, key: &str) -> Return {
        let at = self.returned.iter().position(|(returned, _)| returned == key);
        at.map(|at| self.returned.remove(at).1).unwrap_or_default()
    }
}
