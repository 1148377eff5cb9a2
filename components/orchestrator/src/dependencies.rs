//! Whether the tickets that one depends on let it start.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Input, Outcome};
use deepwork_sdk::plan::Card;

use crate::effects::{Edit, Lane};
use crate::filing::card_of;
use crate::memory::Record;
use crate::run::Run;

/// How a ticket's dependencies stand.
pub enum Readiness {
    Ready(Vec<Input>),
    /// One of them runs in a later round.
    Later,
    Blocked(String),
}

impl Run<'_> {
    pub fn readiness(&self, card: &Card) -> Result<Readiness> {
        let (mut inputs, mut later) = (Vec::new(), false);
        for name in &card.depends_on {
            let fault = match self.host.ticket(name)?.filter(|ticket| !ticket.deleted) {
                None => "missing",
                Some(ticket) if ticket.lane == Lane::Done => {
                    inputs.push(self.input(&ticket)?);
                    continue;
                }
                Some(ticket) if ticket.lane == Lane::Canceled => "canceled",
                Some(ticket) if ticket.parent != self.key => "not done, and no part of this run",
                Some(ticket) if ticket.lane == Lane::Backlog => "parked",
                Some(_) => {
                    later = true;
                    continue;
                }
            };
            return Ok(Readiness::Blocked(format!("it depends on {name}, which is {fault}")));
        }
        Ok(if later { Readiness::Later } else { Readiness::Ready(inputs) })
    }

    /// The keys of the tickets that were parked for a dependency which is now done or queued.
    pub fn unblocked(&self) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        for ticket in self.items_in(Lane::Backlog)? {
            if ticket.outcome == Some(Outcome::Blocked)
                && Record::load(self.host, &ticket.key)?.awaits_dependency
                && !matches!(self.readiness(&card_of(&ticket))?, Readiness::Blocked(_))
            {
                keys.push(ticket.key);
            }
        }
        Ok(keys)
    }

    /// Queues those again, and the ones that wait for them in turn.
    pub fn queue_unblocked(&self) -> Result<()> {
        loop {
            let keys = self.unblocked()?;
            if keys.is_empty() {
                return Ok(());
            }
            for key in keys {
                let edit = Edit::moving(Lane::Todo, None).only_from(Lane::Backlog);
                self.try_apply(
                    &key,
                    edit.saying("re-queued: what it depends on is no longer parked"),
                )?;
            }
        }
    }
}
