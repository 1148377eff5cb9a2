//! Lands proved tickets on the run branch, one commit each.
//!
//! A ticket that was built on an older commit must pass again on the combined tree. Each is
//! picked onto those ahead of it in the line, as if they had landed, so that these rechecks run
//! side by side and, unless one fails, once per ticket.

use deepwork_sdk::jobs::{Gate, LeadJob, Outcome};
use deepwork_sdk::plan::{Card, Kind};
use deepwork_sdk::{Error, Result};

use super::{Flight, Round};
use crate::effects::{Branch, ChildId, Edit, Ending, Lane, Picked, Role, Spawn, Ticket};
use crate::filing::card_of;
use crate::memory::Record;
use crate::run::{Run, answer};
use crate::text;
use crate::workspace::suffix;

/// Each recheck holds a checkout, and a failure wastes those behind it.
const MOST_RECHECKS: usize = 8;

/// A proved ticket in the line.
pub struct Candidate {
    pub(super) flight: Flight,
    base: String,
    commit: String,
    /// The commit that it was last tried on, and what came of that.
    trial: Option<(String, Trial)>,
}

#[derive(Clone)]
enum Trial {
    Running { combined: String, child: ChildId },
    Passed { combined: String },
    Failed { reasons: Vec<String> },
}

impl Candidate {
    pub(super) fn new(flight: Flight, base: String, commit: String) -> Self {
        Self { flight, base, commit, trial: None }
    }

    pub fn child(&self) -> Option<ChildId> {
        match self.trial {
            Some((_, Trial::Running { child, .. })) => Some(child),
            _ => None,
        }
    }
}

impl Round<'_, '_> {
    pub(super) fn recheck_ended(&mut self, child: ChildId, ending: Ending) {
        let candidate = self.landing.iter_mut().find(|candidate| candidate.child() == Some(child));
        let Some((_, trial)) = candidate.and_then(|candidate| candidate.trial.as_mut()) else {
            return;
        };
        let Trial::Running { combined, .. } = trial.clone() else { return };
        let others = "together with what has landed since it started";
        *trial = match answer::<Vec<String>>(ending) {
            Ok(reasons) if reasons.is_empty() => Trial::Passed { combined },
            Ok(reasons) => {
                Trial::Failed { reasons: [vec![format!("it fails {others}")], reasons].concat() }
            }
            Err(cause) => {
                Trial::Failed { reasons: vec![format!("it could not be tried {others}: {cause}")] }
            }
        };
    }

    /// Lands or rejects the tickets at the head of the line, until one is still being rechecked.
    pub(super) fn advance_landings(&mut self) -> Result<()> {
        while !self.landing.is_empty() && !self.run.must_stop() {
            let tip = self.run.tip()?;
            self.line_up(&tip);
            let Some(head) = self.landing.pop_front_if(|head| head.child().is_none()) else {
                break;
            };
            match head.trial.clone() {
                Some((_, Trial::Passed { combined })) => self.land(head, &tip, combined)?,
                Some((_, Trial::Failed { reasons })) => {
                    self.reject_landing(head.flight, reasons)?
                }
                _ => self.landing.push_front(head),
            }
        }
        Ok(())
    }

    /// Has each ticket tried on the commit that it would land on.
    fn line_up(&mut self, tip: &str) {
        let mut onto = tip.to_owned();
        for candidate in self.landing.iter_mut().take(MOST_RECHECKS) {
            if candidate.trial.as_ref().is_none_or(|(tried_on, _)| *tried_on != onto) {
                candidate.child().map(|child| self.run.host.stop(child));
                let trial = self.run.try_on(candidate, &onto).unwrap_or_else(|error| {
                    Trial::Failed { reasons: vec![error.message().to_owned()] }
                });
                candidate.trial = Some((onto.clone(), trial));
            }
            if let Some((_, Trial::Running { combined, .. } | Trial::Passed { combined })) =
                &candidate.trial
            {
                onto.clone_from(combined);
            }
        }
    }

