//! A note's properties as values: finding one by its name, and telling its type from how it is written.

use std::borrow::Cow;

use super::value::{FileValue, LinkValue, Value, date_in};
use crate::markdown::document::property_values::{ArchivedProperty, ArchivedPropertyValue};
use crate::markdown::parse::yaml;
use crate::text::fold_name;
use crate::vault::catalog::Entry;

/// The property of `file` called `name`. The frontmatter wins over a field in the body.
pub fn of<'a>(file: FileValue<'a>, name: &str) -> Value<'a> {
    let found =
        file.entry.and_then(|note| find(note.properties(), name).or_else(|| find(note.fields(), name)));
    found.map_or(Value::Null, |property| value_of(property, file.path))
}

/// The same, from the frontmatter alone.
pub fn in_frontmatter<'a>(file: FileValue<'a>, name: &str) -> Value<'a> {
    file.entry
        .and_then(|note| find(note.properties(), name))
        .map_or(Value::Null, |property| value_of(property, file.path))
}

/// Whether `note` has one called `name`, even an empty one.
pub fn has(note: Entry, name: &str) -> bool {
    find(note.properties(), name).or_else(|| find(note.fields(), name)).is_some()
}

/// All those of its frontmatter.
pub fn all(file: FileValue<'_>) -> Value<'_> {
    object(file.entry.map_or(&[], Entry::properties), file.path)
}

/// Whether two names differ only in case and in what stands between their words.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let loosely = |c: char| if " -_".contains(c) { '-' } else { c.to_ascii_lowercase() };
    if one.is_ascii() || other.is_ascii() {
        return one.len() == other.len() && one.chars().map(loosely).eq(other.chars().map(loosely));
    }
    fold_name(one).chars().map(loosely).eq(fold_name(other).chars().map(loosely))
}

fn find<'a>(properties: &'a [ArchivedProperty], name: &str) -> Option<&'a ArchivedProperty> {
    let exact = properties.iter().find(|property| property.key == name);
    exact.or_else(|| properties.iter().find(|property| is_same_name(&property.key, name)))
}

/// That of `property`, which is written in the note at `source`.
pub fn value_of<'a>(property: &'a ArchivedProperty, source: &'a str) -> Value<'a> {
    let value = typed(&property.value, source);
    if property.key != "tags" {
        return value;
    }
    let mut tags = Vec::new();
    for item in value.into_items() {
        match item {
            Value::Text(Cow::Borrowed(text)) => {
                tags.extend(
                    text.split([',', ' '])
                        .filter(|tag| !tag.is_empty())
                        .map(|tag| Value::Tag(tag.trim_start_matches('#'))),
                );
            }
            other => tags.push(other),
        }
    }
    Value::List(tags)
}

fn object<'a>(properties: &'a [ArchivedProperty], source: &'a str) -> Value<'a> {
    Value::Object(
        properties.iter().map(|property| (property.key.as_str(), value_of(property, source))).collect(),
    )
}

fn typed<'a>(stored: &'a ArchivedPropertyValue, source: &'a str) -> Value<'a> {
    match stored {
        ArchivedPropertyValue::Text(text) => of_text(text, source),
        ArchivedPropertyValue::Bare(text) => of_bare_text(text, source),
        ArchivedPropertyValue::List(items) => {
            // Obsidian leaves an empty item in a list that is being filled in.
            Value::List(
                items
                    .iter()
                    .map(|item| typed(item, source))
                    .filter(|item| !matches!(item, Value::Null))
                    .collect(),
            )
        }
        ArchivedPropertyValue::Map(properties) => object(properties, source),
    }
}

/// What `text` means without quotes.
pub fn of_bare_text<'a>(text: &'a str, source: &'a str) -> Value<'a> {
    // Past 15 digits a number is an id, and would lose its end.
    let number = text.parse::<f64>().ok().filter(|number| number.abs() < 1e15);
    match text {
        _ if yaml::is_null(text) => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => number.map_or_else(|| of_text(text, source), Value::Number),
    }
}

/// A link or a date if `text` spells one.
pub fn of_text<'a>(text: &'a str, source: &'a str) -> Value<'a> {
    if let Some(inside) = wikilink_in(text) {
        return Value::Link(LinkValue { inside: inside.into(), source });
    }
    if let Some((label, target)) =
        text.strip_prefix('[').and_then(|rest| rest.strip_suffix(')')?.split_once("]("))
        && !target.contains([':', '['])
    {
        let target =
            percent_encoding::percent_decode_str(target.trim_matches(['<', '>'])).decode_utf8_lossy();
        return Value::Link(LinkValue { inside: format!("{target}|{label}").into(), source });
    }
    date_in(text).map_or(Value::text(text), Value::Date)
}

/// What stands between the brackets, if all of `text` is one wikilink.
pub fn wikilink_in(text: &str) -> Option<&str> {
    text.trim_start_matches('!')
        .strip_prefix("[[")?
        .strip_suffix("]]")
        .filter(|inside| !inside.contains("]]"))
}
