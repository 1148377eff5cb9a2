//! Reads test runners' output as per-test results.
//!
//! Output is the last resort, since the code under test can print anything. So `instrument` puts a
//! reporter inside each runner that allows one, and [`read`] prefers what that wrote (`reporter`).
//! It falls back on a file per format: `libtest`, `junit`, `tap` and `unittest`. `errors` finds
//! what kept tests from running at all.

mod errors;
mod instrument;
mod junit;
mod libtest;
mod reporter;
mod tap;
mod unittest;

pub use errors::{cause_of, did_not_start};
pub use instrument::{Instrumented, PYTEST_REPORT, REPORT, REPORTERS};
pub use junit::{JUNIT_FOLDERS, junit_paths};

use crate::TestRun;
use crate::excerpt::{relative, strip_ansi};

/// What a test command left behind.
#[derive(Clone, Debug, Default)]
pub struct RawOutput {
    pub exit: Option<i32>,
    /// Both streams, in order.
    pub output: String,
    /// The file [`REPORT`].
    pub report: String,
    /// The XML files that it wrote.
    pub junit: Vec<String>,
    /// The worktree that it ran in. Runs are compared across worktrees, so no result may name it.
    pub root: String,
}

/// The results in what a command left.
pub fn read(raw: &RawOutput) -> TestRun {
    let output = relative(&strip_ansi(&raw.output), &raw.root);
    let mut run = TestRun { exit: raw.exit, ..TestRun::default() };
    let python_reports = reporter::read(&raw.report, &mut run);
    libtest::read(&output, &mut run);
    if !run.succeeded() {
        errors::read(&output, &mut run);
    }
    if !run.has_runner() {
        for xml in raw.junit.iter().map(String::as_str).chain([output.as_str()]) {
            junit::read(xml, &raw.root, &mut run);
        }
    }
    if !run.has_runner() {
        tap::read(&output, &mut run);
    }
    // Where the reporter was loaded and saw no run, a summary is an imitation.
    if !run.has_runner() && !python_reports {
        unittest::read(&output, &mut run);
    }
    TestRun { output, ..run }
}
