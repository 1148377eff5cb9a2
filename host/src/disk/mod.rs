//! Removing and restoring folders that an untrusted process has written. No link is followed.
//!
//! `files` has the single steps. An [`Image`] lists trusted files, and a [`Mirror`] makes a used
//! copy match that again, with a [`Renaming`] for the paths inside them.

mod files;
mod image;
mod mirror;
mod renaming;

pub use files::{duplicate, is_full, remove, replace, unless_gone, unlock, usage};
pub use image::{Image, Stamp};
pub use mirror::{COARSEST_TICK, Mirror, wait_for_next_tick};
pub use renaming::Renaming;

#[cfg(test)]
mod tests;
