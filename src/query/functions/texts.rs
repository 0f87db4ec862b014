//! The built-in functions for strings and regular expressions.

use super::lists::{MAX_TEXT_BYTES, slice};
use crate::query::syntax::RegexLiteral;
use crate::query::value::Value;

/// Calls the string function `name` on `receiver`. `None` if there is no such function, or it does not apply.
pub fn call<'a>(name: &str, receiver: &Value, arguments: &[Value]) -> Option<Value<'a>> {
    if name == "matches" {
        // Both `/regex/.matches(text)` and the common reversal `text.matches(/regex/)` are accepted.
        let (literal, subject) = match (receiver, arguments.first()?) {
            (Value::Regex(literal), subject) | (subject, Value::Regex(literal)) => (literal, subject),
            _ => return None,
        };
        return literal.regex.is_match(&subject.as_text()?).ok().map(Value::Bool);
    }
    let text = receiver.as_text()?;
    let is_substring = |part: &Value| part.as_text().is_some_and(|part| text.contains(&*part));
    let mut needles = arguments.iter().flat_map(Value::items);
    Some(match name {
        "contains" | "containsAny" => Value::Bool(needles.any(is_substring)),
        "containsAll" => Value::Bool(needles.all(is_substring)),
        "startsWith" => Value::Bool(text.starts_with(&*arguments.first()?.as_text()?)),
        "endsWith" => Value::Bool(text.ends_with(&*arguments.first()?.as_text()?)),
        "lower" => Value::text(text.to_lowercase()),
        "trim" => Value::text(text.trim().to_owned()),
        "title" => Value::text(text.split_inclusive(char::is_whitespace).map(capitalize).collect::<String>()),
        "reverse" => Value::text(text.chars().rev().collect::<String>()),
        "slice" => Value::text(String::from_iter(slice(text.chars().collect(), arguments)?)),
        "escapeHTML" => Value::text(
            text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
        ),
        "repeat" => {
            let count = arguments.first()?.as_number()? as usize;
            if count.saturating_mul(text.len()) > MAX_TEXT_BYTES {
                return None;
            }
            Value::text(text.repeat(count))
        }
        "replace" => Value::text(replace(&text, arguments.first()?, &arguments.get(1)?.to_string())?),
        "split" => {
            let limit =
                arguments.get(1).and_then(Value::as_number).map_or(usize::MAX, |limit| limit as usize);
            Value::List(split(&text, arguments.first()?)?.into_iter().take(limit).map(Value::text).collect())
        }
        _ => return None,
    })
}

fn capitalize(word: &str) -> String {
    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
}

/// Replaces `pattern`, a regex or a literal text, with `replacement`. A literal is replaced everywhere. `None` if the
/// pattern has another type, the regex fails, or the result would be too long.
fn replace(text: &str, pattern: &Value, replacement: &str) -> Option<String> {
    if let Value::Regex(literal) = pattern {
        return replace_regex(text, literal, replacement);
    }
    let needle = pattern.as_text()?;
    if text.matches(&*needle).count() * replacement.len() > MAX_TEXT_BYTES {
        return None;
    }
    Some(text.replace(&*needle, replacement))
}

/// Replaces the first match of a regex, or every match if it has the flag `g`. In `replacement`, `$0` to `$9` stand for
/// capture groups. `None` if the regex fails or the result would be too long.
fn replace_regex(text: &str, literal: &RegexLiteral, replacement: &str) -> Option<String> {
    let max_matches = if literal.is_global { usize::MAX } else { 1 };
    let mut output = String::new();
    let mut copied_up_to = 0;
    for captures in literal.regex.captures_iter(text).take(max_matches) {
        let captures = captures.ok()?;
        let whole_match = captures.get(0)?;
        output += &text[copied_up_to..whole_match.start()];
        let mut pieces = replacement.split('$');
        output += pieces.next()?;
        for after_dollar in pieces {
            if let Some(group_number) = after_dollar.chars().next().and_then(|digit| digit.to_digit(10)) {
                output += captures.get(group_number as usize).map_or("", |group| group.as_str());
                output += &after_dollar[1..];
            } else {
                output += "$";
                output += after_dollar;
            }
            if output.len() > MAX_TEXT_BYTES {
                return None;
            }
        }
        if output.len() > MAX_TEXT_BYTES {
            return None;
        }
        copied_up_to = whole_match.end();
    }
    Some(output + &text[copied_up_to..])
}

/// Splits `text` at a regex or a literal `separator`, or into characters if the separator is empty. `None` if the regex
/// fails or the separator has another type.
fn split(text: &str, separator: &Value) -> Option<Vec<String>> {
    match separator {
        Value::Regex(pattern) => pattern.regex.split(text).map(|part| part.ok().map(str::to_owned)).collect(),
        _ if separator.is_empty() => Some(text.chars().map(String::from).collect()),
        _ => Some(text.split(&*separator.as_text()?).map(str::to_owned).collect()),
    }
}
