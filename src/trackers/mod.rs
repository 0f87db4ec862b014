//! Records what the server learns from use, in SQLite files that all processes share.
//!
//! `relevance.rs`, `reinforcement.rs` and `usage.rs` queue their events in `buffered.rs`, which flushes them through
//! `database.rs`; read `buffered.rs` first. Failures are only logged, so that these trackers never delay or fail a
//! call. `ledger.rs` counts the cost of model requests, and `digest.rs` keeps what past sessions have told. Both write at once.

mod buffered;
mod database;
mod digest;
mod ledger;
mod reinforcement;
mod relevance;
mod usage;

use std::time::Duration;

pub use self::digest::{Batch, DIGEST_RETENTION, Digest, DigestRow, DigestTable, Position, oldest_kept_time};
pub use self::ledger::{Charge, Ledger, Month};
pub use self::reinforcement::{LessonUsage, Reinforcement};
pub use self::relevance::{Access, Relevance};
pub use self::usage::{Total, Usage};
use crate::config::Config;

/// Every buffered tracker.
pub struct Trackers {
    /// Which parts of a project are in use.
    pub relevance: Relevance,
    /// Which lessons keep being needed.
    pub lessons: Reinforcement,
    /// Calls and reply sizes.
    pub usage: Usage,
}

impl Trackers {
    /// Creates the trackers without opening their databases.
    pub fn new(config: &Config) -> Self {
        Self {
            relevance: Relevance::new(config),
            lessons: Reinforcement::new(config),
            usage: Usage::new(config),
        }
    }

    /// Writes the buffered events, waiting at most `timeout` for each database.
    pub fn flush(&self, timeout: Duration) {
        self.lessons.flush(timeout);
        self.relevance.flush(timeout);
        self.usage.flush(timeout);
    }

    /// Checkpoints each database's WAL as far as is possible without waiting for readers.
    pub fn checkpoint(&self) {
        for database in self.databases() {
            database.checkpoint();
        }
    }

    /// The total size of the WAL files.
    pub fn wal_bytes(&self) -> u64 {
        self.databases().iter().map(|database| database.wal_bytes()).sum()
    }

    fn databases(&self) -> [&database::Database; 3] {
        [&self.relevance.store.database, &self.lessons.store.database, &self.usage.store.database]
    }
}
