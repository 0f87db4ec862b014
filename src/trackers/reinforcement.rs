//! Tracks how often each lesson has been shown, and the confidence that this earns it.

use std::collections::HashMap;
use std::time::Duration;

use rusqlite::{Connection, params};

use super::buffered::Buffered;
use crate::config::Config;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE IF NOT EXISTS lesson_reinforcement (
        project TEXT NOT NULL, heading TEXT NOT NULL, reinforcements INTEGER NOT NULL DEFAULT 0,
        confidence REAL NOT NULL DEFAULT 0.7, first_seen TEXT NOT NULL DEFAULT (date('now')),
        last_referenced TEXT, PRIMARY KEY (project, heading));"];
/// Each showing moves a lesson's confidence this share of the way to 1.
const CONFIDENCE_STEP: f64 = 0.1;

/// The recorded use of one lesson.
#[derive(Clone, Copy, Debug)]
pub struct LessonUsage {
    /// How many calls have shown the lesson.
    pub reinforcements: i64,
    /// From 0 to 1. It grows with each showing.
    pub confidence: f64,
}

impl Default for LessonUsage {
    fn default() -> Self {
        Self { reinforcements: 0, confidence: 0.7 }
    }
}

/// A lesson was shown or, if `was_shown` is false, only registered.
pub(super) struct LessonEvent {
    project: String,
    heading: String,
    was_shown: bool,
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
            was_shown: false,
        });
    }

    /// Counts a call that showed a lesson.
    pub fn reinforce(&self, project: &str, heading: &str) {
        self.store.push(LessonEvent {
            project: project.to_owned(),
            heading: heading.to_owned(),
            was_shown: true,
        });
    }

    /// The usage of a project's lessons by heading, including pending events. `project_names` are all the names that
    /// the project may be stored under.
    pub fn usage_by_heading(&self, project_names: &[String]) -> HashMap<String, LessonUsage> {
        let query = |connection: &Connection| {
            let mut select = connection.prepare_cached(
                "SELECT heading, sum(reinforcements), max(confidence) FROM lesson_reinforcement
                     WHERE project IN (SELECT value FROM json_each(?1)) GROUP BY heading",
            )?;
            let rows = select.query_map([serde_json::json!(project_names).to_string()], |row| {
                Ok((row.get(0)?, LessonUsage { reinforcements: row.get(1)?, confidence: row.get(2)? }))
            })?;
            rows.collect()
        };
        let replay = |usage_by_heading: &mut HashMap<String, LessonUsage>, event: &LessonEvent| {
            if event.was_shown && project_names.contains(&event.project) {
                let usage = usage_by_heading.entry(event.heading.clone()).or_default();
                usage.reinforcements += 1;
                usage.confidence += CONFIDENCE_STEP * (1.0 - usage.confidence);
            }
        };
        self.store.read(query, replay)
    }

    /// Writes the pending events: creates each lesson's row if it is missing, and reinforces the lessons that were
    /// shown.
    pub(super) fn flush(&self, timeout: Duration) {
        self.store.flush(timeout, |transaction, LessonEvent { project, heading, was_shown }| {
            let mut insert = transaction.prepare_cached(
                "INSERT OR IGNORE INTO lesson_reinforcement (project, heading, reinforcements, confidence, first_seen)
                 VALUES (?1, ?2, 0, ?3, date('now'))",
            )?;
            insert.execute(params![project, heading, LessonUsage::default().confidence])?;
            if *was_shown {
                let mut update = transaction.prepare_cached(
                    "UPDATE lesson_reinforcement SET reinforcements = reinforcements + 1, last_referenced = date('now'),
                     confidence = confidence + ?3 * (1 - confidence) WHERE project = ?1 AND heading = ?2",
                )?;
                update.execute(params![project, heading, CONFIDENCE_STEP])?;
            }
            Ok(())
        });
    }
}
