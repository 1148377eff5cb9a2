//! Removes the worktrees that no process uses, once their work is on a ref.

use std::fs::{self, File};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::Location;
use super::named::shown;
use super::session::{Session, Shared};
use super::slot::{self, FOLDER, POOLED, Slot};
use crate::Result;
use crate::disk::{self, remove};
use crate::secrets::Secrets;

/// What [`collect_garbage`] did, or in a dry run would do.
#[derive(Debug, Serialize)]
pub struct Garbage {
    /// Each worktree of deepwork's.
    pub worktrees: Vec<Swept>,
    /// The refs of discarded branches, and the folders of the attic, that go.
    pub expired: Vec<String>,
}

/// A worktree that [`collect_garbage`] looked at.
#[derive(Debug, Serialize)]
pub struct Swept {
    /// Its folder's name under `.worktrees/`.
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
    let names = names(&location);
    let shared = Shared::new(location, Arc::new(|| Ok(())), secrets);
    let mut swept = Vec::new();
    for worktree in names {
        let name = worktree.clone();
        let fate = shared.with(move |session| sweep(session, &name, dry_run)).await;
        let fate = fate.unwrap_or_else(|error| Fate::Keep { reason: error.to_string() });
        swept.push(Swept { worktree, fate });
    }
    if !dry_run {
        reclaim_pools(&shared.location)?;
    }
    let expired = shared.with(move |session| session.expire(expiry, dry_run)).await?;
    Ok(Garbage { worktrees: swept, expired })
}

/// Removes the pooled worktrees of processes that have ended. They never hold work.
pub(super) fn reclaim_pools(location: &Location) -> Result<()> {
    for name in names(location).iter().filter(|name| name.starts_with(POOLED)) {
        Slot::seize(location, name)?.map_or(Ok(()), Slot::remove)?;
    }
    // A kill in the middle of `Slot::rename` leaves a folder with no git directory.
    let folder = location.top.join(FOLDER);
    let Some(_no_renames) = File::open(&folder).ok().filter(|open| open.try_lock().is_ok()) else {
        return Ok(());
    };
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let is_registered = location.common_dir.join("worktrees").join(entry.file_name()).exists();
        if entry.file_name().to_string_lossy().starts_with(POOLED) && !is_registered {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

fn names(location: &Location) -> Vec<String> {
    let ours = slot::git_dirs(location).filter(|git_dir| slot::is_ours(git_dir));
    let mut names: Vec<_> =
        ours.filter_map(|git_dir| Some(git_dir.file_name()?.to_str()?.to_owned())).collect();
    names.sort();
    names
}

fn sweep(session: &Session, name: &str, dry_run: bool) -> Result<Fate> {
    let Some(slot) = Slot::seize(session.location(), name)? else {
        return Ok(Fate::Keep { reason: "a run is using it".into() });
    };
    if let Some(reason) = reason_to_keep(session, &slot)? {
        return Ok(Fate::Keep { reason });
    }
    session.recall_secrets(&slot)?;
    let has_work = session.unsaved_work(&slot)?.is_some();
    if let Some((path, cause)) = slot.refused.take().pop_first() {
        return Ok(Fate::Keep { reason: format!("git refuses `{}`: {cause}", path.display()) });
    }
    let saved_on = slot.refuge().filter(|_| has_work).map(|branch| branch.to_string());
    let bytes = disk::usage(&slot.root) + slot.layer.bytes();
    let ignored = if slot.branch().is_some() { session.ignored_files(&slot)? } else { Vec::new() };
    let ignored = ignored.iter().map(|path| shown(&slot.root, path)).collect();
    if !dry_run {
        session.rescue(&slot)?;
        slot.remove()?;
    }
    Ok(Fate::Remove { bytes, saved_on, ignored })
}

/// Signs that a person has taken the worktree over, or of work that no commit here can hold.
fn reason_to_keep(session: &Session, slot: &Slot) -> Result<Option<String>> {
    let Some(branch) = slot.branch().filter(|_| slot.record.settled) else { return Ok(None) };
    if let Some(reason) = slot.reason_not_to_remove() {
        return Ok(Some(reason));
    }
    if session.find_tip(&branch)?.is_none() {
        return Ok(Some(format!("its branch {branch} is gone, so its files are on no ref")));
    }
    if let Some((path, _)) = session.only_staged(slot)?.first() {
        return Ok(Some(format!("only its index has the staged version of `{}`", path.display())));
    }
    let inner = session.inner_work(slot)?;
    let changed = inner.changed_submodules.first().map(|path| {
        format!("the submodule `{}` has changes, which no commit here can hold", path.display())
    });
    let nested = inner.nested.first().and_then(|git| git.parent());
    Ok(changed.or(nested.map(|path| format!("`{}` is a repository of its own", path.display()))))
}
