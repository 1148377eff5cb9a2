//! Has the run's worktree follow its branch. Otherwise what lands would show there as deleted, and
//! a person's `git commit -a` would delete it.

use std::path::{Path, PathBuf};

use git2::{FileFavor, FileMode, Oid, Tree};

use super::dir::WorktreeDir;
use super::index_cache::sync_index;
use super::rescue::keep_staged;
use super::reset::restore;
use super::scan::{Pathspec, find, is_through_link};
use super::stage::stage;
use super::takeover;
use crate::Result;
use crate::git::repo::{
    Difference, Leaf, OwnBranch, Repo, found, is_submodule, leaf_at, merge_texts, refs, trees,
};

/// Moves the worktree's branch from `from` to `to`. The files go first: caught in between, they
/// show the work as staged.
pub fn advance(repo: &Repo, dir: &mut WorktreeDir, from: Oid, to: Oid) -> Result<()> {
    let branch = &OwnBranch::new(&dir.name);
    repo.check_fence()?;
    dir.refuse_for(takeover::operation_in_progress(&dir.git_dir))?;
    if refs::find_tip(repo, branch)? != Some(from) || dir.takeover().is_some() {
        return refs::move_branch(repo, branch, Some(from), to);
    }
    dir.state.arriving = Some(to.into());
    dir.save()?;
    let moved =
        follow(repo, dir, from, to).and_then(|()| refs::move_branch(repo, branch, Some(from), to));
    moved.and(settle_arrival(repo, dir, refs::tip(repo, branch)?))
}

/// Takes back the files of a move that did not happen.
pub fn settle_arrival(repo: &Repo, dir: &mut WorktreeDir, tip: Oid) -> Result<()> {
    let Some(arriving) = dir.state.arriving.take() else { return Ok(()) };
    match found(repo.find_commit(Oid::from_str_ext(&arriving, repo.object_format())?))? {
        Some(arriving) if arriving.id() != tip => follow(repo, dir, arriving.id(), tip)?,
        _ => {}
    }
    dir.save()
}

/// Makes the changes between two commits in the files, around what is edited there.
fn follow(repo: &Repo, dir: &mut WorktreeDir, from: Oid, to: Oid) -> Result<()> {
    keep_staged(repo, dir)?;
    let [old, new] = [from, to].map(|id| repo.find_commit(id).and_then(|it| it.tree()));
    let (old, new) = (old?, new?);
    let differences = trees::differences(repo, old.id(), new.id())?;
    let paths: Vec<_> = differences.iter().map(|it| it.path.clone()).collect();
    if dir.state.settled && !paths.is_empty() {
        let files = repo.find_tree(stage(repo, dir, &old, Pathspec::only(&paths))?)?;
        let (mut edits, mut in_the_way) = (Vec::new(), Vec::new());
        for Difference { path, new, .. } in differences {
            let (before, now) = (leaf_at(&old, &path)?, leaf_at(&files, &path)?);
            let is_kept = now == new || (new.is_none() && now != before);
            if is_kept || dir.refused.borrow().contains_key(&path) {
                continue;
            }
            let merged = merge_edit(repo, [before, now, new])?;
            if merged.is_none() && !before.is_some_and(is_submodule) {
                in_the_way.extend(persons_files(&dir.root, &path, [&old, &files])?);
            }
            edits.push((path, merged.or(new)));
        }
        dir.user.attic.put(&dir.name, &dir.root, &in_the_way)?;
        let due = repo.find_tree(trees::overlay(repo, &new, &edits)?)?;
        restore(repo, dir, &due, &Vec::from_iter(edits.into_iter().map(|(path, _)| path)))?;
    }
    sync_index(repo, dir, to)
}

/// A text that a person has edited, with the landed change. Marks show where the two clash.
fn merge_edit(repo: &Repo, sides: [Option<Leaf>; 3]) -> Result<Option<Leaf>> {
    let is_file = |(_, mode): Leaf| mode & !0o777 == u32::from(FileMode::Blob) & !0o777;
    let [Some(before), Some(now), Some(new)] = sides else { return Ok(None) };
    if before == now || ![before, now, new].into_iter().all(is_file) {
        return Ok(None);
    }
    let merged = merge_texts(repo, [before.0, now.0, new.0], FileFavor::Normal)?;
    Ok(merged.map(|merged| repo.blob(&merged.text)).transpose()?.map(|id| (id, new.1)))
}

/// The files that writing `path` would destroy, but for those that are as the `old` tree has them.
fn persons_files(root: &Path, path: &Path, [old, files]: [&Tree; 2]) -> Result<Vec<PathBuf>> {
    let is_no_folder = |it: &&Path| root.join(it).symlink_metadata().is_ok_and(|it| !it.is_dir());
    let mut doomed =
        Vec::from_iter(path.ancestors().skip(1).filter(is_no_folder).map(Path::to_owned));
    if doomed.is_empty() && !is_through_link(root, path) {
        doomed = find(root, [path], |_, stat| !stat.is_dir(), |_| true)?;
    }
    let at = |tree, path: &Path| leaf_at(tree, path).ok().flatten();
    let is_persons = |path: &&PathBuf| at(old, path).is_none() || at(old, path) != at(files, path);
    Ok(doomed.iter().filter(is_persons).cloned().collect())
}
