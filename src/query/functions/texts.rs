//! The functions of strings and of regular expressions.

use super::lists::{MAX_TEXT_BYTES, sliced};
use crate::query::syntax::RegexLiteral;
use crate::query::value::Value;

pub fn call<'a>(name: &str, first: &Value, rest: &[Value]) -> Option<Value<'a>> {
    if name == "matches" {
        // It is often written the other way round.
        let ((Value::Pattern(pattern), text) | (text, Value::Pattern(pattern))) = (first, rest.first()?)
        else {
            return None;
        };
        return pattern.regex.is_match(&text.as_text()?).ok().map(Value::Bool);
    }
    let text = first.as_text()?;
    let has = |part: &Value| part.as_text().is_some_and(|part| text.contains(&*part));
    let mut parts = rest.iter().flat_map(Value::items);
    Some(match name {
        "contains" | "containsAny" => Value::Bool(parts.any(has)),
        "containsAll" => Value::Bool(parts.all(has)),
        "startsWith" => Value::Bool(text.starts_with(&*rest.first()?.as_text()?)),
        "endsWith" => Value::Bool(text.ends_with(&*rest.first()?.as_text()?)),
        "lower" => Value::text(text.to_lowercase()),
        "trim" => Value::text(text.trim().to_owned()),
        "title" => {
            Value::text(text.split_inclusive(char::is_whitespace).map(capitalized).collect::<String>())
        }
        "reverse" => Value::text(text.chars().rev().collect::<String>()),
        "slice" => Value::text(String::from_iter(sliced(text.chars().collect(), rest)?)),
        "escapeHTML" => Value::text(
            text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
        ),
        "repeat" => {
            let count = rest.first()?.as_number()? as usize;
            (count.saturating_mul(text.len()) <= MAX_TEXT_BYTES).then(|| Value::text(text.repeat(count)))?
        }
        "replace" => Value::text(replaced(&text, rest.first()?, &rest.get(1)?.to_string())?),
        "split" => {
            let most = rest.get(1).and_then(Value::as_number).map_or(usize::MAX, |most| most as usize);
            Value::List(split(&text, rest.first()?)?.into_iter().take(most).map(Value::text).collect())
        }
        _ => return None,
    })
}

fn capitalized(word: &str) -> String {
    word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
}

fn replaced(text: &str, old: &Value, new: &str) -> Option<String> {
    let Value::Pattern(RegexLiteral { regex, is_global }) = old else {
        let old = old.as_text()?;
        return (text.matches(&*old).count() * new.len() <= MAX_TEXT_BYTES).then(|| text.replace(&*old, new));
    };
    let (mut made, mut copied) = (String::new(), 0);
    for groups in regex.captures_iter(text).take(if *is_global { usize::MAX } else { 1 }) {
        let groups = groups.ok()?;
        let mut pieces = new.split('$');
        made.extend([&text[copied..groups.get(0)?.start()], pieces.next()?]);
        for piece in pieces {
            match piece.chars().next().and_then(|digit| digit.to_digit(10)) {
                Some(number) => {
                    made.extend([groups.get(number as usize).map_or("", |group| group.as_str()), &piece[1..]])
                }
                None => made.extend(["$", piece]),
            }
            if made.len() > MAX_TEXT_BYTES {
                return None;
            }
        }
        copied = groups.get(0).filter(|_| made.len() <= MAX_TEXT_BYTES)?.end();
    }
    Some(made + &text[copied..])
}

fn split(text: &str, separator: &Value) -> Option<Vec<String>> {
    match separator {
        Value::Pattern(pattern) => {
            pattern.regex.split(text).map(|part| part.ok().map(str::to_owned)).collect()
        }
        _ if separator.is_empty() => Some(text.chars().map(String::from).collect()),
        _ => Some(text.split(&*separator.as_text()?).map(str::to_owned).collect()),
    }
}
