//! What the steps of a run work with. No step can change it.

use deepwork_sdk::jobs::{RunJob, TicketJob};

use crate::board::Board;
use crate::branch::RunBranch;
use crate::state::RunState;
use crate::supervisor::Supervisor;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub job: &'a RunJob,
    pub board: Board<'a>,
    pub branch: RunBranch<'a>,
    pub supervisor: &'a Supervisor<'a>,
}

impl Context<'_> {
    /// What every ticket's job says of the run.
    pub fn ticket_job(&self, state: &RunState) -> TicketJob {
        TicketJob {
            goal: self.job.goal.clone(),
            design: state.design.clone(),
            requests: state.requests.clone(),
            flow: state.flow.clone(),
            options: self.job.options.clone(),
            commands: state.commands(),
            round: state.round.max(1),
            origin: state.base().filter(|_| state.is_dev()).cloned(),
            ..TicketJob::default()
        }
    }
}
