//! The line of proved tickets, and the checks that run for it.
//!
//! Each is picked onto those ahead of it, as if they had landed, so that the rechecks run side by
//! side and, unless one fails, once per ticket.

use deepwork_sdk::Error;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{AdvanceReport, Gate, GateReport, GateResult};
use deepwork_sdk::plan::Commands;

use super::candidate::{Candidate, Recheck};
use crate::context::Context;
use crate::host::{ChildId, Ending, Tasks};
use crate::round::active::ActiveTicket;
use crate::supervisor::answer;

/// Each recheck holds a checkout, and a failure wastes those behind it.
const MOST_RECHECKS: usize = 8;

/// The first `size` candidates, which would move the run branch from `base` to `commit`.
pub struct Batch {
    pub size: usize,
    pub base: CommitId,
    pub commit: CommitId,
}

/// The run of the linter and the suite on a batch.
pub enum BatchCheck {
    Running(ChildId),
    Ended(Box<AdvanceReport>),
}

impl BatchCheck {
    pub fn unanswered(cause: &str) -> Self {
        let summary = format!("its landing could not be checked: {cause}");
        Self::Ended(Box::new(AdvanceReport {
            reason: format!("{summary}. Mend that, then move the ticket to `todo` and resume"),
            gates: vec![GateReport::new(Gate::Suite, GateResult::CouldNotRun, summary)],
            needs_person: true,
            ..AdvanceReport::default()
        }))
    }
}

#[derive(Default)]
pub struct MergeQueue {
    /// In the order in which they will land.
    pub candidates: Vec<Candidate>,
    pub batch: Option<(Batch, BatchCheck)>,
    /// How many of the first have failed together, while the culprit is sought.
    pub suspects: usize,
}

impl MergeQueue {
    pub fn push(&mut self, ticket: ActiveTicket, base: CommitId, commit: CommitId) {
        self.candidates.push(Candidate { ticket, base, commit, recheck: None });
    }

    /// Takes out a ticket that does not land. What was known of those behind it no longer holds.
    pub fn remove(&mut self, tasks: &dyn Tasks, at: usize) -> ActiveTicket {
        self.suspects = 0;
        self.drop_batch(tasks);
        self.candidates.remove(at).ticket
    }

    /// The children that are at work for it.
    pub fn checks(&self) -> impl Iterator<Item = ChildId> {
        self.candidates.iter().filter_map(Candidate::child).chain(self.batch_child())
    }

    pub fn check_ended(&mut self, child: ChildId, ending: Ending) {
        if let Some(candidate) = self.candidates.iter_mut().find(|it| it.child() == Some(child)) {
            candidate.recheck_ended(ending);
        } else if self.batch_child() == Some(child)
            && let Some((_, check)) = &mut self.batch
        {
            *check = match answer::<Box<AdvanceReport>>(ending) {
                Ok(report) if !report.gates.is_empty() => BatchCheck::Ended(report),
                Ok(_) => BatchCheck::unanswered("it decided no gate"),
                Err(cause) => BatchCheck::unanswered(&cause),
            };
        }
    }

    /// Has each ticket tried on the commit that it would land on, and lets go of a batch whose
    /// commits are no longer those.
    pub fn line_up(&mut self, cx: Context, commands: &Commands, tip: &CommitId) {
        let (tasks, mut onto) = (cx.supervisor.tasks, tip.clone());
        for candidate in self.candidates.iter_mut().take(MOST_RECHECKS) {
            if candidate.recheck.as_ref().is_none_or(|(tried_on, _)| *tried_on != onto) {
                candidate.child().map(|child| tasks.stop(child));
                let failed = |error: Error| Recheck::could_not_run(error.message().into());
                let recheck = candidate.try_on(cx, commands, &onto).unwrap_or_else(failed);
                candidate.recheck = Some((onto.clone(), recheck));
            }
            if let Some((_, Recheck::Running { combined, .. } | Recheck::Passed { combined })) =
                &candidate.recheck
            {
                onto.clone_from(combined);
            }
        }
        if let Some((Batch { size, base, commit }, _)) = &self.batch {
            let last = self.candidates.get(size - 1).and_then(Candidate::combined);
            if base != tip || last != Some(commit) {
                self.drop_batch(tasks);
            }
        }
    }

    /// How many tickets go into the next batch; 0 while one that would is being rechecked.
    pub fn next_batch_size(&self, one_by_one: bool) -> usize {
        // What one ticket may drop must not excuse another.
        let alone = |candidate: &Candidate| one_by_one || !candidate.ticket.card.drops.is_empty();
        let most = if self.suspects > 0 { self.suspects.div_ceil(2) } else { usize::MAX };
        let mut size = 0;
        for candidate in self.candidates.iter().take(most) {
            if size > 0 && (alone(candidate) || alone(&self.candidates[0])) {
                break;
            }
            match (candidate.combined(), candidate.child()) {
                (Some(_), _) => size += 1,
                (None, Some(_)) => return 0,
                (None, None) => break,
            }
        }
        size
    }

    fn batch_child(&self) -> Option<ChildId> {
        let BatchCheck::Running(child) = self.batch.as_ref()?.1 else { return None };
        Some(child)
    }

    fn drop_batch(&mut self, tasks: &dyn Tasks) {
        self.batch_child().map(|child| tasks.stop(child));
        self.batch = None;
    }
}
