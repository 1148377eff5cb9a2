//! A worktree on disk: its folder under `.worktrees/`, and its git directory.
//!
//! The git directory is the host's record, which no confined process can write. It is laid
//! out here rather than by `git worktree add`, so that it appears whole or not at all, costs
//! no process, and touches no shared file.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::{Commit, Oid};

use super::card_files::CardFiles;
use super::index::{CachedIndex, Index};
use super::scan::{Pathspec, Scan};
use super::setup::SetupOutput;
use super::state::{WorktreeKind, WorktreeState};
use super::takeover;
use super::user_checkout::UserCheckout;
use crate::disk::{self, Mirror, remove, unlock};
use crate::git::repo::{
    Location, OwnBranch, Repo, STATE_FILE, WORKTREES, WorktreeRefs, path_line, path_of, refs,
};
use crate::sandbox::{GIT_STAND_IN, Layer, lead_to, leads_to};
use crate::{Error, Result};

/// Starts the name of a worktree that has no branch. No slug holds a dot.
pub const POOLED: &str = "deepwork.pool.";
/// Every process that uses the worktree holds a shared lock on this file.
const LEASE: &str = "deepwork.lease";

pub struct WorktreeDir {
    pub name: String,
    pub root: PathBuf,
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
        let root = make_folder(location)?.join(name);
        let git_dir = location.common_dir.join("worktrees").join(name);
        fs::create_dir_all(location.data_dir())?;
        fs::create_dir_all(location.common_dir.join("worktrees"))?;
        let draft = tempfile::tempdir_in(location.data_dir())?;
        let lease = File::create(draft.path().join(LEASE))?;
        lease.lock_shared()?;
        let layer = Some(format!("{:016x}", getrandom::u64().map_err(anyhow::Error::new)?));
        let state = WorktreeState { kind, commit: commit.into(), layer, ..Default::default() };
        let mut dir = Self::new(user, name, root, draft.path().into(), state, lease);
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
        let root = find_root(&user.location, name, &git_dir);
        state.settled &= root.is_dir();
        Ok(Some(Self::new(user, name, root, git_dir, state, lease)))
    }

    fn new(
        user: &Arc<UserCheckout>,
        name: &str,
        root: PathBuf,
        git_dir: PathBuf,
        mut state: WorktreeState,
        lease: File,
    ) -> Self {
        let layer = state.layer.get_or_insert_with(|| name.to_owned());
        Self {
            name: name.to_owned(),
            root,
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
        fs::create_dir_all(&self.root)?;
        unlock(&self.root, &self.root.metadata()?)?;
        // A process that the sandbox has led elsewhere may still be running.
        if !leads_to(&self.root, &self.git_dir.join(GIT_STAND_IN)) {
            lead_to(&self.root, &self.git_dir)?;
        }
        Ok(())
    }

    /// Gives the worktree another name and purpose. Its files then belong to nobody.
    pub fn rename(&mut self, name: &str, kind: WorktreeKind) -> Result<()> {
        self.state.settled = false;
        self.state.moved = true;
        self.state.named = CardFiles::default();
        self.save()?;
        let (root, git_dir) = (self.root.with_file_name(name), self.git_dir.with_file_name(name));
        // Between the two renames the folder has no git directory, and must not be reclaimed.
        let folder = File::open(root.with_file_name(""))?;
        folder.lock_shared()?;
        fs::rename(&self.git_dir, &git_dir)?;
        (self.name, self.git_dir, self.state.kind) = (name.to_owned(), git_dir, kind);
        let old_root = std::mem::replace(&mut self.root, root);
        self.write_pointers()?;
        if old_root.exists() {
            fs::rename(old_root, &self.root)?;
        }
        self.restore_link()
    }

    pub fn remove(mut self) -> Result<()> {
        self.state.settled = false;
        // On a full disk this fails, and removal is what makes room.
        let _ = self.save();
        self.layer.remove()?;
        remove(&self.root)?;
        remove(&self.fingerprints)?;
        remove(&self.git_dir)?;
        drop(self.lease);
        Ok(())
    }
}

pub fn pooled_name() -> Result<String> {
    Ok(format!("{POOLED}{:08x}", getrandom::u32().map_err(anyhow::Error::new)?))
}

/// Under this checkout, unless the run was started from another that still has it.
///
/// The recorded path alone will not do: in a copy of a repository it leads to the original.
fn find_root(location: &Location, name: &str, git_dir: &Path) -> PathBuf {
    let folder = location.top.join(WORKTREES);
    let here = folder.canonicalize().unwrap_or(folder).join(name);
    let recorded = fs::read(git_dir.join("gitdir")).unwrap_or_default();
    let recorded = path_of(recorded.trim_ascii_end());
    match recorded.parent().filter(|root| root.is_dir() && location.around(root).is_some()) {
        Some(root) if !here.exists() => root.to_owned(),
        _ => here,
    }
}

/// Makes `.worktrees`, and hides it from `git status` in this clone.
fn make_folder(location: &Location) -> Result<PathBuf> {
    let (info, rule) = (location.common_dir.join("info"), format!("/{WORKTREES}/"));
    fs::create_dir_all(&info)?;
    let mut exclude = File::options().append(true).create(true).open(info.join("exclude"))?;
    exclude.lock()?;
    let rules = fs::read(info.join("exclude"))?;
    if !String::from_utf8_lossy(&rules).lines().any(|line| line == rule) {
        let gap = if rules.is_empty() || rules.ends_with(b"\n") { "" } else { "\n" };
        exclude.write_all(format!("{gap}{rule}\n").as_bytes())?;
    }
    // Closing would not release it while a child that is being started shares the descriptor.
    exclude.unlock()?;
    let folder = location.top.join(WORKTREES);
    fs::create_dir_all(&folder)?;
    Ok(folder.canonicalize()?)
}

/// Replaces a file in one step, since git may be reading it.
pub fn update_file(path: &Path, content: &[u8]) -> Result<()> {
    // Reading is much cheaper: ext4 flushes a file that is renamed over another.
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    Ok(disk::replace(path, &path.with_extension("new"), content)?)
}
