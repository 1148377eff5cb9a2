//! A worktree on disk: its folder, and its git directory.
//!
//! The git directory is the host's record, which no confined process can write. It is laid
//! out here rather than by `git worktree add`, so that it appears whole or not at all, costs
//! no process, and touches no shared file.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::{Commit, Oid};

use super::card_files::CardFiles;
use super::index::{CachedIndex, Index};
use super::place;
use super::scan::{Pathspec, Scan};
use super::setup::SetupOutput;
use super::state::{WorktreeKind, WorktreeState};
use super::takeover;
use super::user_checkout::UserCheckout;
use crate::disk::{self, Mirror, remove, unlock};
use crate::git::repo::{Location, OwnBranch, Repo, STATE_FILE, WorktreeRefs, path_line, refs};
use crate::sandbox::{GIT_STAND_IN, Layer, ShadowTree, lead_to, leads_to};
use crate::{Error, Result};

/// Every process that uses the worktree holds a shared lock on this file.
const LEASE: &str = "deepwork.lease";

/// A worktree's folder, and the shadow tree that holds it.
type Place = (PathBuf, Option<ShadowTree>);

pub struct WorktreeDir {
    pub name: String,
    pub root: PathBuf,
    /// Holds `root`, unless that is still in the user's checkout.
    shadow: Option<ShadowTree>,
    pub git_dir: PathBuf,
    pub state: WorktreeState,
    /// The tree of the last snapshot since the last reset.
    pub snapshot: Option<Oid>,
    /// The files that git would not store at the last look, and why.
    pub refused: RefCell<BTreeMap<PathBuf, String>>,
    pub cached_index: RefCell<Option<CachedIndex>>,
    pub layer: Arc<Layer>,
    /// Holds those of its secrets. Not in `git_dir`, which its processes read.
    pub fingerprints: PathBuf,
    /// The name of the base that it was made from.
    pub base: Option<String>,
    /// Knows its copy of that base.
    pub mirror: Mirror,
    pub user: Arc<UserCheckout>,
    lease: File,
}

impl WorktreeDir {
    /// Registers a worktree. Its files are still to be checked out.
    pub fn create(
        user: &Arc<UserCheckout>,
        name: &str,
        kind: WorktreeKind,
        commit: Oid,
    ) -> Result<Self> {
        let location = &user.location;
        let home = place::home(location, name)?;
        let git_dir = location.common_dir.join("worktrees").join(name);
        fs::create_dir_all(location.data_dir())?;
        fs::create_dir_all(location.common_dir.join("worktrees"))?;
        let draft = tempfile::tempdir_in(location.data_dir())?;
        let lease = File::create(draft.path().join(LEASE))?;
        lease.lock_shared()?;
        let layer = Some(format!("{:016x}", getrandom::u64().map_err(anyhow::Error::new)?));
        let state = WorktreeState { kind, commit: commit.into(), layer, ..Default::default() };
        let mut dir =
            Self::new(user, name, (home.root(), Some(home)), draft.path().into(), state, lease);
        fs::write(dir.git_dir.join("commondir"), "../..\n")?;
        dir.write_pointers()?;
        dir.save()?;
        fs::rename(&dir.git_dir, &git_dir).map_err(|error| {
            Error::Conflict(format!("cannot register the worktree {}: {error}", git_dir.display()))
        })?;
        dir.git_dir = git_dir;
        Ok(dir)
    }

    /// The worktree of this name, if deepwork made one.
    pub fn open(user: &Arc<UserCheckout>, name: &str) -> Result<Option<Self>> {
        Self::load(user, name, |lease| lease.lock_shared().is_ok())
    }

    /// Like [`Self::open`], but only if no process uses it. None can until it is dropped.
    pub fn seize(user: &Arc<UserCheckout>, name: &str) -> Result<Option<Self>> {
        Self::load(user, name, |lease| lease.try_lock().is_ok())
    }

    fn load(user: &Arc<UserCheckout>, name: &str, take: fn(&File) -> bool) -> Result<Option<Self>> {
        let git_dir = user.location.common_dir.join("worktrees").join(name);
        let Some(lease) = File::open(git_dir.join(LEASE)).ok().filter(take) else {
            return Ok(None);
        };
        // Whoever held the lease before may have removed the worktree.
        let Ok(state) = fs::read(git_dir.join(STATE_FILE)) else { return Ok(None) };
        let mut state: WorktreeState = serde_json::from_slice(&state)?;
        let place = locate(&user.location, name, &git_dir, state.moved)?;
        state.settled &= place.0.is_dir();
        Ok(Some(Self::new(user, name, place, git_dir, state, lease)))
    }

