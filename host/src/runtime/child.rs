//! Tasks that a task starts.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::watch;
use tokio_util::sync::DropGuard;

use super::host::Host;
use super::limits::LimitExceeded;
use super::{Component, Ending, Handles, Runtime, Task};
use crate::agent::Agents;
use crate::audit::{Notice, Trail, Usage};
use crate::policy::{Right, Role};
use crate::state::Scope;
use crate::{Error, Result, clock};

/// A stopped task is gone at its next yield. One that takes this long is stuck in the kernel.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

/// A request for a child, as the guest builds it.
#[derive(Default)]
pub struct Spawn {
    pub role: String,
    pub input: String,
    pub check: Option<u32>,
    pub built_in: bool,
    pub rights: Option<Vec<String>>,
    pub handles: Handles,
    pub deadline: Option<Duration>,
    pub record: Option<(Scope, String)>,
}

/// A running or ended child. Dropping it stops the task.
pub struct Child {
    ending: watch::Receiver<Option<Ending>>,
    trail: Trail,
    stop: Option<DropGuard>,
}

impl Child {
    pub fn ending(&self) -> Option<Ending> {
        self.ending.borrow().clone()
    }

    pub fn usage(&self) -> Usage {
        self.trail.task_usage()
    }

    pub fn ended(&self) -> impl Future<Output = ()> + use<> {
        let mut ending = self.ending.clone();
        // The sender is only lost without an ending when the process is shutting down.
        async move { drop(ending.wait_for(Option::is_some).await) }
    }

    pub async fn stop(&mut self) -> Ending {
        self.stop = None;
        let _ = clock::within(STOP_TIMEOUT, self.ended()).await;
        self.ending().unwrap_or(Ending::Stuck)
    }
}

impl Host {
    pub async fn start_child(&mut self, spawn: Spawn) -> Result<Child> {
        self.task.grant.require(Right::Spawn)?;
        let role: Role = spawn.role.parse()?;
        if matches!(role, Role::Orchestrator | Role::Worker) {
            return Err(Error::Denied(format!(
                "only the host starts the {role}; no policy changes that"
            )));
        }
        let rights =
            spawn.rights.as_ref().map(|names| names.iter().map(|name| name.parse()).collect());
        let rights: Option<BTreeSet<Right>> = Option::<Result<_>>::transpose(rights)?;
        let runtime = Arc::clone(&self.task.runtime);
        let grant = self.task.grant.delegate(&runtime.policy().grant(role), rights.as_ref())?;
        self.admit_child()?;
        let component = choose_component(&runtime, role, &spawn).await?;

        let task = self.task.child(grant, spawn.input, spawn.handles);
        let (sender, ending) = watch::channel(None);
        let child =
            Child { ending, trail: task.trail.clone(), stop: Some(task.stop.clone().drop_guard()) };
        self.children.spawn(async move {
            let ending = supervise(task, component, spawn.deadline, spawn.record).await;
            sender.send_replace(Some(ending));
        });
        Ok(child)
    }

    fn admit_child(&mut self) -> Result<()> {
        let limits = &self.task.runtime.policy().limits;
        let counts = [
            (self.task.depth, limits.spawn_depth, LimitExceeded::DEPTH),
            (self.children.len() as u64, limits.live_children, LimitExceeded::LIVE_CHILDREN),
            (self.children_started, limits.total_children, LimitExceeded::CHILDREN),
        ];
        if let Some((.., exceeded)) = counts.iter().find(|(count, limit, _)| count >= limit) {
            let role = self.task.grant.role();
            return Err(Error::Limit(format!("the {role} cannot start a task: {exceeded}")));
        }
        self.children_started += 1;
        Ok(())
    }
}

async fn choose_component(runtime: &Runtime, role: Role, spawn: &Spawn) -> Result<Arc<Component>> {
    let components = &runtime.components;
    match spawn.check {
        Some(index) => {
            let check = components.checks().get(index as usize).filter(|_| role == Role::Verifier);
            let missing = || Error::Invalid(format!("no {role} is added check {index}"));
            check.cloned().ok_or_else(missing)
        }
        None if spawn.built_in => components.built_in(role).await,
        None => components.get(role).await,
    }
}

async fn supervise(
    task: Task,
    component: Arc<Component>,
    deadline: Option<Duration>,
    record: Option<(Scope, String)>,
) -> Ending {
    let (runtime, trail, stop) = (Arc::clone(&task.runtime), task.trail.clone(), task.stop.clone());
    let has_the_ticket_alone = task.depth == 1 && task.handles.ticket.is_some();
    let interrupt = async {
        let expiry = expire(deadline, runtime.agents.as_ref());
        stop.run_until_cancelled(expiry).await.map_or(Ending::Stopped, |()| Ending::TimedOut)
    };
    let mut ending = task.run(&component, interrupt).await;
    if has_the_ticket_alone {
        trail.notify(Notice::Idle);
    }
    if let Some((scope, key)) = record
        && let Err(error) = store_ending(&scope, &key, &ending)
    {
        ending = Ending::Failed(format!("its result could not be stored: {error}"));
        // A barrier may be waiting for the key, and this short text may fit where that did not.
        let _ = store_ending(&scope, &key, &ending);
    }
    ending
}

/// Waits for `deadline`, and as much longer as rate limits have held up the agents meanwhile.
async fn expire(deadline: Option<Duration>, agents: Option<&Agents>) {
    let Some(deadline) = deadline else { return std::future::pending().await };
    let paused = || agents.map_or(Duration::ZERO, Agents::paused_total);
    clock::expiry(deadline, paused).await;
}

fn store_ending(scope: &Scope, key: &str, ending: &Ending) -> Result<()> {
    let document = match ending {
        Ending::Returned(document) => format!(r#"{{"returned":{document}}}"#),
        Ending::Failed(cause) => json!({ "failed": cause }).to_string(),
        Ending::TimedOut => json!("timed_out").to_string(),
        Ending::Stopped | Ending::Stuck => return Ok(()),
    };
    match scope.compare_and_set(key, 0, document) {
        // The first result stands.
        Ok(_) | Err(Error::Conflict(_)) => Ok(()),
        Err(error) => Err(error),
    }
}
