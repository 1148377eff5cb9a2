//! An agent's phase on a task's behalf, and the worker task behind `model:` agents.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::{Handles, Task};
use crate::agent::{Model, Phase, PhaseContext, Reply, WorkerHost};
use crate::contract::jobs::PhaseName;
use crate::fs::Worktree;
use crate::kanban::TicketHandle;
use crate::policy::{Grant, Right, Role};
use crate::{Error, Result};

/// A phase as the guest builds it.
#[derive(Default)]
pub struct PhaseRequest {
    pub name: String,
    pub preamble: String,
    pub prompt: String,
    pub follow_up: Option<String>,
    pub attachments: Vec<(String, String)>,
    /// Round and attempt.
    pub position: Option<(u32, u32)>,
    pub tier: Option<String>,
    pub judge: Option<usize>,
    pub deadline: Option<Duration>,
}

impl PhaseRequest {
    fn checked(self, longest: Duration) -> Result<Phase> {
        let (round, attempt) = self.position.unwrap_or((1, 1));
        let no_tier = |text| Error::Invalid(format!("`{text}` is not a tier; use impl or worker"));
        Ok(Phase {
            tier: self.tier.map(|text| text.parse().map_err(|_| no_tier(text))).transpose()?,
            name: PhaseName::checked(&self.name)?,
            preamble: self.preamble,
            prompt: self.prompt,
            follow_up: self.follow_up,
            attachments: self.attachments,
            round,
            attempt,
            judge: self.judge,
            deadline: self.deadline.map_or(longest, |asked| asked.min(longest)),
        })
    }
}

impl Task {
    pub(super) async fn run_phase(
        &self,
        request: PhaseRequest,
        worktree: &Worktree,
    ) -> Result<Reply> {
        self.grant.require(Right::Agent)?;
        let (Some(agents), Some(run)) = (&self.runtime.agents, &self.runtime.run) else {
            return Err(Error::Unavailable("this command runs no agent".into()));
        };
        let phase = request.checked(self.runtime.phase_deadline)?;
        let key = run.key()?;
        let ticket = self.handles.ticket.as_ref();
        let context = PhaseContext {
            grant: &self.grant,
            worktree,
            trail: &self.trail,
            ticket: ticket.map(TicketHandle::key).filter(|&ticket| ticket != key),
            item: ticket.and_then(TicketHandle::item).unwrap_or_default(),
            title: ticket.map_or("", TicketHandle::title),
            run: key,
            project: &run.slug()?.unwrap_or_else(|| key.to_string()),
            home: run.folder.root(),
            board: run.store.folder(),
            worker: self,
            sessions: &self.sessions,
        };
        self.unless_stopped(agents.run(phase, context)).await
    }
}

impl WorkerHost for Task {
    /// The right `agent` stands for `model`, which no other role holds. In all else the worker
    /// gets no more than the task that asked for the phase.
    fn run(
        &self,
        job: String,
        worktree: Worktree,
        model: Arc<dyn Model>,
    ) -> BoxFuture<'_, Result<String>> {
        async move {
            let held = Grant::new(self.grant.role(), self.grant.rights() | &[Right::Model].into());
            let grant = held.delegate(&self.runtime.policy().grant(Role::Worker), None)?;
            let handles =
                Handles { worktree: Some(worktree), model: Some(model), ..Handles::default() };
            let worker = self.runtime.components.get(Role::Worker).await?;
            let task = self.child(grant, job, handles);
            Task::run(task, &worker, std::future::pending()).await.into_document()
        }
        .boxed()
    }
}
