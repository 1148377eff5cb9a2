//! Makes trees and commits in memory. No branch moves here.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use git2::{FileMode, ObjectType, Oid, Signature, Time, Tree};

use super::Repository;
use super::history::text;
use super::program::Program;
use super::session::{Session, Shared, found};
use super::trees::{Edit, leaf_of};
use crate::policy::Right;
use crate::{Error, Result};

/// Time enough to touch a hardware key.
const SIGNING_LIMIT: Duration = Duration::from_secs(30);
pub(super) const MESSAGE_LIMIT: usize = 16 << 20;
/// No file system checks out a longer path.
const PATH_LIMIT: usize = 4096;

/// Where [`Repository::compose`] gets a file.
#[derive(Debug)]
pub enum Source {
    /// These bytes.
    Content(Vec<u8>),
    /// The same path in this commit. If it is absent there, the file is deleted.
    TakenFrom(String),
}

/// How [`Repository::pick`] ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Picked {
    /// The new commit.
    Clean(String),
    /// The files that conflict. Nothing was made.
    Conflicts(Vec<String>),
}

/// A commit that is still to be written.
pub(super) struct Draft {
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub message: String,
    /// Name, address and time, unless the user is the author as of now.
    author: Option<(String, String, Time)>,
}

impl Repository {
    /// A commit on `parent` with these files replaced.
    pub async fn compose(
        &self,
        parent: &str,
        files: Vec<(String, Source)>,
        message: &str,
    ) -> Result<String> {
        let (parent, message) = (parent.to_owned(), message.to_owned());
        self.with(Right::GitCheckout, move |session| {
            let parent = session.commit(&parent)?;
            let base = parent.tree()?;
            let edits = files.iter().map(|(path, source)| session.edit(&base, path, source));
            let tree = session.overlay(&base, &edits.collect::<Result<Vec<_>>>()?)?;
            Ok(session.write(&Draft::new(tree, vec![parent.id()], &message)?)?.to_string())
        })
        .await
    }

    /// Applies the changes from `base` to `head` on `onto` as one commit, with `head`'s message
    /// and author. It is signed if `head` is.
    pub async fn pick(&self, base: &str, head: &str, onto: &str) -> Result<Picked> {
        let ids = [base, head, onto].map(str::to_owned);
        let planned = self.with(Right::GitCheckout, move |session| {
            let [base, head, onto] = ids.map(|id| session.commit(&id));
            let (base, head, onto) = (base?, head?, onto?);
            if base.id() == onto.id() && head.parent_ids().eq([onto.id()]) {
                return Ok(Err(Picked::Clean(head.id().to_string())));
            }
            let tree = match session.merge(&base.tree()?, &onto.tree()?, &head.tree()?)? {
                Ok(tree) => tree,
                Err(paths) => return Ok(Err(Picked::Conflicts(paths))),
            };
            let mut draft = Draft::new(tree, vec![onto.id()], &text(head.message_bytes()))?;
            let by = head.author();
            draft.author = Some((text(by.name_bytes()), text(by.email_bytes()), by.when()));
            Ok(Ok((draft, head.header_field_bytes("gpgsig").is_ok())))
        });
        match planned.await? {
            Ok((draft, sign)) => Ok(Picked::Clean(draft.write(&self.shared, sign).await?)),
            Err(settled) => Ok(settled),
        }
    }
}

impl Draft {
    pub fn new(tree: Oid, parents: Vec<Oid>, message: &str) -> Result<Self> {
        if message.len() > MESSAGE_LIMIT {
            let megabytes = MESSAGE_LIMIT >> 20;
            return Err(Error::Limit(format!("a commit message holds at most {megabytes} MB")));
        }
        // Git ends a message at its first NUL.
        let message = format!("{}\n", message.replace('\0', "\\0").trim_end_matches('\n'));
        Ok(Self { tree, parents, message, author: None })
    }

    /// Writes the commit, through the user's signer if `sign`, and returns its id.
    pub async fn write(self, shared: &Arc<Shared>, sign: bool) -> Result<String> {
        if !sign {
            return shared.with(move |session| Ok(session.write(&self)?.to_string())).await;
        }
        let mut git = Program::git(&shared.location).words("commit-tree --gpg-sign");
        for parent in &self.parents {
            git = git.args(["-p", &parent.to_string()]);
        }
        if let Some((name, email, when)) = &self.author {
            let minutes = when.offset_minutes().abs();
            let zone = format!("{}{:02}{:02}", when.sign(), minutes / 60, minutes % 60);
            git = git.env("GIT_AUTHOR_NAME", name).env("GIT_AUTHOR_EMAIL", email);
            git = git.env("GIT_AUTHOR_DATE", format!("@{} {zone}", when.seconds()));
        }
        let git = git.args([self.tree.to_string()]).input(self.message).time_limit(SIGNING_LIMIT);
        git.text().await.map_err(|error| {
            Error::Unavailable(format!(
                "cannot sign the commit: {error}; unlock or repair the signer so that \
                 `git commit -S` works without a prompt"
            ))
        })
    }
}

impl Session<'_> {
    /// Writes an unsigned commit.
    pub fn write(&self, draft: &Draft) -> Result<Oid> {
        let author = match &draft.author {
            Some((name, email, when)) => Signature::new(name, email, when)?,
            None => self.settings.author()?,
        };
        let parents = draft.parents.iter().map(|&id| self.repo.find_commit(id));
        let parents = parents.collect::<Result<Vec<_>, _>>()?;
        let parents: Vec<_> = parents.iter().collect();
        let (committer, tree) = (self.settings.committer()?, self.repo.find_tree(draft.tree)?);
        // `Repository::commit` would not tell if it had failed to write the object.
        let commit =
            self.repo.commit_create_buffer(&author, &committer, &draft.message, &tree, &parents)?;
        Ok(self.repo.odb()?.write(ObjectType::Commit, &commit)?)
    }

    fn edit(&self, base: &Tree, path: &str, source: &Source) -> Result<Edit> {
        let place = tree_path(path)?;
        let blob = match source {
            Source::Content(content) => {
                let executable = u32::from(FileMode::BlobExecutable);
                let old = found(base.get_path(&place))?;
                let mode = match old {
                    Some(old) if leaf_of(&old).1 == executable => FileMode::BlobExecutable,
                    _ => FileMode::Blob,
                };
                Some((self.repo.blob(content)?, mode.into()))
            }
            Source::TakenFrom(commit) => found(self.commit(commit)?.tree()?.get_path(&place))?
                .filter(|entry| entry.kind() != Some(ObjectType::Tree))
                .map(|entry| leaf_of(&entry)),
        };
        Ok((place, blob))
    }
}

/// A task's path, as a tree can hold it.
pub(super) fn tree_path(path: &str) -> Result<PathBuf> {
    if path.len() > PATH_LIMIT {
        return Err(Error::Limit(format!("a path holds at most {PATH_LIMIT} bytes")));
    }
    let parts = Path::new(path).components().filter(|&part| part != Component::CurDir);
    let plain: PathBuf = parts.collect();
    if !is_tree_path(&plain) || path.contains('\0') {
        return Err(Error::Invalid(format!(
            "`{path}` is not a path in the repository; give it from the top, without `..` or `.git`"
        )));
    }
    Ok(plain)
}

/// Whether `path` leads to a place in a worktree, and not to a `.git`.
pub(super) fn is_tree_path(path: &Path) -> bool {
    let mut names = path.as_os_str().as_bytes().split(|&byte| byte == b'/');
    !names.any(|name| matches!(name, b"" | b"." | b"..") || name.eq_ignore_ascii_case(b".git"))
}
