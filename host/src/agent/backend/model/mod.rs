//! `model:`: the worker component runs the tool loop, and the host makes each call with a key
//! that the component never sees.
//!
//! `server` knows the provider, `wire` translates the worker's JSON, `cache` marks what the provider
//! is to keep, `failure` reads errors, and `thread` keeps the conversation for a later phase.

mod cache;
mod failure;
mod server;
mod thread;
mod wire;

use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use genai::chat::{ChatRequest, ChatStreamEvent, StreamEnd};
use serde_json::Value;

use crate::agent::call::{ApiError, ApiErrorKind, Call, Journal, Retrier, Retry, UNPRICED};
use crate::agent::config::Tokens;
use crate::agent::phase::{Model, Reply, document, document_in};
use crate::contract::jobs::{PhaseName, WorkerJob};
use crate::policy::{Grant, Right};
use crate::sync::lock;
use crate::{Error, Result};
pub use server::ModelServer;
use thread::Thread;
use wire::{ModelAnswer, ModelRequest};

/// The longest answer, far above what any model may write.
const ANSWER_LIMIT: usize = 4 << 20;

pub async fn run(server: &Arc<ModelServer>, call: &Call<'_>) -> Result<Reply> {
    let Call { phase, context, journal, .. } = call;
    server.require_allowed(journal.run.sandbox.policy()).await?;
    let thread = Thread::new(call)?;
    let job = serde_json::to_string(&WorkerJob {
        phase: phase.name.clone(),
        prompt: thread.whole.prompt.clone(),
        conversation: thread.offer(),
        tier: phase.tier,
        context_tokens: server.context_tokens.map(u64::from),
        ..WorkerJob::default()
    })?;
    let session = Arc::new(ModelSession {
        server: server.clone(),
        phase: phase.name.clone(),
        journal: journal.clone(),
        thread,
        halt: Mutex::default(),
    });
    let worktree = match &call.attachments {
        Some(attachments) => context.worktree.with_attachments(attachments),
        None => context.worktree.clone(),
    };
    let ended = call.bounded(context.worker.run(job, worktree, session.clone())).await;
    if let Some(halt) = lock(&session.halt).take() {
        return Err(halt);
    }
    if let Some(conversation) = session.thread.end().filter(|_| matches!(ended, Ok(Ok(_)))) {
        call.keep_session(conversation);
    }
    Ok(match ended {
        Ok(Ok(json)) => document::parse(&json).map_or_else(Reply::failed, Reply::with),
        Ok(Err(stopped @ Error::Stopped(_))) => return Err(stopped),
        Ok(Err(error)) => Reply::failed(error.to_string()),
        Err(failure) => Reply::failed(failure),
    })
}

/// One phase's access to its model.
struct ModelSession {
    server: Arc<ModelServer>,
    phase: PhaseName,
    journal: Journal,
    thread: Thread,
    /// What only a person can mend. It ends the phase whatever the component makes of it.
    halt: Mutex<Option<Error>>,
}

impl Model for ModelSession {
    fn complete<'a>(&'a self, grant: &'a Grant, request: &'a str) -> BoxFuture<'a, Result<String>> {
        self.respond(grant, request).boxed()
    }
}

impl ModelSession {
    async fn respond(&self, grant: &Grant, json: &str) -> Result<String> {
        grant.require(Right::Model)?;
        let mut request = ModelRequest::parse(json)?;
        let preamble = self.thread.note(&request, &self.journal);
        let digest = self.server.binds_thoughts().then(|| request.drop_stale_thoughts());
        let mut request = request.into_chat();
        self.server.caching().mark(&mut request.messages, preamble);
        match self.send_with_retries(&request).await {
            Ok(end) => {
                let answer = self.answer(end?, digest)?;
                self.thread.note_answer(json, &answer);
                Ok(answer.to_string())
            }
            Err(halt) => {
                let told = Error::Unavailable(halt.to_string());
                *lock(&self.halt) = Some(halt);
                Err(told)
            }
        }
    }

    /// The outer error halts the run, and the inner one is the worker's to deal with.
    async fn send_with_retries(&self, request: &ChatRequest) -> Result<Result<StreamEnd>> {
        let journal = &self.journal;
        let mut retrier = Retrier::new(journal, &self.server.login_fix);
        loop {
            journal.run.cooldown.over().await;
            journal.require_budget()?;
            let error = match self.ask(request.clone()).await {
                Ok(end) => return Ok(Ok(end)),
                Err(error) => error,
            };
            let misaddressed = error.misaddressed;
            let is_full = error.kind == Some(ApiErrorKind::ContextFull);
            match retrier.wait_out(error).await? {
                Retry::Again => {}
                Retry::GiveUp(why) if misaddressed => return Err(self.server.unreachable(&why)),
                Retry::GiveUp(why) if is_full => return Ok(Err(Error::Limit(why))),
                Retry::GiveUp(why) => return Ok(Err(anyhow::Error::msg(why).into())),
            }
        }
    }

    async fn ask(&self, request: ChatRequest) -> Result<StreamEnd, ApiError> {
        let mut events = self.server.send(request).await?;
        let (mut size, mut has_begun) = (0, false);
        let failure = loop {
            let grown = match events.next().await {
                Some(Ok(ChatStreamEvent::End(end))) if self.server.is_whole(&end) => {
                    return Ok(end);
                }
                Some(Ok(ChatStreamEvent::End(_))) | None => break ApiError::cut(),
                Some(Err(error)) => break error.into(),
                Some(Ok(ChatStreamEvent::Chunk(chunk))) => {
                    self.journal.output(&chunk.content);
                    size + chunk.content.len()
                }
                Some(Ok(ChatStreamEvent::ReasoningChunk(chunk))) => {
                    self.journal.trail.activity("thinking");
                    size + chunk.content.len()
                }
                // Each of these holds the call's arguments so far.
                Some(Ok(ChatStreamEvent::ToolCallChunk(chunk))) => {
                    size.max(chunk.tool_call.fn_arguments.as_str().map_or(0, str::len))
                }
                Some(Ok(_)) => continue,
            };
            (size, has_begun) = (grown, true);
            if size > ANSWER_LIMIT {
                break ApiError::endless(ANSWER_LIMIT);
            }
        };
        if has_begun {
            // The provider bills for what it wrote, and never said how much that was.
            self.journal.spend(UNPRICED);
        }
        Err(failure)
    }

    fn answer(&self, end: StreamEnd, digest: Option<String>) -> Result<Value> {
        let journal = &self.journal;
        let tokens = end.captured_usage.as_ref().map(wire::tokens).unwrap_or_default();
        journal.spend(journal.cost(tokens, None));
        if tokens == Tokens::default() {
            journal.run.budget.note_silent(&self.server.name());
        }
        journal.transcript().flush();
        let mut answer = ModelAnswer::new(end, tokens.all_input());
        answer.bound_to = digest;
        answer.actions().for_each(|action| journal.action(&action));
        let mut answer = serde_json::to_value(wire::Message::Assistant(answer))?;
        match document_in(answer["text"].as_str().unwrap_or_default(), &self.phase) {
            Ok(None) => {}
            Ok(Some(document)) => answer["document"] = document,
            Err(fault) => answer["document_fault"] = fault.into(),
        }
        journal.secrets().remove_in_json(&mut answer);
        Ok(answer)
    }
}
