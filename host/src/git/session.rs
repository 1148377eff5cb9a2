//! What all handles to a repository share, and the blocking threads that work on it.

use std::sync::{Arc, Mutex, OnceLock};

use git2::{Commit, ErrorCode, Oid};
use tokio::sync::{OnceCell, Semaphore};

use super::Location;
use super::checkout::Worktrees;
use super::included::Included;
use super::program::Program;
use super::settings::Settings;
use crate::audit::Trail;
use crate::secrets::Secrets;
use crate::sync::lock;
use crate::{Error, Result, disk};

/// Called before a ref moves. It fails once another process owns the run.
pub type Fence = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// Each session has its own object cache, so this also bounds memory.
const SESSION_LIMIT: usize = 12;

pub(super) struct Shared {
    pub location: Location,
    pub fence: Fence,
    pub secrets: Secrets,
    /// Hears where a person's files have gone.
    pub trail: OnceLock<Trail>,
    pub worktrees: Worktrees,
    pub included: OnceLock<Included>,
    /// libgit2 prunes a ref's folder on deletion, under the feet of a ref being made.
    pub ref_writes: Mutex<()>,
    settings: OnceCell<Arc<Settings>>,
    idle: Mutex<Vec<git2::Repository>>,
    permits: Arc<Semaphore>,
}

/// One thread's use of the repository.
pub(super) struct Session<'a> {
    pub repo: &'a git2::Repository,
    pub shared: &'a Shared,
    pub settings: &'a Settings,
}

impl Shared {
    pub fn new(location: Location, fence: Fence, secrets: Secrets) -> Arc<Self> {
        Arc::new(Self {
            location: super::slot::users_checkout(location),
            fence,
            secrets,
            trail: OnceLock::new(),
            worktrees: Worktrees::default(),
            included: OnceLock::new(),
            ref_writes: Mutex::default(),
            settings: OnceCell::new(),
            idle: Mutex::default(),
            permits: Arc::new(Semaphore::new(SESSION_LIMIT)),
        })
    }

    pub fn say(&self, text: &str) {
        self.trail.get().inspect(|trail| trail.say(text));
    }

    pub async fn settings(&self) -> Result<&Arc<Settings>> {
        let load = || async { Settings::load(&self.location).await.map(Arc::new) };
        self.settings.get_or_try_init(load).await
    }

    /// Does `work` on a blocking thread. It runs to its end even if the caller is stopped,
    /// so that no worktree is left half changed.
    pub async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let settings = Arc::clone(self.settings().await?);
        let permit = Arc::clone(&self.permits).acquire_owned().await;
        let shared = Arc::clone(self);
        let session = move || {
            let idle = lock(&shared.idle).pop();
            let repo = idle.map_or_else(|| open(&shared.location, &settings), Ok)?;
            let result = work(&Session { repo: &repo, shared: &shared, settings: &settings });
            lock(&shared.idle).push(repo);
            result
        };
        // The permit outlasts a result that nobody waits for, such as a checkout.
        let (result, _) = tokio::task::spawn_blocking(move || (session(), permit)).await?;
        result.map_err(|error| self.explain(error))
    }

    /// When the repository has gone or its disk is full, libgit2 mostly says that something is
    /// missing.
    fn explain(&self, error: Error) -> Error {
        let Location { top, common_dir, .. } = &self.location;
        if !matches!(error, Error::NotFound(_) | Error::Other(_)) {
            error
        } else if !common_dir.join("HEAD").exists() {
            Error::Unavailable(format!(
                "the repository {} was renamed, moved or deleted; resume the run where it is now",
                top.display()
            ))
        } else if let Some(place) = [common_dir, top].into_iter().find(|it| disk::is_full(it)) {
            let place = place.display();
            Error::Unavailable(format!(
                "the disk of {place} is full; free some space, and resume the run"
            ))
        } else {
            error
        }
    }

    /// Waits for the work that stopped callers have left running.
    pub async fn settle(&self) {
        drop(self.permits.acquire_many(SESSION_LIMIT as u32).await);
    }
}

impl Session<'_> {
    pub fn location(&self) -> &Location {
        &self.shared.location
    }

    /// `git` in the user's checkout, for a call that writes the index or a ref.
    pub fn git(&self) -> Program {
        Program::git(self.location()).without_hooks(self.settings.hook_names())
    }

    /// The bytes of a blob, which a partial clone has then fetched.
    pub fn size_of(&self, blob: Oid) -> Result<usize> {
        self.fetch([blob])?;
        Ok(self.repo.odb()?.read_header(blob)?.0)
    }

    /// The commit with this full id.
    pub fn commit(&self, id: &str) -> Result<Commit<'_>> {
        let oid = Oid::from_str(id).ok().filter(|oid| oid.as_bytes().len() * 2 == id.len());
        let oid = oid.ok_or_else(|| Error::Invalid(format!("`{id}` is not a full commit id")))?;
        found(self.repo.find_commit(oid))?
            .ok_or_else(|| Error::NotFound(format!("there is no commit {id}")))
    }
}

/// Opens the user's own checkout, so that attributes too come from no agent.
fn open(location: &Location, settings: &Settings) -> Result<git2::Repository> {
    let refusal = |cause: &str| {
        let top = location.top.display();
        Error::Unavailable(format!("cannot work in the repository {top}: {cause}"))
    };
    if settings.get("extensions.refstorage") == Some("reftable") {
        return Err(refusal(
            "it keeps its refs in a reftable; convert it with `git refs migrate --ref-format=files`",
        ));
    }
    if settings.get("extensions.objectformat") == Some("sha256") {
        return Err(refusal("it uses SHA-256 object ids, and only SHA-1 is supported"));
    }
    let repo = git2::Repository::open(&location.top).map_err(|error| refusal(error.message()))?;
    // libgit2 would load the user's index for attributes, and cannot read a split or sparse one.
    repo.set_index(&mut git2::Index::new()?)?;
    Ok(repo)
}

/// Turns libgit2's "not found" into `None`.
pub(super) fn found<T>(result: Result<T, git2::Error>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        other => Ok(Some(other?)),
    }
}
