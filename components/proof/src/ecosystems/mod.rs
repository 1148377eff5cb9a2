//! All that is known of particular build tools and test runners, in a file each.
//!
//! To add one, implement [`Ecosystem`] (in `adapter`) and list it in [`ECOSYSTEMS`]. An adapter
//! says where its files lie with a [`Layout`], and changes how a command starts through a
//! [`Launch`]. The scripts that it loads into its runners are in the crate's `reporters/`.

mod adapter;
mod cargo;
mod cmake;
mod go;
mod jvm;
mod launch;
mod layout;
mod make;
mod node;
mod python;
mod ruby;

pub use adapter::Ecosystem;
pub use launch::{Launch, Variable};
pub use layout::Layout;

use crate::paths::language;
use crate::syntax::tests;

/// Where several have a suite in one folder, the first is the one that reports name first.
pub const ECOSYSTEMS: [&dyn Ecosystem; 9] = [
    &cargo::Cargo,
    &go::Go,
    &node::Node,
    &python::Python,
    &jvm::Maven,
    &jvm::Gradle,
    &ruby::Ruby,
    &cmake::CMake,
    &make::Make,
];

pub fn named(name: &str) -> Option<&'static dyn Ecosystem> {
    ECOSYSTEMS.into_iter().find(|ecosystem| ecosystem.name() == name)
}

/// That of the ecosystem of this name. Commands that someone named have an empty one.
pub fn layout(name: &str) -> Layout {
    named(name).map_or(Layout::EMPTY, |ecosystem| ecosystem.layout())
}

/// The tests that a run of the file is sure to show. A failed import or compile names none, so
/// these are the ones to look for once it works.
pub fn declared<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    // The JVM's runners pick classes by their names and places.
    if language(path) == "java" && !jvm::Maven.is_case(path) {
        return Vec::new();
    }
    let tests = tests::declared(path, text);
    tests.iter().filter(|test| test.is_certain).map(|test| test.name).collect()
}

/// The part of a manifest that configures the runner, in a form to compare. The rest is code.
pub fn runner_settings(path: &str, text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}');
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.runner_settings(path, text)).collect()
}

/// The part of a manifest that configures linters, in a form to compare.
pub fn linter_settings(path: &str, text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}');
    ECOSYSTEMS.iter().flat_map(|ecosystem| ecosystem.linter_settings(path, text)).collect()
}
