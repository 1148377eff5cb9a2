//! Lets a commit stand for files that must stay out of git's objects, which agents can read.
//!
//! The commit has a pointer in the place of each, as with Git LFS, and a checkout gets the text.

use std::cell::RefCell;

use deepwork_sdk::host::fs::Worktree;
use deepwork_sdk::host::git::{Repository, Source};
use deepwork_sdk::ids::CommitId;
use deepwork_sdk::{Error, Result};

/// A path, and the text that belongs there.
pub type TextFile = (String, String);

#[derive(Default)]
pub struct Vault(RefCell<Vec<TextFile>>);

impl Vault {
    /// `parent` with pointers to the files.
    pub fn veil(
        &self,
        repository: &Repository,
        parent: &CommitId,
        files: &[TextFile],
    ) -> Result<CommitId> {
        let (mut known, mut pointers) = (self.0.borrow_mut(), Vec::new());
        for file in files {
            let index = known.iter().position(|other| other == file).unwrap_or(known.len());
            if index == known.len() {
                known.push(file.clone());
            }
            pointers.push((file.0.clone(), Source::Content(pointer(index).into_bytes())));
        }
        repository.compose(parent, &pointers, "Point at held-out tests").map(CommitId)
    }

    /// The text that a blob stands for, if it is a pointer.
    pub fn text(&self, path: &str, blob: &[u8]) -> Option<String> {
        let known = self.0.borrow();
        let mut files = known.iter().enumerate().filter(|(_, file)| file.0 == path);
        files.find(|(index, _)| pointer(*index).as_bytes() == blob).map(|(_, file)| file.1.clone())
    }

    /// Gives a checkout of `commit` the files that it points at.
    pub fn fill(
        &self,
        repository: &Repository,
        commit: &CommitId,
        checkout: &Worktree,
    ) -> Result<()> {
        for (index, (path, text)) in self.0.borrow().iter().enumerate() {
            if repository.blob(commit, path)? == Some(pointer(index).into_bytes()) {
                write(checkout, path, text.as_bytes())?;
            }
        }
        Ok(())
    }
}

/// A number, since a digest would let short files be guessed.
fn pointer(index: usize) -> String {
    format!("deepwork holds out file {index}\n")
}

/// Makes or replaces a file. One that exists keeps its mode.
pub fn write(worktree: &Worktree, path: &str, content: &[u8]) -> Result<()> {
    match worktree.read(path) {
        Err(Error::NotFound(_)) => worktree.create(path, content).map(drop),
        file => worktree.edit(path, &file?.revision, content).map(drop),
    }
}
