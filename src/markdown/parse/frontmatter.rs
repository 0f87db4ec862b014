//! Finds a note's frontmatter and parses it.

use std::ops::Range;

use super::yaml::{self, YamlEntry, YamlError};
use crate::text::lines;

/// The block of properties at the top of a note.
#[derive(Debug)]
pub struct Frontmatter {
    /// The YAML between the fences; spans in `entries` count from its start.
    pub yaml: Range<usize>,
    /// Where the body starts; 0 when the note has no frontmatter.
    pub body_start: usize,
    /// The properties; empty when there is a problem.
    pub entries: Vec<YamlEntry>,
    /// Why the properties cannot be read, with a line of the note.
    pub problem: Option<YamlError>,
}

impl Frontmatter {
    /// The frontmatter of `text`, which may be absent or broken.
    pub fn of(text: &str) -> Self {
        let absent = |problem| Self { yaml: 0..0, body_start: 0, entries: Vec::new(), problem };
        let mut rest = lines::of(text).skip_while(|line| line.text.trim().is_empty());
        let Some(open) = rest.next().filter(|line| line.text.trim_end() == "---") else {
            return absent(None);
        };
        let Some(close) = rest.find(|line| matches!(line.text.trim_end(), "---" | "...")) else {
            let key = lines::starting_at(text, open.end).text.split_once(": ").map(|(key, _)| key);
            let meant = key.is_some_and(|key| key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)));
            return absent(
                meant.then(|| YamlError { line: 1, cause: "its closing `---` is missing".to_owned() }),
            );
        };
        let (yaml, body_start) = (open.end..close.start, close.end);
        match yaml::parse(&text[yaml.clone()]) {
            Ok(entries) if open.start == 0 || !entries.is_empty() => {
                Self { yaml, body_start, entries, problem: None }
            }
            Err(YamlError { line, cause }) if open.start == 0 => Self {
                yaml,
                body_start,
                entries: Vec::new(),
                problem: Some(YamlError { line: line + 1, cause }),
            },
            // After blank lines, only real properties tell a fence from a horizontal rule.
            _ => absent(None),
        }
    }

    /// Whether the note has a fenced block at its top, readable or not.
    pub fn exists(&self) -> bool {
        self.body_start > 0
    }

    /// Whether `text` opens with properties, readable or not, rather than with a rule and a heading.
    pub fn is_brought_by(text: &str) -> bool {
        let own = Self::of(text);
        own.exists() && (!own.entries.is_empty() || own.problem.is_some() || text[own.yaml].trim().is_empty())
    }

    /// The value of a property, in whichever case its key was typed.
    pub fn get(&self, key: &str) -> Option<&YamlEntry> {
        let exact = self.entries.iter().find(|entry| entry.key == key);
        exact.or_else(|| self.entries.iter().find(|entry| entry.key.eq_ignore_ascii_case(key)))
    }

    /// The scalars under `key`, whether it holds one or a list.
    pub fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.get(key).into_iter().flat_map(|entry| entry.node.texts())
    }

    /// The values under `key` that are not empty. A `[[link]]` without quotes is one, though YAML reads it as a list.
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

    /// Each property's key and its source text in the note.
    pub fn spans(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let end = |entry: &YamlEntry| entry.node.span.end.max(entry.key_span.end);
        self.entries.iter().map(move |entry| {
            (entry.key.as_str(), self.yaml.start + entry.key_span.start..self.yaml.start + end(entry))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(text: &str) -> String {
        Frontmatter::of(text).problem.map(|problem| problem.cause).unwrap_or_default()
    }

    #[test]
    fn fences_are_found_however_the_file_was_saved() {
        for text in [
            "---\nid: a --- b\n---\nbody",
            "--- \r\nid: a --- b\r\n---\t\r\nbody",
            "\n---\rid: a --- b\r...\rbody",
        ] {
            let frontmatter = Frontmatter::of(text);
            assert_eq!(frontmatter.texts("id").collect::<Vec<_>>(), ["a --- b"], "{text:?}");
            assert_eq!(&text[frontmatter.body_start..], "body");
        }
    }

    #[test]
    fn rules_in_the_body_are_not_frontmatter() {
        for text in ["text\n---\na: b\n---\n", "\n---\nprose\n---\n", "---\nA rule, then prose.\n"] {
            let frontmatter = Frontmatter::of(text);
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
