//! The handle to a repository.

use std::sync::Arc;

use super::session::{Fence, Session, Shared};
use super::{Location, Origin, gc, health};
use crate::Result;
use crate::audit::Trail;
use crate::policy::{Grant, Right};
use crate::sandbox::Sandbox;

/// The authority over the repository's objects. It moves no branch but a worktree's own.
#[derive(Clone)]
pub struct Repository {
    pub(super) shared: Arc<Shared>,
    pub(super) sandbox: Sandbox,
    pub(super) grant: Grant,
}

impl Repository {
    /// A handle whose hooks run in `sandbox`. Nothing is read until it is used.
    pub fn open(location: Location, sandbox: Sandbox, grant: Grant, fence: Fence) -> Self {
        Self { shared: Shared::new(location, fence, sandbox.secrets().clone()), sandbox, grant }
    }

    /// Has it say on `trail` what it sets aside.
    pub fn report_to(&self, trail: &Trail) {
        self.shared.trail.get_or_init(|| trail.clone());
    }

    /// The same repository for a child task.
    pub fn narrow(&self, grant: &Grant) -> Self {
        Self { grant: grant.clone(), ..self.clone() }
    }

    /// The user's checkout.
    pub fn location(&self) -> &Location {
        &self.shared.location
    }

    /// What the user has checked out.
    pub async fn origin(&self) -> Result<Origin> {
        match health::origin(self.location()).await {
            Ok(origin) => Ok(origin),
            // What makes `git status` fail is mostly something that the check can name.
            Err(error) => self.check().await.and(Err(error)),
        }
    }

    /// Checks that the repository can take worktrees and commits.
    pub async fn check(&self) -> Result<()> {
        self.shared.with(health::check).await
    }

    /// Removes the pooled worktrees of this process and of any that was killed.
    pub async fn close(&self) -> Result<()> {
        self.shared.settle().await;
        let shared = Arc::clone(&self.shared);
        tokio::task::spawn_blocking(move || {
            shared.worktrees.drain()?;
            gc::reclaim_pools(&shared.location)
        })
        .await?
    }

    /// Does `work` on a blocking thread if the holder has `right`.
    pub(super) async fn with<T: Send + 'static>(
        &self,
        right: Right,
        work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.grant.require(right)?;
        self.shared.with(work).await
    }
}
