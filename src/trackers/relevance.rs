//! How much each part of a project is in use, as a score that decays.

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

/// How a part was used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It was read.
    Read,
    /// It was changed, which counts double.
    Write,
}

pub(super) enum AccessEvent {
    Touch { project: String, section: String, signal: f64 },
    Decay,
}

/// The relevance tracker.
pub struct Relevance {
    pub(super) store: Buffered<AccessEvent>,
    alpha: f64,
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

    /// Counts a use of `section`: a section's name, or a path from the project's folder.
    pub fn touch(&self, project: &str, section: &str, access: Access) {
        let signal = if access == Access::Write { 2.0 * self.alpha } else { self.alpha };
        self.store.push(AccessEvent::Touch {
            project: project.to_owned(),
            section: section.to_owned(),
            signal,
        });
    }

    /// Ages every score, unless some process did so in the last minute.
    pub fn decay(&self) {
        self.store.push(AccessEvent::Decay);
    }

    /// The scores of a project, stored under any of its `names`.
    pub fn scores(&self, names: &[String]) -> HashMap<String, f64> {
        self.store.read(
            |connection| {
                let mut select = connection.prepare_cached(
                    "SELECT section, sum(score) FROM section_scores
                     WHERE project IN (SELECT value FROM json_each(?1)) GROUP BY section",
                )?;
                select
                    .query_map([serde_json::json!(names).to_string()], |row| Ok((row.get(0)?, row.get(1)?)))?
                    .collect()
            },
            |scores: &mut HashMap<String, f64>, event| match event {
                AccessEvent::Touch { project, section, signal } if names.contains(project) => {
                    let score = scores.entry(section.clone()).or_default();
                    *score = signal + (1.0 - self.alpha) * *score;
                }
                _ => {}
            },
        )
    }

    pub(super) fn flush(&self, patience: Duration) {
        self.store.flush(patience, |transaction, event| match event {
            AccessEvent::Touch { project, section, signal } => {
                let mut upsert = transaction.prepare_cached(
                    "INSERT INTO section_scores (project, section, score, access_count, last_accessed)
                     VALUES (?1, ?2, ?3, 1, datetime('now')) ON CONFLICT (project, section) DO UPDATE
                     SET score = ?3 + ?4 * score, access_count = access_count + 1, last_accessed = datetime('now')",
                )?;
                upsert.execute(params![project, section, signal, 1.0 - self.alpha]).map(drop)
            }
            AccessEvent::Decay => self.claim_decay(transaction),
        });
    }

    fn claim_decay(&self, transaction: &Transaction) -> rusqlite::Result<()> {
        let mut claim = transaction.prepare_cached(
            "INSERT INTO relevance_meta (key, value) VALUES ('last_decay_at', datetime('now'))
             ON CONFLICT (key) DO UPDATE SET value = excluded.value
             WHERE coalesce(abs(unixepoch('now') - unixepoch(value)), 60) >= 60",
        )?;
        if claim.execute([])? > 0 {
            transaction.execute("UPDATE section_scores SET score = score * ?1", [self.decay])?;
            transaction.execute("DELETE FROM section_scores WHERE score < 0.001", [])?;
        }
        Ok(())
    }
}
