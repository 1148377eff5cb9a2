//! The one SQLite file that holds board, state and audit trail.
//!
//! [`Store`] runs transactions and refuses an owner that was replaced. `connection` opens the file
//! and applies `migrations`. `run_record` is the table of runs, and `owner_lock` gives each one owner.

mod connection;
mod owner_lock;
pub mod run_record;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, OptionalExtension, Row, RowIndex, Transaction, TransactionBehavior};
use tokio::sync::watch;

use crate::contract::ids::Key;
use crate::secrets::Secrets;
use crate::sync::lock;
use crate::{Error, Result};
pub use owner_lock::{OwnerLock, POLL, is_live};
pub use run_record::{Question, RunRecord, run_folder};

crate::error::other_from!(rusqlite::Error);

const FILE_NAME: &str = "board.db";

/// A handle on a board's database. Clones share one connection.
///
/// The file is made by the first write, so reading an absent board leaves nothing behind.
#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    folder: PathBuf,
    /// With the inode of its file.
    connection: Mutex<Option<(Connection, Option<u64>)>>,
    owner: OnceLock<Owner>,
    secrets: Secrets,
    writes: watch::Sender<()>,
}

/// This process's claim on a run. It lapses when a later claim raises the epoch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Owner {
    pub run: Key,
    pub epoch: i64,
}

impl Store {
    /// The board that lives, or will live, in `folder`.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Inner {
            folder: folder.into(),
            connection: Mutex::default(),
            owner: OnceLock::new(),
            secrets: Secrets::default(),
            writes: watch::Sender::new(()),
        }))
    }

    /// The folder of the database, which also holds runs' transcripts.
    pub fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// What this process must not write to it.
    pub(crate) fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    /// Whether anything was ever written.
    pub fn exists(&self) -> bool {
        self.folder().join(FILE_NAME).exists()
    }

    /// Runs `query` on one consistent view of the database.
    pub(crate) fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        if !self.exists() && self.owned_run().is_none() {
            return query(&connection::empty()?);
        }
        self.transact(TransactionBehavior::Deferred, |transaction| query(transaction))
    }

    /// Runs `change` as one durable transaction, unless the run has passed to another owner.
    pub(crate) fn write<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.write_as_anyone(|transaction| {
            self.check_owner(transaction)?;
            change(transaction)
        })
    }

    /// Like [`Self::write`], for what stays true whoever owns the run, such as money spent.
    pub(crate) fn write_as_anyone<T>(
        &self,
        change: impl FnOnce(&Transaction) -> Result<T>,
    ) -> Result<T> {
        let value = self.transact(TransactionBehavior::Immediate, change)?;
        self.0.writes.send_replace(());
        Ok(value)
    }

    /// Wakes after each write that this process makes.
    pub(crate) fn writes(&self) -> watch::Receiver<()> {
        self.0.writes.subscribe()
    }

    /// What changes whenever another process has written, or has put another board in its place.
    #[cfg(feature = "web")]
    pub(crate) fn outside_version(&self) -> Result<Option<(u64, i64)>> {
        let Some(inode) = self.inode() else { return Ok(None) };
        let writes =
            self.read(|db| Ok(db.pragma_query_value(None, "data_version", |row| row.get(0))?))?;
        Ok(Some((inode, writes)))
    }

    fn inode(&self) -> Option<u64> {
        self.folder().join(FILE_NAME).metadata().ok().map(|stat| stat.ino())
    }

    /// From now on, writes through this store are this owner's.
    pub(crate) fn own(&self, owner: Owner) {
        self.0.owner.get_or_init(|| owner);
    }

    /// The run that this store's writes belong to, once there is one.
    pub(crate) fn owned_run(&self) -> Option<Key> {
        self.0.owner.get().map(|owner| owner.run)
    }

    /// Fails once another process has adopted the run, or the board has gone from its place.
    pub(crate) fn still_owned(&self) -> Result<()> {
        self.read(|db| self.check_owner(db))
    }

    fn check_owner(&self, db: &Connection) -> Result<()> {
        let Some(Owner { run, epoch }) = self.0.owner.get() else { return Ok(()) };
        let mut current = db.prepare_cached("SELECT epoch FROM runs WHERE ticket = ?")?;
        if current.query_row([run], |row| row.get(0)).optional()? == Some(*epoch) {
            return Ok(());
        }
        Err(Error::Stopped(format!("another process has taken over {run}")))
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction) -> Result<T>,
    ) -> Result<T> {
        // A panic rolls its transaction back, so the connection is still sound.
        let mut current = lock(&self.0.connection);
        let file = self.folder().join(FILE_NAME);
        // A server outlives a board that is moved away. A run belongs to the one that it has.
        if current.as_ref().is_some_and(|(_, opened)| *opened != self.inode()) {
            match self.owned_run() {
                Some(run) => return Err(moved(&file, run)),
                None => *current = None,
            }
        }
        let attempt = || {
            let (connection, _) = match &mut *current {
                Some(open) => open,
                empty => empty.insert((connection::open(&file)?, self.inode())),
            };
            let transaction = connection.transaction_with_behavior(behavior)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        };
        attempt().map_err(|error| connection::explain(error, &file))
    }
}

