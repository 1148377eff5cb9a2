//! The host's side: starting supervisors, and keeping the idle ones.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{CommandReport, descriptors};
use crate::sandbox::backend::Launch;
use crate::sync::lock;

/// The first argument of a process that is to be a supervisor.
pub const ARGUMENT: &str = "--sandbox-warden";

/// How long dropping a supervisor waits for it. It takes milliseconds unless the kernel is stuck.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

/// The running executable. On Linux this holds even after an upgrade has replaced its file.
pub fn own_executable() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// The supervisors that have no command.
#[derive(Debug, Default)]
pub struct SupervisorPool(Mutex<Vec<Supervisor>>);

impl SupervisorPool {
    pub fn take(&self) -> io::Result<Supervisor> {
        let mut idle = lock(&self.0);
        while let Some(mut supervisor) = idle.pop() {
            if supervisor.process.try_wait()?.is_none() {
                return Ok(supervisor);
            }
        }
        drop(idle);
        Supervisor::start()
    }

    pub fn put(&self, supervisor: Supervisor) {
        lock(&self.0).push(supervisor);
    }
}

/// Dropping it ends its command, and returns when every descendant is gone.
#[derive(Debug)]
pub struct Supervisor {
    process: Child,
    socket: UnixStream,
}

impl Supervisor {
    fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let mut command = Command::new(own_executable()?);
        command.arg0("deepwork").arg(ARGUMENT).env_clear().current_dir("/");
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        // In a group of its own, it survives a signal to the host's group.
        Ok(Self { process: command.process_group(0).spawn()?, socket })
    }

    pub async fn begin(&self, launch: &Launch, streams: [OwnedFd; 3]) -> io::Result<PendingReport> {
        let mut line = serde_json::to_vec(launch)?;
        line.push(b'\n');
        descriptors::send(&self.socket, &streams.each_ref().map(AsFd::as_fd))?;
        let mut socket = tokio::net::UnixStream::from_std(self.socket.try_clone()?)?;
        socket.write_all(&line).await?;
        Ok(PendingReport { socket: BufReader::new(socket), line: Vec::new() })
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let mut dismiss = || {
            self.socket.set_nonblocking(false)?;
            // macOS sets no option on a socket whose peer has gone, so this comes first.
            self.socket.set_read_timeout(Some(EXIT_TIMEOUT))?;
            self.socket.shutdown(Shutdown::Write)?;
            self.socket.read_to_end(&mut Vec::new())?;
            self.process.wait()
        };
        if let Err(error) = dismiss() {
            tracing::debug!("a supervisor did not end in order: {error}");
        }
    }
}

/// A report that is still to come.
#[derive(Debug)]
pub struct PendingReport {
    socket: BufReader<tokio::net::UnixStream>,
    line: Vec<u8>,
}

impl PendingReport {
    /// Safe to cancel and call again.
    pub async fn read(&mut self) -> anyhow::Result<CommandReport> {
        self.socket.read_until(b'\n', &mut self.line).await?;
        anyhow::ensure!(
            self.line.ends_with(b"\n"),
            "the sandbox's helper process ended before its command; a program that embeds \
             deepwork must call `deepwork::run_if_helper` first"
        );
        Ok(serde_json::from_slice(&self.line)?)
    }
}
