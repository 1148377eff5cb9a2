//! Runs `git` on a worktree's files, without letting any of them tell it where the repository is.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::dir::WorktreeDir;
use super::index::{Entry, bare_entry};
use crate::Result;
use crate::disk::remove;
use crate::git::repo::{FILTER_FOLDER, Location, Program, Repo, items, path_of};

/// Every file is checked out, and listed in an index of the plainest format.
const WHOLE_CHECKOUT: &[&str] = &[
    "core.ignoreStat=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "index.skipHash=false",
    "index.sparse=false",
];

/// A folder of files that git reads or writes for the host.
pub struct GitEnv<'a> {
    /// The user's checkout of the same repository.
    pub source: &'a Location,
    pub root: &'a Path,
    pub git_dir: &'a Path,
    pub index_file: PathBuf,
}

/// Which way content passes through the filters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Checkout,
    Staging,
}

impl<'a> GitEnv<'a> {
    pub fn of(repo: &'a Repo, dir: &'a WorktreeDir) -> Self {
        let WorktreeDir { root, git_dir, .. } = dir;
        Self { source: &repo.location, root, git_dir, index_file: dir.index_file() }
    }

    /// The worktree under a throw-away index of `entries`. Their old modes and line endings
    /// decide how git stores them.
    pub fn scratch(repo: &'a Repo, dir: &'a WorktreeDir, entries: &[Entry]) -> Result<Self> {
        let index_file = dir.git_dir.join(format!("scratch-index-{}", std::process::id()));
        remove(&index_file)?;
        remove(&index_file.with_extension("lock"))?;
        let mut index = git2::Index::open_ext(&index_file, repo.object_format())?;
        for entry in entries {
            index.add(&bare_entry(&entry.path(), entry.id, entry.mode))?;
        }
        index.write()?;
        Ok(Self { index_file, ..Self::of(repo, dir) })
    }

    /// `git` on these files. It is told every path, so it never looks for a `.git` among them.
    pub fn git(&self, repo: &Repo, direction: Direction) -> Program {
        // To clean a file, git-lfs needs its size on disk, and reads nothing else there.
        let filters = repo.config.filters();
        let filters = filters.filter(|filter| {
            direction == Direction::Checkout || !filter.command.starts_with("git-lfs ")
        });
        Program::git(self.source)
            .without_hooks(repo.config.hook_names())
            .folder(self.root)
            .env("GIT_DIR", self.git_dir)
            .env("GIT_WORK_TREE", self.root)
            .env("GIT_INDEX_FILE", &self.index_file)
            .env(FILTER_FOLDER, &self.source.top)
            .config(WHOLE_CHECKOUT)
            .config(filters.map(|filter| filter.outside_worktree()))
    }
}

/// Those of `paths` that git's rules ignore.
pub fn check_ignore(repo: &Repo, dir: &WorktreeDir, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
    if paths.is_empty() {
        return Ok(HashSet::new());
    }
    // The dot keeps a name that starts with a colon from being read as pathspec magic.
    let output = GitEnv::of(repo, dir)
        .git(repo, Direction::Staging)
        .words("check-ignore --no-index -z --stdin")
        .paths(paths.iter().map(|path| Path::new(".").join(path)))
        .wait_allowing(1)?;
    Ok(items(&output).map(|path| path_of(path.strip_prefix(b"./").unwrap_or(path))).collect())
}
