//! Reads commits, trees and diffs. Only in a partial clone does that start a process.

use std::io::Write;
use std::path::Path;
use std::sync::Mutex;

use git2::{Commit, Diff, DiffFile, DiffOptions, FileMode, Index, ObjectType, Oid, Patch, Sort};

use super::Repository;
use super::commits::tree_path;
use super::long_text::{are_long, is_binary, write_hunks};
use super::session::{Session, found};
use super::trees::Leaf;
use crate::policy::Right;
use crate::sync::lock;
use crate::{Error, Result};

/// The largest blob or diff that a task can read.
pub(super) const SIZE_LIMIT: usize = 64 << 20;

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

impl Repository {
    /// The commit that a revision such as `main` or `HEAD~2` names.
    pub async fn resolve(&self, revision: &str) -> Result<String> {
        let revision = revision.to_owned();
        self.with(Right::GitRead, move |session| {
            let commit = session.repo.revparse_single(&revision).and_then(|o| o.peel_to_commit());
            commit.map(|commit| commit.id().to_string()).map_err(|error| {
                Error::NotFound(format!("`{revision}` names no commit: {}", error.message()))
            })
        })
        .await
    }

    /// The id of a commit's tree.
    pub async fn tree(&self, commit: &str) -> Result<String> {
        self.read(commit, |_, commit| Ok(commit.tree_id().to_string())).await
    }

    /// A commit's whole message.
    pub async fn message(&self, commit: &str) -> Result<String> {
        self.read(commit, |_, commit| Ok(text(commit.message_bytes()))).await
    }

    /// A commit's parents.
    pub async fn parents(&self, commit: &str) -> Result<Vec<String>> {
        self.read(commit, |_, commit| Ok(commit.parent_ids().map(|id| id.to_string()).collect()))
            .await
    }

    /// The newest common ancestor.
    pub async fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        self.compare(one, other, |session, one, other| {
            let (one, other) = (one.id(), other.id());
            let base = found(session.repo.merge_base(one, other))?;
            base.map(|id| id.to_string())
                .ok_or_else(|| Error::NotFound(format!("{one} and {other} share no history")))
        })
        .await
    }

    /// The commits that `head` has and `base` lacks, oldest first.
    pub async fn log(&self, base: &str, head: &str) -> Result<Vec<String>> {
        self.compare(base, head, |session, base, head| {
            let mut walk = session.repo.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
            walk.push(head.id())?;
            walk.hide(base.id())?;
            walk.map(|id| Ok(id?.to_string())).collect()
        })
        .await
    }

    /// The paths of all files in a commit, sorted.
    pub async fn files(&self, commit: &str) -> Result<Vec<String>> {
        self.read(commit, |_, commit| {
            let mut index = Index::new()?;
            index.read_tree(&commit.tree()?)?;
            let files = index.iter().filter(|entry| entry.mode != u32::from(FileMode::Commit));
            Ok(files.map(|entry| text(&entry.path)).collect())
        })
        .await
    }

    /// A file's content in a commit, if it is there.
    pub async fn blob(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let path = tree_path(path)?;
        self.read(commit, move |session, commit| {
            let Some(id) = blob_at(&commit, &path)? else { return Ok(None) };
            if session.size_of(id)? > SIZE_LIMIT {
                return Err(too_large(&format!("`{}`", path.display())));
            }
            Ok(Some(session.repo.find_blob(id)?.content().to_vec()))
        })
        .await
    }

    /// How many bytes a file has in a commit, if it is there.
    pub async fn size(&self, commit: &str, path: &str) -> Result<Option<u64>> {
        let path = tree_path(path)?;
        self.read(commit, move |session, commit| {
            blob_at(&commit, &path)?.map(|id| Ok(session.size_of(id)? as u64)).transpose()
        })
        .await
    }

    /// The files that differ, sorted by path.
    pub async fn changes(&self, base: &str, head: &str) -> Result<Vec<Change>> {
        self.compare(base, head, |session, base, head| {
            session.changes(base.tree_id(), head.tree_id())
        })
        .await
    }

    /// A unified diff of `paths` or, if that is empty, of everything.
    pub async fn diff(
        &self,
        base: &str,
        head: &str,
        paths: Vec<String>,
        context: u32,
    ) -> Result<String> {
        self.compare(base, head, move |session, base, head| {
            session.unified_diff(&base, &head, &paths, context)
        })
        .await
    }

    async fn read<T: Send + 'static>(
        &self,
        commit: &str,
        work: impl FnOnce(&Session, Commit) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let commit = commit.to_owned();
        self.with(Right::GitRead, move |session| work(session, session.commit(&commit)?)).await
    }

    pub(super) async fn compare<T: Send + 'static>(
        &self,
        base: &str,
        head: &str,
        work: impl FnOnce(&Session, Commit, Commit) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let head = head.to_owned();
        self.read(base, move |session, base| work(session, base, session.commit(&head)?)).await
    }
}

