//! Turns a worktree's files into a tree. Its index stays as it is, so several tasks can.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use git2::{Oid, Tree};

use super::Location;
use super::commits::Draft;
use super::index::{Entry, Index, bare_entry};
use super::program::{FILTER_FOLDER, Program, items, path_of};
use super::scan::{Scan, Within, is_git, is_storable, walk_from};
use super::session::Session;
use super::slot::{Purpose, Slot};
use super::trees::Edit;
use crate::disk::remove;
use crate::fs::litter::is_litter;
use crate::{Error, Result};

/// Every file is checked out, and listed in an index of the plainest format.
const WHOLE_CHECKOUT: &[&str] = &[
    "core.ignoreStat=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "index.skipHash=false",
    "index.sparse=false",
];

/// A folder of files that git reads or writes for the host.
pub(super) struct Area<'a> {
    /// The user's checkout of the same repository.
    pub source: &'a Location,
    pub root: &'a Path,
    pub git_dir: &'a Path,
    pub index_file: PathBuf,
}

/// Which way content passes through the filters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Checkout,
    Staging,
}

impl<'a> Area<'a> {
    pub fn of(session: &'a Session, slot: &'a Slot) -> Self {
        let Slot { root, git_dir, .. } = slot;
        Self { source: session.location(), root, git_dir, index_file: slot.index_file() }
    }

    /// `git` on these files. It is told every path, so it never looks for a `.git` among them.
    pub fn git(&self, session: &Session, direction: Direction) -> Program {
        // To clean a file, git-lfs needs its size on disk, and reads nothing else there.
        let filters = session.settings.filters();
        let filters = filters.filter(|filter| {
            direction == Direction::Checkout || !filter.command.starts_with("git-lfs ")
        });
        Program::git(self.source)
            .without_hooks(session.settings.hook_names())
            .folder(self.root)
            .env("GIT_DIR", self.git_dir)
            .env("GIT_WORK_TREE", self.root)
            .env("GIT_INDEX_FILE", &self.index_file)
            .env(FILTER_FOLDER, &self.source.top)
            .config(WHOLE_CHECKOUT)
            .config(filters.map(|filter| filter.outside_worktree()))
    }
}

impl Session<'_> {
    /// `base` with the worktree's files in place of its own.
    pub fn stage(&self, slot: &Slot, base: &Tree, within: Within) -> Result<Oid> {
        if !slot.record.settled {
            let place = slot.root.display();
            return Err(Error::Conflict(format!("{place} is half checked out; reset it first")));
        }
        slot.restore_link()?;
        let index = self.index_at(slot, base)?;
        let mut scan = Scan::of(&slot.root, &index, &self.spared(slot)?, within)?;
        scan.touched.retain(|entry| !entry.is_submodule());

        let mut added = new_files(&slot.root, &scan.strays)?;
        // No entry of the index, be it a submodule, may lie on the way to a new file.
        let is_new = |path: &PathBuf| path.ancestors().all(|part| index.get(part).is_none());
        added.extend(self.named_litter(slot)?.into_iter().filter(is_new));
        added.retain(|path| within.holds(path));
        added.sort();
        added.dedup();
        let ignored = self.ignored(slot, &added)?;
        added.retain(|path| !ignored.contains(path));

        let mut edits: Vec<Edit> = scan.missing.into_iter().map(|path| (path, None)).collect();
        edits.extend(self.store_files(slot, base, within, &scan.touched, added)?);
        self.overlay(base, &edits)
    }

    /// Commits what was changed since the last reset or `keep` on the worktree's refuge.
    pub fn rescue(&self, slot: &Slot) -> Result<()> {
        let unsaved = self.unsaved_work(slot)?;
        let (Some(refuge), Some((tip, tree))) = (slot.refuge(), unsaved) else { return Ok(()) };
        let earlier = self.find_tip(&refuge)?;
        let parents = [tip].into_iter().chain(earlier.filter(|&id| id != tip)).collect();
        let commit = self.write(&Draft::new(tree, parents, "Keep unfinished work")?)?;
        self.move_branch(&refuge, earlier, commit)?;
        if slot.record.purpose == Purpose::Run {
            self.shared
                .say(&format!("uncommitted changes in the run's worktree are kept on {refuge}"));
        }
        Ok(())
    }

    /// The branch's tip and the tree that the worktree's changes make of it, if they add any.
    pub fn unsaved_work(&self, slot: &Slot) -> Result<Option<(Oid, Oid)>> {
        let Some(branch) = slot.branch().filter(|_| slot.record.settled) else { return Ok(None) };
        let base = self.commit(&slot.record.commit)?;
        let tip = self.repo.find_commit(self.find_tip(&branch)?.unwrap_or(base.id()))?;
        let files = self.stage(slot, &base.tree()?, Within::ALL)?;
        // The branch may have moved on without the files, and that is no change of theirs.
        let tree = self.overlay(&tip.tree()?, &self.edits(base.tree_id(), files)?)?;
        Ok((tree != tip.tree_id()).then_some((tip.id(), tree)))
    }

    /// The untracked files that are no work: what set-up made and what the user includes.
    pub fn spared(&self, slot: &Slot) -> Result<BTreeSet<PathBuf>> {
        let prepared = slot.record.prepared.iter().flat_map(|prepared| prepared.paths());
        Ok(prepared.chain(self.included()?.paths()).cloned().collect())
    }

    /// Those of `paths` that git's rules ignore.
    pub fn ignored(&self, slot: &Slot, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        // The dot keeps a name that starts with a colon from being read as pathspec magic.
        let output = Area::of(self, slot)
            .git(self, Direction::Staging)
            .words("check-ignore --no-index -z --stdin")
            .paths(paths.iter().map(|path| Path::new(".").join(path)))
            .wait_allowing(1)?;
        Ok(items(&output).map(|path| path_of(path.strip_prefix(b"./").unwrap_or(path))).collect())
    }

    /// The worktree under a throw-away index of `entries`. Their old modes and line endings
    /// decide how git stores them.
    pub fn scratch_area<'a>(&'a self, slot: &'a Slot, entries: &[Entry]) -> Result<Area<'a>> {
        let index_file = slot.git_dir.join(format!("scratch-index-{}", std::process::id()));
        remove(&index_file)?;
        remove(&index_file.with_extension("lock"))?;
        let mut index = git2::Index::open(&index_file)?;
        for entry in entries {
            index.add(&bare_entry(&entry.path(), entry.id, entry.mode))?;
        }
        index.write()?;
        Ok(Area { index_file, ..Area::of(self, slot) })
    }
}

/// Whether `root` has a file that is new, or was touched since `index` was written.
pub(super) fn has_written_files(
    root: &Path,
    index: &Index,
    spared: &BTreeSet<PathBuf>,
) -> Result<bool> {
    let scan = Scan::of(root, index, spared, Within::ALL)?;
    Ok(!scan.touched.is_empty() || !new_files(root, &scan.strays)?.is_empty())
}

/// The files at and under `strays`, litter aside. A nested repository is an ordinary folder.
pub(super) fn new_files(root: &Path, strays: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for stray in strays {
        walk_from(root, stray, &mut |path, stat| {
            let is_work = !is_git(path) && !is_litter(root, path, stat.is_dir());
            if is_work && is_storable(stat) {
                files.push(path.to_owned());
            }
            is_work
        })?;
    }
    Ok(files)
}
