//! The answer to a question, as rows of values that borrow nothing.

use serde_json::json;

use super::value::Value;
use crate::error::{Error, Hint, Result};

/// Some of the rows that answer a question.
pub struct Table {
    /// The title of each column.
    pub columns: Vec<String>,
    /// Each has a cell for each column.
    pub rows: Vec<Vec<Cell>>,
    /// How many rows come before these.
    pub skipped: usize,
    /// How many there are in all.
    pub total: usize,
}

/// One value.
pub struct Cell {
    /// As a reader is shown it; empty for no value.
    pub text: String,
    /// With its type, for a script.
    pub json: serde_json::Value,
}

/// Which part of a long answer is wanted.
#[derive(Clone, Copy, Default)]
pub struct Paging {
    /// How many to pass over.
    pub skip: usize,
    /// How many at most.
    pub limit: usize,
}

impl Paging {
    /// That part of `items`, which are the first of so many in `total`.
    pub fn of<T>(self, items: Vec<T>, total: usize) -> Result<Vec<T>> {
        if self.skip > 0 && self.skip >= total && total > 0 {
            return Err(Error::refused(
                format!("That offset is past the end: there are {total} in all."),
                Hint::LowerOffset,
            ));
        }
        Ok(items.into_iter().skip(self.skip).take(self.limit).collect())
    }

    /// How many it takes to have that part.
    pub fn end(self) -> usize {
        self.skip.saturating_add(self.limit)
    }
}

impl Cell {
    /// One that holds `text`.
    pub fn text(text: &str) -> Self {
        Self { text: text.to_owned(), json: text.into() }
    }

    pub(super) fn of(value: &Value) -> Self {
        Self { text: value.to_string(), json: json_of(value) }
    }
}

fn json_of(value: &Value) -> serde_json::Value {
    match value {
        Value::Null => json!(null),
        Value::Bool(is_true) => json!(is_true),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => json!(*number as i64),
        Value::Number(number) => json!(number),
        Value::List(items) => items.iter().map(json_of).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (*key, json_of(value))).collect(),
        other => other.to_string().into(),
    }
}
