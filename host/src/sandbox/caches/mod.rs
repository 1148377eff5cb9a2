//! Package caches that the host owns: set-up fills them, and offline tests use them.
//!
//! The user's own `~/.cargo` and `~/.npm` hold programs and settings, so writing there would be a
//! way out. Each repository has its own caches, so that one cannot plant code in another.
//!
//! A repository's folder holds the caches of the user's own folder, the `trusted` ones and the
//! `layers`. Each of these has a Cargo home and both [`Part`]s, as `layout` makes them.
//! A `layer` is one worktree's copy, and also has the `home` in which its set-up runs.

mod home;
mod layer;
mod layout;

pub use home::HOME;
pub use layer::{Caches, Layer, Lease};
pub use layout::{CARGO_HOME, GO_MODULES, Part, TRUSTED, WHEELS, folder_of, prepare, root};