    /// Registers the files at `root`, which have lost their git directory, as work on `commit`.
    pub fn adopt(
        user: &Arc<UserCheckout>,
        name: &str,
        kind: WorktreeKind,
        commit: Oid,
        root: PathBuf,
    ) -> Result<Self> {
        let created = Self::create(user, name, kind, commit)?;
        let mut dir = Self { shadow: place::shadow_of(&root), root, ..created };
        dir.write_pointers()?;
        dir.state.settled = true;
        dir.save()?;
        Ok(dir)
    }

    fn new(
        user: &Arc<UserCheckout>,
        name: &str,
        (root, shadow): Place,
        git_dir: PathBuf,
        mut state: WorktreeState,
        lease: File,
    ) -> Self {
        let layer = state.layer.get_or_insert_with(|| name.to_owned());
        Self {
            name: name.to_owned(),
            root,
            shadow,
            git_dir,
            layer: Arc::new(Layer::new(&user.location.common_dir, layer)),
            fingerprints: user.location.data_dir().join("fingerprints").join(layer),
            state,
            snapshot: None,
            refused: RefCell::default(),
            cached_index: RefCell::default(),
            base: None,
            mirror: Mirror::default(),
            user: Arc::clone(user),
            lease,
        }
    }

    pub fn branch(&self) -> Option<OwnBranch> {
        (self.state.kind != WorktreeKind::Pooled).then(|| OwnBranch::new(&self.name))
    }

    /// The branch that takes this worktree's unfinished work.
    pub fn rescue_branch(&self) -> Option<OwnBranch> {
        let is_run = self.state.kind == WorktreeKind::Run;
        self.branch().map(|branch| if is_run { branch.side("unfinished") } else { branch })
    }

