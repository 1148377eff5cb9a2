//! A worktree's own copy of the trusted package caches. No other worktree sees what it writes.

use std::any::Any;
use std::fmt::Debug;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};

use super::layout::{self, Part};
use crate::disk::{self, Image, Mirror};
use crate::sync::lock;
use crate::{Error, Result};

const LAYERS: &str = "layers";

/// The use of a worktree that deepwork made. Each process there holds it until it has ended, so
/// that none writes into the next use.
pub trait Lease: Any + Debug + Send + Sync {
    /// Which package caches its processes write.
    fn caches(&self) -> Caches;
}

/// The package caches of a worktree that deepwork made.
#[derive(Clone, Debug)]
pub enum Caches {
    /// Those that last, which only the user's own commands on their own commits may write.
    Trusted,
    /// A copy of those, for an agent's commands on such a commit. It stands in for them until the
    /// run ends.
    Base(Arc<Layer>),
    /// A copy of either.
    Layer(Arc<Layer>),
}

impl Caches {
    pub(in crate::sandbox) fn layer(&self) -> Option<&Layer> {
        match self {
            Self::Trusted => None,
            Self::Base(layer) | Self::Layer(layer) => Some(layer),
        }
    }
}

/// Each of its parts is copied when a process first needs it.
#[derive(Debug)]
pub struct Layer {
    repository: PathBuf,
    name: String,
    mirror: Mutex<Mirror>,
    /// Each process holds it for reading, but for one that has the user's tokens.
    users: Arc<RwLock<()>>,
}

impl Layer {
    /// The layer `name` of the repository with this common git directory. It may exist or not.
    pub fn new(repository: &Path, name: &str) -> Self {
        let (repository, name) = (repository.to_owned(), name.to_owned());
        Self { repository, name, mirror: Mutex::default(), users: Arc::default() }
    }

    /// Undoes all that was written, before the next process starts.
    pub fn discard(&self) -> Result<()> {
        let Ok(folder) = self.folder() else { return Ok(()) };
        Ok(Part::ALL.into_iter().try_for_each(|part| disk::remove(&mark(&folder, part)))?)
    }

    /// Whether a process has started with it.
    pub(in crate::sandbox) fn is_used(&self) -> bool {
        self.folder().is_ok_and(|folder| mark(&folder, Part::Shared).exists())
    }

    /// Waits until no process with the user's tokens uses it, and keeps any from starting.
    pub(in crate::sandbox) async fn share(&self) -> OwnedRwLockReadGuard<()> {
        Arc::clone(&self.users).read_owned().await
    }

    /// Undoes all that was written, and keeps it for processes with the user's tokens.
    pub(in crate::sandbox) fn start_afresh(&self) -> Result<OwnedRwLockWriteGuard<()>> {
        let alone = Arc::clone(&self.users).try_write_owned().map_err(|_| {
            Error::Unavailable(
                "set-up cannot download while another process runs in its worktree".into(),
            )
        })?;
        self.discard().map(|()| alone)
    }

    /// Frees its disk space.
    pub fn remove(&self) -> Result<()> {
        let _no_copying = lock(&self.mirror);
        self.discard()?;
        Ok(self.folder().map_or(Ok(()), |folder| disk::remove(&folder))?)
    }

    /// The disk space that it takes.
    pub fn bytes(&self) -> u64 {
        self.folder().map_or(0, |folder| disk::usage(&folder))
    }

    /// Copies those of `parts` that it lacks. Returns its folder and all the parts that it has.
    pub(in crate::sandbox) fn fill(
        &self,
        origin: &Path,
        parts: &[Part],
        cargo_config: &str,
    ) -> Result<(PathBuf, Vec<Part>)> {
        let (mut mirror, folder) = (lock(&self.mirror), self.folder()?);
        let has = |part: &Part| mark(&folder, *part).exists();
        for &part in parts.iter().filter(|part| !has(part)) {
            mirror.restore([&Image::of(origin, part.folder())?], &folder, None)?;
            if part == Part::Sources {
                layout::prepare(&folder, cargo_config)?;
            }
            File::create(mark(&folder, part))?;
        }
        Ok((folder.canonicalize()?, Part::ALL.into_iter().filter(has).collect()))
    }

    /// Without a folder for caches no process has started, so there is no layer either.
    fn folder(&self) -> Result<PathBuf> {
        Ok(layout::folder_of(&self.repository)?.join(LAYERS).join(&self.name))
    }
}

/// The file that says a part is whole. It is on disk so that a resumed ticket keeps its caches.
fn mark(folder: &Path, part: Part) -> PathBuf {
    folder.join(part.folder()).with_extension("filled")
}
