//! Merges trees in memory.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use git2::{AttrCheckFlags, AttrValue, FileFavor, Oid, Tree};

use super::large_text::merge_texts;
use super::open::{Repo, found};
use super::paths::text;
use super::refs::{self, OwnBranch};
use super::trees::{self, Difference, Edit, Leaf, is_submodule};
use crate::{Error, Result};

/// A smaller file is left to libgit2.
const LONG_FROM: usize = 2 << 20;

/// What came of a merge, or the paths that conflict.
type MergeResult<T> = Result<Result<T, Vec<String>>>;

/// The tree that has the changes of both sides since `base`.
pub fn three_way(repo: &Repo, base: &Tree, ours: &Tree, theirs: &Tree) -> MergeResult<Oid> {
    if let Some(tree) = trees::merged_apart(repo, base.id(), ours, theirs.id())? {
        return Ok(Ok(tree));
    }
    let merged = match merge_long_files(repo, [base, ours, theirs].map(Tree::id))? {
        Ok(merged) => merged,
        Err(paths) => return Ok(Err(paths)),
    };
    let tree = |side| Ok::<_, Error>(repo.find_tree(trees::overlay(repo, side, &merged)?)?);
    write_tree(repo, repo.merge_trees(&tree(base)?, &tree(ours)?, &tree(theirs)?, None)?)
}

/// The tree of an index that libgit2 has merged.
pub fn write_tree(repo: &Repo, mut index: git2::Index) -> MergeResult<Oid> {
    if !index.has_conflicts() {
        return Ok(Ok(index.write_tree_to(repo)?));
    }
    let mut paths = BTreeSet::new();
    for conflict in index.conflicts()? {
        let git2::IndexConflict { ancestor, our, their } = conflict?;
        paths.extend([ancestor, our, their].iter().flatten().map(|entry| text(&entry.path)));
    }
    Ok(Err(paths.into_iter().collect()))
}

/// Merges the files for which libgit2 would need too much memory.
fn merge_long_files(repo: &Repo, [base, ours, theirs]: [Oid; 3]) -> MergeResult<Vec<Edit>> {
    let (ours, theirs) =
        (trees::differences(repo, base, ours)?, trees::differences(repo, base, theirs)?);
    let by_path: HashMap<_, _> = ours.iter().map(|it| (&it.path, it)).collect();
    let (mut merged, mut conflicts) = (Vec::new(), Vec::new());
    for their in &theirs {
        let (Some(our), Some(old)) = (by_path.get(&their.path), their.old) else { continue };
        if ![Some(old), our.new, their.new].into_iter().flatten().any(|leaf| is_long(repo, leaf)) {
            continue;
        }
        // Where a side has no such file, it may have renamed it to one of those that it adds.
        let pairs = match (our.new, their.new) {
            (Some(our), Some(new)) => vec![(&*their.path, our, new)],
            (Some(our), None) => {
                long_additions(repo, &theirs).map(|(to, new)| (to, our, new)).collect()
            }
            (None, Some(new)) => {
                long_additions(repo, &ours).map(|(to, our)| (to, our, new)).collect()
            }
            (None, None) => continue,
        };
        let mut merges = pairs.into_iter().filter_map(|(path, our, their)| {
            let leaf = merge_file(repo, path, [old, our, their]).transpose()?;
            Some(leaf.map(|leaf| (path.to_owned(), Some(leaf))))
        });
        match merges.next().transpose()? {
            Some(edit) if edit.0 == their.path => merged.push(edit),
            Some(edit) => merged.extend([(their.path.clone(), None), edit]),
            None => conflicts.push(their.path.to_string_lossy().into_owned()),
        }
    }
    Ok(if conflicts.is_empty() { Ok(merged) } else { Err(conflicts) })
}

fn is_long(repo: &Repo, leaf: Leaf) -> bool {
    !is_submodule(leaf) && repo.size_of(leaf.0).is_ok_and(|size| size >= LONG_FROM)
}

fn long_additions<'a>(
    repo: &Repo,
    side: &'a [Difference],
) -> impl Iterator<Item = (&'a Path, Leaf)> {
    let added = side.iter().filter(|it| it.old.is_none());
    added.filter_map(|it| Some((&*it.path, it.new.filter(|&leaf| is_long(repo, leaf))?)))
}

fn merge_file(repo: &Repo, path: &Path, [old, our, their]: [Leaf; 3]) -> Result<Option<Leaf>> {
    let mode = if our.1 == old.1 { their.1 } else { our.1 };
    if old.0 == our.0 || old.0 == their.0 || our.0 == their.0 {
        return Ok(Some((if old.0 == our.0 { their.0 } else { our.0 }, mode)));
    }
    let driver = repo.get_attr(path, "merge", AttrCheckFlags::default())?;
    let favor = match AttrValue::from_string(driver) {
        AttrValue::Unspecified | AttrValue::True | AttrValue::String("text") => FileFavor::Normal,
        AttrValue::String("union") => FileFavor::Union,
        _ => return Ok(None),
    };
    let merged = merge_texts(repo, [old.0, our.0, their.0], favor)?;
    let clean = merged.filter(|merged| merged.is_clean);
    Ok(clean.map(|merged| repo.blob(&merged.text)).transpose()?.map(|id| (id, mode)))
}

/// The tree that merges `branch`'s `tip` into `head`, unless `head` has it already.
pub fn branch_into(repo: &Repo, branch: &OwnBranch, [head, tip]: [Oid; 2]) -> Result<Option<Oid>> {
    if refs::contains(repo, head, tip)? {
        return Ok(None);
    }
    let (ours, theirs) = (repo.find_commit(head)?, repo.find_commit(tip)?);
    let tree = match found(repo.merge_bases(head, tip))?.as_deref() {
        Some(&[base]) => {
            three_way(repo, &repo.find_commit(base)?.tree()?, &ours.tree()?, &theirs.tree()?)?
        }
        // Several bases must be merged first.
        _ => write_tree(repo, repo.merge_commits(&ours, &theirs, None)?)?,
    };
    tree.map(Some).map_err(|paths| {
        Error::Conflict(format!(
            "the merge conflicts in {}, so nothing was changed; run `git merge {branch}` to \
             resolve it",
            paths.join(", ")
        ))
    })
}
