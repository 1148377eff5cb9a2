use std::time::Duration;

use wasmtime::component::Resource;

use super::{Host, HostResult, TrapResult, WorktreeRef, wit, wit::agent};
use crate::agent::Reply;
use crate::runtime::phase::PhaseRequest;

type This = Resource<PhaseRequest>;

impl agent::Host for Host {}

impl agent::HostReply for Host {
    getters! { reply: Reply;
        document -> Option<String> = reply.document.as_ref().map(ToString::to_string);
        failure -> Option<String> = reply.failure.clone();
        output -> String = reply.output.clone();
        usage -> wit::types::Usage = reply.usage.into();
    }

    on_drop!(Resource<Reply>);
}

impl agent::HostPhase for Host {
    fn new(&mut self, name: String, prompt: String) -> TrapResult<This> {
        self.quota.store(name.len() + prompt.len())?;
        self.push(PhaseRequest { name, prompt, ..PhaseRequest::default() })
    }

    fn position(&mut self, this: This, round: u32, attempt: u32) -> TrapResult<()> {
        self.grow(&this, 0).map(|phase| phase.position = Some((round, attempt)))
    }

    fn tier(&mut self, this: This, tier: String) -> TrapResult<()> {
        self.grow(&this, tier.len()).map(|phase| phase.tier = Some(tier))
    }

    fn judge(&mut self, this: This, index: u32) -> TrapResult<()> {
        self.grow(&this, 0).map(|phase| phase.judge = Some(index as usize))
    }

    fn deadline_ms(&mut self, this: This, deadline_ms: u64) -> TrapResult<()> {
        self.grow(&this, 0).map(|phase| phase.deadline = Some(Duration::from_millis(deadline_ms)))
    }

    fn attach(&mut self, this: This, name: String, text: String) -> TrapResult<()> {
        self.grow(&this, name.len() + text.len()).map(|phase| phase.attachments.push((name, text)))
    }

    fn preamble(&mut self, this: This, text: String) -> TrapResult<()> {
        self.grow(&this, text.len()).map(|phase| phase.preamble = text)
    }

    fn follow_up(&mut self, this: This, text: String) -> TrapResult<()> {
        self.grow(&this, text.len()).map(|phase| phase.follow_up = Some(text))
    }

    async fn run(&mut self, this: This, worktree: WorktreeRef) -> HostResult<Resource<Reply>> {
        let (request, worktree) = (self.table.delete(this)?, self.cloned(&worktree)?);
        let reply = self.task.run_phase(request, &worktree).await?;
        Ok(self.push(reply)?)
    }

    on_drop!(This);
}
