//! Makes a worktree's files those of a commit, at the cost of what differs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use git2::{Commit, Oid};
use sha2::{Digest, Sha256};

use super::Location;
use super::base::Seed;
use super::index::{Entry, Index};
use super::scan::{Scan, Within, is_under, remove_beneath};
use super::session::Session;
use super::slot::Slot;
use super::stage::{Area, Direction};
use super::tracking::{attribute_files, change_attributes, save_index};
use super::trees::Edit;
use crate::disk::remove;
use crate::{Error, Result};

/// How long the checkout that a killed host left running may take to end.
const ORPHAN_LIMIT: Duration = Duration::from_mins(2);
/// The coarsest clock of a common file system.
const COARSEST_TICK: Duration = Duration::from_secs(2);

/// One reset of one worktree, submodules included.
struct Reset<'a> {
    session: &'a Session<'a>,
    slot: &'a Slot,
    /// Locked for as long as the host or its `git` writes the files.
    busy: &'a File,
    /// Whether what Cargo has built here stays.
    keeps_builds: bool,
}

impl Session<'_> {
    /// Leaves `commit`'s files, Cargo's build, what set-up made and what the user includes.
    pub fn reset(&self, slot: &mut Slot, commit: &Commit) -> Result<()> {
        self.rewrite(slot, commit, None)
    }

    /// Like [`Self::reset`] for a worktree's next user, who gets what set-up made only if no
    /// file of it has changed.
    pub fn renew(&self, slot: &mut Slot, commit: &Commit) -> Result<()> {
        if slot.record.moved {
            slot.record.prepared.take_if(|prepared| !prepared.is_movable(&slot.root));
        }
        self.reset(slot, commit)?;
        if let Some(prepared) = &slot.record.prepared
            && !prepared.is_intact(&slot.root)?
        {
            slot.record.prepared = None;
            self.reset(slot, commit)?;
        }
        Ok(())
    }

    /// Leaves `commit`'s files, what the user includes and a copy of `seed`, and nothing that
    /// was written here before.
    pub fn start_afresh(&self, slot: &mut Slot, commit: &Commit, seed: &Seed) -> Result<()> {
        slot.layer.discard()?;
        slot.record.prepared = seed.prepared.cloned();
        self.rewrite(slot, commit, Some(seed))
    }

    fn rewrite(&self, slot: &mut Slot, commit: &Commit, seed: Option<&Seed>) -> Result<()> {
        slot.record.commit = commit.id().to_string();
        slot.record.settled = false;
        slot.snapshot = None;
        slot.refused.take();
        slot.save_if_it_holds_work()?;
        slot.write_pointers()?;
        slot.restore_link()?;
        self.clear_named_litter(slot)?;
        if slot.record.moved {
            // Only an agent that ran unconfined can have left these.
            for state in ["CHERRY_PICK_HEAD", "MERGE_HEAD", "logs", "rebase-merge"] {
                remove(&slot.git_dir.join(state))?;
            }
        }

        let included = self.included()?;
        let mut spared = self.spared(slot)?;
        spared.retain(|path| !included.is_stale(&slot.root, path));
        spared.extend(seed.into_iter().flat_map(Seed::paths));
        let busy = wait_for_orphan(slot)?;
        let reset = Reset { session: self, slot, busy: &busy, keeps_builds: seed.is_none() };
        let index = reset.fill(commit, &spared)?;
        if let Some(seed) = seed {
            seed.copy_to(slot)?;
        }
        self.copy_included(slot, &index)?;
        wait_for_tick(slot, &busy)?;
        busy.unlock()?;

        slot.record.settled = true;
        slot.record.moved = false;
        slot.record.attributes_changed = false;
        slot.save_if_it_holds_work()
    }

    /// Makes only the files at and under `paths` what they are in `tree`.
    pub fn restore(&self, slot: &Slot, tree: &git2::Tree, paths: &[PathBuf]) -> Result<()> {
        slot.restore_link()?;
        let index = self.index_at(slot, tree)?;
        let entries = index.entries().iter().filter(|entry| is_under(&entry.path(), paths));
        let (submodules, files): (Vec<_>, Vec<_>) = entries.cloned().partition(Entry::is_submodule);
        for path in paths {
            if !submodules.iter().any(|entry| entry.path().starts_with(path)) {
                remove_beneath(&slot.root, path)?;
            }
            // Python trusts a cached module whose source has the same size and second.
            remove_beneath(&slot.root, &path.with_file_name("__pycache__"))?;
        }
        if !files.is_empty() {
            let area = self.scratch_area(slot, &files)?;
            area.git(self, Direction::Checkout).words("checkout-index --all --force").wait()?;
        }
        Ok(())
    }
}

