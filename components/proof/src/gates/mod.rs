//! The gates. Each is a judgement of files and runs, and none listens to an agent.

mod finding;
mod frozen;
mod green;
pub(crate) mod kept;
mod lint;
mod red;
mod scope;
pub(crate) mod written;

pub use finding::{Finding, Remedy};
pub use frozen::{TestFiles, frozen};
pub use green::{Target, green};
pub use kept::{family, is_dropped, kept};
pub use lint::{lint, new_remarks};
pub use red::{Red, red};
pub use scope::{only_tests, scope};
pub use written::{Written, names};

use crate::{Run, Source};

/// What a reader should know when a run gave less than per-test results.
pub fn weakness(run: &Run) -> Option<&'static str> {
    match run.source {
        Source::ExitStatus => Some(
            "The proof is weaker: no known test runner was seen, so it rests on exit statuses.",
        ),
        Source::Counts => Some(
            "The proof is weaker: the runner names only its failures, so it rests on counts. \
             A command that does not replace PYTHONPATH is read per test.",
        ),
        _ => None,
    }
}
