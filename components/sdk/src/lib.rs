//! Write deepwork components in Rust.
//!
//! A component is one function from a [`Task`] and its job to a document. [`export!`] makes
//! it the entry point of a role's world:
//!
//! ```
//! use deepwork_sdk::{Result, Task, jobs::CheckJob, documents::Verdict};
//!
//! fn verify(_task: &Task, job: CheckJob) -> Result<Verdict> {
//!     Ok(match job.changed.iter().find(|path| path.ends_with(".pem")) {
//!         Some(path) => Verdict::fail(format!("{path} looks like a key")),
//!         None => Verdict::pass(),
//!     })
//! }
//!
//! deepwork_sdk::export!(verifier, verify);
//! ```

mod contract;
mod entry;
pub mod prompt;
pub mod syntax;
mod task;

/// The host's interfaces, as `wit/` describes them.
pub mod host {
    pub use crate::entry::imports::deepwork::host::*;
}

pub use contract::{OtherKeys, card, documents, ids, jobs, options, plan};
#[doc(hidden)]
pub use entry::{call, worlds};
pub use host::tasks::Task;
pub use host::types::Error;
pub use task::AddedLine;

/// The result of a call to the host, or of a component.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The cause and fix, without the kind.
    pub fn message(&self) -> &str {
        match self {
            Self::Denied(text)
            | Self::NotFound(text)
            | Self::Conflict(text)
            | Self::Invalid(text)
            | Self::Limit(text)
            | Self::Unavailable(text)
            | Self::Stopped(text)
            | Self::Other(text) => text,
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}
