//! The conversation: a handshake, the prompt, and what it takes to get the document.

use std::pin::pin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, PromptRequest, PromptResponse, RequestPermissionRequest,
    SessionId, TextContent,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{self as acp, Agent, Client, ConnectTo, UntypedMessage};
use tokio_util::sync::CancellationToken;

use super::handshake::{self, Opened};
use super::listener::{self, Listener};
use super::turn::{Turn, TurnReader, api_error};
use crate::agent::backend::program::AgentProgram;
use crate::agent::call::ApiErrorKind::{Busy, Transient};
use crate::agent::call::{ApiError, Call, Retrier, Retry};
use crate::agent::phase::{Reply, ResultFile};
use crate::{Error, Result, clock};

/// How long an agent may take to open a session. One that waits for a browser never does.
const HANDSHAKE: Duration = Duration::from_secs(180);

const HAND_IN: &str = "Nobody is there to answer questions while you work. End your last message \
    with your document: one JSON object in a ```json block, and nothing after it.";
const NO_DOCUMENT: &str = "your answer held no document";
const REMINDER: &str = "If the task is not finished, finish it. Then \
    answer with the JSON object that the task describes, in a ```json block, and nothing else.";
const INTERRUPTED: &str = "\nAn earlier try at this task was cut off. Keep what it finished.\n";

pub struct AcpSession<'a> {
    pub program: &'a AgentProgram,
    pub call: &'a Call<'a>,
    result: &'a ResultFile,
    pub listener: Listener,
    pub cancelled: CancellationToken,
    /// Whether the handshake is done.
    pub is_open: AtomicBool,
    earlier: Option<&'a Bookmark>,
    /// Set once the agent has ended its last turn as it should.
    finished: OnceLock<Opened>,
}

/// Where a session was left.
pub struct Bookmark {
    id: SessionId,
    /// What it had cost.
    usd: f64,
}

/// Why the conversation cannot go on.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
enum Abort {
    /// The process has gone, or has closed its end.
    Lost(acp::Error),
    Host(#[from] Error),
}

impl<'a> AcpSession<'a> {
    pub fn new(
        program: &'a AgentProgram,
        call: &'a Call<'a>,
        result: &'a ResultFile,
        earlier: Option<&'a Bookmark>,
    ) -> Self {
        let listener = Listener::new(call.journal.clone(), earlier.map(|it| it.usd));
        let (cancelled, finished) = (CancellationToken::new(), OnceLock::new());
        Self {
            program,
            call,
            result,
            listener,
            cancelled,
            is_open: false.into(),
            earlier,
            finished,
        }
    }

    /// Present if the session is wanted again, and fit to go on.
    pub fn bookmark(&self) -> Option<Bookmark> {
        let is_wanted = self.call.keeps_session() && !self.cancelled.is_cancelled();
        let session = self.finished.get().filter(|it| is_wanted && it.can_continue)?;
        Some(Bookmark { id: session.id.clone(), usd: self.listener.usd() })
    }

    /// Why an earlier session came to nothing, where a new one may do better.
    pub fn why_not_continued(&self, reply: &Result<Reply>) -> Option<String> {
        self.earlier.filter(|_| self.finished.get().is_none() && !self.cancelled.is_cancelled())?;
        match reply {
            Ok(reply) => reply.failure.clone(),
            Err(error) => (!self.is_open.load(Ordering::Relaxed)).then(|| error.to_string()),
        }
    }

    /// The outer error is a lost connection.
    pub async fn run(&self, transport: impl ConnectTo<Client>) -> acp::Result<Result<Reply>> {
        let listener = self.listener.clone();
        let client = (Client.v1())
            .on_receive_notification(
                async move |message: UntypedMessage, _| {
                    listener.on_notification(message);
                    Ok(())
                },
                acp::on_receive_notification!(),
            )
            .on_receive_request(
                async |request: RequestPermissionRequest, responder, _| {
                    responder.respond(listener::permit(&request))
                },
                acp::on_receive_request!(),
            )
            // No files or terminals were offered: the agent uses its own, inside the sandbox.
            .on_receive_request(
                async |_: UntypedMessage, responder: Responder, _| {
                    responder.respond_with_error(acp::Error::method_not_found())
                },
                acp::on_receive_request!(),
            );
        let converse = async |agent: ConnectionTo<Agent>| match self.converse(&agent).await {
            Ok(reply) => Ok(Ok(reply)),
            Err(Abort::Host(error)) => Ok(Err(error)),
            Err(Abort::Lost(error)) => Err(error),
        };
        client.connect_with(transport, converse).await
    }

