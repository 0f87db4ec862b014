//! Normalizes arguments, as models really send them, to the names and types of a tool's schema.

use clap::builder::RangedI64ValueParser;
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::json_size::{JsonScan, MAX_VALUES};
use crate::text::lines;

/// Pairs of an alias and its canonical argument names. An alias stands for the first of those that the tool has.
const ALIASES: [(&str, &[&str]); 10] = [
    ("old_string", &["find"]),
    ("old_text", &["find"]),
    ("new_string", &["replace"]),
    ("new_text", &["replace"]),
    ("subpath", &["path"]),
    ("identifier", &["path"]),
    ("file", &["path"]),
    ("q", &["query", "find", "question"]),
    ("regex", &["use_regex"]),
    ("limit", &["max_results", "max_issues", "max_lessons", "max_lines"]),
];
/// Arguments for which the empty string is a value. For all others it means unset.
const MAY_BE_EMPTY: [&str; 2] = ["content", "replace"];

/// Some clients add this argument to every call, for their own scheduling.
const IGNORED_ARGUMENT: &str = "wait_for_previous";

/// The parser of a flag that is a count or an offset. It accepts the range that [`normalize`] passes on unchanged.
pub fn count_parser() -> RangedI64ValueParser<usize> {
    RangedI64ValueParser::new().range(0..=i64::from(u32::MAX))
}

/// Converts the `sent` arguments to the names and types of `schema`, and drops the unset ones. Fails if an argument is
/// unknown, missing or of the wrong type. `tool` is used only in error messages.
pub fn normalize(
    tool: &str,
    schema: &Map<String, Value>,
    sent: Map<String, Value>,
) -> Result<Map<String, Value>> {
    let no_properties = Map::new();
    let properties = schema.get("properties").and_then(Value::as_object).unwrap_or(&no_properties);
    let mut arguments = Map::new();
    for (sent_name, value) in sent {
        if value.is_null() || sent_name == IGNORED_ARGUMENT {
            continue;
        }
        let (name, property) = find_property(&sent_name, tool, properties)?;
        if value == "" && !MAY_BE_EMPTY.contains(&name.as_str()) {
            continue;
        }
        // Some clients send `regex` as a boolean, and others put the pattern in it. A string that is not a boolean
        // becomes the `query`, with `use_regex` turned on.
        if sent_name == "regex" && value.is_string() && coerce(name, property, value.clone()).is_err() {
            insert_once(&mut arguments, "query", value)?;
            insert_once(&mut arguments, name, true.into())?;
        } else {
            insert_once(&mut arguments, name, coerce(name, property, value)?)?;
        }
    }
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    for name in required.filter_map(Value::as_str) {
        if !arguments.contains_key(name) {
            return Err(Error::refused(format!("`{name}` is missing in {tool}."), "Add it."));
        }
    }
    Ok(arguments)
}

/// The canonical name and the schema of the argument that was sent as `name`, which may be an alias.
fn find_property<'a>(
    name: &str,
    tool: &str,
    properties: &'a Map<String, Value>,
) -> Result<(&'a String, &'a Value)> {
    let canonical_names = match ALIASES.iter().find(|(alias, _)| *alias == name) {
        Some((_, canonical_names)) => *canonical_names,
        None => &[],
    };
    for candidate in [name].iter().chain(canonical_names) {
        if let Some(property) = properties.get_key_value(*candidate) {
            return Ok(property);
        }
    }
    let valid: Vec<_> = properties.keys().map(String::as_str).collect();
    Err(Error::refused(
        format!("Unknown argument `{}` for {tool}.", lines::shorten(name, 60)),
        format!("Valid: {}.", valid.join(", ")),
    ))
}

/// Inserts an argument, and fails if an alias has already given it a different value.
fn insert_once(arguments: &mut Map<String, Value>, name: &str, value: Value) -> Result<()> {
    if arguments.get(name).is_some_and(|other| *other != value) {
        return Err(Error::refused(
            format!("`{name}` was given twice, under two names, with different values."),
            "Give it once.",
        ));
    }
    arguments.insert(name.to_owned(), value);
    Ok(())
}

/// Converts `value` to the type that `schema` gives the argument `name`, such as `"yes"` to `true` or `"3"` to `3`.
fn coerce(name: &str, schema: &Value, value: Value) -> Result<Value> {
    let schema_type = schema["type"].as_str().unwrap_or_default();
    let may_be_list = schema_type == "array" || schema_type == "object" || name.ends_with("_filter");
    if may_be_list && value.as_str().is_some_and(has_too_many_items) {
        return Err(Error::refused(
            format!("`{name}` is over the limit of 100,000 values."),
            "Send a shorter list.",
        ));
    }
    if let Some(choices) = schema["enum"].as_array() {
        return to_choice(name, choices, &value);
    }
    match schema_type {
        "boolean" => match as_word(&value).as_str() {
            "true" | "yes" | "1" => Ok(true.into()),
            "false" | "no" | "0" => Ok(false.into()),
            _ => Err(type_error(name, "true or false", &value)),
        },
        "integer" => match as_number(&value) {
            Some(number) if number.fract() == 0.0 => Ok(json!(number as u32)),
            _ => Err(type_error(name, "a whole number, 0 or more", &value)),
        },
        "number" => match as_number(&value) {
            Some(number) => Ok(number.into()),
            None => Err(type_error(name, "a number, 0 or more", &value)),
        },
        "array" => to_list(name, &schema["items"], parse_embedded_json(&value).unwrap_or(value)),
        "object" => to_object(name, schema, parse_embedded_json(&value).unwrap_or(value)),
        // The remaining arguments are strings, and some of those hold a comma-separated list.
        _ if name.ends_with("_filter") => to_comma_separated(name, value),
        _ if ["fields", "sort"].contains(&name) && is_list(&value) => to_comma_separated(name, value),
        _ => to_text(name, value),
    }
}

