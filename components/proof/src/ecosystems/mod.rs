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

/// The tests that a file plainly declares.
pub fn declared<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    let mut fitting = ECOSYSTEMS.iter().filter(|ecosystem| ecosystem.layout().has_source(path));
    fitting
        .find_map(|it| Some(it.declared(path, text)).filter(|names| !names.is_empty()))
        .unwrap_or_default()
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
