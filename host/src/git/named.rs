//! The files that a card names, which are work even where they look like litter, and what a
//! commit would leave out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use git2::Tree;
use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};

use super::commits::tree_path;
use super::scan::{Scan, Within, is_git, is_storable, is_through_link, remove_beneath, walk_from};
use super::session::Session;
use super::slot::Slot;
use crate::fs::litter::is_litter;
use crate::{Error, Result};

const ENTRY_LIMIT: usize = 10_000;

/// Paths, folders and globs, as a card's `Files:` lists them.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Named(BTreeSet<PathBuf>);

impl Named {
    /// An entry that is no place in a worktree, such as `.`, names no litter and is passed over.
    pub fn add(&mut self, entries: &[String]) -> Result<()> {
        let mut all = self.0.clone();
        all.extend(entries.iter().filter_map(|entry| tree_path(entry).ok()));
        if all.len() > ENTRY_LIMIT {
            return Err(Error::Limit(format!(
                "a worktree's cards name over {ENTRY_LIMIT} files; name their folders instead"
            )));
        }
        self.0 = all;
        Ok(())
    }

    /// The files under `root` that would be litter if they were not named.
    fn litter(&self, root: &Path) -> Result<BTreeSet<PathBuf>> {
        let mut files = BTreeSet::new();
        for entry in &self.0 {
            files.extend(litter_named_by(entry, root)?);
        }
        Ok(files)
    }

    /// The files under `root` that are named by their exact path.
    fn exact(&self, root: &Path) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().filter(move |path| {
            !is_through_link(root, path)
                && root.join(path).symlink_metadata().is_ok_and(|stat| is_storable(&stat))
        })
    }
}

/// An entry names only the litter that it spells out: `src/` does not name `src/__pycache__`.
fn litter_named_by(entry: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    let is_literal = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(['*', '?', '[']);
    let start: PathBuf = entry.iter().take_while(is_literal).collect();
    let spells_file = is_litter(root, entry, false);
    let spells_folder = start.ancestors().any(|folder| {
        folder.parent().is_some() && root.join(folder).is_dir() && is_litter(root, folder, true)
    });
    let mut files = Vec::new();
    if !(spells_file || spells_folder) || is_through_link(root, &start) {
        return Ok(files);
    }
    let glob = Pattern::new(&entry.to_string_lossy()).ok();
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let covers = |path: &Path| {
        path.starts_with(entry)
            || glob.as_ref().is_some_and(|it| it.matches_path_with(path, options))
    };
    walk_from(root, &start, &mut |path, stat| {
        let is_spelt = path == start || (spells_file && !stat.is_dir());
        let is_work = !is_git(path) && (is_spelt || !is_litter(root, path, stat.is_dir()));
        if is_work && is_storable(stat) && covers(path) {
            files.push(path.to_owned());
        }
        is_work
    })?;
    Ok(files)
}

impl Session<'_> {
    /// The litter that counts as work in this worktree, ignored or not.
    pub fn named_litter(&self, slot: &Slot) -> Result<BTreeSet<PathBuf>> {
        let (mut files, included) = (slot.record.named.litter(&slot.root)?, self.included()?);
        files.retain(|path| !included.contains(path));
        Ok(files)
    }

    /// Removes the named litter that a commit would hold, since a reset spares where it lies.
    pub fn clear_named_litter(&self, slot: &mut Slot) -> Result<()> {
        let files = Vec::from_iter(self.named_litter(slot)?);
        let ignored = self.ignored(slot, &files)?;
        for file in files.iter().filter(|file| !ignored.contains(*file)) {
            remove_beneath(&slot.root, file)?;
            slot.record.prepared.take_if(|made| made.paths().any(|path| file.starts_with(path)));
        }
        Ok(())
    }

    /// The litter that git does not ignore, and the named files that it does. Sorted.
    pub fn left_out(&self, slot: &Slot, head: &Tree) -> Result<Vec<String>> {
        slot.restore_link()?;
        let index = self.index_at(slot, head)?;
        let scan = Scan::of(&slot.root, &index, &self.spared(slot)?, Within::ALL)?;
        let litter = litter_among(&slot.root, scan.strays.iter().chain(&scan.targets))?;
        let exact = slot.record.named.exact(&slot.root).filter(|path| index.get(path).is_none());

        let mut left = Vec::from_iter(self.ignored(slot, &Vec::from_iter(exact.cloned()))?);
        left.extend(self.unignored(slot, litter)?);
        let mut left: Vec<_> = left.iter().map(|path| shown(&slot.root, path)).collect();
        left.sort();
        Ok(left)
    }

    /// Those of `litter` that hold a file which is neither ignored nor named. Many caches
    /// bring a `.gitignore` of their own.
    fn unignored(&self, slot: &Slot, litter: Vec<PathBuf>) -> Result<BTreeSet<PathBuf>> {
        let (ignored, named) = (self.ignored(slot, &litter)?, self.named_litter(slot)?);
        let litter: BTreeSet<_> = litter.into_iter().filter(|it| !ignored.contains(it)).collect();
        let mut files = Vec::new();
        for start in &litter {
            walk_from(&slot.root, start, &mut |path, stat| {
                if is_storable(stat) && !is_git(path) && !named.contains(path) {
                    files.push(path.to_owned());
                }
                !is_git(path)
            })?;
        }
        let ignored = self.ignored(slot, &files)?;
        let files = files.iter().filter(|file| !ignored.contains(*file));
        Ok(files
            .filter_map(|file| file.ancestors().find_map(|it| litter.get(it)))
            .cloned()
            .collect())
    }
}

/// The outermost litter at and under `starts`.
fn litter_among<'a>(
    root: &Path,
    starts: impl Iterator<Item = &'a PathBuf>,
) -> Result<Vec<PathBuf>> {
    let mut litter = Vec::new();
    for start in starts {
        walk_from(root, start, &mut |path, stat| {
            let is_found = is_litter(root, path, stat.is_dir());
            if is_found {
                litter.push(path.to_owned());
            }
            !is_found && !is_git(path)
        })?;
    }
    Ok(litter)
}

pub(super) fn shown(root: &Path, path: &Path) -> String {
    let is_folder = root.join(path).symlink_metadata().is_ok_and(|stat| stat.is_dir());
    format!("{}{}", path.display(), if is_folder { "/" } else { "" })
}
