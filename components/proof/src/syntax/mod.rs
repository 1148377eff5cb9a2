//! What the text of a file tells about its tests.
//!
//! `tree` gets a file's syntax tree. From it, `tests` finds the tests, `rust` tells them from code,
//! and `regions` pairs those of two versions. `doctests` finds examples, `jvm` reads packages and
//! build scripts, `lines` reads imports and skips, and `manifest` picks settings.

pub mod doctests;
pub mod jvm;
pub mod lines;
pub mod manifest;
pub mod regions;
pub mod rust;
pub mod tests;
pub mod tree;
