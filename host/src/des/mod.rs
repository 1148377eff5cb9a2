//! DES, nWave's way to hold an agent to its step: `markers` in a prompt say which project, step
//! and worktree it belongs to, and an execution `log` says how far the step has come.
//!
//! Markers hold `ids` and a `root`. deepwork's own runs mark each `prompt`, and can `export` a
//! log. Under Claude Code, `hooks` enforce the markers, `settings` installs the hooks, and
//! `explain` shows what they would decide. All JSON is read and written through `files`.

mod explain;
mod export;
mod files;
pub mod hooks;
mod ids;
pub mod log;
mod markers;
mod prompt;
mod root;
pub mod settings;

pub use explain::Explanation;
pub use export::Export;
pub use ids::{ProjectId, StepId};
pub use prompt::{MarkedPrompt, PromptMarkers};
