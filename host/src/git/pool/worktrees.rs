//! Hands out worktrees: a clean one for each check, and to each branch its own.

use std::collections::HashMap;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Instant;

use git2::Commit;

use super::base::{TrustedBase, TrustedBases};
use super::checkout::{Checkout, Trust};
use super::idle::{Pool, Reservation};
use crate::Result;
use crate::git::repo::{Location, OwnBranch, Repo, refs};
use crate::git::worktree::{
    CardFiles, Seed, UserCheckout, WorktreeDir, WorktreeKind, note_secrets, place, pooled_name,
    recall_secrets, renew, settle_arrival, start_afresh, sync_index,
};
use crate::secrets::Secrets;
use crate::sync::lock;

/// Tickets and checkers never trade worktrees, so no check runs where an agent has worked.
pub struct Worktrees {
    pub user: Arc<UserCheckout>,
    pub checkers: Arc<Pool>,
    /// The paths outside the checkout that processes may use.
    allowed: Vec<PathBuf>,
    bases: TrustedBases,
    tickets: Arc<Pool>,
    by_branch: Mutex<HashMap<String, Arc<OpenWorktree>>>,
}

/// Holds a branch's worktree while it is open, and keeps two calls from making it at once.
type OpenWorktree = Mutex<Option<Arc<Checkout>>>;

impl Worktrees {
    pub fn new(location: &Location, secrets: Secrets, allowed: Vec<PathBuf>) -> Arc<Self> {
        Arc::new(Self {
            user: UserCheckout::new(location, secrets),
            checkers: Arc::default(),
            allowed,
            bases: TrustedBases::default(),
            tickets: Arc::default(),
            by_branch: Mutex::default(),
        })
    }

    /// Removes every idle worktree.
    pub fn drain(&self) -> Result<()> {
        let idle = [self.checkers.take_all(), self.tickets.take_all(), self.bases.take_all()];
        let idle = idle.into_iter().flatten();
        // Removal mostly waits for the disk.
        let removals: Vec<_> = idle.map(|dir| std::thread::spawn(|| dir.remove())).collect();
        let ends: Vec<_> = removals.into_iter().map(JoinHandle::join).collect();
        ends.into_iter().try_for_each(|end| end.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// A checkout of `commit`: one from the checkers' pool with a `reservation`, else a new one.
    pub fn clean_checkout(
        &self,
        repo: &Repo,
        commit: &Commit,
        reservation: Option<Reservation>,
        trust: Trust,
    ) -> Result<Arc<Checkout>> {
        let base = self.bases.latest(repo)?;
        let (base, start) = (base.as_deref(), Instant::now());
        let dir = match self.used_checker(commit, reservation, base)? {
            Some(used) => seeded(repo, used, commit, base)?,
            None => {
                let (name, kind) = (pooled_name()?, WorktreeKind::Pooled);
                let new = WorktreeDir::create(&self.user, &name, kind, commit.id())?;
                let new = seeded(repo, new, commit, base)?;
                self.checkers.note_cost(start.elapsed());
                new
            }
        };
        let pool = match trust {
            Trust::Trusted => &self.bases.returned,
            Trust::Untrusted => &self.checkers,
        };
        self.hand_out(dir, pool, trust)
    }

    /// Makes a worktree in use as a new one would be. Of a base that is younger it gets nothing.
    pub fn wipe(&self, repo: &Repo, dir: &mut WorktreeDir, commit: &Commit) -> Result<()> {
        let base = self.bases.latest(repo)?.filter(|base| dir.base.as_ref() == Some(&base.name));
        let tree = commit.tree()?;
        let seed = base.as_ref().map_or_else(Seed::default, |base| base.seed(dir, &tree));
        start_afresh(repo, dir, commit, &seed)
    }

    fn hand_out(&self, dir: WorktreeDir, pool: &Arc<Pool>, trust: Trust) -> Result<Arc<Checkout>> {
        dir.link_neighbours(&self.allowed)?;
        Ok(Checkout::new(dir, pool, trust))
    }

    /// One that is older than `base` will not do: by its files' times, a build of the base
    /// would pass for a build of them.
    fn used_checker(
        &self,
        commit: &Commit,
        reservation: Option<Reservation>,
        base: Option<&TrustedBase>,
    ) -> Result<Option<WorktreeDir>> {
        let Some(mut dir) = reservation.and_then(|it| self.checkers.take(it, commit.id())) else {
            return Ok(None);
        };
        if dir.base.as_ref() != base.map(|base| &base.name) {
            return dir.remove().map(|()| None);
        }
        dir.state.named = CardFiles::default();
        Ok(Some(dir))
    }
}

/// One branch and the place of its worktree, for the length of one call.
pub struct BranchAccess<'a> {
    pub repo: &'a Repo,
    pub worktrees: &'a Worktrees,
    pub branch: &'a OwnBranch,
    pub kind: WorktreeKind,
}

impl BranchAccess<'_> {
    fn entry(&self) -> Arc<OpenWorktree> {
        let name = self.branch.leaf().to_owned();
        Arc::clone(lock(&self.worktrees.by_branch).entry(name).or_default())
    }

    /// The worktree, if this process has it open.
    pub fn if_open(&self) -> Option<Arc<Checkout>> {
        lock(&self.entry()).clone()
    }

