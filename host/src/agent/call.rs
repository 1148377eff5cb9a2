//! A phase from its start to its end, as every back end sees it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::journal::{Journal, OUTPUT_LIMIT, UNPRICED};
use super::recording::Recorder;
use super::roster::Agent;
use super::transcript::Transcript;
use super::{Context, Phase, Reply, Shared};
use crate::des::Dispatch;
use crate::sandbox::{Child, Process};
use crate::{Error, Result};

/// The longest prompt. No model reads as much.
const PROMPT_LIMIT: usize = 16 << 20;

/// How a back end says that its agent ended.
#[derive(Debug, Default)]
pub struct Outcome {
    pub document: Option<Value>,
    pub failure: Option<String>,
}

impl Outcome {
    pub fn failed(failure: impl Into<String>) -> Self {
        Self { document: None, failure: Some(failure.into()) }
    }
}

/// One that is dropped before [`Call::end`] is written down as stopped.
pub struct Call<'a> {
    pub phase: &'a Phase,
    pub context: Context<'a>,
    pub journal: Journal,
    started: Instant,
    paused_before: Duration,
    /// What the phase's two events share. Taken by the second.
    event: Option<Value>,
}

impl<'a> Call<'a> {
    pub fn begin(
        shared: &Arc<Shared>,
        agent: &Agent,
        phase: &'a Phase,
        context: Context<'a>,
        recorder: Option<&Recorder>,
    ) -> Result<Self> {
        if phase.prompt.len() > PROMPT_LIMIT {
            let limit = PROMPT_LIMIT >> 20;
            return Err(Error::Limit(format!("the prompt is over the limit of {limit} MB")));
        }
        let file = recorder.map(Recorder::transcript).transpose()?;
        let transcript = Transcript::new(file, shared.secrets.clone());
        let journal = Journal::new(shared.clone(), context.trail.clone(), agent.price, transcript);
        let path = recorder.map(Recorder::transcript_path);
        let event = json!({
            "phase": phase.name.name(),
            "round": phase.round,
            "attempt": phase.attempt,
            "agent": shared.secrets.hide(&agent.name),
            "transcript": path.as_ref().and_then(|path| path.strip_prefix(context.board).ok()),
        });
        context.trail.record("phase_started", event.clone())?;
        let (started, paused_before) = (Instant::now(), shared.pause.elapsed());
        Ok(Self { phase, context, journal, started, paused_before, event: Some(event) })
    }

    /// The whole prompt: the markers, the task, and how to `hand_in` the document.
    pub fn prompt(&self, hand_in: &str) -> Result<String> {
        let Context { project, home, worktree, trail, .. } = self.context;
        let ticket = self.context.subtask().map(|key| key.to_string());
        let dispatch = Dispatch { project, ticket: ticket.as_deref(), root: worktree.root(), home };
        let task = format!("{}\n\n## Handing in\n\n{hand_in}\n", self.phase.prompt.trim_end());
        let marked = dispatch.mark(&self.journal.shared.secrets.hide(&task))?;
        if let Some(fault) = marked.root_fault {
            trail.note("des_root_ignored", json!({ "rule": fault.to_string() }));
        }
        self.journal.transcript().section("prompt", &marked.prompt);
        Ok(marked.prompt)
    }

    /// Starts an agent's program, confined to the worktree.
    pub async fn spawn(&self, process: Process) -> Result<Child> {
        self.journal.require_budget()?;
        self.journal.shared.sandbox.spawn(&self.context.worktree.site(), process).await
    }

    /// Runs `work` within the deadline and the limit on output, or says which it passed.
    pub async fn bounded<T>(&self, work: impl Future<Output = T>) -> Result<T, String> {
        let failure = tokio::select! {
            biased;
            () = self.journal.flooded.cancelled() => {
                format!("the agent was stopped for printing over {} MB", OUTPUT_LIMIT >> 20)
            }
            () = self.deadline() => {
                let seconds = self.phase.deadline.as_secs_f64().round();
                format!("the agent was stopped at its deadline of {seconds} s (`deadline_min`)")
            }
            done = work => return Ok(done),
        };
        self.journal.spend(UNPRICED);
        Err(failure)
    }

    async fn deadline(&self) {
        let pause = &self.journal.shared.pause;
        loop {
            let paused = pause.elapsed().saturating_sub(self.paused_before);
            let worked = self.started.elapsed().saturating_sub(paused);
            match self.phase.deadline.checked_sub(worked) {
                Some(left) => tokio::time::sleep(left.saturating_add(pause.remaining())).await,
                None => return,
            }
        }
    }

    pub fn end(mut self, outcome: Result<Outcome>) -> Result<Reply> {
        let secrets = self.journal.shared.secrets.clone();
        let Outcome { mut document, failure } = outcome.inspect_err(|error| {
            self.close(Some(&secrets.hide(&error.to_string())), None);
        })?;
        document.iter_mut().for_each(|document| secrets.hide_json(document));
        let failure = failure.map(|failure| secrets.hide(&failure));
        self.close(failure.as_deref(), document.as_ref());
        let output = self.journal.transcript().tail().to_owned();
        Ok(Reply { document, failure, output, usage: self.journal.usage() })
    }

    fn close(&mut self, failure: Option<&str>, document: Option<&Value>) {
        let Some(mut event) = self.event.take() else { return };
        let usage = self.journal.usage();
        let document = document.map(|document| format!("{document:#}"));
        let ending = [document, failure.map(Into::into), Some(format!("cost: {usage}"))];
        self.journal.transcript().close(&Vec::from_iter(ending.into_iter().flatten()).join("\n"));
        event["usage"] = json!(usage);
        event["failure"] = json!(failure);
        self.context.trail.note("phase_ended", event);
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if self.event.is_some() {
            // What it had reported is booked. What it was about to report is lost.
            self.journal.spend(UNPRICED);
            self.close(Some("the phase was stopped"), None);
        }
    }
}
