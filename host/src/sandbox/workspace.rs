//! The folder that a process works in, and the repository around it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::caches::Lease;
use crate::{Error, Result};

/// Where a process works. All paths are absolute, and come from the host's own records.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// Its worktree, or the user's own folder.
    pub root: PathBuf,
    /// Whether it may change `root`.
    pub writable: bool,
    /// The repository's data, of which it may read the history.
    pub git: Option<GitDirs>,
    /// The user's checkout, which is hidden unless it is `root`.
    pub checkout: Option<PathBuf>,
    /// Absent in the user's own folder.
    pub lease: Option<Arc<dyn Lease>>,
}

/// Where git keeps a worktree's data.
#[derive(Clone, Debug)]
pub struct GitDirs {
    /// The worktree's own `HEAD` and index.
    pub git_dir: PathBuf,
    /// The objects and refs that all worktrees share.
    pub common_dir: PathBuf,
}

impl Workspace {
    pub(super) fn subfolder(&self, cwd: &Path) -> Result<PathBuf> {
        let wanted = self.root.join(cwd);
        let place = wanted.display();
        let folder = wanted.canonicalize().ok().filter(|folder| folder.is_dir());
        let folder = folder
            .ok_or_else(|| Error::NotFound(format!("there is no folder {place} to run in")))?;
        if !folder.starts_with(self.root.canonicalize()?) {
            return Err(Error::Denied(format!("{place} is outside the worktree; run inside it")));
        }
        Ok(folder)
    }
}
