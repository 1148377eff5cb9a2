//! The handle to a repository: its history, commits made in memory, and clean checkouts.

use std::path::Path;
use std::sync::Arc;

use git2::{Commit, Sort};

use super::preflight;
use crate::audit::Trail;
use crate::contract::ids::CommitId;
use crate::fs::Worktree;
use crate::git::pool::{Trust, Worktrees, gc};
use crate::git::repo::{
    Change, Fence, FileSource, Location, Origin, Picked, Repo, ThreadSafeRepo, commits, diff,
    folder, found, hooks, is_submodule, redact, status, text, tree_path,
};
use crate::policy::{Grant, Right};
use crate::sandbox::Sandbox;
use crate::{Error, Result};

/// The authority over the repository's objects. It moves no branch but a worktree's own.
#[derive(Clone)]
pub struct Repository {
    pub(in crate::git) repo: Arc<ThreadSafeRepo>,
    pub(super) worktrees: Arc<Worktrees>,
    pub(super) sandbox: Sandbox,
    pub(super) grant: Grant,
}

impl Repository {
    /// A handle whose hooks run in `sandbox`. Nothing is read until it is used.
    pub fn open(location: Location, sandbox: Sandbox, grant: Grant, fence: Fence) -> Self {
        let repo = ThreadSafeRepo::new(location, fence);
        let process = &sandbox.policy().process;
        let allowed = process.read.iter().chain(&process.write).cloned().collect();
        let worktrees = Worktrees::new(&repo.location, sandbox.secrets().clone(), allowed);
        Self { repo, worktrees, sandbox, grant }
    }

    /// A repository in the `board`'s folder, for [`Self::snapshot_folder`] outside git.
    pub fn private(board: &Path, sandbox: Sandbox, grant: Grant) -> Result<Self> {
        // It has no branch to fence.
        Ok(Self::open(folder::private_repository(board)?, sandbox, grant, Arc::new(|| Ok(()))))
    }

    /// Has it say on `trail` what it sets aside.
    pub fn report_to(&self, trail: &Trail) {
        self.worktrees.user.attic.trail.get_or_init(|| trail.clone());
    }

    /// The same repository for a child task.
    pub fn narrow(&self, grant: &Grant) -> Self {
        Self { grant: grant.clone(), ..self.clone() }
    }

    /// The user's checkout.
    pub fn location(&self) -> &Location {
        &self.repo.location
    }

    /// What the user has checked out.
    pub async fn origin(&self) -> Result<Origin> {
        match status::read(self.location()).await {
            Ok(status) => Ok(status.into()),
            // What makes `git status` fail is mostly something that the check can name.
            Err(error) => self.check().await.and(Err(error)),
        }
    }

    /// Checks that the repository can take worktrees and commits.
    pub async fn check(&self) -> Result<()> {
        let user = Arc::clone(&self.worktrees.user);
        self.repo.with(move |repo| preflight::check(repo, &user)).await
    }

    /// Learns the secrets in the user's untracked settings, before any process can read them.
    pub async fn learn_secrets(&self) -> Result<()> {
        self.with(Right::GitRead, |repo, worktrees| worktrees.user.included(repo).map(drop)).await
    }

    /// Removes the pooled worktrees of this process and of any that was killed.
    pub async fn close(&self) -> Result<()> {
        self.repo.settle().await;
        let worktrees = Arc::clone(&self.worktrees);
        let clear = move || worktrees.drain().and_then(|()| gc::reclaim_pools(&worktrees.user));
        tokio::task::spawn_blocking(clear).await?
    }

    /// The commit that a revision such as `main` or `HEAD~2` names.
    pub async fn resolve(&self, revision: &str) -> Result<CommitId> {
        let revision = revision.to_owned();
        self.with(Right::GitRead, move |repo, _| {
            let commit = repo.revparse_single(&revision).and_then(|o| o.peel_to_commit());
            commit.map(|commit| commit.id().into()).map_err(|error| {
                Error::NotFound(format!("`{revision}` names no commit: {}", error.message()))
            })
        })
        .await
    }

