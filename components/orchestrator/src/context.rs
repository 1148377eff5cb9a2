//! What the steps of a run work with. It has no behaviour, and no step can change it.

use deepwork_sdk::jobs::RunJob;

use crate::board::Board;
use crate::branch::RunBranch;
use crate::supervisor::Supervisor;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub job: &'a RunJob,
    pub board: Board<'a>,
    pub branch: RunBranch<'a>,
    pub supervisor: &'a Supervisor<'a>,
}
