//! Opening the database and bringing its schema up to date.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow};
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::{Error, Result};

/// Applied in order; `user_version` counts those that have been. A released one never changes.
const MIGRATIONS: &[&str] =
    &[include_str!("migrations/0001_board.sql"), include_str!("migrations/0002_cached_tokens.sql")];

/// Transactions take a millisecond, so only a stalled machine waits this long.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub fn open(file: &Path) -> Result<Connection> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let mut connection = Connection::open(file)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")?;
    if applied(&connection, file)? < MIGRATIONS.len() {
        // SQLite does not wait for the lock that the switch to WAL needs, so take turns.
        let turn = File::create(folder.join("migrate.lock"))?;
        turn.lock()?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        migrate(&mut connection, file)?;
    }
    Ok(connection)
}

/// What a board that does not exist yet looks like.
pub fn empty() -> Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    migrate(&mut connection, Path::new(":memory:"))?;
    Ok(connection)
}

fn migrate(connection: &mut Connection, file: &Path) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in &MIGRATIONS[applied(&transaction, file)?..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    Ok(transaction.commit()?)
}

fn applied(connection: &Connection, file: &Path) -> Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > MIGRATIONS.len() {
        return Err(Error::Invalid(format!(
            "{} has format {version}, and this build reads up to {}; upgrade deepwork",
            file.display(),
            MIGRATIONS.len()
        )));
    }
    Ok(version as usize)
}

/// Gives the faults that a person can mend their cause and fix.
pub fn explain(error: Error, file: &Path) -> Error {
    let Error::Other(cause) = &error else { return error };
    let file = file.display();
    match cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Error::Other(anyhow!(
            "cannot write {file} ({cause}); if the disk is full, free some space and \
             `deepwork resume` the run"
        )),
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => Error::Invalid(format!(
            "{file} is damaged ({cause}); restore it, or move it away to start an empty board"
        )),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
            Error::Unavailable(format!("cannot open {file} ({cause}); check who may write there"))
        }
        _ => error,
    }
}
