//! The worktrees that this process has in use, and the two pools of those that it could reuse.

use std::collections::HashMap;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Instant;

use git2::Commit;

use super::pool::{Claim, Pool};
use super::refs::BranchName;
use super::scan::remove;
use super::session::Session;
use super::slot::{FOLDER, Purpose, Slot, pooled_name};
use crate::sync::lock;
use crate::{Error, Result};

/// A worktree in use. Once it has no branch, it goes to its pool with its last handle.
pub(crate) struct Checkout {
    root: PathBuf,
    git_dir: PathBuf,
    slot: Mutex<Option<Slot>>,
    pool: Arc<Pool>,
}

/// Tickets and checkers never trade worktrees, so no check runs where an agent has worked.
#[derive(Default)]
pub(super) struct Worktrees {
    pub checkers: Arc<Pool>,
    tickets: Arc<Pool>,
    by_branch: Mutex<HashMap<String, Arc<Seat>>>,
}

/// Holds a branch's worktree while it is open, and keeps two calls from making it at once.
type Seat = Mutex<Option<Arc<Checkout>>>;

impl Checkout {
    fn new(slot: Slot, pool: &Arc<Pool>) -> Arc<Self> {
        let (root, git_dir) = (slot.root.clone(), slot.git_dir.clone());
        Arc::new(Self { root, git_dir, slot: Mutex::new(Some(slot)), pool: Arc::clone(pool) })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Does `work` with the worktree to itself.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Slot) -> Result<T>) -> Result<T> {
        match lock(&self.slot).as_mut() {
            Some(slot) if slot.root == self.root => work(slot),
            _ => Err(Error::NotFound(format!("the worktree {} is closed", self.root.display()))),
        }
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        if let Some(slot) = lock(&self.slot).take().filter(|slot| slot.branch().is_none()) {
            self.pool.put(slot);
        }
    }
}

