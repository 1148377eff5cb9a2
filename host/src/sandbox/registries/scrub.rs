//! Takes tokens out of what a process that had them has written.
//!
//! An HTTP cache keeps a request's headers if the server asks it to, and a script may write a
//! token anywhere. Agents and their code read those files next.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::sandbox::environment::Surroundings;
use crate::secrets::Secrets;

/// In a set of caches. What is older than this file holds no token.
const SCRUBBED: &str = "scrubbed";

/// What is due when a process that had the tokens has ended.
pub struct Scrubber {
    /// Absent if there are none, and once it is done.
    tokens: Option<Secrets>,
    /// The set of caches that it wrote.
    caches: PathBuf,
    /// Its home, and its worktree unless that is the user's own folder.
    folders: Vec<PathBuf>,
    start: Moment,
}

impl Scrubber {
    /// For a process that writes `caches` and `home`, and starts after its private folder was made.
    pub fn new(
        tokens: &[String],
        caches: &Path,
        home: &Path,
        around: &Surroundings,
    ) -> io::Result<Self> {
        let Surroundings { workspace, scratch, .. } = around;
        let tokens = Some(Secrets::from_iter(tokens)).filter(|tokens| !tokens.is_empty());
        let worktree = workspace.lease.as_ref().map(|_| workspace.root.clone());
        let folders = worktree.into_iter().chain([home.into()]).collect();
        Ok(Self { tokens, caches: caches.into(), folders, start: changed(scratch)? })
    }

    pub fn run(&mut self) -> io::Result<()> {
        let Some(tokens) = self.tokens.take() else { return Ok(()) };
        let stamp = self.caches.join(SCRUBBED);
        scrub(&self.caches, changed(&stamp).unwrap_or_default(), &tokens)?;
        fs::write(stamp, "")?;
        self.folders.iter().try_for_each(|folder| scrub(folder, self.start, &tokens))
    }
}

/// For a process that was stopped. After a kill, the next one's covers the caches.
impl Drop for Scrubber {
    fn drop(&mut self) {
        if let Err(error) = self.run() {
            tracing::warn!("cannot take tokens out of {}: {error}", self.caches.display());
        }
    }
}

/// A time as the file system gives it: seconds and nanoseconds.
type Moment = (i64, i64);

/// When `path` last changed, which no program can set back.
fn changed(path: &Path) -> io::Result<Moment> {
    path.symlink_metadata().map(|stat| (stat.ctime(), stat.ctime_nsec()))
}

/// Overwrites each of `tokens` in the files under `folder` that have changed `since`.
fn scrub(folder: &Path, since: Moment, tokens: &Secrets) -> io::Result<()> {
    for entry in WalkDir::new(folder).into_iter().flatten() {
        let path = entry.path();
        if !entry.file_type().is_file() || !changed(path).is_ok_and(|when| when >= since) {
            continue;
        }
        // What the host cannot read, no process can.
        let Ok(file) = File::open(path) else { continue };
        let found = tokens.find(&file)?;
        if !found.is_empty() {
            let mode = file.metadata()?.permissions();
            file.set_permissions(fs::Permissions::from_mode(mode.mode() | 0o200))?;
            let writable = File::options().write(true).open(path)?;
            for (place, token) in found {
                writable.write_all_at("x".repeat(token.len()).as_bytes(), place)?;
            }
            file.set_permissions(mode)?;
        }
    }
    Ok(())
}
