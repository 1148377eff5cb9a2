//! The handle to all of a run's branches. It also merges, publishes or discards the run branch,
//! for a caller who holds the user's consent.

use git2::Oid;

use super::branch::Branch;
use super::push::{Push, push_remote};
use super::repository::Repository;
use super::slug::checked;
use crate::contract::ids::{BranchName, CommitId};
use crate::fs::Worktree;
use crate::git::pool::Worktrees;
use crate::git::repo::{OwnBranch, PendingCommit, Program, Repo, merge, refs, status, text};
use crate::git::worktree::{WorktreeDir, WorktreeKind, fast_forward};
use crate::policy::Right;
use crate::{Error, Result};

/// The authority over all of a run's branches.
#[derive(Clone)]
pub struct RunBranches {
    repository: Repository,
    name: OwnBranch,
}

impl RunBranches {
    /// The branches of the run with this slug.
    pub fn new(repository: &Repository, slug: &str) -> Result<Self> {
        repository.grant.require(Right::GitBranch)?;
        Ok(Self { repository: repository.clone(), name: OwnBranch::new(checked(slug)?) })
    }

    /// The run branch, which need not exist.
    pub fn run(&self) -> Branch {
        self.branch(self.name.clone(), WorktreeKind::Run)
    }

    /// The branch `<run branch>-<suffix>`, which need not exist.
    pub fn side(&self, suffix: &str) -> Result<Branch> {
        Ok(self.branch(self.name.side(checked(suffix)?), WorktreeKind::Ticket))
    }

    /// The suffixes of the side branches that exist, sorted.
    pub async fn sides(&self) -> Result<Vec<String>> {
        let prefix = self.name.side("").reference();
        self.repository
            .with(Right::GitBranch, move |repo, _| {
                let mut suffixes = Vec::new();
                for reference in repo.references_glob(&format!("{prefix}*"))? {
                    let name = text(reference?.name_bytes());
                    let suffix = name.strip_prefix(&prefix).and_then(|rest| checked(rest).ok());
                    suffixes.extend(suffix.map(str::to_owned));
                }
                suffixes.sort();
                Ok(suffixes)
            })
            .await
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
        let (repository, repo) = (&self.repository, &self.repository.repo);
        let head = self.clean_head(base).await?;
        let (name, message, onto) = (self.name.clone(), message.to_owned(), head.clone());
        let draft = repository.with(Right::GitBranch, move |repo, _| {
            let parents = [repo.lookup(&onto)?.id(), refs::tip(repo, &name)?];
            let tree = merge::branch_into(repo, &name, parents)?;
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
        let repository = &self.repository;
        let head = self.clean_head(base).await?;
        let (name, onto, drafted) = (self.name.clone(), head.clone(), draft.clone());
        let is_current = repository.with(Right::GitBranch, move |repo, _| {
            let parents = [repo.lookup(&onto)?.id(), refs::tip(repo, &name)?];
            let draft = repo.lookup(&drafted)?;
            Ok(match merge::branch_into(repo, &name, parents)? {
                None => draft.id() == parents[0],
                Some(tree) => draft.tree_id() == tree && draft.parent_ids().eq(parents),
            })
        });
        if !is_current.await? {
            return Err(Error::Conflict(format!(
                "{base} or {} has moved since the merge was drafted, so nothing was changed; \
                 merge again",
                self.name
            )));
        }
        if *draft != head {
            // On a thread that goes on to the end, even if the run is stopped.
            let (head, draft) = (Oid::from_str(&head)?, Oid::from_str(draft)?);
            repository
                .with(Right::GitBranch, move |repo, worktrees| {
                    fast_forward(repo, &worktrees.attic, head, draft)
                })
                .await?;
        }
        Ok(())
    }

    /// Pushes the run branch for a pull request against `base`, and returns the remote. The
    /// `pre-push` hooks run first, in the checkout `ready` if there is one.
    pub async fn push(&self, base: &BranchName, ready: Option<Worktree>) -> Result<String> {
        let (repository, tip) = (&self.repository, self.run().tip().await?);
        let remote = push_remote(repository.repo.config().await?, base)?;
        Push { repository, branch: &self.name, tip, remote, base }.run(ready).await?;
        Ok(remote.to_owned())
    }

    /// Returns the pull request's address.
    pub async fn open_pull_request(
        &self,
        base: &BranchName,
        title: &str,
        body: &str,
    ) -> Result<String> {
        let request = Program::new("gh", &self.repository.location().top)
            .words("pr create --body-file=-")
            .args([format!("--base={base}"), format!("--head={}", self.name)])
            .args([format!("--title={title}")]);
        let said = request.input(body).text().await?;
        Ok(said.lines().last().unwrap_or_default().to_owned())
    }

    /// Like [`Self::remove`], but the commits stay on a ref until `gc` expires that.
    pub async fn discard(&self) -> Result<()> {
        self.require_removable().await?;
        self.run()
            .with(|repo, worktrees, name| {
                worktrees.attic.keep_discarded(repo, name, refs::tip(repo, name)?)
            })
            .await?;
        self.remove().await
    }

    /// Removes the run branch and its worktree.
    pub async fn remove(&self) -> Result<()> {
        self.run().close().await?;
        self.run().destroy().await
    }

    async fn require_removable(&self) -> Result<()> {
        let check = |_: &Repo, worktrees: &Worktrees, name: &OwnBranch| {
            let dir = WorktreeDir::open(&worktrees.user, name.leaf())?;
            dir.map_or(Ok(()), |dir| dir.refuse_for(dir.reason_not_to_remove()))
        };
        self.run().with(check).await
    }

    /// The commit of the user's checkout, if that is on `base` with no tracked changes, and the
    /// run's worktree can go.
    async fn clean_head(&self, base: &BranchName) -> Result<CommitId> {
        self.require_removable().await?;
        let status = status::read(self.repository.location()).await?;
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

    fn branch(&self, name: OwnBranch, kind: WorktreeKind) -> Branch {
        Branch { repository: self.repository.clone(), name, kind }
    }
}
