//! `model:`: the worker component runs the tool loop, and the host makes each call with a key
//! that the component never sees.

mod refusal;
mod server;
mod wire;

use std::sync::{Arc, Mutex};

use futures::StreamExt;
use genai::chat::{ChatRequest, ChatStreamEvent, StreamEnd};
use serde_json::json;

use super::answer::document_in;
use super::call::{Call, Outcome};
use super::fault::Fault;
use super::journal::{Journal, UNPRICED};
use super::patience::{Next, Patience};
use super::settings::Tokens;
use super::{PhaseName, Settings, Tier, document};
use crate::policy::{Grant, Right};
use crate::secrets::Secrets;
use crate::sync::lock;
use crate::{Error, Result};
use refusal::Refusal;
use server::Server;
use wire::{Answer, Request};

const HAND_IN: &str = "Nobody is there to answer questions while you work. When you have \
    finished, call the tool `finish` with your document.";

/// The longest answer, far above what any model may write.
const ANSWER_LIMIT: usize = 4 << 20;

pub struct Model(Arc<Server>);

impl Model {
    pub fn new(provider: &str, name: &str, settings: &Settings, secrets: &Secrets) -> Result<Self> {
        Ok(Self(Arc::new(Server::new(provider, name, settings, secrets)?)))
    }

    pub async fn run(&self, call: &Call<'_>) -> Result<Outcome> {
        let Call { phase, context, journal, .. } = call;
        self.0.require_allowed(journal.shared.sandbox.policy()).await?;
        let input = json!({
            "phase": phase.name.name(),
            "prompt": call.prompt(HAND_IN)?,
            "tier": phase.tier.map(Tier::name),
            "context_tokens": self.0.context_tokens,
        });
        let session = ModelSession {
            server: self.0.clone(),
            phase: phase.name,
            journal: journal.clone(),
            halt: Arc::default(),
        };
        let worktree = match &call.attachments {
            Some(attachments) => context.worktree.with_attachments(attachments),
            None => context.worktree.clone(),
        };
        let work = context.worker.run(input.to_string(), worktree, session.clone());
        let ended = call.bounded(work).await;
        if let Some(halt) = lock(&session.halt).take() {
            return Err(halt);
        }
        Ok(match ended {
            Ok(Ok(returned)) => match document::parse(&returned) {
                Ok(document) => Outcome { document, failure: None },
                Err(fault) => Outcome::failed(fault),
            },
            Ok(Err(stopped @ Error::Stopped(_))) => return Err(stopped),
            Ok(Err(error)) => Outcome::failed(error.to_string()),
            Err(failure) => Outcome::failed(failure),
        })
    }
}

/// One phase's access to its model.
#[derive(Clone)]
pub struct ModelSession {
    server: Arc<Server>,
    phase: PhaseName,
    journal: Journal,
    /// What only a person can mend. It ends the phase whatever the component makes of it.
    halt: Arc<Mutex<Option<Error>>>,
}

impl ModelSession {
    /// Answers a request of `wit/model.wit`.
    pub async fn complete(&self, grant: &Grant, request: &str) -> Result<String> {
        grant.require(Right::Model)?;
        let request = Request::parse(request)?;
        request.news().for_each(|text| self.journal.output(format!("{}\n", text.trim_end())));
        let request = request.into_chat(self.server.wants_cache_marks());
        match self.persist(&request).await {
            Ok(answer) => answer,
            Err(halt) => {
                let told = Error::Unavailable(halt.to_string());
                *lock(&self.halt) = Some(halt);
                Err(told)
            }
        }
    }

    /// The outer error halts the run, and the inner one is the worker's to deal with.
    async fn persist(&self, request: &ChatRequest) -> Result<Result<String>> {
        let journal = &self.journal;
        let mut patience = Patience::new(journal, &self.server.login_fix);
        loop {
            journal.shared.pause.over().await;
            journal.require_budget()?;
            let Refusal { trouble, misaddressed } = match self.ask(request.clone()).await {
                Ok(end) => return Ok(self.answer(end)),
                Err(refusal) => refusal,
            };
            let is_full = trouble.fault == Some(Fault::ContextFull);
            match patience.endure(trouble).await? {
                Next::Again => {}
                Next::GiveUp(why) if misaddressed => return Err(self.server.not_there(&why)),
                Next::GiveUp(why) if is_full => return Ok(Err(Error::Limit(why))),
                Next::GiveUp(why) => return Ok(Err(anyhow::Error::msg(why).into())),
            }
        }
    }

    async fn ask(&self, request: ChatRequest) -> Result<StreamEnd, Refusal> {
        let mut events = self.server.send(request).await?;
        let (mut size, mut has_begun) = (0, false);
        let refusal = loop {
            let grown = match events.next().await {
                Some(Ok(ChatStreamEvent::End(end))) if self.server.is_whole(&end) => {
                    return Ok(end);
                }
                Some(Ok(ChatStreamEvent::End(_))) | None => break Refusal::cut(),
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
                break Refusal::endless(ANSWER_LIMIT);
            }
        };
        if has_begun {
            // The provider bills for what it wrote, and never said how much that was.
            self.journal.spend(UNPRICED);
        }
        Err(refusal)
    }

    fn answer(&self, end: StreamEnd) -> Result<String> {
        let journal = &self.journal;
        let tokens = end.captured_usage.as_ref().map(wire::tokens).unwrap_or_default();
        journal.spend(journal.cost(tokens, None));
        if tokens == Tokens::default() {
            journal.shared.budget.note_silent(&self.server.name());
        }
        journal.transcript().flush();
        let answer = Answer::new(end, tokens.all_input());
        answer.actions().for_each(|action| journal.action(&action));
        let mut answer = serde_json::to_value(wire::Message::Assistant(answer))?;
        match document_in(answer["text"].as_str().unwrap_or_default(), self.phase) {
            Ok(None) => {}
            Ok(Some(document)) => answer["document"] = document,
            Err(fault) => answer["document_fault"] = fault.into(),
        }
        journal.shared.secrets.remove_in_json(&mut answer);
        Ok(answer.to_string())
    }
}
