//! What became of a command.

use serde::{Deserialize, Serialize};

use crate::sandbox::backend::Exceeded;

#[derive(Serialize, Deserialize)]
pub enum CommandReport {
    Ended(Status),
    NotStarted(String),
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// With this status. Bubblewrap reports a signal as 128 plus its number, as shells do.
    Exited(i32),
    /// By this signal.
    Signalled(i32),
    /// At its time limit.
    TimedOut,
    /// At a limit on memory or processes.
    Exceeded(Exceeded),
}

/// The signals that mean that something went wrong.
const SIGNALS: &[(i32, &str)] = &[
    (libc::SIGHUP, "SIGHUP"),
    (libc::SIGINT, "SIGINT"),
    (libc::SIGQUIT, "SIGQUIT"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGKILL, "SIGKILL"),
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGPIPE, "SIGPIPE"),
    (libc::SIGALRM, "SIGALRM"),
    (libc::SIGTERM, "SIGTERM"),
    (libc::SIGXCPU, "SIGXCPU"),
    (libc::SIGXFSZ, "SIGXFSZ"),
    (libc::SIGSYS, "SIGSYS"),
];

impl Status {
    /// Its exit status, unless a signal or a limit ended it.
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Exited(code) => Some(code),
            Self::Signalled(_) | Self::TimedOut | Self::Exceeded(_) => None,
        }
    }

    /// Which signal or limit ended it, in words that follow its name. The time limit is left to
    /// whoever set it.
    pub fn violent_end(self) -> Option<String> {
        let name = |signal| SIGNALS.iter().find(|known| known.0 == signal).map(|known| known.1);
        match self {
            Self::Exited(code) => {
                let (signal, name) = (code - 128, name(code - 128)?);
                Some(format!(
                    "exited {code}, as one does that is ended by signal {signal} ({name})"
                ))
            }
            Self::Signalled(signal) => Some(match name(signal) {
                Some(name) => format!("was ended by signal {signal} ({name})"),
                None => format!("was ended by signal {signal}"),
            }),
            Self::Exceeded(limit) => Some(format!("was ended for having {limit}")),
            Self::TimedOut => None,
        }
    }

    pub fn success(self) -> bool {
        self == Self::Exited(0)
    }

    pub fn timed_out(self) -> bool {
        self == Self::TimedOut
    }
}
