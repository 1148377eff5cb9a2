//! What a run stores beside what the board and git show: one document for the `run`, and one for
//! each `ticket`. Earlier releases wrote these too, so a key keeps its name and its shape.

mod run;
mod ticket;

pub use run::{BranchFate, PendingCards, PlanStage, RunState};
pub use ticket::TicketState;
