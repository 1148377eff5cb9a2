//! Work in the repositories inside a worktree, which no commit of the outer one can hold.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::dir::WorktreeDir;
use super::index::Index;
use super::index_cache::index_at;
use super::reset::submodule_index;
use super::scan::{Pathspec, has_written_files, walk_from};
use crate::Result;
use crate::fs::litter::is_litter;
use crate::git::repo::Repo;

/// Paths from the top of the worktree.
#[derive(Default)]
pub struct NestedWork {
    /// The submodules that are not as they were checked out.
    pub changed_submodules: Vec<PathBuf>,
    /// The `.git` of each nested repository.
    pub nested: Vec<PathBuf>,
}

pub fn nested_work(repo: &Repo, dir: &WorktreeDir) -> Result<NestedWork> {
    let mut work = NestedWork::default();
    if !dir.state.settled {
        return Ok(work);
    }
    let index = index_at(repo, dir, &repo.lookup(&dir.state.commit)?.tree()?)?;
    work.changed_submodules = changed_submodules(repo, dir, Path::new(""), &index)?;
    for stray in dir.scan(repo, &index, Pathspec::ALL)?.strays {
        walk_from(&dir.root, &stray, &mut |path, stat| {
            let is_git = path.ends_with(".git");
            work.nested.extend(is_git.then(|| path.to_owned()));
            !is_git && !is_litter(&dir.root, path, stat.is_dir())
        })?;
    }
    Ok(work)
}

/// `index` lists the folder `within`.
fn changed_submodules(
    repo: &Repo,
    dir: &WorktreeDir,
    within: &Path,
    index: &Index,
) -> Result<Vec<PathBuf>> {
    let mut changed = Vec::new();
    for path in index.submodules().into_iter().map(|(path, _)| within.join(path)) {
        let root = dir.root.join(&path);
        if !root.is_dir() {
            continue;
        }
        let file = submodule_index(dir, &repo.location().top.join(&path));
        let index = Index::from(&Index::open_found(&file)?);
        if has_written_files(&root, &index, &BTreeSet::new())? {
            changed.push(path);
        } else {
            changed.extend(changed_submodules(repo, dir, &path, &index)?);
        }
    }
    Ok(changed)
}
