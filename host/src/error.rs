//! The one error type of the host.

/// Why something failed. Each text gives the cause and, where one exists, the fix.
///
/// The kinds are those of `wit/types.wit`, so a component sees what the library reports.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The policy or a grant does not allow it.
    #[error("{0}")]
    Denied(String),
    /// What was named does not exist.
    #[error("{0}")]
    NotFound(String),
    /// Someone else changed it first.
    #[error("{0}")]
    Conflict(String),
    /// The input is malformed.
    #[error("{0}")]
    Invalid(String),
    /// A limit on size, count or spend was reached.
    #[error("{0}")]
    Limit(String),
    /// It cannot work until a person acts.
    #[error("{0}")]
    Unavailable(String),
    /// The task was stopped, or the run has another owner.
    #[error("{0}")]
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
