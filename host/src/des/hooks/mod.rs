//! Claude Code's hooks. They start no engine and open no board, since one runs before every
//! subagent and every edit.
//!
//! Each of the three has a file. It reads its input and the agent's `transcript`, answers as
//! Claude Code's `protocol` asks, and writes that to the `audit_log`.

mod audit_log;
mod deliver_progress;
mod pre_tool_use;
mod protocol;
mod subagent_stop;
mod transcript;

pub use pre_tool_use::why_start_is_blocked;
pub use protocol::{Decision, HookInput};
pub use subagent_stop::why_stop_is_blocked;

#[derive(Clone, Copy, clap::ValueEnum, strum::AsRefStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Hook {
    /// Check a subagent's markers, and guard the execution log
    PreToolUse,
    /// Check that a subagent has logged and committed its step
    SubagentStop,
    /// Write .develop-progress.json beside the roadmap
    DeliverProgress,
}

impl Hook {
    pub fn decide(self, input: &HookInput, strict: bool) -> Decision {
        match self {
            Self::PreToolUse => pre_tool_use::decide(input, strict),
            Self::SubagentStop => subagent_stop::decide(input),
            Self::DeliverProgress => deliver_progress::decide(input),
        }
    }
}
