//! The handle to one of a run's branches.

use super::repository::Repository;
use crate::contract::ids::{BranchName, CommitId};
use crate::fs::Worktree;
use crate::git::pool::Worktrees;
use crate::git::repo::{OwnBranch, Repo, refs};
use crate::git::worktree::{
    WorktreeDir, WorktreeKind, advance, keep_uncommittable, rescue, sync_index,
};
use crate::policy::Right;
use crate::{Error, Result};

/// The authority over one of a run's branches.
#[derive(Clone)]
pub struct Branch {
    pub(super) repository: Repository,
    pub(super) name: OwnBranch,
    pub(super) kind: WorktreeKind,
}

impl Branch {
    /// Such as `deepwork/add-a-slug-3f9a1c-kan-2`.
    pub fn name(&self) -> &BranchName {
        self.name.name()
    }

    /// Where it points now.
    pub async fn tip(&self) -> Result<CommitId> {
        self.with(|repo, _, name| Ok(refs::tip(repo, name)?.into())).await
    }

    /// Points it at `to` if it is still at `expected`. The run branch only moves forward, and
    /// the files of its worktree move with it.
    pub async fn move_to(&self, expected: Option<&CommitId>, to: &CommitId) -> Result<()> {
        let (expected, to, kind) = (expected.cloned(), to.clone(), self.kind);
        self.with(move |repo, worktrees, name| {
            let to = repo.lookup(&to)?.id();
            let expected = expected.map(|id| repo.lookup(&id)).transpose()?.map(|old| old.id());
            if let Some(old) = expected.filter(|_| kind == WorktreeKind::Run) {
                if !refs::contains(repo, to, old)? {
                    return Err(Error::Denied(format!("the run branch {name} only moves forward")));
                }
                if WorktreeDir::open(&worktrees.user, name.leaf())?.is_some() {
                    let checkout = worktrees.open_worktree(repo, name, kind)?;
                    return checkout
                        .with(|dir| advance(repo, &worktrees.attic, dir, name, old, to));
                }
            }
            refs::move_branch(repo, name, expected, to)?;
            match worktrees.of(name) {
                Some(checkout) => checkout.with(|dir| sync_index(repo, dir, to)),
                None => Ok(()),
            }
        })
        .await
    }

    /// Its worktree under `.worktrees/`: as it was left, or else made now.
    pub async fn worktree(&self) -> Result<Worktree> {
        let kind = self.kind;
        let open =
            self.with(move |repo, worktrees, name| worktrees.open_worktree(repo, name, kind));
        Ok(open.await?.into_handle(self.repository.location(), &self.repository.grant))
    }

    /// Removes its worktree and keeps the branch. Uncommitted changes are committed first.
    pub async fn close(&self) -> Result<()> {
        let kind = self.kind;
        self.with(move |repo, worktrees, name| {
            worktrees.close_worktree(repo, name, kind, |dir| {
                rescue(repo, &worktrees.attic, dir)?;
                keep_uncommittable(repo, &worktrees.attic, dir)
            })
        })
        .await
    }

    /// Removes a ticket's branch and its worktree.
    pub async fn delete(&self) -> Result<()> {
        if self.kind == WorktreeKind::Run {
            let message = "the run branch goes only when the user chooses to merge or discard it";
            return Err(Error::Denied(message.into()));
        }
        self.destroy().await
    }

    pub(super) async fn destroy(&self) -> Result<()> {
        let kind = self.kind;
        self.with(move |repo, worktrees, name| {
            worktrees.close_worktree(repo, name, kind, |_| Ok(()))?;
            refs::delete_branch(repo, name)
        })
        .await
    }

    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repo, &Worktrees, &OwnBranch) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let name = self.name.clone();
        self.repository
            .with(Right::GitBranch, move |repo, worktrees| work(repo, worktrees, &name))
            .await
    }
}
