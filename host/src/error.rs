//! The one error type of the host.

/// Why something failed. Each text gives the cause and, where one exists, the fix.
///
/// The kinds are those of `wit/types.wit`, so a component sees what the library reports.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
#[non_exhaustive]
pub enum Error {
    /// The policy or a grant does not allow it.
    Denied(String),
    /// What was named does not exist.
    NotFound(String),
    /// Someone else changed it first.
    Conflict(String),
    /// The input is malformed.
    Invalid(String),
    /// A limit on size, count or spend was reached.
    Limit(String),
    /// It cannot work until a person acts.
    Unavailable(String),
    /// The task was stopped, or the run has another owner.
    Stopped(String),
    /// The machine failed: the disk, git, the database.
    #[error("{0:#}")]
    Other(anyhow::Error),
}

/// A result with the host's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! other_from {
    ($($source:ty),*) => {$(
        // Hidden, since which libraries the host uses is no promise.
        #[doc(hidden)]
        impl From<$source> for $crate::Error {
            fn from(source: $source) -> Self {
                Self::Other(source.into())
            }
        }
    )*};
}

pub(crate) use other_from;

other_from!(anyhow::Error, serde_json::Error, std::io::Error);
