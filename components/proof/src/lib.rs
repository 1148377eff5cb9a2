//! Reads test runners and decides the gates.
//!
//! Everything here is a pure function of files and output. The lead fetches those from the host,
//! for a ticket, a landing, a merge and `deepwork prove` alike.
//!
//! From the bottom up:
//!
//! - [`command`], [`paths`], [`patch`] and `syntax` read commands, paths, diffs and source text.
//! - [`runners`] reads a test runner's output as a [`TestRun`], and [`linters`] reads a linter's.
//! - [`gates`] judges those and each [`Change`]. [`flakes`] weighs several runs together, and
//!   [`obstacle`] says why one proves nothing.
//! - [`test_versions`] and [`canary`] make the files with which the lead probes the tests.
//! - [`trailers`] records a proof in a commit, and [`detect`] finds a project's commands.

pub mod canary;
mod change;
pub mod command;
pub mod detect;
pub mod excerpt;
pub mod flakes;
pub mod gates;
pub mod linters;
pub mod obstacle;
pub mod patch;
pub mod paths;
pub mod runners;
mod syntax;
mod test_run;
pub mod test_versions;
#[cfg(test)]
mod tests;
pub mod trailers;

pub use change::{Blob, Change};
pub use test_run::{Breakage, Cause, ResultSource, Status, TestResult, TestRun};
