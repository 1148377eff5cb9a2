//! What tasks hold. Every right is checked here.
//!
//! A [`Repository`] reads history and lends checkouts. With a worktree it makes a [`WorkingCopy`],
//! which resets and snapshots. [`RunBranches`] gives out each [`Branch`], and merges or pushes the
//! run's. Hooks run confined, in `commit` and `push`, against a `hook_dir`.

mod branch;
mod commit;
mod hook_dir;
mod preflight;
mod push;
mod repository;
mod run_branches;
mod slug;
mod working_copy;

pub use branch::Branch;
pub use commit::{Committed, commit};
pub use repository::Repository;
#[cfg(feature = "web")]
pub use repository::diff_commits;
pub use run_branches::RunBranches;
pub use slug::{fresh_slug, run_branch_name};
pub use working_copy::WorkingCopy;
