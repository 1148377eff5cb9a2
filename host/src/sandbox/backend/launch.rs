//! Everything that a supervisor needs to start one command.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Isolation, Limits, os};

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
    pub isolation: Isolation,
}

impl Launch {
    /// Starts it through `wrapper`, which gets `options` and then the command as it was.
    pub fn wrap(&mut self, wrapper: OsString, options: impl IntoIterator<Item = OsString>) {
        let program = std::mem::replace(&mut self.program, wrapper);
        self.args.splice(..0, options.into_iter().chain([program]));
    }

    /// Starts it as the leader of a new session, which cannot type into the user's terminal.
    #[expect(unsafe_code, reason = "it must be confined between fork and exec")]
    pub fn spawn(&self, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Child> {
        let mut command = Command::new(&self.program);
        let pre_exec = os::PreExec::prepare(&self.isolation, &mut command)?;
        command.args(&self.args).env_clear().envs(self.env.iter().cloned());
        command.current_dir(&self.cwd).stdin(stdin).stdout(stdout).stderr(stderr);
        let enter = move || {
            rustix::process::setsid()?;
            pre_exec.apply()
        };
        // SAFETY: `enter` only makes system calls. It neither allocates nor takes a lock.
        os::spawn(unsafe { command.pre_exec(enter) }, &self.isolation)
    }
}
