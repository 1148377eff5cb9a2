//! Reads test runners and decides the gates.
//!
//! Everything here is a pure function of files and output. The lead fetches those from the host,
//! for a ticket, a landing, a merge and `deepwork prove` alike.

pub mod canary;
mod change;
pub mod detect;
pub mod excerpt;
pub mod flakes;
pub mod forms;
pub mod gates;
pub mod linters;
pub mod obstacle;
pub mod patch;
pub mod paths;
mod run;
pub mod runners;
mod source;
#[cfg(test)]
mod tests;
pub mod trailers;

pub use change::{Blob, Change};
pub use run::{Breakage, Cause, Run, Source, Status, Test};
