//! What each role is asked to do, and what it answers.

mod check;
mod gates;
mod lead;
mod planning;
mod run;
mod suite;

pub use check::*;
pub use gates::*;
pub use lead::*;
pub use planning::*;
pub use run::*;
pub use suite::*;
