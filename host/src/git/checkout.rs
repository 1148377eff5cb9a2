//! The worktrees that this process has in use, and the two pools of those that it could reuse.

use std::collections::HashMap;
use std::fmt;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Instant;

use git2::Commit;

use super::base::{Base, Bases, Seed};
use super::named::Named;
use super::pool::{Claim, Pool};
use super::refs::BranchName;
use super::session::Session;
use super::slot::{FOLDER, Purpose, Slot, pooled_name};
use crate::sandbox::{Caches, Lease};
use crate::sync::lock;
use crate::{Error, Result};

/// A worktree in use. Once it has no branch, it goes to its pool with its last handle.
pub(crate) struct Checkout {
    root: PathBuf,
    git_dir: PathBuf,
    slot: Mutex<Option<Slot>>,
    pool: Arc<Pool>,
    caches: Mutex<Caches>,
}

/// Whose code runs in a checkout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    /// The user's own. What it leaves becomes the base.
    Trusted,
    /// Anyone's. What it leaves is thrown away.
    Untrusted,
}

/// Tickets and checkers never trade worktrees, so no check runs where an agent has worked.
#[derive(Default)]
pub(super) struct Worktrees {
    pub checkers: Arc<Pool>,
    pub bases: Bases,
    tickets: Arc<Pool>,
    by_branch: Mutex<HashMap<String, Arc<Seat>>>,
}

/// Holds a branch's worktree while it is open, and keeps two calls from making it at once.
type Seat = Mutex<Option<Arc<Checkout>>>;

impl Checkout {
    fn new(slot: Slot, pool: &Arc<Pool>, trust: Trust) -> Arc<Self> {
        let caches = match trust {
            Trust::Trusted => Caches::Trusted,
            Trust::Untrusted => Caches::Layer(Arc::clone(&slot.layer)),
        };
        let (root, git_dir) = (slot.root.clone(), slot.git_dir.clone());
        Arc::new(Self {
            root,
            git_dir,
            slot: Mutex::new(Some(slot)),
            pool: Arc::clone(pool),
            caches: Mutex::new(caches),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// Keeps its later processes from the trusted caches and the user's tokens.
    pub(super) fn distrust(&self) -> Result<()> {
        let layer = self.with(|slot| Ok(Arc::clone(&slot.layer)))?;
        let mut caches = lock(&self.caches);
        if let Caches::Trusted = *caches {
            layer.discard()?;
            *caches = Caches::Base(layer);
        }
        Ok(())
    }

    /// Does `work` with the worktree to itself.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Slot) -> Result<T>) -> Result<T> {
        match lock(&self.slot).as_mut() {
            Some(slot) if slot.root == self.root => work(slot),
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
        if let Some(slot) = lock(&self.slot).take().filter(|slot| slot.branch().is_none()) {
            self.pool.put(slot);
        }
    }
}

impl Worktrees {
    /// Removes every idle worktree.
    pub fn drain(&self) -> Result<()> {
        let idle = [self.checkers.take_all(), self.tickets.take_all(), self.bases.take_all()];
        let idle = idle.into_iter().flatten();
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
    pub fn clean_checkout(
        &self,
        commit: &Commit,
        claim: Option<Claim>,
        trust: Trust,
    ) -> Result<Arc<Checkout>> {
        let (worktrees, base) = (&self.shared.worktrees, self.base()?);
        let (base, start) = (base.as_deref(), Instant::now());
        let slot = match self.used_checker(commit, claim, base)? {
            Some(used) => self.seeded(used, commit, base)?,
            None => {
                let new =
                    Slot::create(self.location(), &pooled_name()?, Purpose::Pooled, commit.id())?;
                let new = self.seeded(new, commit, base)?;
                worktrees.checkers.note_cost(start.elapsed());
                new
            }
        };
        let pool = match trust {
            Trust::Trusted => &worktrees.bases.returned,
            Trust::Untrusted => &worktrees.checkers,
        };
        Ok(Checkout::new(slot, pool, trust))
    }

    /// One that is older than `base` will not do: by its files' times, a build of the base
    /// would pass for a build of them.
    fn used_checker(
        &self,
        commit: &Commit,
        claim: Option<Claim>,
        base: Option<&Base>,
    ) -> Result<Option<Slot>> {
        let pool = &self.shared.worktrees.checkers;
        let Some(mut slot) = claim.and_then(|claim| pool.take(claim, commit.id())) else {
            return Ok(None);
        };
        if slot.base.as_ref() != base.map(|base| &base.name) {
            return slot.remove().map(|()| None);
        }
        slot.record.named = Named::default();
        Ok(Some(slot))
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
        let slot = match self.left_over(branch, purpose)? {
            Some(mut slot) if slot.record.settled => {
                slot.write_pointers()?;
                slot.restore_link()?;
                if slot.takeover_of_run().is_none() {
                    self.settle_arrival(&mut slot, tip.id())?;
                }
                // The index of the run's worktree moves ahead of its branch, and people stage there.
                if purpose != Purpose::Run || !slot.index_file().exists() {
                    self.sync_index(&mut slot, tip.id())?;
                }
                slot
            }
            // Its builds may be half copied, and its files older than the base.
            Some(mut slot) => {
                slot.record.purpose = purpose;
                self.seeded(slot, &tip, None)?
            }
            None => self.new_worktree(branch, purpose, &tip)?,
        };
        self.note_secrets(&slot)?;
        tracing::debug!("the worktree of {branch} took {} µs", start.elapsed().as_micros());
        let checkout = Checkout::new(slot, &self.shared.worktrees.tickets, Trust::Untrusted);
        Ok(Arc::clone(seat.insert(checkout)))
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
            self.recall_secrets(&slot)?;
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

    /// A ticket takes over an earlier one's builds and caches, or else starts from the base.
    fn new_worktree(&self, branch: &BranchName, purpose: Purpose, tip: &Commit) -> Result<Slot> {
        let (pool, is_ticket) = (&self.shared.worktrees.tickets, purpose == Purpose::Ticket);
        let claim = pool.claim_now().filter(|_| is_ticket);
        if let Some(mut slot) = claim.and_then(|claim| pool.take(claim, tip.id())) {
            slot.rename(branch.leaf(), purpose)?;
            return furnish(slot, |slot| self.renew(slot, tip));
        }
        let base = if is_ticket { self.base()? } else { None };
        let slot = Slot::create(self.location(), branch.leaf(), purpose, tip.id())?;
        self.seeded(slot, tip, base.as_deref())
    }

    fn seeded(&self, slot: Slot, commit: &Commit, base: Option<&Base>) -> Result<Slot> {
        furnish(slot, |slot| {
            let tree = commit.tree()?;
            slot.base = base.map(|base| base.name.clone());
            let seed = base.map_or_else(Seed::default, |base| base.seed(slot, &tree));
            self.start_afresh(slot, commit, &seed)
        })
    }
}

/// Fills a worktree that holds no work, or leaves nothing of it.
fn furnish(mut slot: Slot, fill: impl FnOnce(&mut Slot) -> Result<()>) -> Result<Slot> {
    match fill(&mut slot) {
        Ok(()) => Ok(slot),
        Err(error) => slot.remove().and(Err(error)),
    }
}
