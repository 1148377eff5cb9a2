//! DES: the markers by which a prompt says which project, step and worktree it belongs to.

mod dispatch;
mod ids;
mod markers;
mod root;

pub use dispatch::{Dispatch, Marked};
pub use root::RootFault;
