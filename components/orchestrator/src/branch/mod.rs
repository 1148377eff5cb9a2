//! The run's work in git. `run_branch` knows which tickets have landed. On that build the tickets'
//! own `worktrees`, and `outside_changes`, which follows what people have done to the branch.

pub mod outside_changes;
mod run_branch;
mod worktrees;

pub use run_branch::{RunBranch, ticket_suffix};
pub use worktrees::{UNCOMMITTED_STEM, Worktrees, sync_run_worktree};
