//! One owner at a time.
//!
//! Two things make an owner. The epoch in the database refuses an earlier owner's writes from
//! the moment it is raised. A lock on a file shows that an owner is alive, and is released by
//! the kernel however the process ends.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::record;
use crate::Result;
use crate::store::{Key, Owner, Store};

/// How often a process looks for what another has written: a stop, an answer, a new owner.
pub const POLL: Duration = Duration::from_millis(100);

/// An owner notices within [`POLL`] that it was replaced. One that takes this long is hung.
const PATIENCE: Duration = Duration::from_secs(10);

/// Held for as long as this process owns a run.
pub struct Claim {
    _lock: File,
}

impl Claim {
    /// For a run that is being filed, which nobody else knows yet.
    pub(super) fn first(store: &Store, run: Key) -> Result<Self> {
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
        let start = Instant::now();
        loop {
            // Of two resumes at once, the later epoch wins and the other gives up here.
            store.still_owned()?;
            match lock.try_lock() {
                Ok(()) => return Self::signed(store, run, lock),
                Err(TryLockError::WouldBlock) if start.elapsed() > PATIENCE => {
                    kill_owner(store, run)?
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

/// The lock is held, so the id in it is still that of the process which wrote it.
fn kill_owner(store: &Store, run: Key) -> Result<()> {
    let id = std::fs::read_to_string(lock_path(store, run))?;
    if let Some(owner) = id.parse::<i32>().ok().filter(|&id| id > 1).and_then(Pid::from_raw) {
        // It may have ended by itself since the lock was tried.
        let _ = kill_process(owner, Signal::KILL);
    }
    Ok(())
}

fn open_lock(store: &Store, run: Key) -> Result<File> {
    std::fs::create_dir_all(record::run_folder(store.folder(), run))?;
    Ok(File::options().create(true).append(true).open(lock_path(store, run))?)
}

fn lock_path(store: &Store, run: Key) -> PathBuf {
    record::run_folder(store.folder(), run).join("owner.lock")
}
