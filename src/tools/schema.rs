//! Builds JSON schemas that are simple enough for every client.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use crate::text::lines;

/// The schema of `T` with single types, no references and nothing that a model does not need.
pub fn flat_schema<T: JsonSchema>() -> Map<String, Value> {
    let generator =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = flatten(generator.into_root_schema_for::<T>().as_value());
    schema.shift_remove("description");
    schema
}

/// Simplifies `schema` recursively: resolves unions, removes `null` from types and enums, puts descriptions on one
/// line, and drops every keyword that a model does not need.
fn flatten(schema: &Value) -> Map<String, Value> {
    let mut flattened = match schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        Some(members) => flatten_union(members),
        None => Map::new(),
    };
    for (key, value) in schema.as_object().into_iter().flatten() {
        let flat_value = match (key.as_str(), value) {
            ("type", Value::Array(types)) => {
                types.iter().find(|name| *name != "null").unwrap_or(value).clone()
            }
            ("type" | "required", _) => value.clone(),
            ("enum", Value::Array(choices)) => {
                choices.iter().filter(|choice| !choice.is_null()).cloned().collect()
            }
            ("description", Value::String(text)) => lines::one_line(text).into(),
            ("items", _) => {
                let mut items = flatten(value);
                items.shift_remove("description");
                items.into()
            }
            ("properties", Value::Object(properties)) => properties
                .iter()
                .map(|(name, property)| (name.clone(), Value::from(flatten(property))))
                .collect(),
            _ => continue,
        };
        flattened.insert(key.clone(), flat_value);
    }
    flattened
}

/// Reduces a union to the schema of its first non-null member, with the members' constants as an `enum`. schemars emits
/// unions for optional values and for enums with documented variants.
fn flatten_union(members: &[Value]) -> Map<String, Value> {
    let Some(first) = members.iter().find(|member| member["type"] != "null") else { return Map::new() };
    let mut flattened = flatten(first);
    flattened.shift_remove("description");
    let constants: Vec<_> = members.iter().filter_map(|member| member.get("const")).cloned().collect();
    if !constants.is_empty() {
        flattened.insert("enum".to_owned(), constants.into());
    }
    flattened
}
