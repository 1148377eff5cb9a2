//! Signs that a person has taken a worktree over. Replacing its `HEAD`, index or files then would
//! strand their commits, or have their half-done merge commit the wrong tree.

use std::fs;

use super::slot::{Purpose, Slot};
use crate::{Error, Result};

/// What git keeps in its directory during each operation that waits for a person.
const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

impl Slot {
    pub fn operation_in_progress(&self) -> Option<String> {
        let (_, name) = OPERATIONS.iter().find(|(state, _)| self.git_dir.join(state).exists())?;
        Some(format!("a {name} is in progress there; finish or abort that"))
    }

    /// An operation in progress, or a `HEAD` that has left the branch.
    pub fn takeover(&self) -> Option<String> {
        let branch = self.branch().filter(|_| self.record.settled)?;
        self.operation_in_progress().or_else(|| {
            let head = fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
            (head != branch.as_head())
                .then(|| format!("it is no longer on {branch}; `git switch {branch}` there"))
        })
    }

    /// In a ticket's worktree the same signs come from an agent that ran unconfined.
    pub fn takeover_of_run(&self) -> Option<String> {
        (self.record.purpose == Purpose::Run).then(|| self.takeover()).flatten()
    }

    pub fn reason_not_to_remove(&self) -> Option<String> {
        let is_locked = self.git_dir.join("locked").exists();
        self.takeover()
            .or_else(|| is_locked.then(|| "it is locked; `git worktree unlock` frees it".into()))
    }

    pub fn refuse_for(&self, reason: Option<String>) -> Result<()> {
        let root = self.root.display();
        reason.map_or(Ok(()), |it| Err(Error::Conflict(format!("{root} is left as it is: {it}"))))
    }
}
