//! Turns a note's properties into values: finds a property by name, and infers its type from how it is written.

use std::borrow::Cow;

use super::value::{FileValue, LinkValue, Value, parse_date, parse_number};
use crate::markdown::document::property_values::{ArchivedProperty, ArchivedPropertyValue};
use crate::markdown::parse::yaml;
use crate::text::fold_name;
use crate::vault::catalog::Entry;

/// YAML keeps this space at the edge of a value, where no reader can see it.
const NO_BREAK_SPACE: char = '\u{a0}';

/// The property `name` of `file`, or `Null`. The frontmatter wins over an inline field in the body.
pub fn get<'a>(file: FileValue<'a>, name: &str) -> Value<'a> {
    let Some(note) = file.entry else { return Value::Null };
    let property = find(note.properties(), name).or_else(|| find(note.fields(), name));
    property.map_or(Value::Null, |property| value_of(property, file.path))
}

/// The frontmatter property `name` of `file`, or `Null`. Inline fields are ignored.
pub fn get_from_frontmatter<'a>(file: FileValue<'a>, name: &str) -> Value<'a> {
    let Some(note) = file.entry else { return Value::Null };
    find(note.properties(), name).map_or(Value::Null, |property| value_of(property, file.path))
}

/// Whether `note` has a property or an inline field called `name`, even an empty one.
pub fn has(note: Entry, name: &str) -> bool {
    find(note.properties(), name).or_else(|| find(note.fields(), name)).is_some()
}

/// All frontmatter properties of `file`, as an object.
pub fn all(file: FileValue<'_>) -> Value<'_> {
    to_object(file.entry.map_or(&[], Entry::properties), file.path)
}

/// Whether two property names are equal, ignoring case and a leading emoji, and treating space, `-` and `_` alike.
pub fn is_same_name(left: &str, right: &str) -> bool {
    let left = without_decoration(left);
    let right = without_decoration(right);
    let normalize = |c: char| if " -_".contains(c) { '-' } else { c.to_ascii_lowercase() };
    if left.is_ascii() || right.is_ascii() {
        return left.len() == right.len() && left.chars().map(normalize).eq(right.chars().map(normalize));
    }
    fold_name(left).chars().map(normalize).eq(fold_name(right).chars().map(normalize))
}

/// `name` without the spaces around it and the emoji before it. A name of nothing but emoji stays.
fn without_decoration(name: &str) -> &str {
    let is_decoration = |c: char| c == ' ' || (!c.is_ascii() && !c.is_alphanumeric());
    let bare_name = name.trim_start_matches(is_decoration).trim_end();
    if bare_name.is_empty() { name } else { bare_name }
}

/// The property called `name`. An exact match wins over one that differs in case or separators.
fn find<'a>(properties: &'a [ArchivedProperty], name: &str) -> Option<&'a ArchivedProperty> {
    let exact = properties.iter().find(|property| property.key == name);
    exact.or_else(|| properties.iter().find(|property| is_same_name(&property.key, name)))
}

/// The value of `property` in the note at the path `source`. The `tags` property always gives a list, with its texts
/// split into tags at commas and spaces.
pub fn value_of<'a>(property: &'a ArchivedProperty, source: &'a str) -> Value<'a> {
    let value = from_stored(&property.value, source);
    if property.key != "tags" {
        return value;
    }
    let mut tags = Vec::new();
    for item in value.into_items() {
        if let Value::Text(Cow::Borrowed(text)) = item {
            let names = text.split([',', ' ']).filter(|name| !name.is_empty());
            tags.extend(names.map(|name| Value::Tag(name.trim_start_matches('#'))));
        } else {
            tags.push(item);
        }
    }
    Value::List(tags)
}

/// An object of `properties`, which belong to the note at the path `source`.
fn to_object<'a>(properties: &'a [ArchivedProperty], source: &'a str) -> Value<'a> {
    Value::Object(
        properties.iter().map(|property| (property.key.as_str(), value_of(property, source))).collect(),
    )
}

/// Converts a property value from its form in the catalog. Links in it resolve from the note at the path `source`.
fn from_stored<'a>(stored: &'a ArchivedPropertyValue, source: &'a str) -> Value<'a> {
    match stored {
        ArchivedPropertyValue::Text(text) => parse_text(text.trim_matches(NO_BREAK_SPACE), source),
        ArchivedPropertyValue::Bare(text) => parse_unquoted(text.trim_matches(NO_BREAK_SPACE), source),
        ArchivedPropertyValue::List(items) => {
            let values = items.iter().map(|item| from_stored(item, source));
            // Obsidian leaves an empty item in a list that is being filled in.
            Value::List(values.filter(|value| !matches!(value, Value::Null)).collect())
        }
        ArchivedPropertyValue::Map(properties) => to_object(properties, source),
    }
}

/// Infers the value of an unquoted scalar: null, a boolean, a number, a link, a date or else text. A link resolves from
/// the note at the path `source`.
pub fn parse_unquoted<'a>(text: &'a str, source: &'a str) -> Value<'a> {
    if yaml::is_null(text) {
        return Value::Null;
    }
    match text {
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => parse_number(text).map_or_else(|| parse_text(text, source), Value::Number),
    }
}

/// Infers the value of a string: a link if it is a wikilink or a Markdown link that is no URL, a date if it spells one,
/// or else text. A link resolves from the note at the path `source`.
pub fn parse_text<'a>(text: &'a str, source: &'a str) -> Value<'a> {
    if let Some(inside) = strip_wikilink(text) {
        return Value::Link(LinkValue { inside: inside.into(), source });
    }
    if let Some(rest) = text.strip_prefix('[')
        && let Some(rest) = rest.strip_suffix(')')
        && let Some((label, target)) = rest.split_once("](")
        && !target.contains([':', '['])
    {
        let target =
            percent_encoding::percent_decode_str(target.trim_matches(['<', '>'])).decode_utf8_lossy();
        return Value::Link(LinkValue { inside: format!("{target}|{label}").into(), source });
    }
    parse_date(text).map_or(Value::text(text), Value::Date)
}

/// The text between the brackets, if all of `text` is one wikilink or embed.
pub fn strip_wikilink(text: &str) -> Option<&str> {
    let inside = text.trim_start_matches('!').strip_prefix("[[")?.strip_suffix("]]")?;
    if inside.contains("]]") { None } else { Some(inside) }
}
