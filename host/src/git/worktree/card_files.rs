//! The files that a card names, which are work even where they look like litter.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};

use super::scan::{find, is_git, is_storable, is_through_link};
use crate::fs::litter::is_litter;
use crate::git::repo::tree_path;
use crate::{Error, Result};

const ENTRY_LIMIT: usize = 10_000;

/// Paths, folders and globs, as a card's `Files:` lists them.
#[derive(Default, Serialize, Deserialize)]
pub struct CardFiles(BTreeSet<PathBuf>);

impl CardFiles {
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

    pub fn cover(&self, path: &Path) -> bool {
        self.0.iter().any(|entry| covers(entry, path))
    }

    /// The files under `root` that would be litter if they were not named.
    pub fn litter(&self, root: &Path) -> Result<BTreeSet<PathBuf>> {
        let mut files = BTreeSet::new();
        for entry in &self.0 {
            files.extend(litter_named_by(entry, root)?);
        }
        Ok(files)
    }

    /// The files under `root` that are named by their exact path.
    pub fn exact(&self, root: &Path) -> impl Iterator<Item = &PathBuf> {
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
    if !(spells_file || spells_folder) || is_through_link(root, &start) {
        return Ok(Vec::new());
    }
    let is_work = |path: &Path, is_dir: bool| {
        let is_spelt = path == start || (spells_file && !is_dir);
        !is_git(path) && (is_spelt || !is_litter(root, path, is_dir))
    };
    let is_named =
        |it: &Path, stat: &Metadata| is_storable(stat) && is_work(it, false) && covers(entry, it);
    find(root, [&start], is_named, |folder| is_work(folder, true))
}

fn covers(entry: &Path, path: &Path) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    path.starts_with(entry)
        || Pattern::new(&entry.to_string_lossy())
            .is_ok_and(|it| it.matches_path_with(path, options))
}
