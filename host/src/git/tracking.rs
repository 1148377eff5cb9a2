//! Keeps a worktree's index in step with its commits, at the cost of what differs.

use std::path::{Path, PathBuf};

use git2::{Oid, Tree};

use super::index::Index;
use super::session::Session;
use super::slot::Slot;
use super::stage::{Area, Direction};
use super::trees::Edit;
use crate::Result;
use crate::disk::Stamp;

const ATTRIBUTES: &str = ".gitattributes";

/// What a worktree's index file held when the host last read or wrote it.
pub(super) struct KnownIndex {
    index: Index,
    tree: Oid,
    /// Git replaces the file whenever it writes it, as for a person who stages something.
    file: Stamp,
}

impl Session<'_> {
    /// An index of `tree` in memory, which still knows the files that were checked out from it.
    pub fn index_at(&self, slot: &Slot, tree: &Tree) -> Result<Index> {
        match self.retarget(slot, tree.id())? {
            Some((index, _)) => Ok(index),
            None => rebuild(slot, tree),
        }
    }

    /// Makes the index that of `commit`, so that `git status` in the worktree makes sense.
    pub fn sync_index(&self, slot: &mut Slot, commit: Oid) -> Result<()> {
        let tree = self.repo.find_commit(commit)?.tree()?;
        let retargeted = self.retarget(slot, tree.id())?;
        if retargeted.as_ref().is_none_or(|(_, edits)| change_attributes(edits)) {
            slot.record.attributes_changed = true;
            slot.save()?;
        }
        match retargeted {
            Some((_, edits)) if edits.is_empty() => Ok(()),
            Some((index, _)) => save_index(slot, index, tree.id()),
            None => save_index(slot, rebuild(slot, &tree)?, tree.id()),
        }
    }

    /// A person's git may have split the index or made it sparse, which only git can read.
    pub fn open_index(&self, slot: &Slot) -> Result<git2::Index> {
        git2::Index::open(&slot.index_file()).or_else(|_| {
            let git = Area::of(self, slot).git(self, Direction::Staging);
            drop(git.words("update-index --no-split-index --force-write-index").wait());
            Index::open_found(&slot.index_file())
        })
    }

    /// A copy of the index that lists `tree`, and the edits which that took. There is none if
    /// the index is empty, or someone has left it in a conflict.
    pub fn retarget(&self, slot: &Slot, tree: Oid) -> Result<Option<(Index, Vec<Edit>)>> {
        let (mut known, file) = (slot.known_index.borrow_mut(), slot.index_file());
        let state = state_of(&file);
        if known.as_ref().is_none_or(|known| Some(known.file) != state) {
            let mut theirs = self.open_index(slot)?;
            let listed = (!theirs.is_empty()).then(|| theirs.write_tree_to(self.repo));
            let found = listed.and_then(Result::ok).zip(state);
            *known = found.map(|(tree, file)| KnownIndex { index: (&theirs).into(), tree, file });
        }
        let Some(known) = &*known else { return Ok(None) };
        let (mut index, edits) = (known.index.clone(), self.edits(known.tree, tree)?);
        index.apply(&edits)?;
        Ok(Some((index, edits)))
    }
}

/// Makes `index`, which lists `tree`, the worktree's.
pub(super) fn save_index(slot: &Slot, index: Index, tree: Oid) -> Result<()> {
    index.write(&slot.index_file())?;
    let known = state_of(&slot.index_file()).map(|file| KnownIndex { index, tree, file });
    slot.known_index.replace(known);
    Ok(())
}

fn rebuild(slot: &Slot, tree: &Tree) -> Result<Index> {
    let mut index = Index::open_found(&slot.index_file())?;
    index.read_tree(tree)?;
    Ok(Index::from(&index))
}

fn state_of(file: &Path) -> Option<Stamp> {
    file.metadata().ok().as_ref().map(Stamp::from)
}

/// Whether any file may be due other line endings, or another filter, after these `edits`.
pub(super) fn change_attributes(edits: &[Edit]) -> bool {
    edits.iter().any(|(path, _)| path.ends_with(ATTRIBUTES))
}

/// The path and id of each attributes file.
pub(super) fn attribute_files(index: &Index) -> Vec<(PathBuf, Oid)> {
    let files = index.entries().iter().map(|entry| (entry.path(), entry.id));
    files.filter(|(path, _)| path.ends_with(ATTRIBUTES)).collect()
}
