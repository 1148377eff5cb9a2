//! Tells which files of a folder were touched between two moments, with or without git.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::files::Files;
use crate::disk::Stamp;

/// The state of every file in a folder.
pub struct Listing(HashMap<OsString, Stamp>);

impl Listing {
    pub(super) fn of(files: &Files) -> Self {
        let mut states = HashMap::new();
        files.walk(Path::new("."), |path, entry| {
            if let Ok(stat) = entry.metadata() {
                states.insert(path.into_os_string(), Stamp::from(&stat));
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
