//! What each role is asked to do, and what it answers.

mod check;
mod lead;
mod planning;
mod run;

pub use check::*;
pub use lead::*;
pub use planning::*;
pub use run::*;
