//! The files of one worktree, behind `wit/fs.wit`.
//!
//! A [`Worktree`] checks its holder's rights, and `files` keeps each path inside the folder.
//! `search`, `listing` and `attachments` build on `files`, and `litter` tells what is never work.

mod attachments;
mod files;
mod listing;
pub(crate) mod litter;
mod search;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::policy::{Grant, Right};
use crate::sandbox::{GitDirs, Lease, Workspace};
use crate::{Error, Result};
pub use attachments::Attachments;
pub use files::File;
use files::Files;
pub(crate) use files::read_regular;
pub use listing::Listing;
pub use search::Hit;

/// The authority over one folder.
#[derive(Clone)]
pub struct Worktree {
    folder: Arc<Workspace>,
    grant: Grant,
    read_only: bool,
    /// A second folder that [`Self::read`] reaches, by absolute paths.
    attachments: Option<PathBuf>,
}

impl Worktree {
    /// The folder that the user ran in.
    pub fn folder(path: &Path, git: Option<GitDirs>, grant: Grant) -> Self {
        let root = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Self::new(Workspace { root, writable: true, git, checkout: None, lease: None }, grant)
    }

    pub(crate) fn new(folder: Workspace, grant: Grant) -> Self {
        Self { folder: Arc::new(folder), grant, read_only: false, attachments: None }
    }

    /// The same folder for a child task.
    pub fn narrow(&self, grant: &Grant) -> Self {
        Self { grant: grant.clone(), ..self.clone() }
    }

    /// The same folder, in which neither the holder nor its processes can write.
    pub fn read_only(&self) -> Self {
        Self { read_only: true, ..self.clone() }
    }

    /// The same folder, for a worker whose prompt names `attachments`.
    pub fn with_attachments(&self, attachments: &Attachments) -> Self {
        Self { attachments: Some(attachments.folder().to_owned()), ..self.clone() }
    }

    /// Whether this handle came from [`Self::read_only`].
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// The holder's rights.
    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    /// The folder's canonical path.
    pub fn root(&self) -> &Path {
        &self.folder.root
    }

    /// Where a process that is started here may read and write.
    pub fn workspace(&self) -> Workspace {
        Workspace { writable: !self.read_only, ..Workspace::clone(&self.folder) }
    }

    /// Absent for the user's own folder.
    pub(crate) fn lease(&self) -> Option<&Arc<dyn Lease>> {
        self.folder.lease.as_ref()
    }

    /// Denies the call on a read-only handle.
    pub(crate) fn require_writable(&self) -> Result<()> {
        if self.read_only {
            return Err(Error::Denied("this worktree is read-only".into()));
        }
        Ok(())
    }

    /// Reads a file, or an attachment.
    pub async fn read(&self, path: &str) -> Result<File> {
        let attached = self.attachments.as_deref().and_then(|folder| {
            let name = Path::new(path).strip_prefix(folder).ok()?.to_str()?;
            Some((Self::folder(folder, None, self.grant.clone()), name))
        });
        let (worktree, path) = attached.unwrap_or_else(|| (self.clone(), path));
        worktree.reading(path, |files, path| files.read(path)).await
    }

    /// The names in a folder, sorted, with `/` after each folder's.
    pub async fn entries(&self, path: &str) -> Result<Vec<String>> {
        self.reading(path, |files, path| files.entries(path)).await
    }

    /// Up to `limit` lines under `path` that match a regular expression.
    pub async fn search(&self, pattern: &str, path: &str, limit: u32) -> Result<Vec<Hit>> {
        let pattern = pattern.to_owned();
        self.reading(path, move |files, path| search::run(files, &pattern, path, limit)).await
    }

    /// Makes a file and its folders, and returns its revision.
    pub async fn create(&self, path: &str, content: Vec<u8>) -> Result<String> {
        self.writing(path, move |files, path| files.create(path, &content)).await
    }

    /// Replaces a file that is still at `revision`, and returns its new one.
    pub async fn edit(&self, path: &str, revision: &str, content: Vec<u8>) -> Result<String> {
        let revision = revision.to_owned();
        self.writing(path, move |files, path| files.edit(path, &revision, &content)).await
    }

    /// Removes a file.
    pub async fn remove(&self, path: &str) -> Result<()> {
        self.writing(path, |files, path| files.remove(path)).await
    }

    /// The paths of all files and links, litter aside unless it is `named`.
    pub async fn files(&self, named: Vec<String>) -> Result<BTreeSet<PathBuf>> {
        self.reading("", move |files, _| Ok(files.all(&named))).await
    }

    /// The state of every file, to compare with later. It is the host's own call.
    pub async fn listing(&self) -> Result<Listing> {
        self.on_files("", |files, _| Ok(Listing::of(files))).await
    }

    /// The files that were written or removed since `before`, sorted, litter aside.
    pub async fn changed_since(&self, before: Listing) -> Result<Vec<String>> {
        self.on_files("", move |files, _| Ok(Listing::of(files).changed_since(before))).await
    }

    async fn reading<T: Send + 'static>(
        &self,
        path: &str,
        work: impl FnOnce(&Files, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.grant.require(Right::FsRead)?;
        self.on_files(path, work).await
    }

    async fn writing<T: Send + 'static>(
        &self,
        path: &str,
        work: impl FnOnce(&Files, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.grant.require(Right::FsWrite)?;
        self.require_writable()?;
        self.on_files(path, work).await
    }

    async fn on_files<T: Send + 'static>(
        &self,
        path: &str,
        work: impl FnOnce(&Files, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (folder, path) = (Arc::clone(&self.folder), path.to_owned());
        tokio::task::spawn_blocking(move || {
            // Opened for each call: a descriptor would follow a closed worktree to its next ticket.
            let common_dir = folder.git.as_ref().map(|git| &*git.common_dir);
            work(&Files::open(&folder.root, common_dir)?, &path)
        })
        .await?
    }
}

#[cfg(test)]
mod tests;
