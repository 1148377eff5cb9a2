//! What set-up and Cargo left in a trusted checkout, from which every other worktree starts.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use git2::{ObjectType, Tree};

use super::idle::Pool;
use crate::Result;
use crate::disk::{Image, Renaming, remove};
use crate::git::repo::Repo;
use crate::git::worktree::{
    Pathspec, Seed, SetupOutput, WorktreeDir, WorktreeKind, artifacts, index_at, is_movable, renew,
};
use crate::sync::lock;

/// The trusted checkouts that have been given back. No process runs in one again.
#[derive(Default)]
pub struct TrustedBases {
    /// Where they go with their last handle, which cannot wait for the disk.
    pub returned: Arc<Pool>,
    /// Oldest first. An older one stays, since a worktree may still be copying it.
    frozen: Mutex<Vec<(WorktreeDir, Arc<TrustedBase>)>>,
}

pub struct TrustedBase {
    /// Its worktree's.
    pub name: String,
    root: PathBuf,
    prepared: Option<SetupOutput>,
    /// The files of `prepared` that other commits can use.
    made: Vec<Image>,
    /// Cargo's `target` folders.
    builds: Vec<Image>,
}

impl TrustedBases {
    /// The base that the last trusted checkout left, if there has been one.
    pub fn latest(&self, repo: &Repo) -> Result<Option<Arc<TrustedBase>>> {
        let mut frozen = lock(&self.frozen);
        for mut dir in self.returned.take_all() {
            match freeze(repo, &mut dir) {
                Ok(base) => frozen.push((dir, Arc::new(base))),
                Err(error) => return dir.remove().and(Err(error)),
            }
        }
        Ok(frozen.last().map(|(_, base)| Arc::clone(base)))
    }

    pub fn take_all(&self) -> Vec<WorktreeDir> {
        let frozen = std::mem::take(&mut *lock(&self.frozen));
        frozen.into_iter().map(|(dir, _)| dir).chain(self.returned.take_all()).collect()
    }
}

/// Only what a reset keeps is taken: other output could stand in for a commit's own code.
fn freeze(repo: &Repo, dir: &mut WorktreeDir) -> Result<TrustedBase> {
    let commit = repo.lookup(&dir.state.commit)?;
    renew(repo, dir, &commit)?;
    let index = index_at(repo, dir, &commit.tree()?)?;
    let targets = dir.scan(repo, &index, Pathspec::ALL)?.targets;
    // Cargo links them again when it builds.
    for target in &targets {
        artifacts(&dir.root.join(target))?.iter().try_for_each(|path| remove(path))?;
    }
    let prepared = dir.state.prepared.clone();
    let image = |path: &PathBuf| Image::of(&dir.root, path);
    // A set-up that builds must run for each commit, and the installed packages speed it up.
    let made = prepared.iter().flat_map(|prepared| {
        prepared.paths().filter(|path| !prepared.builds || is_movable(&dir.root, path))
    });
    Ok(TrustedBase {
        name: dir.name.clone(),
        root: dir.root.clone(),
        made: made.map(image).collect::<Result<_, _>>()?,
        builds: targets.iter().map(image).collect::<Result<_, _>>()?,
        prepared,
    })
}

impl TrustedBase {
    /// What `dir` gets for `tree`. Its tracked files must all be younger than this base, or
    /// Cargo would take the base's build for theirs.
    pub fn seed(&self, dir: &WorktreeDir, tree: &Tree) -> Seed<'_> {
        let is_checker = dir.state.kind == WorktreeKind::Pooled;
        let renaming = Renaming::new(&self.name, &dir.name).filter(|_| is_checker);
        let prepared = self.prepared.as_ref().filter(|prepared| {
            (renaming.is_some() || prepared.is_movable(&self.root))
                && prepared.paths().all(|path| has_room(tree, path))
        });
        let builds = self.builds.iter().filter(|target| {
            has_room(tree, target.path())
                && tree.get_path(&target.path().with_file_name("Cargo.toml")).is_ok()
        });
        let made = self.made.iter().filter(|_| prepared.is_some());
        let prepared = prepared.filter(|prepared| !prepared.builds);
        Seed { prepared, images: builds.chain(made).collect(), renaming }
    }
}

/// Whether `tree` has nothing at `path`, and only folders on the way there.
fn has_room(tree: &Tree, path: &Path) -> bool {
    let is_passable = |folder| {
        tree.get_path(folder).ok().is_none_or(|entry| entry.kind() == Some(ObjectType::Tree))
    };
    tree.get_path(path).is_err() && path.ancestors().skip(1).all(is_passable)
}
