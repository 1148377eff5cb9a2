//! Reads what people set in flags, in a goal and in config files.
//!
//! `options` makes a flag and a key of each row of the contract's option table, and `syntax` says
//! how their values are written. `keys` has the other keys of a config file. `file` lays the
//! repository's file over the user's, and `goal` reads a goal's `args:` line. `components` holds
//! the custom components that they name, and `folders` finds the user's files.

mod components;
mod file;
mod folders;
mod goal;
mod keys;
mod options;
mod syntax;

pub(crate) use components::Trusted;
pub use components::{ComponentFile, ComponentFiles};
pub(crate) use file::Config;
pub(crate) use folders::{WORKTREES_VARIABLE, cache_folder, path_from, worktree_stores};
pub(crate) use goal::Goal;
pub(crate) use keys::file_schema;
pub use options::Options;
pub(crate) use syntax::switch;
