//! One SQLite file: opened late, migrated under a lock, and replaced when it is corrupt.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

use crate::deadline::{Deadline, FileLock};
use crate::platform::files;

/// Why a database could not be used.
pub type DatabaseError = Box<dyn Error + Send + Sync>;

/// What to do with a file that SQLite cannot read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfCorrupt {
    /// Rename it to `.corrupt` and start again.
    StartAgain,
    /// Keep failing: an empty ledger would reset the budget.
    Fail,
}

/// A database with a connection for writing and one for reading, so that reads never queue behind a write.
pub struct Database {
    path: PathBuf,
    migrations: &'static [&'static str],
    if_corrupt: IfCorrupt,
    writer: Mutex<Option<Connection>>,
    reader: Mutex<Option<Connection>>,
    suspect: AtomicBool,
}

impl Database {
    /// Migration `n` runs when `user_version` is below `n + 1`. The first must
    /// accept the Python package's files.
    pub fn new(path: &Path, migrations: &'static [&'static str], if_corrupt: IfCorrupt) -> Self {
        Self {
            path: path.to_owned(),
            migrations,
            if_corrupt,
            writer: Mutex::default(),
            reader: Mutex::default(),
            suspect: AtomicBool::new(false),
        }
    }

    /// Runs `work` in a write transaction, which it commits.
    pub fn write<T>(
        &self,
        patience: Duration,
        work: impl FnOnce(Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, DatabaseError> {
        let mut slot = self.writer.try_lock_for(patience).ok_or("it is busy")?;
        let mut connection = match slot.take().filter(|_| self.path.exists()) {
            Some(connection) => connection,
            None => self.open(patience)?,
        };
        connection.busy_timeout(patience)?;
        let result = connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(work);
        if result.as_ref().is_err_and(is_corruption) {
            self.suspect.store(true, Ordering::Relaxed);
        } else {
            *slot = Some(connection);
        }
        Ok(result?)
    }

    /// Runs a query. A database that is missing or unreadable gives `None`.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Option<T> {
        let mut slot = self.reader.lock();
        let open = || {
            let connection = Connection::open_with_flags(
                &self.path,
                OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
            )
            .ok()?;
            connection.busy_timeout(Duration::from_millis(50)).ok()?;
            Some(connection)
        };
        let connection = slot.take().or_else(open)?;
        let found = query(&connection).ok()?;
        *slot = Some(connection);
        Some(found)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn checkpoint(&self) {
        if let Some(connection) = self.writer.try_lock().as_deref().and_then(Option::as_ref) {
            let _ = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
    }

    pub fn wal_bytes(&self) -> u64 {
        std::fs::metadata(self.beside("-wal")).map_or(0, |metadata| metadata.len())
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    fn open(&self, patience: Duration) -> Result<Connection, DatabaseError> {
        self.path.parent().map_or(Ok(()), files::create_private_folder)?;
        // Switching to WAL ignores the busy timeout, so first opens take turns.
        let _turn = FileLock::take(&self.beside(".lock"), "tracker", patience, &Deadline::none())
            .map_err(|_| "it is busy or its folder is not writable")?;
        *self.reader.lock() = None;
        match self.connect(patience) {
            Err(error) if is_corruption(&error) && self.if_corrupt == IfCorrupt::StartAgain => {
                tracing::warn!(path = %self.path.display(), "setting a corrupt tracker aside");
                std::fs::rename(&self.path, self.beside(".corrupt"))?;
                Ok(self.connect(patience)?)
            }
            result => Ok(result?),
        }
    }

    fn connect(&self, patience: Duration) -> rusqlite::Result<Connection> {
        let mut connection = Connection::open(&self.path)?;
        connection.busy_timeout(patience)?;
        if self.suspect.swap(false, Ordering::Relaxed)
            && connection.query_row("PRAGMA quick_check", [], |row| row.get::<_, String>(0))? != "ok"
        {
            return Err(rusqlite::Error::SqliteFailure(
                rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT),
                None,
            ));
        }
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 64; PRAGMA journal_size_limit = 262144;",
        )?;
        if self.if_corrupt == IfCorrupt::StartAgain {
            connection.execute_batch("PRAGMA synchronous = NORMAL")?;
        }
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        for (number, migration) in (1..).zip(self.migrations).skip(version as usize) {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", number)?;
            transaction.commit()?;
        }
        Ok(connection)
    }
}

fn is_corruption(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
