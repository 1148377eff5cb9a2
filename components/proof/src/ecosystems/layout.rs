//! Which of a project's files mean something to an ecosystem.

use crate::files::Folder;
use crate::paths::{file_name, language, parent};

/// Each entry is in lower case. It is a file's name, in which one `*` stands for any text, or it
/// ends in `/` and stands for all that lies in such a folder. A folder may come before the `*`.
#[derive(Clone, Copy)]
pub struct Layout {
    /// As [`language`] names them.
    pub languages: &'static [&'static str],
    /// They name dependencies. A folder that has one may be a package.
    pub manifests: &'static [&'static str],
    /// Each lock file, and the manifest that it is made from, as that is spelt.
    pub locks: &'static [(&'static str, &'static str)],
    /// They decide which tests run, or how.
    pub runner_config: &'static [&'static str],
    /// Tests use them.
    pub support: &'static [&'static str],
    /// Any others that tell a tool how to build the project.
    pub build: &'static [&'static str],
}

impl Layout {
    pub const EMPTY: Self = Self {
        languages: &[],
        manifests: &[],
        locks: &[],
        runner_config: &[],
        support: &[],
        build: &[],
    };

    pub fn has_source(&self, path: &str) -> bool {
        self.languages.contains(&language(path))
    }

    /// Whether it has no language of its own, and so may run the tests of any.
    pub fn runs_any(&self) -> bool {
        self.languages.is_empty()
    }

    /// If `path` is one of its manifests, the folder of that package.
    pub fn folder_of_manifest<'p>(&self, path: &'p str) -> Option<&'p str> {
        let lower = path.to_ascii_lowercase();
        let entry = self.manifests.iter().rfind(|entry| Self::lists(&[entry], &lower))?;
        Some(if entry.contains('/') { parent(parent(path)) } else { parent(path) })
    }

    pub fn has_manifest(&self, folder: &Folder) -> bool {
        let near = folder.paths().filter(|path| parent(parent(path)).is_empty());
        near.filter_map(|path| self.folder_of_manifest(path)).any(str::is_empty)
    }

    /// Whether one of `entries` stands for `path`, which is in lower case.
    pub fn lists(entries: &[&str], path: &str) -> bool {
        let name = file_name(path);
        entries.iter().any(|entry| match entry.split_once('*') {
            Some((folder, end)) if folder.ends_with('/') => {
                folder.strip_suffix('/') == Some(file_name(parent(path))) && name.ends_with(end)
            }
            Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None if entry.ends_with('/') => {
                path.match_indices(entry).any(|(at, _)| at == 0 || path[..at].ends_with('/'))
            }
            None => name == *entry,
        })
    }
}
