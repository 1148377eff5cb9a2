//! Has the run's worktree follow its branch. Otherwise what lands would show there as deleted, and
//! a person's `git commit -a` would delete it.

use std::path::{Path, PathBuf};

use git2::{FileFavor, FileMode, Oid, Tree};

use super::long_text::merge_texts;
use super::refs::BranchName;
use super::scan::{Within, is_through_link, walk_from};
use super::session::{Session, found};
use super::slot::Slot;
use super::trees::{Difference, Leaf, is_submodule, leaf_at};
use crate::Result;

impl Session<'_> {
    /// Moves `branch` from `from` to `to`. The files go first: caught in between, they show the
    /// work as staged.
    pub fn advance(&self, slot: &mut Slot, branch: &BranchName, from: Oid, to: Oid) -> Result<()> {
        (self.shared.fence)()?;
        slot.refuse_for(slot.operation_in_progress())?;
        if self.find_tip(branch)? != Some(from) || slot.takeover().is_some() {
            return self.move_branch(branch, Some(from), to);
        }
        slot.record.arriving = Some(to.to_string());
        slot.save()?;
        let moved =
            self.follow(slot, from, to).and_then(|()| self.move_branch(branch, Some(from), to));
        moved.and(self.settle_arrival(slot, self.tip(branch)?))
    }

    /// Takes back the files of a move that did not happen.
    pub fn settle_arrival(&self, slot: &mut Slot, tip: Oid) -> Result<()> {
        let Some(arriving) = slot.record.arriving.take() else { return Ok(()) };
        match found(self.repo.find_commit(Oid::from_str(&arriving)?))? {
            Some(arriving) if arriving.id() != tip => self.follow(slot, arriving.id(), tip)?,
            _ => {}
        }
        slot.save()
    }

    /// Makes the changes between two commits in the files, around what is edited there.
    fn follow(&self, slot: &mut Slot, from: Oid, to: Oid) -> Result<()> {
        self.keep_staged(slot)?;
        let [old, new] = [from, to].map(|id| self.repo.find_commit(id).and_then(|it| it.tree()));
        let (old, new) = (old?, new?);
        let differences = self.differences(old.id(), new.id())?;
        let paths: Vec<_> = differences.iter().map(|it| it.path.clone()).collect();
        if slot.record.settled && !paths.is_empty() {
            let files = self.repo.find_tree(self.stage(slot, &old, Within::only(&paths))?)?;
            let (mut edits, mut in_the_way) = (Vec::new(), Vec::new());
            for Difference { path, new, .. } in differences {
                let (before, now) = (leaf_at(&old, &path)?, leaf_at(&files, &path)?);
                let is_kept = now == new || (new.is_none() && now != before);
                if is_kept || slot.refused.borrow().contains_key(&path) {
                    continue;
                }
                let merged = self.merged([before, now, new])?;
                if merged.is_none() && !before.is_some_and(is_submodule) {
                    in_the_way.extend(persons_files(&slot.root, &path, [&old, &files])?);
                }
                edits.push((path, merged.or(new)));
            }
            self.put_in_attic(slot, &in_the_way)?;
            let due = self.repo.find_tree(self.overlay(&new, &edits)?)?;
            self.restore(slot, &due, &Vec::from_iter(edits.into_iter().map(|(path, _)| path)))?;
        }
        self.sync_index(slot, to)
    }

    /// A text that a person has edited, with the landed change. Marks show where the two clash.
    fn merged(&self, sides: [Option<Leaf>; 3]) -> Result<Option<Leaf>> {
        let is_file = |(_, mode): Leaf| mode & !0o777 == u32::from(FileMode::Blob) & !0o777;
        let [Some(before), Some(now), Some(new)] = sides else { return Ok(None) };
        if before == now || ![before, now, new].into_iter().all(is_file) {
            return Ok(None);
        }
        let merged = merge_texts(self, [before.0, now.0, new.0], FileFavor::Normal)?;
        Ok(merged.map(|merged| self.repo.blob(&merged.text)).transpose()?.map(|id| (id, new.1)))
    }
}

/// The files that writing `path` would destroy, but for those that are as the `old` tree has them.
fn persons_files(root: &Path, path: &Path, [old, files]: [&Tree; 2]) -> Result<Vec<PathBuf>> {
    let is_no_folder = |it: &&Path| root.join(it).symlink_metadata().is_ok_and(|it| !it.is_dir());
    let mut doomed =
        Vec::from_iter(path.ancestors().skip(1).filter(is_no_folder).map(Path::to_owned));
    if doomed.is_empty() && !is_through_link(root, path) {
        walk_from(root, path, &mut |path, stat| {
            doomed.extend((!stat.is_dir()).then(|| path.to_owned()));
            true
        })?;
    }
    let at = |tree, path: &Path| leaf_at(tree, path).ok().flatten();
    let is_persons = |path: &&PathBuf| at(old, path).is_none() || at(old, path) != at(files, path);
    Ok(doomed.iter().filter(is_persons).cloned().collect())
}
