//! Reads test runners and decides the gates.
//!
//! Everything here is a pure function of files and output. The lead fetches those from the host,
//! for a ticket, a landing, a merge and `deepwork prove` alike.
//!
//! From the bottom up:
//!
//! - [`paths`], [`files`], [`patch`] and `syntax` read paths, trees, diffs and source text, and
//!   `formats` reads the reports that many runners share.
//! - [`ecosystems`] has all that is known of particular tools, in a file each. [`file_kind`],
//!   [`command`], [`packages`] and [`results`] put their questions to all of those.
//! - [`results`] reads a test runner's output as a [`TestRun`], and [`linters`] reads a linter's.
//! - [`gates`] judges those and each [`Change`]. [`flakes`] weighs several runs together, and
//!   [`obstacle`] says why one proves nothing.
//! - [`test_versions`] and [`mutation`] make the files with which the lead probes the tests.
//! - [`values`] keeps what held-out tests expect out of what the code's author is told.
//! - [`trailers`] records a proof in a commit.

mod change;
pub mod command;
pub mod ecosystems;
pub mod excerpt;
pub mod file_kind;
pub mod files;
pub mod flakes;
mod formats;
pub mod gates;
pub mod linters;
pub mod mutation;
pub mod obstacle;
pub mod packages;
pub mod patch;
pub mod paths;
pub mod results;
mod syntax;
mod test_run;
pub mod test_versions;
#[cfg(test)]
mod tests;
pub mod trailers;
pub mod values;
mod words;

pub use change::{Blob, Change};
pub use command::Command;
pub use test_run::{Breakage, Cause, ResultSource, Status, TestResult, TestRun};
