//! Edits TOML text to match a value, changing only what differs. `toml_edit` only finds the byte ranges, because its
//! writer would change line endings and the order of dotted keys.

use std::ops::Range;

use serde::Serialize;
use serde_json::{Map, Value};
use toml_edit::ser::ValueSerializer;
use toml_edit::{Document, Item, Key, TableLike};

use crate::error::{Error, Result};
use crate::text::lines;

/// Far more edits than setting up a client takes.
const MAX_EDITS: usize = 20;

/// Parses TOML `text` into a JSON value. The error gives the line number.
pub fn parse_value(text: &str) -> Result<Value> {
    toml_edit::de::from_str(text).map_err(|error| {
        let line = lines::number_at(text, text.floor_char_boundary(error.span().unwrap_or_default().start));
        Error::refused(
            format!("It is not valid TOML at line {line}: {}.", lines::one_line(error.message())),
            "Mend it, then run setup again.",
        )
    })
}

/// Edits TOML `text` until it parses to `target`, or returns `None` if that takes an unsupported edit. The supported
/// edits are changing a value, removing anything, adding a whole table, and adding a value beside another.
pub fn edit_to_match(text: &str, target: &Value) -> Option<String> {
    let mut text = text.to_owned();
    for _ in 0..MAX_EDITS {
        let document = Document::parse(text.as_str()).ok()?;
        let current = parse_value(&text).ok()?;
        if current == *target {
            return Some(text);
        }
        text = apply_next_edit(&text, document.as_table(), current.as_object()?, target.as_object()?, "")?;
    }
    None
}

/// Returns `text` with one edit that brings `table` closer to `target`, or `None` if no supported edit does.
/// `current` is the table's present value, and `header_prefix` is its dotted name with a final dot, or empty at
/// the root.
fn apply_next_edit(
    text: &str,
    table: &dyn TableLike,
    current: &Map<String, Value>,
    target: &Map<String, Value>,
    header_prefix: &str,
) -> Option<String> {
    if let Some(surplus_key) = current.keys().find(|key| !target.contains_key(*key)) {
        let (key, item) = table.get_key_value(surplus_key)?;
        return Some(remove_item(text, key, item));
    }
    let (key, target_value) = target.iter().find(|(key, value)| current.get(*key) != Some(value))?;
    let dotted_name = format!("{header_prefix}{}", Key::new(key));
    let Some(item) = table.get(key) else {
        return match target_value {
            Value::Object(members) => Some(append_table(text, &format_table(&dotted_name, members)?)),
            _ => insert_value(text, table, key, target_value),
        };
    };
    let Value::Object(target_members) = target_value else {
        return Some(lines::splice(text, item.span()?, &format_inline(target_value)?));
    };
    let subtable = item.as_table_like()?;
    // An inline table is edited within its braces, since the other edits add or remove whole lines.
    if item.is_inline_table() && subtable.len() > target_members.len() {
        return remove_inline_member(text, subtable, target_members);
    }
    if item.is_inline_table()
        && let Some((key, value)) = target_members.iter().find(|(key, _)| !subtable.contains_key(key))
    {
        let last_end = subtable.iter().filter_map(|(_, member)| member.span()).map(|span| span.end).max()?;
        let addition = format!(", {} = {}", Key::new(key), format_inline(value)?);
        return Some(lines::splice(text, last_end..last_end, &addition));
    }
    apply_next_edit(text, subtable, current[key].as_object()?, target_members, &(dotted_name + "."))
}

/// Inserts `key = value` on a line below the first value of `table`. `None` if the table has no value yet, or if
/// `value` has no TOML form.
fn insert_value(text: &str, table: &dyn TableLike, key: &str, value: &Value) -> Option<String> {
    let first_value = table.iter().find_map(|(_, item)| item.as_value())?;
    let line = lines::around(text, first_value.span()?.end);
    let line_end = line.start + line.text.len();
    let addition = format!("{}{} = {}", lines::dominant_ending(text), Key::new(key), format_inline(value)?);
    Some(lines::splice(text, line_end..line_end, &addition))
}

/// Appends `table` to `text` after a blank line. The result ends in a line break if `text` does or is empty.
fn append_table(text: &str, table: &str) -> String {
    let addition = if text.is_empty() {
        format!("{table}\n")
    } else if lines::ends_at_line_start(text) {
        format!("\n{table}\n")
    } else {
        format!("\n\n{table}")
    };
    text.to_owned() + &lines::with_ending(&addition, lines::dominant_ending(text))
}

/// Formats a `[name]` header and a line for each member. If all members are tables, only the first member is formatted,
/// under the header `[name.key]`. A member that itself contains tables is omitted, so that a later edit adds it under
/// its own header and not inline. `None` if a value has no TOML form.
fn format_table(name: &str, members: &Map<String, Value>) -> Option<String> {
    if members.values().all(Value::is_object)
        && let Some((key, Value::Object(subtable))) = members.iter().next()
    {
        return format_table(&format!("{name}.{}", Key::new(key)), subtable);
    }
    let contains_tables =
        |value: &Value| value.as_object().is_some_and(|table| table.values().any(Value::is_object));
    let mut text = format!("[{name}]");
    for (key, value) in members.iter().filter(|(_, value)| !contains_tables(value)) {
        text += &format!("\n{} = {}", Key::new(key), format_inline(value)?);
    }
    Some(text)
}

