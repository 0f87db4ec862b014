//! Brings arguments, as models really send them, into the shape of a tool's schema.

use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::json_size::{JsonScan, MAX_VALUES};
use crate::text::lines;

/// Other names for an argument. Each stands for the first of its meanings that the tool has.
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

/// Some clients add this to every call, for their own scheduling.
const IGNORED: &str = "wait_for_previous";

/// `sent` under the schema's names and with its types, or an error that names the argument.
pub fn normalize(
    tool: &str,
    schema: &Map<String, Value>,
    sent: Map<String, Value>,
) -> Result<Map<String, Value>> {
    let no_properties = Map::new();
    let properties = schema.get("properties").and_then(Value::as_object).unwrap_or(&no_properties);
    let mut arguments = Map::new();
    for (sent_name, value) in sent {
        if value.is_null() || sent_name == IGNORED {
            continue;
        }
        let (name, property) = property_for(&sent_name, tool, properties)?;
        if value == "" && !MAY_BE_EMPTY.contains(&name.as_str()) {
            continue;
        }
        // `regex` is sent as a switch by some, and as the pattern by others.
        if sent_name == "regex" && value.is_string() && coerce(name, property, value.clone()).is_err() {
            put_once(&mut arguments, "query", value)?;
            put_once(&mut arguments, name, true.into())?;
        } else {
            put_once(&mut arguments, name, coerce(name, property, value)?)?;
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

/// The name and the schema of the argument that was sent as `name`.
fn property_for<'a>(
    name: &str,
    tool: &str,
    properties: &'a Map<String, Value>,
) -> Result<(&'a String, &'a Value)> {
    let meanings = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(&[][..], |(_, meanings)| meanings);
    for meant in [name].iter().chain(meanings) {
        if let Some(property) = properties.get_key_value(*meant) {
            return Ok(property);
        }
    }
    let valid: Vec<_> = properties.keys().map(String::as_str).collect();
    Err(Error::refused(
        format!("Unknown argument `{}` for {tool}.", lines::shorten(name, 60)),
        format!("Valid: {}.", valid.join(", ")),
    ))
}

fn put_once(arguments: &mut Map<String, Value>, name: &str, value: Value) -> Result<()> {
    if arguments.get(name).is_some_and(|other| *other != value) {
        return Err(Error::refused(
            format!("`{name}` was given twice, under two names, with different values."),
            "Give it once.",
        ));
    }
    arguments.insert(name.to_owned(), value);
    Ok(())
}

/// `value` as the type that `schema` gives the argument `name`.
fn coerce(name: &str, schema: &Value, value: Value) -> Result<Value> {
    let kind = schema["type"].as_str().unwrap_or_default();
    let may_be_list = kind == "array" || kind == "object" || name.ends_with("_filter");
    if may_be_list && value.as_str().is_some_and(has_too_many_items) {
        return Err(Error::refused(
            format!("`{name}` is over the limit of 100,000 values."),
            "Send a shorter list.",
        ));
    }
    if let Some(choices) = schema["enum"].as_array() {
        return to_choice(name, choices, &value);
    }
    match kind {
        "boolean" => match as_word(&value).as_str() {
            "true" | "yes" | "1" => Ok(true.into()),
            "false" | "no" | "0" => Ok(false.into()),
            _ => Err(wrong(name, "true or false", &value)),
        },
        "integer" => match as_number(&value) {
            Some(number) if number.fract() == 0.0 => Ok(json!(number as u32)),
            _ => Err(wrong(name, "a whole number, 0 or more", &value)),
        },
        "number" => {
            as_number(&value).map(Value::from).ok_or_else(|| wrong(name, "a number, 0 or more", &value))
        }
        "array" => to_list(name, &schema["items"], parsed(&value).unwrap_or(value)),
        "object" => match (parsed(&value).unwrap_or(value), schema.as_object()) {
            (Value::Object(fields), Some(schema)) => {
                normalize(&format!("an item of `{name}`"), schema, fields).map(Value::Object)
            }
            (other, _) => Err(wrong(name, "a list of objects", &other)),
        },
        _ if name.ends_with("_filter") => to_filter(name, value),
        _ if ["fields", "sort"].contains(&name) && parsed(&value).unwrap_or(value.clone()).is_array() => {
            to_filter(name, value)
        }
        _ => to_text(name, value),
    }
}

fn to_choice(name: &str, choices: &[Value], value: &Value) -> Result<Value> {
    let word = as_word(value);
    if choices.iter().any(|choice| *choice == word) {
        return Ok(word.into());
    }
    let names: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
    Err(wrong(name, &format!("one of {}", names.join(", ")), value))
}

fn to_text(name: &str, value: Value) -> Result<Value> {
    match value {
        Value::String(_) => Ok(value),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string().into()),
        // JSON is YAML too.
        Value::Object(_) if name == "set_properties" => Ok(value.to_string().into()),
        _ => Err(wrong(name, "text", &value)),
    }
}

/// A filter is text with commas between its values, and is often sent as a list.
fn to_filter(name: &str, value: Value) -> Result<Value> {
    match parsed(&value).filter(Value::is_array).unwrap_or(value) {
        Value::Array(items) => {
            let text = |item: &Value| item.as_str().map_or_else(|| item.to_string(), str::to_owned);
            Ok(items.iter().filter(|item| !item.is_null()).map(text).collect::<Vec<_>>().join(",").into())
        }
        // Python prints a list like this.
        Value::String(list) if list.starts_with("['") => {
            Ok(list.trim_matches(['[', ']']).replace('\'', "").into())
        }
        other => to_text(name, other),
    }
}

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

/// The list or object that `value` holds as a string of JSON.
fn parsed(value: &Value) -> Option<Value> {
    serde_json::from_str(value.as_str()?).ok().filter(|inner: &Value| inner.is_array() || inner.is_object())
}

fn as_word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase())
}

fn as_number(value: &Value) -> Option<f64> {
    as_word(value).parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

fn wrong(name: &str, wanted: &str, value: &Value) -> Error {
    Error::refused(
        format!("`{name}` must be {wanted}."),
        format!("Got {}.", lines::shorten(&value.to_string(), 80)),
    )
}

/// Whether a list that is sent as a string would be too large to parse.
fn has_too_many_items(list: &str) -> bool {
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(list).is_ok();
    let items = if is_json { JsonScan::of(list.as_bytes()).values } else { list.matches(',').count() };
    items > MAX_VALUES
}
