//! Counts calls and reply sizes by day, tool and project.

use std::collections::BTreeMap;
use std::time::Duration;

use rusqlite::params;

use super::buffered::Buffered;
use crate::config::Config;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE IF NOT EXISTS daily_usage (
        day TEXT NOT NULL, tool TEXT NOT NULL, project TEXT NOT NULL, calls INTEGER NOT NULL,
        characters INTEGER NOT NULL, PRIMARY KEY (day, tool, project));"];

/// The number of some calls, and the size of their replies.
#[derive(Clone, Copy, Default)]
pub struct Total {
    /// How many calls were made.
    pub calls: i64,
    /// How many characters their replies had.
    pub characters: i64,
}

/// Totals keyed by tool and project.
pub type Totals = BTreeMap<(String, String), Total>;

impl Total {
    /// Adds the calls and characters of `other` to this total.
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

    /// Counts one call whose reply had this many `characters`. `project` may be empty.
    pub fn record(&self, tool: &'static str, project: &str, characters: usize) {
        self.store.push(UsageEvent { tool, project: project.to_owned(), characters: characters as i64 });
    }

    /// The totals of today and the `days` days before it (in UTC) by tool and project, including pending calls.
    pub fn totals(&self, days: u32) -> Totals {
        self.store.read(
            |connection| {
                let mut select = connection.prepare_cached(
                    "SELECT tool, project, sum(calls), sum(characters) FROM daily_usage
                     WHERE julianday('now') - julianday(day) < ?1 + 1 GROUP BY tool, project",
                )?;
                let rows = select.query_map([days], |row| {
                    let tool_and_project = (row.get(0)?, row.get(1)?);
                    Ok((tool_and_project, Total { calls: row.get(2)?, characters: row.get(3)? }))
                })?;
                rows.collect()
            },
            |totals: &mut Totals, event| {
                let total = totals.entry((event.tool.to_owned(), event.project.clone())).or_default();
                total.add(Total { calls: 1, characters: event.characters });
            },
        )
    }

    /// Adds each pending call to today's row for its tool and project.
    pub(super) fn flush(&self, timeout: Duration) {
        self.store.flush(timeout, |transaction, event| {
            let mut upsert = transaction.prepare_cached(
                "INSERT INTO daily_usage VALUES (date('now'), ?1, ?2, 1, ?3)
                 ON CONFLICT DO UPDATE SET calls = calls + 1, characters = characters + ?3",
            )?;
            upsert.execute(params![event.tool, event.project, event.characters]).map(drop)
        });
    }
}
