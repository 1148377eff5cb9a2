//! The supervisor's own side.

use std::os::fd::{AsFd, OwnedFd};
use std::pin::pin;
use std::time::Duration;
use std::{fs, io};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::signal::unix::{self, SignalKind};

use super::{CommandReport, Status, descriptors};
use crate::clock;
use crate::sandbox::backend::{Launch, os};

/// Runs commands for the host on standard input, until it hangs up.
pub fn serve() -> io::Result<()> {
    withhold_inherited_files()?;
    os::adopt_orphans()?;
    let socket = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let supervisor = Server {
            host: UnixStream::from_std(socket)?,
            child_ended: unix::signal(SignalKind::child())?,
            terminated: unix::signal(SignalKind::terminate())?,
        };
        supervisor.run().await
    })
}

/// Whoever started the host may have left files open in it, and no rule covers an open file.
#[expect(unsafe_code, reason = "no Rust value owns these descriptors")]
fn withhold_inherited_files() -> io::Result<()> {
    let entries = fs::read_dir("/dev/fd")?.flatten();
    for number in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        // SAFETY: this only sets a flag, and fails harmlessly on a closed descriptor.
        unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
    Ok(())
}

struct Server {
    host: UnixStream,
    child_ended: unix::Signal,
    terminated: unix::Signal,
}

impl Server {
    async fn run(mut self) -> io::Result<()> {
        while let Some((launch, streams)) = self.next().await? {
            let report = match launch.spawn(streams) {
                Ok(child) => self.watch(Pid::from_child(&child), &launch).await,
                Err(error) => Some(CommandReport::NotStarted(error.to_string())),
            };
            let answered = match report {
                Some(report) => self.answer(&report).await.is_ok(),
                None => false,
            };
            // What a command made undeletable is left to the system's own clean-up.
            let _ = fs::remove_dir_all(&launch.scratch);
            if !answered {
                break;
            }
        }
        Ok(())
    }

    async fn next(&mut self) -> io::Result<Option<(Launch, [OwnedFd; 3])>> {
        let streams = tokio::select! {
            streams = descriptors::receive(&self.host) => streams?,
            _ = self.terminated.recv() => None,
        };
        let Some(streams) = streams else { return Ok(None) };
        let mut line = Vec::new();
        BufReader::new(&mut self.host).read_until(b'\n', &mut line).await?;
        Ok(Some((serde_json::from_slice(&line)?, streams)))
    }

    async fn answer(&mut self, report: &CommandReport) -> io::Result<()> {
        let line = serde_json::to_string(report)? + "\n";
        self.host.write_all(line.as_bytes()).await
    }

    /// Waits for the command and ends what is left of it. `None` if the supervisor is to stop too.
    async fn watch(&mut self, command: Pid, launch: &Launch) -> Option<CommandReport> {
        let time_limit = launch.time_limit.unwrap_or(Duration::MAX);
        let mut deadline = pin!(clock::expiry(time_limit, || Duration::ZERO));
        let mut limits = pin!(launch.limits.passed(launch.isolation.is_bubblewrap()));
        let status = loop {
            tokio::select! {
                _ = self.child_ended.recv() => if let Some(status) = reap(command) {
                    break Some(status);
                },
                () = &mut deadline => break Some(Status::TimedOut),
                limit = &mut limits => break Some(Status::Exceeded(limit)),
                _ = self.host.read_u8() => break None,
                _ = self.terminated.recv() => break None,
            }
        };
        end_descendants(command);
        status.map(CommandReport::Ended)
    }
}

/// Collects every child that has ended, and returns the command's status if it is among them.
fn reap(command: Pid) -> Option<Status> {
    let mut found = None;
    while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
        if pid == command {
            let signal = status.terminating_signal().map(Status::Signalled);
            found = status.exit_status().map(Status::Exited).or(signal);
        }
    }
    found
}

/// Each child that is killed leaves its own children to this process, until there are none.
fn end_descendants(command: Pid) {
    // A failure to kill means that the target has already gone.
    let _ = kill_process_group(command, Signal::KILL);
    while let Ok(ended) = wait(WaitOptions::NOHANG) {
        if ended.is_none() {
            for child in os::children() {
                let _ = kill_process(child, Signal::KILL);
            }
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}
