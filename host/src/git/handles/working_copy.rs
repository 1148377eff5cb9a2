//! What a task does with git in one worktree.

use std::collections::BTreeSet;
use std::sync::Arc;

use git2::Commit;

use super::repository::Repository;
use crate::contract::ids::CommitId;
use crate::fs::Worktree;
use crate::git::pool::Checkout;
use crate::git::repo::{PendingCommit, Repo, refs, status, tree_paths};
use crate::git::worktree::{
    Pathspec, WorktreeDir, WorktreeKind, differing, keep_uncommittable, reset, restore, stage,
    sync_index, untracked,
};
use crate::policy::Right;
use crate::{Error, Result};

/// A worktree together with its repository. The rights are those of the repository's holder.
pub struct WorkingCopy {
    pub(super) repository: Repository,
    pub(super) worktree: Worktree,
}

impl WorkingCopy {
    pub fn new(repository: Repository, worktree: Worktree) -> Self {
        Self { repository, worktree }
    }

    /// The commit that a worktree has checked out.
    pub async fn head(&self) -> Result<CommitId> {
        if self.worktree.lease().is_none() {
            return self.repository.resolve("HEAD").await;
        }
        self.inspect(Right::GitRead, |repo, dir| Ok(dir.head(repo)?.id().into())).await
    }

    /// The paths in a worktree that differ from its head, ignored files and litter aside.
    pub async fn status(&self) -> Result<Vec<String>> {
        if self.worktree.lease().is_none() {
            self.repository.grant.require(Right::GitRead)?;
            let location = self.repository.location();
            return Ok(status::read(location).await?.paths(&location.top));
        }
        self.inspect(Right::GitRead, |repo, dir| {
            let paths = differing(repo, dir, &dir.head(repo)?.tree()?)?;
            let names = paths.iter().map(|path| path.to_string_lossy().into_owned());
            Ok(BTreeSet::from_iter(names).into_iter().collect())
        })
        .await
    }

    /// What a commit of the worktree would lack although a person might expect it there.
    pub async fn left_out(&self) -> Result<Vec<String>> {
        self.inspect(Right::GitRead, |repo, dir| {
            untracked::left_out(repo, dir, &dir.head(repo)?.tree()?)
        })
        .await
    }

    /// The files that the last snapshot lacks because git would not store them, and why.
    pub async fn refused(&self) -> Result<Vec<(String, String)>> {
        self.inspect(Right::GitRead, |_, dir| {
            let (refused, attic) = (dir.refused.borrow(), dir.user.attic.folder.display());
            let fate = |cause| format!("{cause}. If that stays so, the file goes to {attic}");
            Ok(refused.iter().map(|(path, why)| (path.display().to_string(), fate(why))).collect())
        })
        .await
    }

    /// Makes what a card's `Files:` name count as work in this worktree, and never as litter.
    pub async fn name_files(&self, entries: Vec<String>) -> Result<()> {
        self.worktree.require_writable()?;
        self.inspect(Right::GitCommit, move |_, dir| {
            dir.state.named.add(&entries)?;
            dir.save_if_it_holds_work()
        })
        .await
    }

    /// Keeps `paths` and the new files that no card names out of git's objects, or ends that.
    pub async fn withhold(&self, paths: Option<Vec<String>>) -> Result<()> {
        self.worktree.require_writable()?;
        let paths = paths.as_deref().map(tree_paths).transpose()?;
        self.inspect(Right::GitCommit, move |_, dir| {
            if dir.state.kind != WorktreeKind::Ticket {
                return Err(Error::Denied("only a ticket's worktree can withhold files".into()));
            }
            dir.state.withheld = paths;
            dir.save()
        })
        .await
    }

    /// Says that an agent chose the commands that follow in a trusted checkout.
    pub fn distrust(&self) -> Result<()> {
        self.repository.grant.require(Right::GitCheckout)?;
        Checkout::of(&self.worktree).map_or(Ok(()), |checkout| checkout.distrust())
    }

    /// What [`Self::mark_prepared`] last recorded for this worktree, while it still holds.
    pub async fn prepared(&self) -> Result<Option<String>> {
        if self.worktree.lease().is_none() {
            return self.repository.grant.require(Right::GitCheckout).map(|()| None);
        }
        self.inspect(Right::GitCheckout, |_, dir| {
            Ok(dir.state.prepared.as_ref().map(|prepared| prepared.stamp.clone()))
        })
        .await
    }

