//! Finds the project's commands in a worktree or a commit.

use std::rc::Rc;

use deepwork_proof::files::Files;
use deepwork_proof::packages::{configured, detect, is_searched};
use deepwork_sdk::Result;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::plan::{Commands, Purpose};

use crate::git;

/// `doctor` may be started in any folder, so the search has an end.
const MOST_FOLDERS: usize = 50_000;

pub fn in_worktree(worktree: &Worktree) -> Commands {
    let (mut paths, mut folders, mut next) = (Vec::new(), vec![String::new()], 0);
    while let Some(folder) = folders.get(next).filter(|_| next < MOST_FOLDERS).cloned() {
        for name in worktree.entries(folder.trim_end_matches('/')).unwrap_or_default() {
            match name.strip_suffix('/') {
                Some(inner) => {
                    folders.extend(is_searched(inner).then(|| format!("{folder}{name}")))
                }
                None => paths.push(format!("{folder}{name}")),
            }
        }
        next += 1;
    }
    detect(&Files::new(paths, |path| Some(worktree.read(path).ok()?.content)))
}

pub fn in_commit(repository: &Rc<Repository>, commit: &CommitId) -> Result<Commands> {
    Ok(detect(&git::files(repository, commit)?))
}

/// `commands`, but where one was the project's own at `then`, the project's own at `now`.
pub fn updated(
    repository: &Rc<Repository>,
    commands: &Commands,
    then: &CommitId,
    now: &CommitId,
) -> Result<Commands> {
    let own = |commit| git::files(repository, commit).map(|it| configured(&it).or(detect(&it)));
    let then = own(then)?;
    let was_chosen = |&purpose: &Purpose| {
        commands.each(purpose) != then.each(purpose)
            || commands.knows(purpose) != then.knows(purpose)
    };
    let newer =
        Purpose::known().filter(was_chosen).fold(own(now)?, |it, purpose| it.naming(purpose, None));
    Ok(newer.or(commands.clone()))
}
