//! What came of one prompt: a document, mere words, or a fault.

use agent_client_protocol as acp;
use agent_client_protocol::v1::schema::{PromptResponse, StopReason};

use super::fault;
use super::listener::Listener;
use crate::agent::call::{ApiError, ApiErrorKind, Call};
use crate::agent::config::Preset;
use crate::agent::phase::{Reply, ResultFile, document_in};

/// An answer that is longer than this is about the work, whatever words it holds.
const ERROR_LENGTH: usize = 1000;

pub enum Turn {
    Ended(Reply),
    /// An answer with no document, or with one that has this fault. The error is what its words
    /// may report.
    OnlyWords(Option<ApiError>, Option<String>),
    /// The agent gave up, for this reason.
    Stopped(&'static str),
    Failed(ApiError),
}

pub struct TurnReader<'a> {
    pub call: &'a Call<'a>,
    pub preset: Option<&'a Preset>,
    pub listener: &'a Listener,
    pub result: &'a ResultFile,
    pub reports_faults: bool,
}

impl TurnReader<'_> {
    /// Books what a turn cost, and says what came of it. The error is a lost connection.
    pub fn read(&self, response: acp::Result<PromptResponse>) -> acp::Result<Turn> {
        let Self { call, preset, listener, result, reports_faults } = *self;
        let answer = listener.take_answer();
        // The result file comes first, for an agent that knows of it.
        let (document, fault) = match result.read() {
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
            _ => listener.book_tokens(usage, preset),
        }
        if let Some(error) =
            response.as_ref().ok().and_then(|it| fault::in_result(it.meta.as_ref()))
        {
            return Ok(Turn::Failed(error));
        }
        // Some agents pass on their provider's errors as if they had said them.
        let are_its_own = reports_faults
            || usage.is_some_and(|usage| usage.output_tokens > 0)
            || answer.len() >= ERROR_LENGTH;
        let kind = if are_its_own { None } else { ApiErrorKind::in_output(&answer) };
        let error = kind.map(|kind| ApiError::new(Some(kind), &answer));
        Ok(match response.map(|response| response.stop_reason) {
            Ok(StopReason::EndTurn) => match document {
                Ok(None) => Turn::OnlyWords(error, fault),
                read => Turn::Ended(read.map_or_else(Reply::failed, Reply::with)),
            },
            Ok(reason) => Turn::Stopped(describe(reason)),
            Err(error) => Turn::Failed(api_error(error)?),
        })
    }
}

/// Hands a lost connection back.
pub fn api_error(error: acp::Error) -> acp::Result<ApiError> {
    if acp::is_incoming_transport_closed(&error) || acp::is_connection_terminated(&error) {
        return Err(error);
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
