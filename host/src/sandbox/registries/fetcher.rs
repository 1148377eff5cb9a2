//! How the host downloads with the user's tokens, and the files that it does so among.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// A package manager that can download without running anything of a project or a package.
pub struct Fetcher {
    pub name: &'static str,
    /// How the names of its variables and of its files in the home begin.
    pub settings: &'static [&'static str],
    pub manifest: &'static str,
    /// A folder below the top that has one of these is a project of its own.
    pub locks: &'static [&'static str],
    /// What it gets to see of a worktree's files. Its settings come from the user's own commit.
    pub stage: fn(worktree: &Files, users: &Files) -> Files,
    pub command: fn(folder: &Path, users: &Files) -> Vec<String>,
    /// Fetches what the user's own commit names, if their set-up would leave none of it in a cache.
    pub for_baseline: Option<fn() -> Vec<String>>,
    /// Has it use what is in its cache without asking the registry.
    pub from_cache: (&'static str, &'static str),
}

impl Fetcher {
    pub fn projects(&self, staged: &Files) -> BTreeSet<PathBuf> {
        let locked = staged.named(self.locks).map(|(lock, _)| lock.with_file_name(""));
        let folders = locked.chain([PathBuf::new()]);
        folders.filter(|folder| staged.get(folder.join(self.manifest)).is_some()).collect()
    }
}

/// Texts by their paths from the top.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files(pub BTreeMap<PathBuf, String>);

impl Files {
    pub fn get(&self, path: impl AsRef<Path>) -> Option<&str> {
        self.0.get(path.as_ref()).map(|text| text.trim_start_matches('\u{feff}'))
    }

    /// Those that have one of these names, in any folder.
    pub fn named<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = (PathBuf, String)> + 'a {
        let found = self.0.keys().filter(|path| names.iter().any(|name| path.ends_with(name)));
        found.filter_map(|path| Some((path.clone(), self.get(path)?.to_owned())))
    }

    pub fn has_any(&self, paths: &[&str]) -> bool {
        paths.iter().any(|path| self.get(path).is_some())
    }

    /// What decides the downloads of the project in `folder`.
    pub fn inputs(&self, folder: &Path) -> impl Iterator<Item = (&PathBuf, &String)> {
        self.0.iter().filter(move |(path, text)| path.starts_with(folder) && !text.is_empty())
    }

    pub fn write_to(&self, folder: &Path) -> std::io::Result<()> {
        self.0.iter().try_for_each(|(path, text)| {
            fs::create_dir_all(folder.join(path).with_file_name(""))?;
            fs::write(folder.join(path), text)
        })
    }
}