    fn land(&mut self, mut candidate: Candidate, tip: &str, commit: String) -> Result<()> {
        let (host, flight) = (self.run.host, &mut candidate.flight);
        let Some(ticket) =
            host.ticket(&flight.key)?.filter(|ticket| ticket.is_in(Lane::InProgress))
        else {
            return self.park(candidate.flight, Outcome::Unfinished);
        };
        flight.record.landing = Some(commit.clone());
        flight.record.save(host, &flight.key)?;
        match host.move_to(Branch::Run, Some(tip), &commit) {
            Ok(()) => {}
            // Someone has committed on the run branch, so the ticket is tried on that.
            Err(Error::Conflict(_)) if self.run.tip()? != tip => {
                self.landing.push_front(candidate);
                return Ok(());
            }
            Err(error) => return Err(error),
        }
        if self.run.shares_worktree() {
            self.run.restore(&commit, &host.changed_paths(tip, &commit)?)?;
        }
        self.queue.settle(&ticket.key);
        self.tally.done += 1;
        self.run.mark_landed(&ticket, candidate.flight.record, commit)
    }

    pub(super) fn reject_landing(
        &mut self,
        mut flight: Flight,
        reasons: Vec<String>,
    ) -> Result<()> {
        if self.run.host.stop_requested() {
            return Ok(());
        }
        flight.record.report.outcome = Outcome::Failed;
        flight.record.report.gate = Some(Gate::Land);
        flight.record.report.reasons = reasons;
        self.park(flight, Outcome::Failed)
    }
}

impl Run<'_> {
    fn try_on(&self, candidate: &Candidate, onto: &str) -> Result<Trial> {
        let Candidate { flight, base, commit, .. } = candidate;
        if base == onto && self.host.parents(commit)? == [onto] {
            return Ok(Trial::Passed { combined: commit.clone() });
        }
        let combined = match self.host.pick(base, commit, onto)? {
            Picked::Clean(combined) if base == onto => return Ok(Trial::Passed { combined }),
            Picked::Clean(combined) => combined,
            Picked::Conflicts(paths) => {
                let reason = format!("it conflicts with the run branch in {}", paths.join(", "));
                return Ok(Trial::Failed { reasons: vec![reason] });
            }
        };
        let job =
            LeadJob::Recheck { commit: combined.clone(), commands: self.progress.commands.clone() };
        let job = serde_json::to_string(&job)?;
        let child = self.host.spawn(Spawn::new(Role::BuiltInLead, job, &flight.key, None))?;
        Ok(Trial::Running { combined, child })
    }

    /// The ticket's commit on the run branch, whether or not the board has heard of it.
    pub fn landed_commit(&self, record: &Record) -> Result<Option<String>> {
        match &record.landing {
            Some(commit) if self.contains(commit)? => Ok(Some(commit.clone())),
            _ => Ok(None),
        }
    }

    /// Shows a ticket as done, wherever people have put it: its commit is on the run branch.
    pub fn mark_landed(&self, ticket: &Ticket, mut record: Record, commit: String) -> Result<()> {
        let (key, card) = (&ticket.key, card_of(ticket));
        if record.commit.is_none() {
            let no_red =
                (card.kind != Kind::Feature).then(|| format!("a {} has no red", card.kind.name()));
            self.host.log_step(key, "RED", no_red.as_deref())?;
            self.host.log_step(key, "GREEN", None)?;
            self.host.log_step(key, "COMMIT", None)?;
        }
        let outcome = Some(record.report.outcome).filter(|outcome| *outcome == Outcome::Accepted);
        let mut edit = Edit::moving(Lane::Done, outcome.or(Some(Outcome::Verified)));
        if !record.report.extra_files.is_empty() {
            let extra = std::mem::take(&mut record.report.extra_files);
            let whys: Vec<_> =
                extra.iter().map(|file| format!("{}: {}", file.path, file.why)).collect();
            let files =
                card.files.iter().cloned().chain(extra.into_iter().map(|file| file.path)).collect();
            edit.description = Some(Card { files, ..card }.render());
            edit = edit.saying(format!("added to `Files:`{}", text::bullets(&whys)));
        }
        edit = edit.saying(format!("landed: {commit}"));
        let line = format!("{key} landed as {}", text::short(&commit));
        record.commit = Some(commit);
        record.dispatched_card = None;
        self.host.apply(key, Edit { state: Some(record.document(key)?), ..edit })?;
        self.host.say(&line);
        self.host.delete(&suffix(key))
    }
}
