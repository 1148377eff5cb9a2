//! Worktrees that nobody uses, kept for whoever needs one next.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use git2::Oid;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::contract::ids::CommitId;
use crate::git::worktree::WorktreeDir;
use crate::sync::lock;

/// A first checkout may also have fetched files, which no later one has to.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub struct Pool {
    idle: Mutex<Vec<WorktreeDir>>,
    /// A permit for each idle worktree that nobody has reserved.
    unreserved: Arc<Semaphore>,
    /// How long the last new worktree took to make.
    cost: Mutex<Duration>,
}

/// The right to one of a pool's idle worktrees. Dropping it gives that up.
pub struct Reservation(OwnedSemaphorePermit);

impl Default for Pool {
    fn default() -> Self {
        let unreserved = Arc::new(Semaphore::new(0));
        Self { idle: Mutex::default(), unreserved, cost: Mutex::default() }
    }
}

impl Pool {
    pub fn reserve_now(&self) -> Option<Reservation> {
        Arc::clone(&self.unreserved).try_acquire_owned().ok().map(Reservation)
    }

    /// Waits for a worktree to come back, for as long as a new one would take to make and to
    /// remove. A short rush then leaves no more of them, each with its own copy of the base.
    pub async fn reserve_soon(&self) -> Option<Reservation> {
        let limit = LONGEST_WAIT.min(*lock(&self.cost) * 2);
        let returned = Arc::clone(&self.unreserved).acquire_owned();
        tokio::time::timeout(limit, returned).await.ok()?.ok().map(Reservation)
    }

    pub fn note_cost(&self, cost: Duration) {
        *lock(&self.cost) = cost;
    }

    /// The worktree that is at `commit` already, or else the one that was used last.
    pub fn take(&self, reservation: Reservation, commit: Oid) -> Option<WorktreeDir> {
        reservation.0.forget();
        let (mut idle, commit) = (lock(&self.idle), CommitId::from(commit));
        let exact = idle.iter().rposition(|dir| dir.state.commit == commit);
        let position = exact.or(idle.len().checked_sub(1))?;
        Some(idle.remove(position))
    }

    pub fn put(&self, dir: WorktreeDir) {
        lock(&self.idle).push(dir);
        self.unreserved.add_permits(1);
    }

    pub fn take_all(&self) -> Vec<WorktreeDir> {
        let idle = std::mem::take(&mut *lock(&self.idle));
        self.unreserved.forget_permits(idle.len());
        idle
    }
}
