//! Tells which files of a folder were touched between two moments, with or without git.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::files::Files;

/// What any write or replacement of a file changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileState {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl From<Metadata> for FileState {
    fn from(stat: Metadata) -> Self {
        Self { inode: stat.ino(), size: stat.size(), changed: (stat.ctime(), stat.ctime_nsec()) }
    }
}

/// The state of every file in a folder.
pub struct Listing(HashMap<OsString, FileState>);

impl Listing {
    pub(super) fn of(files: &Files) -> Self {
        let mut states = HashMap::new();
        files.walk(Path::new("."), |path, entry| {
            if let Ok(stat) = entry.metadata() {
                states.insert(path.into_os_string(), stat.into());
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
