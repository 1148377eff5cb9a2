//! Removes the worktrees that no process uses, once their work is on a ref.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::Location;
use super::scan::{Scan, Within, walk_from};
use super::session::{Session, Shared};
use super::slot::{self, FOLDER, POOLED, Slot};
use crate::Result;
use crate::disk::{self, remove};
use crate::fs::litter::is_litter;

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
    },
    /// It stays.
    Keep {
        /// Why.
        reason: String,
    },
}

/// Sweeps the worktrees that deepwork made in this repository. No branch is deleted.
pub async fn collect_garbage(location: Location, dry_run: bool) -> Result<Vec<Swept>> {
    let names = names(&location);
    let shared = Shared::new(location, Arc::new(|| Ok(())));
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
    Ok(swept)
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
    let has_work = session.unsaved_work(&slot)?.is_some();
    let saved_on = slot.refuge().filter(|_| has_work).map(|branch| branch.to_string());
    let bytes = disk::usage(&slot.root) + slot.layer.bytes();
    if !dry_run {
        session.rescue(&slot)?;
        slot.remove()?;
    }
    Ok(Fate::Remove { bytes, saved_on })
}

/// Signs that a person has taken the worktree over, or of work that no commit here can hold.
fn reason_to_keep(session: &Session, slot: &Slot) -> Result<Option<String>> {
    let Some(branch) = slot.branch().filter(|_| slot.record.settled) else { return Ok(None) };
    if slot.git_dir.join("locked").exists() {
        return Ok(Some("it is locked; `git worktree unlock` frees it".into()));
    }
    if fs::read_to_string(slot.git_dir.join("HEAD"))? != branch.as_head() {
        return Ok(Some(format!("it is no longer on {branch}")));
    }
    if session.find_tip(&branch)?.is_none() {
        return Ok(Some(format!("its branch {branch} is gone, so its files are on no ref")));
    }
    let nested = nested_repository(session, slot)?;
    Ok(nested.map(|path| format!("`{}` is a repository of its own", path.display())))
}

fn nested_repository(session: &Session, slot: &Slot) -> Result<Option<PathBuf>> {
    let index = session.index_at(slot, &session.commit(&slot.record.commit)?.tree()?)?;
    let mut nested = None;
    for stray in Scan::of(&slot.root, &index, &session.spared(slot)?, Within::ALL)?.strays {
        walk_from(&slot.root, &stray, &mut |path, stat| {
            if path.ends_with(".git") {
                nested = path.parent().map(Path::to_owned);
            }
            nested.is_none() && !is_litter(&slot.root, path, stat.is_dir())
        })?;
    }
    Ok(nested)
}
