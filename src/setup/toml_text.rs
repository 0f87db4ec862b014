//! Makes a TOML text say something else by changing only what differs. `toml_edit` finds the places, but does not
//! write: it would change line endings and the order of dotted keys.

use std::ops::Range;

use serde::Serialize;
use serde_json::{Map, Value};
use toml_edit::ser::ValueSerializer;
use toml_edit::{Document, Item, Key, TableLike};

use crate::error::{Error, Result};
use crate::text::lines;

/// Far more than setting up a client takes.
const MAX_EDITS: usize = 20;

/// What `text` says.
pub fn value_of(text: &str) -> Result<Value> {
    toml_edit::de::from_str(text).map_err(|error| {
        let line = lines::number_at(text, text.floor_char_boundary(error.span().unwrap_or_default().start));
        Error::refused(
            format!("It is not valid TOML at line {line}: {}.", lines::one_line(error.message())),
            "Mend it, then run setup again.",
        )
    })
}

/// `text` changed so that it says `wanted`. Values can change, anything can go, and whole tables can be added.
pub fn saying(text: &str, wanted: &Value) -> Option<String> {
    let mut text = text.to_owned();
    for _ in 0..MAX_EDITS {
        let (document, value) = (Document::parse(text.as_str()).ok()?, value_of(&text).ok()?);
        if value == *wanted {
            return Some(text);
        }
        text = first_edit(&text, document.as_table(), value.as_object()?, wanted.as_object()?, "")?;
    }
    None
}

/// The text with `table`, which says `own`, one step closer to `wanted`. Its header begins with `prefix`.
fn first_edit(
    text: &str,
    table: &dyn TableLike,
    own: &Map<String, Value>,
    wanted: &Map<String, Value>,
    prefix: &str,
) -> Option<String> {
    if let Some(unwanted) = own.keys().find(|key| !wanted.contains_key(*key)) {
        let (key, item) = table.get_key_value(unwanted)?;
        return Some(without(text, key, item));
    }
    let (key, value) = wanted.iter().find(|(key, value)| own.get(*key) != Some(value))?;
    let name = format!("{prefix}{}", Key::new(key));
    match (table.get(key), value) {
        (Some(item), Value::Object(members))
            if item.is_inline_table() && item.as_table_like()?.len() > members.len() =>
        {
            without_inline_member(text, item.as_table_like()?, members)
        }
        (Some(item), Value::Object(members)) => {
            first_edit(text, item.as_table_like()?, own[key].as_object()?, members, &(name + "."))
        }
        (Some(item), _) => Some(lines::splice(text, item.span()?, &inline(value)?)),
        (None, _) => Some(with_table(text, &table_text(&name, value.as_object()?)?)),
    }
}

/// `text` with `table` at its end, after a blank line. It ends in a line break only if it did.
fn with_table(text: &str, table: &str) -> String {
    let addition = match text {
        "" => format!("{table}\n"),
        _ if lines::is_ended(text) => format!("\n{table}\n"),
        _ => format!("\n\n{table}"),
    };
    text.to_owned() + &lines::with_ending(&addition, lines::ending_of(text))
}

fn table_text(name: &str, members: &Map<String, Value>) -> Option<String> {
    if let [(key, Value::Object(inner))] = Vec::from_iter(members)[..] {
        return table_text(&format!("{name}.{}", Key::new(key)), inner);
    }
    let mut text = format!("[{name}]");
    for (key, value) in members {
        text += &format!("\n{} = {}", Key::new(key), inline(value)?);
    }
    Some(text)
}

fn inline(value: &Value) -> Option<String> {
    Some(value.serialize(ValueSerializer::new()).ok()?.to_string())
}

/// `text` without the lines that hold `item`. Comments on lines of their own stay.
fn without(text: &str, key: &Key, item: &Item) -> String {
    let mut places = Vec::new();
    add_places(key, item, &mut places);
    places.sort_by_key(|place| place.start);
    let mut left = text.to_owned();
    for place in places.into_iter().rev() {
        let first = lines::around(text, place.start);
        let above = lines::around(text, first.start.saturating_sub(lines::ending_of(text).len()));
        let is_spaced_header = first.text.starts_with('[') && above.text.is_empty();
        let end = lines::around(text, place.end).end.min(left.len());
        left.replace_range(if is_spaced_header { above.start } else { first.start }..end, "");
    }
    match left.strip_suffix(lines::ending_of(text)) {
        Some(unended) if !lines::is_ended(text) => unended.to_owned(),
        _ => left,
    }
}

/// `text` without the first member of the inline `table` that is not `wanted`, and without one comma beside it.
fn without_inline_member(text: &str, table: &dyn TableLike, wanted: &Map<String, Value>) -> Option<String> {
    let mut places = Vec::new();
    for (name, item) in table.iter() {
        places.push(table.key(name)?.span()?.start..item.span()?.end);
    }
    let index = table.iter().position(|(name, _)| !wanted.contains_key(name))?;
    let removed = match places.get(index + 1) {
        Some(next) => places[index].start..next.start,
        None if index > 0 => places[index - 1].end..places[index].end,
        None => places[index].clone(),
    };
    // The members of a dotted key need not stand together.
    (removed.start <= removed.end).then(|| lines::splice(text, removed, ""))
}

/// Adds the place of each header and each pair that `item` is made of.
fn add_places(key: &Key, item: &Item, places: &mut Vec<Range<usize>>) {
    let Item::Table(table) = item else {
        places.extend(key.span().zip(item.span()).map(|(key, value)| key.start..value.end));
        return;
    };
    if !table.is_implicit() && !table.is_dotted() {
        places.extend(table.span().map(|header| header.start..header.start));
    }
    for (key, item) in table.iter().filter_map(|(name, _)| table.get_key_value(name)) {
        add_places(key, item, places);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_ours(text: &str, entry: Value) -> Option<String> {
        let mut value = value_of(text).unwrap();
        value["servers"]["hive"] = entry;
        saying(text, &value)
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
            assert_eq!(saying(&added, &value_of(text).unwrap()).unwrap(), text);
        }
    }

    #[test]
    fn only_the_value_changes_and_comments_outlive_their_table() {
        let text =
            "# Mine\n[servers.hive]\ncommand = 'old' # here\n[other]\n\n[servers.hive.env]\n# Why\nA = 'b'\n";
        let entry = json!({ "command": "new", "env": { "A": "b" } });
        assert_eq!(with_ours(text, entry.clone()).unwrap(), text.replace("'old'", "\"new\""));
        assert_eq!(saying(text, &json!({ "other": {} })).unwrap(), "# Mine\n[other]\n# Why\n");
        assert_eq!(with_ours("servers = { x = 1 }", entry), None);
        for text in ["s = { hive = 1, x = { y = 2 } } # mine", "s = { x = { y = 2 }, hive = 1 } # mine"] {
            assert_eq!(
                saying(text, &json!({ "s": { "x": { "y": 2 } } })).unwrap(),
                "s = { x = { y = 2 } } # mine"
            );
        }
    }
}
