//! Reads the files that the gates judge.

use deepwork_proof::{Blob, Change};
use deepwork_sdk::host::git::Repository;
use deepwork_sdk::{Error, Result};

/// A larger file is compared by its blob alone.
const MAX_TEXT_BYTES: usize = 4 << 20;

/// The files that differ between two commits, with their text.
pub fn changes(repository: &Repository, from: &str, to: &str) -> Result<Vec<Change>> {
    let load = |commit: &str, path: &str, id: Option<String>| -> Result<Option<Blob>> {
        let Some(id) = id else { return Ok(None) };
        let bytes = match repository.blob(commit, path) {
            Err(Error::Limit(_)) => None,
            other => other?,
        };
        let text = bytes
            .filter(|bytes| bytes.len() <= MAX_TEXT_BYTES)
            .and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(Some(Blob { id, text }))
    };
    let changes = repository.changes(from, to)?.into_iter().map(|change| {
        let old = load(from, &change.path, change.old_blob)?;
        let new = load(to, &change.path, change.new_blob)?;
        Ok(Change { path: change.path, old, new })
    });
    changes.collect()
}