impl Worktrees {
    /// Removes every idle worktree.
    pub fn drain(&self) -> Result<()> {
        let idle = self.checkers.take_all().into_iter().chain(self.tickets.take_all());
        // Removal mostly waits for the disk.
        let removals: Vec<_> = idle.map(|slot| std::thread::spawn(|| slot.remove())).collect();
        let ends: Vec<_> = removals.into_iter().map(JoinHandle::join).collect();
        ends.into_iter().try_for_each(|end| end.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    fn seat(&self, branch: &BranchName) -> Arc<Seat> {
        Arc::clone(lock(&self.by_branch).entry(branch.leaf().to_owned()).or_default())
    }

    /// The branch's worktree, if this process has it open.
    pub fn of(&self, branch: &BranchName) -> Option<Arc<Checkout>> {
        lock(&self.seat(branch)).clone()
    }
}

impl Session<'_> {
    /// A checkout of `commit`: one from the checkers' pool with a `claim`, else a new one.
    pub fn clean_checkout(&self, commit: &Commit, claim: Option<Claim>) -> Result<Arc<Checkout>> {
        let (pool, start) = (&self.shared.worktrees.checkers, Instant::now());
        if let Some(used) = claim.and_then(|claim| pool.take(claim, commit.id())) {
            return Ok(Checkout::new(self.furnish(used, commit)?, pool));
        }
        let new = Slot::create(self.location(), &pooled_name()?, Purpose::Pooled, commit.id())?;
        let checkout = Checkout::new(self.furnish(new, commit)?, pool);
        pool.note_cost(start.elapsed());
        Ok(checkout)
    }

    /// The branch's worktree: as it was left, or else made now.
    pub fn open_worktree(&self, branch: &BranchName, purpose: Purpose) -> Result<Arc<Checkout>> {
        (self.shared.fence)()?;
        let start = Instant::now();
        let seat = self.shared.worktrees.seat(branch);
        let mut seat = lock(&seat);
        let tip = self.repo.find_commit(self.tip(branch)?)?;
        if let Some(checkout) = &*seat {
            checkout.with(|slot| {
                let is_whole = slot.record.settled && slot.root.is_dir();
                if is_whole { Ok(()) } else { self.renew(slot, &tip) }
            })?;
            return Ok(Arc::clone(checkout));
        }
        let mut slot = match self.left_over(branch, purpose)? {
            Some(slot) => slot,
            None => self.new_slot(branch, purpose, &tip)?,
        };
        if slot.record.settled {
            slot.write_pointers()?;
            slot.restore_link()?;
            self.sync_index(&mut slot, tip.id())?;
        } else {
            slot.record.purpose = purpose;
            slot = self.furnish(slot, &tip)?;
        }
        tracing::debug!("the worktree of {branch} took {} µs", start.elapsed().as_micros());
        Ok(Arc::clone(seat.insert(Checkout::new(slot, &self.shared.worktrees.tickets))))
    }

    /// Takes away the branch's worktree, after `before` has had its say.
    pub fn close_worktree(
        &self,
        branch: &BranchName,
        purpose: Purpose,
        before: impl FnOnce(&Slot) -> Result<()>,
    ) -> Result<()> {
        (self.shared.fence)()?;
        let seat = self.shared.worktrees.seat(branch);
        let mut seat = lock(&seat);
        let Some(checkout) = seat.clone() else {
            let Some(slot) = self.left_over(branch, purpose)? else { return Ok(()) };
            before(&slot)?;
            return slot.remove();
        };
        let mut held = lock(&checkout.slot);
        if let Some(slot) = held.as_mut() {
            slot.record.settled &= slot.root.is_dir();
            before(slot)?;
        }
        *seat = None;
        match held.as_mut() {
            Some(slot) if purpose == Purpose::Ticket => {
                slot.rename(&pooled_name()?, Purpose::Pooled)
            }
            _ => held.take().map_or(Ok(()), Slot::remove),
        }
    }

    /// The worktree that an earlier process left. A folder that has lost its git directory, as
    /// by `git worktree prune` after a move, may hold work and gets a new one.
    fn left_over(&self, branch: &BranchName, purpose: Purpose) -> Result<Option<Slot>> {
        let (location, name) = (self.location(), branch.leaf());
        if let Some(slot) = Slot::open(location, name)? {
            return Ok(Some(slot));
        }
        let entries = std::fs::read_dir(location.top.join(FOLDER).join(name));
        let has_files = entries.is_ok_and(|mut entries| entries.next().is_some());
        let Some(tip) = self.find_tip(branch)?.filter(|_| has_files) else { return Ok(None) };
        let mut slot = Slot::create(location, name, purpose, tip)?;
        slot.record.settled = true;
        slot.save()?;
        Ok(Some(slot))
    }

    fn new_slot(&self, branch: &BranchName, purpose: Purpose, tip: &Commit) -> Result<Slot> {
        let pool = &self.shared.worktrees.tickets;
        let claim = pool.claim_now().filter(|_| purpose == Purpose::Ticket);
        match claim.and_then(|claim| pool.take(claim, tip.id())) {
            Some(mut slot) => slot.rename(branch.leaf(), purpose).map(|()| slot),
            None => Slot::create(self.location(), branch.leaf(), purpose, tip.id()),
        }
    }

    /// Makes a worktree that holds no work as good as new, or leaves nothing of it.
    fn furnish(&self, mut slot: Slot, commit: &Commit) -> Result<Slot> {
        match self.renew(&mut slot, commit) {
            Ok(()) => Ok(slot),
            Err(error) => slot.remove().and(Err(error)),
        }
    }

    fn renew(&self, slot: &mut Slot, commit: &Commit) -> Result<()> {
        if slot.record.moved {
            slot.record.prepared.take_if(|prepared| !prepared.is_movable(&slot.root));
            // Only an agent that ran unconfined can have left these.
            for state in ["CHERRY_PICK_HEAD", "MERGE_HEAD", "logs", "rebase-merge"] {
                remove(&slot.git_dir.join(state))?;
            }
        }
        self.reset(slot, commit)?;
        if let Some(prepared) = &slot.record.prepared
            && !prepared.is_intact(&slot.root)?
        {
            slot.record.prepared = None;
            self.reset(slot, commit)?;
        }
        Ok(())
    }
}
