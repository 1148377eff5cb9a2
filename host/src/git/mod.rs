//! History, worktrees and the run's branches, behind `wit/git.wit`.
//!
//! Each part uses only those before it: `repo` has objects and refs, `worktree` one worktree on
//! disk, `pool` decides who has which, and `handles` are what tasks hold.
//!
//! libgit2 reads and writes objects and refs. The `git` program does what libgit2 would get
//! wrong without a word: filters, ignore rules, signing and pushing. It also writes the user's
//! reftable. Both run unconfined, so neither is ever led by a file that an agent could have written.

mod handles;
mod pool;
mod repo;
mod worktree;

pub use handles::*;
pub use pool::{Fate, Garbage, Swept, collect_garbage};
pub use repo::{BranchTips, Change, FileSource, Location, Origin, Picked};

crate::error::other_from!(git2::Error, tokio::task::JoinError);

#[cfg(test)]
mod tests;
