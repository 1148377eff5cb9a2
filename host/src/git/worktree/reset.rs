//! Makes a worktree's files those of a commit, at the cost of what differs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use git2::{Commit, Oid};
use sha2::{Digest, Sha256};

use super::dir::WorktreeDir;
use super::fingerprints::note_secrets;
use super::git_env::{Direction, GitEnv};
use super::index::{Entry, Index};
use super::index_cache::{attribute_files, change_attributes, index_at, retarget, save_index};
use super::scan::{Pathspec, Scan, is_through_link, is_under, remove_beneath};
use super::setup::SetupOutput;
use super::state::WorktreeKind;
use super::takeover;
use super::untracked::clear_named_litter;
use crate::disk::{COARSEST_TICK, Image, Renaming, remove, wait_for_next_tick};
use crate::git::repo::{Edit, Location, Repo, learn_secrets, trees};
use crate::{Error, Result};

/// How long the checkout that a killed host left running may take to end.
const ORPHAN_LIMIT: Duration = Duration::from_mins(2);

/// As much of a base as suits one commit in one worktree. By default, nothing.
#[derive(Default)]
pub struct Seed<'a> {
    pub prepared: Option<&'a SetupOutput>,
    pub images: Vec<&'a Image>,
    pub renaming: Option<Renaming>,
}

/// One reset of a worktree's folder, or of a submodule's in it.
struct Reset<'a> {
    repo: &'a Repo,
    dir: &'a WorktreeDir,
    env: &'a GitEnv<'a>,
    /// The untracked files and folders that stay.
    spared: &'a BTreeSet<PathBuf>,
    /// Locked for as long as the host or its `git` writes the files.
    busy: &'a File,
    /// Whether what Cargo has built here stays.
    keeps_builds: bool,
}

/// Leaves `commit`'s files, Cargo's build, what set-up made and what the user includes.
pub fn reset(repo: &Repo, dir: &mut WorktreeDir, commit: &Commit) -> Result<()> {
    rewrite(repo, dir, commit, None)
}

/// Like [`reset`] for a worktree's next user, who gets what set-up made only if no
/// file of it has changed.
pub fn renew(repo: &Repo, dir: &mut WorktreeDir, commit: &Commit) -> Result<()> {
    if dir.state.moved {
        dir.state.prepared.take_if(|made| made.builds || !made.is_movable(&dir.root));
    }
    reset(repo, dir, commit)?;
    if let Some(prepared) = &dir.state.prepared
        && !prepared.is_intact(&dir.root)?
    {
        dir.state.prepared = None;
        reset(repo, dir, commit)?;
    }
    Ok(())
}

/// Leaves `commit`'s files, what the user includes and a copy of `seed`, and nothing that
/// was written here before.
pub fn start_afresh(
    repo: &Repo,
    dir: &mut WorktreeDir,
    commit: &Commit,
    seed: &Seed,
) -> Result<()> {
    dir.layer.discard().and(dir.layer.clear_home())?;
    dir.state.prepared = seed.prepared.cloned();
    rewrite(repo, dir, commit, Some(seed))
}

fn rewrite(repo: &Repo, dir: &mut WorktreeDir, commit: &Commit, seed: Option<&Seed>) -> Result<()> {
    dir.state.commit = commit.id().into();
    dir.state.settled = false;
    dir.state.withheld = None;
    dir.snapshot = None;
    dir.refused.take();
    dir.save_if_it_holds_work()?;
    dir.write_pointers()?;
    dir.restore_link()?;
    clear_named_litter(repo, dir)?;
    if dir.state.moved && dir.state.kind != WorktreeKind::Run {
        // Only an agent that ran unconfined can have left these.
        takeover::clear_traces(&dir.git_dir)?;
    }

    let included = dir.user.included(repo)?;
    let mut spared = dir.spared(repo)?;
    spared.retain(|path| !included.is_stale(&dir.root, path));
    spared.extend(seed.iter().flat_map(|seed| &seed.images).map(|image| image.path().to_owned()));
    let busy = wait_for_orphan(dir)?;
    let (env, keeps_builds) = (&GitEnv::of(repo, dir), seed.is_none());
    let index =
        Reset { repo, dir, env, spared: &spared, busy: &busy, keeps_builds }.fill(commit)?;
    if let Some(seed) = seed {
        // Where case does not count, a commit's link can be in the way under another name.
        let images = seed.images.iter().filter(|image| !is_through_link(&dir.root, image.path()));
        dir.mirror.restore(images.copied(), &dir.root, seed.renaming.as_ref())?;
    }
    copy_included(repo, dir, &index)?;
    wait_for_tick(dir, &busy)?;
    busy.unlock()?;

    dir.state.settled = true;
    dir.state.moved = false;
    dir.state.attributes_changed = false;
    dir.save_if_it_holds_work()
}

