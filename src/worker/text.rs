//! Estimates and splits text by tokens for a model, and extracts JSON from a model's reply.

use serde_json::Value;

use crate::text::lines;

/// Characters are weighed in sixths of a token, so that the sums stay integers.
const WEIGHT_PER_TOKEN: usize = 6;
/// The weight of a character by the length of its UTF-8 encoding, from one byte to four.
const WEIGHT_BY_UTF8_LENGTH: [usize; 4] = [2, 4, 9, 15];
/// The most opening brackets in a reply at which a JSON value is looked for.
const MAX_JSON_STARTS: usize = 2000;

/// The estimated size of `c` in sixths of a token. Prose has about four characters a token, code three, and other
/// scripts one or fewer.
fn token_weight(c: char) -> usize {
    if c.is_ascii_digit() {
        6
    } else if c.is_ascii_punctuation() {
        4
    } else {
        WEIGHT_BY_UTF8_LENGTH[c.len_utf8() - 1]
    }
}

/// A high estimate of the number of tokens in `text`.
pub fn estimate_tokens(text: &str) -> usize {
    text.chars().map(token_weight).sum::<usize>() / WEIGHT_PER_TOKEN
}

/// Splits all of `text` into pieces of at most about `max_tokens` tokens, at line breaks where possible.
pub fn split_into_pieces(text: &str, max_tokens: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut remainder = text;
    while !remainder.is_empty() {
        let (piece, after) = remainder.split_at(first_piece_end(remainder, max_tokens));
        pieces.push(piece);
        remainder = after;
    }
    pieces
}

/// The byte offset at which to cut `text` so that the first piece fits in `max_tokens`. The cut moves back to the start
/// of its line, unless that would lose half of the piece or more.
fn first_piece_end(text: &str, max_tokens: usize) -> usize {
    let mut weight = 0;
    // The first character is not counted, so that a piece is never empty.
    for (offset, c) in text.char_indices().skip(1) {
        weight += token_weight(c);
        if weight > WEIGHT_PER_TOKEN * max_tokens {
            let line_start = lines::around(text, offset).start;
            return if line_start > offset / 2 { line_start } else { offset };
        }
    }
    text.len()
}

/// Extracts the JSON objects that have `key` from a model's `reply`, which may also hold code fences and prose.
/// `None` if the reply has no JSON, or if it mentions `"key"` but no such object parses. Valid JSON without the key,
/// such as `[]`, gives an empty list.
pub fn extract_objects_with_key(key: &str, reply: &str) -> Option<Vec<Value>> {
    let mut objects = Vec::new();
    let mut has_json = false;
    let mut parsed_until = 0;
    // Every bracket is tried, because a reply cut at its token limit has a broken list whose first objects are whole.
    for (start, _) in reply.match_indices(['[', '{']).take(MAX_JSON_STARTS) {
        if start < parsed_until {
            continue;
        }
        let mut values = serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>();
        if let Some(Ok(value)) = values.next() {
            has_json = true;
            parsed_until = start + values.byte_offset();
            collect_objects_with(key, value, &mut objects);
        }
    }
    let has_only_broken_objects = objects.is_empty() && reply.contains(&format!("\"{key}\""));
    if !has_json || has_only_broken_objects { None } else { Some(objects) }
}

/// Adds to `objects` the outermost objects within `value` that have `key`.
fn collect_objects_with(key: &str, value: Value, objects: &mut Vec<Value>) {
    match value {
        Value::Object(ref fields) if fields.contains_key(key) => objects.push(value),
        Value::Object(fields) => {
            for field in fields.into_values() {
                collect_objects_with(key, field, objects);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_objects_with(key, item, objects);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_lose_nothing_and_fit() {
        let text = format!("{}{}", "a line of prose\n".repeat(300), "語".repeat(900));
        let all = split_into_pieces(&text, 200);
        assert_eq!(all.concat(), text);
        assert!(all.iter().all(|piece| estimate_tokens(piece) <= 202) && all[0].ends_with('\n'));
    }

    #[test]
    fn objects_are_found_among_chatter_and_in_a_cut_list() {
        let titles = |reply| {
            extract_objects_with_key("title", reply)
                .map(|found| found.iter().map(|object| object["title"].to_string()).collect::<String>())
        };
        assert_eq!(
            titles("Sure [1]:\n```json\n{\"lessons\": [{\"title\": 1}]}\n```\nBye {x}").as_deref(),
            Some("1")
        );
        assert_eq!(titles("[{\"title\": 1}, {\"title\": 2}, {\"title\": \"cu").as_deref(), Some("12"));
        assert_eq!((titles("[]").as_deref(), titles("no")), (Some(""), None));
        assert_eq!(titles(r#"[{"title": "T", "tags": ["a"],}]"#), None);
    }
}
