//! The lead's real attempt loop, over agents and gates that fail at random.

use deepwork_lead::attempts::{
    Attempt, Effects, Finding, Gated, Phase, ProvedCommit, TicketText, work_ticket,
};
use deepwork_orchestrator::host::Ending;
use deepwork_sdk::documents::{LooseEnd, NewItem, Status, Verdict, Work};
use deepwork_sdk::ids::{CommitId, Key};
use deepwork_sdk::jobs::{Gate, TicketJob, TicketReport};
use deepwork_sdk::plan::Card;
use deepwork_sdk::{Error, Result};
use serde_json::json;

use crate::git::{RUN_BRANCH, take};
use crate::suite::BROKEN;
use crate::world::World;

pub struct Lead {
    pub key: Key,
    pub job: TicketJob,
    /// As it was when the lead started.
    pub card: Card,
    /// The branch whose worktree it writes.
    pub worktree: Option<String>,
}

impl Lead {
    pub fn new(world: &mut World, key: Key, job: TicketJob, worktree: Option<String>) -> Self {
        let row = world.row(key).unwrap();
        row.commits = job.base.is_some();
        let card = Card::parse(&row.ticket.title, &row.ticket.description).unwrap();
        Self { key, job, card, worktree }
    }

    /// The files that it writes. A `Fix:` ticket may write any.
    pub fn paths(&self) -> Vec<String> {
        self.card.files.iter().map(|path| path.replace("**", "NEWS")).collect()
    }

    /// What it means that such a lead has started.
    pub fn milestone(&self) -> Option<&'static str> {
        if self.job.to_recheck.is_some() {
            Some("sent back to be checked again")
        } else if self.job.attempts_used > 0 {
            Some("sent back to mend")
        } else {
            self.job.fixes.as_ref().map(|_| "a fix")
        }
    }

    /// Adds a new line to each of its files.
    pub fn write(&self, world: &mut World) {
        let Some(branch) = &self.worktree else { return };
        for path in self.paths() {
            let mark = if world.one_in(world.calm.min(10)) { BROKEN } else { "" };
            let line = format!("{}#{}{mark}", self.key, world.written.len());
            world.git.worktree(branch).entry(path).or_default().push(line.clone());
            world.written.push(line);
        }
    }

    pub fn run(&self, world: &mut World) -> Ending {
        if world.misbehaves() {
            let garbage = Ending::Returned("7".into());
            let endings = [Ending::Failed("trap".into()), Ending::TimedOut, Ending::Stuck, garbage];
            return world.rng.choice(endings).unwrap();
        }
        let report = work_ticket(&self.job, &mut Working { lead: self, world }).unwrap();
        Ending::Returned(json!(report).to_string())
    }
}

impl World {
    /// Now and then, more work. Titles repeat, as they do when several agents see the same thing.
    pub fn findings(&mut self) -> (Vec<NewItem>, Vec<LooseEnd>) {
        let number = self.rng.u8(..6);
        let item =
            NewItem { title: format!("n{number}"), after: vec!["t0".into()], ..NewItem::default() };
        let end = LooseEnd { title: format!("loose{number}"), ..LooseEnd::default() };
        (
            Vec::from_iter(self.one_in(12).then_some(item)),
            Vec::from_iter(self.one_in(12).then_some(end)),
        )
    }
}

struct Working<'a> {
    lead: &'a Lead,
    world: &'a mut World,
}

impl Working<'_> {
    /// The ticket's files as a commit on its base.
    fn commit(&mut self, message: &str) -> Option<CommitId> {
        let (base, git) = (self.lead.job.base.as_ref()?, &mut self.world.git);
        let branch = self.lead.worktree.as_ref()?;
        let files = git.worktree(branch).clone();
        if branch != RUN_BRANCH {
            return Some(git.commit(base, files, message));
        }
        let mut tree = git.tree(base).clone();
        take(&mut tree, &files, &self.lead.paths());
        Some(git.commit(base, tree, message))
    }

    fn gate(&mut self, gate: Gate) -> Gated<()> {
        if self.world.misbehaves() {
            Err(Finding::breached(gate, "it does not hold").into())
        } else {
            Ok(())
        }
    }
}

impl Effects for Working<'_> {
    fn read_ticket(&mut self) -> Result<Result<TicketText, String>> {
        let row = self.world.row(self.lead.key).unwrap();
        row.read_as = row.brief();
        let (requirements, fingerprint) = (row.comments.clone(), Some(row.brief()));
        let card = Card::parse(&row.ticket.title, &row.ticket.description);
        let brief = card.map(|card| TicketText { card, requirements, fingerprint });
        Ok(brief.map_err(|fault| fault.to_string()))
    }

    fn has_tests(&mut self, attempt: &Attempt) -> Result<bool> {
        Ok(attempt.number > 1)
    }

    fn run_phase(&mut self, _phase: Phase, _attempt: &Attempt) -> Result<Work> {
        self.world.spent += 1.0;
        self.lead.write(self.world);
        let status = match self.world.misbehaves().then(|| self.world.rng.u8(..8)) {
            None => Status::Done,
            Some(0) => return Err(Error::Unavailable("the login failed".into())),
            Some(1) => Status::Blocked,
            Some(_) => Status::Failed,
        };
        let (new_items, loose_ends) = self.world.findings();
        let cited: Vec<_> =
            self.lead.job.inputs.iter().map(|input| format!("[{}]", input.key)).collect();
        let result = json!({ "report": format!("So it is {}.", cited.join(" ")) });
        Ok(Work { status, result, new_items, loose_ends, ..Work::default() })
    }

    fn prove_red(&mut self, _attempt: &Attempt) -> Gated<()> {
        self.gate(Gate::Red)
    }

    fn prove_commit(&mut self, _attempt: &Attempt) -> Gated<ProvedCommit> {
        self.gate(Gate::Green)?;
        let commit = self.commit(&self.lead.key.to_string()).unwrap();
        self.world.git.proved.insert(commit.clone());
        Ok(ProvedCommit { commit, ..ProvedCommit::default() })
    }

    fn check(
        &mut self,
        _attempt: &Attempt,
        _work: &Work,
        verify: bool,
    ) -> Result<Vec<(Gate, Verdict)>> {
        let verdict = match (verify && self.world.misbehaves(), self.world.rng.bool()) {
            (false, _) => Verdict::pass(),
            (true, true) => Verdict::fail("wrong"),
            (true, false) => Verdict::unsure("cannot tell"),
        };
        Ok(vec![(Gate::Verify, verdict)])
    }

    fn rejected(&mut self, _: &Attempt, _: &TicketReport, _: Option<&Finding>) -> Result<()> {
        Ok(())
    }

    fn park(&mut self) -> Result<Option<CommitId>> {
        let work = self.commit("parked");
        if let (Some(base), Some(RUN_BRANCH)) = (&self.lead.job.base, self.lead.worktree.as_deref())
        {
            let base = self.world.git.tree(base).clone();
            take(self.world.git.worktree(RUN_BRANCH), &base, &self.lead.paths());
        }
        Ok(work)
    }
}
