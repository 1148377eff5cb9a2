//! A process that has started. `running` feeds it and waits for it, `capture` caps its output, and
//! `denials` reads in that output what the sandbox refused it.

mod capture;
mod denials;
mod running;

pub use denials::Denials;
pub use running::{Child, ChildContext, Output};
