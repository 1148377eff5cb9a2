//! Stores a worktree's files as `git add` would, but for secrets and for what git refuses.
//!
//! Neither stops the others from being stored, so that one ticket's file is nobody else's trouble.

use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, Tree};

use super::index::{Entry, Index};
use super::scan::{Within, is_storable};
use super::session::Session;
use super::slot::Slot;
use super::stage::Direction;
use super::trees::Edit;
use crate::text::{one_line, tail};
use crate::{Error, Result, disk};

/// The largest file that can be committed.
const FILE_LIMIT: u64 = 2 << 30;
/// Past this many, the files that fail together are no longer told apart.
const MOST_REFUSALS: usize = 50;

impl Session<'_> {
    /// The edits that put these files in `base`. What git refuses is noted in the slot instead.
    pub fn store_files(
        &self,
        slot: &Slot,
        base: &Tree,
        within: Within,
        touched: &[Entry],
        added: Vec<PathBuf>,
    ) -> Result<Vec<Edit>> {
        let (mut edits, mut plain, mut refused) = (Vec::new(), Vec::new(), Vec::new());
        for path in touched.iter().map(Entry::path).chain(added) {
            if slot.root.join(&path).symlink_metadata().is_ok_and(|stat| stat.len() > FILE_LIMIT) {
                refused.push((path, format!("it is over the limit of {} GB", FILE_LIMIT >> 30)));
            } else if let Some(edit) = self.store_without_secrets(&slot.root, &path, base)? {
                edits.push(edit);
            } else {
                plain.push(path);
            }
        }
        let mut pending = Vec::from_iter((!plain.is_empty()).then_some(&plain[..]));
        while let Some(paths) = pending.pop() {
            match self.add(slot, touched, paths)? {
                Ok(stored) => {
                    for edit in stored {
                        edits.push(self.without_converted_secrets(&slot.root, edit, base)?);
                    }
                }
                Err(_) if paths.len() > 1 && refused.len() < MOST_REFUSALS => {
                    pending.extend(paths.chunks(paths.len().div_ceil(2)));
                }
                Err(cause) => {
                    refused.extend(paths.iter().map(|path| (path.clone(), cause.clone())))
                }
            }
        }
        refused.retain(|(path, _)| !is_as_in(base, &slot.root, path));
        let mut known = slot.refused.borrow_mut();
        known.retain(|path, _| !within.holds(path));
        known.extend(refused);
        Ok(edits)
    }

    /// Through an index that lists only the touched files. The inner error is git's refusal.
    fn add(
        &self,
        slot: &Slot,
        touched: &[Entry],
        paths: &[PathBuf],
    ) -> Result<Result<Vec<Edit>, String>> {
        let area = self.scratch_area(slot, touched)?;
        let git = area.git(self, Direction::Staging);
        match git.words("update-index --add --remove --replace -z --stdin").paths(paths).wait() {
            Ok(_) => {}
            Err(Error::Other(said)) if !disk::is_full(&self.location().common_dir) => {
                return Ok(Err(one_line(tail(&said.to_string(), 600))));
            }
            Err(error) => return Err(error),
        }
        let index = Index::read(&area.index_file)?;
        // Git passes over a name that would be unsafe on another system, and reports no failure.
        let is_there =
            |path: &Path| slot.root.join(path).symlink_metadata().is_ok_and(|it| is_storable(&it));
        if paths.iter().any(|path| index.get(path).is_none() && is_there(path)) {
            return Ok(Err("it stores nothing under that name".into()));
        }
        let edit = |path: &PathBuf| (path.clone(), index.get(path).map(|it| (it.id, it.mode)));
        Ok(Ok(paths.iter().map(edit).collect()))
    }
}

/// The user may have committed a file that their git would now refuse.
fn is_as_in(base: &Tree, root: &Path, path: &Path) -> bool {
    base.get_path(path).is_ok_and(|entry| is_blob(&root.join(path), entry.id()))
}

/// Whether `file` has the very bytes of the blob `id`.
pub fn is_blob(file: &Path, id: Oid) -> bool {
    file.symlink_metadata().is_ok_and(|stat| stat.is_file())
        && Oid::hash_file(ObjectType::Blob, file).ok() == Some(id)
}
