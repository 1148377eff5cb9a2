//! Reads branches, and moves and deletes the run's own. No other code writes a ref.

use std::time::{Duration, Instant};
use std::{fmt, fs};

use git2::{ErrorCode, Oid};

use super::location::{Location, is_ours};
use super::open::{Repo, found};
use crate::contract::ids::{BranchName, CommitId};
use crate::sync::lock;
use crate::{Error, Result};

/// The folder of refs that belongs to deepwork.
const PREFIX: &str = "deepwork/";

/// Git holds a ref's lock for milliseconds. One that lasts this long has lost its process.
const STALE_LOCK: Duration = Duration::from_secs(3);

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
        let (Some(tip), Ok(commit)) = (self.find(branch)?, Oid::from_str(commit)) else {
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
    let (name, expected) = (branch.reference(), expected.unwrap_or(Oid::ZERO_SHA1));
    write_ref(repo, branch, || {
        repo.reference_matching(&name, to, true, expected, "deepwork").map(drop)
    })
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
        Some(mut reference) => write_ref(repo, branch, || reference.delete()),
        None => Ok(()),
    }
}

/// Whether `head` is `base` or comes after it.
pub fn contains(repo: &Repo, head: Oid, base: Oid) -> Result<bool> {
    Ok(head == base || repo.graph_descendant_of(head, base)?)
}

fn write_ref(
    repo: &Repo,
    branch: &OwnBranch,
    mut write: impl FnMut() -> Result<(), git2::Error>,
) -> Result<()> {
    let _alone = lock(&repo.ref_writes);
    refuse_if_checked_out(repo, branch)?;
    let lock_file = repo.location.common_dir.join(branch.reference() + ".lock");
    let start = Instant::now();
    loop {
        repo.check_fence()?;
        let Err(error) = write() else { return Ok(()) };
        match error.code() {
            ErrorCode::Modified | ErrorCode::NotFound if !is_missing_folder(&error) => {
                let message = format!("the branch {branch} has moved; read its tip again");
                return Err(Error::Conflict(message));
            }
            ErrorCode::Locked | ErrorCode::NotFound if start.elapsed() < 2 * STALE_LOCK => {}
            _ => return Err(error.into()),
        }
        if start.elapsed() > STALE_LOCK {
            crate::disk::remove(&lock_file)?;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Moving a branch under one of the user's checkouts would leave its files behind.
fn refuse_if_checked_out(repo: &Repo, branch: &OwnBranch) -> Result<()> {
    let common_dir = &repo.location.common_dir;
    let theirs = repo.location.linked_git_dirs().filter(|git_dir| !is_ours(git_dir));
    let head = branch.as_head();
    for git_dir in theirs.chain([common_dir.clone()]) {
        if fs::read_to_string(git_dir.join("HEAD")).is_ok_and(|text| text == head) {
            return Err(Error::Unavailable(format!(
                "the branch {branch} is checked out in one of your work trees; switch that \
                 to another branch (`git worktree list` shows it)"
            )));
        }
    }
    Ok(())
}

/// Another run deleted its last branch, and with it the folder that this one had just made.
fn is_missing_folder(error: &git2::Error) -> bool {
    error.class() == git2::ErrorClass::Os
}
