//! Custom components: making them, testing them and loading them.

mod cases;
mod contract;
mod examples;
mod loading;
mod plain;
mod scaffolds;
mod typed;

use std::path::Path;

use crate::support::{Project, Value, json, python};

fn top() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A verifier that rejects the word TODO, or its setting `word`.
const FROZEN: &[u8] = include_bytes!("../fixtures/no-todo-1.0.0.wasm");

/// A project with the tickets `clean` and `unfinished`, of which the second adds a TODO.
fn two_tickets() -> Project {
    let mut project = Project::new();
    project.ticket("clean");
    project.ticket("unfinished");
    let code = python::module(1) + "# TODO: more\n";
    project.agent("unfinished", "code", json!([{ "write": { "unfinished.py": code } }]));
    project
}

/// Runs [`two_tickets`]. Only the clean one may land, and the other's reason names its line.
#[track_caller]
fn assert_only_the_todo_is_rejected(project: &Project, flags: &[&str]) {
    let report = project.assert_stopped_by("unfinished", "verify", flags);
    assert_eq!(report.ticket("clean")["outcome"], "verified");
    let reasons = report.ticket("unfinished")["reasons"].to_string();
    assert!(reasons.contains("unfinished.py:3 adds"), "{reasons}");
}

/// Builds the project in `folder`, and returns its description.
#[track_caller]
fn build(project: &Project, folder: &str) -> Value {
    let mut build = project.command(&project.binary);
    build.args(["component", "build", folder, "--json"]);
    // Shared, so that the SDK's dependencies are compiled once.
    build.env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/components"));
    build.envs(std::env::var_os("COMPONENT_RUSTC").map(|rustc| ("RUSTC", rustc)));
    let built = crate::support::Finished::from(build.output().unwrap()).exits(0);
    assert!(!built.stderr.contains("warning"), "{}", built.stderr);
    built.json()
}

/// Like [`build`], and it must pass its own cases.
#[track_caller]
fn build_and_test(project: &Project, folder: &str) -> Value {
    let built = build(project, folder);
    let tested = project.json(&["component", "test", folder]);
    assert!(tested["passed"].as_u64() > Some(0), "{tested:#}");
    built
}
