//! A worktree in use, which goes back to its pool with its last handle.

use std::any::Any;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::idle::Pool;
use crate::fs::Worktree;
use crate::git::repo::Location;
use crate::git::worktree::WorktreeDir;
use crate::policy::Grant;
use crate::sandbox::{Caches, GitDirs, Lease, Workspace};
use crate::sync::lock;
use crate::{Error, Result};

/// A worktree in use. Once it has no branch, it goes to its pool with its last handle.
pub struct Checkout {
    root: PathBuf,
    git_dir: PathBuf,
    pub(super) dir: Mutex<Option<WorktreeDir>>,
    pool: Arc<Pool>,
    caches: Mutex<Caches>,
}

/// Whose code runs in a checkout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// The user's own. What it leaves becomes the base.
    Trusted,
    /// Anyone's. What it leaves is thrown away.
    Untrusted,
}

impl Checkout {
    pub(super) fn new(dir: WorktreeDir, pool: &Arc<Pool>, trust: Trust) -> Arc<Self> {
        let caches = Mutex::new(match trust {
            Trust::Trusted => Caches::Trusted(Arc::clone(&dir.layer)),
            Trust::Untrusted => Caches::Layer(Arc::clone(&dir.layer)),
        });
        let (root, git_dir, pool) = (dir.root.clone(), dir.git_dir.clone(), Arc::clone(pool));
        Arc::new(Self { root, git_dir, dir: Mutex::new(Some(dir)), pool, caches })
    }

    /// The checkout behind a handle, unless that is of the user's own folder.
    pub fn of(worktree: &Worktree) -> Option<Arc<Self>> {
        (worktree.lease()?.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// A handle to it, inside the user's checkout at `location`.
    pub fn into_handle(self: Arc<Self>, location: &Location, grant: &Grant) -> Worktree {
        let git = Some(GitDirs { git_dir: self.git_dir.clone(), ..location.git_dirs() });
        let (root, checkout) = (self.root.clone(), Some(location.top.clone()));
        let folder = Workspace { root, writable: true, git, checkout, lease: Some(self) };
        Worktree::new(folder, grant.clone())
    }

    /// Keeps its later processes from the trusted caches and the user's tokens.
    pub fn distrust(&self) -> Result<()> {
        let layer = self.with(|dir| Ok(Arc::clone(&dir.layer)))?;
        let mut caches = lock(&self.caches);
        if let Caches::Trusted(_) = *caches {
            layer.discard()?;
            *caches = Caches::Base(layer);
        }
        Ok(())
    }

    /// Does `work` with the worktree to itself.
    pub fn with<T>(&self, work: impl FnOnce(&mut WorktreeDir) -> Result<T>) -> Result<T> {
        match lock(&self.dir).as_mut() {
            Some(dir) if dir.root == self.root => work(dir),
            _ => Err(Error::NotFound(format!("the worktree {} is closed", self.root.display()))),
        }
    }
}

impl Lease for Checkout {
    fn caches(&self) -> Caches {
        lock(&self.caches).clone()
    }
}

impl fmt::Debug for Checkout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Checkout").field(&self.root).finish()
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        if let Some(dir) = lock(&self.dir).take().filter(|dir| dir.branch().is_none()) {
            self.pool.put(dir);
        }
    }
}
