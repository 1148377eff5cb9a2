//! One round after another, until there is a reason to stop.

use deepwork_sdk::Result;
use deepwork_sdk::jobs::Stop;

use crate::effects::{Lane, Ticket};
use crate::filing::Special;
use crate::memory::Progress;
use crate::round::Round;
use crate::run::Run;
use crate::text;

/// What this owner may still do. A resumed run starts with a new one.
struct Allowance {
    rounds: u32,
    used: u32,
    /// The round that a `Fix:` ticket gets past `max_rounds`.
    fix_round: bool,
    critic: bool,
    stalled: bool,
}

impl Allowance {
    fn rounds_left(&self) -> u32 {
        self.rounds.saturating_sub(self.used)
    }

    /// The tickets of `queue` that get another round, or why none does.
    fn admit(&mut self, mut queue: Vec<Ticket>, progress: &Progress) -> Result<Vec<Ticket>, Stop> {
        if queue.is_empty() {
            return Err(Stop::Dry);
        }
        if self.rounds_left() == 0 {
            queue.retain(|ticket| self.fix_round && progress.fixed_by(ticket).is_some());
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

impl Run<'_> {
    /// Runs the rounds, the critic and the synthesis.
    pub fn work(&mut self) -> Result<Stop> {
        self.file_findings()?;
        self.queue_unblocked()?;
        let queue = self.items_in(Lane::Todo)?;
        if queue.is_empty() {
            self.watch_suite()?;
        }
        let surveys = queue.iter().any(|ticket| Special::Discover.is(ticket));
        let mut allowance = Allowance {
            rounds: self.job.options.max_rounds.saturating_add(surveys.into()),
            used: 0,
            fix_round: true,
            critic: self.job.options.critic,
            stalled: false,
        };
        let stop = loop {
            self.follow_replans()?;
            if let Some(stop) = self.interruption()? {
                return Ok(stop);
            }
            self.queue_unblocked()?;
            match allowance.admit(self.items_in(Lane::Todo)?, &self.progress) {
                Ok(queue) => {
                    let is_work = |ticket: &Ticket| !Special::Synthesize.is(ticket);
                    self.progress.critic_due |= allowance.critic && queue.iter().any(is_work);
                    let advanced = self.round(queue, allowance.rounds_left() == 0)?;
                    allowance.stalled = !advanced && allowance.used > 1;
                }
                Err(_) if allowance.critic && self.progress.critic_due => {
                    allowance.critic = false;
                    self.criticise()?;
                    allowance.stalled &= self.file_findings()?.new == 0;
                }
                Err(stop) => break stop,
            }
        };
        self.synthesize()?;
        if let Some(stop) = self.interruption()?.filter(|_| self.must_stop()) {
            return Ok(stop);
        }
        Ok(if stop == Stop::Dry && self.all_done()? { Stop::Done } else { stop })
    }

    /// Runs a round and what follows from it. Returns whether it finished or created anything.
    fn round(&mut self, queue: Vec<Ticket>, last: bool) -> Result<bool> {
        self.reconsider_flow(&queue)?;
        self.require_footing(&queue)?;
        self.follow_branch()?;
        self.progress.round += 1;
        self.save()?;
        let number = self.progress.round;
        self.host.say(&format!("round {number}: {}", text::count(queue.len(), "ticket")));

        let tally = Round::run(self, &queue, last)?;
        let filed = self.file_findings()?;
        let fixes = usize::from(!self.must_stop() && self.watch_suite()?);

        self.announce(&format!(
            "round {number}: {} done, {} retried, {} parked, {} new, {} loose, cost {}",
            tally.done,
            tally.retried,
            tally.parked,
            filed.new + fixes,
            filed.loose,
            text::cost(&self.host.cost()?),
        ))?;
        let is_new = |ticket: &Ticket| queue.iter().all(|queued| queued.key != ticket.key);
        Ok(tally.done > 0 || self.items_in(Lane::Todo)?.iter().any(is_new))
    }

    /// Whether every item is done. Loose ends and what was canceled or deleted are not wanted.
    pub fn all_done(&self) -> Result<bool> {
        let mut items = self.host.items()?;
        items.retain(|item| {
            !item.deleted && item.lane != Lane::Canceled && !self.is_loose_end(item)
        });
        Ok(!items.is_empty() && items.iter().all(|ticket| ticket.lane == Lane::Done))
    }
}
