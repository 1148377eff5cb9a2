//! What set-up made in a worktree, and whether the next user of the worktree can trust it.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::scan::{Scan, Within, remove_beneath, walk_from};
use super::session::Session;
use super::slot::Slot;
use crate::Result;
use crate::fs::litter::is_litter;

/// Caches that test runs write inside installed packages.
const CACHES: &[&str] = &["__pycache__", ".cache", ".vite", ".vite-temp", ".vitest"];

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Prepared {
    pub stamp: String,
    paths: BTreeSet<PathBuf>,
    /// Of the name, size and time of every file at or under `paths`.
    digest: String,
}

impl Prepared {
    /// Takes every untracked file of the worktree for set-up's.
    pub fn record(session: &Session, slot: &Slot, stamp: String) -> Result<Self> {
        let known = known_files(session, slot)?;
        let included = session.included()?.paths().cloned().collect();
        let scan = Scan::of(&slot.root, &session.index_at(slot, &known)?, &included, Within::ALL)?;
        let ignored = session.ignored(slot, &scan.strays)?;
        let mut paths: BTreeSet<_> = scan.strays_in_target.into_iter().collect();
        for stray in &scan.strays {
            // An ordinary folder is listed by its files, since a ticket may add its own there.
            walk_from(&slot.root, stray, &mut |path, stat| {
                let is_whole =
                    !stat.is_dir() || ignored.contains(path) || is_litter(&slot.root, path, true);
                if is_whole && !path.ends_with("__pycache__") && path.to_str().is_some() {
                    paths.insert(path.to_owned());
                }
                !is_whole
            })?;
        }
        Ok(Self { stamp, digest: digest(&slot.root, &paths)?, paths })
    }

    /// Removes the files from the worktree and its record, but for any that a commit now has.
    pub fn clear(session: &Session, slot: &mut Slot) -> Result<()> {
        let Some(prepared) = &slot.record.prepared else { return Ok(()) };
        let known = known_files(session, slot)?;
        for path in prepared.paths().filter(|path| known.get_path(path).is_err()) {
            remove_beneath(&slot.root, path)?;
        }
        slot.record.prepared = None;
        Ok(())
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter()
    }

    /// Whether the files are still as set-up left them.
    pub fn is_intact(&self, root: &Path) -> Result<bool> {
        Ok(digest(root, &self.paths)? == self.digest)
    }

    /// Whether the files work under another path. A virtual environment and pnpm's scripts
    /// hold the absolute one, and any unknown file may.
    pub fn is_movable(&self, root: &Path) -> bool {
        self.paths()
            .all(|path| path.ends_with("node_modules") && !root.join(path).join(".pnpm").exists())
    }
}

/// The files that are tracked or were seen to be work.
fn known_files<'a>(session: &'a Session, slot: &Slot) -> Result<git2::Tree<'a>> {
    Ok(match slot.snapshot {
        Some(tree) => session.repo.find_tree(tree)?,
        None => session.commit(&slot.record.commit)?.tree()?,
    })
}

fn digest(root: &Path, paths: &BTreeSet<PathBuf>) -> Result<String> {
    let mut files = Vec::new();
    for start in paths {
        walk_from(root, start, &mut |path, stat| {
            if !stat.is_dir() {
                // Not the change time: it moves when a package manager links the file elsewhere.
                let state = (stat.size(), stat.mode(), stat.mtime(), stat.mtime_nsec());
                files.push((path.as_os_str().to_owned(), state));
            }
            path == start || !CACHES.iter().any(|cache| path.ends_with(cache))
        })?;
    }
    files.sort_unstable();
    let mut digest = Sha256::new();
    for (path, state) in files {
        digest.update(path.as_bytes());
        digest.update(format!("\0{state:?}"));
    }
    Ok(hex::encode(digest.finalize()))
}
