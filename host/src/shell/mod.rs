//! The `shell` capability: programs that a component runs, confined to its worktree.
//! It checks the right and leaves the rest to `sandbox`. Files pass through an `exchange` folder.

mod exchange;

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use crate::contract::plan::Words;
use crate::policy::{Grant, Right};
use crate::sandbox::{self, Process, Purpose, Sandbox, Workspace};
use crate::secrets::Secrets;
use crate::{Error, Result};
use exchange::Exchange;

/// The most that a command's arguments and variables may add up to.
const MAX_WORD_BYTES: usize = 1 << 20;

/// A program with its arguments and settings.
///
/// Nothing here widens the sandbox: the program is allowed and confined by the host's own
/// environment, and variables reach only the process itself.
pub struct Command {
    process: Process,
    word_bytes: usize,
    exchange: Option<Exchange>,
}

impl Command {
    /// `program` is looked up on `PATH`, or in the worktree if it holds a `/`.
    pub fn new(program: String, args: Vec<String>) -> Self {
        let mut command = Self { process: Process::new(program), word_bytes: 0, exchange: None };
        args.into_iter().for_each(|arg| command.arg(arg));
        command
    }

    pub fn arg(&mut self, arg: String) {
        if self.has_room(arg.len()) {
            self.process.args.push(arg.into());
        }
    }

    /// Starts it in a subfolder of the worktree.
    pub fn cwd(&mut self, path: String) {
        self.process.cwd = path.into();
    }

    pub fn env(&mut self, name: String, value: String) {
        if self.has_room(name.len() + value.len()) {
            self.process.env.push((name.into(), value.into()));
        }
    }

    /// Puts `value` before whatever else the variable holds when the process starts.
    pub fn prepend_env(&mut self, name: String, value: String, separator: String) {
        if self.has_room(name.len() + value.len() + separator.len()) {
            self.process.prepended.push([name, value, separator].map(Into::into));
        }
    }

    /// Shortens the policy's time limit.
    pub fn time_limit(&mut self, limit: Duration) {
        self.process.time_limit = Some(limit);
    }

    pub fn merge_output(&mut self) {
        self.process.merge_output = true;
    }

    /// Marks it as set-up, which may reach package registries.
    pub fn set_up(&mut self) {
        self.process.purpose = Purpose::SetUp;
    }

    /// The path of a folder that only this command can read and write.
    pub fn exchange(&mut self) -> Result<String> {
        Ok(self.open_exchange()?.path().display().to_string())
    }

    /// Puts a file in the exchange folder.
    pub fn provide(&mut self, name: &str, content: &[u8]) -> Result<()> {
        self.open_exchange()?.provide(name, content)
    }

    /// The command as a shell would take it, for the audit trail.
    pub fn line(&self) -> String {
        let words = std::iter::once(&self.process.program).chain(&self.process.args);
        let words: Words = words.map(|word| word.to_string_lossy()).collect();
        words.in_folder(&self.process.cwd.to_string_lossy())
    }

    /// Runs it to its end, with no descendant left. A failing status is no error.
    pub async fn run(
        self,
        sandbox: &Sandbox,
        grant: &Grant,
        workspace: &Workspace,
    ) -> Result<Output> {
        self.launch(sandbox, grant, workspace).await?.await
    }

    /// Starts it in the background.
    pub async fn start(
        self,
        sandbox: &Sandbox,
        grant: &Grant,
        workspace: &Workspace,
    ) -> Result<Job> {
        let running = self.launch(sandbox, grant, workspace).await?;
        Ok(Job { task: Some(AbortOnDropHandle::new(tokio::spawn(running))) })
    }

    async fn launch(
        self,
        sandbox: &Sandbox,
        grant: &Grant,
        workspace: &Workspace,
    ) -> Result<impl Future<Output = Result<Output>> + use<>> {
        let Self { mut process, word_bytes, exchange } = self;
        grant.require(Right::Shell)?;
        if process.purpose == Purpose::SetUp {
            grant.require(Right::ShellNetwork)?;
        }
        if word_bytes > MAX_WORD_BYTES {
            return Err(Error::Limit(
                "the command's arguments and variables are over the limit of 1 MB; \
                 pass long input as a file"
                    .into(),
            ));
        }
        if let Some(exchange) = &exchange {
            process = process.write(exchange.path());
        }
        let (merged, secrets) = (process.merge_output, sandbox.secrets().clone());
        let child = sandbox.spawn(workspace, process).await?;
        Ok(async move { Ok(Output::new(child.output().await?, merged, exchange, secrets)) })
    }

    /// Setters cannot fail, so words past the limit are dropped and the command is refused later.
    fn has_room(&mut self, bytes: usize) -> bool {
        self.word_bytes = self.word_bytes.saturating_add(bytes + size_of::<usize>());
        self.word_bytes <= MAX_WORD_BYTES
    }

    fn open_exchange(&mut self) -> Result<&mut Exchange> {
        let exchange = self.exchange.take().map_or_else(Exchange::new, Ok)?;
        Ok(self.exchange.insert(exchange))
    }
}

/// A command that runs in the background. Dropping it ends the command.
#[derive(Debug)]
pub struct Job {
    task: Option<AbortOnDropHandle<Result<Output>>>,
}

impl Job {
    /// Waits up to `timeout`, and returns the output if the command has ended.
    pub async fn wait(&mut self, timeout: Duration) -> Result<Option<Output>> {
        let Some(task) = &mut self.task else {
            return Err(Error::Invalid("this job's output has already been taken".into()));
        };
        let Ok(ended) = tokio::time::timeout(timeout, task).await else { return Ok(None) };
        self.task = None;
        ended?.map(Some)
    }
}

/// What a command left behind.
#[derive(Debug)]
pub struct Output {
    /// Its exit status. `None` if a signal or a limit ended it.
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    /// Its standard output. Past the cap, the middle is left out.
    pub stdout: String,
    /// Its standard error, ending with the policy line that would lift a denial that it met.
    pub stderr: String,
    pub truncated: bool,
    exchange: Option<Exchange>,
    secrets: Secrets,
}

impl Output {
    fn new(
        output: sandbox::Output,
        merged: bool,
        exchange: Option<Exchange>,
        secrets: Secrets,
    ) -> Self {
        let sandbox::Output { status, mut stdout, mut stderr, truncated, denials } = output;
        let ending = status.violent_end().map(|how| format!("the command {how}"));
        for denial in denials.into_iter().chain(ending) {
            let stream = if merged { &mut stdout } else { &mut stderr };
            stream.push_str(&format!("\ndeepwork: {denial}\n"));
        }
        let (exit_code, timed_out) = (status.code(), status.timed_out());
        Self { exit_code, timed_out, stdout, stderr, truncated, exchange, secrets }
    }

    /// The regular file `name` that it wrote in its exchange folder, if any.
    pub fn collect(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let file = self.exchange.as_ref().map_or(Ok(None), |exchange| exchange.collect(name))?;
        Ok(file.map(|content| self.secrets.hide_bytes(&content)))
    }
}
