//! Worktrees that nobody uses, kept for whoever needs one next.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use git2::Oid;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::slot::Slot;
use crate::sync::lock;

/// A first checkout may also have fetched files, which no later one has to.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub(super) struct Pool {
    idle: Mutex<Vec<Slot>>,
    /// A permit for each idle worktree that nobody has a claim on.
    unclaimed: Arc<Semaphore>,
    /// How long the last new worktree took to make.
    cost: Mutex<Duration>,
}

/// The right to one of a pool's idle worktrees. Dropping it gives that up.
pub(super) struct Claim(OwnedSemaphorePermit);

impl Default for Pool {
    fn default() -> Self {
        let unclaimed = Arc::new(Semaphore::new(0));
        Self { idle: Mutex::default(), unclaimed, cost: Mutex::default() }
    }
}

impl Pool {
    pub fn claim_now(&self) -> Option<Claim> {
        Arc::clone(&self.unclaimed).try_acquire_owned().ok().map(Claim)
    }

    /// Waits for a worktree to come back, for as long as a new one would take to make and to
    /// remove. A short rush then leaves no more of them, each with its own copy of the base.
    pub async fn claim_soon(&self) -> Option<Claim> {
        let patience = LONGEST_WAIT.min(*lock(&self.cost) * 2);
        let returned = Arc::clone(&self.unclaimed).acquire_owned();
        tokio::time::timeout(patience, returned).await.ok()?.ok().map(Claim)
    }

    pub fn note_cost(&self, cost: Duration) {
        *lock(&self.cost) = cost;
    }

    /// The worktree that is at `commit` already, or else the one that was used last.
    pub fn take(&self, claim: Claim, commit: Oid) -> Option<Slot> {
        claim.0.forget();
        let (mut idle, commit) = (lock(&self.idle), commit.to_string());
        let exact = idle.iter().rposition(|slot| slot.record.commit == commit);
        let position = exact.or(idle.len().checked_sub(1))?;
        Some(idle.remove(position))
    }

    pub fn put(&self, slot: Slot) {
        lock(&self.idle).push(slot);
        self.unclaimed.add_permits(1);
    }

    pub fn take_all(&self) -> Vec<Slot> {
        let idle = std::mem::take(&mut *lock(&self.idle));
        self.unclaimed.forget_permits(idle.len());
        idle
    }
}