/// Formats `value` as an inline TOML value. `None` if it has no TOML form, as with null.
fn format_inline(value: &Value) -> Option<String> {
    Some(value.serialize(ValueSerializer::new()).ok()?.to_string())
}

/// Removes the lines that hold `item` from `text`, with the blank line above each of its table headers. Comments on
/// lines of their own stay.
fn remove_item(text: &str, key: &Key, item: &Item) -> String {
    let line_ending = lines::dominant_ending(text);
    let mut ranges = Vec::new();
    collect_ranges(key, item, &mut ranges);
    ranges.sort_by_key(|range| range.start);
    let mut edited = text.to_owned();
    // Removing from the end first keeps the offsets of earlier ranges valid.
    for range in ranges.into_iter().rev() {
        let first_line = lines::around(text, range.start);
        let line_above = lines::around(text, first_line.start.saturating_sub(line_ending.len()));
        let is_header_after_blank = first_line.text.starts_with('[') && line_above.text.is_empty();
        let start = if is_header_after_blank { line_above.start } else { first_line.start };
        let end = lines::around(text, range.end).end.min(edited.len());
        edited.replace_range(start..end, "");
    }
    // A text that had no final line break must not gain one.
    match edited.strip_suffix(line_ending) {
        Some(stripped) if !lines::ends_at_line_start(text) => stripped.to_owned(),
        _ => edited,
    }
}

/// Removes from `text` the first member of the inline `table` that `target` lacks, with one adjacent comma. `None` if
/// there is no such member, or if it cannot be cut out.
fn remove_inline_member(text: &str, table: &dyn TableLike, target: &Map<String, Value>) -> Option<String> {
    let mut member_ranges = Vec::new();
    for (name, item) in table.iter() {
        let start = table.key(name)?.span()?.start;
        member_ranges.push(start..item.span()?.end);
    }
    let index = table.iter().position(|(name, _)| !target.contains_key(name))?;
    let member = &member_ranges[index];
    let removed = match member_ranges.get(index + 1) {
        Some(next) => member.start..next.start,
        None if index > 0 => member_ranges[index - 1].end..member.end,
        None => member.clone(),
    };
    // The members of a dotted key need not be adjacent in the text, so the range can be reversed.
    if removed.start > removed.end {
        return None;
    }
    Some(lines::splice(text, removed, ""))
}

/// Adds to `ranges` the byte range of each key-value pair in `item`, and an empty range at each of its table headers.
fn collect_ranges(key: &Key, item: &Item, ranges: &mut Vec<Range<usize>>) {
    let Item::Table(table) = item else {
        if let (Some(key_range), Some(value_range)) = (key.span(), item.span()) {
            ranges.push(key_range.start..value_range.end);
        }
        return;
    };
    let has_header = !table.is_implicit() && !table.is_dotted();
    if has_header && let Some(header) = table.span() {
        ranges.push(header.start..header.start);
    }
    for (key, item) in table.iter().filter_map(|(name, _)| table.get_key_value(name)) {
        collect_ranges(key, item, ranges);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_ours(text: &str, entry: Value) -> Option<String> {
        let mut value = parse_value(text).unwrap();
        value["servers"]["hive"] = entry;
        edit_to_match(text, &value)
    }

    #[test]
    fn a_table_comes_and_goes_without_a_trace() {
        for text in [
            "",
            "a = 1",
            "b.x = 1 # é\r\nc = 2\r\nb.y = 1979-05-27\r\n",
            "[servers.x]\na = 1\n\n# end\n",
            "[servers]\n",
        ] {
            let added = with_ours(text, json!({ "command": "C:\\a \"b\"", "env": { "A": "b" } })).unwrap();
            assert!(added.starts_with(text) && added.contains("[servers.hive]"), "{added}");
            assert_eq!(edit_to_match(&added, &parse_value(text).unwrap()).unwrap(), text);
        }
    }

    #[test]
    fn only_the_value_changes_and_comments_outlive_their_table() {
        let text =
            "# Mine\n[servers.hive]\ncommand = 'old' # here\n[other]\n\n[servers.hive.env]\n# Why\nA = 'b'\n";
        let entry = json!({ "command": "new", "env": { "A": "b" } });
        assert_eq!(with_ours(text, entry.clone()).unwrap(), text.replace("'old'", "\"new\""));
        assert_eq!(edit_to_match(text, &json!({ "other": {} })).unwrap(), "# Mine\n[other]\n# Why\n");
        assert_eq!(with_ours("servers = { x = 1 }", json!(2)).unwrap(), "servers = { x = 1, hive = 2 }");
        assert_eq!(with_ours("servers = {}", entry), None);
        for text in ["s = { hive = 1, x = { y = 2 } } # mine", "s = { x = { y = 2 }, hive = 1 } # mine"] {
            assert_eq!(
                edit_to_match(text, &json!({ "s": { "x": { "y": 2 } } })).unwrap(),
                "s = { x = { y = 2 } } # mine"
            );
        }
    }
}
