//! Reads the files that the gates judge.

use deepwork_proof::{Blob, Change};
use deepwork_sdk::Result;
use deepwork_sdk::host::git::Repository;

/// A larger file is compared by its blob alone.
const MAX_TEXT_BYTES: u64 = 4 << 20;

/// The files that differ between two commits, with their text.
pub fn changes(repository: &Repository, from: &str, to: &str) -> Result<Vec<Change>> {
    let load = |commit: &str, path: &str, id: Option<String>| -> Result<Option<Blob>> {
        let Some(id) = id else { return Ok(None) };
        let is_short = repository.size(commit, path)?.is_some_and(|size| size <= MAX_TEXT_BYTES);
        let bytes = if is_short { repository.blob(commit, path)? } else { None };
        let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(Some(Blob { id, text }))
    };
    let changes = repository.changes(from, to)?.into_iter().map(|change| {
        let old = load(from, &change.path, change.old_blob)?;
        let new = load(to, &change.path, change.new_blob)?;
        Ok(Change { path: change.path, old, new })
    });
    changes.collect()
}
