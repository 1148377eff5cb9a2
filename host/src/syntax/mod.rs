//! Syntax trees, behind `wit/syntax.wit`.
//!
//! `parser` holds the grammars, `tree` is a parsed text, and `query` searches one. All of that
//! only computes, so it runs under an `effort`, which keeps it off the async threads and ends it.

mod effort;
mod parser;
mod query;
#[cfg(test)]
mod tests;
mod tree;

pub use effort::{Effort, compute};
pub use parser::{Language, Node};
pub use query::{Capture, Match};
pub use tree::Tree;
