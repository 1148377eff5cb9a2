//! The orchestrator: from a goal to a branch, one round of tickets after another.
//!
//! Each module imports only from those after it in this table.
//!
//! | Module | Job |
//! |---|---|
//! | `run` | The order of a run's steps. Start reading here |
//! | `finish`, `report` | Tidy up, report, and merge, push or discard the branch |
//! | `work_loop` | Decide whether there is another round; the critic and the synthesis |
//! | `round` | Work one queue of tickets. `round/landing` decides which commits land |
//! | `planning` | Get cards from the planner, have them approved and file them |
//! | `start`, `resume` | Refuse or begin a run; take one up where it was left |
//! | `suite` | The baseline, the suite on the run branch, and `Fix:` tickets |
//! | `context` | Carries the next three to the steps above |
//! | `branch`, `board`, `supervisor` | Git, the tickets, and child tasks |
//! | `state` | What is stored, so that another process can go on |
//! | `text`, `host` | Wording, and the calls to the host |
//!
//! The process may be killed between any two calls to the host. So each step first writes down
//! what it is about to do, or can tell from the board and git that it is done already.

mod board;
mod branch;
mod context;
mod finish;
pub mod host;
mod planning;
mod report;
mod resume;
mod round;
mod run;
mod start;
mod state;
mod suite;
mod supervisor;
mod text;
mod work_loop;

use deepwork_sdk::jobs::{RunEnd, RunJob};
use deepwork_sdk::{Result, Task};
pub use run::orchestrate;

fn entry(task: &Task, job: RunJob) -> Result<RunEnd> {
    orchestrate(&host::Adapter::new(task)?, job)
}

deepwork_sdk::export!(orchestrator, entry);
