//! Takes tokens out of what a process that had them has written.
//!
//! An HTTP cache keeps a request's headers if the server asks it to, and a script may write a
//! token anywhere. Agents and their code read those files next.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::Path;

use walkdir::WalkDir;

use crate::secrets::Secrets;

/// A time as the file system gives it: seconds and nanoseconds.
pub type Moment = (i64, i64);

/// When `path` last changed, which no program can set back.
pub fn changed(path: &Path) -> io::Result<Moment> {
    path.symlink_metadata().map(|stat| (stat.ctime(), stat.ctime_nsec()))
}

/// Overwrites each of `tokens` in the files under `folder` that have changed `since`.
pub fn scrub(folder: &Path, since: Moment, tokens: &Secrets) -> io::Result<()> {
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
