//! Sets and removes properties while the rest of the frontmatter stays as it was typed.

use std::ops::Range;

use crate::error::{Error, Hint, Result};
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::yaml::{self, Node, YamlEntry, YamlValue};
use crate::text::lines;

const MAX_PROPERTIES: usize = 100;
/// To Obsidian these are lists in every note.
const LISTS: [&str; 3] = ["tags", "aliases", "cssclasses"];

/// `text` with the properties in the YAML `set` added or changed, and those in `remove` gone.
pub fn edit(text: &str, set: &str, remove: &[String]) -> Result<String> {
    let set = set.trim().strip_prefix("---\n").map_or(set, |fenced| fenced.trim_end_matches("---"));
    let mut wanted = yaml::parse(set).map_err(|problem| {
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
    if wanted.len() + remove.len() > MAX_PROPERTIES {
        return Err(Error::refused(
            "There are more properties than the limit of 100 a call.",
            "Send them in several calls.",
        ));
    }
    for entry in &mut wanted {
        quote_links(&mut entry.node, set);
    }
    let original = Frontmatter::of(text);
    if let Some(problem) = &original.problem {
        let cause =
            format!("The note's frontmatter is not valid at line {}: {}.", problem.line, problem.cause);
        return Err(Error::refused(cause, Hint::MendFrontmatterFirst));
    }
    let mut expected = original.entries.clone();
    let mut edited = text.to_owned();
    for key in remove {
        let frontmatter = Frontmatter::of(&edited);
        if let Some(entry) = frontmatter.get(key) {
            expected.retain(|kept| kept.key != entry.key);
            edited = lines::splice(&edited, lines_of(&edited, &frontmatter, entry), "");
        }
    }
    for mut entry in wanted {
        let frontmatter = Frontmatter::of(&edited);
        entry.key = frontmatter.get(&entry.key).map_or(entry.key.clone(), |old| old.key.clone());
        if frontmatter.get(&entry.key).is_some_and(|old| is_list(&old.node))
            || LISTS.contains(&entry.key.as_str())
        {
            unwrap_json_list(&mut entry.node);
        }
        edited = put(&edited, &frontmatter, &entry);
        match expected.iter_mut().find(|old| old.key == entry.key) {
            Some(old) => *old = entry,
            None => expected.push(entry),
        }
    }
    let result = Frontmatter::of(&edited);
    let same_body = edited[result.body_start..] == text[original.body_start..];
    if result.problem.is_some() || result.entries != expected || !same_body {
        let cause = "These properties cannot be edited without changing the meaning of \
         others (YAML anchors or flow style).";
        return Err(Error::refused(cause, Hint::EditAsText));
    }
    Ok(edited)
}

/// `text` as a YAML string, quoted only if it has to be.
pub fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic) && !text.ends_with(' ') && !yaml::looks_typed(text);
    if is_plain && text.chars().all(|c| c.is_alphanumeric() || " -_./()+'?!".contains(c)) {
        text.to_owned()
    } else {
        double_quoted(text)
    }
}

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

/// Some clients send a list as a string of JSON.
fn unwrap_json_list(node: &mut Node) {
    let YamlValue::Text(text) = &node.value else { return };
    let Ok(items) = serde_json::from_str::<Vec<serde_json::Value>>(text) else { return };
    // `[[2024]]` is a link, though it is JSON too.
    if items.iter().any(|item| item.is_array() || item.is_object()) {
        return;
    }
    let item = |json: serde_json::Value| {
        let value = json
            .as_str()
            .map_or_else(|| YamlValue::Bare(json.to_string()), |text| YamlValue::Text(text.to_owned()));
        Node { value, span: node.span.clone() }
    };
    node.value = YamlValue::List(items.into_iter().map(item).collect());
}

/// Obsidian needs quotes around a link in a property, and models leave them out.
fn quote_links(node: &mut Node, source: &str) {
    if let Some(inner) = node.unquoted_link(source) {
        node.value = YamlValue::Text(format!("[[{inner}]]"));
    } else if let YamlValue::List(items) = &mut node.value {
        for item in items {
            quote_links(item, source);
        }
    }
}

/// The whole lines that an entry stands on.
fn lines_of(text: &str, frontmatter: &Frontmatter, entry: &YamlEntry) -> Range<usize> {
    let start = frontmatter.yaml.start + entry.key_span.start;
    let end = frontmatter.yaml.start
        + if is_omitted(&entry.node) {
            entry.key_span.end
        } else {
            entry.node.span.end.max(entry.key_span.end)
        };
    lines::around(text, start).start..lines::starting_at(text, start + text[start..end].trim_end().len()).end
}

fn is_omitted(node: &Node) -> bool {
    node.value == YamlValue::Bare(String::new())
}