    /// The id of a commit's tree.
    pub async fn tree(&self, commit: &CommitId) -> Result<String> {
        self.read(commit, |_, commit| Ok(commit.tree_id().to_string())).await
    }

    /// A commit's whole message.
    pub async fn message(&self, commit: &CommitId) -> Result<String> {
        self.read(commit, |_, commit| Ok(text(commit.message_bytes()))).await
    }

    /// A commit's parents.
    pub async fn parents(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        self.read(commit, |_, commit| Ok(commit.parent_ids().map(CommitId::from).collect())).await
    }

    /// The newest common ancestor.
    pub async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<CommitId> {
        self.compare(one, other, |repo, one, other| {
            let (one, other) = (one.id(), other.id());
            let base = found(repo.merge_base(one, other))?;
            base.map(CommitId::from)
                .ok_or_else(|| Error::NotFound(format!("{one} and {other} share no history")))
        })
        .await
    }

    /// The commits that `head` has and `base` lacks, oldest first.
    pub async fn log(&self, base: &CommitId, head: &CommitId) -> Result<Vec<CommitId>> {
        self.compare(base, head, |repo, base, head| {
            let mut walk = repo.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
            walk.push(head.id())?;
            walk.hide(base.id())?;
            walk.map(|id| Ok(id?.into())).collect()
        })
        .await
    }

    /// The paths of all files in a commit, sorted.
    pub async fn files(&self, commit: &CommitId) -> Result<Vec<String>> {
        self.read(commit, |repo, commit| {
            let mut index = git2::Index::new_ext(repo.object_format())?;
            index.read_tree(&commit.tree()?)?;
            let files = index.iter().filter(|entry| !is_submodule((entry.id, entry.mode)));
            Ok(files.map(|entry| text(&entry.path)).collect())
        })
        .await
    }

    /// A file's content in a commit, if it is there.
    pub async fn blob(&self, commit: &CommitId, path: &str) -> Result<Option<Vec<u8>>> {
        let path = tree_path(path)?;
        self.read(commit, move |repo, commit| diff::read_file(repo, &commit, &path)).await
    }

    /// How many bytes a file has in a commit, if it is there.
    pub async fn size(&self, commit: &CommitId, path: &str) -> Result<Option<u64>> {
        let path = tree_path(path)?;
        self.read(commit, move |repo, commit| {
            diff::blob_at(&commit, &path)?.map(|id| Ok(repo.size_of(id)? as u64)).transpose()
        })
        .await
    }

    /// The files that differ, sorted by path.
    pub async fn changes(&self, base: &CommitId, head: &CommitId) -> Result<Vec<Change>> {
        self.compare(base, head, |repo, base, head| {
            diff::changes(repo, base.tree_id(), head.tree_id())
        })
        .await
    }

    /// A unified diff of `paths` or, if that is empty, of everything.
    pub async fn diff(
        &self,
        base: &CommitId,
        head: &CommitId,
        paths: Vec<String>,
        context: u32,
    ) -> Result<String> {
        self.compare(base, head, move |repo, base, head| {
            diff::unified(repo, &base, &head, &paths, context)
        })
        .await
    }

    /// Where `head` has a secret or the mark of one, and `base` has not: `path` or `path:line`.
    pub async fn find_secrets(&self, base: &CommitId, head: &CommitId) -> Result<Vec<String>> {
        let secrets = self.worktrees.user.secrets.clone();
        self.compare(base, head, move |repo, base, head| {
            redact::find_secrets(repo, &secrets, &base, &head)
        })
        .await
    }

    /// Whether a commit would run a hook.
    pub async fn has_hooks(&self) -> Result<bool> {
        self.with(Right::GitCommit, |repo, _| Ok(!hooks::of(repo, &hooks::COMMIT).is_empty())).await
    }

    /// Whether a push would run a hook.
    pub async fn has_push_hooks(&self) -> Result<bool> {
        self.with(Right::GitRead, |repo, _| Ok(!hooks::of(repo, &hooks::PUSH).is_empty())).await
    }

