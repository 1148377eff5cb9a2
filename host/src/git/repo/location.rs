//! Finds the repository around a folder.
//!
//! Every board command does this, so it starts no process and opens no repository: it also
//! works in one that a run refuses.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::{GitDirs, ShadowTree, is_git_dir};
use crate::text::read_file;
use crate::{Error, Result};

/// Where the first release put its worktrees, at the top of the user's checkout.
pub const WORKTREES: &str = ".worktrees";
/// In the git directory of each worktree of deepwork's.
pub const STATE_FILE: &str = "deepwork.json";
/// A `.git` or `commondir` file holds one path.
const POINTER_LIMIT: u64 = 1 << 20;

/// Where a repository's parts are. All paths are canonical.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The top of the work tree; in a bare repository, the repository itself.
    pub top: PathBuf,
    /// The git directory of that work tree.
    pub git_dir: PathBuf,
    /// The git directory that all the repository's work trees share.
    pub common_dir: PathBuf,
}

impl Location {
    /// The repository that holds `folder`, if any does.
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        let folder = folder.canonicalize().map_err(|error| {
            Error::NotFound(format!("cannot open the folder {}: {error}", folder.display()))
        })?;
        for top in folder.ancestors() {
            let entry = top.join(".git");
            if entry.is_file() {
                return Self::at(top, follow(&entry, "gitdir:")?).map(Some);
            }
            if is_git_dir(&entry) {
                return Self::at(top, entry.canonicalize()?).map(Some);
            }
            if !top.ends_with(".git") && is_git_dir(top) {
                return Self::at(top, top.to_owned()).map(Some);
            }
        }
        Ok(None)
    }

    /// Where deepwork keeps the board and its other records.
    pub fn data_dir(&self) -> PathBuf {
        self.common_dir.join("deepwork")
    }

    /// What a process in the user's checkout needs of it.
    pub fn git_dirs(&self) -> GitDirs {
        GitDirs { git_dir: self.git_dir.clone(), common_dir: self.common_dir.clone() }
    }

    /// The git directories of all linked work trees, the user's included.
    pub(crate) fn linked_git_dirs(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = fs::read_dir(self.common_dir.join("worktrees"));
        entries.into_iter().flatten().flatten().map(|entry| entry.path())
    }

    /// The checkout behind a worktree of deepwork's, for a user who runs a command inside one.
    pub(crate) fn users_checkout(self) -> Self {
        if !is_ours(&self.git_dir) {
            return self;
        }
        let shadowed = ShadowTree::around(&self.top).map(|shadow| shadow.checkout);
        // The last is for a checkout that has moved since.
        let mut folders =
            shadowed.into_iter().chain([self.top.join(".."), self.common_dir.clone()]);
        folders.find_map(|folder| self.checkout_with(&folder)).unwrap_or(self)
    }

    /// The checkout of this repository that is `folder` or holds it.
    pub(crate) fn checkout_with(&self, folder: &Path) -> Option<Self> {
        Self::discover(folder).ok().flatten().filter(|found| found.common_dir == self.common_dir)
    }

    fn at(top: &Path, git_dir: PathBuf) -> Result<Self> {
        let pointer = git_dir.join("commondir");
        let common_dir = if pointer.is_file() { follow(&pointer, "")? } else { git_dir.clone() };
        Ok(Self { top: top.to_owned(), git_dir, common_dir })
    }
}

/// Whether deepwork made the worktree that has this git directory.
pub fn is_ours(git_dir: &Path) -> bool {
    git_dir.join(STATE_FILE).is_file()
}

/// The folder that a one-line file names after `prefix`.
fn follow(file: &Path, prefix: &str) -> Result<PathBuf> {
    let text = read_file(file, "git file", POINTER_LIMIT)?;
    let target = text.strip_prefix(prefix).map(|rest| file.with_file_name(rest.trim()));
    target.and_then(|path| path.canonicalize().ok()).ok_or_else(|| {
        Error::Invalid(format!(
            "{} does not point to a git directory; if the repository has moved, run \
             `git worktree repair` in it",
            file.display()
        ))
    })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn git(folder: &Path, words: &str) {
        let mut command = Command::new("git");
        command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").args(words.split(' ')).current_dir(folder);
        assert!(command.output().unwrap().status.success(), "git {words}");
    }

    #[test]
    fn every_work_tree_leads_to_one_common_directory() {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        git(&root, "init --object-format=sha256 main");
        git(&root.join("main"), "commit --allow-empty -m first");
        git(&root, "clone --bare main bare.git");
        git(&root.join("bare.git"), "worktree add ../linked");
        std::fs::create_dir(root.join("linked/deep")).unwrap();

        let found = |path: &str| {
            let location = Location::discover(&root.join(path)).unwrap().unwrap();
            (location.top, location.common_dir)
        };
        assert_eq!(found("main/.git/refs"), (root.join("main"), root.join("main/.git")));
        assert_eq!(found("linked/deep"), (root.join("linked"), root.join("bare.git")));
        assert_eq!(found("bare.git"), (root.join("bare.git"), root.join("bare.git")));
        assert_eq!(Location::discover(&root).unwrap(), None);

        std::fs::remove_dir_all(root.join("bare.git")).unwrap();
        let error = Location::discover(&root.join("linked")).unwrap_err();
        assert!(error.to_string().contains("git worktree repair"));
    }
}
