//! A worktree on disk: its folder under `.worktrees/`, and its git directory.
//!
//! The git directory is the host's record, which no confined process can write. It is laid
//! out here rather than by `git worktree add`, so that it appears whole or not at all, costs
//! no process, and touches no shared file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::Oid;
use serde::{Deserialize, Serialize};

use super::Location;
use super::named::Named;
use super::prepared::Prepared;
use super::program::path_of;
use super::refs::BranchName;
use super::tracking::KnownIndex;
use crate::disk::{Mirror, remove, unlock};
use crate::sandbox::{GIT_STAND_IN, Layer, lead_to, leads_to};
use crate::{Error, Result};

pub(super) const FOLDER: &str = ".worktrees";
/// Starts the name of a worktree that has no branch. No slug holds a dot.
pub(super) const POOLED: &str = "deepwork.pool.";
const RECORD: &str = "deepwork.json";
/// Every process that uses the worktree holds a shared lock on this file.
const LEASE: &str = "deepwork.lease";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Purpose {
    Run,
    Ticket,
    Pooled,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub purpose: Purpose,
    /// The commit that the files last matched. What differs from it is someone's work.
    pub commit: String,
    /// False while the files are being replaced: then none of them is work.
    pub settled: bool,
    /// The folder had another path when its build output was made.
    pub moved: bool,
    /// The index has taken other attributes than those by which the files were written.
    #[serde(default)]
    pub attributes_changed: bool,
    pub prepared: Option<Prepared>,
    /// What the cards that are worked here name.
    #[serde(default)]
    pub named: Named,
    /// The commit whose files are being written, before the run branch moves there.
    #[serde(default)]
    pub arriving: Option<String>,
    /// Names its package caches. It outlasts a rename, because builds hold their path.
    layer: Option<String>,
}

pub(super) struct Slot {
    pub name: String,
    pub root: PathBuf,
    pub git_dir: PathBuf,
    pub record: Record,
    /// The tree of the last snapshot since the last reset.
    pub snapshot: Option<Oid>,
    /// The files that git would not store at the last look, and why.
    pub refused: RefCell<BTreeMap<PathBuf, String>>,
    pub known_index: RefCell<Option<KnownIndex>>,
    pub layer: Arc<Layer>,
    /// Holds those of its secrets. Not in `git_dir`, which its processes read.
    pub fingerprints: PathBuf,
    /// The name of the base that it was made from.
    pub base: Option<String>,
    /// Knows its copy of that base.
    pub mirror: Mirror,
    lease: File,
}

impl Slot {
    /// Registers a worktree. Its files are still to be checked out.
    pub fn create(location: &Location, name: &str, purpose: Purpose, commit: Oid) -> Result<Self> {
        let root = make_folder(location)?.join(name);
        let git_dir = location.common_dir.join("worktrees").join(name);
        fs::create_dir_all(location.data_dir())?;
        fs::create_dir_all(location.common_dir.join("worktrees"))?;
        let draft = tempfile::tempdir_in(location.data_dir())?;
        let lease = File::create(draft.path().join(LEASE))?;
        lease.lock_shared()?;
        let commit = commit.to_string();
        let record = Record {
            purpose,
            commit,
            settled: false,
            moved: false,
            attributes_changed: false,
            prepared: None,
            named: Named::default(),
            arriving: None,
            layer: Some(format!("{:016x}", getrandom::u64().map_err(anyhow::Error::new)?)),
        };
        let mut slot = Self::new(location, name, root, draft.path().into(), record, lease);
        fs::write(slot.git_dir.join("commondir"), "../..\n")?;
        slot.write_pointers()?;
        slot.save()?;
        fs::rename(&slot.git_dir, &git_dir).map_err(|error| {
            Error::Conflict(format!("cannot register the worktree {}: {error}", git_dir.display()))
        })?;
        slot.git_dir = git_dir;
        Ok(slot)
    }

    /// The worktree of this name, if deepwork made one.
    pub fn open(location: &Location, name: &str) -> Result<Option<Self>> {
        Self::load(location, name, |lease| lease.lock_shared().is_ok())
    }

    /// Like [`Self::open`], but only if no process uses it. None can until it is dropped.
    pub fn seize(location: &Location, name: &str) -> Result<Option<Self>> {
        Self::load(location, name, |lease| lease.try_lock().is_ok())
    }

    fn load(location: &Location, name: &str, take: fn(&File) -> bool) -> Result<Option<Self>> {
        let git_dir = location.common_dir.join("worktrees").join(name);
        let Some(lease) = File::open(git_dir.join(LEASE)).ok().filter(take) else {
            return Ok(None);
        };
        // Whoever held the lease before may have removed the worktree.
        let Ok(record) = fs::read(git_dir.join(RECORD)) else { return Ok(None) };
        let mut record: Record = serde_json::from_slice(&record)?;
        let root = find_root(location, name, &git_dir);
        record.settled &= root.is_dir();
        Ok(Some(Self::new(location, name, root, git_dir, record, lease)))
    }

