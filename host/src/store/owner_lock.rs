//! One owner at a time.
//!
//! Two things make an owner. The epoch in the database refuses an earlier owner's writes from
//! the moment it is raised. A lock on a file shows that an owner is alive, and is released by
//! the kernel however the process ends.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{Owner, Store, run_folder};
use crate::{Error, Key, Result};

/// How often a process looks for what another has written: a stop, an answer, a new owner.
pub const POLL: Duration = Duration::from_millis(100);

/// An owner notices within [`POLL`] that it was replaced. One that takes this long is hung.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(10);

/// Held for as long as this process owns a run.
pub struct OwnerLock {
    _lock: File,
}

impl OwnerLock {
    /// For a run that is being filed, which nobody else knows yet.
    pub fn first(store: &Store, run: Key) -> Result<Self> {
        let lock = open_lock(store, run)?;
        lock.lock()?;
        Self::signed(store, run, lock)
    }

    /// Takes a run from whoever had it, and waits until that process is gone.
    pub async fn adopt(store: &Store, run: Key) -> Result<Self> {
        let sql = "UPDATE runs SET epoch = epoch + 1, stop_requested = 0 WHERE ticket = ?
                   RETURNING epoch";
        let epoch = store.write(|db| Ok(db.query_row(sql, [run], |row| row.get(0))?))?;
        store.own(Owner { run, epoch });

        let lock = open_lock(store, run)?;
        let mut start = Instant::now();
        loop {
            // Of two resumes at once, the later epoch wins and the other gives up here.
            store.still_owned()?;
            match lock.try_lock() {
                Ok(()) => return Self::signed(store, run, lock),
                Err(TryLockError::WouldBlock) if start.elapsed() > HANDOVER_TIMEOUT => {
                    kill_owner(store, run)?;
                    start = Instant::now();
                }
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
            tokio::time::sleep(POLL / 4).await;
        }
    }

    fn signed(store: &Store, run: Key, lock: File) -> Result<Self> {
        std::fs::write(lock_path(store, run), std::process::id().to_string())?;
        Ok(Self { _lock: lock })
    }
}

/// Whether some process owns the run now.
pub fn is_live(store: &Store, run: Key) -> bool {
    File::open(lock_path(store, run))
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Ends the process whose id is in the lock file, if that is the one which holds the lock. The id
/// may be another machine's or a container's, or have gone to a new process.
fn kill_owner(store: &Store, run: Key) -> Result<()> {
    let (file, id) = (lock_path(store, run), std::fs::read_to_string(lock_path(store, run))?);
    let owner =
        id.parse::<i32>().ok().filter(|&id| id > 1 && id.cast_unsigned() != std::process::id());
    match owner.and_then(Pid::from_raw).filter(|&owner| holds_lock(owner, &file)) {
        // It may have ended by itself just now.
        Some(owner) => kill_process(owner, Signal::KILL).or(Ok(())),
        None if !is_live(store, run) => Ok(()),
        None => Err(Error::Conflict(format!(
            "{run}'s last owner has not let go of {}, and cannot be found on this machine; end that \
             process where it runs, and resume again",
            file.display()
        ))),
    }
}

/// Linux lists a lock with the descriptor that holds it.
fn holds_lock(process: Pid, file: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|stat| (stat.dev(), stat.ino()));
    let folder = PathBuf::from(format!("/proc/{}", process.as_raw_nonzero()));
    std::fs::read_dir(folder.join("fd")).into_iter().flatten().flatten().any(|open| {
        let info = || std::fs::read_to_string(folder.join("fdinfo").join(open.file_name()));
        identity(&open.path()).is_some_and(|found| Some(found) == identity(file))
            && info().is_ok_and(|info| {
                info.lines().any(|it| it.starts_with("lock:") && it.contains("WRITE"))
            })
    })
}

fn open_lock(store: &Store, run: Key) -> Result<File> {
    std::fs::create_dir_all(run_folder(store.folder(), run))?;
    Ok(File::options().create(true).append(true).open(lock_path(store, run))?)
}

fn lock_path(store: &Store, run: Key) -> PathBuf {
    run_folder(store.folder(), run).join("owner.lock")
}
