//! Equality and order of two values, as the comparison operators see them.

use std::cmp::Ordering;

use super::arithmetic::as_duration;
use super::files::{FileTable, as_link};
use super::value::Value;
use crate::markdown::document::task_marks::priority_named;
use crate::text::fold_name;

/// The language's `==`. A list of one item equals that item, tags ignore case and `#`, and links are equal if they lead
/// to the same file. Values of unrelated types are unequal.
pub fn equals(files: &FileTable, left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Null, Value::Null) => true,
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Text(left), Value::Text(right)) => left == right,
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| equals(files, left, right))
        }
        // Obsidian stores a property as a list of one as soon as any note has two values for it.
        (Value::List(items), value) | (value, Value::List(items)) => {
            matches!(&items[..], [only_item] if equals(files, only_item, value))
        }
        (Value::Tag(tag), value) | (value, Value::Tag(tag)) => {
            value.as_text().is_some_and(|text| is_same_tag(tag, text.trim_start_matches('#')))
        }
        (Value::Object(left), Value::Object(right)) => {
            let is_in_right = |(key, value): &(&str, Value)| {
                right
                    .iter()
                    .any(|(right_key, right_value)| right_key == key && equals(files, value, right_value))
            };
            left.len() == right.len() && left.iter().all(is_in_right)
        }
        (Value::File(left), Value::File(right)) => left.path == right.path,
        _ => match (as_link(left), as_link(right)) {
            (Some(left), Some(right)) => files.is_same_target(&left, &right),
            _ => compare(left, right) == Some(Ordering::Equal),
        },
    }
}

/// The order of two values, or `None` if values of these types cannot be ordered. If one value is a priority, a date, a
/// duration or a number, the other is converted to that type first.
pub fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.partial_cmp(right),
        (Value::List(items), _) if items.len() == 1 => compare(&items[0], right),
        (_, Value::List(items)) if items.len() == 1 => compare(left, &items[0]),
        (Value::Text(left_text), Value::Text(right_text)) => match (left.as_number(), right.as_number()) {
            (Some(left), Some(right)) => left.partial_cmp(&right),
            _ => Some(left_text.cmp(right_text)),
        },
        (Value::Priority(_), _) | (_, Value::Priority(_)) => {
            let left_rank = priority_named(&left.as_text()?)?;
            let right_rank = priority_named(&right.as_text()?)?;
            Some(left_rank.cmp(&right_rank))
        }
        (Value::Date(_), _) | (_, Value::Date(_)) => Some(left.as_date()?.cmp(&right.as_date()?)),
        (Value::Duration(_), _) | (_, Value::Duration(_)) => {
            as_milliseconds(left)?.partial_cmp(&as_milliseconds(right)?)
        }
        _ => left.as_number()?.partial_cmp(&right.as_number()?),
    }
}

/// `value` as a length of time in milliseconds. A plain number is taken to be in milliseconds already.
fn as_milliseconds(value: &Value) -> Option<f64> {
    match value {
        Value::Number(milliseconds) => Some(*milliseconds),
        _ => Some(as_duration(value)?.in_milliseconds()),
    }
}

/// Whether two tag names are equal, ignoring case. Only non-ASCII names need the slower Unicode folding.
fn is_same_tag(left: &str, right: &str) -> bool {
    left.eq_ignore_ascii_case(right) || (!left.is_ascii() && fold_name(left) == fold_name(right))
}
