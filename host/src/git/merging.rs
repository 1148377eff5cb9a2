//! Merges trees in memory.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use git2::{AttrCheckFlags, AttrValue, FileFavor, Index, Oid, Tree};

use super::history::text;
use super::long_text::{Merged, merge_texts};
use super::session::Session;
use super::trees::{Difference, Edit, Leaf, is_submodule};
use crate::{Error, Result};

/// A smaller file is left to libgit2.
const LONG_FROM: usize = 2 << 20;

/// What came of a merge, or the paths that conflict.
type Outcome<T> = Result<Result<T, Vec<String>>>;

impl Session<'_> {
    /// The tree that has the changes of both sides since `base`.
    pub fn merge(&self, base: &Tree, ours: &Tree, theirs: &Tree) -> Outcome<Oid> {
        if let Some(tree) = self.merged_apart(base.id(), ours, theirs.id())? {
            return Ok(Ok(tree));
        }
        let merged = match self.merge_long_files([base, ours, theirs].map(Tree::id))? {
            Ok(merged) => merged,
            Err(paths) => return Ok(Err(paths)),
        };
        let tree = |side| Ok::<_, Error>(self.repo.find_tree(self.overlay(side, &merged)?)?);
        self.merged_tree(self.repo.merge_trees(&tree(base)?, &tree(ours)?, &tree(theirs)?, None)?)
    }

    pub fn merged_tree(&self, mut index: Index) -> Outcome<Oid> {
        if !index.has_conflicts() {
            return Ok(Ok(index.write_tree_to(self.repo)?));
        }
        let mut paths = BTreeSet::new();
        for conflict in index.conflicts()? {
            let git2::IndexConflict { ancestor, our, their } = conflict?;
            paths.extend([ancestor, our, their].iter().flatten().map(|entry| text(&entry.path)));
        }
        Ok(Err(paths.into_iter().collect()))
    }

    /// Merges the files for which libgit2 would need too much memory.
    fn merge_long_files(&self, [base, ours, theirs]: [Oid; 3]) -> Outcome<Vec<Edit>> {
        let (ours, theirs) = (self.differences(base, ours)?, self.differences(base, theirs)?);
        let by_path: HashMap<_, _> = ours.iter().map(|it| (&it.path, it)).collect();
        let (mut merged, mut conflicts) = (Vec::new(), Vec::new());
        for their in &theirs {
            let (Some(our), Some(old)) = (by_path.get(&their.path), their.old) else { continue };
            if ![Some(old), our.new, their.new].into_iter().flatten().any(|leaf| self.is_long(leaf))
            {
                continue;
            }
            // Where a side has no such file, it may have renamed it to one of those that it adds.
            let pairs = match (our.new, their.new) {
                (Some(our), Some(new)) => vec![(&*their.path, our, new)],
                (Some(our), None) => self.added(&theirs).map(|(to, new)| (to, our, new)).collect(),
                (None, Some(new)) => self.added(&ours).map(|(to, our)| (to, our, new)).collect(),
                (None, None) => continue,
            };
            let mut merges = pairs.into_iter().filter_map(|(path, our, their)| {
                let leaf = self.merge_file(path, [old, our, their]).transpose()?;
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

    fn is_long(&self, leaf: Leaf) -> bool {
        !is_submodule(leaf) && self.size_of(leaf.0).is_ok_and(|size| size >= LONG_FROM)
    }

    fn added<'a>(&self, side: &'a [Difference]) -> impl Iterator<Item = (&'a Path, Leaf)> {
        let added = side.iter().filter(|it| it.old.is_none());
        added.filter_map(|it| Some((&*it.path, it.new.filter(|&leaf| self.is_long(leaf))?)))
    }

    fn merge_file(&self, path: &Path, [old, our, their]: [Leaf; 3]) -> Result<Option<Leaf>> {
        let mode = if our.1 == old.1 { their.1 } else { our.1 };
        if old.0 == our.0 || old.0 == their.0 || our.0 == their.0 {
            return Ok(Some((if old.0 == our.0 { their.0 } else { our.0 }, mode)));
        }
        let driver = self.repo.get_attr(path, "merge", AttrCheckFlags::default())?;
        let favor = match AttrValue::from_string(driver) {
            AttrValue::Unspecified | AttrValue::True | AttrValue::String("text") => {
                FileFavor::Normal
            }
            AttrValue::String("union") => FileFavor::Union,
            _ => return Ok(None),
        };
        let merged = merge_texts(self, [old.0, our.0, their.0], favor)?;
        let clean = merged.filter(|Merged { is_clean, .. }| *is_clean);
        Ok(clean.map(|merged| self.repo.blob(&merged.text)).transpose()?.map(|id| (id, mode)))
    }
}
