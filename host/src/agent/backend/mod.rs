//! The four kinds of agent. Each takes a [`Call`] and says how it ended.
//!
//! `command` and `acp` start a confined `program`, which as a preset reaches only its `hosts`.
//! `model` has the worker component drive a provider's API, and `replay` plays a recording.

mod acp;
mod command;
mod hosts;
#[cfg_attr(feature = "model", path = "model/mod.rs")]
#[cfg_attr(not(feature = "model"), path = "model/absent.rs")]
mod model;
mod program;
mod replay;

use std::sync::Arc;

use super::call::{Call, Meter};
use super::config::{AgentSettings, AgentSpec};
use super::phase::Reply;
use crate::Result;
use crate::secrets::Secrets;
use model::ModelServer;
use program::AgentProgram;
use replay::ReplayAgent;

/// An agent that is known to be there.
pub struct Agent {
    pub backend: Backend,
    pub meter: Meter,
}

pub enum Backend {
    Command(AgentProgram),
    Acp(AgentProgram),
    Model(Arc<ModelServer>),
    Replay(ReplayAgent),
}

impl Agent {
    pub fn new(spec: AgentSpec, settings: &AgentSettings, secrets: &Secrets) -> Result<Self> {
        let name = spec.to_string();
        // The host counts each call of a model, but knows no prices.
        let is_model = matches!(spec, AgentSpec::Model { .. });
        let (may_report_cost, reports_all_tokens) = match spec {
            AgentSpec::Preset(preset, _) => (preset.reports_cost, preset.counts_whole_turns),
            _ => (!is_model, true),
        };
        let (price, has_reported) = (settings.price_of(&name), is_model.into());
        let meter = Meter { name, price, may_report_cost, reports_all_tokens, has_reported };
        Ok(Self { backend: Backend::new(spec, settings, secrets)?, meter })
    }
}

impl Backend {
    fn new(spec: AgentSpec, settings: &AgentSettings, secrets: &Secrets) -> Result<Self> {
        let program = |words| AgentProgram::new(words, &settings.agent_env, secrets);
        Ok(match spec {
            AgentSpec::Preset(preset, args) => {
                Self::Acp(program(preset.command_line(args)?)?.with_preset(preset, secrets))
            }
            AgentSpec::Acp(words) => Self::Acp(program(words)?),
            AgentSpec::Command(words) => Self::Command(program(words)?),
            AgentSpec::Model { provider, name } => {
                Self::Model(ModelServer::new(&provider, &name, settings, secrets)?.into())
            }
            AgentSpec::Replay(folder) => Self::Replay(ReplayAgent::open(folder)?),
        })
    }

    pub async fn run(&self, call: &Call<'_>) -> Result<Reply> {
        match self {
            Self::Command(program) => command::run(program, call).await,
            Self::Acp(program) => acp::run(program, call).await,
            Self::Model(server) => model::run(server, call).await,
            Self::Replay(agent) => agent.run(call).await,
        }
    }
}
