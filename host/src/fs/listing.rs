//! Tells which files of a folder were touched between two moments, with or without git.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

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

    pub(super) fn changed_since(self, mut before: Self) -> Vec<String> {
        let written = self.0.into_iter().filter(|(path, now)| before.0.remove(path) != Some(*now));
        let mut changed: BTreeSet<_> = written.map(|(path, _)| PathBuf::from(path)).collect();
        changed.extend(before.0.into_keys().map(PathBuf::from));
        changed.into_iter().map(|path| path.display().to_string()).collect()
    }
}
