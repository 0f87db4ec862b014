//! `config`: lists every setting with its value and where that comes from.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::output::{self, Format};
use crate::config::{self, ListedSetting, SettingSource};
use crate::error::Result;

/// Prints every setting with its source and value, as JSON or as aligned columns.
pub fn run(format: &Format) -> Result<ExitCode> {
    let settings = config::list_settings().inspect_err(|error| format.print_json_error(error))?;
    let file = config::config_file();
    if format.json {
        output::print_json(&json!({ "file": file.to_string_lossy(), "settings": settings }));
        return Ok(ExitCode::SUCCESS);
    }
    let mut text = format!("# {}{}", file.display(), if file.exists() { "" } else { " (not there yet)" });
    let name_width = settings.iter().map(|setting| setting.name.len()).max().unwrap_or_default();
    let source_width = SettingSource::Environment.name().len();
    for ListedSetting { name, value, source, .. } in &settings {
        text += &format!("\n{name:name_width$}  {:source_width$}  {}", source.name(), display_value(value));
    }
    output::print_styled(&text);
    Ok(ExitCode::SUCCESS)
}

/// A setting's value on one line: a string without quotes, and `(none)` if it is empty or unset.
fn display_value(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() => text.replace('\n', " "),
        Value::String(_) | Value::Null => "(none)".to_owned(),
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(display_value).collect::<Vec<_>>().join(", ")
        }
        Value::Object(members) if !members.is_empty() => members
            .iter()
            .map(|(key, value)| format!("{key}={}", display_value(value)))
            .collect::<Vec<_>>()
            .join(", "),
        Value::Array(_) | Value::Object(_) => "(none)".to_owned(),
        other => other.to_string(),
    }
}
