//! The gates. Each returns why it does not hold, and none listens to an agent.
//!
//! Clean has no function here: it is where the lead runs the commands.

mod frozen;
mod green;
mod kept;
mod red;
mod scope;
mod written;

pub use frozen::{TestFiles, frozen};
pub use green::{Target, green};
pub use red::{Red, red};
pub use scope::{only_tests, scope};
pub use written::Written;

use deepwork_sdk::jobs::Gate;

use crate::Run;
use crate::excerpt::around_failure;

/// Who can mend a breach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Another attempt at the phase that was checked.
    Retry,
    /// Another attempt, from the `tests` phase.
    RewriteTests,
    /// Only a person.
    Person,
}

/// A gate that does not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub gate: Gate,
    pub remedy: Remedy,
    /// The cause and the fix, on one line.
    pub summary: String,
    /// The output that shows it.
    pub output: String,
    /// The files at fault, which are put back before the next attempt.
    pub files: Vec<String>,
}

impl Breach {
    pub fn new(gate: Gate, summary: impl Into<String>) -> Self {
        let (summary, remedy) = (summary.into(), Remedy::Retry);
        Self { gate, remedy, summary, output: String::new(), files: Vec::new() }
    }

    /// With the output around the failure.
    pub fn showing(self, output: &str) -> Self {
        Self { output: around_failure(output), ..self }
    }

    pub fn needing(self, remedy: Remedy) -> Self {
        Self { remedy, ..self }
    }

    pub fn blaming(self, files: Vec<String>) -> Self {
        Self { files, ..self }
    }

    /// What the next attempt, the report and `prove` are told.
    pub fn reason(&self) -> String {
        let back = if self.remedy == Remedy::RewriteTests { "test: " } else { "" };
        format!("{back}{}\n{}", self.summary, self.output).trim_end().to_owned()
    }
}

/// What to say on the ticket when a run gave less than per-test results.
pub fn weakness(run: &Run) -> Option<&'static str> {
    match run.source {
        crate::Source::ExitStatus => Some(
            "The proof is weaker: no known test runner was seen, so it rests on exit statuses.",
        ),
        crate::Source::Counts => Some(
            "The proof is weaker: the runner names only its failures, so it rests on counts. \
             A command that does not replace PYTHONPATH is read per test.",
        ),
        _ => None,
    }
}
