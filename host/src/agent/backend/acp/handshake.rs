//! Opening a session: a new one, or one that an earlier process of the agent's has stored.

use std::path::Path;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    Implementation, InitializeRequest, InitializeResponse, LoadSessionRequest, NewSessionRequest,
    ResumeSessionRequest, SessionId, SetSessionModeRequest,
};
use agent_client_protocol::{self as acp, Agent};

use super::fault;
use crate::agent::config::Preset;

pub struct Opened {
    pub id: SessionId,
    /// Whether it reports faults as such, so that its words are never one.
    pub reports_faults: bool,
    /// Whether another process could go on with the session.
    pub can_continue: bool,
}

/// Returns what the agent offers.
pub async fn greet(
    agent: &ConnectionTo<Agent>,
    preset: Option<&Preset>,
) -> acp::Result<InitializeResponse> {
    let client = Implementation::new("deepwork", env!("CARGO_PKG_VERSION"));
    let mut hello = InitializeRequest::new(ProtocolVersion::V1).client_info(client);
    // An error says more than a typed failure, which would take its place.
    if !preset.is_some_and(|it| it.faults_are_errors) {
        hello = hello.client_capabilities(fault::capabilities());
    }
    agent.send_request(hello).block_task().await
}

pub async fn open(
    agent: &ConnectionTo<Agent>,
    offer: &InitializeResponse,
    preset: Option<&Preset>,
    root: &Path,
    earlier: Option<SessionId>,
) -> acp::Result<Opened> {
    let faults_are_errors = preset.is_some_and(|it| it.faults_are_errors);
    let can_resume = offer.agent_capabilities.session_capabilities.resume.is_some();
    let (id, modes) = match earlier {
        // Unlike loading, resuming does not send the whole history back.
        Some(id) if can_resume => {
            let request = ResumeSessionRequest::new(id.clone(), root);
            (id, agent.send_request(request).block_task().await?.modes)
        }
        Some(id) => {
            let request = LoadSessionRequest::new(id.clone(), root);
            (id, agent.send_request(request).block_task().await?.modes)
        }
        None => {
            let session = agent.send_request(NewSessionRequest::new(root)).block_task().await?;
            (session.session_id, session.modes)
        }
    };
    let wanted = preset.and_then(|preset| preset.mode);
    let mut offered = modes.into_iter().flat_map(|modes| modes.available_modes);
    if let Some(mode) = offered.find(|mode| Some(&*mode.id.0) == wanted) {
        agent.send_request(SetSessionModeRequest::new(id.clone(), mode.id)).block_task().await?;
    }
    Ok(Opened {
        id,
        reports_faults: faults_are_errors || fault::are_typed(offer.meta.as_ref()),
        can_continue: can_resume || offer.agent_capabilities.load_session,
    })
}
