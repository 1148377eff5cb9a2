//! Moves and deletes the run's branches. No other code writes a ref.

use std::fs;
use std::time::{Duration, Instant};

use git2::{ErrorCode, Oid};

use super::session::{Session, found};
use super::slot;
use crate::sync::lock;
use crate::{Error, Result};

/// The folder of refs that belongs to deepwork.
const PREFIX: &str = "deepwork/";

/// Git holds a ref's lock for milliseconds. One that lasts this long has lost its process.
const STALE_LOCK: Duration = Duration::from_secs(3);

/// A branch under `deepwork/`. Its last part also names its worktree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct BranchName(String);

impl BranchName {
    pub fn new(leaf: &str) -> Self {
        Self(format!("{PREFIX}{leaf}"))
    }

    pub fn side(&self, suffix: &str) -> Self {
        Self(format!("{}-{suffix}", self.0))
    }

    pub fn as_str(&self) -> &str {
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

impl std::fmt::Display for BranchName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Session<'_> {
    pub fn find_tip(&self, branch: &BranchName) -> Result<Option<Oid>> {
        found(self.repo.refname_to_id(&branch.reference()))
    }

    pub fn tip(&self, branch: &BranchName) -> Result<Oid> {
        self.find_tip(branch)?
            .ok_or_else(|| Error::NotFound(format!("the branch {branch} does not exist")))
    }

    /// Points `branch` at `to` if it is still at `expected`.
    pub fn move_branch(&self, branch: &BranchName, expected: Option<Oid>, to: Oid) -> Result<()> {
        let (name, expected) = (branch.reference(), expected.unwrap_or(Oid::ZERO_SHA1));
        self.write_ref(branch, || {
            self.repo.reference_matching(&name, to, true, expected, "deepwork").map(drop)
        })
    }

    /// Points `branch` at `to` from wherever it is.
    pub fn force_branch(&self, branch: &BranchName, to: Oid) -> Result<()> {
        match self.find_tip(branch)? {
            Some(tip) if tip == to => (self.shared.fence)(),
            tip => self.move_branch(branch, tip, to),
        }
    }

    pub fn delete_branch(&self, branch: &BranchName) -> Result<()> {
        match found(self.repo.find_reference(&branch.reference()))? {
            Some(mut reference) => self.write_ref(branch, || reference.delete()),
            None => Ok(()),
        }
    }

    /// Whether `head` is `base` or comes after it.
    pub fn contains(&self, head: Oid, base: Oid) -> Result<bool> {
        Ok(head == base || self.repo.graph_descendant_of(head, base)?)
    }

    fn write_ref(
        &self,
        branch: &BranchName,
        mut write: impl FnMut() -> Result<(), git2::Error>,
    ) -> Result<()> {
        let _alone = lock(&self.shared.ref_writes);
        self.refuse_if_checked_out(branch)?;
        let lock_file = self.location().common_dir.join(branch.reference() + ".lock");
        let start = Instant::now();
        loop {
            (self.shared.fence)()?;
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
    fn refuse_if_checked_out(&self, branch: &BranchName) -> Result<()> {
        let common_dir = &self.location().common_dir;
        let theirs = slot::git_dirs(self.location()).filter(|git_dir| !slot::is_ours(git_dir));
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
}

/// Another run deleted its last branch, and with it the folder that this one had just made.
fn is_missing_folder(error: &git2::Error) -> bool {
    error.class() == git2::ErrorClass::Os
}
