//! Saves what a reset or a removal would lose: on a branch or, failing that, in the attic.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use git2::{IndexEntry, ObjectType, Oid, Tree};

use super::dir::WorktreeDir;
use super::index::Index;
use super::index_cache::{index_at, open_index, retarget};
use super::reset::submodule_index;
use super::scan::{Pathspec, find, has_written_files};
use super::stage::stage;
use super::state::WorktreeKind;
use super::untracked::ignored_files;
use crate::Result;
use crate::fs::litter::is_litter;
use crate::git::repo::{
    PendingCommit, Repo, is_submodule, is_tree_path, leaf_at, path_of, refs, trees,
};

/// The bits of an entry's flags that hold its stage.
const CONFLICT_SIDE: u16 = 0x3000;

/// Commits what was changed since the last reset or `keep` on the worktree's rescue branch.
pub fn rescue(repo: &Repo, dir: &WorktreeDir) -> Result<()> {
    let unsaved = unsaved_work(repo, dir)?;
    let (Some(branch), Some((tip, tree))) = (dir.rescue_branch(), unsaved) else { return Ok(()) };
    let earlier = refs::find_tip(repo, &branch)?;
    let parents = [tip].into_iter().chain(earlier.filter(|&id| id != tip)).collect();
    let commit = PendingCommit::new(tree, parents, "Keep unfinished work")?.write(repo)?;
    refs::move_branch(repo, &branch, earlier, commit)?;
    if dir.state.kind == WorktreeKind::Run {
        let news = format!("uncommitted changes in the run's worktree are kept on {branch}");
        dir.user.attic.say(&news);
    }
    Ok(())
}

/// The branch's tip and the tree that the worktree's changes make of it, if they add any.
pub fn unsaved_work(repo: &Repo, dir: &WorktreeDir) -> Result<Option<(Oid, Oid)>> {
    let Some(branch) = dir.branch().filter(|_| dir.state.settled) else { return Ok(None) };
    let base = repo.lookup(&dir.state.commit)?;
    let tip = repo.find_commit(refs::find_tip(repo, &branch)?.unwrap_or(base.id()))?;
    let files = stage(repo, dir, &base.tree()?, Pathspec::ALL)?;
    // The branch may have moved on without the files, and that is no change of theirs.
    let tree = trees::overlay(repo, &tip.tree()?, &trees::edits(repo, base.tree_id(), files)?)?;
    Ok((tree != tip.tree_id()).then_some((tip.id(), tree)))
}

/// Before a worktree is reset or removed: moves to the attic the files that git refused at
/// the last look, and from the run's own, where people work too, all else that no commit can hold.
pub fn keep_uncommittable(repo: &Repo, dir: &WorktreeDir) -> Result<()> {
    keep_staged(repo, dir)?;
    let mut paths = Vec::from_iter(dir.refused.take().into_keys());
    if dir.state.kind == WorktreeKind::Run {
        paths.extend(ignored_files(repo, dir)?);
        let work = nested_work(repo, dir)?;
        paths.extend(work.changed_submodules.into_iter().chain(work.nested));
    }
    dir.user.attic.put(&dir.name, &dir.root, &paths)
}

/// Copies to the attic what a person has staged in the run's worktree. The host replaces that index
/// at each landing, which loses every version that is in neither a file nor a commit.
pub fn keep_staged(repo: &Repo, dir: &WorktreeDir) -> Result<()> {
    let (staged, attic) = (only_staged(repo, dir)?, &dir.user.attic);
    if staged.is_empty() {
        return Ok(());
    }
    let place = attic.new_folder(&format!("{}-staged", dir.name))?;
    for (path, id) in &staged {
        let kept = place.path().join(path);
        fs::create_dir_all(kept.with_file_name(""))?;
        fs::write(kept, repo.find_blob(*id)?.content())?;
    }
    attic.say_kept("the staged version of ", staged.iter().map(|it| &*it.0), &place.keep());
    Ok(())
}

/// The path and blob of each version that only the index has.
pub fn only_staged(repo: &Repo, dir: &WorktreeDir) -> Result<Vec<(PathBuf, Oid)>> {
    if dir.state.kind != WorktreeKind::Run || !dir.state.settled {
        return Ok(Vec::new());
    }
    let head = dir.head(repo)?.tree()?;
    if retarget(repo, dir, head.id())?.is_some_and(|(_, edits)| edits.is_empty()) {
        return Ok(Vec::new());
    }
    // The sides of a conflict come from commits, and `--intent-to-add` lists the empty blob.
    let empty = Oid::hash_object_ext(ObjectType::Blob, b"", repo.object_format())?;
    let is_version = |entry: &IndexEntry| {
        entry.flags & CONFLICT_SIDE == 0
            && entry.id != empty
            && !is_submodule((entry.id, entry.mode))
    };
    let index = open_index(repo, dir)?;
    let mut staged: Vec<_> =
        index.iter().filter(is_version).map(|it| (path_of(&it.path), it.id)).collect();
    staged.retain(|version| is_tree_path(&version.0) && lacks(&head, version));
    if !staged.is_empty() {
        let paths: Vec<_> = staged.iter().map(|(path, _)| path.clone()).collect();
        let files = repo.find_tree(stage(repo, dir, &head, Pathspec::only(&paths))?)?;
        staged.retain(|version| lacks(&files, version));
    }
    Ok(staged)
}

fn lacks(tree: &Tree, (path, id): &(PathBuf, Oid)) -> bool {
    leaf_at(tree, path).ok().flatten().is_none_or(|(held, _)| held != *id)
}

/// Work in the repositories inside a worktree, which no commit of the outer one can hold. Paths
/// are from its top.
#[derive(Default)]
pub struct NestedWork {
    /// The submodules that are not as they were checked out.
    pub changed_submodules: Vec<PathBuf>,
    /// The `.git` of each nested repository.
    pub nested: Vec<PathBuf>,
}

pub fn nested_work(repo: &Repo, dir: &WorktreeDir) -> Result<NestedWork> {
    if !dir.state.settled {
        return Ok(NestedWork::default());
    }
    let index = index_at(repo, dir, &repo.lookup(&dir.state.commit)?.tree()?)?;
    let changed_submodules = changed_submodules(repo, dir, Path::new(""), &index)?;
    let strays = dir.scan(repo, &index, Pathspec::ALL)?.strays;
    let may_enter = |folder: &Path| !is_litter(&dir.root, folder, true);
    let nested = find(&dir.root, strays, |path, _| path.ends_with(".git"), may_enter)?;
    Ok(NestedWork { changed_submodules, nested })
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
        let file = submodule_index(dir, &repo.location.top.join(&path));
        let index = Index::from(&Index::open_found(&file, repo.object_format())?);
        if has_written_files(&root, &index, &BTreeSet::new())? {
            changed.push(path);
        } else {
            changed.extend(changed_submodules(repo, dir, &path, &index)?);
        }
    }
    Ok(changed)
}
