//! One phase on the agent that the user chose, behind `wit/agent.wit` and `wit/model.wit`.
//!
//! The parts import only from those below them in this list.
//!
//! - `runner` runs a phase, on the agent that `routing` picks for it.
//! - `backend` has the four kinds of agent: `cmd:`, ACP, `model:` and `replay:`.
//! - `call` is what all four do alike: the prompt, the deadline, the budget and retries.
//! - `recording` keeps each call on disk.
//! - `phase` says what is asked, and reads the document that comes back.
//! - `config` is the user's choice of agents.
//!
//! No phase's name means anything here. The contract says what the standard ones hand in.

mod backend;
mod call;
mod config;
mod phase;
mod recording;
mod routing;
mod runner;

pub use call::Budget;
pub use config::AgentSettings;
pub use phase::{Model, Phase, PhaseContext, Reply, Sessions, WorkerHost};
pub use recording::add_scripted_call;
pub use runner::Agents;
