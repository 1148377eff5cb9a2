//! Reads the files that the gates judge, and makes commits of parts of others.

use std::rc::Rc;

use deepwork_proof::files::Files;
use deepwork_proof::{Blob, Change};
use deepwork_sdk::Result;
use deepwork_sdk::host::git::{Repository, Source};
use deepwork_sdk::ids::CommitId;

/// A larger file is compared by its blob alone.
const MAX_TEXT_BYTES: u64 = 4 << 20;

/// The files that differ between two commits, with their text.
pub fn changes(repository: &Repository, from: &CommitId, to: &CommitId) -> Result<Vec<Change>> {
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

pub fn files(repository: &Rc<Repository>, commit: &CommitId) -> Result<Files<'static>> {
    let (paths, repository, commit) =
        (repository.files(commit)?, repository.clone(), commit.clone());
    Ok(Files::new(paths, move |path| repository.blob(&commit, path).ok().flatten()))
}

/// The paths that differ between two commits.
pub fn paths(repository: &Repository, from: &CommitId, to: &CommitId) -> Result<Vec<String>> {
    Ok(repository.changes(from, to)?.into_iter().map(|change| change.path).collect())
}

/// The files with which `compose` makes `paths` as they are in `commit`.
pub fn taken_from<'a>(
    commit: &CommitId,
    paths: impl IntoIterator<Item = &'a String>,
) -> Vec<(String, Source)> {
    paths.into_iter().map(|path| (path.clone(), Source::TakenFrom(commit.to_string()))).collect()
}
