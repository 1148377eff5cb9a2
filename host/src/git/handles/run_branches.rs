//! The handle to all of a run's branches. It also merges, publishes or discards the run branch,
//! for a caller who holds the user's consent.

use super::branch::Branch;
use super::push::push;
use super::repository::Repository;
use super::slug::checked;
use crate::contract::ids::{BranchName, CommitId};
use crate::fs::Worktree;
use crate::git::pool::BranchAccess;
use crate::git::repo::{OwnBranch, PendingCommit, Program, merge, refs, status};
use crate::git::worktree::{WorktreeKind, fast_forward};
use crate::policy::Right;
use crate::{Error, Result};

/// The authority over all of a run's branches.
#[derive(Clone)]
pub struct RunBranches {
    run: Branch,
}

impl RunBranches {
    /// The branches of the run with this slug.
    pub fn new(repository: &Repository, slug: &str) -> Result<Self> {
        repository.grant.require(Right::GitBranch)?;
        let name = OwnBranch::new(checked(slug)?);
        Ok(Self { run: Branch { repository: repository.clone(), name, kind: WorktreeKind::Run } })
    }

    /// The run branch, which need not exist.
    pub fn run(&self) -> Branch {
        self.run.clone()
    }

    /// The branch `<run branch>-<suffix>`, which need not exist.
    pub fn side(&self, suffix: &str) -> Result<Branch> {
        let name = self.run.name.side(checked(suffix)?);
        Ok(Branch { name, kind: WorktreeKind::Ticket, ..self.run() })
    }

    /// The suffixes of the side branches that exist, sorted.
    pub async fn sides(&self) -> Result<Vec<String>> {
        let suffixes = self.run.with(|BranchAccess { repo, branch, .. }| {
            let mut suffixes = refs::names_after(repo, &branch.side("").reference())?;
            suffixes.retain(|suffix| checked(suffix).is_ok());
            suffixes.sort();
            Ok(suffixes)
        });
        suffixes.await
    }

    /// Where the user's checkout of `base` is, and where a merge would take it.
    ///
    /// The merge commit is made in memory and the checkout only fast-forwards to it, so a
    /// conflict or a failing signer leaves nothing to abort.
    pub async fn draft_merge(
        &self,
        base: &BranchName,
        message: &str,
    ) -> Result<(CommitId, CommitId)> {
        let repo = &self.run.repository.repo;
        let head = self.clean_head(base).await?;
        let (message, onto) = (message.to_owned(), head.clone());
        let draft = self.run.with(move |BranchAccess { repo, branch, .. }| {
            let parents = [repo.lookup(&onto)?.id(), refs::tip(repo, branch)?];
            let tree = merge::branch_into(repo, branch, parents)?;
            tree.map(|tree| PendingCommit::new(tree, parents.into(), &message)).transpose()
        });
        let merged = match draft.await? {
            None => head.clone(),
            Some(draft) => draft.finish(repo, repo.config().await?.signs_commits()).await?,
        };
        Ok((head, merged))
    }

    /// Moves the user's checkout to `draft`, if that is still the merge of `base` and the run
    /// branch.
    pub async fn merge_draft(&self, base: &BranchName, draft: &CommitId) -> Result<()> {
        let head = self.clean_head(base).await?;
        let (onto, drafted) = (head.clone(), draft.clone());
        let is_current = self.run.with(move |BranchAccess { repo, branch, .. }| {
            let parents = [repo.lookup(&onto)?.id(), refs::tip(repo, branch)?];
            let draft = repo.lookup(&drafted)?;
            Ok(match merge::branch_into(repo, branch, parents)? {
                None => draft.id() == parents[0],
                Some(tree) => draft.tree_id() == tree && draft.parent_ids().eq(parents),
            })
        });
        if !is_current.await? {
            return Err(Error::Conflict(format!(
                "{base} or {} has moved since the merge was drafted, so nothing was changed; \
                 merge again",
                self.run.name
            )));
        }
        if *draft != head {
            // On a thread that goes on to the end, even if the run is stopped.
            let draft = draft.clone();
            let merge = move |BranchAccess { repo, worktrees, .. }: BranchAccess| {
                let (head, draft) = (repo.lookup(&head)?.id(), repo.lookup(&draft)?.id());
                fast_forward(repo, &worktrees.user.attic, head, draft)
            };
            self.run.with(merge).await?;
        }
        Ok(())
    }

    /// Pushes the run branch for a pull request against `base`, and returns the remote. The
    /// `pre-push` hooks run first, in the checkout `ready` if there is one.
    pub async fn push(&self, base: &BranchName, ready: Option<Worktree>) -> Result<String> {
        push(&self.run, base, ready).await
    }

    /// Returns the pull request's address.
    pub async fn open_pull_request(
        &self,
        base: &BranchName,
        title: &str,
        body: &str,
    ) -> Result<String> {
        let request = Program::new("gh", &self.run.repository.location().top)
            .words("pr create --body-file=-")
            .args([format!("--base={base}"), format!("--head={}", self.run.name)])
            .args([format!("--title={title}")]);
        let said = request.input(body).text().await?;
        Ok(said.lines().last().unwrap_or_default().to_owned())
    }

    /// Like [`Self::remove`], but the commits stay on a ref until `gc` expires that.
    pub async fn discard(&self) -> Result<()> {
        self.require_removable().await?;
        let keep = |BranchAccess { repo, worktrees, branch, .. }: BranchAccess| {
            worktrees.user.attic.keep_discarded(repo, branch, refs::tip(repo, branch)?)
        };
        self.run.with(keep).await?;
        self.remove().await
    }

    /// Removes the run branch and its worktree.
    pub async fn remove(&self) -> Result<()> {
        self.run.close().await?;
        self.run.destroy().await
    }

    async fn require_removable(&self) -> Result<()> {
        let check = |access: BranchAccess| {
            access.on_disk()?.map_or(Ok(()), |dir| dir.refuse_for(dir.reason_not_to_remove()))
        };
        self.run.with(check).await
    }

    /// The commit of the user's checkout, if that is on `base` with no tracked changes, and the
    /// run's worktree can go.
    async fn clean_head(&self, base: &BranchName) -> Result<CommitId> {
        self.require_removable().await?;
        let status = status::read(self.run.repository.location()).await?;
        let head = status.commit.filter(|_| status.branch.as_ref() == Some(base));
        let head = head.ok_or_else(|| {
            Error::Conflict(format!("your checkout is not on {base}; switch to it to merge"))
        })?;
        match status.changed.first() {
            None => Ok(head),
            Some(path) => Err(Error::Conflict(format!(
                "your checkout has uncommitted changes, as in `{path}`; commit or stash them to merge"
            ))),
        }
    }
}