    /// Records that set-up ran. Resets keep what it made, and commits leave that out.
    pub async fn mark_prepared(&self, stamp: &str) -> Result<()> {
        let stamp = stamp.to_owned();
        self.worktree.require_writable()?;
        self.inspect(Right::GitCheckout, |repo, dir| untracked::record_setup(repo, dir, stamp))
            .await
    }

    /// Removes what set-up made, so that the next set-up starts as in a new worktree.
    pub async fn clear_prepared(&self) -> Result<()> {
        self.worktree.require_writable()?;
        self.inspect(Right::GitCheckout, untracked::clear_setup).await
    }

    /// Makes a worktree's files `commit`'s, and moves its ticket branch there.
    pub async fn reset(&self, commit: &CommitId) -> Result<()> {
        self.change(commit, |repo, dir, commit| {
            match (dir.branch(), dir.state.kind) {
                (Some(ticket), WorktreeKind::Ticket) => {
                    refs::force_branch(repo, &ticket, commit.id())?
                }
                (Some(run), _) if refs::tip(repo, &run)? != commit.id() => {
                    let message = "the run's worktree can only be reset to its branch's tip";
                    return Err(Error::Denied(message.into()));
                }
                _ => {}
            }
            if dir.branch().is_some() {
                keep_uncommittable(repo, dir)?;
            }
            reset(repo, dir, &commit)
        })
        .await
    }

    /// Like [`Self::reset`], but leaves nothing that was written in the worktree or its caches.
    pub async fn wipe(&self, commit: &CommitId) -> Result<()> {
        let worktrees = Arc::clone(&self.repository.worktrees);
        self.change(commit, move |repo, dir, commit| {
            let branch = dir.branch().filter(|_| dir.state.kind == WorktreeKind::Ticket);
            let branch = branch
                .ok_or_else(|| Error::Denied("only a ticket's worktree can be wiped".into()))?;
            refs::force_branch(repo, &branch, commit.id())?;
            keep_uncommittable(repo, dir)?;
            worktrees.wipe(repo, dir, &commit)
        })
        .await
    }

    /// Makes only `paths` what they are in `commit`, deleting those that it lacks.
    pub async fn restore(&self, commit: &CommitId, paths: Vec<String>) -> Result<()> {
        let paths = tree_paths(&paths)?;
        self.change(commit, move |repo, dir, commit| restore(repo, dir, &commit.tree()?, &paths))
            .await
    }

    /// The worktree's files, ignored ones and litter aside, as a commit on `parent`.
    pub async fn snapshot(&self, parent: &CommitId, message: &str) -> Result<CommitId> {
        let message = message.to_owned();
        self.change(parent, move |repo, dir, parent| {
            let tree = stage(repo, dir, &parent.tree()?, Pathspec::ALL)?;
            dir.snapshot = Some(tree);
            Ok(PendingCommit::new(tree, vec![parent.id()], &message)?.write(repo)?.into())
        })
        .await
    }

    /// Moves the worktree's ticket branch to `commit` and leaves its files.
    pub async fn keep(&self, commit: &CommitId) -> Result<()> {
        self.change(commit, |repo, dir, commit| {
            let branch = dir.branch().filter(|_| dir.state.kind == WorktreeKind::Ticket);
            let branch = branch.ok_or_else(|| {
                Error::Denied("only a ticket's worktree has a branch to keep work on".into())
            })?;
            refs::force_branch(repo, &branch, commit.id())?;
            dir.state.commit = commit.id().into();
            dir.save()?;
            sync_index(repo, dir, commit.id())
        })
        .await
    }

    /// Does `work` with one of deepwork's worktrees to itself, if the holder has `right`.
    async fn inspect<T: Send + 'static>(
        &self,
        right: Right,
        work: impl FnOnce(&Repo, &mut WorktreeDir) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let checkout = Checkout::of(&self.worktree).ok_or_else(|| {
            Error::Denied("git changes nothing in the user's own folder; use a worktree".into())
        })?;
        self.repository.with(right, move |repo, _| checkout.with(|dir| work(repo, dir))).await
    }

    /// Does `work` on a worktree that the holder may commit in.
    pub(super) async fn change<T: Send + 'static>(
        &self,
        commit: &CommitId,
        work: impl FnOnce(&Repo, &mut WorktreeDir, Commit) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.worktree.require_writable()?;
        let commit = commit.clone();
        self.inspect(Right::GitCommit, move |repo, dir| {
            repo.check_fence()?;
            dir.refuse_for(dir.takeover_of_run())?;
            work(repo, dir, repo.lookup(&commit)?)
        })
        .await
    }
}
