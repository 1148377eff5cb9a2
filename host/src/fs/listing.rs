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
        let mut states = HashMap::new();
        files.walk(Path::new("."), |path, entry| {
            if let Ok(stat) = entry.metadata() {
                let state = (stat.ino(), stat.size(), stat.ctime(), stat.ctime_nsec());
                states.insert(path.into_os_string(), state);
            }
        });
        Self(states)
    }

    pub(super) fn changed_since(&self, before: &Self) -> Vec<String> {
        let paths = self.0.keys().chain(before.0.keys());
        let changed: BTreeSet<_> =
            paths.filter(|&path| self.0.get(path) != before.0.get(path)).map(Path::new).collect();
        changed.into_iter().map(|path| path.display().to_string()).collect()
    }
}
