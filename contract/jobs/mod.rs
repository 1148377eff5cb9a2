//! What each role is asked to do, and what it answers.
//!
//! Each role has a file: `run`, `planning`, `lead`, `check` and `phase`. `suite` and `prove` are
//! the lead's other jobs, and `gates` has the results that they share.

mod check;
mod gates;
mod lead;
mod phase;
mod planning;
mod prove;
mod run;
mod suite;

pub use check::*;
pub use gates::*;
pub use lead::*;
pub use phase::*;
pub use planning::*;
pub use prove::*;
pub use run::*;
pub use suite::*;
