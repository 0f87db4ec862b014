//! Renames a property in one note or base.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::bases::{BasePart, STRING_LITERAL, edit_literals};
use super::properties::scalar;
use super::tag_renaming::split_at_arrow;
use crate::error::{Error, Result};
use crate::markdown::parse::inline_fields::{fields_in, parse_key};
use crate::markdown::parse::outline::{Outline, Syntax};
use crate::text::{fold_name, lines};

/// The names that mean something else in an expression, so that a property with one needs `note.` before it.
const KEYWORDS: [&str; 13] = [
    "file", "note", "formula", "this", "value", "values", "index", "acc", "true", "false", "null", "and",
    "or",
];

/// Matches the source before a name that refers to a property, such as `note.`.
static BEFORE_PROPERTY_MEMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\b(?:note|this|properties)|\basFile\(\))\.$").expect("a valid pattern"));
/// Matches the source before a string literal that names a property, such as `hasProperty(`.
static BEFORE_PROPERTY_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:(?:note|this|properties)\[|hasProperty\((?:[\w.]+,)?)\s*$").expect("a valid pattern")
});
/// Matches a string literal, a regex literal before `.matches` or a name.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(r"{}|/(?:[^/\\\s]|\\.)+/[a-z]*\.matches|(?<name>\w+)", STRING_LITERAL.as_str());
    Regex::new(&pattern).expect("a valid pattern")
});

/// A property's old and new names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PropertyRename {
    /// The name to replace, which matches in any case.
    pub old: String,
    /// The replacement, which is written exactly as given.
    pub new: String,
}

impl PropertyRename {
    /// Parses `old -> new`. Fails if a name is missing, the old one is Obsidian's own, or the new one could not be
    /// written everywhere.
    pub fn parse(typed: &str) -> Result<Self> {
        let Some((old, new)) = split_at_arrow(typed) else {
            return Err(Error::refused("`rename_property` needs two names.", "Write it as \"old -> new\"."));
        };
        if ["tags", "aliases"].contains(&fold_name(old).as_str()) && fold_name(old) != fold_name(new) {
            return Err(Error::refused(
                format!("Obsidian knows a note's {old} by that name only, so a rename would lose them."),
                "Leave the property as it is.",
            ));
        }
        if parse_key(new) != Some(new) || new.contains(|c: char| c.is_whitespace() && c != ' ') {
            return Err(Error::refused(
                format!("'{}' cannot be a property's new name.", lines::shorten(&lines::one_line(new), 80)),
                "Use up to 80 letters, digits, spaces, _ and -.",
            ));
        }
        Ok(Self { old: old.to_owned(), new: new.to_owned() })
    }

    /// Whether `name` is the old name.
    pub fn is_old(&self, name: &str) -> bool {
        fold_name(name.trim()) == fold_name(&self.old)
    }

    /// Renames the property in the frontmatter of the note `text`, and in its Dataview fields. Returns the new text and
    /// the number of edits, or `None` if the frontmatter would have the new name twice.
    pub fn apply(&self, text: &str) -> Option<(String, usize)> {
        let Syntax { frontmatter, outline } = Syntax::parse(text);
        let mut edits = Vec::new();
        let mut new_name_count = 0;
        for entry in &frontmatter.entries {
            if self.is_old(&entry.key) && entry.key != self.new {
                let start = frontmatter.yaml.start;
                edits.push((start + entry.key_span.start..start + entry.key_span.end, scalar(&self.new)));
            }
            if self.is_old(&entry.key) || fold_name(&entry.key) == fold_name(&self.new) {
                new_name_count += 1;
            }
        }
        if !edits.is_empty() && new_name_count > 1 {
            return None;
        }
        let field_keys = self.field_keys(text, frontmatter.body_start, &outline);
        edits.extend(field_keys.into_iter().map(|range| (range, self.new.clone())));
        let count = edits.len();
        Some((lines::splice_all(text, edits), count))
    }

