//! What the text of a file tells about its tests.
//!
//! `rust` tells tests from code, `declared` finds tests' names, and `doctests` finds examples.
//! `regions` builds on them to say where each lies. `manifest` finds runner and linter settings.

pub mod declared;
pub mod doctests;
pub mod manifest;
pub mod regions;
pub mod rust;
