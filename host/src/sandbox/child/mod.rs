//! A process that has started. `running` feeds it and waits for it, `capture` caps its output, and
//! `denials` reads in that output what the sandbox refused it. `services` says how to list one.
//! `neighbours` adds the folders outside the repository that it missed.

mod capture;
mod denials;
mod neighbours;
mod running;
mod services;

pub use denials::Denials;
pub use neighbours::Neighbours;
pub use running::{Child, ChildContext, Output};
