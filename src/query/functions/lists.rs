//! The functions of lists and objects. A single value counts as a list of one, since notes differ in that.

use std::collections::HashSet;

use crate::query::comparing::equals;
use crate::query::files::FileTable;
use crate::query::ordering::{Direction, SortKey};
use crate::query::value::Value;

/// A function gives nothing rather than a longer text.
pub const MAX_TEXT_BYTES: usize = 1 << 20;

/// `contains`, `containsAny` or `containsAll`, of anything but a text.
pub fn contains<'a>(files: &FileTable, name: &str, holder: &Value, wanted: &[Value]) -> Value<'a> {
    let has = |wanted: &Value| match (holder, wanted) {
        // By itself, a link or a date is searched as the text that it is in the note.
        (Value::Link(_) | Value::Date(_) | Value::Tag(_) | Value::File(_), Value::Text(part)) => {
            holder.to_string().contains(&**part)
        }
        _ => holder.items().iter().any(|item| equals(files, item, wanted)),
    };
    let mut wanted = wanted.iter().flat_map(Value::items);
    Value::Bool(if name == "containsAll" { !holder.is_empty() && wanted.all(has) } else { wanted.any(has) })
}

pub fn call<'a>(files: &FileTable, name: &str, first: Value<'a>, rest: &[Value]) -> Option<Value<'a>> {
    let mut items = match (name, first) {
        (_, Value::Null) => return None,
        ("keys", Value::Object(members)) => {
            return Some(Value::List(members.into_iter().map(|(key, _)| Value::text(key)).collect()));
        }
        ("values", Value::Object(members)) => {
            return Some(Value::List(members.into_iter().map(|(_, value)| value).collect()));
        }
        (_, first) => first.into_items(),
    };
    match name {
        "join" => {
            let separator = rest.first().map_or(",".to_owned(), Value::to_string);
            let texts: Vec<_> = items.iter().map(Value::to_string).collect();
            return (texts.len() * separator.len() <= MAX_TEXT_BYTES)
                .then(|| Value::text(texts.join(&separator)));
        }
        "flat" => items = items.into_iter().flat_map(Value::into_items).collect(),
        "reverse" => items.reverse(),
        "slice" => items = sliced(items, rest)?,
        "sort" => {
            let mut keyed: Vec<_> = items.into_iter().map(|item| (SortKey::of(&item), item)).collect();
            keyed.sort_by(|a, b| a.0.compare(&b.0, Direction::Ascending));
            items = keyed.into_iter().map(|(_, item)| item).collect();
        }
        "unique" => {
            let mut seen = HashSet::new();
            items.retain(|item| seen.insert(identity(files, item)));
        }
        _ => return None,
    }
    Some(Value::List(items))
}

/// The part of `items` between two `bounds`, which count from the end if they are negative.
pub fn sliced<T>(mut items: Vec<T>, bounds: &[Value]) -> Option<Vec<T>> {
    let length = items.len() as f64;
    let place = |bound: &Value| {
        bound.as_number().map(|at| (if at < 0.0 { length + at } else { at }).clamp(0.0, length) as usize)
    };
    let (start, end) = (place(bounds.first()?)?, bounds.get(1).map_or(Some(items.len()), place)?);
    items.truncate(end);
    Some(items.split_off(start.min(end)))
}

/// What two equal items have in common.
fn identity(files: &FileTable, item: &Value) -> (&'static str, String) {
    match item {
        Value::Link(link) => ("file", files.resolve(link).unwrap_or(link.target()).to_owned()),
        other => (other.type_name(), other.to_string()),
    }
}
