//! What a back end has decided, in a form that can be sent to a supervisor.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What is set up between fork and exec.
#[derive(Default, Serialize, Deserialize, strum::EnumIs)]
pub enum Isolation {
    #[default]
    None,
    /// The program is `bwrap`. Its `options` hold secrets, so they stay off its command line.
    Bubblewrap {
        abi: u32,
        options: Vec<OsString>,
    },
    Landlock {
        abi: u32,
        rules: Vec<(PathBuf, LandlockAccess)>,
        sockets: Sockets,
    },
}

/// What a Landlock rule allows at and beneath a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LandlockAccess {
    /// Reading the names in folders.
    List,
    Read,
    Write,
}

/// What a process may connect to outside its sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sockets {
    None,
    /// These TCP ports. It may also serve on one of its `own`.
    Ports {
        ports: Vec<u16>,
        own: Option<u16>,
    },
    /// These TCP ports, each on its own host only.
    Addresses(Vec<SocketAddr>),
    All,
}
