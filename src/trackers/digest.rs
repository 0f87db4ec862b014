//! Stores the digest of past sessions: candidate instructions, failed commands with their cures, and how far each
//! transcript has been read. Every row belongs to one repository, and no query crosses repositories.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Row, Transaction, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::database::{Database, DatabaseError, IfCorrupt};
use crate::clock;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::platform::files;

/// How long the digest keeps what a session has told.
pub const DIGEST_RETENTION: Duration = Duration::from_secs(90 * 86_400);
const LOCK_TIMEOUT: Duration = Duration::from_millis(800);
/// The most rows of one kind that are loaded, newest first, so that a hook's cost is bounded.
const MAX_LOADED: usize = 5000;
const MILLISECONDS_PER_DAY: i64 = 86_400_000;

const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE transcripts (repository INTEGER, path TEXT, time INTEGER, offset INTEGER, is_finished INTEGER, state TEXT,
        PRIMARY KEY (repository, path));
    CREATE TABLE instructions (repository INTEGER, id INTEGER, session INTEGER, time INTEGER, data TEXT,
        PRIMARY KEY (repository, id));
    CREATE TABLE failures (repository INTEGER, id INTEGER, session INTEGER, time INTEGER, data TEXT,
        PRIMARY KEY (repository, id));
    CREATE TABLE forgotten (repository INTEGER, id INTEGER, time INTEGER, PRIMARY KEY (repository, id));
    CREATE TABLE dismissals (repository INTEGER, data TEXT);
    CREATE TABLE reminders (repository INTEGER PRIMARY KEY, time INTEGER);
    CREATE INDEX instructions_by_time ON instructions (time);
    CREATE INDEX failures_by_time ON failures (time);
"];
/// The tables whose rows expire.
const EXPIRING_TABLES: [&str; 4] = ["transcripts", "instructions", "failures", "forgotten"];

/// The part of the digest that belongs to one repository.
pub struct Digest {
    database: Database,
    repository: i64,
}

/// The two kinds of thing that are kept of a session.
#[derive(Clone, Copy)]
pub enum DigestTable {
    Instructions,
    Failures,
}

/// One thing that is kept of a session.
#[derive(Clone, Serialize, Deserialize)]
pub struct DigestRow<T> {
    /// Tells the row from all others, so that reading a record twice adds nothing.
    pub id: u64,
    /// The hash of the session's id.
    pub session: u64,
    /// When it happened, in milliseconds since 1970.
    pub time: i64,
    /// What is kept.
    pub data: T,
}

/// How far a transcript has been read.
#[derive(Default)]
pub struct Position {
    /// The offset of the first line that has not been read.
    pub offset: u64,
    /// What the reader remembers of the lines before that, as JSON.
    pub state: String,
}

/// What has been read from one part of a transcript.
pub struct Batch<'a, Instruction, Failure> {
    /// The transcript's path.
    pub path: &'a Path,
    /// The stored offset from which the part was read.
    pub start_offset: u64,
    /// The position after the part.
    pub end: Position,
    /// When the oldest text in that position's state was written, so that it expires in time.
    pub state_time: Option<i64>,
    /// Whether the part reaches the end of the file.
    pub is_finished: bool,
    /// The instructions in it.
    pub instructions: Vec<DigestRow<Instruction>>,
    /// The failures in it, and the earlier ones that it has cured.
    pub failures: Vec<DigestRow<Failure>>,
}

impl DigestTable {
    fn name(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Failures => "failures",
        }
    }
}

impl Digest {
    /// The digest of the repository at `root`. Nothing is opened or created yet.
    pub fn of_repository(config: &Config, root: &Path) -> Self {
        let path = config.data_dir.join("learning").join("digest.db");
        let database = Database::new(&path, &MIGRATIONS, IfCorrupt::Recreate).with_read_timeout(LOCK_TIMEOUT);
        Self { database, repository: xxh3_64(root.as_os_str().as_encoded_bytes()).cast_signed() }
    }

    /// How far the transcript at `path` has been read, or `None` if it is unknown.
    pub fn position(&self, path: &Path) -> Option<Position> {
        self.database.read(|connection| self.stored_position(connection, path)).flatten()
    }

    /// Whether the user has had the transcript at `path` forgotten.
    pub fn is_forgotten(&self, path: &Path) -> bool {
        self.database.read(|connection| self.has_forgotten(connection, transcript_id(path))) == Some(true)
    }

