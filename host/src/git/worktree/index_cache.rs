//! Keeps a worktree's index in step with its commits, at the cost of what differs.

use std::path::{Path, PathBuf};

use git2::{Oid, Tree};

use super::dir::WorktreeDir;
use super::git_env::{Direction, GitEnv};
use super::index::{CachedIndex, Index};
use crate::Result;
use crate::disk::Stamp;
use crate::git::repo::{Edit, Repo, trees};

const ATTRIBUTES: &str = ".gitattributes";

/// An index of `tree` in memory, which still knows the files that were checked out from it.
pub fn index_at(repo: &Repo, dir: &WorktreeDir, tree: &Tree) -> Result<Index> {
    match retarget(repo, dir, tree.id())? {
        Some((index, _)) => Ok(index),
        None => rebuild(dir, tree),
    }
}

/// Makes the index that of `commit`, so that `git status` in the worktree makes sense.
pub fn sync_index(repo: &Repo, dir: &mut WorktreeDir, commit: Oid) -> Result<()> {
    let tree = repo.find_commit(commit)?.tree()?;
    let retargeted = retarget(repo, dir, tree.id())?;
    if retargeted.as_ref().is_none_or(|(_, edits)| change_attributes(edits)) {
        dir.state.attributes_changed = true;
        dir.save()?;
    }
    match retargeted {
        Some((_, edits)) if edits.is_empty() => Ok(()),
        Some((index, _)) => save_index(dir, index, tree.id()),
        None => save_index(dir, rebuild(dir, &tree)?, tree.id()),
    }
}

/// A person's git may have split the index or made it sparse, which only git can read.
pub fn open_index(repo: &Repo, dir: &WorktreeDir) -> Result<git2::Index> {
    git2::Index::open_ext(&dir.index_file(), repo.object_format()).or_else(|_| {
        let git = GitEnv::of(repo, dir).git(repo, Direction::Staging);
        drop(git.words("update-index --no-split-index --force-write-index").wait());
        Index::open_found(&dir.index_file(), repo.object_format())
    })
}

/// A copy of the index that lists `tree`, and the edits which that took. There is none if
/// the index is empty, or someone has left it in a conflict.
pub fn retarget(repo: &Repo, dir: &WorktreeDir, tree: Oid) -> Result<Option<(Index, Vec<Edit>)>> {
    let (mut known, file) = (dir.cached_index.borrow_mut(), dir.index_file());
    let state = state_of(&file);
    if known.as_ref().is_none_or(|known| Some(known.file) != state) {
        let mut theirs = open_index(repo, dir)?;
        let listed = (!theirs.is_empty()).then(|| theirs.write_tree_to(repo));
        let found = listed.and_then(Result::ok).zip(state);
        *known = found.map(|(tree, file)| CachedIndex { index: (&theirs).into(), tree, file });
    }
    let Some(known) = &*known else { return Ok(None) };
    let (mut index, edits) = (known.index.clone(), trees::edits(repo, known.tree, tree)?);
    index.apply(&edits)?;
    Ok(Some((index, edits)))
}

/// Makes `index`, which lists `tree`, the worktree's.
pub fn save_index(dir: &WorktreeDir, index: Index, tree: Oid) -> Result<()> {
    index.write(&dir.index_file(), tree.object_format())?;
    let known = state_of(&dir.index_file()).map(|file| CachedIndex { index, tree, file });
    dir.cached_index.replace(known);
    Ok(())
}

fn rebuild(dir: &WorktreeDir, tree: &Tree) -> Result<Index> {
    let mut index = Index::open_found(&dir.index_file(), tree.id().object_format())?;
    index.read_tree(tree)?;
    Ok(Index::from(&index))
}

fn state_of(file: &Path) -> Option<Stamp> {
    file.metadata().ok().as_ref().map(Stamp::from)
}

/// Whether any file may be due other line endings, or another filter, after these `edits`.
pub fn change_attributes(edits: &[Edit]) -> bool {
    edits.iter().any(|(path, _)| path.ends_with(ATTRIBUTES))
}

/// The path and id of each attributes file.
pub fn attribute_files(index: &Index) -> Vec<(PathBuf, Oid)> {
    let files = index.entries().iter().map(|entry| (entry.path(), entry.id));
    files.filter(|(path, _)| path.ends_with(ATTRIBUTES)).collect()
}
