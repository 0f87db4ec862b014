//! Calls and reply sizes by day, tool and project.

use std::collections::BTreeMap;
use std::time::Duration;

use rusqlite::params;

use super::buffered::Buffered;
use crate::config::Config;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE IF NOT EXISTS daily_usage (
        day TEXT NOT NULL, tool TEXT NOT NULL, project TEXT NOT NULL, calls INTEGER NOT NULL,
        characters INTEGER NOT NULL, PRIMARY KEY (day, tool, project));"];

/// How much something was used.
#[derive(Clone, Copy, Default)]
pub struct Total {
    /// How many calls.
    pub calls: i64,
    /// How many characters their replies had.
    pub characters: i64,
}

/// By tool and project.
pub type Totals = BTreeMap<(String, String), Total>;

impl Total {
    /// Adds `other` to it.
    pub fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.characters += other.characters;
    }
}

pub(super) struct UsageEvent {
    tool: &'static str,
    project: String,
    characters: i64,
}

/// The usage tracker.
pub struct Usage {
    pub(super) store: Buffered<UsageEvent>,
}

impl Usage {
    pub(super) fn new(config: &Config) -> Self {
        Self { store: Buffered::new(&config.data_dir.join("usage.db"), MIGRATIONS) }
    }

    /// Counts one call; `project` may be empty.
    pub fn record(&self, tool: &'static str, project: &str, characters: usize) {
        self.store.push(UsageEvent { tool, project: project.to_owned(), characters: characters as i64 });
    }

    /// The totals of the last `days` days.
    pub fn totals(&self, days: u32) -> Totals {
        self.store.read(
            |connection| {
                let mut select = connection.prepare_cached(
                    "SELECT tool, project, sum(calls), sum(characters) FROM daily_usage
                     WHERE julianday('now') - julianday(day) < ?1 + 1 GROUP BY tool, project",
                )?;
                select
                    .query_map([days], |row| {
                        Ok((
                            (row.get(0)?, row.get(1)?),
                            Total { calls: row.get(2)?, characters: row.get(3)? },
                        ))
                    })?
                    .collect()
            },
            |totals: &mut Totals, event| {
                let total = totals.entry((event.tool.to_owned(), event.project.clone())).or_default();
                total.add(Total { calls: 1, characters: event.characters });
            },
        )
    }

    pub(super) fn flush(&self, patience: Duration) {
        self.store.flush(patience, |transaction, event| {
            let mut upsert = transaction.prepare_cached(
                "INSERT INTO daily_usage VALUES (date('now'), ?1, ?2, 1, ?3)
                 ON CONFLICT DO UPDATE SET calls = calls + 1, characters = characters + ?3",
            )?;
            upsert.execute(params![event.tool, event.project, event.characters]).map(drop)
        });
    }
}
