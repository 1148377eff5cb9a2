//! What worktrees take from the user's checkout: untracked files that each gets a copy of, and the
//! secrets that no commit may hold.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cap_std::fs::{Dir, OpenOptions};

use super::attic::Attic;
use super::index::Index;
use crate::disk::Stamp;
use crate::git::repo::{Location, Program, Repo, WORKTREES, hooks, items, learn_secrets, path_of};
use crate::secrets::Secrets;
use crate::text::read_file;
use crate::{Error, Result};

const LIST: &str = ".worktreeinclude";
const LIST_LIMIT: u64 = 1 << 20;
const FILE_LIMIT: usize = 100_000;

pub struct UserCheckout {
    pub location: Location,
    pub secrets: Secrets,
    /// Takes what its worktrees would lose.
    pub attic: Attic,
    included: OnceLock<Included>,
}

/// The files that `.worktreeinclude` names, and those of hooks, such as husky's folder.
pub struct Included {
    top: PathBuf,
    files: BTreeMap<PathBuf, Metadata>,
}

impl UserCheckout {
    pub fn new(location: &Location, secrets: Secrets) -> Arc<Self> {
        let attic = Attic::new(location);
        Arc::new(Self { location: location.clone(), secrets, attic, included: OnceLock::new() })
    }

    /// Found once for a run, which also learns the secrets in them.
    pub fn included(&self, repo: &Repo) -> Result<&Included> {
        if let Some(included) = self.included.get() {
            return Ok(included);
        }
        let included = Included::find(repo)?;
        learn_secrets(repo, &self.secrets, included.paths())?;
        Ok(self.included.get_or_init(|| included))
    }
}

impl Included {
    fn find(repo: &Repo) -> Result<Self> {
        let location = &repo.location;
        let untracked = || Program::git(location).words("ls-files -z --others");
        let mut listing = Vec::new();
        if location.top.join(LIST).is_file() {
            // Git would take a file in another encoding for one that names nothing.
            read_file(&location.top.join(LIST), "list", LIST_LIMIT)?;
            listing.extend(untracked().args(["--ignored", "--exclude-from", LIST]).wait()?);
        }
        let of_hooks = hooks::in_checkout(repo);
        if !of_hooks.is_empty() {
            let git = untracked().env("GIT_LITERAL_PATHSPECS", "1");
            listing.extend(git.args(["--"]).args(of_hooks).wait()?);
        }
        let paths = items(&listing).map(path_of).filter(|path| !path.starts_with(WORKTREES));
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
    pub fn edited(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter_map(|(path, first)| {
            let now = self.top.join(path).metadata().ok()?;
            (Stamp::from(&now) != Stamp::from(first)).then_some(path)
        })
    }

    /// Copies the files that `root` lacks, but for those that `index` tracks.
    pub fn copy_to(&self, root: &Path, index: &Index) -> Result<()> {
        let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        for path in self.paths().filter(|path| index.get(path).is_none()) {
            let Err(error) = self.copy(&dir, path) else { continue };
            // It is there already, or the user has deleted theirs since the run began.
            if !matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) {
                let (path, root) = (path.display(), root.display());
                return Err(anyhow::anyhow!("cannot copy {path} to {root}: {error}").into());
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
