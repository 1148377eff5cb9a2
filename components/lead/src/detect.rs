//! Finds the project's commands in a worktree or a commit.

use deepwork_proof::detect::{Files, configured, detect};
use deepwork_sdk::Result;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::plan::Commands;

struct Folder<'a>(&'a Worktree);

impl Files for Folder<'_> {
    fn entries(&self, folder: &str) -> Vec<String> {
        self.0.entries(folder).unwrap_or_default()
    }

    fn text(&self, path: &str) -> Option<String> {
        self.0.read(path).ok().map(|file| String::from_utf8_lossy(&file.content).into_owned())
    }
}

pub fn in_worktree(worktree: &Worktree) -> Commands {
    detect(&Folder(worktree))
}

struct Tree<'a> {
    repository: &'a Repository,
    commit: &'a CommitId,
    paths: Vec<String>,
}

impl Files for Tree<'_> {
    fn entries(&self, folder: &str) -> Vec<String> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let inside = self.paths.iter().filter_map(|path| path.strip_prefix(&prefix));
        let mut names: Vec<&str> =
            inside.filter_map(|rest| rest.split_inclusive('/').next()).collect();
        names.dedup();
        names.into_iter().map(str::to_owned).collect()
    }

    fn text(&self, path: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.repository.blob(self.commit, path).ok()??).into_owned())
    }
}

pub fn in_commit(repository: &Repository, commit: &CommitId) -> Result<Commands> {
    Ok(detect(&Tree { repository, commit, paths: repository.files(commit)? }))
}

/// `commands`, but where one was the project's own at `then`, the project's own at `now`.
pub fn updated(
    repository: &Repository,
    commands: &Commands,
    then: &CommitId,
    now: &CommitId,
) -> Result<Commands> {
    let own = |commit| -> Result<Commands> {
        let tree = Tree { repository, commit, paths: repository.files(commit)? };
        Ok(configured(&tree).or(detect(&tree)))
    };
    let (then, now) = (own(then)?, own(now)?);
    let newer = Commands::new(
        now.setup.filter(|_| commands.setup == then.setup),
        now.suite.filter(|_| commands.suite == then.suite),
        now.lint.filter(|_| commands.lint == then.lint),
    );
    Ok(newer.or(commands.clone()))
}