    /// The range of each old name that is the key of a Dataview field in `text`, from `body_start` on. The fields of a
    /// task belong to that task, and not to the note.
    fn field_keys(&self, text: &str, body_start: usize, outline: &Outline) -> Vec<Range<usize>> {
        static TASK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^[\s>]*(?:[-*+]|[0-9]+[.)])\s+\[.\] ").expect("a valid pattern"));
        let mut ranges = Vec::new();
        for line in lines::of(text).filter(|line| line.start >= body_start && !TASK.is_match(line.text)) {
            for field in fields_in(line.text) {
                if self.is_old(field.key)
                    && field.key != self.new
                    && !outline.is_opaque(line.start + field.at)
                    && let Some(start) = line.text[..field.at].rfind(field.key)
                {
                    ranges.push(line.start + start..line.start + start + field.key.len());
                }
            }
        }
        ranges
    }

    /// Renames the property in `text`, which is this `part` of a base.
    pub fn apply_in_base(&self, part: BasePart, text: &str) -> String {
        match part {
            BasePart::Expression => edit_literals(&self.rename_identifiers(text), |before, literal| {
                let names_property = self.is_old(literal) && BEFORE_PROPERTY_LITERAL.is_match(before);
                if names_property { Some(self.new.clone()) } else { None }
            }),
            BasePart::PropertyId if self.is_old(text) => self.new.clone(),
            BasePart::PropertyId if text.strip_prefix("note.").is_some_and(|name| self.is_old(name)) => {
                format!("note.{}", self.new)
            }
            BasePart::PropertyId | BasePart::Other => text.to_owned(),
        }
    }

    /// `expression` with each `old` and `note.old` renamed. A new name that is no identifier goes in brackets.
    fn rename_identifiers(&self, expression: &str) -> String {
        let new = &self.new;
        let is_identifier =
            new.chars().all(|c| c.is_alphanumeric() || c == '_') && !new.starts_with(char::is_numeric);
        let is_keyword = |name: &str| KEYWORDS.contains(&name);
        let mut edits = Vec::new();
        for name in TOKEN.captures_iter(expression).filter_map(|token| token.name("name")) {
            let before = &expression[..name.start()];
            let is_function_or_key = expression[name.end()..].trim_start().starts_with(['(', ':']);
            if !self.is_old(name.as_str()) || is_function_or_key {
                continue;
            }
            if BEFORE_PROPERTY_MEMBER.is_match(before) {
                let member = if is_identifier { format!(".{new}") } else { format!("[\"{new}\"]") };
                edits.push((name.start() - 1..name.end(), member));
            } else if !before.ends_with('.') && !is_keyword(name.as_str()) {
                let is_plain = is_identifier && !is_keyword(new);
                edits.push((name.range(), if is_plain { new.clone() } else { format!("note[\"{new}\"]") }));
            }
        }
        lines::splice_all(expression, edits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_references_to_the_property_change_in_an_expression() {
        let old = r#"Date > date("date") && note.date.year == this.date && formula.date && file.hasProperty("date")"#;
        for (typed, wanted) in [
            (
                "date -> day",
                r#"day > date("date") && note.day.year == this.day && formula.date && file.hasProperty("day")"#,
            ),
            (
                "date -> due on",
                r#"note["due on"] > date("date") && note["due on"].year == this["due on"] && formula.date && file.hasProperty("due on")"#,
            ),
        ] {
            assert_eq!(
                PropertyRename::parse(typed).unwrap().apply_in_base(BasePart::Expression, old),
                wanted
            );
        }
    }

    #[test]
    fn keys_and_fields_are_renamed_and_nothing_else() {
        let rename = PropertyRename::parse("rating -> score").unwrap();
        let old = "---\n\"Rating\": 9 # mine\nx: {rating: 1}\n---\nMy rating [rating:: 8] `rating:: 7`\n- [ ] a [rating:: 6]\n";
        let new = "---\nscore: 9 # mine\nx: {rating: 1}\n---\nMy rating [score:: 8] `rating:: 7`\n- [ ] a [rating:: 6]\n";
        assert_eq!(rename.apply(old), Some((new.to_owned(), 2)));
        assert_eq!(rename.apply("---\nrating: 1\nScore: 2\n---\n"), None);
    }
}