    /// The worktree, if any process has made it.
    pub fn on_disk(&self) -> Result<Option<WorktreeDir>> {
        WorktreeDir::open(&self.worktrees.user, self.branch.leaf())
    }

    /// The worktree: as it was left, or else made now.
    pub fn open(&self) -> Result<Arc<Checkout>> {
        let Self { repo, worktrees, branch, kind } = *self;
        repo.check_fence()?;
        let start = Instant::now();
        let entry = self.entry();
        let mut entry = lock(&entry);
        let tip = repo.find_commit(refs::tip(repo, branch)?)?;
        if let Some(checkout) = &*entry {
            checkout.with(|dir| {
                let is_whole = dir.state.settled && dir.root.is_dir();
                if is_whole {
                    return Ok(());
                }
                renew(repo, dir, &tip)?;
                dir.link_neighbours(&worktrees.allowed)
            })?;
            return Ok(Arc::clone(checkout));
        }
        let mut left_over = self.left_over()?;
        left_over.as_mut().map_or(Ok(()), WorktreeDir::move_home)?;
        let dir = match left_over {
            Some(mut dir) if dir.state.settled => {
                dir.write_pointers()?;
                dir.restore_link()?;
                if dir.takeover_of_run().is_none() {
                    settle_arrival(repo, &mut dir, tip.id())?;
                }
                // The run's index moves ahead of its branch, and people stage there.
                if kind != WorktreeKind::Run || !dir.index_file().exists() {
                    sync_index(repo, &mut dir, tip.id())?;
                }
                dir
            }
            // Its builds may be half copied, and its files older than the base.
            Some(mut dir) => {
                dir.state.kind = kind;
                seeded(repo, dir, &tip, None)?
            }
            None => self.create(&tip)?,
        };
        note_secrets(&dir)?;
        tracing::debug!("the worktree of {branch} took {} µs", start.elapsed().as_micros());
        let checkout = worktrees.hand_out(dir, &worktrees.tickets, Trust::Untrusted)?;
        Ok(Arc::clone(entry.insert(checkout)))
    }

    /// Takes away the worktree, after `before` has had its say.
    pub fn close(&self, before: impl FnOnce(&WorktreeDir) -> Result<()>) -> Result<()> {
        self.repo.check_fence()?;
        let entry = self.entry();
        let mut entry = lock(&entry);
        let Some(checkout) = entry.clone() else {
            let Some(dir) = self.left_over()? else { return Ok(()) };
            before(&dir)?;
            return dir.remove();
        };
        let mut held = lock(&checkout.dir);
        if let Some(dir) = held.as_mut() {
            dir.state.settled &= dir.root.is_dir();
            before(dir)?;
        }
        *entry = None;
        match held.as_mut() {
            Some(dir) if self.kind == WorktreeKind::Ticket => {
                dir.rename(&pooled_name()?, WorktreeKind::Pooled)
            }
            _ => held.take().map_or(Ok(()), WorktreeDir::remove),
        }
    }

    /// The worktree that an earlier process left. A folder that has lost its git directory, as
    /// by `git worktree prune` after a move, may hold work and gets a new one.
    fn left_over(&self) -> Result<Option<WorktreeDir>> {
        let (repo, name) = (self.repo, self.branch.leaf());
        if let Some(dir) = self.on_disk()? {
            recall_secrets(repo, &dir)?;
            return Ok(Some(dir));
        }
        let root = place::find_unregistered(&repo.location, name);
        let Some((tip, root)) = refs::find_tip(repo, self.branch)?.zip(root) else {
            return Ok(None);
        };
        WorktreeDir::adopt(&self.worktrees.user, name, self.kind, tip, root).map(Some)
    }

    /// A ticket takes over an earlier one's builds and caches, or else starts from the base.
    fn create(&self, tip: &Commit) -> Result<WorktreeDir> {
        let Self { repo, worktrees, branch, kind } = *self;
        let (pool, is_ticket) = (&worktrees.tickets, kind == WorktreeKind::Ticket);
        let reservation = pool.reserve_now().filter(|_| is_ticket);
        if let Some(mut dir) = reservation.and_then(|it| pool.take(it, tip.id())) {
            dir.rename(branch.leaf(), kind)?;
            return fill_or_remove(dir, |dir| renew(repo, dir, tip));
        }
        let base = if is_ticket { worktrees.bases.latest(repo)? } else { None };
        let dir = WorktreeDir::create(&worktrees.user, branch.leaf(), kind, tip.id())?;
        seeded(repo, dir, tip, base.as_deref())
    }
}

fn seeded(
    repo: &Repo,
    dir: WorktreeDir,
    commit: &Commit,
    base: Option<&TrustedBase>,
) -> Result<WorktreeDir> {
    fill_or_remove(dir, |dir| {
        let tree = commit.tree()?;
        dir.base = base.map(|base| base.name.clone());
        let seed = base.map_or_else(Seed::default, |base| base.seed(dir, &tree));
        start_afresh(repo, dir, commit, &seed)
    })
}

/// Fills a worktree that holds no work, or leaves nothing of it.
fn fill_or_remove(
    mut dir: WorktreeDir,
    fill: impl FnOnce(&mut WorktreeDir) -> Result<()>,
) -> Result<WorktreeDir> {
    match fill(&mut dir) {
        Ok(()) => Ok(dir),
        Err(error) => dir.remove().and(Err(error)),
    }
}
