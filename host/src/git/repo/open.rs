//! The open repository, and the blocking threads that work on it.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use git2::{Commit, ErrorCode, ObjectFormat, Oid};
use tokio::sync::{OnceCell, Semaphore};

use super::config::UserConfig;
use super::location::Location;
use super::program::Program;
use crate::config::worktree_stores;
use crate::contract::ids::CommitId;
use crate::sync::lock;
use crate::{Error, Result, disk};

/// Called before a ref moves. It fails once another process owns the run.
pub type Fence = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// Each has its own object cache, so this also bounds memory.
const THREAD_LIMIT: usize = 12;

/// Lends a [`Repo`] to each blocking thread, since libgit2's repository cannot be shared.
pub struct ThreadSafeRepo {
    pub location: Location,
    pub fence: Fence,
    ref_writes: Arc<Mutex<()>>,
    config: OnceCell<Arc<UserConfig>>,
    idle: Mutex<Vec<Repo>>,
    permits: Arc<Semaphore>,
}

/// libgit2's repository as one thread has it, with the user's config and the run's fence.
pub struct Repo {
    raw: git2::Repository,
    pub location: Location,
    fence: Fence,
    pub config: Arc<UserConfig>,
    /// libgit2 prunes a ref's folder on deletion, under the feet of a ref being made.
    pub(super) ref_writes: Arc<Mutex<()>>,
}

impl ThreadSafeRepo {
    pub fn new(location: Location, fence: Fence) -> Arc<Self> {
        Arc::new(Self {
            location: location.users_checkout(),
            fence,
            ref_writes: Arc::default(),
            config: OnceCell::new(),
            idle: Mutex::default(),
            permits: Arc::new(Semaphore::new(THREAD_LIMIT)),
        })
    }

    pub async fn config(&self) -> Result<&Arc<UserConfig>> {
        let load = || async { UserConfig::load(&self.location).await.map(Arc::new) };
        self.config.get_or_try_init(load).await
    }

    /// Does `work` on a blocking thread. It runs to its end even if the caller is stopped,
    /// so that no worktree is left half changed.
    pub async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Repo) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let config = Arc::clone(self.config().await?);
        let permit = Arc::clone(&self.permits).acquire_owned().await;
        let this = Arc::clone(self);
        let run = move || {
            let idle = lock(&this.idle).pop();
            let repo = idle.map_or_else(|| this.open(config), Ok)?;
            let result = work(&repo);
            lock(&this.idle).push(repo);
            result
        };
        // The permit outlasts a result that nobody waits for, such as a checkout.
        let (result, _) = tokio::task::spawn_blocking(move || (run(), permit)).await?;
        result.map_err(|error| self.explain(error))
    }

    /// Waits for the work that stopped callers have left running.
    pub async fn settle(&self) {
        drop(self.permits.acquire_many(THREAD_LIMIT as u32).await);
    }

    /// Opens the user's own checkout, so that attributes too come from no agent.
    fn open(&self, config: Arc<UserConfig>) -> Result<Repo> {
        let location = self.location.clone();
        let raw = git2::Repository::open(&location.top).map_err(|error| {
            let (top, cause) = (location.top.display(), error.message());
            Error::Unavailable(format!("cannot work in the repository {top}: {cause}"))
        })?;
        // libgit2 would load the user's index for attributes, and fail on a split or sparse one.
        raw.set_index(&mut git2::Index::new_ext(raw.object_format())?)?;
        let (fence, ref_writes) = (Arc::clone(&self.fence), Arc::clone(&self.ref_writes));
        Ok(Repo { raw, location, fence, config, ref_writes })
    }

    /// When the repository has gone or its disk is full, libgit2 mostly says that something is
    /// missing.
    fn explain(&self, error: Error) -> Error {
        let Location { top, common_dir, .. } = &self.location;
        let places = || [common_dir.clone(), top.clone()].into_iter().chain(worktree_stores());
        if !matches!(error, Error::NotFound(_) | Error::Other(_)) {
            error
        } else if !common_dir.join("HEAD").exists() {
            Error::Unavailable(format!(
                "the repository {} was renamed, moved or deleted; resume the run where it is now",
                top.display()
            ))
        } else if let Some(place) = places().find(|it| disk::is_full(it)) {
            let place = place.display();
            Error::Unavailable(format!(
                "the disk of {place} is full; free some space, and resume the run"
            ))
        } else {
            error
        }
    }
}

impl Repo {
    /// Fails once another process owns the run.
    pub fn check_fence(&self) -> Result<()> {
        (self.fence)()
    }

    /// `git` in the user's checkout, for a call that writes the index or a ref.
    pub fn git(&self) -> Program {
        Program::git(&self.location).without_hooks(self.config.hook_names())
    }

    /// The commit with this id. A component can pass any text for one.
    pub fn lookup(&self, id: &CommitId) -> Result<Commit<'_>> {
        let oid = parse_id(id).filter(|oid| oid.object_format() == self.object_format());
        let oid = oid.ok_or_else(|| Error::Invalid(format!("`{id}` is not a full commit id")))?;
        found(self.find_commit(oid))?
            .ok_or_else(|| Error::NotFound(format!("there is no commit {id}")))
    }

    /// What git writes in the place of an id for a ref that does not exist.
    pub fn zero_id(&self) -> Oid {
        if self.object_format() == ObjectFormat::Sha1 { Oid::ZERO_SHA1 } else { Oid::ZERO_SHA256 }
    }

    /// The bytes of a blob, which a partial clone has then fetched.
    pub fn size_of(&self, blob: Oid) -> Result<usize> {
        self.fetch([blob])?;
        Ok(self.odb()?.read_header(blob)?.0)
    }

    /// Has git fetch those of `blobs` that a partial clone lacks. libgit2 cannot.
    pub fn fetch(&self, blobs: impl IntoIterator<Item = Oid>) -> Result<()> {
        let objects = self.odb()?;
        let lacking = blobs.into_iter().filter(|&id| !objects.exists(id));
        let lines: String = lacking.map(|id| format!("{id}\n")).collect();
        if !lines.is_empty() {
            self.git().words("cat-file --batch-check").input(lines).wait()?;
        }
        Ok(())
    }
}

impl Deref for Repo {
    type Target = git2::Repository;

    fn deref(&self) -> &git2::Repository {
        &self.raw
    }
}

impl From<Oid> for CommitId {
    fn from(id: Oid) -> Self {
        Self(id.to_string())
    }
}

/// A full id of either hash.
pub fn parse_id(id: &str) -> Option<Oid> {
    Oid::from_bytes(&hex::decode(id).ok()?).ok()
}

/// Turns libgit2's "not found" into `None`.
pub fn found<T>(result: Result<T, git2::Error>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        other => Ok(Some(other?)),
    }
}
