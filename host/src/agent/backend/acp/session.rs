//! The conversation: a handshake, the prompt, and what it takes to get the document.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, Implementation, InitializeRequest, NewSessionRequest,
    PromptRequest, PromptResponse, RequestPermissionRequest, SessionId, SetSessionModeRequest,
    StopReason, TextContent,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{self as acp, Agent, Client, ConnectTo, UntypedMessage};
use tokio_util::sync::CancellationToken;

use super::fault;
use super::listener::{self, Listener};
use crate::agent::backend::program::AgentProgram;
use crate::agent::call::{ApiError, ApiErrorKind, Call, Retrier, Retry};
use crate::agent::phase::{Reply, ResultFile, document_in};
use crate::{Error, Result, clock};

/// How long an agent may take to open a session. One that waits for a browser never does.
const HANDSHAKE: Duration = Duration::from_secs(180);

/// An answer that is longer than this is about the work, whatever words it holds.
const ERROR_LENGTH: usize = 1000;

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
    /// Whether it reports faults as such, so that its words are never one.
    reports_faults: AtomicBool,
}

/// What came of one prompt.
enum Turn {
    Ended(Reply),
    /// An answer with no document, or with one that has this fault. The error is what its words
    /// may report.
    OnlyWords(Option<ApiError>, Option<String>),
    Failed(ApiError),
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
    pub fn new(program: &'a AgentProgram, call: &'a Call<'a>, result: &'a ResultFile) -> Self {
        let (listener, cancelled) = (Listener::new(call.journal.clone()), CancellationToken::new());
        let reports_faults = program.preset.is_some_and(|it| it.faults_are_errors).into();
        Self { program, call, result, listener, cancelled, is_open: false.into(), reports_faults }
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
        let prompt = self.call.prompt(HAND_IN)?;
        let mut retrier = Retrier::new(journal, self.program.login_fix());
        let (mut message, mut last_fault) = (prompt.clone(), None);
        loop {
            let response = self.turn(agent, &session, &message).await;
            let error = match self.read_turn(response)? {
                Turn::Ended(reply) => return Ok(reply),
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
                    return Ok(fault.or(last_fault).map(Reply::failed).unwrap_or_default());
                }
            };
            if let Retry::GiveUp(reason) = retrier.wait_out(error).await? {
                return Ok(Reply::failed(reason));
            }
            journal.require_budget()?;
            // Not every agent keeps a prompt whose turn failed.
            message = format!("{prompt}{INTERRUPTED}");
        }
    }

    /// Books what a turn cost, and says what came of it.
    fn read_turn(&self, response: acp::Result<PromptResponse>) -> Result<Turn, Abort> {
        let Self { program, call, listener, .. } = self;
        let answer = listener.take_answer();
        // The result file comes first, for an agent that knows of it.
        let (document, fault) = match self.result.read() {
            Ok(None) => match document_in(&answer, &call.phase.name) {
                Ok(document) => (Ok(document), None),
                Err(fault) => (Ok(None), Some(fault)),
            },
            filed => (filed, None),
        };
        let usage = response.as_ref().ok().and_then(|response| response.usage.as_ref());
        match &document {
            Ok(Some(document)) if usage.is_none() && document.get("usage").is_some() => {
                listener.book_document(call.journal.cost_in(document));
            }
            _ => listener.book_tokens(usage, program.preset),
        }
        if let Some(error) =
            response.as_ref().ok().and_then(|it| fault::in_result(it.meta.as_ref()))
        {
            return Ok(Turn::Failed(error));
        }
        // Some agents pass on their provider's errors as if they had said them.
        let are_its_own = self.reports_faults.load(Ordering::Relaxed)
            || usage.is_some_and(|usage| usage.output_tokens > 0)
            || answer.len() >= ERROR_LENGTH;
        let kind = if are_its_own { None } else { ApiErrorKind::in_output(&answer) };
        let error = kind.map(|kind| ApiError::new(Some(kind), &answer));
        Ok(match response.map(|response| response.stop_reason) {
            Ok(StopReason::EndTurn) => match document {
                Ok(None) => Turn::OnlyWords(error, fault),
                read => Turn::Ended(read.map_or_else(Reply::failed, Reply::with)),
            },
            Ok(reason) => Turn::Ended(Reply::failed(describe(reason))),
            Err(error) => Turn::Failed(api_error(error)?),
        })
    }

    async fn open(&self, agent: &ConnectionTo<Agent>) -> Result<SessionId, Abort> {
        let cause = match clock::within(HANDSHAKE, self.handshake(agent)).await {
            Some(Ok(session)) => return Ok(session),
            Some(Err(error)) => api_error(error)?.message,
            None => format!("no answer over ACP in {} s", HANDSHAKE.as_secs()),
        };
        Err(self.not_opened(&cause).into())
    }

    /// An agent that cannot open a session will not open the next ticket's either.
    pub fn not_opened(&self, cause: &str) -> Error {
        Error::Unavailable(format!(
            "the agent opened no session ({}); `deepwork log` has what it printed. If it is not \
             logged in: {}",
            self.call.journal.secrets().hide(cause),
            self.program.login_fix()
        ))
    }

    async fn handshake(&self, agent: &ConnectionTo<Agent>) -> acp::Result<SessionId> {
        let client = Implementation::new("deepwork", env!("CARGO_PKG_VERSION"));
        let mut hello = InitializeRequest::new(ProtocolVersion::V1).client_info(client);
        // An error says more than a typed failure, which would take its place.
        if !self.reports_faults.load(Ordering::Relaxed) {
            hello = hello.client_capabilities(fault::capabilities());
        }
        let offer = agent.send_request(hello).block_task().await?;
        self.reports_faults.fetch_or(fault::are_typed(offer.meta.as_ref()), Ordering::Relaxed);
        let request = NewSessionRequest::new(self.call.context.worktree.root());
        let session = agent.send_request(request).block_task().await?;
        let wanted = self.program.preset.and_then(|preset| preset.mode);
        let mut offered = session.modes.into_iter().flat_map(|modes| modes.available_modes);
        if let Some(mode) = offered.find(|mode| Some(&*mode.id.0) == wanted) {
            let request = SetSessionModeRequest::new(session.session_id.clone(), mode.id);
            agent.send_request(request).block_task().await?;
        }
        Ok(session.session_id)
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

fn api_error(error: acp::Error) -> Result<ApiError, Abort> {
    if acp::is_incoming_transport_closed(&error) || acp::is_connection_terminated(&error) {
        return Err(Abort::Lost(error));
    }
    Ok(fault::in_error(&error))
}

fn describe(reason: StopReason) -> &'static str {
    match reason {
        StopReason::MaxTokens => "the agent ran out of tokens",
        StopReason::MaxTurnRequests => "the agent reached its own limit on requests",
        StopReason::Refusal => "the agent refused the task",
        _ => "the agent's turn was cancelled",
    }
}
