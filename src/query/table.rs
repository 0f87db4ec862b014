//! A query's result as a table of owned values, and paging.

use serde_json::json;

use super::value::Value;
use crate::error::{Error, Hint, Result};

/// One page of a query's result.
pub struct Table {
    /// The title of each column.
    pub columns: Vec<String>,
    /// The rows, each with one cell per column.
    pub rows: Vec<Vec<Cell>>,
    /// How many rows precede this page.
    pub skipped: usize,
    /// How many rows all pages have together.
    pub total: usize,
    /// The title and value of each aggregate over the rows of all pages.
    pub totals: Vec<(String, Cell)>,
}

/// One value of a table, in both output formats.
pub struct Cell {
    /// The value as a reader sees it; empty for no value.
    pub text: String,
    /// The value as typed JSON, for scripts.
    pub json: serde_json::Value,
}

/// Which page of a long result is requested.
#[derive(Clone, Copy, Default)]
pub struct Paging {
    /// How many items precede the page.
    pub skip: usize,
    /// The most items on the page.
    pub limit: usize,
}

impl Paging {
    /// Returns the requested page of `items`. The full result has `total` items, and `items` must hold its start, at
    /// least up to the end of the page. Fails if the page starts past the end of a non-empty result.
    pub fn take_page<T>(self, items: Vec<T>, total: usize) -> Result<Vec<T>> {
        if self.skip > 0 && self.skip >= total && total > 0 {
            return Err(Error::refused(
                format!("That offset is past the end: there are {total} in all."),
                Hint::LowerOffset,
            ));
        }
        Ok(items.into_iter().skip(self.skip).take(self.limit).collect())
    }

    /// How many items are needed from the start of a result to fill the page.
    pub fn end(self) -> usize {
        self.skip.saturating_add(self.limit)
    }
}

impl Cell {
    /// A cell that holds `text`.
    pub fn text(text: &str) -> Self {
        Self { text: text.to_owned(), json: text.into() }
    }

    pub(super) fn from_value(value: &Value) -> Self {
        Self { text: value.to_string(), json: to_json(value) }
    }
}

/// Converts `value` to JSON. Whole numbers become integers if that is exact, and types that JSON lacks become strings.
fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Null => json!(null),
        Value::Bool(is_true) => json!(is_true),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => json!(*number as i64),
        Value::Number(number) => json!(number),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (*key, to_json(value))).collect(),
        other => other.to_string().into(),
    }
}
