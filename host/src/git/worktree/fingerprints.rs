//! Remembers, by their fingerprints, the secrets that a worktree's processes may have read.

use std::fs;
use std::os::unix::fs::DirBuilderExt;

use super::dir::{WorktreeDir, update_file};
use super::index_cache::index_at;
use super::scan::has_written_files;
use super::state::WorktreeKind;
use crate::git::repo::Repo;
use crate::{Error, Result, disk};

/// Notes what processes in this worktree may read. If the run is killed, whoever saves their
/// work may have another key or another `.env`.
pub fn note_secrets(dir: &WorktreeDir) -> Result<()> {
    if dir.state.kind == WorktreeKind::Pooled || dir.user.secrets.is_empty() {
        return Ok(disk::remove(&dir.fingerprints)?);
    }
    let folder = dir.fingerprints.with_file_name("");
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    update_file(&dir.fingerprints, &serde_json::to_vec(&dir.user.secrets.fingerprints())?)
}

/// Recalls what an earlier process has noted. The run's worktree outlasts its work, so there
/// it takes changed files: otherwise no value could cease to be a secret.
pub fn recall_secrets(repo: &Repo, dir: &WorktreeDir) -> Result<()> {
    let Ok(noted) = fs::read(&dir.fingerprints) else { return Ok(()) };
    let has_changes = || -> Result<bool> {
        let index = index_at(repo, dir, &repo.lookup(&dir.state.commit)?.tree()?)?;
        has_written_files(&dir.root, &index, &dir.spared(repo)?)
    };
    if dir.state.settled && (dir.state.kind == WorktreeKind::Ticket || has_changes()?) {
        let noted = serde_json::from_slice(&noted).map_err(|cause| {
            Error::Invalid(format!(
                "{} is damaged ({cause}); see that {} holds no key that you have since \
                 replaced, and delete that file",
                dir.fingerprints.display(),
                dir.root.display()
            ))
        })?;
        // This tells which values the user has committed since.
        dir.user.included(repo)?;
        dir.user.secrets.recall(&noted);
    }
    Ok(())
}
