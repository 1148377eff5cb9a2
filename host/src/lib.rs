//! deepwork plans tickets, has coding agents work them in parallel, and lands only what it
//! has proved itself.
//!
//! This library starts and resumes runs from another program. Its `main` must call
//! [`run_if_helper`] first.
//!
//! ```no_run
//! use deepwork::{Plan, Request};
//!
//! # async fn example() -> deepwork::Result<()> {
//! let mut request = Request::new(".");
//! request.settings.agent = Some("claude".into());
//! request.settings.options.approve = Some(false);
//! let report = request.start("", Some(Plan::read("plan.toml".as_ref())?)).await?;
//! println!("{}", report.text());
//! # Ok(())
//! # }
//! ```
#![cfg_attr(not(feature = "internals"), deny(missing_docs), warn(unnameable_types))]
#![cfg_attr(
    not(all(feature = "model", feature = "web", feature = "mcp")),
    allow(
        dead_code,
        unused_imports,
        reason = "lower layers keep what an absent feature would call"
    )
)]

// Modules are listed by layer, and imports point only down the list.

// 1. Faces.
mod cli;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "web")]
mod web;

// 2. Jobs.
mod authoring;
mod lifecycle;
mod prove;
mod schema;
mod seal;

// 3. The component runtime.
mod runtime;

// 4. Capabilities, where policy is enforced. No wasmtime type reaches them.
mod agent;
mod des;
mod fs;
mod git;
mod kanban;
mod plan;
mod runs;
mod shell;
mod state;
mod syntax;
mod user;

// 5. Foundations.
mod audit;
mod clock;
mod config;
#[allow(dead_code, reason = "components use the rest")]
mod contract;
mod disk;
mod error;
mod policy;
mod sandbox;
mod secrets;
mod store;
mod sync;
mod text;

pub use audit::{Notice, Observer, Usage};
pub use cli::main as run_command_line;
pub use config::{ComponentFile, ComponentFiles, Options};
pub use contract::ids::Key;
pub use contract::words::Words;
pub use error::{Error, Result};
pub use lifecycle::{Report, Request, Settings};
pub use plan::CheckedPlan as Plan;
pub use policy::{Confinement, HostPattern, PolicySource, Role, SandboxChoice};
pub use sandbox::run_if_helper;
pub use store::Question;
pub use text::inert;
pub use tokio_util::sync::CancellationToken;
pub use user::Prompter;

/// What the benchmarks time. It is no part of the API, and may change in any release.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub use crate::audit::Trail;
    pub use crate::policy::Policy;
    pub use crate::runtime::{Component, ComponentSource, Components, Handles, Runtime, Task};
    pub use crate::sandbox::{GitDirs, Process, Sandbox, Workspace};
    pub use crate::store::Store;
}