fn moved(file: &Path, run: Key) -> Error {
    Error::Unavailable(format!(
        "{} is gone, so the repository was renamed, moved or deleted during the run; where it is \
         now, `deepwork resume {run}` goes on",
        file.display()
    ))
}

/// The time as the database keeps it: milliseconds since 1970.
pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Reads a column that [`now`] filled.
pub(crate) fn time_in(row: &Row, column: impl RowIndex) -> rusqlite::Result<jiff::Timestamp> {
    jiff::Timestamp::from_millisecond(row.get(column)?).map_err(conversion_failure)
}

/// Reads a column of JSON text.
pub(crate) fn json_in<T: serde::de::DeserializeOwned>(
    row: &Row,
    column: impl RowIndex,
) -> rusqlite::Result<T> {
    let text: Option<String> = row.get(column)?;
    serde_json::from_str(text.as_deref().unwrap_or("null")).map_err(conversion_failure)
}

fn conversion_failure(cause: impl std::error::Error + Send + Sync + 'static) -> rusqlite::Error {
    rusqlite::types::FromSqlError::Other(Box::new(cause)).into()
}

impl ToSql for Key {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(target)
    }
}

impl FromSql for Key {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        u32::column_result(value).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(store: &Store) -> Result<i64> {
        store.read(|db| Ok(db.query_row("SELECT count(*) FROM state", [], |row| row.get(0))?))
    }

    fn insert(db: &Transaction) -> Result<usize> {
        Ok(db.execute("INSERT INTO state VALUES ('s', random(), '1', 1)", [])?)
    }

    #[test]
    fn reading_an_absent_board_creates_nothing() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(count(&Store::at(folder.path().join("board"))).unwrap(), 0);
        assert!(!folder.path().join("board").exists());
    }

    #[test]
    fn many_first_writers_all_get_through() {
        let folder = tempfile::tempdir().unwrap();
        std::thread::scope(|threads| {
            for _ in 0..16 {
                threads.spawn(|| Store::at(folder.path()).write(insert).unwrap());
            }
        });
        assert_eq!(count(&Store::at(folder.path())).unwrap(), 16);
    }

    #[test]
    fn a_board_from_a_later_version_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path());
        store.write(|db| Ok(db.pragma_update(None, "user_version", 99)?)).unwrap();
        let refusal = count(&Store::at(folder.path())).unwrap_err();
        assert!(refusal.to_string().contains("upgrade deepwork"), "{refusal}");
    }

    #[test]
    fn a_board_that_was_moved_away_is_left_for_the_new_one() {
        let top = tempfile::tempdir().unwrap();
        let [folder, away] = ["board", "away"].map(|name| top.path().join(name));
        let (server, other) = (Store::at(&folder), Store::at(&folder));
        server.write(insert).unwrap();
        std::fs::rename(&folder, &away).unwrap();
        other.write(insert).unwrap();
        server.write(insert).unwrap();
        assert_eq!([other, Store::at(away)].map(|store| count(&store).unwrap()), [2, 1]);
    }

    #[test]
    #[cfg(feature = "web")]
    fn another_board_in_the_same_place_has_another_version() {
        let top = tempfile::tempdir().unwrap();
        let folder = top.path().join("board");
        Store::at(&folder).write(insert).unwrap();
        let server = Store::at(&folder);
        let first = server.outside_version().unwrap();
        std::fs::rename(&folder, top.path().join("away")).unwrap();
        Store::at(&folder).write(insert).unwrap();
        assert_ne!(server.outside_version().unwrap(), first);
    }

    #[test]
    fn a_damaged_board_is_named() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(FILE_NAME), [b'x'; 4096]).unwrap();
        let refusal = count(&Store::at(folder.path())).unwrap_err().to_string();
        assert!(refusal.contains("board.db is damaged"), "{refusal}");
    }
}
