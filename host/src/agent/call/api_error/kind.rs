//! The kinds of error, each of which is dealt with in its own way.

/// Where an error shows signs of several, the first counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ApiErrorKind {
    /// The subscription or the credit is used up for longer than a run can wait.
    Quota,
    /// A bad key, or no login.
    Login,
    UnknownModel,
    /// The conversation is too long for the model.
    ContextFull,
    /// Too many requests, ours or everyone's.
    Busy,
    /// A server's error or a cut connection, which another try may not meet.
    Transient,
}
