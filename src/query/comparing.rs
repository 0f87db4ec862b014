//! Whether two values are equal, and which is the smaller. Values of different types are neither.

use std::cmp::Ordering;

use super::arithmetic::duration_in;
use super::files::{FileTable, link_of};
use super::value::Value;
use crate::markdown::document::task_marks::priority_named;
use crate::text::fold_name;

pub fn equals(files: &FileTable, one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Null, Value::Null) => true,
        (Value::Bool(one), Value::Bool(other)) => one == other,
        (Value::Text(one), Value::Text(other)) => one == other,
        (Value::Tag(tag), other) | (other, Value::Tag(tag)) => {
            other.as_text().is_some_and(|text| is_same_tag(tag, text.trim_start_matches('#')))
        }
        (Value::List(one), Value::List(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| equals(files, one, other))
        }
        // Obsidian stores a property as a list of one as soon as any note has two values for it.
        (Value::List(items), other) | (other, Value::List(items)) => {
            matches!(&items[..], [only] if equals(files, only, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            let is_in_other = |(key, value): &(&str, Value)| {
                other.iter().any(|(own, theirs)| own == key && equals(files, value, theirs))
            };
            one.len() == other.len() && one.iter().all(is_in_other)
        }
        (Value::File(one), Value::File(other)) => one.path == other.path,
        _ => match (link_of(one), link_of(other)) {
            (Some(one), Some(other)) => files.is_same_target(&one, &other),
            _ => order(one, other) == Some(Ordering::Equal),
        },
    }
}

pub fn order(one: &Value, other: &Value) -> Option<Ordering> {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.partial_cmp(other),
        (Value::Text(one), Value::Text(other)) => Some(one.cmp(other)),
        (Value::Priority(_), _) | (_, Value::Priority(_)) => {
            Some(priority_named(&one.as_text()?)?.cmp(&priority_named(&other.as_text()?)?))
        }
        (Value::Date(_), _) | (_, Value::Date(_)) => Some(one.as_date()?.cmp(&other.as_date()?)),
        (Value::Duration(_), _) | (_, Value::Duration(_)) => {
            milliseconds(one)?.partial_cmp(&milliseconds(other)?)
        }
        _ => None,
    }
}

fn milliseconds(value: &Value) -> Option<f64> {
    value.as_number().or_else(|| Some(duration_in(value)?.in_milliseconds()))
}

fn is_same_tag(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other) || (!one.is_ascii() && fold_name(one) == fold_name(other))
}
