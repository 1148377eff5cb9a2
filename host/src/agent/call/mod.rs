//! One call of an agent from its start to its end, as every back end sees it.
//!
//! A [`Call`] makes the `prompt` and keeps the deadline. Output and spend go to its `journal`, and
//! count against the run's `budget`. After an `api_error`, `retry` says whether to try again, and
//! for a rate limit starts a `cooldown` that holds up the whole run.

mod api_error;
mod budget;
mod cooldown;
mod journal;
mod prompt;
mod retry;

use std::any::Any;
use std::fs::File;
use std::sync::{Arc, Mutex};

use futures::future::{self, BoxFuture, FutureExt};
use serde_json::{Value, json};

use super::phase::{Owner, Phase, PhaseContext, Reply, Session};
use super::recording::{Recorder, Transcript};
use crate::fs::Attachments;
use crate::sandbox::{Child, Process};
use crate::sync::lock;
use crate::{Error, Result, clock};
pub use api_error::{ApiError, ApiErrorKind};
pub use budget::{Budget, Meter};
pub(crate) use journal::{Journal, OUTPUT_LIMIT, RunContext, UNPRICED};
pub use retry::{Retrier, Retry};

/// The longest prompt. No model reads as much.
const PROMPT_LIMIT: usize = 16 << 20;

/// One that is dropped before [`Call::end`] is written down as stopped.
pub struct Call<'a> {
    pub phase: &'a Phase,
    pub context: PhaseContext<'a>,
    pub journal: Journal,
    pub attachments: Option<Attachments>,
    owner: Owner,
    earlier: Mutex<Option<Session>>,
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
        let follow_up = phase.follow_up.as_ref().map_or(0, String::len);
        if follow_up.max(phase.preamble.len() + phase.prompt.len()) > PROMPT_LIMIT {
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
        let owner = Owner::new(&phase.name, phase.judge, &meter.name, context.worktree.root());
        let earlier = context.sessions.take(&owner, phase.follow_up.as_deref()).into();
        Ok(Self {
            phase,
            context,
            journal,
            attachments,
            owner,
            earlier,
            deadline,
            event: Some(event),
        })
    }

    /// Whether the phase wants its session kept for the next of its name.
    pub fn keeps_session(&self) -> bool {
        self.phase.follow_up.is_some()
    }

    pub fn keep_session(&self, session: impl Any + Send) {
        self.context.sessions.keep(self.owner.clone(), Box::new(session));
    }

    /// The session that this call is to continue, if one was kept.
    pub fn take_session<T: Any>(&self) -> Option<T> {
        lock(&self.earlier).take()?.downcast().ok().map(|session| *session)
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
        let continued = self.journal.is_continued();
        let remark = continued.then(|| "continued: true".to_owned());
        let ending = [document, failure.map(Into::into), remark, Some(format!("cost: {usage}"))];
        self.journal.transcript().close(&Vec::from_iter(ending.into_iter().flatten()).join("\n"));
        event["usage"] = json!(usage);
        event["continued"] = json!(continued);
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
