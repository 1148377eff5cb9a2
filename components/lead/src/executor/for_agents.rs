//! Set-up in a worktree where an agent is to work, and what that agent is told of it.

use deepwork_proof::excerpt::around_failure;
use deepwork_proof::{Command, TestRun};
use deepwork_sdk::Result;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::ids::CommitId;

use super::{Executor, Site};

impl Executor<'_> {
    /// Like [`Self::prepare`], with a failure in words for the agent who works there.
    pub fn prepare_for_agent(
        &self,
        worktree: &Worktree,
        commit: &CommitId,
        command: &Command,
    ) -> Result<Option<String>> {
        let describe = |run: TestRun| {
            format!("{}\n{}", run.fault.unwrap_or_default(), around_failure(&run.output))
        };
        Ok(self.prepare(worktree, commit, command)?.map(describe))
    }

    /// What an agent must know to run the commands of `folder` as the gates do.
    pub fn advice(
        &self,
        worktree: &Worktree,
        commit: &CommitId,
        folder: &str,
    ) -> Result<Vec<String>> {
        Ok(Site::new(worktree, &self.project(commit)?.files).advice(folder))
    }

    /// Runs set-up on the head of `worktree`, and returns what an agent there should know.
    pub fn prepare_head(&self, worktree: &Worktree) -> Result<Vec<String>> {
        let commit = CommitId(self.repository.head(worktree)?);
        let failure = self.prepare_for_agent(worktree, &commit, &Command::default())?;
        Ok(failure.into_iter().chain(self.advice(worktree, &commit, "")?).collect())
    }
}
