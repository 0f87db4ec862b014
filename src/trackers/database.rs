//! One SQLite file, which is opened on first use, migrated under a lock, and optionally replaced when it is corrupt.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

use crate::deadline::{Deadline, FileLock};
use crate::platform::files;

const READ_TIMEOUT: Duration = Duration::from_millis(50);

/// Why a database could not be used.
pub type DatabaseError = Box<dyn Error + Send + Sync>;

/// What to do with a file that SQLite cannot read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfCorrupt {
    /// Rename the file to `.corrupt` and create a new one.
    Recreate,
    /// Keep failing: an empty ledger would reset the budget.
    Fail,
}

/// A database with a connection for writing and one for reading, so that reads never queue behind a write.
pub struct Database {
    path: PathBuf,
    migrations: &'static [&'static str],
    if_corrupt: IfCorrupt,
    read_timeout: Duration,
    writer: Mutex<Option<Connection>>,
    reader: Mutex<Option<Connection>>,
    /// Set when a write reports corruption, so that the next connection checks the file.
    needs_integrity_check: AtomicBool,
}

impl Database {
    /// Creates the handle without opening the file. `migrations[n]` runs when `user_version` is below `n + 1`. The
    /// first migration must also work on a file that the Python version of this program created, whose tables exist
    /// already.
    pub fn new(path: &Path, migrations: &'static [&'static str], if_corrupt: IfCorrupt) -> Self {
        Self {
            path: path.to_owned(),
            migrations,
            if_corrupt,
            read_timeout: READ_TIMEOUT,
            writer: Mutex::default(),
            reader: Mutex::default(),
            needs_integrity_check: AtomicBool::new(false),
        }
    }

    /// Lets reads wait this long for another process.
    pub fn with_read_timeout(self, read_timeout: Duration) -> Self {
        Self { read_timeout, ..self }
    }

    /// Removes from the disk what has been deleted: from the file's free pages, from its WAL, and with any corrupt file that
    /// was set aside. It must follow a [`Self::write`].
    pub fn erase_deleted(&self, timeout: Duration) -> Result<(), DatabaseError> {
        match files::remove(self.path_with_suffix(".corrupt")) {
            Err(error) if !files::is_not_found(&error) => return Err(error.into()),
            _ => {}
        }
        let writer = self.writer.try_lock_for(timeout).ok_or("it is busy")?;
        let connection = writer.as_ref().ok_or("it is not open")?;
        connection.execute_batch("VACUUM")?;
        let is_busy: bool = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if is_busy { Err("it is busy".into()) } else { Ok(()) }
    }

    /// Runs `work` in a write transaction, which `work` must commit. Opens the database if it is not open or its file
    /// has been deleted. After a corruption error the connection is dropped, so that the next write checks the file.
    pub fn write<T>(
        &self,
        timeout: Duration,
        work: impl FnOnce(Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, DatabaseError> {
        let mut cached = self.writer.try_lock_for(timeout).ok_or("it is busy")?;
        let mut connection = match cached.take() {
            Some(connection) if self.path.exists() => connection,
            stale => {
                // The old connection is closed before a new file is opened at its path.
                drop(stale);
                self.open_writer(timeout)?
            }
        };
        connection.busy_timeout(timeout)?;
        let result = connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(work);
        if result.as_ref().is_err_and(is_corruption) {
            self.needs_integrity_check.store(true, Ordering::Relaxed);
        } else {
            *cached = Some(connection);
        }
        Ok(result?)
    }

    /// Runs `query` on the read connection. `None` if the database is missing or the query fails, in which case the
    /// next read opens a new connection.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Option<T> {
        let mut cached = self.reader.lock();
        let connection = match cached.take() {
            Some(connection) => connection,
            None => self.open_reader().ok()?,
        };
        let result = query(&connection).ok()?;
        *cached = Some(connection);
        Some(result)
    }

    /// Opens a connection for reading. Unlike the writer, it does not create a missing file.
    fn open_reader(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        connection.busy_timeout(self.read_timeout)?;
        Ok(connection)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs a passive WAL checkpoint, if the write connection is open and idle.
    pub fn checkpoint(&self) {
        if let Some(connection) = self.writer.try_lock().as_deref().and_then(Option::as_ref) {
            let _ = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
    }

    /// The size of the WAL file, or 0 if there is none.
    pub fn wal_bytes(&self) -> u64 {
        std::fs::metadata(self.path_with_suffix("-wal")).map_or(0, |metadata| metadata.len())
    }

    /// The database's path with `suffix` appended.
    fn path_with_suffix(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(suffix);
        name.into()
    }

    /// Opens the write connection under a file lock, and discards the read connection. A corrupt file is set aside and
    /// recreated if `if_corrupt` allows it.
    fn open_writer(&self, timeout: Duration) -> Result<Connection, DatabaseError> {
        if let Some(folder) = self.path.parent() {
            files::create_private_folder(folder)?;
        }
        // Switching to WAL ignores the busy timeout, so processes open the file one at a time.
        let _open_lock =
            FileLock::take(&self.path_with_suffix(".lock"), "tracker", timeout, &Deadline::none())
                .map_err(|_| "it is busy or its folder is not writable")?;
        *self.reader.lock() = None;
        match self.connect(timeout) {
            Err(error) if is_corruption(&error) && self.if_corrupt == IfCorrupt::Recreate => {
                tracing::warn!(path = %self.path.display(), "setting a corrupt tracker aside");
                std::fs::rename(&self.path, self.path_with_suffix(".corrupt"))?;
                Ok(self.connect(timeout)?)
            }
            result => Ok(result?),
        }
    }

    /// Opens the file, checks its integrity if a write has reported corruption, switches it to WAL mode, and runs the
    /// migrations that it lacks.
    fn connect(&self, timeout: Duration) -> rusqlite::Result<Connection> {
        if !self.path.exists() {
            // SQLite would let others read the file. If it cannot be made, opening it reports why.
            let _ = files::write_private_file(&self.path, &[]);
        }
        let mut connection = Connection::open(&self.path)?;
        connection.busy_timeout(timeout)?;
        if self.needs_integrity_check.swap(false, Ordering::Relaxed)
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
        // Data that may be discarded when it is corrupt can also lose its last writes in a power cut, so fewer syncs
        // are enough.
        if self.if_corrupt == IfCorrupt::Recreate {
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
