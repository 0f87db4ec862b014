//! Reads and writes the lines that make a lesson a rule: `**Applies:**`, `**Stops:**` and `**On branch:**`.

use std::fmt::{self, Display};

use crate::markdown::parse::status_words::{field_value, labelled_value};

/// The labels of a rule's lines.
pub const APPLIES: &str = "Applies";
pub(super) const STOPS: &str = "Stops";
pub(super) const ON_BRANCH: &str = "On branch";
/// People also type this label. Were it not read, the rule would stop calls on every branch.
pub(super) const ON_BRANCHES: &str = "On branches";

/// How a lesson that applies to every session is enforced.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Rule {
    /// Whether a stopped call stays stopped when it is sent again.
    pub is_strict: bool,
    /// The patterns of the commands and edits that the rule stops.
    pub stops: Vec<String>,
    /// The branches on which it stops them. Empty for all branches.
    pub branches: Vec<String>,
}

impl Rule {
    /// The rule in a lesson's `lines`, which are outside code and comments. `None` unless the lesson applies `always` or
    /// `strictly`, or has a pattern in backticks.
    pub(super) fn parse(lines: &[&str]) -> Option<Self> {
        let applies = lines.iter().rev().find_map(|line| field_value(line, APPLIES)).unwrap_or_default();
        let applies = applies.to_lowercase();
        let words: Vec<_> =
            applies.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
        let is_strict = matches!(words[..], ["strictly" | "strict", ..] | ["always", "strictly"]);
        let is_declared = is_strict || words.first() == Some(&"always");
        // Without an `Applies` line, bare words after `Stops` are more likely prose than patterns.
        let stops = list_values(lines, STOPS, is_declared);
        if !is_declared && stops.is_empty() {
            return None;
        }
        let branches = [ON_BRANCH, ON_BRANCHES].map(|label| list_values(lines, label, true)).concat();
        Some(Self { is_strict, stops, branches })
    }
}

impl Display for Rule {
    /// Writes the rule's lines, each with a line break.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "**{APPLIES}:** {}", if self.is_strict { "strictly" } else { "always" })?;
        for (label, values) in [(STOPS, &self.stops), (ON_BRANCH, &self.branches)] {
            if !values.is_empty() {
                writeln!(f, "**{label}:** `{}`", values.join("` `"))?;
            }
        }
        Ok(())
    }
}

/// Whether `line` has one of the fields without which a lesson is no rule.
pub fn may_make_rule(line: &str) -> bool {
    field_value(line, APPLIES).is_some() || is_stops_line(line)
}

/// Whether `line` is a `Stops` field, whatever it holds.
pub fn is_stops_line(line: &str) -> bool {
    field_value(line, STOPS).is_some()
}

/// Whether `line` says no more than that its lesson always applies.
pub fn is_plain_applies_line(line: &str) -> bool {
    field_value(line, APPLIES).is_some_and(|value| value.eq_ignore_ascii_case("always"))
}

/// Whether `line` seems meant to make a rule, in any layout: it is like a `Stops` line with a pattern, or says that
/// something always applies.
pub fn looks_like_rule_line(line: &str) -> bool {
    let line = line.trim_start_matches(|c: char| !c.is_alphabetic());
    let starts_with =
        |label, start| labelled_value(line, label).is_some_and(|value| value.starts_with(start));
    starts_with(STOPS, "`")
        || starts_with("Stop", "`")
        || starts_with(APPLIES, "always")
        || starts_with(APPLIES, "strictly")
}

/// The values of each field with `label` in `lines`. They stand on the label's line, or else in a list below it.
fn list_values(lines: &[&str], label: &str, allows_bare_values: bool) -> Vec<String> {
    let mut values = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        match field_value(line, label) {
            Some("") => {
                let following = lines[index + 1..].iter().skip_while(|line| line.trim().is_empty());
                for item in following.map_while(|line| plain_list_item(line)) {
                    values.extend(values_in(item, allows_bare_values));
                }
            }
            Some(text) => {
                let wrapped = lines[index + 1..].iter().take_while(|line| is_only_code_spans(line));
                let text = wrapped.fold(text.to_owned(), |text, line| text + " " + line);
                values.extend(values_in(&text, allows_bare_values));
            }
            None => {}
        }
    }
    values
}

/// Whether `line` has code spans and no words outside them, as the rest of a wrapped list has.
fn is_only_code_spans(line: &str) -> bool {
    line.contains('`') && line.split('`').step_by(2).all(|between| !between.contains(char::is_alphanumeric))
}

/// The text of `line` if it is a list item, and not a field that is written as one.
fn plain_list_item(line: &str) -> Option<&str> {
    let item = line.trim_start().strip_prefix(['-', '*', '+'])?.strip_prefix(char::is_whitespace)?.trim();
    if item.starts_with("**") { None } else { Some(item) }
}

/// The code spans at the start of `text`. A remark ends them, since one such as "(use `uv add`)" names what is allowed.
/// A text without backticks is split at its commas, if it `allows_bare_values`.
fn values_in(text: &str, allows_bare_values: bool) -> Vec<String> {
    let mut values = Vec::new();
    if text.contains('`') {
        let mut pieces = text.split('`');
        while let (Some(separator), Some(span)) = (pieces.next(), pieces.next()) {
            let word = separator.trim_matches(|c: char| c.is_whitespace() || ",;/".contains(c));
            if !["", "and", "or"].contains(&word) {
                break;
            }
            values.push(span);
        }
    } else if allows_bare_values {
        values.extend(text.split(',').map(|value| value.trim().trim_matches(['"', '“', '”'])));
    }
    values.into_iter().map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<Rule> {
        Rule::parse(&text.lines().collect::<Vec<_>>())
    }

    #[test]
    fn the_lines_are_read_as_people_type_them() {
        let stops = vec!["git commit".to_owned(), "git push".to_owned()];
        let expected = Rule { is_strict: false, stops, branches: vec!["main".to_owned()] };
        for text in [
            &expected.to_string(),
            "**Stops:** `git commit`, and `git push` (use `git switch`)\n**On branch:** main",
            "- **applies**: Always.\n- **stops**:\u{a0}git commit, git push\n- **On Branch**: `main`",
            "**Stops:** `git commit`,\n  `git push`\n`git switch` helps.\n**On branches:** `main`",
            "**Stops:**\n\n- `git commit`\n- `git push`, which deploys\n- **On branch:** `main`",
        ] {
            assert_eq!(parse(text).as_ref(), Some(&expected), "{text}");
        }
        assert!(parse("**Applies:** `strictly`").unwrap().is_strict);
        assert!(parse("**Applies:** always, strictly").unwrap().is_strict);
    }

    #[test]
    fn prose_makes_no_rule() {
        for text in [
            "**Applies:** to refunds, always",
            "**Stops:** when `git` hangs",
            "**Stops:** never",
            "Stops: `ls`",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
