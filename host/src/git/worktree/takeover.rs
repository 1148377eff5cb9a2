//! Signs that a person has taken a worktree over. Replacing its `HEAD`, index or files then would
//! strand their commits, or have their half-done merge commit the wrong tree.

use std::path::Path;

use crate::Result;
use crate::git::repo::{OwnBranch, WorktreeRefs};

/// What git keeps in its directory during each operation that waits for a person.
const OPERATIONS: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

pub fn operation_in_progress(git_dir: &Path) -> Option<String> {
    let refs = WorktreeRefs::of(git_dir);
    let (_, name) = OPERATIONS.iter().find(|(mark, _)| refs.has(mark))?;
    Some(format!("a {name} is in progress there; finish or abort that"))
}

/// An operation in progress, or a `HEAD` that has left `branch`.
pub fn sign(git_dir: &Path, branch: &OwnBranch) -> Option<String> {
    operation_in_progress(git_dir).or_else(|| {
        (WorktreeRefs::of(git_dir).head()? != branch.as_head())
            .then(|| format!("it is no longer on {branch}; `git switch {branch}` there"))
    })
}

/// Removes the reflogs and any operation in progress, before the worktree's next user comes.
pub fn clear_traces(git_dir: &Path) -> Result<()> {
    WorktreeRefs::of(git_dir).clear(OPERATIONS.iter().map(|(mark, _)| *mark))
}
