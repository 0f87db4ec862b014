//! What workers have cost. A paid request is counted at its worst before it is sent.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, params};

use super::database::{Database, DatabaseError, IfCorrupt};
use crate::error::{Error, Result};

const MIGRATIONS: &[&str] = &[
    "CREATE TABLE IF NOT EXISTS requests (
        id INTEGER PRIMARY KEY, timestamp TEXT DEFAULT (datetime('now')), month TEXT DEFAULT (strftime('%Y-%m', 'now')),
        model TEXT NOT NULL, cost_usd REAL NOT NULL, tokens INTEGER NOT NULL, latency_ms INTEGER NOT NULL,
        task_type TEXT DEFAULT 'general');",
    "ALTER TABLE requests ADD COLUMN metered INTEGER NOT NULL DEFAULT 0;
     CREATE INDEX IF NOT EXISTS requests_by_month ON requests (month);",
];
const INSERT: &str =
    "INSERT INTO requests (timestamp, month, model, cost_usd, tokens, latency_ms, task_type, metered)
    VALUES (datetime('now'), strftime('%Y-%m', 'now'), ?1, ?2, ?3, ?4, ?5, ?6)";

/// This month's requests, in UTC.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Month {
    /// USD that providers reported.
    pub metered: f64,
    /// USD that we worked out, or reserved for a request that never reported back.
    pub estimated: f64,
    /// How many requests were made.
    pub requests: i64,
    /// How many tokens they used.
    pub tokens: i64,
}

impl Month {
    /// All that counts against the budget.
    pub fn spent(&self) -> f64 {
        self.metered + self.estimated
    }
}

/// What one request came to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Charge {
    /// In USD.
    pub cost: f64,
    /// Whether the provider reported that cost.
    pub metered: bool,
    /// Prompt and reply together.
    pub tokens: i64,
    /// How long it took.
    pub latency: Duration,
}

/// A row that counts at its worst until it is settled or released.
#[must_use]
pub struct Reservation(i64);

/// The ledger in `worker.db`. Unlike the other trackers it is written at once.
pub struct Ledger {
    database: Database,
}

impl Ledger {
    /// Opens nothing yet.
    pub fn new(path: &Path) -> Self {
        Self { database: Database::new(path, MIGRATIONS, IfCorrupt::Fail) }
    }

    /// The totals of this month.
    pub fn month(&self, patience: Duration) -> Result<Month> {
        if !self.database.path().exists() {
            return Ok(Month::default());
        }
        self.database
            .write(patience, |transaction| totals(&transaction))
            .map_err(|trouble| self.unusable(&trouble))
    }

    /// The most that one request to `model` has cost this month.
    pub fn dearest(&self, model: &str, patience: Duration) -> f64 {
        const QUERY: &str =
            "SELECT max(cost_usd) FROM requests WHERE model = ?1 AND month = strftime('%Y-%m', 'now')";
        let read = self
            .database
            .write(patience, |transaction| transaction.query_row(QUERY, [model], |row| row.get(0)));
        read.unwrap_or_default()
    }

    /// Counts `worst` against `budget` in one transaction, or refuses if it does not fit.
    pub fn reserve(
        &self,
        model: &str,
        purpose: &str,
        worst: f64,
        budget: f64,
        patience: Duration,
    ) -> Result<Reservation> {
        let reserved = self.database.write(patience, |transaction| {
            let spent = totals(&transaction)?.spent();
            if spent + worst > budget {
                return Ok(Err(spent));
            }
            transaction.execute(INSERT, params![model, worst, 0, 0, purpose, false])?;
            let id = transaction.last_insert_rowid();
            transaction.commit().map(|()| Ok(Reservation(id)))
        });
        reserved.map_err(|trouble| self.unusable(&trouble))?.map_err(|spent| {
            let cause = format!(
                "The monthly budget of ${budget:.2} has ${:.4} left, and this could cost ${worst:.4}.",
                (budget - spent).max(0.0)
            );
            Error::refused(cause, "HIVE_OPENROUTER_BUDGET sets it.")
        })
    }

    /// Replaces a reservation by what was charged; with `None`, the request cost nothing.
    /// If that cannot be written, the reservation stands, which errs on the safe side.
    pub fn settle(&self, Reservation(id): Reservation, charge: Option<Charge>, patience: Duration) {
        let _ = self.database.write(patience, |transaction| {
            match charge {
                Some(charge) => transaction.execute(
                    "UPDATE requests SET cost_usd = ?2, tokens = ?3, latency_ms = ?4, metered = ?5
                     WHERE id = ?1",
                    params![
                        id,
                        charge.cost,
                        charge.tokens,
                        charge.latency.as_millis() as i64,
                        charge.metered
                    ],
                )?,
                None => transaction.execute("DELETE FROM requests WHERE id = ?1", [id])?,
            };
            transaction.commit()
        });
    }

    /// Notes a request that needed no reservation.
    pub fn record(&self, model: &str, purpose: &str, charge: Charge, patience: Duration) {
        let _ = self.database.write(patience, |transaction| {
            transaction.execute(
                INSERT,
                params![
                    model,
                    charge.cost,
                    charge.tokens,
                    charge.latency.as_millis() as i64,
                    purpose,
                    charge.metered
                ],
            )?;
            transaction.commit()
        });
    }

    fn unusable(&self, trouble: &DatabaseError) -> Error {
        let cause = format!(
            "The budget ledger {} cannot be used ({trouble}), so nothing is spent.",
            self.database.path().display()
        );
        Error::failed(cause, "If it is damaged, move it away; the month then starts from zero.")
    }
}

fn totals(connection: &Connection) -> rusqlite::Result<Month> {
    connection.query_row(
        "SELECT total(cost_usd * metered), total(cost_usd * (1 - metered)), count(*), CAST(total(tokens) AS INTEGER)
         FROM requests WHERE month = strftime('%Y-%m', 'now')",
        [],
        |row| Ok(Month { metered: row.get(0)?, estimated: row.get(1)?, requests: row.get(2)?, tokens: row.get(3)? }),
    )
}
