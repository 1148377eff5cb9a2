//! Snapshots of a task's folder, and the repository that holds them.

use super::Task;
use crate::contract::ids::CommitId;
use crate::git::Repository;
use crate::policy::Right;
use crate::{Error, Result};

impl Task {
    /// The run's repository or, outside git, the one with this task's snapshots.
    pub(super) fn repository(&self) -> Option<Repository> {
        let repository = self.runtime.repository.as_ref().or(self.snapshots.as_ref());
        repository.map(|repository| repository.narrow(&self.grant))
    }

    pub(super) async fn snapshot(&mut self, named: Vec<String>, since_ms: u64) -> Result<CommitId> {
        self.grant.require(Right::GitCheckout)?;
        let (Some(worktree), Some(run)) = (&self.handles.worktree, &self.runtime.run) else {
            return Err(Error::Invalid("only a run's task with a worktree takes snapshots".into()));
        };
        let repository = match self.repository() {
            Some(repository) => repository,
            None => {
                let (sandbox, grant) = (self.runtime.sandbox.clone(), self.grant.clone());
                let private = Repository::private(run.store.folder(), sandbox, grant)?;
                self.snapshots.insert(private).clone()
            }
        };
        repository.snapshot_folder(worktree, named, since_ms).await
    }
}
