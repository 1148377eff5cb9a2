//! Reads files and diffs out of commits, within a limit on size.

use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

use git2::{Commit, Diff, DiffFile, DiffOptions, FileMode, ObjectType, Oid, Patch};

use super::large_text::{are_long, is_binary, write_hunks};
use super::open::{Repo, found};
use super::paths::{text, tree_path};
use super::trees::{self, Leaf};
use crate::sync::lock;
use crate::{Error, Result};

/// The largest blob or diff that a task can read.
pub const SIZE_LIMIT: usize = 64 << 20;

/// A file that differs between two commits.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    /// From the repository's top.
    pub path: String,
    /// Its blob id before; `None` if it was added.
    pub old_blob: Option<String>,
    /// Its blob id after; `None` if it was deleted.
    pub new_blob: Option<String>,
}

/// The blob at `path` in a commit, if there is one.
pub fn blob_at(commit: &Commit, path: &Path) -> Result<Option<Oid>> {
    let entry = found(commit.tree()?.get_path(path))?;
    Ok(entry.filter(|entry| entry.kind() == Some(ObjectType::Blob)).map(|entry| entry.id()))
}

pub fn read_file(repo: &Repo, commit: &Commit, path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(id) = blob_at(commit, path)? else { return Ok(None) };
    if repo.size_of(id)? > SIZE_LIMIT {
        return Err(too_large(&format!("`{}`", path.display())));
    }
    Ok(Some(repo.find_blob(id)?.content().to_vec()))
}

/// A unified diff of `paths` or, if that is empty, of everything.
pub fn unified(
    repo: &Repo,
    base: &Commit,
    head: &Commit,
    paths: &[String],
    context: u32,
) -> Result<String> {
    let mut options = DiffOptions::new();
    // libgit2 counts context lines in a signed integer, and doubles it.
    let context = context.min(1 << 24);
    options.context_lines(context).disable_pathspec_match(true);
    // The user's `diff.noprefix` must not change what a gate reads.
    options.old_prefix("a/")?.new_prefix("b/")?.force_text(true);
    for path in paths {
        options.pathspec(tree_path(path)?)?;
    }
    let (base, head) = (base.tree()?, head.tree()?);
    let diff = repo.diff_tree_to_tree(Some(&base), Some(&head), Some(&mut options))?;
    patch(repo, &diff, context)
}

pub fn changes(repo: &Repo, base: Oid, head: Oid) -> Result<Vec<Change>> {
    let blob = |leaf: Option<Leaf>| leaf.map(|(id, _)| id.to_string());
    let changes = trees::differences(repo, base, head)?.into_iter().map(|found| Change {
        path: found.path.to_string_lossy().into_owned(),
        old_blob: blob(found.old),
        new_blob: blob(found.new),
    });
    Ok(changes.collect())
}

/// Content alone decides what is binary: a `-diff` attribute must not hide text from a check.
fn patch(repo: &Repo, diff: &Diff, context: u32) -> Result<String> {
    // Verify and review ask at once, and each would hold both sides of the same files.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let (_alone, mut patch) = (lock(&ONE_AT_A_TIME), Vec::new());
    for (position, delta) in diff.deltas().enumerate() {
        let path = text(delta.new_file().path_bytes().unwrap_or_default());
        let blobs = [blob_of(repo, &delta.old_file())?, blob_of(repo, &delta.new_file())?];
        let texts = blobs.each_ref().map(|blob| match blob {
            DiffSide::Absent => Some(&[][..]),
            DiffSide::Blob(blob) => Some(blob.content()).filter(|content| !is_binary(content)),
            DiffSide::TooLarge => None,
        });
        match texts {
            [Some(old), Some(new)] if are_long(&[old, new]) => {
                let name = |file: DiffFile, side| {
                    if file.exists() { format!("{side}/{path}") } else { "/dev/null".into() }
                };
                let (from, to) = (name(delta.old_file(), 'a'), name(delta.new_file(), 'b'));
                writeln!(patch, "diff --git a/{path} b/{path}\n--- {from}\n+++ {to}")?;
                write_hunks(&mut patch, old, new, context)?;
            }
            [Some(_), Some(_)] => {
                if let Some(mut file) = Patch::from_diff(diff, position)? {
                    patch.extend_from_slice(&file.to_buf()?);
                }
            }
            _ => writeln!(
                patch,
                "diff --git a/{path} b/{path}\nBinary files a/{path} and b/{path} differ"
            )?,
        }
        if patch.len() > SIZE_LIMIT {
            return Err(too_large("the diff"));
        }
    }
    Ok(text(&patch))
}

/// One side of a changed file.
enum DiffSide<'a> {
    Absent,
    Blob(git2::Blob<'a>),
    TooLarge,
}

fn blob_of<'a>(repo: &'a Repo, file: &DiffFile) -> Result<DiffSide<'a>> {
    Ok(if !file.exists() || file.mode() == FileMode::Commit {
        DiffSide::Absent
    } else if repo.size_of(file.id())? > SIZE_LIMIT {
        DiffSide::TooLarge
    } else {
        DiffSide::Blob(repo.find_blob(file.id())?)
    })
}

fn too_large(what: &str) -> Error {
    Error::Limit(format!("{what} is over the limit of {} MB", SIZE_LIMIT >> 20))
}
