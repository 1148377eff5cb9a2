//! The orchestrator: from a goal to a branch, one round of tickets after another.
//!
//! The process may be killed between any two calls to the host. So each step first writes down
//! what it is about to do, or can tell from the board and git that it is done already.

mod adapter;
mod approval;
mod baseline;
mod closing;
mod dependencies;
pub mod effects;
mod filing;
mod findings;
mod finish;
mod landed;
mod memory;
mod offer;
mod planning;
mod report;
mod resume;
mod round;
mod rounds;
mod run;
mod start;
mod suite;
mod text;
mod workspace;

use deepwork_sdk::jobs::{RunEnd, RunJob};
use deepwork_sdk::{Result, Task};
pub use run::orchestrate;

fn entry(task: &Task, job: RunJob) -> Result<RunEnd> {
    orchestrate(&adapter::Adapter::new(task)?, job)
}

deepwork_sdk::export!(orchestrator, entry);
