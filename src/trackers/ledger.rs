//! Counts the cost of model requests against the monthly budget. A paid request's worst-case cost is reserved before
//! the request is sent.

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

/// The totals of this month's requests, with months in UTC.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Month {
    /// USD that providers reported.
    pub metered: f64,
    /// USD that was computed here, or reserved for a request that never reported back.
    pub estimated: f64,
    /// How many requests were made.
    pub requests: i64,
    /// How many tokens the requests used.
    pub tokens: i64,
}

impl Month {
    /// The total in USD that counts against the budget.
    pub fn spent(&self) -> f64 {
        self.metered + self.estimated
    }
}

/// The cost and size of one request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Charge {
    /// The cost in USD.
    pub cost: f64,
    /// Whether the provider reported the cost, rather than it being estimated.
    pub metered: bool,
    /// The tokens of the prompt and the reply together.
    pub tokens: i64,
    /// How long the request took.
    pub latency: Duration,
}

/// The id of a row that counts at its worst-case cost until it is settled.
#[must_use]
pub struct Reservation(i64);

enum ReserveOutcome {
    Reserved(Reservation),
    OverBudget { spent: f64 },
}

/// The ledger in `worker.db`. Unlike the other trackers it is written at once.
pub struct Ledger {
    database: Database,
}

impl Ledger {
    /// Creates the ledger without opening its database.
    pub fn new(path: &Path) -> Self {
        Self { database: Database::new(path, MIGRATIONS, IfCorrupt::Fail) }
    }

    /// The totals of this month. A missing ledger gives zeros, and is not created.
    pub fn month_totals(&self, timeout: Duration) -> Result<Month> {
        if !self.database.path().exists() {
            return Ok(Month::default());
        }
        self.database
            // Nothing is written, but unlike `read`, `write` migrates the file and reports why it cannot be used.
            .write(timeout, |transaction| query_month(&transaction))
            .map_err(|error| self.unusable_error(&error))
    }

    /// The highest cost of one request to `model` this month. 0 if there was none, or the ledger cannot be read.
    pub fn max_request_cost(&self, model: &str, timeout: Duration) -> f64 {
        const QUERY: &str =
            "SELECT max(cost_usd) FROM requests WHERE model = ?1 AND month = strftime('%Y-%m', 'now')";
        let max_cost = self
            .database
            .write(timeout, |transaction| transaction.query_row(QUERY, [model], |row| row.get(0)));
        max_cost.unwrap_or_default()
    }

    /// Reserves a request's `worst_case_cost`, or refuses if that would exceed the monthly `budget`. The check and the
    /// reservation are one transaction.
    pub fn reserve(
        &self,
        model: &str,
        purpose: &str,
        worst_case_cost: f64,
        budget: f64,
        timeout: Duration,
    ) -> Result<Reservation> {
        let outcome = self.database.write(timeout, |transaction| {
            let spent = query_month(&transaction)?.spent();
            if spent + worst_case_cost > budget {
                return Ok(ReserveOutcome::OverBudget { spent });
            }
            transaction.execute(INSERT, params![model, worst_case_cost, 0, 0, purpose, false])?;
            let id = transaction.last_insert_rowid();
            transaction.commit()?;
            Ok(ReserveOutcome::Reserved(Reservation(id)))
        });
        match outcome {
            Ok(ReserveOutcome::Reserved(reservation)) => Ok(reservation),
            Ok(ReserveOutcome::OverBudget { spent }) => {
                let cause = format!(
                    "The monthly budget of ${budget:.2} has ${:.4} left, and this could cost ${worst_case_cost:.4}.",
                    (budget - spent).max(0.0)
                );
                Err(Error::refused(cause, "HIVE_OPENROUTER_BUDGET sets it."))
            }
            Err(error) => Err(self.unusable_error(&error)),
        }
    }

    /// Replaces a reservation by the actual `charge`, or deletes it if that is `None` because the request cost nothing.
    /// If the write fails, the reservation stays, which errs on the safe side.
    pub fn settle(&self, Reservation(id): Reservation, charge: Option<Charge>, timeout: Duration) {
        let _ = self.database.write(timeout, |transaction| {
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

    /// Records a request that needed no reservation. A failed write is ignored.
    pub fn record(&self, model: &str, purpose: &str, charge: Charge, timeout: Duration) {
        let _ = self.database.write(timeout, |transaction| {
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

    /// The error to report when the ledger's database fails.
    fn unusable_error(&self, error: &DatabaseError) -> Error {
        let cause = format!(
            "The budget ledger {} cannot be used ({error}), so nothing is spent.",
            self.database.path().display()
        );
        Error::failed(cause, "If it is damaged, move it away; the month then starts from zero.")
    }
}

/// Sums the cost, count and tokens of this month's requests.
fn query_month(connection: &Connection) -> rusqlite::Result<Month> {
    connection.query_row(
        "SELECT total(cost_usd * metered), total(cost_usd * (1 - metered)), count(*), CAST(total(tokens) AS INTEGER)
         FROM requests WHERE month = strftime('%Y-%m', 'now')",
        [],
        |row| {
            let metered = row.get(0)?;
            let estimated = row.get(1)?;
            Ok(Month { metered, estimated, requests: row.get(2)?, tokens: row.get(3)? })
        },
    )
}
