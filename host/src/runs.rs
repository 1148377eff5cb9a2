//! The authority over a run, behind `wit/runs.wit`. This is where the host keeps consent:
//! whatever the orchestrator, only the run's branches move, and only the user finishes them.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::audit::Trail;
use crate::contract::ids::{BranchName, CommitId};
use crate::fs::Worktree;
use crate::git::{Branch, Origin, Repository, RunBranches, fresh_slug};
use crate::kanban::{Board, Edit, TicketHandle};
use crate::policy::{Grant, Right};
use crate::state::Scope;
use crate::store::{Owner, OwnerLock, RunRecord, Store, run_record};
use crate::sync::lock;
use crate::user::Consent;
use crate::{Error, Key, Result};

const STEP_PHASES: [&str; 3] = ["RED", "GREEN", "COMMIT"];
const STEP_STATUSES: [&str; 2] = ["EXECUTED", "SKIPPED"];

pub struct Run {
    pub store: Store,
    /// The orchestrator's.
    pub grant: Grant,
    pub repository: Option<Repository>,
    pub origin: Option<Origin>,
    pub folder: Worktree,
    /// Stored when the run is opened, for `resume`.
    pub launch: Value,
    /// Set from the start for an adopted run, and by `open` for a new one.
    pub owner_lock: Mutex<Option<OwnerLock>>,
}

impl Run {
    /// Files the run, unless it is filed already.
    pub fn open(&self, edit: &Edit) -> Result<TicketHandle> {
        let mut owner_lock = lock(&self.owner_lock);
        if owner_lock.is_none() {
            let run = Board::add_run(&self.store, &self.grant, edit, |db, run| {
                run_record::insert(db, run, &self.launch)?;
                // Before the commit, so that nobody sees the run without its owner.
                *owner_lock = Some(OwnerLock::first(&self.store, run)?);
                Ok(())
            });
            let run = run.inspect_err(|_| *owner_lock = None)?;
            self.store.own(Owner { run, epoch: 1 });
        }
        let board = self.board()?;
        Ok(board.handle(board.get(self.key()?)?))
    }

    pub fn key(&self) -> Result<Key> {
        self.store.owned_run().ok_or_else(|| Error::Invalid("open the run first".into()))
    }

    pub fn board(&self) -> Result<Board> {
        Ok(Board::for_component(self.store.clone(), self.key()?, self.grant.clone()))
    }

    pub fn scope(&self) -> Result<Scope> {
        Ok(Scope::of_run(self.store.clone(), self.key()?, self.grant.clone()))
    }

    pub fn slug(&self) -> Result<Option<String>> {
        Ok(RunRecord::load(&self.store, self.key()?)?.slug)
    }

    pub fn claim_branch(&self, words: &str) -> Result<Branch> {
        self.grant.require(Right::GitBranch)?;
        self.repository()?;
        if self.slug()?.is_none() {
            run_record::set_slug(&self.store, self.key()?, &fresh_slug(words)?)?;
        }
        Ok(self.branches()?.run())
    }

    pub fn branches(&self) -> Result<RunBranches> {
        let slug =
            self.slug()?.ok_or_else(|| Error::Invalid("claim the run branch first".into()))?;
        RunBranches::new(self.repository()?, &slug)
    }

    pub fn repository(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or_else(|| {
            Error::Unavailable("this folder is not in a git repository; run `git init`".into())
        })
    }

    pub fn replans(&self, after: u64) -> Result<Vec<(u32, String)>> {
        run_record::replans(&self.store, self.key()?, after)
    }

    pub fn log_step(&self, trail: &Trail, phase: &str, status: &str, data: &str) -> Result<()> {
        if !STEP_PHASES.contains(&phase) || !STEP_STATUSES.contains(&status) {
            return Err(Error::Invalid(format!(
                "a step's phase is one of {STEP_PHASES:?} and its status one of {STEP_STATUSES:?}"
            )));
        }
        trail.record("des_step", json!({ "phase": phase, "status": status, "data": data }))
    }

    pub async fn merge(&self, trail: &Trail, consent: Consent, message: &str) -> Result<CommitId> {
        consent.require("merge")?;
        let (_, draft) = self.draft_merge(message).await?;
        self.merge_draft(trail, consent, &draft).await?;
        Ok(draft)
    }

    pub async fn draft_merge(&self, message: &str) -> Result<(CommitId, CommitId)> {
        self.branches()?.draft_merge(self.base()?, message).await
    }

    pub async fn merge_draft(
        &self,
        trail: &Trail,
        consent: Consent,
        draft: &CommitId,
    ) -> Result<()> {
        consent.require("merge")?;
        let (branches, base) = (self.branches()?, self.base()?);
        branches.merge_draft(base, draft).await?;
        let done = format!("{} was merged into {base}", branches.run().name());
        after_irreversible(trail, &done, branches.remove()).await
    }

    pub async fn publish(
        &self,
        trail: &Trail,
        consent: Consent,
        title: &str,
        body: &str,
        ready: Option<Worktree>,
    ) -> Result<String> {
        consent.require("pr")?;
        let [title, body] = [title, body].map(|text| self.store.secrets().hide(text));
        let (branches, base) = (self.branches()?, self.base()?);
        let remote = branches.push(base, ready).await?;
        let done = format!("{} was pushed to {remote}", branches.run().name());
        after_irreversible(trail, &done, branches.open_pull_request(base, &title, &body)).await
    }

    pub async fn discard(&self, trail: &Trail, consent: Consent) -> Result<()> {
        consent.require("discard")?;
        let branches = self.branches()?;
        let tip = branches.run().tip().await?;
        branches.discard().await?;
        trail.say(&format!("{} was discarded at {tip}", branches.run().name()));
        Ok(())
    }

    fn base(&self) -> Result<&BranchName> {
        let branch = self.origin.as_ref().and_then(|origin| origin.branch.as_ref());
        branch.ok_or_else(|| Error::Conflict("the run did not start on a branch".into()))
    }
}

/// Says at once what was `done`, and again if the `rest` fails. Otherwise a later error, such as a
/// full disk, would read as if nothing had happened.
async fn after_irreversible<T>(
    trail: &Trail,
    done: &str,
    rest: impl Future<Output = Result<T>>,
) -> Result<T> {
    trail.say(done);
    rest.await.map_err(|error| match error {
        Error::Stopped(_) => error,
        _ => Error::Unavailable(format!("{done}, but then: {error}")),
    })
}
