//! A project as its packages.
//!
//! [`detect`] finds them and their commands. A [`Project`] is those of one commit. `impact` says
//! which of them a change can affect, with the help of `mentions`. `setups` says which set-ups a
//! command needs, and `unreached` which tests their suites leave out. `loose` has the tests
//! of no package.

mod detect;
mod impact;
mod loose;
mod mentions;
mod project;
mod setups;
#[cfg(test)]
mod tests;
mod unreached;

pub use detect::{configured, detect, is_searched};
pub use loose::Guess;
pub use project::{Project, command_in, take_suite};