/// Makes only the files at and under `paths` what they are in `tree`.
pub fn restore(repo: &Repo, dir: &WorktreeDir, tree: &git2::Tree, paths: &[PathBuf]) -> Result<()> {
    dir.restore_link()?;
    let index = index_at(repo, dir, tree)?;
    let entries = index.entries().iter().filter(|entry| is_under(&entry.path(), paths));
    let (submodules, files): (Vec<_>, Vec<_>) = entries.cloned().partition(Entry::is_submodule);
    for path in paths {
        if !submodules.iter().any(|entry| entry.path().starts_with(path)) {
            remove_beneath(&dir.root, path)?;
        }
        // Python trusts a cached module whose source has the same size and second.
        remove_beneath(&dir.root, &path.with_file_name("__pycache__"))?;
    }
    if !files.is_empty() {
        let env = GitEnv::scratch(repo, dir, &files)?;
        env.git(repo, Direction::Checkout).words("checkout-index --all --force").wait()?;
    }
    Ok(())
}

/// Gives the worktree its copies, and learns any secret that was filled in during the run.
pub fn copy_included(repo: &Repo, dir: &WorktreeDir, index: &Index) -> Result<()> {
    let included = dir.user.included(repo)?;
    included.copy_to(&dir.root, index)?;
    let mut edited = included.edited().peekable();
    if edited.peek().is_some() {
        learn_secrets(repo, &dir.user.secrets, edited)?;
        note_secrets(dir)?;
    }
    Ok(())
}

