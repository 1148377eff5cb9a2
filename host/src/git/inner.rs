//! Work in the repositories inside a worktree, which no commit of the outer one can hold.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::index::Index;
use super::reset::submodule_index;
use super::scan::{Scan, Within, walk_from};
use super::session::Session;
use super::slot::Slot;
use super::stage::has_written_files;
use crate::Result;
use crate::fs::litter::is_litter;

/// Paths from the top of the worktree.
#[derive(Default)]
pub(super) struct Inner {
    /// The submodules that are not as they were checked out.
    pub changed_submodules: Vec<PathBuf>,
    /// The `.git` of each nested repository.
    pub nested: Vec<PathBuf>,
}

impl Session<'_> {
    pub fn inner_work(&self, slot: &Slot) -> Result<Inner> {
        let mut inner = Inner::default();
        if !slot.record.settled {
            return Ok(inner);
        }
        let index = self.index_at(slot, &self.commit(&slot.record.commit)?.tree()?)?;
        inner.changed_submodules = self.changed_submodules(slot, Path::new(""), &index)?;
        for stray in Scan::of(&slot.root, &index, &self.spared(slot)?, Within::ALL)?.strays {
            walk_from(&slot.root, &stray, &mut |path, stat| {
                let is_git = path.ends_with(".git");
                inner.nested.extend(is_git.then(|| path.to_owned()));
                !is_git && !is_litter(&slot.root, path, stat.is_dir())
            })?;
        }
        Ok(inner)
    }

    /// `index` lists the folder `within`.
    fn changed_submodules(
        &self,
        slot: &Slot,
        within: &Path,
        index: &Index,
    ) -> Result<Vec<PathBuf>> {
        let mut changed = Vec::new();
        for path in index.submodules().into_iter().map(|(path, _)| within.join(path)) {
            let root = slot.root.join(&path);
            if !root.is_dir() {
                continue;
            }
            let file = submodule_index(slot, &self.location().top.join(&path));
            let index = Index::from(&Index::open_found(&file)?);
            if has_written_files(&root, &index, &BTreeSet::new())? {
                changed.push(path);
            } else {
                changed.extend(self.changed_submodules(slot, &path, &index)?);
            }
        }
        Ok(changed)
    }
}
