//! One round: starts each ticket when it is ready, and settles it when its lead has ended.

mod batch;
mod dispatch;
mod landing;
mod queue;
mod returns;
mod settle;
mod sharing;
mod verdict;

use std::collections::VecDeque;

use deepwork_sdk::Result;
use deepwork_sdk::options::Schedule;
use deepwork_sdk::plan::Card;

use crate::effects::{ChildId, Ending, Ticket};
use crate::memory::Record;
use crate::run::{LONG_WAIT_MS, Run};
use batch::Batch;
use landing::Candidate;
use queue::Queue;
use returns::Return;

/// How a round's tickets ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub done: usize,
    pub retried: usize,
    pub parked: usize,
}

/// A ticket from its dispatch until it is settled.
struct Flight {
    key: String,
    card: Card,
    record: Record,
    /// How it came back, if this is not its first lead in the round.
    back: Return,
}

pub struct Round<'run, 'host> {
    run: &'run mut Run<'host>,
    /// Whether no round is left for a ticket that fails.
    last: bool,
    queue: Queue,
    working: Vec<(ChildId, Flight)>,
    /// Proved tickets, in the order in which they will land.
    landing: VecDeque<Candidate>,
    /// The first of them, while the suite and the linter run on their work.
    batch: Option<Batch>,
    /// How many of the first have failed together, while the culprit is sought.
    suspects: usize,
    /// The tickets that wait in the queue for a second time.
    returned: Vec<(String, Return)>,
    /// Whether a ticket starts only when the one before has landed: so that it builds on that, or
    /// since hooks in a shared worktree would see, and might rewrite, other tickets' files.
    one_at_a_time: bool,
    tally: Tally,
}

impl<'run, 'host> Round<'run, 'host> {
    /// Works through `tickets`. Those that are cut short stay in progress.
    pub fn run(run: &'run mut Run<'host>, tickets: &[Ticket], last: bool) -> Result<Tally> {
        run.sync_worktree()?;
        run.set_up_shared_worktree()?;
        let options = &run.job.options;
        let chains_first = options.schedule == Schedule::Eager && options.concurrency > 1;
        let mut round = Self {
            last,
            queue: Queue::new(tickets, chains_first),
            working: Vec::new(),
            landing: VecDeque::new(),
            batch: None,
            suspects: 0,
            returned: Vec::new(),
            one_at_a_time: options.concurrency <= 1
                || run.shares_worktree() && run.host.has_hooks()?,
            tally: Tally::default(),
            run,
        };
        let result = round.drive();
        let stopped = round.stop_children();
        result.and(stopped).map(|()| round.tally)
    }

    fn drive(&mut self) -> Result<()> {
        let host = self.run.host;
        while !self.run.must_stop() {
            let paused_ms = host.paused_ms();
            let waves = self.run.job.options.schedule == Schedule::Waves;
            if paused_ms == 0 && (!waves || self.is_idle()) {
                self.fill_slots()?;
                if waves && !self.working.is_empty() {
                    self.await_wave()?;
                }
            }
            if self.is_idle() {
                if self.queue.waiting().next().is_none() || self.run.interruption()?.is_some() {
                    break;
                }
                if paused_ms == 0 {
                    if !self.put_off_held() {
                        self.block_cycle()?;
                    }
                    continue;
                }
            }
            let timeout_ms = if paused_ms > 0 { paused_ms } else { LONG_WAIT_MS };
            let ended = host.wait(&self.children(), timeout_ms);
            // First, so that a replan sees the ticket as the user saw it: running.
            self.run.follow_replans()?;
            if let Some((child, ending)) = ended {
                self.child_ended(child, ending)?;
            }
        }
        Ok(())
    }

    fn is_idle(&self) -> bool {
        self.working.is_empty() && self.landing.is_empty()
    }

    /// A ticket that lands gives up its slot, unless landings have fallen behind.
    fn has_free_slot(&self) -> bool {
        let slots = self.run.job.options.concurrency.max(1) as usize;
        let alone = !self.one_at_a_time || self.is_idle();
        alone && self.working.len() < slots && self.landing.len() <= slots
    }

    fn flights(&self) -> impl Iterator<Item = &Flight> {
        let working = self.working.iter().map(|(_, flight)| flight);
        working.chain(self.landing.iter().map(|candidate| &candidate.flight))
    }

    fn children(&self) -> Vec<ChildId> {
        let rechecks = self.landing.iter().filter_map(Candidate::child);
        let checks = rechecks.chain(self.batch.as_ref().and_then(Batch::child));
        checks.chain(self.working.iter().map(|(child, _)| *child)).collect()
    }

    fn await_wave(&self) -> Result<()> {
        let flights = self.working.iter().map(|(_, flight)| flight);
        let names: Vec<_> =
            flights.clone().map(|flight| flight.record.ending_name(&flight.key)).collect();
        let longest = flights.map(|flight| self.deadline_ms(&flight.card)).max();
        self.run.host.barrier(&names, longest.unwrap_or_default())
    }

    fn child_ended(&mut self, child: ChildId, ending: Ending) -> Result<()> {
        match self.take_working(child) {
            Some(flight) => self.lead_ended(flight, ending)?,
            None => match self.batch.as_mut().filter(|batch| batch.child() == Some(child)) {
                Some(batch) => batch.ended(ending),
                None => self.recheck_ended(child, ending),
            },
        }
        self.advance_landings()
    }

    fn take_working(&mut self, child: ChildId) -> Option<Flight> {
        let at = self.working.iter().position(|(working, _)| *working == child)?;
        Some(self.working.remove(at).1)
    }

    fn stop_children(&mut self) -> Result<()> {
        let host = self.run.host;
        let endings: Vec<_> =
            self.children().into_iter().map(|child| (child, host.stop(child))).collect();
        for (child, ending) in endings {
            if ending == Ending::Stuck
                && let Some(flight) = self.take_working(child)
            {
                self.lead_ended(flight, ending)?;
            }
        }
        Ok(())
    }
}
