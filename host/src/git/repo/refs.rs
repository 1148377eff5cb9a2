//! Reads branches, and moves and deletes the run's own. No other code writes a shared ref.

use std::fmt;

use git2::Oid;

use super::location::{Location, is_ours};
use super::open::{Repo, found, parse_id};
use super::paths::text;
use super::ref_store::{self, Update};
use super::worktree_refs::WorktreeRefs;
use crate::contract::ids::{BranchName, CommitId};
use crate::{Error, Result};

/// The folder of refs that belongs to deepwork.
const PREFIX: &str = "deepwork/";
/// Has the tips of the branches that were discarded.
pub const DISCARDED: &str = "refs/deepwork/discarded/";

/// A branch under `deepwork/`. Its last part also names its worktree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnBranch(BranchName);

impl OwnBranch {
    pub fn new(leaf: &str) -> Self {
        Self(BranchName(format!("{PREFIX}{leaf}")))
    }

    pub fn side(&self, suffix: &str) -> Self {
        Self(BranchName(format!("{self}-{suffix}")))
    }

    pub fn name(&self) -> &BranchName {
        &self.0
    }

    pub fn leaf(&self) -> &str {
        &self.0[PREFIX.len()..]
    }

    pub fn reference(&self) -> String {
        format!("refs/heads/{}", self.0)
    }

    /// The content of a `HEAD` file that has it checked out.
    pub fn as_head(&self) -> String {
        format!("ref: {}\n", self.reference())
    }
}

impl fmt::Display for OwnBranch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Where branches are, for the user to read. That takes no grant, process or runtime.
pub struct BranchTips(git2::Repository);

impl BranchTips {
    pub fn open(location: &Location) -> Result<Self> {
        Ok(Self(git2::Repository::open(&location.common_dir)?))
    }

    /// The commit that a local branch is at, if it exists.
    pub fn of(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        Ok(self.find(branch)?.map(CommitId::from))
    }

    /// Whether `branch` exists and holds `commit`, which git may have pruned.
    pub fn holds(&self, branch: &BranchName, commit: &CommitId) -> Result<bool> {
        let (Some(tip), Some(commit)) = (self.find(branch)?, parse_id(commit)) else {
            return Ok(false);
        };
        Ok(tip == commit
            || found(self.0.find_commit(commit))?.is_some()
                && self.0.graph_descendant_of(tip, commit)?)
    }

    fn find(&self, branch: &BranchName) -> Result<Option<Oid>> {
        found(self.0.refname_to_id(&format!("refs/heads/{branch}")))
    }
}

pub fn find_tip(repo: &Repo, branch: &OwnBranch) -> Result<Option<Oid>> {
    found(repo.refname_to_id(&branch.reference()))
}

pub fn tip(repo: &Repo, branch: &OwnBranch) -> Result<Oid> {
    find_tip(repo, branch)?
        .ok_or_else(|| Error::NotFound(format!("the branch {branch} does not exist")))
}

/// Points `branch` at `to` if it is still at `expected`.
pub fn move_branch(repo: &Repo, branch: &OwnBranch, expected: Option<Oid>, to: Oid) -> Result<()> {
    write_branch(repo, branch, Update::Move { expected, to })
}

/// Points `branch` at `to` from wherever it is.
pub fn force_branch(repo: &Repo, branch: &OwnBranch, to: Oid) -> Result<()> {
    match find_tip(repo, branch)? {
        Some(tip) if tip == to => repo.check_fence(),
        tip => move_branch(repo, branch, tip, to),
    }
}

pub fn delete_branch(repo: &Repo, branch: &OwnBranch) -> Result<()> {
    match found(repo.find_reference(&branch.reference()))? {
        Some(_) => write_branch(repo, branch, Update::Delete),
        None => Ok(()),
    }
}

/// Keeps `tip` from git's garbage collection, under `name` in [`DISCARDED`].
pub fn keep_discarded(repo: &Repo, name: &str, tip: Oid) -> Result<()> {
    let name = format!("{DISCARDED}{name}");
    let expected = found(repo.refname_to_id(&name))?;
    ref_store::write(repo, &name, Update::Move { expected, to: tip })
}

pub fn delete_discarded(repo: &Repo, name: &str) -> Result<()> {
    ref_store::write(repo, &format!("{DISCARDED}{name}"), Update::Delete)
}

/// What follows `prefix` in each ref's name that starts with it.
pub fn names_after(repo: &Repo, prefix: &str) -> Result<Vec<String>> {
    let references = repo.references_glob(&format!("{prefix}*"))?;
    references.map(|reference| Ok(text(&reference?.name_bytes()[prefix.len()..]))).collect()
}

/// Whether `head` is `base` or comes after it.
pub fn contains(repo: &Repo, head: Oid, base: Oid) -> Result<bool> {
    Ok(head == base || repo.graph_descendant_of(head, base)?)
}

/// Moving a branch under one of the user's checkouts would leave its files behind.
fn write_branch(repo: &Repo, branch: &OwnBranch, update: Update) -> Result<()> {
    let theirs = repo.location.linked_git_dirs().filter(|git_dir| !is_ours(git_dir));
    let mut theirs = theirs.chain([repo.location.common_dir.clone()]);
    if theirs.any(|git_dir| WorktreeRefs::of(&git_dir).head() == Some(branch.as_head())) {
        return Err(Error::Unavailable(format!(
            "the branch {branch} is checked out in one of your work trees; switch that to another \
             branch (`git worktree list` shows it)"
        )));
    }
    ref_store::write(repo, &branch.reference(), update)
}
