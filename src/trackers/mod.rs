//! What the server learns from use, in SQLite files that all processes share.
//!
//! Writes are buffered and trouble is logged, so that a tracker never delays or fails a call.

mod buffered;
mod database;
mod ledger;
mod reinforcement;
mod relevance;
mod usage;

use std::time::Duration;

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
    /// Opens nothing yet.
    pub fn new(config: &Config) -> Self {
        Self {
            relevance: Relevance::new(config),
            lessons: Reinforcement::new(config),
            usage: Usage::new(config),
        }
    }

    /// Writes what is buffered, waiting at most `patience` for each database.
    pub fn flush(&self, patience: Duration) {
        self.lessons.flush(patience);
        self.relevance.flush(patience);
        self.usage.flush(patience);
    }

    /// Moves what it can from each WAL into its database, without waiting for readers.
    pub fn checkpoint(&self) {
        for database in self.databases() {
            database.checkpoint();
        }
    }

    /// The size of the WAL files together.
    pub fn wal_bytes(&self) -> u64 {
        self.databases().iter().map(|database| database.wal_bytes()).sum()
    }

    fn databases(&self) -> [&database::Database; 3] {
        [&self.relevance.store.database, &self.lessons.store.database, &self.usage.store.database]
    }
}
