//! Runs the set-ups that a command needs, unless the worktree has had them.

use std::collections::BTreeMap;

use deepwork_proof::packages::Project;
use deepwork_proof::{Command, TestRun};
use deepwork_sdk::Result;
use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::plan::{Package, Purpose};
use serde::{Deserialize, Serialize};

use super::site::Site;

/// What the host keeps with a worktree's installed files.
#[derive(Default, Serialize, Deserialize)]
struct Stamp {
    /// Of the set-up commands and the files that they go by.
    digest: u64,
    /// Whether each set-up succeeded, if it has run.
    ran: BTreeMap<String, bool>,
}

/// Returns the failure of a set-up that the command relies on.
pub fn prepare(
    repository: &Repository,
    worktree: &Worktree,
    project: &Project,
    command: &Command,
) -> Result<Option<TestRun>> {
    let is_due = |package: &Package, has_failed| match has_failed {
        true => project.relies_on(command, package),
        false => project.needs(command, package),
    };
    let mut failures = run_due(repository, worktree, project, &command.folder, is_due)?.into_iter();
    Ok(failures.find(|(package, _)| project.relies_on(command, package)).map(|(_, run)| run))
}

/// Runs those that any suite or linter needs, and returns the packages whose set-up failed.
pub fn prepare_all(
    repository: &Repository,
    worktree: &Worktree,
    project: &Project,
) -> Result<Vec<(Package, TestRun)>> {
    let checks = [
        project.commands(Purpose::Suite),
        project.commands(Purpose::Lint),
        vec![Command::default()],
    ]
    .concat();
    run_due(repository, worktree, project, "", |package, _| {
        checks.iter().any(|it| project.needs(it, package))
    })
}

/// `is_due` is asked of each package whose set-up has failed here, or has not run.
fn run_due(
    repository: &Repository,
    worktree: &Worktree,
    project: &Project,
    folder: &str,
    is_due: impl Fn(&Package, bool) -> bool,
) -> Result<Vec<(Package, TestRun)>> {
    let packages = project.with_setup(folder);
    if packages.is_empty() {
        return Ok(Vec::new());
    }
    let digest = project.setup_digest();
    let stored = repository.prepared(worktree)?.and_then(|text| serde_json::from_str(&text).ok());
    let mut stamp = stored
        .filter(|it: &Stamp| it.digest == digest)
        .unwrap_or(Stamp { digest, ..Stamp::default() });
    let (site, mut has_run, mut failures) =
        (Site::new(worktree, &project.files), false, Vec::new());
    for package in packages {
        let Some(setup) = Command::of_package(&package, Purpose::Setup) else { continue };
        let key = format!("{}: {setup}", package.ecosystem);
        let succeeded = stamp.ran.get(&key);
        if succeeded == Some(&true) || !is_due(&package, succeeded.is_some()) {
            continue;
        }
        if stamp.ran.is_empty() {
            // Most set-up only adds, and would leave what another commit installed.
            repository.clear_prepared(worktree)?;
        }
        let failed = site.set_up(&setup)?;
        stamp.ran.insert(key, failed.is_none());
        failures.extend(failed.map(|run| (package, run)));
        has_run = true;
    }
    if has_run {
        repository.mark_prepared(worktree, &crate::json::text(&stamp)?)?;
        // A reset will undo what set-up did to tracked files, such as a lock file.
        if !stamp.ran.values().any(|succeeded| *succeeded)
            || !repository.status(worktree)?.is_empty()
        {
            repository.mark_prepared(worktree, "")?;
        }
    }
    Ok(failures)
}
