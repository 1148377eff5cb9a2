//! What an agent is asked, for whom, and what comes back.
//!
//! An agent ends a phase with a JSON document. `document` reads one from a file, and `answer`
//! finds one at the end of a message. `sessions` holds what a later phase may continue.

mod answer;
pub mod document;
mod sessions;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::Value;

use crate::audit::{Trail, Usage};
use crate::contract::jobs::PhaseName;
use crate::contract::plan::Tier;
use crate::fs::Worktree;
use crate::policy::Grant;
use crate::{Key, Result};
pub use answer::document_in;
pub use document::ResultFile;
pub use sessions::{Owner, Session, Sessions};

/// A phase that is about to run.
#[derive(Default)]
pub struct Phase {
    pub name: PhaseName,
    /// What the run's other phases begin with too.
    pub preamble: String,
    /// The task. The host adds the DES markers and how to hand in the document.
    pub prompt: String,
    /// Asks that the session be kept. Unless it is empty, it is all that an agent is told who
    /// continues an earlier one.
    pub follow_up: Option<String>,
    /// The name and text of each file that comes with the prompt.
    pub attachments: Vec<(String, String)>,
    /// From 1.
    pub round: u32,
    /// From 1.
    pub attempt: u32,
    /// The ticket's tier, which may have an agent of its own.
    pub tier: Option<Tier>,
    /// An index into the option `judges`.
    pub judge: Option<usize>,
    /// How long the agent may take, rate limits aside.
    pub deadline: Duration,
}

/// Whom a phase is for, and where it runs.
#[derive(Clone, Copy)]
pub struct PhaseContext<'a> {
    /// The role and rights of the task that asks.
    pub grant: &'a Grant,
    /// Where the agent works. Through a read-only handle it cannot write.
    pub worktree: &'a Worktree,
    /// Where the task's events and spend go.
    pub trail: &'a Trail,
    pub run: Key,
    /// Absent for a phase of the run itself.
    pub ticket: Option<Key>,
    /// The ticket's `id` in the plan, or empty.
    pub item: &'a str,
    /// The ticket's title, by which a replay finds one that has no `id`.
    pub title: &'a str,
    /// The DES project: the run's slug, or its key if it has no branch.
    pub project: &'a str,
    /// The folder that the run was started in.
    pub home: &'a Path,
    /// The board's folder.
    pub board: &'a Path,
    /// Runs the worker component for `model:`.
    pub worker: &'a dyn WorkerHost,
    pub sessions: &'a Sessions,
}

/// How the `model:` back end reaches the runtime, which lies above it.
pub trait WorkerHost: Send + Sync {
    /// Runs the worker component on `job` and returns its document, or why it failed.
    /// Dropping the future stops it.
    fn run(
        &self,
        job: String,
        worktree: Worktree,
        model: Arc<dyn Model>,
    ) -> BoxFuture<'_, Result<String>>;
}

/// What answers a worker: a provider's model, or a test case's script.
pub trait Model: Send + Sync {
    /// Answers a request of `wit/model.wit`.
    fn complete<'a>(&'a self, grant: &'a Grant, request: &'a str) -> BoxFuture<'a, Result<String>>;
}

/// What came of a phase. None of it is proof.
#[derive(Clone, Default)]
pub struct Reply {
    /// The JSON object that the agent handed in.
    pub document: Option<Value>,
    /// Why the agent did not end well.
    pub failure: Option<String>,
    /// The end of what it printed or said.
    pub output: String,
    /// What the phase cost.
    pub usage: Usage,
}

impl Reply {
    pub fn failed(failure: impl Into<String>) -> Self {
        Self { failure: Some(failure.into()), ..Self::default() }
    }

    pub fn with(document: Option<Value>) -> Self {
        Self { document, ..Self::default() }
    }
}
