//! One call of one component, from a fresh store to its ending.

use std::sync::Arc;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use wasmtime::component::ResourceTableError;
use wasmtime::{Store, UpdateDeadline};

use super::host::{Host, TaskHandle};
use super::limits::{LimitExceeded, within_compute};
use super::{Component, Runtime};
use crate::agent::{Model, Sessions};
use crate::audit::Trail;
use crate::contract::ids::CommitId;
use crate::fs::Worktree;
use crate::git::Repository;
use crate::kanban::TicketHandle;
use crate::policy::{Grant, Right};
use crate::state::Scope;
use crate::text::tail;
use crate::{Error, Result};

/// How much of a failed task's error, and of what it printed, is kept.
const FAILURE_BYTES: usize = 8_000;

/// The authority that a task is handed.
#[derive(Clone, Default)]
pub struct Handles {
    pub ticket: Option<TicketHandle>,
    pub worktree: Option<Worktree>,
    pub scope: Option<Scope>,
    pub model: Option<Arc<dyn Model>>,
}

impl Handles {
    fn narrow(self, grant: &Grant) -> Self {
        Self {
            ticket: self.ticket.map(|ticket| ticket.narrow(grant)),
            worktree: self.worktree.map(|worktree| worktree.narrow(grant)),
            scope: self.scope.map(|scope| scope.narrow(grant)),
            model: self.model,
        }
    }
}

/// How a task ended.
#[derive(Clone, Debug)]
pub enum Ending {
    /// With this JSON document.
    Returned(String),
    /// With an error, a trap or a passed limit.
    Failed(String),
    TimedOut,
    Stopped,
    /// It was told to stop and has not.
    Stuck,
}

impl Ending {
    /// The document, for callers to whom every other ending is an error.
    pub fn into_document(self) -> Result<String> {
        match self {
            Self::Returned(document) => Ok(document),
            Self::Failed(cause) => Err(Error::Other(anyhow::Error::msg(cause))),
            Self::TimedOut => Err(Error::Limit("the task passed its deadline".into())),
            Self::Stopped | Self::Stuck => Err(Error::Stopped("the task was stopped".into())),
        }
    }
}

pub struct Task {
    pub(super) runtime: Arc<Runtime>,
    pub(super) grant: Grant,
    pub(super) input: String,
    pub(super) handles: Handles,
    /// Outside git, where the snapshots are that it or an ancestor has taken.
    pub(super) snapshots: Option<Repository>,
    pub(super) trail: Trail,
    /// Those of its phases that a later one may continue. No other task gets them.
    pub(super) sessions: Sessions,
    pub(super) depth: u64,
    /// Ends the task's children, processes and phases.
    pub(super) stop: CancellationToken,
}

impl Task {
    /// A task that the host starts, with the whole grant of its role.
    pub fn root(
        runtime: &Arc<Runtime>,
        grant: Grant,
        input: String,
        handles: Handles,
        trail: &Trail,
    ) -> Self {
        Self {
            runtime: Arc::clone(runtime),
            trail: trail.child(grant.role(), handles.ticket.as_ref().map(TicketHandle::key)),
            handles: handles.narrow(&grant),
            grant,
            input,
            snapshots: None,
            sessions: Sessions::default(),
            depth: 0,
            stop: runtime.stop.child_token(),
        }
    }

    /// A task that this one starts. Its handles lose whatever `grant` does not hold.
    pub(super) fn child(&self, grant: Grant, input: String, handles: Handles) -> Self {
        let child = Self::root(&self.runtime, grant, input, handles, &self.trail);
        let snapshots = self.snapshots.clone();
        Self { depth: self.depth + 1, stop: self.stop.child_token(), snapshots, ..child }
    }

    /// The run's repository or, outside git, the one with this task's snapshots.
    pub(super) fn repository(&self) -> Option<Repository> {
        let repository = self.runtime.repository.as_ref().or(self.snapshots.as_ref());
        repository.map(|repository| repository.narrow(&self.grant))
    }

