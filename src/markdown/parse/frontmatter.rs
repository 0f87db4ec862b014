//! Finds a note's frontmatter and parses it.

use std::ops::Range;

use super::yaml::{self, YamlEntry, YamlError};
use crate::text::lines;

/// The block of properties at the top of a note.
#[derive(Debug)]
pub struct Frontmatter {
    /// The range of the YAML between the fences. The spans in `entries` are relative to its start.
    pub yaml: Range<usize>,
    /// Where the body starts; 0 when the note has no frontmatter.
    pub body_start: usize,
    /// The properties; empty when there is a problem.
    pub entries: Vec<YamlEntry>,
    /// Why the properties cannot be parsed. Its line number counts from the top of the note.
    pub problem: Option<YamlError>,
}

impl Frontmatter {
    /// Finds and parses the frontmatter of the note `text`. Missing frontmatter gives an empty value, and broken
    /// frontmatter sets `problem`.
    pub fn parse(text: &str) -> Self {
        let absent = |problem| Self { yaml: 0..0, body_start: 0, entries: Vec::new(), problem };
        let mut remaining_lines = lines::of(text).skip_while(|line| line.text.trim().is_empty());
        let Some(open) = remaining_lines.next().filter(|line| line.text.trim_end() == "---") else {
            return absent(None);
        };
        let Some(close) = remaining_lines.find(|line| matches!(line.text.trim_end(), "---" | "...")) else {
            // A `---` that is never closed is a horizontal rule, unless a property follows it.
            if !looks_like_property(lines::starting_at(text, open.end).text) {
                return absent(None);
            }
            return absent(Some(YamlError { line: 1, cause: "its closing `---` is missing".to_owned() }));
        };
        let yaml = open.end..close.start;
        let body_start = close.end;
        let starts_on_first_line = open.start == 0;
        match yaml::parse(&text[yaml.clone()]) {
            Ok(entries) if starts_on_first_line || !entries.is_empty() => {
                Self { yaml, body_start, entries, problem: None }
            }
            Err(YamlError { line, cause }) if starts_on_first_line => {
                let problem = Some(YamlError { line: line + 1, cause });
                Self { yaml, body_start, entries: Vec::new(), problem }
            }
            // After blank lines, a `---` without valid properties is a horizontal rule.
            _ => absent(None),
        }
    }

    /// The frontmatter of the note `text`, if it has some that does not parse. Frontmatter that is never closed is taken
    /// to end with its paragraph.
    pub fn invalid_text(text: &str) -> Option<&str> {
        if !text.starts_with("---") {
            return None;
        }
        let frontmatter = Self::parse(text);
        frontmatter.problem.as_ref()?;
        if frontmatter.exists() { Some(&text[frontmatter.yaml]) } else { text.split("\n\n").next() }
    }

    /// Whether the note has a frontmatter block, valid or not.
    pub fn exists(&self) -> bool {
        self.body_start > 0
    }

    /// Whether `text` starts with real frontmatter, valid or not. A block of nothing but YAML comments does not count,
    /// since it is a horizontal rule followed by a heading.
    pub fn is_at_start_of(text: &str) -> bool {
        let frontmatter = Self::parse(text);
        frontmatter.exists()
            && (!frontmatter.entries.is_empty()
                || frontmatter.problem.is_some()
                || text[frontmatter.yaml].trim().is_empty())
    }

    /// The entry for `key`. An exact match is preferred, and otherwise case is ignored.
    pub fn get(&self, key: &str) -> Option<&YamlEntry> {
        let exact = self.entries.iter().find(|entry| entry.key == key);
        exact.or_else(|| self.entries.iter().find(|entry| entry.key.eq_ignore_ascii_case(key)))
    }

    /// The trimmed scalars of the property `key`, whether it holds one scalar or a list.
    pub fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.get(key).into_iter().flat_map(|entry| entry.node.texts())
    }

    /// The non-empty values of the property `key` in the note `text`. An unquoted `[[link]]` counts as one value,
    /// though YAML reads it as a nested list.
    pub fn values(&self, text: &str, key: &str) -> Vec<String> {
        let Some(YamlEntry { node, .. }) = self.get(key) else { return Vec::new() };
        let yaml = &text[self.yaml.clone()];
        let items =
            if node.unquoted_link(yaml).is_some() { std::slice::from_ref(node) } else { node.items() };
        let mut values = Vec::new();
        for item in items {
            values.push(match item.unquoted_link(yaml) {
                Some(link) => format!("[[{link}]]"),
                None => item.text().unwrap_or_default().trim().to_owned(),
            });
        }
        values.retain(|value| !value.is_empty());
        values
    }

    /// Each property's key, and the range of the key and its value in the note.
    pub fn spans(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.entries.iter().map(|entry| {
            let start = self.yaml.start + entry.key_span.start;
            let end = self.yaml.start + entry.node.span.end.max(entry.key_span.end);
            (entry.key.as_str(), start..end)
        })
    }
}

/// Whether `line` has the form `key: value` with a simple key.
fn looks_like_property(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(key, _)| key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(text: &str) -> String {
        Frontmatter::parse(text).problem.map(|problem| problem.cause).unwrap_or_default()
    }

    #[test]
    fn fences_are_found_however_the_file_was_saved() {
        for text in [
            "---\nid: a --- b\n---\nbody",
            "--- \r\nid: a --- b\r\n---\t\r\nbody",
            "\n---\rid: a --- b\r...\rbody",
        ] {
            let frontmatter = Frontmatter::parse(text);
            assert_eq!(frontmatter.texts("id").collect::<Vec<_>>(), ["a --- b"], "{text:?}");
            assert_eq!(&text[frontmatter.body_start..], "body");
        }
    }

    #[test]
    fn rules_in_the_body_are_not_frontmatter() {
        for text in ["text\n---\na: b\n---\n", "\n---\nprose\n---\n", "---\nA rule, then prose.\n"] {
            let frontmatter = Frontmatter::parse(text);
            assert!(!frontmatter.exists() && frontmatter.problem.is_none(), "{text:?}");
        }
    }

    #[test]
    fn runaway_yaml_is_refused_by_its_limit() {
        let bomb: String = (1..30).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
        assert!(cause(&format!("---\nk0: &a0 x\n{bomb}---\n")).contains("64 KB"));
        assert!(
            cause(&format!("---\na: {}{}\n---\n", "[".repeat(70), "]".repeat(70))).contains("limit of 64")
        );
        assert!(cause("---\na: 1\na: 2\n---\n").contains("twice"));
        assert!(cause("---\nid: x\nbody").contains("closing"));
    }
}
