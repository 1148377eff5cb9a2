//! Wardens: helper processes that each start one command at a time, and outlive it.
//!
//! The host cannot clean up after it has been killed, and a warden can. It holds one end of a
//! socket; when the other end closes, for whatever reason, it ends all that the command started.
//! Wardens are used again, so a command does not pay for loading this executable.
//!
//! Per command the host sends the three streams and then a [`Launch`] as a line of JSON. The
//! warden answers with a [`Report`] in the same form, once no descendant is left.

pub mod descriptors;
mod limits;
mod serve;

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

pub use limits::{Exceeded, Limits};
pub use serve::serve;

use super::Status;
use super::launch::Launch;
use crate::sync::lock;

/// The first argument of a process that is to be a warden.
pub const ARGUMENT: &str = "--sandbox-warden";

/// How long dropping a warden waits for it. It takes milliseconds unless the kernel is stuck.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
pub enum Report {
    Ended(Status),
    NotStarted(String),
}

/// The wardens that have no command.
#[derive(Debug, Default)]
pub struct Pool(Mutex<Vec<Warden>>);

impl Pool {
    pub fn take(&self) -> io::Result<Warden> {
        let mut idle = lock(&self.0);
        while let Some(mut warden) = idle.pop() {
            if warden.process.try_wait()?.is_none() {
                return Ok(warden);
            }
        }
        drop(idle);
        Warden::start()
    }

    pub fn put(&self, warden: Warden) {
        lock(&self.0).push(warden);
    }
}

/// Dropping it ends its command, and returns when every descendant is gone.
#[derive(Debug)]
pub struct Warden {
    process: Child,
    socket: UnixStream,
}

impl Warden {
    fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let mut command = Command::new(super::own_executable()?);
        command.arg0("deepwork").arg(ARGUMENT).env_clear().current_dir("/");
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        // In a group of its own, it survives a signal to the host's group.
        Ok(Self { process: command.process_group(0).spawn()?, socket })
    }

    pub async fn begin(&self, launch: &Launch, streams: [OwnedFd; 3]) -> io::Result<Answer> {
        let mut line = serde_json::to_vec(launch)?;
        line.push(b'\n');
        descriptors::send(&self.socket, &streams.each_ref().map(AsFd::as_fd))?;
        let mut socket = tokio::net::UnixStream::from_std(self.socket.try_clone()?)?;
        socket.write_all(&line).await?;
        Ok(Answer { socket: BufReader::new(socket), line: Vec::new() })
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        let mut dismiss = || {
            self.socket.shutdown(Shutdown::Write)?;
            self.socket.set_nonblocking(false)?;
            self.socket.set_read_timeout(Some(PATIENCE))?;
            self.socket.read_to_end(&mut Vec::new())?;
            self.process.wait()
        };
        if let Err(error) = dismiss() {
            tracing::debug!("a warden did not end in order: {error}");
        }
    }
}

/// A report that is still to come.
#[derive(Debug)]
pub struct Answer {
    socket: BufReader<tokio::net::UnixStream>,
    line: Vec<u8>,
}

impl Answer {
    /// Safe to cancel and call again.
    pub async fn read(&mut self) -> anyhow::Result<Report> {
        self.socket.read_until(b'\n', &mut self.line).await?;
        anyhow::ensure!(
            self.line.ends_with(b"\n"),
            "the sandbox's helper process ended before its command; a program that embeds \
             deepwork must call `deepwork::run_if_helper` first"
        );
        Ok(serde_json::from_slice(&self.line)?)
    }
}
