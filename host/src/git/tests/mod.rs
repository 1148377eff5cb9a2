//! The capability against real repositories, without components.

mod branches;
mod commits;
#[cfg(target_os = "linux")]
mod hermetic;
mod index;
mod named;
mod pool;
mod trees;
mod trust;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::repo::Fence;
use super::*;
use crate::Error;
use crate::contract::ids::{BranchName, CommitId};
use crate::fs::Worktree;
use crate::policy::{Policy, Role};
use crate::sandbox::Sandbox;

const SLUG: &str = "goal-abc123";

/// A repository on `trunk`, and a run that has not made its branch yet.
struct Fixture {
    _guard: tempfile::TempDir,
    top: PathBuf,
    base: CommitId,
    git: Repository,
    branches: RunBranches,
}

impl Fixture {
    /// `script` fills the repository before its first commit.
    fn new(script: &str) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let top = guard.path().canonicalize().unwrap().join("repo");
        std::fs::create_dir(&top).unwrap();
        // The host reads the developer's own settings, which these override.
        let start = "git init -q -b trunk; git config user.name Test
            git config user.email test@example.com; git config commit.gpgsign false
            git config core.hooksPath $PWD/.git/hooks; git config core.excludesFile /dev/null
            mkdir -p .git/hooks; echo one > file";
        let end = "git add -A; git commit -qnm First; git rev-parse HEAD";
        let base = CommitId(sh(&top, &[start, script, end].join("\n")));
        let git = open(&top, Arc::new(|| Ok(())));
        let branches = RunBranches::new(&git, SLUG).unwrap();
        Self { _guard: guard, top, base, git, branches }
    }

    /// The same repository as the next process finds it, once this one has been killed.
    fn restart(self) -> Self {
        let git = open(&self.top, Arc::new(|| Ok(())));
        let branches = RunBranches::new(&git, SLUG).unwrap();
        let restarted = Self { git, branches, ..self };
        drop((self.git, self.branches));
        restarted
    }

    async fn start(&self, branch: Branch) -> (Branch, Worktree) {
        branch.move_to(None, &self.base).await.unwrap();
        let worktree = branch.worktree().await.unwrap();
        (branch, worktree)
    }

    async fn ticket(&self, key: &str) -> (Branch, Worktree) {
        self.start(self.branches.side(key).unwrap()).await
    }

    fn at(&self, worktree: &Worktree) -> WorkingCopy {
        WorkingCopy::new(self.git.clone(), worktree.clone())
    }

    async fn snapshot(&self, worktree: &Worktree) -> CommitId {
        self.at(worktree).snapshot(&self.base, "Work").await.unwrap()
    }

    /// A commit on `parent` that writes one file.
    async fn with_file(&self, parent: &CommitId, path: &str, text: &str) -> CommitId {
        let files = vec![(path.to_owned(), FileSource::Content(text.into()))];
        self.git.compose(parent, files, &format!("Write {path}")).await.unwrap()
    }

    async fn changed(&self, commit: &CommitId) -> Vec<String> {
        let changes = self.git.changes(&self.base, commit).await.unwrap();
        changes.into_iter().map(|change| change.path).collect()
    }

    /// The commit that `script` prints.
    fn commit(&self, script: &str) -> CommitId {
        CommitId(self.sh(script))
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        sh(&self.top, script)
    }
}

fn open(top: &Path, fence: Fence) -> Repository {
    let location = Location::discover(top).unwrap().unwrap();
    let sandbox = Sandbox::new(Arc::new(Policy::default())).unwrap();
    Repository::open(location, sandbox, Role::Orchestrator.into(), fence)
}

/// Runs a script, unconfined, which must succeed.
#[track_caller]
fn sh(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output = shell.env("LC_ALL", "C").output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

/// Everything in a worktree that is not a folder, on one line.
fn files_in(worktree: &Worktree) -> String {
    sh(worktree.root(), "find . ! -type d ! -path ./.git | cut -c3- | sort | xargs")
}
