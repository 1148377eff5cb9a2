//! One worktree on disk, and how files pass between it and commits.
//!
//! A [`WorktreeDir`] is the folder, its git directory and its stored `state`. `scan` compares the
//! files with an `index`. On that, `stage` makes a tree of the files and `reset` makes files of a
//! tree. `rescue` first saves what a reset would lose, on a branch or in the `attic`, and
//! `follow_branch` and `fast_forward` move the files that people work in.
//!
//! `untracked`, `setup` and `card_files` say which files are work, and `takeover` notices a person
//! at work. `user_checkout` and `fingerprints` carry included files and their secrets. `place`
//! says where the folder is.

mod attic;
mod card_files;
mod dir;
mod fast_forward;
mod fingerprints;
mod follow_branch;
mod git_env;
pub mod index;
mod index_cache;
pub mod place;
mod rescue;
mod reset;
mod scan;
mod setup;
mod stage;
mod state;
mod takeover;
pub mod untracked;
mod user_checkout;

pub use card_files::CardFiles;
pub use dir::WorktreeDir;
pub use fast_forward::fast_forward;
pub use fingerprints::{note_secrets, recall_secrets};
pub use follow_branch::{advance, settle_arrival};
pub use index_cache::{index_at, sync_index};
pub use place::{POOLED, pooled_name};
pub use rescue::{keep_uncommittable, nested_work, only_staged, rescue, unsaved_work};
pub use reset::{Seed, copy_included, renew, reset, restore, start_afresh};
pub use scan::{Pathspec, is_under, shown};
pub use setup::{SetupOutput, artifacts, is_movable};
pub use stage::{differing, stage};
pub use state::WorktreeKind;
pub use untracked::ignored_files;
pub use user_checkout::UserCheckout;
