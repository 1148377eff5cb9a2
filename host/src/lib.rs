//! deepwork plans tickets, has coding agents work them in parallel, and lands only what it
//! has proved itself.
//!
//! Modules are listed by layer, and imports point only down the list.

// 1. Faces.
pub mod cli;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "web")]
pub mod web;

// 2. Jobs.
mod authoring;
mod prove;
pub mod run;
pub mod seal;

// 3. The component runtime.
mod runtime;

// 4. Capabilities, where policy is enforced. No wasmtime type reaches them.
pub mod agent;
mod des;
mod fs;
mod git;
pub mod kanban;
pub mod plan;
mod runs;
pub mod shell;
mod state;
mod user;

// 5. Foundations.
pub mod audit;
pub mod config;
mod error;
pub mod policy;
pub mod sandbox;
pub mod store;
pub mod text;

pub use error::{Error, Result};
pub use sandbox::run_if_helper;
