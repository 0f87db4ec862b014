//! Tracks how much each section of a project is in use, as a score that decays.

use std::collections::HashMap;
use std::time::Duration;

use rusqlite::{Transaction, params};

use super::buffered::Buffered;
use crate::config::Config;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE IF NOT EXISTS section_scores (
        project TEXT NOT NULL, section TEXT NOT NULL, score REAL NOT NULL DEFAULT 0,
        access_count INTEGER NOT NULL DEFAULT 0, last_accessed TEXT, PRIMARY KEY (project, section));
    CREATE TABLE IF NOT EXISTS relevance_meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);"];

/// How a section was used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The section was read.
    Read,
    /// The section was changed, which counts double.
    Write,
}

pub(super) enum AccessEvent {
    /// A use of a section, which sets its score to `signal + (1 - alpha) * score`.
    Used {
        project: String,
        section: String,
        signal: f64,
    },
    Decay,
}

/// The relevance tracker.
pub struct Relevance {
    pub(super) store: Buffered<AccessEvent>,
    /// The smoothing factor of the scores' exponential moving average.
    alpha: f64,
    /// The factor on every score at each decay.
    decay: f64,
}

impl Relevance {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            store: Buffered::new(&config.relevance_db_path, MIGRATIONS),
            alpha: config.relevance_alpha,
            decay: config.relevance_decay,
        }
    }

    /// Records a use of `section`, which is a section's name or a path relative to the project's folder.
    pub fn record_access(&self, project: &str, section: &str, access: Access) {
        let signal = if access == Access::Write { 2.0 * self.alpha } else { self.alpha };
        self.store.push(AccessEvent::Used {
            project: project.to_owned(),
            section: section.to_owned(),
            signal,
        });
    }

    /// Queues a decay of every score, which is skipped if any process has decayed them in the last minute.
    pub fn decay(&self) {
        self.store.push(AccessEvent::Decay);
    }

    /// The score of each section of a project. Pending uses are included, but pending decays are not. `project_names`
    /// are all the names that the project may be stored under.
    pub fn scores(&self, project_names: &[String]) -> HashMap<String, f64> {
        self.store.read(
            |connection| {
                let mut select = connection.prepare_cached(
                    "SELECT section, sum(score) FROM section_scores
                     WHERE project IN (SELECT value FROM json_each(?1)) GROUP BY section",
                )?;
                let names_json = serde_json::json!(project_names).to_string();
                select.query_map([names_json], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
            },
            |scores: &mut HashMap<String, f64>, event| match event {
                AccessEvent::Used { project, section, signal } if project_names.contains(project) => {
                    let score = scores.entry(section.clone()).or_default();
                    *score = signal + (1.0 - self.alpha) * *score;
                }
                _ => {}
            },
        )
    }

    /// Writes the pending uses and decays to the database.
    pub(super) fn flush(&self, timeout: Duration) {
        self.store.flush(timeout, |transaction, event| match event {
            AccessEvent::Used { project, section, signal } => {
                let mut upsert = transaction.prepare_cached(
                    "INSERT INTO section_scores (project, section, score, access_count, last_accessed)
                     VALUES (?1, ?2, ?3, 1, datetime('now')) ON CONFLICT (project, section) DO UPDATE
                     SET score = ?3 + ?4 * score, access_count = access_count + 1, last_accessed = datetime('now')",
                )?;
                upsert.execute(params![project, section, signal, 1.0 - self.alpha]).map(drop)
            }
            AccessEvent::Decay => self.decay_if_due(transaction),
        });
    }

    /// Decays every score and deletes the negligible ones, unless the last decay was less than a minute ago.
    fn decay_if_due(&self, transaction: &Transaction) -> rusqlite::Result<()> {
        let mut claim = transaction.prepare_cached(
            "INSERT INTO relevance_meta (key, value) VALUES ('last_decay_at', datetime('now'))
             ON CONFLICT (key) DO UPDATE SET value = excluded.value
             WHERE coalesce(abs(unixepoch('now') - unixepoch(value)), 60) >= 60",
        )?;
        // The upsert changes its row only if a decay is due, so just one process performs it.
        let is_due = claim.execute([])? > 0;
        if is_due {
            transaction.execute("UPDATE section_scores SET score = score * ?1", [self.decay])?;
            transaction.execute("DELETE FROM section_scores WHERE score < 0.001", [])?;
        }
        Ok(())
    }
}
