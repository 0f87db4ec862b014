//! Schemas flat enough for every client, and arguments as models really send them.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::json_survey::{MAX_VALUES, Survey};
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

/// The schema of `T` with single types, no references and nothing that a model does not need.
pub fn flat_schema<T: JsonSchema>() -> Map<String, Value> {
    let generator =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = flatten(generator.into_root_schema_for::<T>().as_value());
    schema.shift_remove("description");
    schema
}

fn flatten(schema: &Value) -> Map<String, Value> {
    let mut flat = Map::new();
    // An optional value is a union with null, and documented variants are a union of constants.
    let union = ["anyOf", "oneOf"].iter().find_map(|key| schema[key].as_array());
    let members: Vec<_> = union.into_iter().flatten().filter(|member| member["type"] != "null").collect();
    if let Some(first) = members.first() {
        flat = flatten(first);
        let constants: Vec<_> = members.iter().filter_map(|member| member.get("const").cloned()).collect();
        flat.extend((!constants.is_empty()).then(|| ("enum".to_owned(), constants.into())));
        flat.shift_remove("description");
    }
    for (key, value) in schema.as_object().into_iter().flatten() {
        let not_null = || {
            value.as_array().into_iter().flatten().filter(|item| !item.is_null() && *item != "null").cloned()
        };
        let kept = match key.as_str() {
            "type" => not_null().next().unwrap_or_else(|| value.clone()),
            "enum" => not_null().collect(),
            "items" => {
                let mut items = flatten(value);
                items.shift_remove("description");
                items.into()
            }
            "properties" => value
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, property)| (name.clone(), Value::from(flatten(property))))
                .collect(),
            "description" => lines::one_line(value.as_str().unwrap_or_default()).into(),
            "required" => value.clone(),
            _ => continue,
        };
        flat.insert(key.clone(), kept);
    }
    flat
}

/// `sent` under the schema's names and with its types, or an error that names the argument.
pub fn normalize(
    tool: &str,
    schema: &Map<String, Value>,
    sent: Map<String, Value>,
) -> Result<Map<String, Value>> {
    let no_properties = Map::new();
    let properties = schema.get("properties").and_then(Value::as_object).unwrap_or(&no_properties);
    let mut arguments = Map::new();
    let mut put = |name: &str, value: Value| match arguments.insert(name.to_owned(), value.clone()) {
        Some(other) if other != value => Err(Error::refused(
            format!("`{name}` was given twice, under two names, with different values."),
            "Give it once.",
        )),
        _ => Ok(()),
    };
    for (name, value) in
        sent.into_iter().filter(|(name, value)| !value.is_null() && name != "wait_for_previous")
    {
        let meanings = ALIASES
            .iter()
            .filter(|(alias, _)| *alias == name)
            .flat_map(|(_, meanings)| meanings.iter().copied());
        let Some((own, property)) =
            std::iter::once(name.as_str()).chain(meanings).find_map(|name| properties.get_key_value(name))
        else {
            let valid: Vec<_> = properties.keys().map(String::as_str).collect();
            return Err(Error::refused(
                format!("Unknown argument `{}` for {tool}.", lines::shorten(&name, 60)),
                format!("Valid: {}.", valid.join(", ")),
            ));
        };
        if value == "" && !MAY_BE_EMPTY.contains(&own.as_str()) {
            continue;
        }
        // `regex` is sent as a switch by some, and as the pattern by others.
        if name == "regex" && value.is_string() && coerce(own, property, value.clone()).is_err() {
            put("query", value)?;
            put(own, true.into())?;
        } else {
            put(own, coerce(own, property, value)?)?;
        }
    }
    let mut required =
        schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| !arguments.contains_key(*name)) {
        Some(name) => Err(Error::refused(format!("`{name}` is missing in {tool}."), "Add it.")),
        None => Ok(arguments),
    }
}

fn coerce(name: &str, schema: &Value, value: Value) -> Result<Value> {
    let wrong = |wanted: &str| {
        Error::refused(
            format!("`{name}` must be {wanted}."),
            format!("Got {}.", lines::shorten(&value.to_string(), 80)),
        )
    };
    let text = || value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_lowercase());
    let number = || text().parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    let parsed = || {
        value
            .as_str()
            .and_then(|text| serde_json::from_str::<Value>(text).ok())
            .filter(|inner| inner.is_array() || inner.is_object())
    };
    let is_list = schema["type"] == "array" || schema["type"] == "object" || name.ends_with("_filter");
    if is_list && value.as_str().is_some_and(has_too_many_items) {
        return Err(Error::refused(
            format!("`{name}` is over the limit of 100,000 values."),
            "Send a shorter list.",
        ));
    }
    if let Some(choices) = schema["enum"].as_array() {
        let names: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
        return choices
            .iter()
            .find(|choice| **choice == text())
            .cloned()
            .ok_or_else(|| wrong(&format!("one of {}", names.join(", "))));
    }
    match (schema["type"].as_str().unwrap_or_default(), &value) {
        ("string", Value::String(_))
            if name.ends_with("_filter")
                && let Some(list @ Value::Array(_)) = parsed() =>
        {
            coerce(name, schema, list)
        }
        // As Python prints a list.
        ("string", Value::String(list)) if name.ends_with("_filter") && list.starts_with("['") => {
            Ok(list.trim_matches(['[', ']']).replace('\'', "").into())
        }
        ("string", Value::String(_)) => Ok(value),
        ("string", Value::Array(items)) if name.ends_with("_filter") => {
            let text = |item: &Value| item.as_str().map_or_else(|| item.to_string(), str::to_owned);
            Ok(items.iter().filter(|item| !item.is_null()).map(text).collect::<Vec<_>>().join(",").into())
        }
        ("string", Value::Object(_)) if name == "set_properties" => Ok(value.to_string().into()),
        ("string", Value::Number(_) | Value::Bool(_)) => Ok(value.to_string().into()),
        ("boolean", _) => match text().as_str() {
            "true" | "yes" | "1" => Ok(true.into()),
            "false" | "no" | "0" => Ok(false.into()),
            _ => Err(wrong("true or false")),
        },
        ("integer", _) => number()
            .filter(|number| number.fract() == 0.0)
            .map(|number| json!(number as u32))
            .ok_or_else(|| wrong("a whole number, 0 or more")),
        ("number", _) => number().map(Value::from).ok_or_else(|| wrong("a number, 0 or more")),
        ("array" | "object", Value::String(_)) if let Some(inner) = parsed() => coerce(name, schema, inner),
        ("array", Value::Array(items)) => items
            .iter()
            .filter(|item| !item.is_null())
            .map(|item| coerce(name, &schema["items"], item.clone()))
            .collect(),
        ("array", Value::String(list)) if schema["items"]["type"] == "string" => {
            let items = list
                .trim_matches(['[', ']'])
                .split(',')
                .map(|item| item.trim().trim_matches(['\'', '"']))
                .filter(|item| !item.is_empty());
            coerce(name, schema, items.collect())
        }
        ("array", _) => coerce(name, schema, json!([value])),
        ("object", Value::Object(fields)) => {
            normalize(&format!("an item of `{name}`"), &flatten(schema), fields.clone()).map(Value::Object)
        }
        ("object", _) => Err(wrong("a list of objects")),
        _ => Err(wrong("text")),
    }
}

/// Whether a list that is sent as a string would be too large to parse.
fn has_too_many_items(list: &str) -> bool {
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(list).is_ok();
    let items = if is_json { Survey::of(list.as_bytes()).values } else { list.matches(',').count() };
    items > MAX_VALUES
}
