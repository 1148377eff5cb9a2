//! The handle to one of a run's branches.

use super::repository::Repository;
use crate::contract::ids::{BranchName, CommitId};
use crate::fs::Worktree;
use crate::git::pool::BranchAccess;
use crate::git::repo::{OwnBranch, refs};
use crate::git::worktree::{WorktreeKind, advance, keep_uncommittable, rescue, sync_index};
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
        self.with(|access| Ok(refs::tip(access.repo, access.branch)?.into())).await
    }

    /// Points it at `to` if it is still at `expected`. The run branch only moves forward, and
    /// the files of its worktree move with it.
    pub async fn move_to(&self, expected: Option<&CommitId>, to: &CommitId) -> Result<()> {
        let (expected, to) = (expected.cloned(), to.clone());
        self.with(move |access| {
            let BranchAccess { repo, branch: name, kind, .. } = access;
            let to = repo.lookup(&to)?.id();
            let expected = expected.map(|id| repo.lookup(&id)).transpose()?.map(|old| old.id());
            if let Some(old) = expected.filter(|_| kind == WorktreeKind::Run) {
                if !refs::contains(repo, to, old)? {
                    return Err(Error::Denied(format!("the run branch {name} only moves forward")));
                }
                if access.on_disk()?.is_some() {
                    return access.open()?.with(|dir| advance(repo, dir, old, to));
                }
            }
            refs::move_branch(repo, name, expected, to)?;
            access.if_open().map_or(Ok(()), |open| open.with(|dir| sync_index(repo, dir, to)))
        })
        .await
    }

    /// Its worktree: as it was left, or else made now.
    pub async fn worktree(&self) -> Result<Worktree> {
        let checkout = self.with(|access| access.open()).await?;
        Ok(checkout.into_handle(self.repository.location(), &self.repository.grant))
    }

    /// Removes its worktree and keeps the branch. Uncommitted changes are committed first.
    pub async fn close(&self) -> Result<()> {
        self.with(|access| {
            access.close(|dir| {
                rescue(access.repo, dir)?;
                keep_uncommittable(access.repo, dir)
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
        self.with(|access| {
            access.close(|_| Ok(()))?;
            refs::delete_branch(access.repo, access.branch)
        })
        .await
    }

    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(BranchAccess) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (name, kind) = (self.name.clone(), self.kind);
        let done = self.repository.with(Right::GitBranch, move |repo, worktrees| {
            work(BranchAccess { repo, worktrees, branch: &name, kind })
        });
        done.await
    }
}
