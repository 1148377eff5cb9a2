//! What set-up and Cargo left in a trusted checkout, from which every other worktree starts.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use git2::{ObjectType, Tree};

use super::pool::Pool;
use super::prepared::{Prepared, artifacts, is_movable};
use super::scan::{Scan, Within, is_through_link};
use super::session::Session;
use super::slot::{Purpose, Slot};
use crate::Result;
use crate::disk::{Image, Renaming, remove};
use crate::sync::lock;

/// The trusted checkouts that have been given back. No process runs in one again.
#[derive(Default)]
pub(super) struct Bases {
    /// Where they go with their last handle, which cannot wait for the disk.
    pub returned: Arc<Pool>,
    /// Oldest first. An older one stays, since a worktree may still be copying it.
    frozen: Mutex<Vec<(Slot, Arc<Base>)>>,
}

pub(super) struct Base {
    /// Its worktree's.
    pub name: String,
    root: PathBuf,
    prepared: Option<Prepared>,
    /// The files of `prepared` that other commits can use.
    made: Vec<Image>,
    /// Cargo's `target` folders.
    builds: Vec<Image>,
}

/// As much of a base as suits one commit in one worktree. By default, nothing.
#[derive(Default)]
pub(super) struct Seed<'a> {
    pub prepared: Option<&'a Prepared>,
    images: Vec<&'a Image>,
    renaming: Option<Renaming>,
}

impl Bases {
    pub fn take_all(&self) -> Vec<Slot> {
        let frozen = std::mem::take(&mut *lock(&self.frozen));
        frozen.into_iter().map(|(slot, _)| slot).chain(self.returned.take_all()).collect()
    }
}

impl Session<'_> {
    /// The base that the last trusted checkout left, if there has been one.
    pub fn base(&self) -> Result<Option<Arc<Base>>> {
        let bases = &self.shared.worktrees.bases;
        let mut frozen = lock(&bases.frozen);
        for mut slot in bases.returned.take_all() {
            match self.freeze(&mut slot) {
                Ok(base) => frozen.push((slot, Arc::new(base))),
                Err(error) => return slot.remove().and(Err(error)),
            }
        }
        Ok(frozen.last().map(|(_, base)| Arc::clone(base)))
    }

    /// Only what a reset keeps is taken: other output could stand in for a commit's own code.
    fn freeze(&self, slot: &mut Slot) -> Result<Base> {
        let commit = self.commit(&slot.record.commit)?;
        self.renew(slot, &commit)?;
        let index = self.index_at(slot, &commit.tree()?)?;
        let targets = Scan::of(&slot.root, &index, &self.spared(slot)?, Within::ALL)?.targets;
        // Cargo links them again when it builds.
        for target in &targets {
            artifacts(&slot.root.join(target))?.iter().try_for_each(|path| remove(path))?;
        }
        let prepared = slot.record.prepared.clone();
        let image = |path: &PathBuf| Image::of(&slot.root, path);
        // A set-up that builds must run for each commit, and the installed packages speed it up.
        let made = prepared.iter().flat_map(|prepared| {
            prepared.paths().filter(|path| !prepared.builds || is_movable(&slot.root, path))
        });
        Ok(Base {
            name: slot.name.clone(),
            root: slot.root.clone(),
            made: made.map(image).collect::<Result<_, _>>()?,
            builds: targets.iter().map(image).collect::<Result<_, _>>()?,
            prepared,
        })
    }
}

impl Base {
    /// What `slot` gets for `tree`. Its tracked files must all be younger than this base, or
    /// Cargo would take the base's build for theirs.
    pub fn seed(&self, slot: &Slot, tree: &Tree) -> Seed<'_> {
        let is_checker = slot.record.purpose == Purpose::Pooled;
        let renaming = Renaming::new(&self.name, &slot.name).filter(|_| is_checker);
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

impl Seed<'_> {
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.images.iter().map(|image| image.path().to_owned())
    }

    pub fn copy_to(&self, slot: &mut Slot) -> Result<()> {
        // Where case does not count, a commit's link can be in the way under another name.
        let images = self.images.iter().filter(|image| !is_through_link(&slot.root, image.path()));
        Ok(slot.mirror.restore(images.copied(), &slot.root, self.renaming.as_ref())?)
    }
}

/// Whether `tree` has nothing at `path`, and only folders on the way there.
fn has_room(tree: &Tree, path: &Path) -> bool {
    let is_passable = |folder| {
        tree.get_path(folder).ok().is_none_or(|entry| entry.kind() == Some(ObjectType::Tree))
    };
    tree.get_path(path).is_err() && path.ancestors().skip(1).all(is_passable)
}
