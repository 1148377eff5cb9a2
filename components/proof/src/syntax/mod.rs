//! What the text of a file tells about its tests.
//!
//! `rust` tells tests from code, `doctests` finds examples, and `regions` says where each lies.
//! `jvm` reads Java and its kin, `lines` reads imports and skips, and `manifest` picks settings.

pub mod doctests;
pub mod jvm;
pub mod lines;
pub mod manifest;
pub mod regions;
pub mod rust;
pub mod tests;
pub mod tree;
