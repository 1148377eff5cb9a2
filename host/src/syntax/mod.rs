//! Syntax trees, behind `wit/syntax.wit`.

mod parser;

pub use parser::{Language, Node, Tree};
