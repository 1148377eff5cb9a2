//! DES: the markers by which a prompt says which project, step and worktree it belongs to,
//! and the hooks and files that go with them.

mod dispatch;
mod explain;
mod export;
mod files;
pub mod hooks;
mod ids;
pub mod log;
mod markers;
mod place;
mod root;
pub mod settings;
mod trail;
mod transcript;

pub use dispatch::Dispatch;
pub use explain::Explanation;
pub use export::Export;
pub use ids::{ProjectId, StepId};
