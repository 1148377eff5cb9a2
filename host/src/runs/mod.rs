//! The authority over a run, behind `wit/runs.wit`. This is where the host keeps consent:
//! whatever the orchestrator, only the run's branches move, and only the user finishes them.

mod claim;
pub mod record;

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::audit::Trail;
use crate::fs::Worktree;
use crate::git::{Branch, Origin, Repository, RunBranches, fresh_slug};
use crate::kanban::{Board, Edit, TicketHandle};
use crate::policy::{Grant, Right};
use crate::state::Scope;
use crate::store::{Key, Owner, Store};
use crate::sync::lock;
use crate::user::Consent;
use crate::{Error, Result};
pub use claim::{Claim, POLL, is_live};
pub use record::{Question, Record};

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
    pub claim: Mutex<Option<Claim>>,
}

impl Run {
    /// Files the run, unless it is filed already.
    pub fn open(&self, edit: &Edit) -> Result<TicketHandle> {
        let mut claim = lock(&self.claim);
        if claim.is_none() {
            let run = Board::add_run(&self.store, &self.grant, edit, |db, run| {
                record::insert(db, run, &self.launch)?;
                // Before the commit, so that nobody sees the run without its owner.
                *claim = Some(Claim::first(&self.store, run)?);
                Ok(())
            });
            let run = run.inspect_err(|_| *claim = None)?;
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
        Ok(Record::load(&self.store, self.key()?)?.slug)
    }

    pub fn claim_branch(&self, words: &str) -> Result<Branch> {
        self.grant.require(Right::GitBranch)?;
        self.repository()?;
        if self.slug()?.is_none() {
            record::set_slug(&self.store, self.key()?, &fresh_slug(words)?)?;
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
        record::replans(&self.store, self.key()?, after)
    }

    pub fn log_step(&self, trail: &Trail, phase: &str, status: &str, data: &str) -> Result<()> {
        if !STEP_PHASES.contains(&phase) || !STEP_STATUSES.contains(&status) {
            return Err(Error::Invalid(format!(
                "a step's phase is one of {STEP_PHASES:?} and its status one of {STEP_STATUSES:?}"
            )));
        }
        trail.record("des_step", json!({ "phase": phase, "status": status, "data": data }))
    }

    pub async fn merge(&self, consent: Consent, message: &str) -> Result<String> {
        consent.require("merge")?;
        self.branches()?.merge(self.base()?, message).await
    }

    pub async fn draft_merge(&self, message: &str) -> Result<(String, String)> {
        self.branches()?.draft_merge(self.base()?, message).await
    }

    pub async fn merge_draft(&self, consent: Consent, draft: &str) -> Result<()> {
        consent.require("merge")?;
        self.branches()?.merge_draft(self.base()?, draft).await
    }

    pub async fn publish(&self, consent: Consent, title: &str, body: &str) -> Result<String> {
        consent.require("pr")?;
        self.branches()?.publish(self.base()?, title, body).await
    }

    pub async fn discard(&self, consent: Consent) -> Result<()> {
        consent.require("discard")?;
        self.branches()?.discard().await
    }

    fn base(&self) -> Result<&str> {
        let branch = self.origin.as_ref().and_then(|origin| origin.branch.as_deref());
        branch.ok_or_else(|| Error::Conflict("the run did not start on a branch".into()))
    }
}
