//! History, worktrees and the run's branches, behind `wit/git.wit`.
//!
//! libgit2 reads and writes objects and refs. The `git` program does what libgit2 would get
//! wrong without a word: filters, ignore rules, signing and pushing. Both run unconfined, so
//! neither is ever led by a file that an agent could have written.

// The handles that tasks hold.
mod branch;
mod fast_forward;
mod finish;
mod folder;
mod history;
mod repository;
mod working;

// Worktrees on disk.
mod attic;
mod base;
mod checkout;
mod following;
mod gc;
mod hooks;
mod included;
mod index;
mod inner;
mod named;
mod partial;
mod pool;
mod prepared;
mod reset;
mod scan;
mod slot;
mod stage;
mod staged;
mod storing;
mod takeover;
mod tracking;

// The repository itself.
mod commits;
mod health;
mod location;
mod long_text;
mod merging;
mod program;
mod refs;
mod secrets;
mod session;
mod settings;
mod tips;
mod trees;

pub use branch::{Branch, RunBranches, fresh_slug, run_branch_name};
pub(crate) use checkout::Checkout;
pub use commits::{Picked, Source};
pub use gc::{Fate, Garbage, Swept, collect_garbage};
pub use health::Origin;
pub use history::Change;
pub use location::Location;
pub use repository::Repository;
pub use tips::Tips;
pub use working::Committed;

crate::error::other_from!(git2::Error, tokio::task::JoinError);

#[cfg(test)]
mod tests;
