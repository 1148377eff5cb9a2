//! Tells which files of a folder were touched between two moments, with or without git.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::files::Files;

/// The inode, size and change time of every file in a folder.
pub struct Listing(HashMap<OsString, (u64, u64, i64, i64)>);

impl Listing {
    pub(super) fn of(files: &Files) -> Self {
        let states = files.walk(Path::new(".")).filter_map(|(path, entry)| {
            let stat = entry.metadata().ok()?;
            Some((
                path.into_os_string(),
                (stat.ino(), stat.size(), stat.ctime(), stat.ctime_nsec()),
            ))
        });
        Self(states.collect())
    }

    pub(super) fn changed_since(&self, before: &Self) -> Vec<String> {
        let paths = self.0.keys().chain(before.0.keys());
        let changed: BTreeSet<_> =
            paths.filter(|&path| self.0.get(path) != before.0.get(path)).map(Path::new).collect();
        changed.into_iter().map(|path| path.display().to_string()).collect()
    }
}
