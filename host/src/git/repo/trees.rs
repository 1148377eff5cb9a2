//! Compares and edits trees at the cost of what differs.
//!
//! libgit2's own diff and merge visit every file, also in folders that are the same on both sides.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{FileMode, ObjectType, Oid, Tree, TreeEntry};

use super::open::{Repo, found};
use super::paths::path_of;
use crate::Result;

/// The id and mode of a file, a link or a submodule.
pub type Leaf = (Oid, u32);

/// What a path is to hold, or `None` to delete it.
pub type Edit = (PathBuf, Option<Leaf>);

/// A path at which two trees differ.
pub struct Difference {
    pub path: PathBuf,
    pub old: Option<Leaf>,
    pub new: Option<Leaf>,
}

/// What is to change among the entries of one folder. `None` removes one.
#[derive(Default)]
struct FolderEdits<'a> {
    leaves: Vec<(&'a OsStr, Option<Leaf>)>,
    folders: Vec<(&'a OsStr, Option<Oid>)>,
}

/// Sorted by path. A file that became a link is one difference.
pub fn differences(repo: &Repo, old: Oid, new: Oid) -> Result<Vec<Difference>> {
    let mut differences = Vec::new();
    let mut pending = vec![(PathBuf::new(), [Some(old), Some(new)])];
    while let Some((folder, sides)) = pending.pop() {
        let mut entries = BTreeMap::<_, [Option<Leaf>; 2]>::new();
        for (side, tree) in sides.into_iter().enumerate() {
            let Some(tree) = tree else { continue };
            for entry in &repo.find_tree(tree)? {
                let key = (entry.name_bytes().to_vec(), is_folder(&entry));
                entries.entry(key).or_default()[side] = Some(leaf_of(&entry));
            }
        }
        entries.retain(|_, [old, new]| old != new);
        for ((name, is_folder), [old, new]) in entries {
            let path = folder.join(path_of(&name));
            if is_folder {
                pending.push((path, [old, new].map(|side| side.map(|(id, _)| id))));
            } else {
                differences.push(Difference { path, old, new });
            }
        }
    }
    differences.sort_by(|a, b| a.path.as_os_str().as_bytes().cmp(b.path.as_os_str().as_bytes()));
    Ok(differences)
}

/// The edits that make `new` of `old`.
pub fn edits(repo: &Repo, old: Oid, new: Oid) -> Result<Vec<Edit>> {
    Ok(differences(repo, old, new)?.into_iter().map(|found| (found.path, found.new)).collect())
}

/// The tree that `edits` make of `base`. A file and a folder can take each other's place.
pub fn overlay(repo: &Repo, base: &Tree, edits: &[Edit]) -> Result<Oid> {
    repo.fetch(lacking_blobs(repo, edits)?)?;
    let mut pending = BTreeMap::<&Path, FolderEdits>::new();
    for (path, leaf) in edits {
        if let Some((folder, name)) = path.parent().zip(path.file_name()) {
            pending.entry(folder).or_default().leaves.push((name, *leaf));
        }
    }
    // A folder sorts before what it holds, so it is written after that.
    while let Some((folder, edits)) = pending.pop_last() {
        let Some((parent, name)) = folder.parent().zip(folder.file_name()) else {
            return Ok(edited_folder(repo, Some(base), edits)?.write()?);
        };
        let old = found(base.get_path(folder))?.filter(is_folder);
        let old = old.map(|entry| repo.find_tree(entry.id())).transpose()?;
        let new = edited_folder(repo, old.as_ref(), edits)?;
        let new = (!new.is_empty()).then(|| new.write()).transpose()?;
        pending.entry(parent).or_default().folders.push((name, new));
    }
    Ok(base.id())
}

/// The merge of two sides that changed different files, which needs no look at content.
pub fn merged_apart(repo: &Repo, base: Oid, ours: &Tree, theirs: Oid) -> Result<Option<Oid>> {
    let (our_edits, their_edits) = (edits(repo, base, ours.id())?, edits(repo, base, theirs)?);
    if reaches(&our_edits, &their_edits) || reaches(&their_edits, &our_edits) {
        return Ok(None);
    }
    overlay(repo, ours, &their_edits).map(Some)
}

fn edited_folder<'a>(
    repo: &'a Repo,
    old: Option<&Tree>,
    edits: FolderEdits,
) -> Result<git2::TreeBuilder<'a>> {
    let mut folder = repo.treebuilder(old)?;
    let leaves = edits.leaves.into_iter().map(|(name, leaf)| (name, false, leaf));
    let folders = edits.folders.into_iter();
    let folders = folders.map(|(name, id)| (name, true, id.map(|id| (id, FileMode::Tree.into()))));
    // A file replaces a whole folder, whatever else was deleted in that.
    for (name, means_folder, entry) in folders.chain(leaves) {
        if let Some((id, mode)) = entry {
            folder.insert(name, id, mode.cast_signed())?;
        } else if folder.get(name)?.is_some_and(|old| is_folder(&old) == means_folder) {
            folder.remove(name)?;
        }
    }
    Ok(folder)
}

/// The blobs among `edits` that a partial clone has not fetched.
pub fn lacking_blobs(repo: &Repo, edits: &[Edit]) -> Result<Vec<Oid>> {
    let objects = repo.odb()?;
    let leaves = edits.iter().filter_map(|(_, leaf)| *leaf);
    let blobs = leaves.filter(|&leaf| !is_submodule(leaf));
    Ok(blobs.map(|(id, _)| id).filter(|&id| !objects.exists(id)).collect())
}

pub fn is_submodule((_, mode): Leaf) -> bool {
    mode == u32::from(FileMode::Commit)
}

/// libgit2 takes a link whose mode has permissions, as old tools wrote it, for a program.
pub fn leaf_of(entry: &TreeEntry) -> Leaf {
    let is_link = entry.filemode_raw() & !0o777 == i32::from(FileMode::Link);
    (entry.id(), if is_link { FileMode::Link.into() } else { entry.filemode().cast_unsigned() })
}

pub fn leaf_at(tree: &Tree, path: &Path) -> Result<Option<Leaf>> {
    Ok(found(tree.get_path(path))?.as_ref().map(leaf_of))
}

fn is_folder(entry: &TreeEntry) -> bool {
    entry.kind() == Some(ObjectType::Tree)
}

/// Whether one of `edits` is at or beneath the path of one of `others`.
fn reaches(edits: &[Edit], others: &[Edit]) -> bool {
    let others: HashSet<&Path> = others.iter().map(|(path, _)| path.as_path()).collect();
    edits.iter().any(|(path, _)| path.ancestors().any(|path| others.contains(path)))
}
