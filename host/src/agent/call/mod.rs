//! One call of an agent from its start to its end, as every back end sees it.
//!
//! A [`Call`] makes the prompt and keeps the deadline. Output and spend go to its `journal`, and
//! count against the run's `budget`. After an `api_error`, `retry` says whether to try again, and
//! for a rate limit starts a `cooldown` that holds up the whole run.

mod api_error;
mod budget;
mod cooldown;
mod journal;
mod retry;

use std::fs::File;
use std::sync::Arc;

use futures::future::{self, BoxFuture, FutureExt};
use serde_json::{Value, json};

use super::phase::{Phase, PhaseContext, Reply};
use super::recording::{Recorder, Transcript};
use crate::des::PromptMarkers;
use crate::fs::Attachments;
use crate::sandbox::{Child, Process};
use crate::{Error, Result, clock};
pub use api_error::{ApiError, ApiErrorKind};
pub use budget::{Budget, Meter};
pub(crate) use journal::{Journal, OUTPUT_LIMIT, RunContext, UNPRICED};
pub use retry::{Retrier, Retry};

/// The longest prompt. No model reads as much.
const PROMPT_LIMIT: usize = 16 << 20;

/// Some agents' file tools keep to the worktree.
const ATTACHED: &str = "These are part of the task. They are read-only and lie outside your \
    folder; if one tool cannot open them, use another, such as a shell command.";

/// One that is dropped before [`Call::end`] is written down as stopped.
pub struct Call<'a> {
    pub phase: &'a Phase,
    pub context: PhaseContext<'a>,
    pub journal: Journal,
    pub attachments: Option<Attachments>,
    /// One for all the tries of a phase.
    deadline: future::Shared<BoxFuture<'static, ()>>,
    /// What the phase's two events share. Taken by the second.
    event: Option<Value>,
}

impl<'a> Call<'a> {
    pub fn begin(
        run: &Arc<RunContext>,
        meter: &Meter,
        phase: &'a Phase,
        context: PhaseContext<'a>,
        recorder: &Recorder,
    ) -> Result<Self> {
        if phase.preamble.len() + phase.prompt.len() > PROMPT_LIMIT {
            let limit = PROMPT_LIMIT >> 20;
            return Err(Error::Limit(format!("the prompt is over the limit of {limit} MB")));
        }
        let secrets = run.sandbox.secrets();
        let files = phase.attachments.iter().map(|(name, text)| (&**name, secrets.hide(text)));
        let attachments = (files.len() > 0).then(|| Attachments::new(files)).transpose()?;
        let path = recorder.transcript_path();
        let transcript =
            Transcript::new(File::options().append(true).open(&path)?, secrets.clone());
        let journal = Journal::new(run.clone(), context.trail.clone(), meter.price, transcript);
        let event = json!({
            "phase": phase.name,
            "round": phase.round,
            "attempt": phase.attempt,
            "agent": secrets.hide(&meter.name),
            "transcript": path.strip_prefix(context.board).ok(),
        });
        context.trail.record("phase_started", event.clone())?;
        let run = Arc::clone(run);
        let deadline =
            clock::expiry(phase.deadline, move || run.cooldown.elapsed()).boxed().shared();
        Ok(Self { phase, context, journal, attachments, deadline, event: Some(event) })
    }

    /// The whole prompt: the preamble and the task with their markers, the attachments, and how to
    /// `hand_in` the document.
    pub fn prompt(&self, hand_in: &str) -> Result<String> {
        let PhaseContext { project, ticket, home, worktree, trail, .. } = self.context;
        let markers = PromptMarkers { project, ticket, root: worktree.root(), home };
        let (task, attached) = (self.phase.prompt.trim_end(), self.attached());
        let task = format!("{task}{attached}\n\n## Handing in\n\n{hand_in}\n");
        let secrets = self.journal.secrets();
        let marked = markers.mark(&secrets.hide(&self.phase.preamble), &secrets.hide(&task))?;
        if let Some(error) = marked.root_error {
            trail.note("des_root_ignored", json!({ "rule": error.to_string() }));
        }
        let mut transcript = self.journal.transcript();
        transcript.section("prompt", &marked.prompt);
        for (name, text) in &self.phase.attachments {
            transcript.section(&format!("attached: {name}"), text);
        }
        Ok(marked.prompt)
    }

    /// The prompt's section that says where the attachments are, if there are any.
    fn attached(&self) -> String {
        let Some(attachments) = &self.attachments else { return String::new() };
        let paths = attachments.paths().iter().map(|path| format!("\n- `{}`", path.display()));
        format!("\n\n## Attached files\n\n{ATTACHED}\n{}", paths.collect::<String>())
    }

    /// Starts an agent's program, confined to the worktree and the attachments.
    pub async fn spawn(&self, mut process: Process) -> Result<Child> {
        self.journal.require_budget()?;
        if let Some(folder) = self.attachments.as_ref().map(Attachments::folder) {
            process = process.read(folder).env("DEEPWORK_ATTACHMENTS", folder);
        }
        self.journal.run.sandbox.spawn(&self.context.worktree.workspace(), process).await
    }

    /// Runs `work` within the deadline and the limit on output, or says which it passed.
    pub async fn bounded<T>(&self, work: impl Future<Output = T>) -> Result<T, String> {
        let failure = tokio::select! {
            biased;
            () = self.journal.flooded.cancelled() => {
                format!("the agent was stopped for printing over {} MB", OUTPUT_LIMIT >> 20)
            }
            () = self.deadline.clone() => {
                let seconds = self.phase.deadline.as_secs_f64().round();
                format!("the agent was stopped at its deadline of {seconds} s (`deadline_min`)")
            }
            done = work => return Ok(done),
        };
        self.journal.spend(UNPRICED);
        Err(failure)
    }

    /// Adds the output and the cost to what a back end made of the call.
    pub fn end(mut self, reply: Result<Reply>) -> Result<Reply> {
        let secrets = self.journal.secrets().clone();
        let Reply { mut document, failure, .. } = reply.inspect_err(|error| {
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
