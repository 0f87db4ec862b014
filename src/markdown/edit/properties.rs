//! Sets and removes properties while the rest of the frontmatter stays as it was typed.

use std::ops::Range;

use crate::error::{Error, Hint, Result};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::yaml::{self, Node, YamlEntry, YamlValue};
use crate::text::lines;

/// The most properties that one call may set and remove.
const MAX_PROPERTIES: usize = 100;
/// The properties that Obsidian treats as lists in every note.
const LIST_PROPERTIES: [&str; 3] = ["tags", "aliases", "cssclasses"];

/// The note `text` with the properties in the YAML `set` added or changed, and the keys in `remove` deleted. Fails if
/// `set` or the note's frontmatter is invalid, or the edit would affect anything else.
pub fn edit(text: &str, set: &str, remove: &[String]) -> Result<String> {
    let new_entries = parse_new_entries(set, remove.len())?;
    let original = Frontmatter::parse(text);
    if let Some(problem) = &original.problem {
        let cause =
            format!("The note's frontmatter is not valid at line {}: {}.", problem.line, problem.cause);
        return Err(Error::refused(cause, Hint::RepairFrontmatterFirst));
    }
    // Each edit is made to the text and to `expected`, so that the result can be verified by parsing it again.
    let mut expected = original.entries.clone();
    let mut edited = text.to_owned();
    for key in remove {
        let frontmatter = Frontmatter::parse(&edited);
        if let Some(entry) = frontmatter.get(key) {
            expected.retain(|kept| kept.key != entry.key);
            edited = lines::splice(&edited, entry_lines(&edited, &frontmatter, entry), "");
        }
    }
    for mut entry in new_entries {
        let frontmatter = Frontmatter::parse(&edited);
        let existing = frontmatter.get(&entry.key);
        if let Some(existing) = existing {
            // An existing key keeps the case that it has in the note.
            entry.key = existing.key.clone();
        }
        if existing.is_some_and(|old| is_list(&old.node)) || LIST_PROPERTIES.contains(&entry.key.as_str()) {
            unwrap_json_list(&mut entry.node);
        }
        edited = set_entry(&edited, &frontmatter, &entry);
        match expected.iter_mut().find(|old| old.key == entry.key) {
            Some(old) => *old = entry,
            None => expected.push(entry),
        }
    }
    let result = Frontmatter::parse(&edited);
    let same_body = edited[result.body_start..] == text[original.body_start..];
    if result.problem.is_some() || result.entries != expected || !same_body {
        let cause = "These properties cannot be edited without changing the meaning of \
         others (YAML anchors or flow style).";
        return Err(Error::refused(cause, Hint::EditAsText));
    }
    Ok(edited)
}

/// Parses and validates `set`, the caller's YAML of properties to set, which may have `---` fences. The `removal_count`
/// of the same call counts towards [`MAX_PROPERTIES`].
fn parse_new_entries(set: &str, removal_count: usize) -> Result<Vec<YamlEntry>> {
    let set = set.trim().strip_prefix("---\n").map_or(set, |fenced| fenced.trim_end_matches("---"));
    let mut entries = yaml::parse(set).map_err(|problem| {
        let cause =
            format!("`set_properties` is not valid YAML at line {}: {}.", problem.line, problem.cause);
        Error::refused(cause, "Write `key: value` lines, and quote a value that holds `: ` or ` #`.")
    })?;
    if yaml::has_trailing_comment(set) {
        return Err(Error::refused(
            "In `set_properties`, ` #` starts a YAML comment, so the rest of its line would be lost.",
            "Quote the value; write tags as `tags: [a, b]`.",
        ));
    }
    if entries.len() + removal_count > MAX_PROPERTIES {
        return Err(Error::refused(
            "There are more properties than the limit of 100 a call.",
            "Send them in several calls.",
        ));
    }
    for entry in &mut entries {
        quote_links(&mut entry.node, set);
    }
    Ok(entries)
}

