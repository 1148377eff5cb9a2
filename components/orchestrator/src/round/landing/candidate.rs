//! A proved ticket that waits to land. If it was built on an older commit, it must pass again on
//! the combined tree.

use deepwork_sdk::Result;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::jobs::{GateResult, LeadJob};
use deepwork_sdk::plan::Commands;

use crate::context::Context;
use crate::host::{ChildId, Ending, Role, Spawn, Workdir};
use crate::round::active::ActiveTicket;
use crate::supervisor::answer;

pub struct Candidate {
    pub ticket: ActiveTicket,
    pub base: CommitId,
    pub commit: CommitId,
    /// The commit that it was last tried on, and what came of that.
    pub recheck: Option<(CommitId, Recheck)>,
}

#[derive(Clone)]
pub enum Recheck {
    Running { combined: CommitId, child: ChildId },
    Passed { combined: CommitId },
    Failed(GateResult, Vec<String>),
}

impl Recheck {
    pub fn could_not_run(reason: String) -> Self {
        Self::Failed(GateResult::CouldNotRun, vec![reason])
    }
}

impl Candidate {
    pub fn child(&self) -> Option<ChildId> {
        let Some((_, Recheck::Running { child, .. })) = self.recheck else { return None };
        Some(child)
    }

    /// Its commit on top of those ahead of it, once it has passed there.
    pub fn combined(&self) -> Option<&CommitId> {
        let Some((_, Recheck::Passed { combined })) = &self.recheck else { return None };
        Some(combined)
    }

    pub fn try_on(&self, cx: Context, commands: &Commands, onto: &CommitId) -> Result<Recheck> {
        let (git, key) = (cx.branch.git, self.ticket.key());
        if self.base == *onto && git.parents(&self.commit)? == std::slice::from_ref(onto) {
            return Ok(Recheck::Passed { combined: self.commit.clone() });
        }
        let combined = match git.pick(&self.base, &self.commit, onto)? {
            Ok(combined) if self.base == *onto => return Ok(Recheck::Passed { combined }),
            Ok(combined) => combined,
            Err(paths) => {
                let reason = format!("it conflicts with the run branch in {}", paths.join(", "));
                return Ok(Recheck::Failed(GateResult::Breached, vec![reason]));
            }
        };
        let job = LeadJob::Recheck { commit: combined.clone(), commands: commands.clone() };
        let spawn = Spawn::new(Role::BuiltInLead, &job, key, Workdir::Own)?;
        Ok(Recheck::Running { combined, child: cx.supervisor.tasks.spawn(spawn)? })
    }

    pub fn recheck_ended(&mut self, ending: Ending) {
        let Some((_, recheck)) = &mut self.recheck else { return };
        let Recheck::Running { combined, .. } = recheck.clone() else { return };
        let others = "together with what has landed since it started";
        let fails = vec![format!("it fails {others}")];
        *recheck = match answer::<Vec<String>>(ending) {
            Ok(reasons) if reasons.is_empty() => Recheck::Passed { combined },
            Ok(reasons) => Recheck::Failed(GateResult::Breached, [fails, reasons].concat()),
            Err(why) => Recheck::could_not_run(format!("it could not be tried {others}: {why}")),
        };
    }
}
