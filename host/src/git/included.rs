//! The user's untracked files that every worktree gets a copy of, and no commit holds.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};

use super::hooks;
use super::index::Index;
use super::program::{Program, items, path_of};
use super::session::Session;
use super::slot::{self, Slot};
use crate::disk::Stamp;
use crate::text::read_file;
use crate::{Error, Result};

const LIST: &str = ".worktreeinclude";
const LIST_LIMIT: u64 = 1 << 20;
const FILE_LIMIT: usize = 100_000;

/// Those that `.worktreeinclude` names, and those of hooks, such as husky's folder.
pub(super) struct Included {
    top: PathBuf,
    files: BTreeMap<PathBuf, Metadata>,
}

impl Session<'_> {
    /// Found once for a run.
    pub fn included(&self) -> Result<&Included> {
        if let Some(included) = self.shared.included.get() {
            return Ok(included);
        }
        let included = Included::find(self)?;
        Ok(self.shared.included.get_or_init(|| included))
    }

    /// Gives the worktree its copies, and learns any secret that was filled in during the run.
    pub fn copy_included(&self, slot: &Slot, index: &Index) -> Result<()> {
        let included = self.included()?;
        included.copy_to(&slot.root, index)?;
        let mut edited = included.edited().peekable();
        if edited.peek().is_some() {
            self.learn_secrets(edited)?;
            self.note_secrets(slot)?;
        }
        Ok(())
    }
}

impl Included {
    fn find(session: &Session) -> Result<Self> {
        let location = session.location();
        let untracked = || Program::git(location).words("ls-files -z --others");
        let mut listing = Vec::new();
        if location.top.join(LIST).is_file() {
            // Git would take a file in another encoding for one that names nothing.
            read_file(&location.top.join(LIST), "list", LIST_LIMIT)?;
            listing.extend(untracked().args(["--ignored", "--exclude-from", LIST]).wait()?);
        }
        let of_hooks = hooks::find::in_checkout(session);
        if !of_hooks.is_empty() {
            let git = untracked().env("GIT_LITERAL_PATHSPECS", "1");
            listing.extend(git.args(["--"]).args(of_hooks).wait()?);
        }
        let paths = items(&listing).map(path_of).filter(|path| !path.starts_with(slot::FOLDER));
        let files: BTreeMap<_, _> = paths
            .filter_map(|path| {
                let stat = location.top.join(&path).metadata().ok().filter(Metadata::is_file)?;
                Some((path, stat))
            })
            .collect();
        if files.len() > FILE_LIMIT {
            return Err(Error::Limit(format!(
                "{LIST} names over {FILE_LIMIT} files; leave what can be installed to set-up"
            )));
        }
        session.learn_secrets(files.keys())?;
        Ok(Self { top: location.top.clone(), files })
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    /// Whether `path` is included, and the copy under `root` no longer has the user's content.
    pub fn is_stale(&self, root: &Path, path: &Path) -> bool {
        let Some(theirs) = self.files.get(path) else { return false };
        let copy = root.join(path);
        let is_alike = copy.symlink_metadata().is_ok_and(|stat| {
            stat.is_file()
                && (stat.len(), stat.permissions()) == (theirs.len(), theirs.permissions())
        });
        !is_alike || std::fs::read(copy).ok() != std::fs::read(self.top.join(path)).ok()
    }

    /// Those that the user has changed since they were found.
    fn edited(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter_map(|(path, first)| {
            let now = self.top.join(path).metadata().ok()?;
            (Stamp::from(&now) != Stamp::from(first)).then_some(path)
        })
    }

    /// Copies the files that `root` lacks, but for those that `index` tracks.
    fn copy_to(&self, root: &Path, index: &Index) -> Result<()> {
        let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        for path in self.paths().filter(|path| index.get(path).is_none()) {
            match self.copy(&dir, path) {
                // It is there already, or the user has deleted theirs since the run began.
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound
                    ) => {}
                copied => copied.map_err(|error| {
                    anyhow::anyhow!("cannot copy {} to {}: {error}", path.display(), root.display())
                })?,
            }
        }
        Ok(())
    }

    fn copy(&self, dir: &Dir, path: &Path) -> io::Result<()> {
        let mut theirs = File::open(self.top.join(path))?;
        dir.create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        let copy = dir.open_with(path, OpenOptions::new().write(true).create_new(true))?;
        let mut copy = copy.into_std();
        copy.set_permissions(theirs.metadata()?.permissions())?;
        io::copy(&mut theirs, &mut copy).map(drop)
    }
}
