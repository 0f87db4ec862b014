//! The built-in functions for lists and objects. A single value counts as a list of one, since notes write a property
//! either way.

use std::collections::HashSet;

use crate::query::comparison::equals;
use crate::query::files::FileTable;
use crate::query::ordering::{Direction, SortKey};
use crate::query::value::Value;

/// The limit on the text that a function may build. Past it, the function has no result.
pub const MAX_TEXT_BYTES: usize = 1 << 20;

/// Calls `contains`, `containsAny` or `containsAll` on a `receiver` that is not a text. A list among the `arguments` is
/// treated as one argument per item. `containsAll` is always false for an empty `receiver`.
pub fn contains<'a>(files: &FileTable, name: &str, receiver: &Value, arguments: &[Value]) -> Value<'a> {
    let is_contained = |needle: &Value| match (receiver, needle) {
        // A single link, date, tag or file is searched for the substring, as if it were plain text.
        (Value::Link(_) | Value::Date(_) | Value::Tag(_) | Value::File(_), Value::Text(substring)) => {
            receiver.to_string().contains(&**substring)
        }
        _ => receiver.items().iter().any(|item| equals(files, item, needle)),
    };
    let mut needles = arguments.iter().flat_map(Value::items);
    if name == "containsAll" {
        Value::Bool(!receiver.is_empty() && needles.all(is_contained))
    } else {
        Value::Bool(needles.any(is_contained))
    }
}

/// Calls the list or object function `name` on `receiver`. `None` if there is no such function, or it does not apply.
pub fn call<'a>(
    files: &FileTable,
    name: &str,
    receiver: Value<'a>,
    arguments: &[Value],
) -> Option<Value<'a>> {
    let mut items = match (name, receiver) {
        (_, Value::Null) => return None,
        ("keys", Value::Object(members)) => {
            return Some(Value::List(members.into_iter().map(|(key, _)| Value::text(key)).collect()));
        }
        ("values", Value::Object(members)) => {
            return Some(Value::List(members.into_iter().map(|(_, value)| value).collect()));
        }
        (_, receiver) => receiver.into_items(),
    };
    match name {
        "join" => {
            let separator = arguments.first().map_or(",".to_owned(), Value::to_string);
            let texts: Vec<_> = items.iter().map(Value::to_string).collect();
            if texts.len() * separator.len() > MAX_TEXT_BYTES {
                return None;
            }
            return Some(Value::text(texts.join(&separator)));
        }
        "flat" => items = items.into_iter().flat_map(Value::into_items).collect(),
        "reverse" => items.reverse(),
        "slice" => items = slice(items, arguments)?,
        "sort" => {
            let mut keyed: Vec<_> =
                items.into_iter().map(|item| (SortKey::from_value(&item), item)).collect();
            keyed.sort_by(|(left, _), (right, _)| left.compare(right, Direction::Ascending));
            items = keyed.into_iter().map(|(_, item)| item).collect();
        }
        "unique" => {
            let mut seen = HashSet::new();
            items.retain(|item| seen.insert(uniqueness_key(files, item)));
        }
        _ => return None,
    }
    Some(Value::List(items))
}

/// JavaScript's `slice`: `bounds` holds a start and an optional end, which count from the end if negative. `None` if a
/// bound is not a number.
pub fn slice<T>(mut items: Vec<T>, bounds: &[Value]) -> Option<Vec<T>> {
    let length = items.len() as f64;
    let to_index = |bound: &Value| {
        let bound = bound.as_number()?;
        let from_start = if bound < 0.0 { length + bound } else { bound };
        Some(from_start.clamp(0.0, length) as usize)
    };
    let start = to_index(bounds.first()?)?;
    let end = match bounds.get(1) {
        Some(bound) => to_index(bound)?,
        None => items.len(),
    };
    items.truncate(end);
    Some(items.split_off(start.min(end)))
}

/// The type name and text by which `unique` recognizes duplicates. Links to the same file have the same key.
fn uniqueness_key(files: &FileTable, item: &Value) -> (&'static str, String) {
    match item {
        Value::Link(link) => ("file", files.resolve(link).unwrap_or(link.target()).to_owned()),
        other => (other.type_name(), other.to_string()),
    }
}
