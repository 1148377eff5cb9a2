use wasmtime::component::Resource;

use super::kanban::EditRef;
use super::log::keep_evidence;
use super::{Host, HostResult, TicketRef, TrapResult, WorktreeRef, absent, wit, wit::runs};
use crate::agent::Agents;
use crate::contract::ids::CommitId;
use crate::git::{Branch, Origin};
use crate::kanban::Board;
use crate::policy::Role;
use crate::runs::Run;
use crate::runtime::Task;
use crate::state::Scope;
use crate::user::Consent;
use crate::{Error, audit};

/// What the guest's `run` resource points at. A command has one run, so it holds nothing.
pub struct RunHandle;

type This = Resource<RunHandle>;
type ConsentRef = Resource<Consent>;

fn run_of(task: &Task) -> crate::Result<&Run> {
    let role = task.grant.role();
    if role != Role::Orchestrator {
        return Err(Error::Denied(format!(
            "the {role} does not own the run; no policy changes that"
        )));
    }
    task.runtime.run.as_ref().ok_or_else(|| absent("board"))
}

impl runs::Host for Host {
    fn current(&mut self) -> HostResult<This> {
        run_of(&self.task)?;
        Ok(self.push(RunHandle)?)
    }
}

impl runs::HostOrigin for Host {
    getters! { origin: Origin;
        branch -> Option<String> = origin.branch.clone().map(|branch| branch.0);
        commit -> Option<String> = origin.commit.clone().map(|commit| commit.0);
        dirty -> bool = origin.dirty;
    }

    on_drop!(Resource<Origin>);
}

impl runs::HostRun for Host {
    fn origin(&mut self, _: This) -> TrapResult<Option<Resource<Origin>>> {
        let origin = run_of(&self.task)?.origin.clone();
        self.push_some(origin)
    }

    async fn check_repository(&mut self, _: This) -> HostResult<()> {
        Ok(run_of(&self.task)?.repository()?.check().await?)
    }

    fn open(&mut self, _: This, edit: EditRef) -> HostResult<TicketRef> {
        let edit = self.table.delete(edit)?.checked()?;
        let ticket = run_of(&self.task)?.open(&edit)?;
        Ok(self.push(ticket)?)
    }

    fn board(&mut self, _: This) -> HostResult<Resource<Board>> {
        let board = run_of(&self.task)?.board()?;
        Ok(self.push(board)?)
    }

    fn scope(&mut self, _: This) -> HostResult<Resource<Scope>> {
        let scope = run_of(&self.task)?.scope()?;
        Ok(self.push(scope)?)
    }

    fn folder(&mut self, _: This) -> HostResult<WorktreeRef> {
        let folder = run_of(&self.task)?.folder.clone();
        Ok(self.push(folder)?)
    }

    fn claim_branch(&mut self, _: This, words: String) -> HostResult<Resource<Branch>> {
        let branch = run_of(&self.task)?.claim_branch(&words)?;
        Ok(self.push(branch)?)
    }

    fn side_branch(&mut self, _: This, suffix: String) -> HostResult<Resource<Branch>> {
        let branch = run_of(&self.task)?.branches()?.side(&suffix)?;
        Ok(self.push(branch)?)
    }

    async fn side_branches(&mut self, _: This) -> HostResult<Vec<String>> {
        Ok(run_of(&self.task)?.branches()?.sides().await?)
    }

    fn usage(&mut self, _: This) -> HostResult<wit::types::Usage> {
        Ok(self.task.trail.run_usage()?.into())
    }

    fn cost(&mut self, _: This) -> HostResult<String> {
        let run = run_of(&self.task)?;
        Ok(serde_json::json!(audit::cost(&run.store, run.key()?)?).to_string())
    }

    fn stop_requested(&mut self, _: This) -> TrapResult<bool> {
        Ok(self.task.stop.is_cancelled())
    }

    fn paused_ms(&mut self, _: This) -> TrapResult<u64> {
        let pause = self.task.runtime.agents.as_ref().map(Agents::paused_for).unwrap_or_default();
        Ok(pause.as_millis().try_into()?)
    }

    fn replans(&mut self, _: This, after: u64) -> HostResult<Vec<runs::Request>> {
        let requests = run_of(&self.task)?.replans(after)?.into_iter();
        Ok(requests.map(|(id, text)| runs::Request { id: id.into(), text }).collect())
    }

    fn log_step(
        &mut self,
        _: This,
        ticket: TicketRef,
        phase: String,
        status: String,
        data: String,
    ) -> HostResult<()> {
        self.quota.print(data.len())?;
        let trail = self.task.trail.about(self.get(&ticket)?.key());
        Ok(run_of(&self.task)?.log_step(&trail, &phase, &status, &data)?)
    }

    fn evidence(
        &mut self,
        _: This,
        ticket: TicketRef,
        kind: String,
        data: String,
    ) -> TrapResult<()> {
        self.quota.print(kind.len() + data.len())?;
        keep_evidence(&self.task.trail.about(self.get(&ticket)?.key()), &kind, data);
        Ok(())
    }

    async fn merge(&mut self, _: This, consent: ConsentRef, message: String) -> HostResult<String> {
        let consent = self.table.delete(consent)?;
        Ok(run_of(&self.task)?.merge(&self.task.trail, consent, &message).await?.0)
    }

    async fn draft_merge(&mut self, _: This, message: String) -> HostResult<(String, String)> {
        let (head, draft) = run_of(&self.task)?.draft_merge(&message).await?;
        Ok((head.0, draft.0))
    }

    async fn merge_draft(&mut self, _: This, consent: ConsentRef, draft: String) -> HostResult<()> {
        let consent = self.table.delete(consent)?;
        Ok(run_of(&self.task)?.merge_draft(&self.task.trail, consent, &CommitId(draft)).await?)
    }

    async fn publish(
        &mut self,
        _: This,
        consent: ConsentRef,
        title: String,
        body: String,
    ) -> HostResult<String> {
        let consent = self.table.delete(consent)?;
        Ok(run_of(&self.task)?.publish(&self.task.trail, consent, &title, &body, None).await?)
    }

    async fn publish_from(
        &mut self,
        _: This,
        consent: ConsentRef,
        title: String,
        body: String,
        checkout: WorktreeRef,
    ) -> HostResult<String> {
        let (consent, checkout) = (self.table.delete(consent)?, self.cloned(&checkout)?);
        let run = run_of(&self.task)?;
        Ok(run.publish(&self.task.trail, consent, &title, &body, Some(checkout)).await?)
    }

    fn refused_hosts(&mut self, _: This) -> TrapResult<Vec<String>> {
        Ok(self.task.runtime.sandbox.refused_hosts().iter().map(ToString::to_string).collect())
    }

    async fn discard(&mut self, _: This, consent: ConsentRef) -> HostResult<()> {
        let consent = self.table.delete(consent)?;
        Ok(run_of(&self.task)?.discard(&self.task.trail, consent).await?)
    }

    on_drop!(This);
}