/// `text` as a YAML string, quoted only if it has to be.
pub fn scalar(text: &str) -> String {
    // `looks_typed` catches words like `true` and `null`, which YAML would not read as strings.
    let is_plain = text.starts_with(char::is_alphabetic) && !text.ends_with(' ') && !yaml::looks_typed(text);
    if is_plain && text.chars().all(|c| c.is_alphanumeric() || " -_./()+'?!".contains(c)) {
        text.to_owned()
    } else {
        double_quoted(text)
    }
}

/// `text` as a YAML string in single quotes.
pub(super) fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// `text` as a double-quoted YAML string, with quotes, backslashes and control characters escaped.
fn double_quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        _ if c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') =>
        {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn is_list(node: &Node) -> bool {
    matches!(node.value, YamlValue::List(_))
}

/// If `node` is a string that holds a JSON array of scalars, turns it into that list. Some clients send lists that way.
fn unwrap_json_list(node: &mut Node) {
    let YamlValue::Text(text) = &node.value else { return };
    let Ok(items) = serde_json::from_str::<Vec<serde_json::Value>>(text) else { return };
    // `[[2024]]` is a link, though it is JSON too.
    if items.iter().any(|item| item.is_array() || item.is_object()) {
        return;
    }
    let to_node = |json: serde_json::Value| {
        let value = match json.as_str() {
            Some(text) => YamlValue::Text(text.to_owned()),
            None => YamlValue::Bare(json.to_string()),
        };
        Node { value, span: node.span.clone() }
    };
    node.value = YamlValue::List(items.into_iter().map(to_node).collect());
}

/// Turns each unquoted `[[link]]` in `node`, which was parsed from the YAML `source`, into a string. Obsidian needs
/// quotes around a link in a property, and models leave them out.
fn quote_links(node: &mut Node, source: &str) {
    if let Some(inner) = node.unquoted_link(source) {
        node.value = YamlValue::Text(format!("[[{inner}]]"));
    } else if let YamlValue::List(items) = &mut node.value {
        for item in items {
            quote_links(item, source);
        }
    }
}

/// The range of the whole lines that the property `entry` occupies in the note `text`.
fn entry_lines(text: &str, frontmatter: &Frontmatter, entry: &YamlEntry) -> Range<usize> {
    let end_in_yaml = if is_omitted(&entry.node) {
        entry.key_span.end
    } else {
        entry.node.span.end.max(entry.key_span.end)
    };
    let start = frontmatter.yaml.start + entry.key_span.start;
    let end = start + text[start..frontmatter.yaml.start + end_in_yaml].trim_end().len();
    lines::around(text, start).start..lines::starting_at(text, end).end
}

/// Whether `node` is the missing value of a bare `key:`.
fn is_omitted(node: &Node) -> bool {
    node.value == YamlValue::Bare(String::new())
}

/// The note `text` with the property `entry` added, or its existing value replaced.
fn set_entry(text: &str, frontmatter: &Frontmatter, entry: &YamlEntry) -> String {
    let Some(old) = frontmatter.get(&entry.key) else { return add_entry(text, frontmatter, entry) };
    if old.node == entry.node {
        return text.to_owned();
    }
    if let Some(range) = inline_value_range(text, frontmatter, old) {
        let old_source = &text[range.clone()];
        // A scalar fits on the key's line. A list or a map stays there only if the old value was in flow style too.
        let fits_inline = old_source.starts_with(['[', '{']) || entry.node.text().is_some();
        let is_block_scalar = old_source.starts_with(['|', '>']);
        if fits_inline && !is_block_scalar {
            return lines::splice(text, range, &render_inline(&entry.node, old_source));
        }
    }
    replace_value_lines(text, frontmatter, old, &entry.node)
}

/// The note `text` with `entry` added as its last property. Creates the frontmatter if there is none.
fn add_entry(text: &str, frontmatter: &Frontmatter, entry: &YamlEntry) -> String {
    let indent = frontmatter.entries.first().map_or("", |first| key_indent(text, frontmatter, first));
    let value = render_value(&entry.node, &format!("{indent}  "), "");
    let added = format!("{indent}{}:{value}\n", scalar(&entry.key));
    let added = if frontmatter.exists() { added } else { format!("---\n{added}---\n") };
    let yaml_end = frontmatter.yaml.end;
    lines::splice(text, yaml_end..yaml_end, &lines::with_ending(&added, lines::dominant_ending(text)))
}

/// The text before the key of `entry` on its line of the note `text`.
fn key_indent<'a>(text: &'a str, frontmatter: &Frontmatter, entry: &YamlEntry) -> &'a str {
    let key_start = frontmatter.yaml.start + entry.key_span.start;
    &text[lines::around(text, key_start).start..key_start]
}

