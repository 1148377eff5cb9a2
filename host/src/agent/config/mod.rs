//! The user's choice of agents.
//!
//! `settings` is the config as it is stored with a run. It names each agent by a `spec`, which is
//! a model, a recording, a command or one of the `presets`, and may give it a `price`. `programs`
//! holds the presets that there are.

mod presets;
mod price;
mod programs;
mod settings;
mod spec;

pub use presets::{FILE_LIMIT, HomeFile, OPENCODE_CATALOGUE, Preset, is_set};
pub use price::{Price, Tokens};
pub use settings::{AgentSettings, Provider};
pub use spec::AgentSpec;