fn put(text: &str, frontmatter: &Frontmatter, entry: &YamlEntry) -> String {
    let ending = lines::ending_of(text);
    let base = frontmatter.yaml.start;
    let indent_of = |entry: &YamlEntry| {
        &text[lines::around(text, base + entry.key_span.start).start..base + entry.key_span.start]
    };
    let Some(old) = frontmatter.get(&entry.key) else {
        let indent = frontmatter.entries.first().map_or("", indent_of);
        let added = format!(
            "{indent}{}:{}\n",
            scalar(&entry.key),
            after_colon(&entry.node, &format!("{indent}  "), "")
        );
        let added = if frontmatter.exists() { added } else { format!("---\n{added}---\n") };
        return lines::splice(
            text,
            frontmatter.yaml.end..frontmatter.yaml.end,
            &lines::with_ending(&added, ending),
        );
    };
    if old.node == entry.node {
        return text.to_owned();
    }
    let whole = lines_of(text, frontmatter, old);
    let value = base + old.node.span.start..base + old.node.span.end;
    let key_line = lines::starting_at(text, base + old.key_span.end);
    let key_line_end = key_line.start + key_line.text.len();
    let on_key_line = !is_omitted(&old.node)
        && whole.end == key_line.end
        && value.start < value.end
        && value.end <= key_line_end;
    let source = if on_key_line { &text[value.clone()] } else { "" };
    if on_key_line
        && (source.starts_with(['[', '{']) || entry.node.text().is_some())
        && !source.starts_with(['|', '>'])
    {
        let spelt = match &entry.node.value {
            YamlValue::Text(new) if source.starts_with('"') => double_quoted(new),
            YamlValue::Text(new) if source.starts_with('\'') && !new.contains(char::is_control) => {
                format!("'{}'", new.replace('\'', "''"))
            }
            YamlValue::Bare(new) if !new.contains('\n') => new.clone(),
            _ => flow(&entry.node),
        };
        return lines::splice(text, value, &spelt);
    }
    let after_value = if on_key_line {
        &text[value.end..key_line_end]
    } else {
        key_line.text.trim_start().trim_start_matches(':')
    };
    let comment = if after_value.trim_start().starts_with('#') { after_value } else { "" };
    let item_line = lines::starting_at(text, key_line.end).text;
    let item_indent = match item_line.trim_start().starts_with("- ") && whole.end > key_line.end {
        true => item_line[..item_line.len() - item_line.trim_start().len()].to_owned(),
        false => format!("{}  ", indent_of(old)),
    };
    let mut comments = Comments::within(text, frontmatter, old, key_line.start..whole.end, comment);
    let mut rewritten = String::from(":");
    match &entry.node.value {
        YamlValue::List(items) if !items.is_empty() => {
            rewritten += comment;
            for item in items {
                let (above, beside) = comments.take_those_of(item);
                rewritten.extend(above.iter().map(|comment| format!("\n{item_indent}{comment}")));
                rewritten += &format!("\n{item_indent}- {}{beside}", flow(item));
            }
        }
        _ => rewritten += &after_colon(&entry.node, &item_indent, comment),
    }
    rewritten.extend(comments.rest().map(|comment| format!("\n{item_indent}{comment}")));
    lines::splice(text, key_line.start..whole.end, &lines::with_ending(&(rewritten + "\n"), ending))
}

/// The comments inside a value that is being replaced. Each stays with its item, or else at the end.
struct Comments<'a>(Vec<Comment<'a>>);

struct Comment<'a> {
    /// With the spaces before it.
    text: &'a str,
    /// The item that it stands beside or above.
    item: Option<&'a Node>,
    is_beside: bool,
}

impl<'a> Comments<'a> {
    /// Those of `old` in `range`, apart from `on_key_line`, which stays where it is.
    fn within(
        text: &'a str,
        frontmatter: &Frontmatter,
        old: &'a YamlEntry,
        range: Range<usize>,
        on_key_line: &str,
    ) -> Self {
        let (base, items) = (frontmatter.yaml.start, old.node.items());
        let first =
            if on_key_line.is_empty() { range.start } else { lines::starting_at(text, range.start).end };
        let mut comments = Vec::new();
        for at in yaml::comment_starts(&text[frontmatter.yaml.clone()]).into_iter().map(|at| base + at) {
            if !(first..range.end).contains(&at) {
                continue;
            }
            let line = lines::around(text, at);
            let before = text[line.start..at].trim_end();
            let next = items.partition_point(|item| base + item.span.start < at);
            let is_beside = !before.is_empty() && next > 0;
            let item = items.get(if is_beside { next - 1 } else { next });
            comments.push(Comment { text: &line.text[before.len()..], item, is_beside });
        }
        Self(comments)
    }

    /// The comments that stood above an item equal to `item`, and the one that stood beside it.
    fn take_those_of(&mut self, item: &Node) -> (Vec<&'a str>, &'a str) {
        let (mut above, mut beside) = (Vec::new(), "");
        for comment in self.0.extract_if(.., |comment| comment.item == Some(item)) {
            if comment.is_beside && beside.is_empty() {
                beside = comment.text;
            } else {
                above.push(comment.text.trim_start());
            }
        }
        (above, beside)
    }

    fn rest(self) -> impl Iterator<Item = &'a str> {
        self.0.into_iter().map(|comment| comment.text.trim_start())
    }
}

/// A value as Obsidian writes it: a list with an item a line, anything else on the key's line.
fn after_colon(node: &Node, item_indent: &str, comment: &str) -> String {
    match &node.value {
        YamlValue::List(items) if !items.is_empty() => items
            .iter()
            .fold(comment.to_owned(), |text, item| format!("{text}\n{item_indent}- {}", flow(item))),
        YamlValue::Bare(text) if text.is_empty() => comment.to_owned(),
        YamlValue::Bare(text) if !text.contains('\n') => format!(" {text}{comment}"),
        _ => format!(" {}{comment}", flow(node)),
    }
}

fn flow(node: &Node) -> String {
    match &node.value {
        YamlValue::Text(text) => scalar(text),
        YamlValue::Bare(text) => text.clone(),
        YamlValue::List(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        YamlValue::Map(entries) => {
            let pairs: Vec<_> = entries
                .iter()
                .map(|entry| format!("{}: {}", scalar(&entry.key), flow(&entry.node)))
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
                prop_assert_eq!(Frontmatter::of(&edited).get("two").and_then(|entry| entry.node.text()).map(str::to_owned), Some(new));
            }
        }
    }
}