/// The range of the value of `entry` in the note `text`, if it has one that lies entirely on its key's line.
fn inline_value_range(text: &str, frontmatter: &Frontmatter, entry: &YamlEntry) -> Option<Range<usize>> {
    let yaml_start = frontmatter.yaml.start;
    let value = yaml_start + entry.node.span.start..yaml_start + entry.node.span.end;
    let after_key = lines::starting_at(text, yaml_start + entry.key_span.end);
    let is_inline = !is_omitted(&entry.node)
        && entry_lines(text, frontmatter, entry).end == after_key.end
        && !value.is_empty()
        && value.end <= after_key.start + after_key.text.len();
    is_inline.then_some(value)
}

/// Renders `node` on one line to replace the value `old_source`. A string keeps the old value's kind of quotes.
fn render_inline(node: &Node, old_source: &str) -> String {
    match &node.value {
        YamlValue::Text(new) if old_source.starts_with('"') => double_quoted(new),
        YamlValue::Text(new) if old_source.starts_with('\'') && !new.contains(char::is_control) => {
            single_quoted(new)
        }
        YamlValue::Bare(new) if !new.contains('\n') => new.clone(),
        _ => flow_style(node),
    }
}

/// The note `text` with everything after the key of `old` rewritten for the value `new`. Keeps the old value's comments
/// and the indentation of its list items.
fn replace_value_lines(text: &str, frontmatter: &Frontmatter, old: &YamlEntry, new: &Node) -> String {
    let after_key = lines::starting_at(text, frontmatter.yaml.start + old.key_span.end);
    let replaced = after_key.start..entry_lines(text, frontmatter, old).end;

    // A comment on the key's line stays there.
    let rest_of_key_line = match inline_value_range(text, frontmatter, old) {
        Some(value) => &text[value.end..after_key.start + after_key.text.len()],
        None => after_key.text.trim_start().trim_start_matches(':'),
    };
    let key_line_comment = if rest_of_key_line.trim_start().starts_with('#') { rest_of_key_line } else { "" };

    // New items get the indentation of the old ones, or else two spaces more than the key.
    let next_line = lines::starting_at(text, after_key.end).text;
    let was_block_list = next_line.trim_start().starts_with("- ") && replaced.end > after_key.end;
    let item_indent = if was_block_list {
        next_line[..next_line.len() - next_line.trim_start().len()].to_owned()
    } else {
        format!("{}  ", key_indent(text, frontmatter, old))
    };

    let mut comments = ValueComments::collect(text, frontmatter, old, replaced.clone(), key_line_comment);
    let mut rewritten = String::from(":");
    match &new.value {
        YamlValue::List(items) if !items.is_empty() => {
            rewritten += key_line_comment;
            for item in items {
                let (above, beside) = comments.take_for_item(item);
                rewritten.extend(above.iter().map(|comment| format!("\n{item_indent}{comment}")));
                rewritten += &format!("\n{item_indent}- {}{beside}", flow_style(item));
            }
        }
        _ => rewritten += &render_value(new, &item_indent, key_line_comment),
    }
    rewritten.extend(comments.into_remaining().map(|comment| format!("\n{item_indent}{comment}")));
    lines::splice(text, replaced, &lines::with_ending(&(rewritten + "\n"), lines::dominant_ending(text)))
}