/// Normalizes `value`, an item of the list argument `name`, as an object with the given `schema`.
fn to_object(name: &str, schema: &Value, value: Value) -> Result<Value> {
    match (value, schema.as_object()) {
        (Value::Object(fields), Some(schema)) => {
            normalize(&format!("an item of `{name}`"), schema, fields).map(Value::Object)
        }
        (value, _) => Err(type_error(name, "a list of objects", &value)),
    }
}

/// Whether `value` is an array, or a string of JSON that encodes one.
fn is_list(value: &Value) -> bool {
    value.is_array() || parse_embedded_json(value).is_some_and(|decoded| decoded.is_array())
}

/// Converts `value` to one of an enum's `choices`, ignoring case and surrounding spaces. `name` is for the error.
fn to_choice(name: &str, choices: &[Value], value: &Value) -> Result<Value> {
    let word = as_word(value);
    if choices.iter().any(|choice| *choice == word) {
        return Ok(word.into());
    }
    let names: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
    Err(type_error(name, &format!("one of {}", names.join(", ")), value))
}

/// Converts a scalar `value` to a string for the argument `name`. An object is accepted only for `set_properties`.
fn to_text(name: &str, value: Value) -> Result<Value> {
    match value {
        Value::String(_) => Ok(value),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string().into()),
        // The argument is YAML, and JSON is valid YAML.
        Value::Object(_) if name == "set_properties" => Ok(value.to_string().into()),
        _ => Err(type_error(name, "text", &value)),
    }
}

/// Converts `value` to comma-separated text for the argument `name`. Models often send such an argument as a list, or
/// as a list inside a string.
fn to_comma_separated(name: &str, value: Value) -> Result<Value> {
    match parse_embedded_json(&value).filter(Value::is_array).unwrap_or(value) {
        Value::Array(items) => {
            let mut texts = Vec::new();
            for item in items {
                match item {
                    Value::Null => {}
                    Value::String(text) => texts.push(text),
                    other => texts.push(other.to_string()),
                }
            }
            Ok(texts.join(",").into())
        }
        // Python prints a list as `['a', 'b']`, which is not JSON.
        Value::String(list) if list.starts_with("['") => {
            Ok(list.trim_matches(['[', ']']).replace('\'', "").into())
        }
        other => to_text(name, other),
    }
}

/// Converts `value` to a list for the argument `name`, and each item to `item_schema`. A string is split at commas if
/// the items are strings, and any other single value becomes a list of one.
fn to_list(name: &str, item_schema: &Value, value: Value) -> Result<Value> {
    let items = match value {
        Value::Array(items) => items,
        Value::String(list) if item_schema["type"] == "string" => {
            let items =
                list.trim_matches(['[', ']']).split(',').map(|item| item.trim().trim_matches(['\'', '"']));
            items.filter(|item| !item.is_empty()).map(Value::from).collect()
        }
        single => vec![single],
    };
    items.into_iter().filter(|item| !item.is_null()).map(|item| coerce(name, item_schema, item)).collect()
}

/// The array or object that `value` encodes, if it is a string of JSON.
fn parse_embedded_json(value: &Value) -> Option<Value> {
    let decoded: Value = serde_json::from_str(value.as_str()?).ok()?;
    if decoded.is_array() || decoded.is_object() { Some(decoded) } else { None }
}

/// `value` as text for matching: a string trimmed and in lower case, and anything else as JSON.
fn as_word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase())
}

/// `value` as a finite, non-negative number, which may have been sent as a string.
fn as_number(value: &Value) -> Option<f64> {
    as_word(value).parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

/// The error that the argument `name` has `value` instead of what `wanted` describes.
fn type_error(name: &str, wanted: &str, value: &Value) -> Error {
    Error::refused(
        format!("`{name}` must be {wanted}."),
        format!("Got {}.", lines::shorten(&value.to_string(), 80)),
    )
}

/// Whether a list that is sent as a string would be too large to parse.
fn has_too_many_items(list: &str) -> bool {
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(list).is_ok();
    let items =
        if is_json { JsonScan::from_bytes(list.as_bytes()).values } else { list.matches(',').count() };
    items > MAX_VALUES
}