    pub(super) async fn snapshot(&mut self, named: Vec<String>, since_ms: u64) -> Result<CommitId> {
        self.grant.require(Right::GitCheckout)?;
        let (Some(worktree), Some(run)) = (&self.handles.worktree, &self.runtime.run) else {
            return Err(Error::Invalid("only a run's task with a worktree takes snapshots".into()));
        };
        let repository = match self.repository() {
            Some(repository) => repository,
            None => {
                let (sandbox, grant) = (self.runtime.sandbox.clone(), self.grant.clone());
                let private = Repository::private(run.store.folder(), sandbox, grant)?;
                self.snapshots.insert(private).clone()
            }
        };
        repository.snapshot_folder(worktree, named, since_ms).await
    }

    /// Runs `work` until the user stops the run. Only the first task outlives that moment.
    pub(super) async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let result = self.stop.run_until_cancelled(work).await;
        result.unwrap_or_else(|| Err(Error::Stopped("the run was stopped".into())))
    }

    /// Runs the component until it returns, fails or `interrupt` gives an ending. All its
    /// descendants are gone when this returns.
    pub async fn run(
        self,
        component: &Component,
        interrupt: impl Future<Output = Ending>,
    ) -> Ending {
        let _stop_children_if_dropped = self.stop.clone().drop_guard();
        let trail = self.trail.clone();
        let compute = Duration::from_secs(self.runtime.policy().limits.compute_seconds);
        let mut store = match Host::new(self, component) {
            Ok(host) => new_store(component, host),
            Err(error) => return Ending::Failed(format!("{}: {error}", component.name)),
        };
        let result = tokio::select! {
            biased;
            ending = interrupt => Err(ending),
            result = within_compute(compute, call(&mut store, component)) => Ok(result),
        };
        let (printed, children) = store.into_data().finish();
        children.wait().await;

        let cause = match result {
            Err(ending) => return ending,
            Ok(Ok(Ok(document))) => match serde_json::from_str::<IgnoredAny>(&document) {
                Ok(_) => return Ending::Returned(document),
                Err(error) => format!("what it returned is not JSON: {error}"),
            },
            Ok(Ok(Err(error))) => tail(&error, FAILURE_BYTES).to_owned(),
            Ok(Err(trap)) => describe(&trap),
        };
        let mut failure = format!("{} failed: {cause}", component.name);
        if !printed.trim().is_empty() {
            failure += &format!("\nit printed:\n{}", tail(printed.trim_end(), FAILURE_BYTES));
        }
        trail.note("task_failed", json!({ "text": failure }));
        Ending::Failed(failure)
    }
}

fn new_store(component: &Component, host: Host) -> Store<Host> {
    let mut store = Store::new(&component.engine.wasmtime, host);
    store.limiter(|host| &mut host.quota);
    store.set_epoch_deadline(1);
    // Tokio's own yield lets timers and pipes run; a plain wake-up would starve them.
    store.epoch_deadline_callback(|_| {
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
    });
    store
}

/// What an entry point returns: a document, or an error.
type Returned = Result<String, String>;

async fn call(store: &mut Store<Host>, component: &Component) -> wasmtime::Result<Returned> {
    let instance = component.instance.instantiate_async(&mut *store).await?;
    let entry = instance.get_typed_func::<_, (Returned,)>(&mut *store, &component.entry)?;
    let task = store.data_mut().table.push(TaskHandle)?;
    Ok(entry.call_async(store, (task,)).await?.0)
}

/// The cause first, then the backtrace.
fn describe(trap: &wasmtime::Error) -> String {
    let cause = match trap.downcast_ref() {
        Some(ResourceTableError::Full) => LimitExceeded::HANDLES.to_string(),
        _ => trap.root_cause().to_string(),
    };
    match trap.downcast_ref::<wasmtime::WasmBacktrace>() {
        Some(backtrace) => format!("{cause}\n{}", tail(&backtrace.to_string(), FAILURE_BYTES)),
        None => cause,
    }
}