    fn new(
        location: &Location,
        name: &str,
        root: PathBuf,
        git_dir: PathBuf,
        mut record: Record,
        lease: File,
    ) -> Self {
        let layer = record.layer.get_or_insert_with(|| name.to_owned());
        Self {
            name: name.to_owned(),
            root,
            git_dir,
            layer: Arc::new(Layer::new(&location.common_dir, layer)),
            fingerprints: location.data_dir().join("fingerprints").join(layer),
            record,
            snapshot: None,
            refused: RefCell::default(),
            known_index: RefCell::default(),
            base: None,
            mirror: Mirror::default(),
            lease,
        }
    }

    pub fn branch(&self) -> Option<BranchName> {
        (self.record.purpose != Purpose::Pooled).then(|| BranchName::new(&self.name))
    }

    /// The branch that takes this worktree's unfinished work.
    pub fn refuge(&self) -> Option<BranchName> {
        let is_run = self.record.purpose == Purpose::Run;
        self.branch().map(|branch| if is_run { branch.side("unfinished") } else { branch })
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    pub fn save(&self) -> Result<()> {
        replace(&self.git_dir.join(RECORD), &serde_json::to_vec(&self.record)?)
    }

    /// After a crash a pooled worktree is removed, whatever its record says.
    pub fn save_if_it_holds_work(&self) -> Result<()> {
        if self.record.purpose == Purpose::Pooled { Ok(()) } else { self.save() }
    }

    /// Writes `HEAD`, unless that is a person's by now, and the way from the git directory to the folder.
    pub fn write_pointers(&self) -> Result<()> {
        let detached = || format!("{}\n", self.record.commit);
        let head = self.branch().map_or_else(detached, |branch| branch.as_head());
        if self.takeover_of_run().is_none() {
            replace(&self.git_dir.join("HEAD"), head.as_bytes())?;
        }
        replace(&self.git_dir.join("gitdir"), &line("", &self.root.join(".git")))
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
    pub fn rename(&mut self, name: &str, purpose: Purpose) -> Result<()> {
        self.record.settled = false;
        self.record.moved = true;
        self.record.named = Named::default();
        self.save()?;
        let (root, git_dir) = (self.root.with_file_name(name), self.git_dir.with_file_name(name));
        // Between the two renames the folder has no git directory, and must not be reclaimed.
        let folder = File::open(root.with_file_name(""))?;
        folder.lock_shared()?;
        fs::rename(&self.git_dir, &git_dir)?;
        (self.name, self.git_dir, self.record.purpose) = (name.to_owned(), git_dir, purpose);
        let old_root = std::mem::replace(&mut self.root, root);
        self.write_pointers()?;
        if old_root.exists() {
            fs::rename(old_root, &self.root)?;
        }
        self.restore_link()
    }

    pub fn remove(mut self) -> Result<()> {
        self.record.settled = false;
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

pub(super) fn pooled_name() -> Result<String> {
    Ok(format!("{POOLED}{:08x}", getrandom::u32().map_err(anyhow::Error::new)?))
}

/// The git directories of all linked work trees, the user's included.
pub(super) fn git_dirs(location: &Location) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(location.common_dir.join("worktrees"));
    entries.into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(super) fn is_ours(git_dir: &Path) -> bool {
    git_dir.join(RECORD).is_file()
}

/// The checkout around a worktree of deepwork's, for a user who runs a command inside one.
pub(super) fn users_checkout(location: Location) -> Location {
    let around = location.top.parent().filter(|_| is_ours(&location.git_dir));
    let around = around.and_then(|folder| Location::discover(folder).ok().flatten());
    around.filter(|around| around.common_dir == location.common_dir).unwrap_or(location)
}

/// Under this checkout, unless the run was started from another that still has it.
///
/// The recorded path alone will not do: in a copy of a repository it leads to the original.
fn find_root(location: &Location, name: &str, git_dir: &Path) -> PathBuf {
    let folder = location.top.join(FOLDER);
    let here = folder.canonicalize().unwrap_or(folder).join(name);
    let recorded = fs::read(git_dir.join("gitdir")).unwrap_or_default();
    let recorded = path_of(recorded.trim_ascii_end());
    let is_in_this_repository = |root: &&Path| {
        let around = root.parent().and_then(|folder| Location::discover(folder).ok().flatten());
        around.is_some_and(|around| around.common_dir == location.common_dir)
    };
    match recorded.parent().filter(|root| root.is_dir()).filter(is_in_this_repository) {
        Some(root) if !here.exists() => root.to_owned(),
        _ => here,
    }
}

/// Makes `.worktrees`, and hides it from `git status` in this clone.
fn make_folder(location: &Location) -> Result<PathBuf> {
    let (info, rule) = (location.common_dir.join("info"), format!("/{FOLDER}/"));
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
    let folder = location.top.join(FOLDER);
    fs::create_dir_all(&folder)?;
    Ok(folder.canonicalize()?)
}

pub(super) fn line(prefix: &str, path: &Path) -> Vec<u8> {
    [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat()
}

/// Replaces a file in one step, since git may be reading it.
pub(super) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    // Reading is much cheaper: ext4 flushes a file that is renamed over another.
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let draft = path.with_extension("new");
    fs::write(&draft, content)?;
    Ok(fs::rename(draft, path)?)
}