    /// The tip of its branch or, if it has none, the commit that was checked out.
    pub fn head<'a>(&self, repo: &'a Repo) -> Result<Commit<'a>> {
        match self.branch() {
            Some(branch) => Ok(repo.find_commit(refs::tip(repo, &branch)?)?),
            None => repo.lookup(&self.state.commit),
        }
    }

    /// The untracked files that are no work: what set-up made and what the user includes.
    pub fn spared(&self, repo: &Repo) -> Result<BTreeSet<PathBuf>> {
        let prepared = self.state.prepared.iter().flat_map(SetupOutput::paths);
        Ok(prepared.chain(self.user.included(repo)?.paths()).cloned().collect())
    }

    /// How its files differ from `index`, the spared ones aside.
    pub fn scan(&self, repo: &Repo, index: &Index, within: Pathspec) -> Result<Scan> {
        Scan::of(&self.root, index, &self.spared(repo)?, within)
    }

    /// Why it seems that a person has taken it over.
    pub fn takeover(&self) -> Option<String> {
        takeover::sign(&self.git_dir, &self.branch().filter(|_| self.state.settled)?)
    }

    /// In a ticket's worktree the same signs come from an agent that ran unconfined.
    pub fn takeover_of_run(&self) -> Option<String> {
        (self.state.kind == WorktreeKind::Run).then(|| self.takeover()).flatten()
    }

    pub fn reason_not_to_remove(&self) -> Option<String> {
        let is_locked = self.git_dir.join("locked").exists();
        self.takeover()
            .or_else(|| is_locked.then(|| "it is locked; `git worktree unlock` frees it".into()))
    }

    pub fn refuse_for(&self, reason: Option<String>) -> Result<()> {
        let root = self.root.display();
        reason.map_or(Ok(()), |it| Err(Error::Conflict(format!("{root} is left as it is: {it}"))))
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    pub fn save(&self) -> Result<()> {
        update_file(&self.git_dir.join(STATE_FILE), &serde_json::to_vec(&self.state)?)
    }

    /// After a crash a pooled worktree is removed, whatever its record says.
    pub fn save_if_it_holds_work(&self) -> Result<()> {
        if self.state.kind == WorktreeKind::Pooled { Ok(()) } else { self.save() }
    }

    /// Writes `HEAD`, unless that is a person's by now, and the way back to the folder.
    pub fn write_pointers(&self) -> Result<()> {
        let detached = || format!("{}\n", self.state.commit);
        let head = self.branch().map_or_else(detached, |branch| branch.as_head());
        update_file(&self.git_dir.join("gitdir"), &path_line(&self.root.join(".git")))?;
        if self.takeover_of_run().is_none() {
            WorktreeRefs::of(&self.git_dir).set_head(&self.user.location, &head)?;
        }
        Ok(())
    }

    /// Puts the folder's `.git` file back, whatever has taken its place.
    pub fn restore_link(&self) -> Result<()> {
        self.shadow.iter().try_for_each(|shadow| place::claim(shadow, &self.user.location))?;
        fs::create_dir_all(&self.root)?;
        unlock(&self.root, &self.root.metadata()?)?;
        // A process that the sandbox has led elsewhere may still be running.
        if !leads_to(&self.root, &self.git_dir.join(GIT_STAND_IN)) {
            lead_to(&self.root, &self.git_dir)?;
        }
        Ok(())
    }

    /// Has relative paths lead from here to the `allowed` folders, as from the user's checkout.
    pub fn link_neighbours(&self, allowed: &[PathBuf]) -> Result<()> {
        Ok(self.shadow.iter().try_for_each(|shadow| shadow.link(allowed))?)
    }

    /// Moves it to where it belongs, with all its files, unless a person has taken it over.
    pub fn move_home(&mut self) -> Result<()> {
        let home = place::home(&self.user.location, &self.name)?;
        let is_theirs =
            self.state.kind == WorktreeKind::Run && self.reason_not_to_remove().is_some();
        if is_theirs || home.root() == self.root {
            return Ok(());
        }
        self.state.moved = true;
        if let Some(prepared) = self.state.prepared.as_mut().filter(|it| !it.is_movable(&self.root))
        {
            // No set-up has this stamp, so it runs again.
            prepared.stamp.clear();
        }
        self.save()?;
        let news =
            format!("moved the worktree {} to {}", self.root.display(), home.root().display());
        let _unswept = place::hold(&home)?;
        self.move_to(home)?;
        self.user.attic.say(&news);
        Ok(())
    }

    /// Gives the worktree another name and purpose. Its files then belong to nobody.
    pub fn rename(&mut self, name: &str, kind: WorktreeKind) -> Result<()> {
        self.state.settled = false;
        self.state.moved = true;
        self.state.named = CardFiles::default();
        self.save()?;
        let home = place::home(&self.user.location, name)?;
        let (_unswept, git_dir) = (place::hold(&home)?, self.git_dir.with_file_name(name));
        fs::rename(&self.git_dir, &git_dir)?;
        (self.name, self.git_dir, self.state.kind) = (name.to_owned(), git_dir, kind);
        self.move_to(home)
    }

    fn move_to(&mut self, home: ShadowTree) -> Result<()> {
        place::vacate(&home)?;
        place::claim(&home, &self.user.location)?;
        place::transfer(&self.root, &home.root())?;
        let old_root = std::mem::replace(&mut self.root, home.root());
        let old_shadow = self.shadow.replace(home);
        self.write_pointers()?;
        place::clear(&old_root, old_shadow.as_ref())?;
        self.restore_link()
    }

    pub fn remove(mut self) -> Result<()> {
        self.state.settled = false;
        // On a full disk this fails, and removal is what makes room.
        let _ = self.save();
        self.layer.remove()?;
        place::clear(&self.root, self.shadow.as_ref())?;
        remove(&self.fingerprints)?;
        remove(&self.git_dir)?;
        drop(self.lease);
        Ok(())
    }
}

/// Where a worktree is or, if its files are gone, where it belongs.
fn locate(location: &Location, name: &str, git_dir: &Path, has_moved: bool) -> Result<Place> {
    if let Some(root) = place::find(location, name, git_dir) {
        let shadow = place::shadow_of(&root);
        return Ok((root, shadow));
    }
    let home = place::home(location, name)?;
    // Unless a move was cut short, files there are from before another user or a container took
    // the run over, and they would undo what has landed since.
    if !has_moved && place::recorded(git_dir).is_ok_and(|root| root != home.root()) {
        place::vacate(&home)?;
    }
    Ok((home.root(), Some(home)))
}

/// Replaces a file in one step, since git may be reading it.
pub fn update_file(path: &Path, content: &[u8]) -> Result<()> {
    // Reading is much cheaper: ext4 flushes a file that is renamed over another.
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    Ok(disk::replace(path, &path.with_extension("new"), content)?)
}
