//! A running process, and what it leaves behind.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::OwnedRwLockReadGuard;
use tokio_util::sync::CancellationToken;

use super::capture::Capture;
use super::denials::Denials;
use crate::sandbox::backend::Launch;
use crate::sandbox::files::HomeInUse;
use crate::sandbox::registries::Scrubber;
use crate::sandbox::supervisor::{
    CommandReport, PendingReport, Status, Supervisor, SupervisorPool,
};
use crate::sandbox::{Lease, Process};
use crate::secrets::Secrets;
use crate::{Error, Result};

/// How long an open, silent pipe is waited for once the command has ended.
const LINGER: Duration = Duration::from_secs(2);

/// What a process left behind.
#[derive(Clone, Debug)]
pub struct Output {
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
    pub stdout: Option<Receiver>,
    /// Its standard error, unless that is merged.
    pub stderr: Option<Receiver>,
    report: PendingReport,
    supervisor: Option<Supervisor>,
    status: Option<Status>,
    /// Declared after `supervisor`, whose drop waits for the last descendant.
    context: ChildContext,
}

/// What makes a process's [`Output`], and what it holds until its last descendant has gone.
pub struct ChildContext {
    pub process: Process,
    /// The most bytes that are kept of each stream.
    pub cap: u64,
    pub secrets: Secrets,
    pub denials: Denials,
    pub pool: Arc<SupervisorPool>,
    pub scrubber: Option<Scrubber>,
    pub home: Option<HomeInUse>,
    pub lease: Option<Arc<dyn Lease>>,
    pub _layer: Option<OwnedRwLockReadGuard<()>>,
}

impl Child {
    pub(in crate::sandbox) async fn start(launch: &Launch, context: ChildContext) -> Result<Self> {
        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = output_pipe()?;
        let (stderr, their_stderr) = if context.process.merge_output {
            (None, their_stdout.try_clone()?)
        } else {
            output_pipe().map(|(ours, theirs)| (Some(ours), theirs))?
        };
        let stdin = Some(Sender::from_owned_fd(stdin.into())?);
        let supervisor = context.pool.take().context("cannot start the sandbox's helper")?;
        let report =
            supervisor.begin(launch, [their_stdin.into(), their_stdout, their_stderr]).await?;
        let (stdout, supervisor) = (Some(stdout), Some(supervisor));
        Ok(Self { stdin, stdout, stderr, report, supervisor, status: None, context })
    }

    /// Waits until it has ended and no descendant is left. Safe to cancel and call again.
    pub async fn wait(&mut self) -> Result<Status> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        let report = self.report.read().await?;
        if let Some(supervisor) = self.supervisor.take() {
            self.context.pool.put(supervisor);
        }
        match report {
            CommandReport::Ended(status) => Ok(*self.status.insert(status)),
            CommandReport::NotStarted(cause) => Err(Error::Unavailable(format!(
                "cannot start `{}`: {cause}; if it is a script, check its `#!` line",
                self.context.process.program.display()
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
        let cap = self.context.cap;
        let (stdin, input) = (self.stdin.take(), std::mem::take(&mut self.context.process.stdin));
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
        if let Some(mut scrubber) = self.context.scrubber.take() {
            tokio::task::spawn_blocking(move || scrubber.run()).await??;
        }
        let truncated = stdout.is_truncated() || stderr.is_truncated();
        let [stdout, stderr] =
            [stdout, stderr].map(|it| self.context.secrets.hide(&it.into_text()));
        let mut status = status?;
        if let Some(home) = self.context.home.take().filter(|_| status.success()) {
            // It runs to its end even if the caller is stopped, so it holds the lease.
            let lease = self.context.lease.clone();
            tokio::task::spawn_blocking(move || (home.share_downloads(), lease)).await?.0?;
        }
        let errors: &[&str] = if status.success() { &[] } else { &[&stderr, &stdout] };
        let mut denials = self.context.denials.explain(errors);
        if status.success() {
            let unmet = self.context.denials.of_set_up().await?;
            status = if unmet.is_empty() { status } else { Status::Exited(1) };
            denials.extend(unmet);
        }
        denials.extend(self.context.process.hints.into_iter().filter(|_| !status.success()));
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
