//! A project as its packages.
//!
//! [`detect`] finds them and their commands. A [`Project`] is those of one commit: it says which
//! of them a change can affect, with the help of `mentions`, and which set-ups a command needs.

mod detect;
mod mentions;
mod project;
#[cfg(test)]
mod tests;

pub use detect::{configured, detect, is_searched};
pub use project::{Project, command_in, take_suite};
