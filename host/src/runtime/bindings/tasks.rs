use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use wasmtime::component::Resource;

use super::{Host, HostResult, TicketRef, TrapResult, WorktreeRef, wit, wit::tasks};
use crate::git::Repository;
use crate::runtime::Ending;
use crate::runtime::child::{Child, Spawn};
use crate::runtime::host::TaskHandle;
use crate::state::Scope;

type This = Resource<TaskHandle>;
type ChildRef = Resource<Child>;
type ScopeRef = Resource<Scope>;
type SpawnRef = Resource<Spawn>;

impl From<Ending> for tasks::Ending {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Returned(document) => Self::Returned(document),
            Ending::Failed(cause) => Self::Failed(cause),
            Ending::TimedOut => Self::TimedOut,
            Ending::Stopped => Self::Stopped,
            Ending::Stuck => Self::Stuck,
        }
    }
}

impl tasks::Host for Host {
    async fn wait(&mut self, children: Vec<ChildRef>, timeout_ms: u64) -> TrapResult<Option<u32>> {
        let mut endings = FuturesUnordered::new();
        for (index, child) in (0..).zip(&children) {
            endings.push(self.get(child)?.ended().map(move |()| index));
        }
        Ok(tokio::select! {
            biased;
            Some(index) = endings.next() => Some(index),
            () = self.task.stop.cancelled() => None,
            () = self.task.runtime.nudge.notified(), if self.task.depth == 0 => None,
            () = tokio::time::sleep(Duration::from_millis(timeout_ms)) => None,
        })
    }

    fn checks(&mut self) -> TrapResult<Vec<String>> {
        Ok(self.task.runtime.components.checks().iter().map(|check| check.name.clone()).collect())
    }

    fn now_ms(&mut self) -> TrapResult<u64> {
        Ok(crate::store::now().try_into()?)
    }
}

impl tasks::HostTask for Host {
    fn input(&mut self, _: This) -> TrapResult<String> {
        Ok(self.task.input.clone())
    }

    fn settings(&mut self, _: This) -> TrapResult<String> {
        Ok(self.settings.clone())
    }

    fn rights(&mut self, _: This) -> TrapResult<Vec<String>> {
        Ok(self.task.grant.rights().iter().map(ToString::to_string).collect())
    }

    fn ticket(&mut self, _: This) -> TrapResult<Option<TicketRef>> {
        self.push_some(self.task.handles.ticket.clone())
    }

    fn worktree(&mut self, _: This) -> TrapResult<Option<WorktreeRef>> {
        self.push_some(self.task.handles.worktree.clone())
    }

    fn scope(&mut self, _: This) -> TrapResult<Option<ScopeRef>> {
        self.push_some(self.task.handles.scope.clone())
    }

    fn repository(&mut self, _: This) -> TrapResult<Option<Resource<Repository>>> {
        self.push_some(self.task.repository())
    }

    async fn snapshot(&mut self, _: This, named: Vec<String>, since_ms: u64) -> HostResult<String> {
        Ok(self.task.snapshot(named, since_ms).await?.0)
    }

    on_drop!(This);
}

impl tasks::HostChild for Host {
    fn ending(&mut self, child: ChildRef) -> TrapResult<Option<tasks::Ending>> {
        Ok(self.get(&child)?.ending().map(Into::into))
    }

    async fn stop(&mut self, child: ChildRef) -> TrapResult<tasks::Ending> {
        Ok(self.table.get_mut(&child)?.stop().await.into())
    }

    fn usage(&mut self, child: ChildRef) -> TrapResult<wit::types::Usage> {
        Ok(self.get(&child)?.usage().into())
    }

    on_drop!(ChildRef);
}

impl tasks::HostSpawn for Host {
    fn new(&mut self, role: String, input: String) -> TrapResult<SpawnRef> {
        self.quota.store(role.len() + input.len())?;
        self.push(Spawn { role, input, ..Spawn::default() })
    }

    fn check(&mut self, spawn: SpawnRef, index: u32) -> TrapResult<()> {
        self.grow(&spawn, 0).map(|spawn| spawn.check = Some(index))
    }

    fn built_in(&mut self, spawn: SpawnRef) -> TrapResult<()> {
        self.grow(&spawn, 0).map(|spawn| spawn.built_in = true)
    }

    fn rights(&mut self, spawn: SpawnRef, rights: Vec<String>) -> TrapResult<()> {
        let bytes = rights.iter().map(String::len).sum();
        self.grow(&spawn, bytes).map(|spawn| spawn.rights = Some(rights))
    }

    fn ticket(&mut self, spawn: SpawnRef, ticket: TicketRef) -> TrapResult<()> {
        let ticket = self.cloned(&ticket)?;
        self.grow(&spawn, 0).map(|spawn| spawn.handles.ticket = Some(ticket))
    }

    fn worktree(&mut self, spawn: SpawnRef, worktree: WorktreeRef) -> TrapResult<()> {
        let worktree = self.cloned(&worktree)?;
        self.grow(&spawn, 0).map(|spawn| spawn.handles.worktree = Some(worktree))
    }

    fn scope(&mut self, spawn: SpawnRef, scope: ScopeRef) -> TrapResult<()> {
        let scope = self.cloned(&scope)?;
        self.grow(&spawn, 0).map(|spawn| spawn.handles.scope = Some(scope))
    }

    fn deadline_ms(&mut self, spawn: SpawnRef, deadline_ms: u64) -> TrapResult<()> {
        self.grow(&spawn, 0).map(|spawn| spawn.deadline = Some(Duration::from_millis(deadline_ms)))
    }

    fn record_ending(&mut self, spawn: SpawnRef, scope: ScopeRef, key: String) -> TrapResult<()> {
        let scope = self.cloned(&scope)?;
        self.grow(&spawn, key.len()).map(|spawn| spawn.record = Some((scope, key)))
    }

    async fn start(&mut self, spawn: SpawnRef) -> HostResult<ChildRef> {
        let spawn = self.table.delete(spawn)?;
        let child = self.start_child(spawn).await?;
        Ok(self.push(child)?)
    }

    on_drop!(SpawnRef);
}
