//! A running process, and what it leaves behind.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use super::denials::Denials;
use super::launch::Launch;
use super::warden::{Answer, Report, Warden};
use super::{Lease, Process, Sandbox};
use crate::{Error, Result};

/// How long an open, silent pipe is waited for once the command has ended.
const LINGER: Duration = Duration::from_secs(2);

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// With this status. Bubblewrap reports a signal as 128 plus its number, as shells do.
    Exited(i32),
    /// By this signal.
    Signalled(i32),
    /// At its time limit.
    TimedOut,
}

impl Status {
    /// Its exit status, unless a signal or the time limit ended it.
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Exited(code) => Some(code),
            Self::Signalled(_) | Self::TimedOut => None,
        }
    }

    /// Whether it exited with 0.
    pub fn success(self) -> bool {
        self == Self::Exited(0)
    }

    /// Whether the time limit ended it.
    pub fn timed_out(self) -> bool {
        self == Self::TimedOut
    }
}

/// What a process left behind.
#[derive(Clone, Debug)]
pub struct Output {
    /// How it ended.
    pub status: Status,
    /// Its standard output. Past the policy's cap, the middle is left out.
    pub stdout: String,
    /// Its standard error, capped in the same way.
    pub stderr: String,
    /// Whether either stream passed the cap.
    pub truncated: bool,
    /// What the sandbox seems to have denied it, each with the policy line that would allow it.
    pub denials: Vec<String>,
}

/// A confined process. Dropping it ends the process and all its descendants.
pub struct Child {
    /// Its standard input, which closes when this is dropped.
    pub stdin: Option<Sender>,
    /// Its standard output.
    pub stdout: Option<Receiver>,
    /// Its standard error, unless that is merged.
    pub stderr: Option<Receiver>,
    process: Process,
    answer: Answer,
    warden: Option<Warden>,
    status: Option<Status>,
    denials: Denials,
    sandbox: Sandbox,
    /// Declared after `warden`, whose drop waits for the last descendant.
    _lease: Option<Arc<dyn Lease>>,
}

impl Child {
    pub(super) async fn start(
        sandbox: Sandbox,
        launch: &Launch,
        process: Process,
        denials: Denials,
        lease: Option<Arc<dyn Lease>>,
    ) -> Result<Self> {
        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = output_pipe()?;
        let (stderr, their_stderr) = if process.merge_output {
            (None, their_stdout.try_clone()?)
        } else {
            output_pipe().map(|(ours, theirs)| (Some(ours), theirs))?
        };
        let stdin = Some(Sender::from_owned_fd(stdin.into())?);
        let warden = sandbox.0.wardens.take().context("cannot start the sandbox's helper")?;
        let answer = warden.begin(launch, [their_stdin.into(), their_stdout, their_stderr]).await?;
        let (stdout, warden) = (Some(stdout), Some(warden));
        Ok(Self {
            stdin,
            stdout,
            stderr,
            process,
            answer,
            warden,
            status: None,
            denials,
            sandbox,
            _lease: lease,
        })
    }

    /// Waits until it has ended and no descendant is left. Safe to cancel and call again.
    pub async fn wait(&mut self) -> Result<Status> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        let report = self.answer.read().await?;
        if let Some(warden) = self.warden.take() {
            self.sandbox.0.wardens.put(warden);
        }
        match report {
            Report::Ended(status) => Ok(*self.status.insert(status)),
            Report::NotStarted(cause) => Err(Error::Unavailable(format!(
                "cannot start `{}`: {cause}; if it is a script, check its `#!` line",
                self.process.program.display()
            ))),
        }
    }

    /// Gives it its input, waits for it, and collects the streams that have not been taken.
    pub async fn output(self) -> Result<Output> {
        self.relay(tokio::io::sink(), tokio::io::sink()).await
    }

    /// Like [`Self::output`], and copies its streams whole as they come.
    pub async fn relay(
        mut self,
        to_stdout: impl AsyncWrite + Unpin,
        to_stderr: impl AsyncWrite + Unpin,
    ) -> Result<Output> {
        let cap = self.sandbox.policy().process.output_bytes;
        let (stdin, input) = (self.stdin.take(), std::mem::take(&mut self.process.stdin));
        let (stdout, stderr) = (self.stdout.take(), self.stderr.take());
        let gone = CancellationToken::new();
        let feed = gone.run_until_cancelled(async {
            // A process need not read its input.
            stdin?.write_all(&input).await.ok()
        });
        let wait = async {
            let _on_return = gone.clone().drop_guard();
            self.wait().await
        };
        let (status, stdout, stderr, _) = tokio::join!(
            wait,
            drain(stdout, to_stdout, cap, &gone),
            drain(stderr, to_stderr, cap, &gone),
            feed
        );
        let truncated = stdout.is_truncated() || stderr.is_truncated();
        let (status, stdout, stderr) = (status?, stdout.into_text(), stderr.into_text());
        let errors: &[&str] = if status.success() { &[] } else { &[&stderr, &stdout] };
        let denials = self.denials.explain(errors);
        Ok(Output { status, stdout, stderr, truncated, denials })
    }
}

fn output_pipe() -> io::Result<(Receiver, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((Receiver::from_owned_fd(reader.into())?, writer.into()))
}

/// Reads to the end. If nobody takes the copy, the pipe closes, as it would in a shell.
async fn drain(
    pipe: Option<Receiver>,
    mut copy: impl AsyncWrite + Unpin,
    cap: u64,
    gone: &CancellationToken,
) -> Capture {
    let mut capture = Capture::new(cap);
    let Some(mut pipe) = pipe else { return capture };
    let mut chunk = Vec::with_capacity(64 << 10);
    loop {
        chunk.clear();
        let read = tokio::select! {
            biased;
            read = pipe.read_buf(&mut chunk) => read.unwrap_or(0),
            () = async { gone.cancelled().await; tokio::time::sleep(LINGER).await } => 0,
        };
        capture.push(&chunk);
        if read == 0 || copy.write_all(&chunk).await.is_err() || copy.flush().await.is_err() {
            return capture;
        }
    }
}
