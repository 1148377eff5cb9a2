//! Everything that a warden needs to start one command.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::os;
use super::warden::Limits;

#[derive(Default, Serialize, Deserialize)]
pub struct Launch {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
    pub time_limit: Option<Duration>,
    pub limits: Limits,
    /// The private folder to remove when it has ended.
    pub scratch: PathBuf,
    pub wall: Wall,
}

/// What is set up between fork and exec.
#[derive(Default, Serialize, Deserialize)]
pub enum Wall {
    #[default]
    None,
    /// The program is `bwrap`. Its `options` hold secrets, so they stay off its command line.
    Bubblewrap {
        abi: u32,
        options: Vec<OsString>,
    },
    Landlock {
        abi: u32,
        rules: Vec<(PathBuf, Allowance)>,
        sockets: Sockets,
    },
}

/// What a Landlock rule allows at and beneath a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Allowance {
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
    All,
}

impl Launch {
    /// Starts it through `wrapper`, which gets `options` and then the command as it was.
    pub fn wrap(&mut self, wrapper: OsString, options: impl IntoIterator<Item = OsString>) {
        let program = std::mem::replace(&mut self.program, wrapper);
        self.args.splice(..0, options.into_iter().chain([program]));
    }

    /// Starts it as the leader of a new session, which cannot type into the user's terminal.
    #[expect(unsafe_code, reason = "a wall must go up between fork and exec")]
    pub fn spawn(&self, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Child> {
        let mut command = Command::new(&self.program);
        let restraints = os::Restraints::prepare(&self.wall, &mut command)?;
        command.args(&self.args).env_clear().envs(self.env.iter().cloned());
        command.current_dir(&self.cwd).stdin(stdin).stdout(stdout).stderr(stderr);
        let enter = move || {
            rustix::process::setsid()?;
            restraints.apply()
        };
        // SAFETY: `enter` only makes system calls. It neither allocates nor takes a lock.
        unsafe { command.pre_exec(enter) }.spawn()
    }
}