    async fn converse(&self, agent: &ConnectionTo<Agent>) -> Result<Reply, Abort> {
        let journal = &self.call.journal;
        let session = self.open(agent).await?;
        self.is_open.store(true, Ordering::Relaxed);
        self.listener.end_replay();
        journal.set_continued(self.earlier.is_some());
        let prompt = match self.earlier {
            Some(_) => self.call.follow_up(HAND_IN)?,
            None => self.call.prompt(HAND_IN)?,
        };
        let mut retrier = Retrier::new(journal, self.program.login_fix());
        let (mut message, mut last_fault) = (prompt.clone(), None);
        let Self { call, program, listener, result, .. } = self;
        let (preset, reports_faults) = (program.preset, session.reports_faults);
        let turns = TurnReader { call, preset, listener, result, reports_faults };
        let reply = loop {
            let response = self.turn(agent, &session.id, &message).await;
            let error = match turns.read(response).map_err(Abort::Lost)? {
                Turn::Ended(reply) => break reply,
                Turn::Stopped(reason) => return Ok(Reply::failed(reason)),
                Turn::Failed(error) => error,
                Turn::OnlyWords(_, fault) if !message.ends_with(REMINDER) => {
                    let cause = fault.as_deref().unwrap_or(NO_DOCUMENT);
                    message = format!("Nothing was handed in: {cause}. {REMINDER}");
                    last_fault = fault.or(last_fault);
                    journal.transcript().section("reminder", &message);
                    continue;
                }
                Turn::OnlyWords(Some(error), _) => error,
                // Only an agent that never tried to hand in a document counts as done.
                Turn::OnlyWords(None, fault) => {
                    break fault.or(last_fault).map(Reply::failed).unwrap_or_default();
                }
            };
            if let Retry::GiveUp(reason) = retrier.wait_out(error).await? {
                return Ok(Reply::failed(reason));
            }
            journal.require_budget()?;
            result.clear()?;
            // Not every agent keeps a prompt whose turn failed.
            message = format!("{prompt}{INTERRUPTED}");
        };
        self.finished.get_or_init(|| session);
        Ok(reply)
    }

    async fn open(&self, agent: &ConnectionTo<Agent>) -> Result<Opened, Abort> {
        let (root, preset) = (self.call.context.worktree.root(), self.program.preset);
        let offer = self.in_time(handshake::greet(agent, preset)).await?;
        let offer = offer.map_err(|error| self.not_opened(&error.message))?;
        let mut retrier = Retrier::new(&self.call.journal, self.program.login_fix());
        loop {
            let earlier = self.earlier.map(|it| it.id.clone());
            let opening = handshake::open(agent, &offer, preset, root, earlier);
            let cause = match self.in_time(opening).await? {
                Ok(session) => return Ok(session),
                Err(error) if matches!(error.kind, Some(Busy | Transient)) => {
                    let Retry::GiveUp(cause) = retrier.wait_out(error).await? else { continue };
                    cause
                }
                Err(error) => error.message,
            };
            return Err(self.not_opened(&cause).into());
        }
    }

    /// Awaits a step of the handshake. The inner error is the agent's own.
    async fn in_time<T>(
        &self,
        step: impl Future<Output = acp::Result<T>>,
    ) -> Result<Result<T, ApiError>, Abort> {
        match clock::within(HANDSHAKE, step).await {
            Some(Ok(done)) => Ok(Ok(done)),
            Some(Err(error)) => Ok(Err(api_error(error).map_err(Abort::Lost)?)),
            None => Err(self
                .not_opened(&format!("no answer over ACP in {} s", HANDSHAKE.as_secs()))
                .into()),
        }
    }

    /// An agent that cannot open a session will not open the next ticket's either.
    pub fn not_opened(&self, cause: &str) -> Error {
        let cause = self.call.journal.secrets().hide(cause);
        Error::Unavailable(match self.earlier {
            Some(_) => cause.to_string(),
            None => format!(
                "the agent opened no session ({cause}); `deepwork log` has what it printed. If it \
                 is not logged in: {}",
                self.program.login_fix()
            ),
        })
    }

    async fn turn(
        &self,
        agent: &ConnectionTo<Agent>,
        session: &SessionId,
        text: &str,
    ) -> acp::Result<PromptResponse> {
        let prompt = vec![ContentBlock::Text(TextContent::new(text))];
        let mut response =
            pin!(agent.send_request(PromptRequest::new(session.clone(), prompt)).block_task());
        if let Some(response) = self.cancelled.run_until_cancelled(&mut response).await {
            return response;
        }
        agent.send_notification(CancelNotification::new(session.clone()))?;
        response.await
    }
}