    /// The `count` transcripts that are the likeliest to have unread lines: the unfinished ones, and then the newest.
    pub fn active_transcripts(&self, count: usize) -> Vec<PathBuf> {
        let query =
            "SELECT path FROM transcripts WHERE repository = ? ORDER BY is_finished, time DESC LIMIT ?";
        self.select(query, params![self.repository, count as i64], |row| row.get::<_, String>(0))
            .into_iter()
            .map(PathBuf::from)
            .collect()
    }

    /// Stores `batch` and its position in one transaction. Returns false and stores nothing if another process has read that
    /// part meanwhile, or if the transcript has been forgotten.
    pub fn add(&self, batch: &Batch<impl Serialize, impl Serialize>) -> Result<bool> {
        self.write(|transaction| {
            let stored_offset = self.stored_position(transaction, batch.path)?.unwrap_or_default().offset;
            if stored_offset != batch.start_offset
                || self.has_forgotten(transaction, transcript_id(batch.path))?
            {
                return Ok(false);
            }
            self.insert(transaction, DigestTable::Instructions, &batch.instructions)?;
            self.insert(transaction, DigestTable::Failures, &batch.failures)?;
            transaction.execute(
                "INSERT OR REPLACE INTO transcripts VALUES (?, ?, ?, ?, ?, ?)",
                params![
                    self.repository,
                    batch.path.to_string_lossy(),
                    batch.state_time.unwrap_or_else(|| modification_time(batch.path)),
                    batch.end.offset.cast_signed(),
                    batch.is_finished,
                    batch.end.state,
                ],
            )?;
            Ok(true)
        })
    }

    /// The rows of `table` that have not expired, newest first.
    pub fn rows<T: DeserializeOwned>(&self, table: DigestTable) -> Vec<DigestRow<T>> {
        let query = format!(
            "SELECT id, session, time, data FROM {} WHERE repository = ? AND time >= ? ORDER BY time DESC, id LIMIT ?",
            table.name()
        );
        let rows =
            self.select(&query, params![self.repository, oldest_kept_time(), MAX_LOADED as i64], |row| {
                let Ok(data) = serde_json::from_str(&row.get::<_, String>(3)?) else { return Ok(None) };
                let id = row.get::<_, i64>(0)?.cast_unsigned();
                let session = row.get::<_, i64>(1)?.cast_unsigned();
                Ok(Some(DigestRow { id, session, time: row.get(2)?, data }))
            });
        rows.into_iter().flatten().collect()
    }

    /// Records a suggestion that is not to be made again. `hashes` identify it, and hold no text.
    pub fn add_dismissal(&self, hashes: &[u64]) -> Result<()> {
        let data = serde_json::json!(hashes).to_string();
        self.write(|transaction| {
            transaction.execute("INSERT INTO dismissals VALUES (?, ?)", (self.repository, data))
        })?;
        Ok(())
    }

    /// The hashes of each dismissed suggestion.
    pub fn dismissals(&self) -> Vec<Vec<u64>> {
        let query = "SELECT data FROM dismissals WHERE repository = ?";
        let rows = self.select(query, [self.repository], |row| row.get::<_, String>(0));
        rows.iter().filter_map(|data| serde_json::from_str(data).ok()).collect()
    }

    /// Whether the user has been reminded of suggestions within `interval`.
    pub fn was_reminded_within(&self, interval: Duration) -> bool {
        let query = "SELECT time FROM reminders WHERE repository = ? AND time > ?";
        let since = clock::now() - interval.as_secs().cast_signed();
        !self.select(query, [self.repository, since], |row| row.get::<_, i64>(0)).is_empty()
    }

    /// Records that the user is being reminded. Returns true only for the first such call within `interval`.
    pub fn mark_reminded(&self, interval: Duration) -> Result<bool> {
        let statement =
            "INSERT INTO reminders VALUES (?1, ?2) ON CONFLICT DO UPDATE SET time = ?2 WHERE time <= ?2 - ?3";
        let values = [self.repository, clock::now(), interval.as_secs().cast_signed()];
        Ok(self.write(|transaction| transaction.execute(statement, values))? > 0)
    }

    /// Erases the repository's rows, and keeps them from being read again: from the known transcripts, from those at
    /// `other_paths`, and from any later copy.
    pub fn forget(&self, other_paths: &[PathBuf]) -> Result<()> {
        let mut paths = self.active_transcripts(i32::MAX as usize);
        paths.extend_from_slice(other_paths);
        let now = clock::now() * 1000;
        self.write(|transaction| {
            let mut mark = transaction.prepare("INSERT OR REPLACE INTO forgotten VALUES (?, ?, ?)")?;
            for path in &paths {
                mark.execute([self.repository, transcript_id(path), now])?;
            }
            for table in ["instructions", "failures"] {
                let mark_rows =
                    format!("INSERT OR REPLACE INTO forgotten SELECT repository, id, ? FROM {table} WHERE repository = ?");
                transaction.execute(&mark_rows, [now, self.repository])?;
            }
            for table in ["instructions", "failures", "transcripts"] {
                transaction.execute(&format!("DELETE FROM {table} WHERE repository = ?"), [self.repository])?;
            }
            Ok(())
        })?;
        self.database.erase_deleted(LOCK_TIMEOUT).map_err(|error| self.error(&error))
    }

