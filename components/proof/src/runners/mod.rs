//! Gets per-test results out of test runners.
//!
//! Output is the last resort, since the code under test can print anything. [`Switches`] put a
//! reporter inside each runner that allows one, and [`read`] prefers what that wrote.

mod command;
mod compilers;
mod junit;
mod libtest;
mod report;
mod switches;
mod tap;
mod unittest;

pub use command::{has_steps, is_runner, on_base, script, selects_tests, targets};
pub use compilers::cause_of;
pub use junit::{JUNIT_FOLDERS, junit_paths};
pub use switches::{PYTEST_REPORT, REPORT, REPORTERS, Switches};

use crate::{Run, Source};

/// What a test command left behind.
#[derive(Clone, Debug, Default)]
pub struct Capture {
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

/// The results in a capture.
pub fn read(capture: &Capture) -> Run {
    let output = relative(&plain(&capture.output), &capture.root);
    let mut run = Run { exit: capture.exit, ..Run::default() };
    let python_reports = report::read(&capture.report, &mut run);
    libtest::read(&output, &mut run);
    if !run.succeeded() {
        compilers::read(&output, &mut run);
    }
    if run.source == Source::ExitStatus {
        for xml in capture.junit.iter().map(String::as_str).chain([output.as_str()]) {
            junit::read(xml, &capture.root, &mut run);
        }
    }
    if run.source == Source::ExitStatus {
        tap::read(&output, &mut run);
    }
    // Where the reporter was loaded and saw no run, a summary is an imitation.
    if run.source == Source::ExitStatus && !python_reports {
        unittest::read(&output, &mut run);
    }
    Run { output, ..run }
}

/// `text` with the paths under `root` given from there.
pub(crate) fn relative(text: &str, root: &str) -> String {
    if root.is_empty() { text.to_owned() } else { text.replace(&format!("{root}/"), "") }
}

/// Output without its colour and cursor codes.
pub fn plain(output: &str) -> String {
    let mut parts = output.split("\x1b[");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        text + part.split_once(|c: char| c.is_ascii_alphabetic()).map_or(part, |(_, rest)| rest)
    })
}