/// The comments inside a value that is being replaced. Each stays with its list item, or else moves to the end.
struct ValueComments<'a>(Vec<ValueComment<'a>>);

struct ValueComment<'a> {
    /// The comment, with the spaces before it.
    text: &'a str,
    /// The list item that the comment is beside or above.
    item: Option<&'a Node>,
    /// Whether the comment follows its item on the same line.
    is_beside: bool,
}

impl<'a> ValueComments<'a> {
    /// Collects the comments in `range` of the note `text`, and attaches each to the item of `old` that it is beside or
    /// above, if any. If `key_line_comment` is not empty, the first line is skipped, since that comment stays where it
    /// is.
    fn collect(
        text: &'a str,
        frontmatter: &Frontmatter,
        old: &'a YamlEntry,
        range: Range<usize>,
        key_line_comment: &str,
    ) -> Self {
        let yaml_start = frontmatter.yaml.start;
        let items = old.node.items();
        let search_start =
            if key_line_comment.is_empty() { range.start } else { lines::starting_at(text, range.start).end };
        let mut comments = Vec::new();
        for at in yaml::comment_starts(&text[frontmatter.yaml.clone()]).into_iter().map(|at| yaml_start + at)
        {
            if !(search_start..range.end).contains(&at) {
                continue;
            }
            let line = lines::around(text, at);
            let before = text[line.start..at].trim_end();
            let next_item = items.partition_point(|item| yaml_start + item.span.start < at);
            let is_beside = !before.is_empty() && next_item > 0;
            let item = items.get(if is_beside { next_item - 1 } else { next_item });
            comments.push(ValueComment { text: &line.text[before.len()..], item, is_beside });
        }
        Self(comments)
    }

    /// Removes the comments attached to an old item that equals `item`. Returns the comments to put above the item, and
    /// the comment to put beside it, which is empty if there is none.
    fn take_for_item(&mut self, item: &Node) -> (Vec<&'a str>, &'a str) {
        let mut above = Vec::new();
        let mut beside = "";
        for comment in self.0.extract_if(.., |comment| comment.item == Some(item)) {
            if comment.is_beside && beside.is_empty() {
                beside = comment.text;
            } else {
                above.push(comment.text.trim_start());
            }
        }
        (above, beside)
    }

    /// The comments that no new item has taken.
    fn into_remaining(self) -> impl Iterator<Item = &'a str> {
        self.0.into_iter().map(|comment| comment.text.trim_start())
    }
}

/// Renders the text after a key's colon as Obsidian does: a list with one item per line at `item_indent`, and any other
/// value on the key's line. `comment` ends the key's line.
fn render_value(node: &Node, item_indent: &str, comment: &str) -> String {
    match &node.value {
        YamlValue::List(items) if !items.is_empty() => {
            let mut text = comment.to_owned();
            for item in items {
                text += &format!("\n{item_indent}- {}", flow_style(item));
            }
            text
        }
        YamlValue::Bare(text) if text.is_empty() => comment.to_owned(),
        YamlValue::Bare(text) if !text.contains('\n') => format!(" {text}{comment}"),
        _ => format!(" {}{comment}", flow_style(node)),
    }
}

