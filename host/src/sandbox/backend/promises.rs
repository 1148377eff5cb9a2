//! Which of the sandbox's promises a back end keeps.

use serde::Serialize;

use self::Prerequisite::{
    Addresses, AnyBackEnd, Bubblewrap, ChildList, Nothing, Signals, SocketScope,
};
use super::Backend;
use super::process_tree::ProcessTree;

/// One promise, and whether it holds.
#[derive(Clone, Debug, Serialize)]
pub struct Promise {
    /// A short name that does not change.
    pub id: &'static str,
    pub promise: &'static str,
    pub holds: bool,
    /// How to get it, if it does not hold.
    pub fix: Option<&'static str>,
}

/// What a promise needs of Linux.
enum Prerequisite {
    /// Only the supervisor and the cleared environment.
    Nothing,
    AnyBackEnd,
    Bubblewrap,
    /// Bubblewrap, or Landlock from ABI 6.
    Signals,
    /// Landlock, alone or from ABI 6 under bubblewrap.
    SocketScope,
    /// Bubblewrap, or Landlock with a supervisor that may connect a process's sockets.
    Addresses,
    /// A kernel that lists each process's children.
    ChildList,
}

/// Each promise's id and text, what it needs of Linux, and whether `sandbox-exec` should keep it.
const PROMISES: &[(&str, &str, Prerequisite, bool)] = &[
    ("write", "writes stay in the worktree and private folders", AnyBackEnd, true),
    ("read", "your home, checkout, other worktrees and the board are hidden", AnyBackEnd, true),
    ("git", "in a worktree, git's data can be read but not written", AnyBackEnd, true),
    ("environment", "the environment is cleared", Nothing, true),
    ("network", "tests and hooks reach no network", AnyBackEnd, true),
    ("unix-sockets", "other programs' Unix sockets are out of reach", SocketScope, true),
    ("lifetime", "no process outlives its command or a killed host", Nothing, false),
    ("signals", "your processes, and the sandbox's helper, cannot be signalled", Signals, true),
    ("loopback", "tests have a private loopback for their servers", Bubblewrap, false),
    ("hosts", "a list of hosts is the only way out", Bubblewrap, true),
    ("services", "tests reach a listed port only on its own host", Addresses, true),
    ("metadata", "modes and times of files outside cannot be changed", Bubblewrap, true),
    ("own-folder", "in your own folder, .git and the board are protected", AnyBackEnd, true),
    ("limits", "a command's memory and processes are limited", ChildList, false),
    ("upward", "tools cannot see manifests in the folders above a worktree", Bubblewrap, false),
];

impl Backend {
    /// Every promise, with whether this back end keeps it.
    pub fn promises(&self) -> Vec<Promise> {
        let judge = |&(id, promise, ref needs, on_macos)| {
            let fix = self.lack(needs, on_macos);
            Promise { id, promise, holds: fix.is_none(), fix }
        };
        PROMISES.iter().map(judge).collect()
    }

    fn lack(&self, needs: &Prerequisite, on_macos: bool) -> Option<&'static str> {
        match (self, needs) {
            (Self::Seatbelt, _) => (!on_macos).then_some("needs Linux with bubblewrap"),
            (_, Nothing) => None,
            (_, ChildList) => {
                (!ProcessTree::is_visible()).then_some("needs a Linux with CONFIG_PROC_CHILDREN")
            }
            (Self::Off, _) => Some("needs a back end"),
            (Self::Landlock { .. }, Bubblewrap) => Some("needs bubblewrap"),
            (Self::Landlock { .. }, Addresses) if !self.checks_addresses() => {
                Some("needs bubblewrap, or Linux 6.7 and leave to trace one's own processes")
            }
            (Self::Landlock { abi: ..6 }, Signals) => Some("needs bubblewrap or Linux 6.12"),
            (Self::Bubblewrap { abi: ..6, .. }, SocketScope) => {
                Some("needs Linux 6.12, for abstract sockets in processes that have the network")
            }
            _ => None,
        }
    }
}
