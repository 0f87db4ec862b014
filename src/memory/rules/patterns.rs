//! Checks the patterns and branches of a new rule.

use crate::error::{Error, Result};
use crate::markdown::lessons::rule::Rule;
use crate::text::lines;

/// The most patterns, and the most branches, of one rule.
const MAX_VALUES: usize = 30;
const MAX_VALUE_CHARS: usize = 300;

/// The rule that a new lesson's arguments describe, or `None` for a plain lesson. Each of the later arguments implies
/// `is_rule`. Fails if a pattern or a branch is invalid.
pub fn new_rule(
    is_rule: bool,
    is_strict: bool,
    stops: &[String],
    branches: &[String],
) -> Result<Option<Rule>> {
    let rule =
        Rule { is_strict, stops: tidy_values(stops, "pattern")?, branches: tidy_values(branches, "branch")? };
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