impl Reset<'_> {
    /// Returns the new index.
    fn fill(&self, commit: &Commit, spared: &BTreeSet<PathBuf>) -> Result<Index> {
        let area = Area::of(self.session, self.slot);
        let index = match self.session.retarget(self.slot, commit.tree_id())? {
            Some((mut index, edits)) if self.session.lacking_blobs(&edits)?.is_empty() => {
                if self.mend(&area, &mut index, &edits, spared)? || !edits.is_empty() {
                    save_index(self.slot, index.clone(), commit.tree_id())?;
                }
                index
            }
            _ => self.read_tree(&area, commit.id(), spared)?,
        };
        self.fill_submodules(&area, &index)?;
        Ok(index)
    }

    /// Has git write only the files that are not as `index` lists them, after its `edits`.
    /// Returns whether there were any.
    fn mend(
        &self,
        area: &Area,
        index: &mut Index,
        edits: &[Edit],
        spared: &BTreeSet<PathBuf>,
    ) -> Result<bool> {
        if self.slot.record.attributes_changed || change_attributes(edits) {
            index.forget_files();
        }
        let mut lacking = self.sweep(area, index, spared)?;
        // Git makes sure that no link lies on the way to a submodule's folder.
        lacking.extend(index.submodules().into_iter().map(|(path, _)| path));
        let lacking: Vec<_> = lacking.iter().filter_map(|path| index.get(path)).cloned().collect();
        if lacking.is_empty() {
            return Ok(false);
        }
        let scratch = self.session.scratch_area(self.slot, &lacking)?;
        scratch
            .git(self.session, Direction::Checkout)
            .words("checkout-index --all --force --index")
            .holding(self.busy.try_clone()?)
            .wait()?;
        index.learn(Index::read(&scratch.index_file)?);
        Ok(true)
    }

    /// Leaves it all to git, which also fetches in one go what a partial clone lacks.
    fn read_tree(&self, area: &Area, commit: Oid, spared: &BTreeSet<PathBuf>) -> Result<Index> {
        let old = Index::from(&Index::open_found(&area.index_file)?);
        self.sweep(area, &old, spared)?;
        remove(&area.index_file.with_extension("lock"))?;
        area.git(self.session, Direction::Checkout)
            .words("read-tree --reset -u --no-recurse-submodules")
            .args([commit.to_string()])
            .holding(self.busy.try_clone()?)
            .wait()?;
        let index = Index::read(&area.index_file)?;
        if old.entries().is_empty() {
            return Ok(index);
        }
        if self.slot.record.attributes_changed || attribute_files(&old) != attribute_files(&index) {
            // Git leaves a file whose blob is the same, though it may be due other line endings.
            remove(&area.index_file)?;
            return self.read_tree(area, commit, spared);
        }
        let is_gone = |path: &Path| !index.get(path).is_some_and(Entry::is_submodule);
        if old.submodules().iter().any(|(path, _)| is_gone(path)) {
            // Git leaves the files of a submodule that is gone.
            return self.read_tree(area, commit, spared);
        }
        Ok(index)
    }

    /// Removes all that is not as git wrote it, and returns the tracked files that then lack.
    fn sweep(
        &self,
        area: &Area,
        index: &Index,
        spared: &BTreeSet<PathBuf>,
    ) -> Result<Vec<PathBuf>> {
        let scan = Scan::of(area.root, index, spared, Within::ALL)?;
        let mut spoilt: Vec<_> = scan.touched.iter().map(Entry::path).collect();
        if self.slot.record.moved && !scan.targets.is_empty() {
            // Cargo does not notice that `CARGO_MANIFEST_DIR` changed. New times on the sources
            // rebuild the project's own crates and leave their dependencies warm.
            let sources = index.entries().iter().filter(|entry| entry.ends_with(".rs"));
            spoilt.extend(sources.map(Entry::path));
        }
        let nested = index.submodules().into_iter().map(|(path, _)| path.join(".git"));
        let strays = scan.strays.into_iter().chain(scan.strays_in_target).chain(nested);
        let builds = scan.targets.into_iter().filter(|_| !self.keeps_builds);
        for path in strays.chain(builds).chain(spoilt.iter().cloned()) {
            remove_beneath(area.root, &path)?;
        }
        spoilt.extend(scan.missing);
        Ok(spoilt)
    }

    fn fill_submodules(&self, area: &Area, index: &Index) -> Result<()> {
        let mut submodules = index.submodules().into_iter();
        submodules.try_for_each(|(path, commit)| self.fill_submodule(area, &path, commit))
    }

    /// Fills a submodule's folder from the user's copy, with plain files and no `.git`.
    fn fill_submodule(&self, parent: &Area, path: &Path, commit: Oid) -> Result<()> {
        let root = parent.root.join(path);
        let theirs = parent.source.top.join(path);
        let source = if theirs.join(".git").exists() { Location::discover(&theirs)? } else { None };
        let Some(source) = source else {
            // It is as empty as the user's.
            remove(&root)?;
            return Ok(fs::create_dir_all(&root)?);
        };
        fs::create_dir_all(&root)?;
        let index_file = submodule_index(self.slot, &theirs);
        let area = Area { source: &source, root: &root, git_dir: &source.git_dir, index_file };
        let index = self.read_tree(&area, commit, &BTreeSet::new());
        index.and_then(|index| self.fill_submodules(&area, &index)).map_err(|error| {
            Error::Unavailable(format!(
                "cannot fill the submodule {}: {error}; run `git submodule update --recursive`",
                path.display()
            ))
        })
    }
}