/// Renders `node` as YAML on one line, with `[…]` for a list and `{…}` for a map.
fn flow_style(node: &Node) -> String {
    match &node.value {
        YamlValue::Text(text) => scalar(text),
        YamlValue::Bare(text) => text.clone(),
        YamlValue::List(items) => {
            format!("[{}]", items.iter().map(flow_style).collect::<Vec<_>>().join(", "))
        }
        YamlValue::Map(entries) => {
            let pairs: Vec<_> = entries
                .iter()
                .map(|entry| format!("{}: {}", scalar(&entry.key), flow_style(&entry.node)))
                .collect();
            format!("{{{}}}", pairs.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn check(before: &str, set: &str, after: &str) {
        assert_eq!(
            edit(&format!("---\n{before}---\nBody"), set, &[]).unwrap(),
            format!("---\n{after}---\nBody")
        );
    }

    #[test]
    fn a_value_keeps_its_quotes_comment_and_list_style() {
        check("a: 'x'  # why\nb: 2026-03-16\n", "a: it's", "a: 'it''s'  # why\nb: 2026-03-16\n");
        check("t: [a] # c\n", r#"{"t": ["a", "b, c"]}"#, "t: [a, \"b, c\"] # c\n");
        check("t: # c\n- a\n# next\nz: 1\n", "t: [b, 2]", "t: # c\n- b\n- 2\n# next\nz: 1\n");
        check("d: |\n  one\n  two\n\nz:\n", "d: short\nz: true", "d: short\n\nz: true\n");
        check("Status: x\n", "status: \"1.10\"\nsee: [[A note]]", "Status: \"1.10\"\nsee: \"[[A note]]\"\n");
    }

    #[test]
    fn a_list_that_changes_keeps_its_comments() {
        let list = "t: # key\n  # first\n  - a  # why a\n  # - off\n  - b # why b\nz: 1\n";
        check(list, "t: [c, a]", "t: # key\n  - c\n  # first\n  - a  # why a\n  # - off\n  # why b\nz: 1\n");
        check(list, "t: one", "t: one # key\n  # first\n  # why a\n  # - off\n  # why b\nz: 1\n");
        check("t: [\n  a, # why a\n  \"#b\"\n  ]\n", "t: [a, c]", "t:\n  - a # why a\n  - c\n");
    }

    #[test]
    fn a_note_without_frontmatter_gets_some() {
        assert_eq!(edit("Body\r\n", "a: 1", &[]).unwrap(), "---\r\na: 1\r\n---\r\nBody\r\n");
    }

    #[test]
    fn a_change_that_reaches_another_key_through_an_alias_is_refused() {
        assert!(edit("---\na: &x 1\nb: *x\n---\n", "a: 2", &[]).unwrap_err().cause.contains("meaning"));
    }

    #[test]
    fn a_value_that_yaml_would_cut_at_a_hash_is_refused() {
        assert!(edit("", "title: Fix issue #12", &[]).unwrap_err().cause.contains("comment"));
        check("a: 1\n", "# why\ntitle: \"Fix #12\"", "a: 1\ntitle: \"Fix #12\"\n");
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]
        #[test]
        fn a_property_edit_changes_no_byte_outside_its_entry(
            values in prop::collection::vec(prop::sample::select(vec![
                " é日", " 'a: b' # c", " \"x --- y\"", " 2026-03-16", " [a, b]", "\n  - a\n  - b", "\n- a", " |\n  l1\n  l2", " >-\n  f", "", "\n  k: v", " a\n  b",
            ]), 3),
            new in "\\PC{0,12}|[\n\t:#'\"\\[\\], -]{1,4}",
            ending in prop::sample::select(vec!["\n", "\r\n"]),
            removing: bool,
        ) {
            let before = lines::with_ending(&format!("---\none:{}\n# above\n", values[0]), ending);
            let after = lines::with_ending(&format!("# below\nthree:{}\n---\nBody  \n", values[2]), ending);
            let text = format!("{before}{}{after}", lines::with_ending(&format!("two:{}\n", values[1]), ending));
            if removing {
                prop_assert_eq!(edit(&text, "", &["two".to_owned()]).unwrap(), format!("{before}{after}"));
            } else {
                let edited = edit(&text, &format!("two: {}", double_quoted(&new)), &[]).unwrap();
                prop_assert!(edited.starts_with(&before) && edited.ends_with(&after));
                prop_assert_eq!(Frontmatter::parse(&edited).get("two").and_then(|entry| entry.node.text()).map(str::to_owned), Some(new));
            }
        }
    }
}
