//! DES: the markers by which a prompt says which project, step and worktree it belongs to,
//! and the hooks and files that go with them.

mod dispatch;
mod explain;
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

pub use dispatch::{Dispatch, Marked};
pub use explain::Explanation;
pub use ids::{ProjectId, StepId};
pub use root::RootFault;
