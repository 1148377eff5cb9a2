//! What a person has staged in the run's worktree. The host replaces that index at each landing,
//! which loses every version that is in neither a file nor a commit.

use std::fs;
use std::path::PathBuf;

use git2::{IndexEntry, ObjectType, Oid, Tree};

use super::commits::is_tree_path;
use super::program::path_of;
use super::scan::Within;
use super::session::Session;
use super::slot::{Purpose, Slot};
use super::trees::{is_submodule, leaf_at};
use crate::Result;

/// The bits of an entry's flags that hold its stage.
const CONFLICT_SIDE: u16 = 0x3000;

impl Session<'_> {
    /// Copies the versions that only the index has to the attic.
    pub fn keep_staged(&self, slot: &Slot) -> Result<()> {
        let staged = self.only_staged(slot)?;
        if staged.is_empty() {
            return Ok(());
        }
        let place = self.attic_folder(&format!("{}-staged", slot.name))?;
        for (path, id) in &staged {
            let kept = place.path().join(path);
            fs::create_dir_all(kept.with_file_name(""))?;
            fs::write(kept, self.repo.find_blob(*id)?.content())?;
        }
        self.say_kept("the staged version of ", staged.iter().map(|it| &*it.0), &place.keep());
        Ok(())
    }

    /// The path and blob of each version that only the index has.
    pub fn only_staged(&self, slot: &Slot) -> Result<Vec<(PathBuf, Oid)>> {
        if slot.record.purpose != Purpose::Run || !slot.record.settled {
            return Ok(Vec::new());
        }
        let head = self.head(slot)?.tree()?;
        if self.retarget(slot, head.id())?.is_some_and(|(_, edits)| edits.is_empty()) {
            return Ok(Vec::new());
        }
        // The sides of a conflict come from commits, and `--intent-to-add` lists the empty blob.
        let empty = Oid::hash_object(ObjectType::Blob, b"")?;
        let is_version = |entry: &IndexEntry| {
            entry.flags & CONFLICT_SIDE == 0
                && entry.id != empty
                && !is_submodule((entry.id, entry.mode))
        };
        let index = self.open_index(slot)?;
        let mut staged: Vec<_> =
            index.iter().filter(is_version).map(|it| (path_of(&it.path), it.id)).collect();
        staged.retain(|version| is_tree_path(&version.0) && lacks(&head, version));
        if !staged.is_empty() {
            let paths: Vec<_> = staged.iter().map(|(path, _)| path.clone()).collect();
            let files = self.repo.find_tree(self.stage(slot, &head, Within::only(&paths))?)?;
            staged.retain(|version| lacks(&files, version));
        }
        Ok(staged)
    }
}

fn lacks(tree: &Tree, (path, id): &(PathBuf, Oid)) -> bool {
    leaf_at(tree, path).ok().flatten().is_none_or(|(held, _)| held != *id)
}