impl Reset<'_> {
    /// Returns the new index.
    fn fill(&self, commit: &Commit) -> Result<Index> {
        let index = match retarget(self.repo, self.dir, commit.tree_id())? {
            Some((mut index, edits)) if trees::lacking_blobs(self.repo, &edits)?.is_empty() => {
                if self.mend(&mut index, &edits)? || !edits.is_empty() {
                    save_index(self.dir, index.clone(), commit.tree_id())?;
                }
                index
            }
            _ => self.read_tree(commit.id())?,
        };
        self.fill_submodules(&index)?;
        Ok(index)
    }

    /// Has git write only the files that are not as `index` lists them, after its `edits`.
    /// Returns whether there were any.
    fn mend(&self, index: &mut Index, edits: &[Edit]) -> Result<bool> {
        if self.dir.state.attributes_changed || change_attributes(edits) {
            index.forget_files();
        }
        let mut lacking = self.sweep(index)?;
        // Git makes sure that no link lies on the way to a submodule's folder.
        lacking.extend(index.submodules().into_iter().map(|(path, _)| path));
        let lacking: Vec<_> = lacking.iter().filter_map(|path| index.get(path)).cloned().collect();
        if lacking.is_empty() {
            return Ok(false);
        }
        let scratch = GitEnv::scratch(self.repo, self.dir, &lacking)?;
        scratch
            .git(self.repo, Direction::Checkout)
            .words("checkout-index --all --force --index")
            .holding(self.busy.try_clone()?)
            .wait()?;
        index.learn(Index::read(&scratch.index_file, self.repo.object_format())?);
        Ok(true)
    }

    /// Leaves it all to git, which also fetches in one go what a partial clone lacks.
    fn read_tree(&self, commit: Oid) -> Result<Index> {
        let (env, format) = (self.env, commit.object_format());
        let old = Index::from(&Index::open_found(&env.index_file, format)?);
        self.sweep(&old)?;
        remove(&env.index_file.with_extension("lock"))?;
        env.git(self.repo, Direction::Checkout)
            .words("read-tree --reset -u --no-recurse-submodules")
            .args([commit.to_string()])
            .holding(self.busy.try_clone()?)
            .wait()?;
        let index = Index::read(&env.index_file, format)?;
        if old.entries().is_empty() {
            return Ok(index);
        }
        if self.dir.state.attributes_changed || attribute_files(&old) != attribute_files(&index) {
            // Git leaves a file whose blob is the same, though it may be due other line endings.
            remove(&env.index_file)?;
            return self.read_tree(commit);
        }
        let is_gone = |path: &Path| !index.get(path).is_some_and(Entry::is_submodule);
        if old.submodules().iter().any(|(path, _)| is_gone(path)) {
            // Git leaves the files of a submodule that is gone.
            return self.read_tree(commit);
        }
        Ok(index)
    }

    /// Removes all that is not as git wrote it, and returns the tracked files that then lack.
    fn sweep(&self, index: &Index) -> Result<Vec<PathBuf>> {
        let scan = Scan::of(self.env.root, index, self.spared, Pathspec::ALL)?;
        let mut spoilt: Vec<_> = scan.touched.iter().map(Entry::path).collect();
        if self.dir.state.moved && !scan.targets.is_empty() {
            // Cargo does not notice that `CARGO_MANIFEST_DIR` changed. New times on the sources
            // rebuild the project's own crates and leave their dependencies warm.
            let sources = index.entries().iter().filter(|entry| entry.ends_with(".rs"));
            spoilt.extend(sources.map(Entry::path));
        }
        let nested = index.submodules().into_iter().map(|(path, _)| path.join(".git"));
        let strays = scan.strays.into_iter().chain(scan.strays_in_target).chain(nested);
        let builds = scan.targets.into_iter().filter(|_| !self.keeps_builds);
        for path in strays.chain(builds).chain(spoilt.iter().cloned()) {
            remove_beneath(self.env.root, &path)?;
        }
        spoilt.extend(scan.missing);
        Ok(spoilt)
    }

    fn fill_submodules(&self, index: &Index) -> Result<()> {
        let mut submodules = index.submodules().into_iter();
        submodules.try_for_each(|(path, commit)| self.fill_submodule(&path, commit))
    }

    /// Fills a submodule's folder from the user's copy, with plain files and no `.git`.
    fn fill_submodule(&self, path: &Path, commit: Oid) -> Result<()> {
        let (root, theirs) = (self.env.root.join(path), self.env.source.top.join(path));
        let source = if theirs.join(".git").exists() { Location::discover(&theirs)? } else { None };
        let Some(source) = source else {
            // It is as empty as the user's.
            remove(&root)?;
            return Ok(fs::create_dir_all(&root)?);
        };
        fs::create_dir_all(&root)?;
        let index_file = submodule_index(self.dir, &theirs);
        let env = GitEnv { source: &source, root: &root, git_dir: &source.git_dir, index_file };
        let inner = Reset { env: &env, spared: &BTreeSet::new(), ..*self };
        inner.read_tree(commit).and_then(|index| inner.fill_submodules(&index)).map_err(|error| {
            Error::Unavailable(format!(
                "cannot fill the submodule {}: {error}; run `git submodule update --recursive`",
                path.display()
            ))
        })
    }
}

/// The index of what was checked out in `dir` from the user's submodule at `theirs`.
pub fn submodule_index(dir: &WorktreeDir, theirs: &Path) -> PathBuf {
    let key = hex::encode(&Sha256::digest(theirs.as_os_str().as_bytes())[..8]);
    dir.git_dir.join(format!("submodule-{key}"))
}

fn wait_for_orphan(dir: &WorktreeDir) -> Result<File> {
    let path = dir.git_dir.join("deepwork.busy");
    let busy = File::options().write(true).create(true).truncate(false).open(path)?;
    let start = Instant::now();
    while matches!(busy.try_lock(), Err(fs::TryLockError::WouldBlock)) {
        if start.elapsed() > ORPHAN_LIMIT {
            return Err(Error::Unavailable(format!(
                "a `git` of an earlier run still writes {}; end it and resume",
                dir.root.display()
            )));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(busy)
}

/// Waits until the file system's clock has passed the checkout. From then on any write gives
/// a file a change time that the index does not have, so a scan never needs to read content.
fn wait_for_tick(dir: &WorktreeDir, mut probe: &File) -> Result<()> {
    let Ok(index) = dir.index_file().metadata() else { return Ok(()) };
    if dir.root.metadata()?.dev() != index.dev() {
        // That file system's clock may be the coarser one.
        wait_for_next_tick(&dir.root)?;
    }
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
