//! How often each lesson has been needed, and the confidence that this earns it.

use std::collections::HashMap;
use std::time::Duration;

use rusqlite::params;

use super::buffered::Buffered;
use crate::config::Config;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE IF NOT EXISTS lesson_reinforcement (
        project TEXT NOT NULL, heading TEXT NOT NULL, reinforcements INTEGER NOT NULL DEFAULT 0,
        confidence REAL NOT NULL DEFAULT 0.7, first_seen TEXT NOT NULL DEFAULT (date('now')),
        last_referenced TEXT, PRIMARY KEY (project, heading));"];
/// The share of the remaining doubt that one showing removes.
const STEP: f64 = 0.1;

/// What is known of one lesson.
#[derive(Clone, Copy, Debug)]
pub struct LessonUsage {
    /// How many calls have shown it.
    pub reinforcements: i64,
    /// From 0 to 1.
    pub confidence: f64,
}

impl Default for LessonUsage {
    fn default() -> Self {
        Self { reinforcements: 0, confidence: 0.7 }
    }
}

pub(super) struct LessonEvent {
    project: String,
    heading: String,
    shown: bool,
}

/// The lesson tracker.
pub struct Reinforcement {
    pub(super) store: Buffered<LessonEvent>,
}

impl Reinforcement {
    pub(super) fn new(config: &Config) -> Self {
        Self { store: Buffered::new(&config.lesson_db_path, MIGRATIONS) }
    }

    /// Starts counting for a new lesson.
    pub fn register(&self, project: &str, heading: &str) {
        self.store.push(LessonEvent {
            project: project.to_owned(),
            heading: heading.to_owned(),
            shown: false,
        });
    }

    /// Counts a call that showed a lesson.
    pub fn reinforce(&self, project: &str, heading: &str) {
        self.store.push(LessonEvent {
            project: project.to_owned(),
            heading: heading.to_owned(),
            shown: true,
        });
    }

    /// The standing of a project's lessons by heading, stored under any of its `names`.
    pub fn standings(&self, names: &[String]) -> HashMap<String, LessonUsage> {
        self.store.read(
            |connection| {
                let mut select = connection.prepare_cached(
                    "SELECT heading, sum(reinforcements), max(confidence) FROM lesson_reinforcement
                     WHERE project IN (SELECT value FROM json_each(?1)) GROUP BY heading",
                )?;
                let row = |row: &rusqlite::Row| {
                    Ok((row.get(0)?, LessonUsage { reinforcements: row.get(1)?, confidence: row.get(2)? }))
                };
                select.query_map([serde_json::json!(names).to_string()], row)?.collect()
            },
            |standings: &mut HashMap<String, LessonUsage>, event| {
                if event.shown && names.contains(&event.project) {
                    let standing = standings.entry(event.heading.clone()).or_default();
                    standing.reinforcements += 1;
                    standing.confidence += STEP * (1.0 - standing.confidence);
                }
            },
        )
    }

    pub(super) fn flush(&self, patience: Duration) {
        self.store.flush(patience, |transaction, LessonEvent { project, heading, shown }| {
            let mut insert = transaction.prepare_cached(
                "INSERT OR IGNORE INTO lesson_reinforcement (project, heading, reinforcements, confidence, first_seen)
                 VALUES (?1, ?2, 0, ?3, date('now'))",
            )?;
            insert.execute(params![project, heading, LessonUsage::default().confidence])?;
            if *shown {
                let mut update = transaction.prepare_cached(
                    "UPDATE lesson_reinforcement SET reinforcements = reinforcements + 1, last_referenced = date('now'),
                     confidence = confidence + ?3 * (1 - confidence) WHERE project = ?1 AND heading = ?2",
                )?;
                update.execute(params![project, heading, STEP])?;
            }
            Ok(())
        });
    }
}
