//! Writes one ref, in whichever format the repository keeps them.
//!
//! libgit2 writes a ref's own file. A reftable holds all the user's refs behind one lock, so only
//! their `git` writes it, which also finishes and unlocks if the host is killed.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use git2::{ErrorClass, ErrorCode, Oid};

use super::open::{Repo, found};
use crate::sync::lock;
use crate::{Error, Result, disk};

/// All that a `HEAD` file holds where the refs are in a reftable.
pub const HEAD_STUB: &str = "ref: refs/heads/.invalid\n";
/// In a git directory, the lock of its reftable.
pub const REFTABLE_LOCK: &str = "reftable/tables.list.lock";

/// Git holds a ref's lock for milliseconds. One that lasts this long has lost its process.
const STALE_LOCK: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(6);
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub enum Update {
    /// Only if the ref is still at `expected` or, with none, does not exist.
    Move {
        expected: Option<Oid>,
        to: Oid,
    },
    Delete,
}

pub fn uses_reftable(git_dir: &Path) -> bool {
    fs::read(git_dir.join("HEAD")).is_ok_and(|head| head == HEAD_STUB.as_bytes())
}

pub fn write(repo: &Repo, name: &str, update: Update) -> Result<()> {
    let _alone = lock(&repo.ref_writes);
    if uses_reftable(&repo.location.common_dir) {
        write_table(repo, name, update)
    } else {
        write_file(repo, name, update)
    }
}

fn write_file(repo: &Repo, name: &str, update: Update) -> Result<()> {
    let start = Instant::now();
    loop {
        repo.check_fence()?;
        let written = match update {
            Update::Move { expected, to } => {
                let expected = expected.unwrap_or(repo.zero_id());
                repo.reference_matching(name, to, true, expected, "deepwork").map(drop)
            }
            Update::Delete => repo.find_reference(name).and_then(|mut found| found.delete()),
        };
        let Err(error) = written else { return Ok(()) };
        // Another run deleted its last branch, and with it the folder that this one had just made.
        let lacks_folder = error.class() == ErrorClass::Os;
        match error.code() {
            ErrorCode::Modified | ErrorCode::NotFound if !lacks_folder => return Err(moved(name)),
            ErrorCode::Locked | ErrorCode::NotFound if start.elapsed() < PATIENCE => {}
            _ => return Err(error.into()),
        }
        if start.elapsed() > STALE_LOCK {
            disk::remove(&repo.location.common_dir.join(format!("{name}.lock")))?;
        }
        std::thread::sleep(PAUSE);
    }
}

/// Git's exit status does not tell a ref that has moved from a table that is busy.
fn write_table(repo: &Repo, name: &str, update: Update) -> Result<()> {
    let start = Instant::now();
    loop {
        repo.check_fence()?;
        let git = repo.git().words("update-ref --no-deref -m deepwork");
        let git = match update {
            Update::Move { expected, to } => {
                let expected = expected.unwrap_or(repo.zero_id());
                git.args([name]).args([to, expected].map(|id| id.to_string()))
            }
            Update::Delete => git.args(["-d", name]),
        };
        let Err(error) = git.wait() else { return Ok(()) };
        if let Update::Move { expected, .. } = update
            && found(repo.refname_to_id(name))? != expected
        {
            return Err(moved(name));
        }
        if start.elapsed() > PATIENCE {
            return Err(locked(repo).unwrap_or(error));
        }
        std::thread::sleep(PAUSE);
    }
}

fn moved(name: &str) -> Error {
    let branch = name.strip_prefix("refs/heads/").unwrap_or(name);
    Error::Conflict(format!("the branch {branch} has moved; read its tip again"))
}

/// This lock is never broken, since it may be that of a long command of the user's.
fn locked(repo: &Repo) -> Option<Error> {
    let lock = repo.location.common_dir.join(REFTABLE_LOCK);
    lock.exists().then(|| {
        Error::Unavailable(format!(
            "the repository's refs are locked; wait for the `git` that holds them or, if none is \
             running, delete {}",
            lock.display()
        ))
    })
}
