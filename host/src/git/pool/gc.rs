//! Removes the worktrees that no process uses, once their work is on a ref.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::orphans::{self, Orphans};
use crate::git::repo::{Location, Repo, ThreadSafeRepo, is_ours, refs};
use crate::git::worktree::{
    POOLED, UserCheckout, WorktreeDir, ignored_files, nested_work, only_staged, place,
    recall_secrets, rescue, shown, unsaved_work,
};
use crate::secrets::Secrets;
use crate::{Result, disk};

/// What [`collect_garbage`] did, or in a dry run would do.
#[derive(Debug, Serialize)]
pub struct Garbage {
    /// Each worktree of deepwork's.
    pub worktrees: Vec<Swept>,
    /// The refs of discarded branches, the folders of the attic and the orphans that go.
    pub expired: Vec<String>,
    /// The folders of worktrees that no repository lists, and that have not expired yet.
    pub orphaned: Vec<String>,
}

/// A worktree that [`collect_garbage`] looked at.
#[derive(Debug, Serialize)]
pub struct Swept {
    /// Its name, which is also the end of its branch's.
    pub worktree: String,
    /// What became of it, or in a dry run would.
    #[serde(flatten)]
    pub fate: Fate,
}

/// What becomes of a worktree.
#[derive(Debug, Serialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Fate {
    /// It goes.
    Remove {
        /// The disk space that it and its package caches take.
        bytes: u64,
        /// The branch that first gets its uncommitted changes, if it has any.
        saved_on: Option<String>,
        /// The ignored files and folders that go with it, litter and set-up's aside.
        ignored: Vec<String>,
    },
    /// It stays.
    Keep {
        /// Why.
        reason: String,
    },
}

/// Sweeps the worktrees that deepwork made in this repository, and what has been in the attic for
/// `expiry`. No branch is deleted, and none gets one of `secrets`.
pub async fn collect_garbage(
    location: Location,
    secrets: Secrets,
    expiry: Duration,
    dry_run: bool,
) -> Result<Garbage> {
    let repo = ThreadSafeRepo::new(location, Arc::new(|| Ok(())));
    let user = UserCheckout::new(&repo.location, secrets);
    let mut swept = Vec::new();
    for worktree in names(&repo.location) {
        let (name, user) = (worktree.clone(), Arc::clone(&user));
        let fate = repo.with(move |repo| sweep(repo, &user, &name, dry_run)).await;
        let fate = fate.unwrap_or_else(|error| Fate::Keep { reason: error.to_string() });
        swept.push(Swept { worktree, fate });
    }
    if !dry_run {
        reclaim_pools(&user)?;
    }
    let orphans = repo.with(move |repo| orphans::expire(&repo.location, expiry, dry_run));
    let Orphans { kept, mut expired } = orphans.await?;
    expired.extend(repo.with(move |repo| user.attic.expire(repo, expiry, dry_run)).await?);
    Ok(Garbage { worktrees: swept, expired, orphaned: kept })
}

/// Removes the pooled worktrees of processes that have ended. They never hold work.
pub fn reclaim_pools(user: &Arc<UserCheckout>) -> Result<()> {
    let location = &user.location;
    for name in names(location).iter().filter(|name| name.starts_with(POOLED)) {
        WorktreeDir::seize(user, name)?.map_or(Ok(()), WorktreeDir::remove)?;
    }
    orphans::remove_pooled(location)
}

fn names(location: &Location) -> Vec<String> {
    let ours = location.linked_git_dirs().filter(|git_dir| is_ours(git_dir));
    let mut names: Vec<_> =
        ours.filter_map(|git_dir| Some(git_dir.file_name()?.to_str()?.to_owned())).collect();
    names.sort();
    names
}

fn sweep(repo: &Repo, user: &Arc<UserCheckout>, name: &str, dry_run: bool) -> Result<Fate> {
    let Some(dir) = WorktreeDir::seize(user, name)? else {
        return Ok(Fate::Keep { reason: "a run is using it".into() });
    };
    if let Err(error) = place::recorded(&dir.git_dir).unwrap_or_default().try_exists() {
        return Ok(Fate::Keep { reason: format!("its folder may be another user's: {error}") });
    }
    if let Some(reason) = reason_to_keep(repo, &dir)? {
        return Ok(Fate::Keep { reason });
    }
    recall_secrets(repo, &dir)?;
    let has_work = unsaved_work(repo, &dir)?.is_some();
    if let Some((path, cause)) = dir.refused.take().pop_first() {
        return Ok(Fate::Keep { reason: format!("git refuses `{}`: {cause}", path.display()) });
    }
    let saved_on = dir.rescue_branch().filter(|_| has_work).map(|branch| branch.to_string());
    let bytes = disk::usage(&dir.root) + dir.layer.bytes();
    let ignored = if dir.branch().is_some() { ignored_files(repo, &dir)? } else { Vec::new() };
    let ignored = ignored.iter().map(|path| shown(&dir.root, path)).collect();
    if !dry_run {
        rescue(repo, &dir)?;
        dir.remove()?;
    }
    Ok(Fate::Remove { bytes, saved_on, ignored })
}

/// Signs that a person has taken the worktree over, or of work that no commit here can hold.
fn reason_to_keep(repo: &Repo, dir: &WorktreeDir) -> Result<Option<String>> {
    let Some(branch) = dir.branch().filter(|_| dir.state.settled) else { return Ok(None) };
    if let Some(reason) = dir.reason_not_to_remove() {
        return Ok(Some(reason));
    }
    if refs::find_tip(repo, &branch)?.is_none() {
        return Ok(Some(format!("its branch {branch} is gone, so its files are on no ref")));
    }
    if let Some((path, _)) = only_staged(repo, dir)?.first() {
        return Ok(Some(format!("only its index has the staged version of `{}`", path.display())));
    }
    let work = nested_work(repo, dir)?;
    let changed = work.changed_submodules.first().map(|path| {
        format!("the submodule `{}` has changes, which no commit here can hold", path.display())
    });
    let nested = work.nested.first().and_then(|git| git.parent());
    Ok(changed.or(nested.map(|path| format!("`{}` is a repository of its own", path.display()))))
}
