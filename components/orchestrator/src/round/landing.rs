//! The line of proved tickets, each of which is to land as one commit.
//!
//! A ticket that was built on an older commit must pass again on the combined tree. Each is
//! picked onto those ahead of it in the line, as if they had landed, so that these rechecks run
//! side by side and, unless one fails, once per ticket. Those that pass land as a [`super::Batch`].

use deepwork_sdk::Result;
use deepwork_sdk::jobs::{Gate, GateReport, GateResult, LeadJob, Outcome};

use super::{Flight, Round};
use crate::effects::{ChildId, Ending, Picked, Role, Spawn};
use crate::run::{Run, answer};

/// Each recheck holds a checkout, and a failure wastes those behind it.
const MOST_RECHECKS: usize = 8;

/// A proved ticket in the line.
pub struct Candidate {
    pub(super) flight: Flight,
    base: String,
    pub(super) commit: String,
    /// The commit that it was last tried on, and what came of that.
    trial: Option<(String, Trial)>,
}

#[derive(Clone)]
enum Trial {
    Running { combined: String, child: ChildId },
    Passed { combined: String },
    Failed { result: GateResult, reasons: Vec<String> },
}

impl Trial {
    fn could_not_run(reason: String) -> Self {
        Self::Failed { result: GateResult::CouldNotRun, reasons: vec![reason] }
    }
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

    /// Its commit on top of those ahead of it, once it has passed there.
    pub(super) fn combined(&self) -> Option<&str> {
        match &self.trial {
            Some((_, Trial::Passed { combined })) => Some(combined),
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
            Ok(reasons) => Trial::Failed {
                result: GateResult::Breached,
                reasons: [vec![format!("it fails {others}")], reasons].concat(),
            },
            Err(cause) => Trial::could_not_run(format!("it could not be tried {others}: {cause}")),
        };
    }

    /// Lands or rejects the tickets at the head of the line, until they wait for a check.
    pub(super) fn advance_landings(&mut self) -> Result<()> {
        while !self.landing.is_empty() && !self.run.must_stop() {
            let tip = self.run.tip()?;
            self.run.look_for_suite(&tip)?;
            if self.run.must_stop() {
                break;
            }
            self.line_up(&tip);
            self.drop_outdated_batch(&tip);
            if let Some((_, Trial::Failed { result, reasons })) = self.landing[0].trial.clone() {
                let head = self.leave_line(0);
                self.reject_landing(head, result, reasons)?;
            } else if !self.advance_batch(&tip)? {
                break;
            }
        }
        Ok(())
    }

    /// Takes out a ticket that does not land. What was known of those behind it no longer holds.
    pub(super) fn leave_line(&mut self, at: usize) -> Flight {
        self.suspects = 0;
        self.drop_batch();
        self.landing.remove(at).expect("the ticket is in the line").flight
    }

    /// Has each ticket tried on the commit that it would land on.
    fn line_up(&mut self, tip: &str) {
        let mut onto = tip.to_owned();
        for candidate in self.landing.iter_mut().take(MOST_RECHECKS) {
            if candidate.trial.as_ref().is_none_or(|(tried_on, _)| *tried_on != onto) {
                candidate.child().map(|child| self.run.host.stop(child));
                let trial = self
                    .run
                    .try_on(candidate, &onto)
                    .unwrap_or_else(|error| Trial::could_not_run(error.message().to_owned()));
                candidate.trial = Some((onto.clone(), trial));
            }
            if let Some((_, Trial::Running { combined, .. } | Trial::Passed { combined })) =
                &candidate.trial
            {
                onto.clone_from(combined);
            }
        }
    }

    pub(super) fn reject_landing(
        &mut self,
        mut flight: Flight,
        result: GateResult,
        reasons: Vec<String>,
    ) -> Result<()> {
        if self.run.host.stop_requested() {
            return Ok(());
        }
        let summary = reasons.first().cloned().unwrap_or_default();
        let gate = GateReport::new(Gate::Land, result, summary);
        self.enter_gate(&mut flight, gate, &reasons.join("\n"))?;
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
                return Ok(Trial::Failed { result: GateResult::Breached, reasons: vec![reason] });
            }
        };
        let job = LeadJob::Recheck {
            commit: deepwork_sdk::ids::CommitId(combined.clone()),
            commands: self.commands(),
        };
        let job = serde_json::to_string(&job)?;
        let child = self.host.spawn(Spawn::new(Role::BuiltInLead, job, &flight.key, None))?;
        Ok(Trial::Running { combined, child })
    }
}
