//! The sort order of a table, which is defined across values of all types.

use std::cmp::Ordering;

use super::value::Value;
use crate::text::fold_name;
use crate::vault::stem;

/// Which way a column is sorted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Ascending,
    Descending,
}

/// A value in the form that it is sorted by. Keys of different types sort in the order of the variants.
#[derive(PartialEq, PartialOrd)]
pub enum SortKey {
    Number(f64),
    Date(jiff::civil::DateTime),
    Text(String),
    Empty,
}

impl SortKey {
    /// The sort key of `value`. A list sorts by its first item, and a link by its target's name.
    pub fn from_value(value: &Value) -> Self {
        if value.is_empty() {
            return Self::Empty;
        }
        match value {
            _ if let Some(number) = value.as_number() => Self::Number(number),
            Value::Priority(rank) => Self::Number(*rank as f64),
            Value::Date(date) => Self::Date(*date),
            Value::Duration(duration) if duration.in_milliseconds().is_finite() => {
                Self::Number(duration.in_milliseconds())
            }
            Value::List(items) => Self::from_value(&items[0]),
            Value::Link(link) => Self::Text(natural_sort_key(stem(link.target()))),
            other => Self::Text(natural_sort_key(&other.to_string())),
        }
    }

    /// Compares two keys. `direction` applies only within a type: numbers always come before dates, texts and empty
    /// values, so that a note with an odd value is never first.
    pub fn compare(&self, other: &Self, direction: Direction) -> Ordering {
        let ascending = self.partial_cmp(other).unwrap_or(Ordering::Equal);
        let is_same_type = std::mem::discriminant(self) == std::mem::discriminant(other);
        if is_same_type && direction == Direction::Descending { ascending.reverse() } else { ascending }
    }
}

/// A key for natural sorting: `text` case-folded, and each number prefixed with its digit count so that `2` sorts
/// before `10`.
fn natural_sort_key(text: &str) -> String {
    let folded = fold_name(text);
    let mut key = String::with_capacity(folded.len() + 4);
    let mut rest = folded.as_str();
    while let Some(number_start) = rest.find(|c: char| c.is_ascii_digit()) {
        let number_end = number_start + rest[number_start..].bytes().take_while(u8::is_ascii_digit).count();
        let digits = rest[number_start..number_end].trim_start_matches('0');
        key += &format!("{}{:03}{digits}", &rest[..number_start], digits.len());
        rest = &rest[number_end..];
    }
    key + rest
}