    /// Erases the expired rows of every repository.
    pub fn remove_expired(&self) -> Result<()> {
        let cutoff = oldest_kept_time();
        let has_expired_rows = |table: &&str| {
            let query = format!("SELECT time FROM {table} WHERE time < ? LIMIT 1");
            !self.select(&query, [cutoff], |row| row.get::<_, i64>(0)).is_empty()
        };
        if !EXPIRING_TABLES.iter().any(has_expired_rows) {
            return Ok(());
        }
        self.write(|transaction| {
            for table in EXPIRING_TABLES {
                transaction.execute(&format!("DELETE FROM {table} WHERE time < ?"), [cutoff])?;
            }
            Ok(())
        })?;
        self.database.erase_deleted(LOCK_TIMEOUT).map_err(|error| self.error(&error))
    }

    fn stored_position(&self, connection: &Connection, path: &Path) -> rusqlite::Result<Option<Position>> {
        let mut query = connection
            .prepare_cached("SELECT offset, state FROM transcripts WHERE repository = ? AND path = ?")?;
        let to_position =
            |row: &Row| Ok(Position { offset: row.get::<_, i64>(0)?.cast_unsigned(), state: row.get(1)? });
        query.query_row((self.repository, path.to_string_lossy()), to_position).optional()
    }

    /// Whether the row or the transcript with `id` has been forgotten.
    fn has_forgotten(&self, connection: &Connection, id: i64) -> rusqlite::Result<bool> {
        connection
            .prepare_cached("SELECT 1 FROM forgotten WHERE repository = ? AND id = ?")?
            .exists([self.repository, id])
    }

    /// Adds `rows` to `table`. A row that is there already keeps its session and time, and takes the new data if that is
    /// longer, as a failure's is once it has a cure.
    fn insert(
        &self,
        transaction: &Transaction,
        table: DigestTable,
        rows: &[DigestRow<impl Serialize>],
    ) -> rusqlite::Result<()> {
        let mut insert = transaction.prepare_cached(&format!(
            "INSERT INTO {} VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET data = ?5 WHERE length(?5) > length(data)",
            table.name()
        ))?;
        for row in rows {
            let id = row.id.cast_signed();
            if !self.has_forgotten(transaction, id)? {
                let data = serde_json::json!(row.data).to_string();
                insert.execute((self.repository, id, row.session.cast_signed(), row.time, data))?;
            }
        }
        Ok(())
    }

    /// The rows that `query` gives. Empty if there is no database yet, or it cannot be read.
    fn select<T>(
        &self,
        query: &str,
        values: impl rusqlite::Params,
        convert: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Vec<T> {
        self.database
            .read(|connection| connection.prepare(query)?.query_map(values, convert)?.collect())
            .unwrap_or_default()
    }

    /// Runs `work` in a transaction, and commits that.
    fn write<T>(&self, work: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        let written = self.database.write(LOCK_TIMEOUT, |transaction| {
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        });
        written.map_err(|error| self.error(&error))
    }

    fn error(&self, cause: &DatabaseError) -> Error {
        Error::failed(
            format!("Cannot write {}: {cause}.", self.database.path().display()),
            "Try again. If it fails again, delete its folder.",
        )
    }
}

/// The time of the oldest rows that are kept, in milliseconds since 1970. It moves a day at a time, so that the file is
/// rewritten at most daily.
pub fn oldest_kept_time() -> i64 {
    let expiry = (clock::now() - DIGEST_RETENTION.as_secs().cast_signed()) * 1000;
    (expiry / MILLISECONDS_PER_DAY + 1) * MILLISECONDS_PER_DAY
}

/// When the file at `path` was last written, in milliseconds since 1970. Now, if it does not exist yet.
fn modification_time(path: &Path) -> i64 {
    jiff::Timestamp::now().as_millisecond() - files::age(path).as_millis() as i64
}

/// A hash of the name of the transcript at `path`, which has its session's id and stays when the file is archived.
fn transcript_id(path: &Path) -> i64 {
    xxh3_64(path.file_name().unwrap_or_default().as_encoded_bytes()).cast_signed()
}
