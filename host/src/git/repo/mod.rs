//! Objects and refs: all that needs no worktree of deepwork's.
//!
//! `location` finds a repository, `program` starts `git` in it, and `config` reads its settings.
//! `open` makes a [`Repo`] of those. The other files are functions over that, one subject each.
//!
//! Git keeps refs in files or in a reftable. libgit2 reads both, and only `ref_store` and
//! `worktree_refs` tell them apart.

pub mod commits;
mod config;
pub mod diff;
pub mod folder;
pub mod hooks;
mod large_text;
mod location;
pub mod merge;
mod open;
mod paths;
mod program;
pub mod redact;
mod ref_store;
pub mod refs;
pub mod status;
pub mod trees;
mod worktree_refs;

pub use commits::{FileSource, MESSAGE_LIMIT, PendingCommit, Picked};
pub use config::UserConfig;
pub use diff::Change;
pub use hooks::{Hook, PRE_COMMIT_HOME, pre_commit_cache};
pub use large_text::merge_texts;
pub use location::{Location, STATE_FILE, WORKTREES, is_ours};
pub use open::{Fence, Repo, ThreadSafeRepo, found};
pub use paths::{is_tree_path, items, path_line, path_of, text, tree_path, tree_paths};
pub use program::{FILTER_FOLDER, Program, find_program};
pub use redact::{Redactor, is_blob, learn_secrets};
pub use refs::{BranchTips, OwnBranch};
pub use status::Origin;
pub use trees::{Difference, Edit, Leaf, is_submodule, leaf_at};
pub use worktree_refs::WorktreeRefs;
