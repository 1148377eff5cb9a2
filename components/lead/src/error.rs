//! The two ways in which work is stopped: by a gate, or by the host.

use deepwork_proof::gates::Finding;
use deepwork_sdk::{Error, Result};

/// Why an attempt does not go on.
#[derive(Debug)]
pub enum Rejection {
    Gate(Finding),
    Host(Error),
}

impl Rejection {
    /// A gate's finding, or the host's error.
    pub fn finding(self) -> Result<Finding> {
        match self {
            Self::Gate(finding) => Ok(finding),
            Self::Host(error) => Err(error),
        }
    }
}

impl From<Finding> for Rejection {
    fn from(finding: Finding) -> Self {
        Self::Gate(finding)
    }
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self::Host(error)
    }
}

/// The result of a step that a gate may stop.
pub type Gated<T> = Result<T, Rejection>;

/// A handle that the job cannot do without.
pub fn required<T>(handle: Option<T>, what: &str) -> Result<T> {
    handle.ok_or_else(|| Error::Invalid(format!("this job of the lead needs {what}")))
}
