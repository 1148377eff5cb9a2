//! A worktree's own copy of the trusted package caches. No other worktree sees what it writes.

use std::any::Any;
use std::fmt::Debug;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};

use super::home::{HOME, HomeIn};
use super::layout::{self, Part, TRUSTED};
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
    /// Those that last, which only the user's own commands on their own commits may write. The
    /// layer has only the home.
    Trusted(Arc<Layer>),
    /// A copy of those, for an agent's commands on such a commit. It stands in for them until the
    /// run ends.
    Base(Arc<Layer>),
    /// A copy of either.
    Layer(Arc<Layer>),
}

impl Caches {
    pub(in crate::sandbox) fn layer(&self) -> Option<&Layer> {
        match self {
            Self::Trusted(_) => None,
            Self::Base(layer) | Self::Layer(layer) => Some(layer),
        }
    }

    /// The layer that has the worktree's home.
    pub(in crate::sandbox) fn own_layer(&self) -> &Arc<Layer> {
        let (Self::Trusted(layer) | Self::Base(layer) | Self::Layer(layer)) = self;
        layer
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

    /// Undoes all that was written in the caches, before the next process starts.
    pub fn discard(&self) -> Result<()> {
        let Ok(folder) = self.folder() else { return Ok(()) };
        Ok(Part::ALL.into_iter().try_for_each(|part| disk::remove(&mark(&folder, part)))?)
    }

    /// Undoes all that was written in the home, before the next process starts.
    pub fn clear_home(&self) -> Result<()> {
        Ok(self.folder().map_or(Ok(()), |folder| disk::remove(&mark(&folder, HOME)))?)
    }

    /// Whether set-up has put something in the home that no other worktree gets.
    pub fn home_has_installations(&self) -> bool {
        self.filled_home().is_some_and(|home| !home.has_only_downloads())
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
        self.discard().and(self.clear_home())?;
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

    /// The real path of its home, which starts with the downloads of the `baseline` or else with
    /// those that last.
    pub(in crate::sandbox) fn fill_home(&self, baseline: Option<&Self>) -> Result<PathBuf> {
        let (mut mirror, own) = (lock(&self.mirror), self.home()?);
        if self.filled_home().is_none() {
            match baseline.and_then(Self::filled_home) {
                Some(origin) => origin.copy_downloads(&own, &mut mirror)?,
                None => {
                    let (store, in_use) = self.store()?;
                    in_use.lock_shared()?;
                    store.copy_downloads(&own, &mut mirror)?;
                }
            }
            File::create(mark(&own.folder, HOME))?;
        }
        Ok(own.folder.join(HOME).canonicalize()?)
    }

    /// Makes the downloads in its home those that last.
    pub(in crate::sandbox) fn store_downloads(&self) -> Result<()> {
        let (own, (store, in_use)) = (self.home()?, self.store()?);
        let mut mirror = lock(&self.mirror).reversed(&own.folder, &store.folder);
        in_use.lock()?;
        own.copy_downloads(&store, &mut mirror)
    }

    fn home(&self) -> Result<HomeIn<'_>> {
        Ok(HomeIn { folder: self.folder()?, name: &self.name })
    }

    fn filled_home(&self) -> Option<HomeIn<'_>> {
        self.home().ok().filter(|home| mark(&home.folder, HOME).exists())
    }

    fn store(&self) -> Result<(HomeIn<'_>, File)> {
        Ok(HomeIn::store(&layout::folder_of(&self.repository)?.join(TRUSTED))?)
    }

    /// Without a folder for caches no process has started, so there is no layer either.
    fn folder(&self) -> Result<PathBuf> {
        Ok(layout::folder_of(&self.repository)?.join(LAYERS).join(&self.name))
    }
}

/// The file that says a part is whole. It is on disk so that a resumed ticket keeps its caches.
fn mark(folder: &Path, part: impl AsRef<str>) -> PathBuf {
    folder.join(part.as_ref()).with_extension("filled")
}