    /// A commit on `parent` with these files replaced.
    pub async fn compose(
        &self,
        parent: &CommitId,
        files: Vec<(String, FileSource)>,
        message: &str,
    ) -> Result<CommitId> {
        let (parent, message) = (parent.clone(), message.to_owned());
        self.with(Right::GitCheckout, move |repo, _| {
            Ok(commits::compose(repo, &repo.lookup(&parent)?, &files, &message)?.into())
        })
        .await
    }

    /// Applies the changes from `base` to `head` on `onto` as one commit, with `head`'s message
    /// and author. It is signed if `head` is.
    pub async fn pick(&self, base: &CommitId, head: &CommitId, onto: &CommitId) -> Result<Picked> {
        self.grant.require(Right::GitCheckout)?;
        commits::pick(&self.repo, [base, head, onto].map(CommitId::clone)).await
    }

    /// The worktree's files as a commit with no parent. It leaves out litter that is not `named`,
    /// and what git ignores unless that was written at `since_ms` or later.
    pub async fn snapshot_folder(
        &self,
        worktree: &Worktree,
        named: Vec<String>,
        since_ms: u64,
    ) -> Result<CommitId> {
        let (root, paths) = (worktree.root().to_owned(), worktree.files(named).await?);
        self.with(Right::GitCheckout, move |repo, worktrees| {
            Ok(folder::snapshot(repo, &worktrees.user.secrets, &root, paths, since_ms)?.into())
        })
        .await
    }

    /// A clean checkout over a copy of the base. What is written there goes with its last handle.
    pub async fn checkout(&self, commit: &CommitId) -> Result<Worktree> {
        self.lease(commit, Trust::Untrusted).await
    }

    /// Like [`Self::checkout`], of a commit of the user's own. With its last handle, what set-up
    /// and Cargo left in it becomes the base.
    pub async fn trusted_checkout(&self, commit: &CommitId) -> Result<Worktree> {
        self.lease(commit, Trust::Trusted).await
    }

    async fn lease(&self, commit: &CommitId, trust: Trust) -> Result<Worktree> {
        // First, so that a task without the right takes no place in the queue.
        self.grant.require(Right::GitCheckout)?;
        let (commit, reservation) = (commit.clone(), self.worktrees.checkers.reserve_soon().await);
        let checkout = self.with(Right::GitCheckout, move |repo, worktrees| {
            worktrees.clean_checkout(repo, &repo.lookup(&commit)?, reservation, trust)
        });
        Ok(checkout.await?.into_handle(self.location(), &self.grant))
    }

    /// Does `work` on a blocking thread if the holder has `right`.
    pub(super) async fn with<T: Send + 'static>(
        &self,
        right: Right,
        work: impl FnOnce(&Repo, &Worktrees) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.grant.require(right)?;
        let worktrees = Arc::clone(&self.worktrees);
        self.repo.with(move |repo| work(repo, &worktrees)).await
    }

    async fn read<T: Send + 'static>(
        &self,
        commit: &CommitId,
        work: impl FnOnce(&Repo, Commit) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let commit = commit.clone();
        self.with(Right::GitRead, move |repo, _| work(repo, repo.lookup(&commit)?)).await
    }

    async fn compare<T: Send + 'static>(
        &self,
        base: &CommitId,
        head: &CommitId,
        work: impl FnOnce(&Repo, Commit, Commit) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let head = head.clone();
        self.read(base, move |repo, base| work(repo, base, repo.lookup(&head)?)).await
    }
}

/// The diff between two commits, for the user to read. That takes no grant and no sandbox.
#[cfg(feature = "web")]
pub async fn diff_commits(location: Location, base: CommitId, head: CommitId) -> Result<String> {
    let read =
        move |repo: &Repo| diff::unified(repo, &repo.lookup(&base)?, &repo.lookup(&head)?, &[], 3);
    ThreadSafeRepo::new(location, Arc::new(|| Ok(()))).with(read).await
}
