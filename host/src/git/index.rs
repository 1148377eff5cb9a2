//! A worktree's index: what it should hold, and how each file looked when git had written it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{Index, IndexEntry, IndexTime, Oid, Tree};

use super::program::path_of;
use super::scan::remove;
use super::session::Session;
use super::slot::Slot;
use super::trees::Edit;
use crate::Result;

const ATTRIBUTES: &str = ".gitattributes";

impl Session<'_> {
    /// An index of `tree` in memory, which still knows the files that were checked out from it.
    pub fn index_at(&self, slot: &Slot, tree: &Tree) -> Result<Index> {
        let mut index = open_index(&slot.index_file())?;
        if self.retarget(&mut index, tree.id())?.is_none() {
            index.read_tree(tree)?;
        }
        Ok(index)
    }

    /// Makes the index that of `commit`, so that `git status` in the worktree makes sense.
    pub fn sync_index(&self, slot: &mut Slot, commit: Oid) -> Result<()> {
        let tree = self.repo.find_commit(commit)?.tree()?;
        let mut index = open_index(&slot.index_file())?;
        let edits = self.retarget(&mut index, tree.id())?;
        if edits.as_deref().is_none_or(change_attributes) {
            slot.record.attributes_changed = true;
            slot.save()?;
        }
        match edits {
            Some(edits) if edits.is_empty() => return Ok(()),
            Some(_) => {}
            None => index.read_tree(&tree)?,
        }
        self.save_index(&mut index)
    }

    /// Has `index` list `tree`, and returns what that took. An index that is empty, or that
    /// someone has left in a conflict, stays as it is.
    pub fn retarget(&self, index: &mut Index, tree: Oid) -> Result<Option<Vec<Edit>>> {
        let listed = (!index.is_empty()).then(|| index.write_tree_to(self.repo));
        let Some(Ok(listed)) = listed else { return Ok(None) };
        let edits = self.edits(listed, tree)?;
        // Deletions go first, so that a folder can take the place of a file.
        for (path, _) in edits.iter().filter(|(_, leaf)| leaf.is_none()) {
            index.remove_path(path)?;
        }
        for (path, leaf) in &edits {
            if let Some((id, mode)) = *leaf {
                index.add(&bare_entry(path, id, mode))?;
            }
        }
        Ok(Some(edits))
    }

    pub fn save_index(&self, index: &mut Index) -> Result<()> {
        // This fills its cache of trees, by which the next reader knows at once what it lists.
        index.write_tree_to(self.repo)?;
        index.path().map_or(Ok(()), |file| remove(&file.with_extension("lock")))?;
        Ok(index.write()?)
    }
}

/// Whether any file may be due other line endings, or another filter, after these `edits`.
pub(super) fn change_attributes(edits: &[Edit]) -> bool {
    edits.iter().any(|(path, _)| path.ends_with(ATTRIBUTES))
}

/// The path and id of each attributes file.
pub(super) fn attribute_files(index: &Index) -> Vec<(PathBuf, Oid)> {
    let files = index.iter().map(|entry| (path_of(&entry.path), entry.id));
    files.filter(|(path, _)| path.ends_with(ATTRIBUTES)).collect()
}

/// An index is only a cache here, so one that cannot be read is started afresh.
pub(super) fn open_index(file: &Path) -> Result<Index> {
    Index::open(file).or_else(|_| {
        remove(file)?;
        Ok(Index::open(file)?)
    })
}

/// An index entry that matches no file on disk, so that git reads the file again.
pub(super) fn bare_entry(path: &Path, id: Oid, mode: u32) -> IndexEntry {
    IndexEntry {
        ctime: IndexTime::new(0, 0),
        mtime: IndexTime::new(0, 0),
        dev: 0,
        ino: 0,
        mode,
        uid: 0,
        gid: 0,
        file_size: 0,
        id,
        flags: 0,
        flags_extended: 0,
        path: path.as_os_str().as_bytes().to_vec(),
    }
}
