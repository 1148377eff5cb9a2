//! Claude Code's hooks. They start no engine and open no board, since one runs before every
//! subagent and every edit.
//!
//! Each of the three has a file. It reads its `input` and the agent's `transcript`, comes to a
//! `decision`, and writes that to the `audit_log`.

mod audit_log;
mod decision;
mod deliver_progress;
mod input;
mod pre_tool_use;
mod subagent_stop;
mod transcript;

pub use decision::Decision;
pub use deliver_progress::deliver_progress;
pub use input::HookInput;
pub use pre_tool_use::{pre_tool_use, why_start_is_blocked};
pub use subagent_stop::{subagent_stop, why_stop_is_blocked};
