//! Parses the patterns in a rule's `Stops` line, and checks those of a new rule.

use crate::error::{Error, Result};
use crate::markdown::lessons::rule::Rule;
use crate::shell::CommandPattern;
use crate::text::citation::Citation;
use crate::text::lines;

/// The most patterns, and the most branches, of one rule.
const MAX_VALUES: usize = 30;
const MAX_VALUE_CHARS: usize = 300;

/// The start of a pattern for files.
const EDIT_PREFIX: &str = "edit:";

/// The path or glob in `pattern`, if that is a pattern for edits.
pub(super) fn edited_files(pattern: &str) -> Option<&str> {
    let (prefix, glob) = pattern.split_at_checked(EDIT_PREFIX.len())?;
    if prefix.eq_ignore_ascii_case(EDIT_PREFIX) { Some(glob.trim()) } else { None }
}

/// Fails unless `pattern` can match a command or an edit.
pub fn check_pattern(pattern: &str) -> Result<()> {
    match edited_files(pattern) {
        Some(glob) if Citation::new(glob).is_valid() => Ok(()),
        Some(_) => Err(Error::refused(
            format!("'{}' is no pattern for files.", lines::shorten(pattern, 80)),
            "Give a path or a glob from the repository's root, as in `edit:src/generated/**`.",
        )),
        None if CommandPattern::parse(pattern).is_ok() && CommandPattern::has_wildcard(pattern) => {
            Err(Error::refused(
                format!(
                    "'{}' has a wildcard, and a pattern for commands takes none.",
                    lines::shorten(pattern, 80)
                ),
                "Leave it out, since `npm install` matches whatever follows. Put a literal `*` in quotes.",
            ))
        }
        None => CommandPattern::parse(pattern).map(drop),
    }
}

/// The rule that a new lesson's arguments describe, or `None` for a plain lesson. Each of the later arguments implies
/// `is_rule`. Fails if a pattern or a branch is invalid.
pub fn new_rule(
    is_rule: bool,
    is_strict: bool,
    stops: &[String],
    branches: &[String],
) -> Result<Option<Rule>> {
    let branches: Vec<_> =
        branches.iter().flat_map(|list| list.split([',', ' '])).map(str::to_owned).collect();
    let rule = Rule {
        is_strict,
        stops: tidy_values(stops, "pattern")?,
        branches: tidy_values(&branches, "branch")?,
    };
    rule.stops.iter().try_for_each(|pattern| check_pattern(pattern))?;
    Ok(if is_rule || rule != Rule::default() { Some(rule) } else { None })
}

/// The distinct `values`, without backticks around them. Fails unless each fits in a code span. `noun` says what they are.
fn tidy_values(values: &[String], noun: &str) -> Result<Vec<String>> {
    if values.len() > MAX_VALUES {
        return Err(Error::refused(
            format!("A rule's {noun} list is over the limit of {MAX_VALUES}."),
            "Split it into several rules.",
        ));
    }
    let mut tidied = Vec::new();
    for value in values {
        let value = value.trim().trim_matches('`').trim().to_owned();
        if value.contains(|c: char| c.is_control() || c == '`') || value.chars().count() > MAX_VALUE_CHARS {
            return Err(Error::refused(
                format!("'{}' is no {noun}.", lines::shorten(&lines::one_line(&value), 80)),
                format!(
                    "Give each by itself, on one line of at most {MAX_VALUE_CHARS} characters without backticks."
                ),
            ));
        }
        if !value.is_empty() && !tidied.contains(&value) {
            tidied.push(value);
        }
    }
    Ok(tidied)
}