#[cfg(feature = "web")]
impl super::Location {
    /// The diff between two commits, for the user to read. That takes no grant and no sandbox.
    pub async fn diff(self, base: String, head: String) -> Result<String> {
        let read = move |session: &Session| {
            session.unified_diff(&session.commit(&base)?, &session.commit(&head)?, &[], 3)
        };
        super::session::Shared::new(self, std::sync::Arc::new(|| Ok(())), Default::default())
            .with(read)
            .await
    }
}

impl Session<'_> {
    fn unified_diff(
        &self,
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
        options.old_prefix("a/").new_prefix("b/").force_text(true);
        for path in paths {
            options.pathspec(tree_path(path)?);
        }
        let (base, head) = (base.tree()?, head.tree()?);
        patch(
            self,
            &self.repo.diff_tree_to_tree(Some(&base), Some(&head), Some(&mut options))?,
            context,
        )
    }

    pub fn changes(&self, base: Oid, head: Oid) -> Result<Vec<Change>> {
        let blob = |leaf: Option<Leaf>| leaf.map(|(id, _)| id.to_string());
        let changes = self.differences(base, head)?.into_iter().map(|found| Change {
            path: found.path.to_string_lossy().into_owned(),
            old_blob: blob(found.old),
            new_blob: blob(found.new),
        });
        Ok(changes.collect())
    }
}

fn blob_at(commit: &Commit, path: &Path) -> Result<Option<Oid>> {
    let entry = found(commit.tree()?.get_path(path))?;
    Ok(entry.filter(|entry| entry.kind() == Some(ObjectType::Blob)).map(|entry| entry.id()))
}

/// Content alone decides what is binary: a `-diff` attribute must not hide text from a check.
fn patch(session: &Session, diff: &Diff, context: u32) -> Result<String> {
    // Verify and review ask at once, and each would hold both sides of the same files.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let (_alone, mut patch) = (lock(&ONE_AT_A_TIME), Vec::new());
    for (position, delta) in diff.deltas().enumerate() {
        let path = text(delta.new_file().path_bytes().unwrap_or_default());
        let blobs = [blob_of(session, &delta.old_file())?, blob_of(session, &delta.new_file())?];
        let texts = blobs.each_ref().map(|blob| match blob {
            Side::Absent => Some(&[][..]),
            Side::Blob(blob) => Some(blob.content()).filter(|content| !is_binary(content)),
            Side::TooLarge => None,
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
enum Side<'a> {
    Absent,
    Blob(git2::Blob<'a>),
    TooLarge,
}

fn blob_of<'a>(session: &'a Session, file: &DiffFile) -> Result<Side<'a>> {
    Ok(if !file.exists() || file.mode() == FileMode::Commit {
        Side::Absent
    } else if session.size_of(file.id())? > SIZE_LIMIT {
        Side::TooLarge
    } else {
        Side::Blob(session.repo.find_blob(file.id())?)
    })
}

fn too_large(what: &str) -> Error {
    Error::Limit(format!("{what} is over the limit of {} MB", SIZE_LIMIT >> 20))
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
