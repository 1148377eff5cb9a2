//! Makes trees and commits in memory. No branch moves here.

use std::sync::Arc;
use std::time::Duration;

use git2::{Commit, FileMode, ObjectType, Oid, Signature, Time, Tree};

use super::merge;
use super::open::{Repo, ThreadSafeRepo, found};
use super::paths::{text, tree_path};
use super::program::Program;
use super::trees::{self, Edit, leaf_at, leaf_of};
use crate::contract::ids::CommitId;
use crate::{Error, Result};

/// Time enough to touch a hardware key.
const SIGNING_LIMIT: Duration = Duration::from_secs(30);
/// The header that holds a commit's signature, for each hash.
const SIGNATURES: [&str; 2] = ["gpgsig", "gpgsig-sha256"];
pub const MESSAGE_LIMIT: usize = 16 << 20;

/// Where [`compose`] gets a file.
#[derive(Debug)]
pub enum FileSource {
    /// These bytes.
    Content(Vec<u8>),
    /// The same path in this commit. If it is absent there, the file is deleted.
    TakenFrom(CommitId),
}

/// How [`pick`] ended.
#[derive(Debug, PartialEq, Eq)]
pub enum Picked {
    /// The new commit.
    Clean(CommitId),
    /// The files that conflict. Nothing was made.
    Conflicts(Vec<String>),
}

/// A commit that is still to be written.
pub struct PendingCommit {
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub message: String,
    /// Name, address and time, unless the user is the author as of now.
    author: Option<(String, String, Time)>,
}

impl PendingCommit {
    pub fn new(tree: Oid, parents: Vec<Oid>, message: &str) -> Result<Self> {
        if message.len() > MESSAGE_LIMIT {
            let megabytes = MESSAGE_LIMIT >> 20;
            return Err(Error::Limit(format!("a commit message holds at most {megabytes} MB")));
        }
        // Git ends a message at its first NUL.
        let message = format!("{}\n", message.replace('\0', "\\0").trim_end_matches('\n'));
        Ok(Self { tree, parents, message, author: None })
    }

    /// Writes it unsigned.
    pub fn write(&self, repo: &Repo) -> Result<Oid> {
        let author = match &self.author {
            Some((name, email, when)) => Signature::new(name, email, when)?,
            None => repo.config.author()?,
        };
        let parents = self.parents.iter().map(|&id| repo.find_commit(id));
        let parents = parents.collect::<Result<Vec<_>, _>>()?;
        let parents: Vec<_> = parents.iter().collect();
        let (committer, tree) = (repo.config.committer()?, repo.find_tree(self.tree)?);
        // `Repository::commit` would not tell if it had failed to write the object.
        let commit =
            repo.commit_create_buffer(&author, &committer, &self.message, &tree, &parents)?;
        Ok(repo.odb()?.write(ObjectType::Commit, &commit)?)
    }

    /// Writes it, through the user's signer if `sign`.
    pub async fn finish(self, repo: &Arc<ThreadSafeRepo>, sign: bool) -> Result<CommitId> {
        if !sign {
            return repo.with(move |repo| Ok(self.write(repo)?.into())).await;
        }
        let mut git = Program::git(&repo.location).words("commit-tree --gpg-sign");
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
        git.text().await.map(CommitId).map_err(|error| {
            Error::Unavailable(format!(
                "cannot sign the commit: {error}; unlock or repair the signer so that \
                 `git commit -S` works without a prompt"
            ))
        })
    }
}

/// A commit on `parent` with these files replaced.
pub fn compose(
    repo: &Repo,
    parent: &Commit,
    files: &[(String, FileSource)],
    message: &str,
) -> Result<Oid> {
    let base = parent.tree()?;
    let edits = files.iter().map(|(path, source)| edit_of(repo, &base, path, source));
    let tree = trees::overlay(repo, &base, &edits.collect::<Result<Vec<_>>>()?)?;
    PendingCommit::new(tree, vec![parent.id()], message)?.write(repo)
}

/// Applies the changes from the first commit to the second on the third.
pub async fn pick(repo: &Arc<ThreadSafeRepo>, ids: [CommitId; 3]) -> Result<Picked> {
    let planned = repo.with(move |repo| {
        let [base, head, onto] = ids.map(|id| repo.lookup(&id));
        let (base, head, onto) = (base?, head?, onto?);
        if base.id() == onto.id() && head.parent_ids().eq([onto.id()]) {
            return Ok(Err(Picked::Clean(head.id().into())));
        }
        let tree = match merge::three_way(repo, &base.tree()?, &onto.tree()?, &head.tree()?)? {
            Ok(tree) => tree,
            Err(paths) => return Ok(Err(Picked::Conflicts(paths))),
        };
        let mut commit = PendingCommit::new(tree, vec![onto.id()], &text(head.message_bytes()))?;
        let by = head.author();
        commit.author = Some((text(by.name_bytes()), text(by.email_bytes()), by.when()));
        Ok(Ok((commit, SIGNATURES.into_iter().any(|name| head.header_field_bytes(name).is_ok()))))
    });
    match planned.await? {
        Ok((commit, sign)) => Ok(Picked::Clean(commit.finish(repo, sign).await?)),
        Err(settled) => Ok(settled),
    }
}

fn edit_of(repo: &Repo, base: &Tree, path: &str, source: &FileSource) -> Result<Edit> {
    let place = tree_path(path)?;
    let blob = match source {
        FileSource::Content(content) => {
            let executable = u32::from(FileMode::BlobExecutable);
            let is_program = leaf_at(base, &place)?.is_some_and(|(_, mode)| mode == executable);
            let mode = if is_program { FileMode::BlobExecutable } else { FileMode::Blob };
            Some((repo.blob(content)?, mode.into()))
        }
        FileSource::TakenFrom(commit) => found(repo.lookup(commit)?.tree()?.get_path(&place))?
            .filter(|entry| entry.kind() != Some(ObjectType::Tree))
            .map(|entry| leaf_of(&entry)),
    };
    Ok((place, blob))
}
