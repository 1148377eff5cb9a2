//! Folders of worktrees that no repository lists any more.
//!
//! A repository that was deleted looks from here like one that was moved, or whose disk is not
//! mounted. So such a folder is first only marked, and goes once that mark has expired.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Result;
use crate::disk::remove;
use crate::git::repo::{Location, WORKTREES};
use crate::git::worktree::{POOLED, place};

/// In the folder of an orphan. Its time is when that was first noticed.
const MARK: &str = "deepwork.orphaned";

/// The orphans of all the user's repositories.
#[derive(Default)]
pub struct Orphans {
    pub kept: Vec<String>,
    pub expired: Vec<String>,
}

/// Deletes the orphans that an earlier call marked `expiry` ago, and marks the others.
pub fn expire(location: &Location, expiry: Duration, dry_run: bool) -> Result<Orphans> {
    let mut orphans = Orphans::default();
    let Some((_no_moves, tops)) = place::store(location).ok().and_then(|it| seize(&it)) else {
        return Ok(orphans);
    };
    for top in tops {
        let Some(owner) = place::owner(&top) else { continue };
        let mark = top.join(MARK);
        let age = mark.metadata().and_then(|stat| stat.modified()).ok().map(|at| at.elapsed());
        if place::registers(&owner, &top) || place::registers(&location.common_dir, &top) {
            (!dry_run && age.is_some()).then(|| remove(&mark)).transpose()?;
        } else if matches!(age, Some(Ok(age)) if age >= expiry) {
            orphans.expired.push(top.display().to_string());
            (!dry_run).then(|| remove(&top)).transpose()?;
        } else {
            orphans.kept.push(top.display().to_string());
            (!dry_run && age.is_none()).then(|| File::create(&mark)).transpose()?;
        }
    }
    Ok(orphans)
}

/// Removes the pooled folders that a kill in the middle of a move has left with no git directory.
pub fn remove_pooled(location: &Location) -> Result<()> {
    let is_stray = |top: &Path| {
        place::owner(top).as_ref() == Some(&location.common_dir)
            && !place::registers(&location.common_dir, top)
    };
    place::store(location).map_or(Ok(()), |store| remove_pooled_in(&store, is_stray))?;
    let git_dirs = location.common_dir.join("worktrees");
    let is_stray = |root: &Path| root.file_name().is_some_and(|it| !git_dirs.join(it).exists());
    remove_pooled_in(&location.top.join(WORKTREES), is_stray)
}

fn remove_pooled_in(folder: &Path, is_stray: impl Fn(&Path) -> bool) -> Result<()> {
    let Some((_no_moves, paths)) = seize(folder) else { return Ok(()) };
    let is_pooled =
        |path: &Path| path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(POOLED));
    Ok(paths
        .iter()
        .filter(|path| is_pooled(path) && is_stray(path))
        .try_for_each(|it| remove(it))?)
}

/// A lock on `folder` and its sorted entries, unless a worktree is being moved there.
fn seize(folder: &Path) -> Option<(File, Vec<PathBuf>)> {
    let lock = File::open(folder).ok().filter(|open| open.try_lock().is_ok())?;
    let mut paths: Vec<_> = fs::read_dir(folder).ok()?.flatten().map(|it| it.path()).collect();
    paths.sort();
    Some((lock, paths))
}