/// The index of what was checked out in `slot` from the user's submodule at `theirs`.
pub(super) fn submodule_index(slot: &Slot, theirs: &Path) -> PathBuf {
    let key = hex::encode(&Sha256::digest(theirs.as_os_str().as_bytes())[..8]);
    slot.git_dir.join(format!("submodule-{key}"))
}

fn wait_for_orphan(slot: &Slot) -> Result<File> {
    let busy = File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(slot.git_dir.join("deepwork.busy"))?;
    let start = Instant::now();
    while matches!(busy.try_lock(), Err(fs::TryLockError::WouldBlock)) {
        if start.elapsed() > ORPHAN_LIMIT {
            return Err(Error::Unavailable(format!(
                "a `git` of an earlier run still writes {}; end it and resume",
                slot.root.display()
            )));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(busy)
}

/// Waits until the file system's clock has passed the checkout. From then on any write gives
/// a file a change time that the index does not have, so a scan never needs to read content.
fn wait_for_tick(slot: &Slot, mut probe: &File) -> Result<()> {
    let Ok(index) = slot.index_file().metadata() else { return Ok(()) };
    let start = Instant::now();
    loop {
        probe.rewind()?;
        probe.write_all(b"\n")?;
        if probe.metadata()?.modified()? > index.modified()? || start.elapsed() > COARSEST_TICK {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
