//! Runs a test command on one wrong version of a commit after another.

use deepwork_proof::packages::Project;
use deepwork_proof::{Command, TestRun};
use deepwork_sdk::Result;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::tasks;

use super::site::Site;
use super::vault::{TextFile, write};

/// A clean checkout that is edited in place, so that a compiler builds only what differs.
pub struct Bench {
    pub(super) checkout: Worktree,
    /// The files that are edited now, as they were.
    originals: Vec<(String, Vec<u8>)>,
}

impl Bench {
    pub(super) fn new(checkout: Worktree) -> Self {
        Self { checkout, originals: Vec::new() }
    }

    /// Puts `files` in the place of the commit's, and puts back those of the last time.
    pub fn edit(&mut self, files: &[TextFile]) -> Result<()> {
        for (path, content) in self.originals.drain(..) {
            write(&self.checkout, &path, &content)?;
        }
        for (path, text) in files {
            self.originals.push((path.clone(), self.checkout.read(path)?.content));
            write(&self.checkout, path, text.as_bytes())?;
        }
        Ok(())
    }

    /// `None` if the command is still running after `limit_ms`.
    pub fn run(
        &self,
        project: &Project,
        command: &Command,
        limit_ms: u64,
    ) -> Result<Option<TestRun>> {
        let deadline = tasks::now_ms() + limit_ms;
        let run =
            Site::new(&self.checkout, &project.files).until(deadline).test_in(project, command)?;
        Ok(Some(run).filter(|run| run.fault.is_none() || tasks::now_ms() < deadline))
    }
}
