//! The functions of the language, by the type that they work on. Each gives `None` for a name or a type that is not its own.

mod dates;
mod lists;
mod numbers;
mod texts;

use jiff::civil::DateTime;

use super::files::{FileTable, link_of};
use super::properties::{self, wikilink_in};
use super::value::{FileValue, LinkValue, Value};
use crate::text::fold_name;
use crate::vault::is_under;

/// What the function `name` makes of `arguments` at the time `now`, in a row for the file at `source`.
pub fn call<'a>(
    files: &FileTable<'a>,
    now: DateTime,
    source: &'a str,
    name: &str,
    mut arguments: Vec<Value<'a>>,
) -> Option<Value<'a>> {
    let first = if arguments.is_empty() { Value::Null } else { arguments.remove(0) };
    let rest = &arguments[..];
    Some(match name {
        "contains" | "containsAny" | "containsAll" if !matches!(first, Value::Text(_)) => {
            lists::contains(files, name, &first, rest)
        }
        "isEmpty" => Value::Bool(first.is_empty()),
        "isTruthy" => Value::Bool(first.is_truthy()),
        "isType" => Value::Bool(rest.first()?.as_text()?.eq_ignore_ascii_case(first.type_name())),
        "toString" => Value::text(first.to_string()),
        "list" => Value::List(first.into_items()),
        "html" | "icon" | "image" => first,
        "link" | "asLink" => link(first, rest.first(), source)?,
        "file" | "asFile" => Value::File(files.named_by(&first)?),
        "hasLink" | "hasProperty" | "hasTag" | "inFolder" => {
            Value::Bool(asks_of_file(files, name, files.named_by(&first)?, rest)?)
        }
        "date" | "duration" | "format" | "now" | "relative" | "time" | "today" => {
            dates::call(now, name, &first, rest)?
        }
        _ => numbers::call(name, &first, rest)
            .or_else(|| texts::call(name, &first, rest))
            .or_else(|| lists::call(files, name, first, rest))?,
    })
}

fn link<'a>(target: Value<'a>, label: Option<&Value>, source: &'a str) -> Option<Value<'a>> {
    let link = match target {
        Value::Link(link) => link,
        Value::Text(text) => {
            LinkValue { inside: wikilink_in(&text).map(str::to_owned).map_or(text, Into::into), source }
        }
        other => LinkValue { inside: other.as_text()?.into_owned().into(), source },
    };
    Some(Value::Link(match label {
        Some(label) => LinkValue { inside: format!("{}|{label}", link.target()).into(), ..link },
        None => link,
    }))
}

fn asks_of_file(files: &FileTable, name: &str, file: FileValue, arguments: &[Value]) -> Option<bool> {
    let first = arguments.first()?;
    Some(match name {
        "inFolder" => is_under(&fold_name(file.path), &fold_name(first.as_text()?.trim_matches('/'))),
        "hasProperty" => properties::has(file.entry?, &first.as_text()?),
        "hasLink" => {
            let wanted = link_of(first)?;
            file.entry?.links().any(|own| {
                files.is_same_target(&LinkValue { inside: own.target.into(), source: file.path }, &wanted)
            })
        }
        _ => {
            let mut wanted = arguments.iter().flat_map(Value::items).filter_map(Value::as_text);
            let note = file.entry?;
            wanted.any(|tag| {
                let tag = fold_name(tag.trim_start_matches('#'));
                note.tags().any(|own| own == tag || (!tag.is_empty() && is_under(own, &tag)))
            })
        }
    })
}
