//! The order of a sorted table, in which values of any types have a place.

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

/// What a value is sorted by.
#[derive(PartialEq, PartialOrd)]
pub enum SortKey {
    Number(f64),
    Date(jiff::civil::DateTime),
    Text(String),
    Empty,
}

impl SortKey {
    pub fn of(value: &Value) -> Self {
        match value {
            _ if value.is_empty() => Self::Empty,
            Value::Number(number) => Self::Number(*number),
            Value::Priority(rank) => Self::Number(*rank as f64),
            Value::Date(date) => Self::Date(*date),
            Value::Duration(duration) if duration.in_milliseconds().is_finite() => {
                Self::Number(duration.in_milliseconds())
            }
            Value::List(items) => Self::of(&items[0]),
            Value::Link(link) => Self::Text(natural(stem(link.target()))),
            other => Self::Text(natural(&other.to_string())),
        }
    }

    /// Numbers come before dates, texts and empty values in both directions, so that an odd note does not lead.
    pub fn compare(&self, other: &Self, direction: Direction) -> Ordering {
        let ascending = self.partial_cmp(other).unwrap_or(Ordering::Equal);
        let is_same_type = std::mem::discriminant(self) == std::mem::discriminant(other);
        if is_same_type && direction == Direction::Descending { ascending.reverse() } else { ascending }
    }
}

/// `text` in no case, and with the length of each number before it, so that `2` comes before `10`.
fn natural(text: &str) -> String {
    let folded = fold_name(text);
    let (mut key, mut rest) = (String::with_capacity(folded.len() + 4), folded.as_str());
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let end = start + rest[start..].bytes().take_while(u8::is_ascii_digit).count();
        let digits = rest[start..end].trim_start_matches('0');
        key += &format!("{}{:03}{digits}", &rest[..start], digits.len());
        rest = &rest[end..];
    }
    key + rest
}
