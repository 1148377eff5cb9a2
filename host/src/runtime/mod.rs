//! Runs WebAssembly components as tasks, each with a store, a grant and limits of its own.
//!
//! `engine` compiles, `component` loads one file, and `components` says which plays each role. A
//! `task` calls one with a `host` in its store, whose `bindings` lead to the capabilities. Through
//! them a task may start a `child`, or a `phase` whose worker is a task again, so these few files
//! call each other.

mod bindings;
mod child;
mod component;
mod components;
mod engine;
mod host;
mod limits;
mod phase;
mod signature;
mod task;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::agent::Agents;
use crate::git::Repository;
use crate::policy::Policy;
use crate::runs::Run;
use crate::sandbox::Sandbox;
use crate::user::User;
pub use component::{Component, ComponentSource};
pub use components::{Components, CustomComponents};
pub use signature::{Signature, entry_point, is_core_module};
pub use task::{Ending, Handles, Task};

/// What all the tasks of one command share. What is absent is `unavailable` to them.
pub struct Runtime {
    pub components: Components,
    pub sandbox: Sandbox,
    pub repository: Option<Repository>,
    pub agents: Option<Agents>,
    pub run: Option<Run>,
    pub user: Option<User>,
    /// The longest that a phase may take.
    pub phase_deadline: Duration,
    /// The user's stop. It ends every task but the first, which is left to tidy up.
    pub stop: CancellationToken,
    /// Wakes the first task from its wait, when the user has asked for something.
    pub nudge: Notify,
}

impl Runtime {
    /// For tasks outside a run, which have no board, agent or user.
    pub fn bare(
        components: Components,
        sandbox: Sandbox,
        repository: Option<Repository>,
    ) -> Arc<Self> {
        Arc::new(Self {
            components,
            sandbox,
            repository,
            agents: None,
            run: None,
            user: None,
            phase_deadline: Duration::ZERO,
            stop: CancellationToken::new(),
            nudge: Notify::new(),
        })
    }

    fn policy(&self) -> &Policy {
        self.sandbox.policy()
    }
}
