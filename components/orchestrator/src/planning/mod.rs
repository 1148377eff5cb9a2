//! Everything that puts cards on the board. `filing` writes them there, and the `planner` is asked
//! for them. On these two build the `approval` of the first plan, for which the user reads its
//! `summary`, and the `findings` of agents, which become tickets later in the run. A `quick`
//! run gets its one card without the planner.

mod approval;
mod filing;
pub mod findings;
pub mod planner;
mod quick;
mod summary;

pub use approval::Approval;
