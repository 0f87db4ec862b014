//! The language's built-in functions, in one file for each type of receiver.
//!
//! The interpreter evaluates a call's arguments and passes them to [`call`], which is the place to start reading. It
//! handles the functions for any value and for files, and hands the others to `dates.rs`, `numbers.rs`, `texts.rs` and
//! `lists.rs`. A result of `None` means that the function does not apply to the arguments.

mod dates;
mod lists;
mod numbers;
mod texts;

use jiff::civil::DateTime;

use super::files::{FileTable, as_link};
use super::properties::{self, strip_wikilink};
use super::value::{FileValue, LinkValue, Value};
use crate::text::fold_name;
use crate::vault::is_under;

/// Calls the built-in function `name`, or returns `None` if it does not apply to these `arguments`. The first argument
/// is the receiver. New links resolve from `row_path`, the file of the current row.
pub fn call<'a>(
    files: &FileTable<'a>,
    now: DateTime,
    row_path: &'a str,
    name: &str,
    mut arguments: Vec<Value<'a>>,
) -> Option<Value<'a>> {
    let receiver = if arguments.is_empty() { Value::Null } else { arguments.remove(0) };
    let rest = &arguments[..];
    Some(match name {
        "contains" | "containsAny" | "containsAll" if !matches!(receiver, Value::Text(_)) => {
            lists::contains(files, name, &receiver, rest)
        }
        "isEmpty" => Value::Bool(receiver.is_empty()),
        "isTruthy" => Value::Bool(receiver.is_truthy()),
        "isType" => Value::Bool(rest.first()?.as_text()?.eq_ignore_ascii_case(receiver.type_name())),
        "toString" => Value::text(receiver.to_string()),
        "list" => Value::List(receiver.into_items()),
        // These functions only affect how Obsidian renders a value, so the value is returned unchanged.
        "html" | "icon" | "image" => receiver,
        "link" | "asLink" => make_link(receiver, rest.first(), row_path)?,
        "file" | "asFile" => Value::File(files.resolve_file(&receiver)?),
        "hasLink" | "hasProperty" | "hasTag" | "inFolder" => {
            Value::Bool(file_predicate(files, name, files.resolve_file(&receiver)?, rest)?)
        }
        "date" | "duration" | "format" | "now" | "relative" | "time" | "today" => {
            dates::call(now, name, &receiver, rest)?
        }
        // The first module that has a result wins, so `reverse` and `slice` try a text before a list.
        _ => numbers::call(name, &receiver, rest)
            .or_else(|| texts::call(name, &receiver, rest))
            .or_else(|| lists::call(files, name, receiver, rest))?,
    })
}

/// `link` and `asLink`: a link to `target`, with `label` if one is given. A new link resolves from the path `source`.
fn make_link<'a>(target: Value<'a>, label: Option<&Value>, source: &'a str) -> Option<Value<'a>> {
    let mut link = match target {
        Value::Link(link) => link,
        Value::Text(text) => match strip_wikilink(&text) {
            Some(inside) => LinkValue { inside: inside.to_owned().into(), source },
            None => LinkValue { inside: text, source },
        },
        other => LinkValue { inside: other.as_text()?.into_owned().into(), source },
    };
    if let Some(label) = label {
        link.inside = format!("{}|{label}", link.target()).into();
    }
    Some(Value::Link(link))
}

/// Calls `inFolder`, `hasProperty`, `hasLink` or `hasTag` on `file`. `None` if an argument has the wrong type, or if
/// the function needs a catalog entry and `file` has none.
fn file_predicate(files: &FileTable, name: &str, file: FileValue, arguments: &[Value]) -> Option<bool> {
    let argument = arguments.first()?;
    Some(match name {
        "inFolder" => is_under(&fold_name(file.path), &fold_name(argument.as_text()?.trim_matches('/'))),
        "hasProperty" => properties::has(file.entry?, &argument.as_text()?),
        "hasLink" => {
            let wanted_link = as_link(argument)?;
            file.entry?.links().any(|link| {
                let link = LinkValue { inside: link.target.into(), source: file.path };
                files.is_same_target(&link, &wanted_link)
            })
        }
        // `hasTag` holds if the note has any of the tags, or a child of one.
        _ => {
            let note = file.entry?;
            let mut wanted_tags = arguments.iter().flat_map(Value::items).filter_map(Value::as_text);
            wanted_tags.any(|wanted_tag| {
                let wanted_tag = fold_name(wanted_tag.trim_start_matches('#'));
                note.tags()
                    .any(|tag| tag == wanted_tag || (!wanted_tag.is_empty() && is_under(tag, &wanted_tag)))
            })
        }
    })
}
