//! Sizes text for a model, and digs data out of what a model says.

use serde_json::Value;

use crate::text::lines;

/// Sixths of a token: prose runs to four characters a token, code to three, and other scripts to one or less.
fn weight(c: char) -> usize {
    match c {
        '0'..='9' => 6,
        _ if c.is_ascii_punctuation() => 4,
        _ => [2, 4, 9, 15][c.len_utf8() - 1],
    }
}

/// A high estimate of the tokens in `text`.
pub fn tokens_in(text: &str) -> usize {
    text.chars().map(weight).sum::<usize>() / 6
}

/// All of `text`, in pieces of at most `room` tokens that end with a line where they can.
pub fn pieces(text: &str, room: usize) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let mut used = 0;
        let overflow = rest.char_indices().skip(1).find(|(_, c)| {
            used += weight(*c);
            used > 6 * room
        });
        let end = overflow.map_or(rest.len(), |(at, _)| {
            Some(lines::around(rest, at).start).filter(|start| *start > at / 2).unwrap_or(at)
        });
        pieces.push(&rest[..end]);
        rest = &rest[end..];
    }
    pieces
}

/// The JSON objects with a `key` in a reply, wherever they stand among fences and chatter.
/// `None` if it holds no JSON, or none of the objects that it began parses; an empty list is neither.
pub fn objects_with(key: &str, reply: &str) -> Option<Vec<Value>> {
    fn collect(key: &str, value: Value, found: &mut Vec<Value>) {
        match value {
            Value::Object(ref fields) if fields.contains_key(key) => found.push(value),
            Value::Object(fields) => {
                for value in fields.into_values() {
                    collect(key, value, found);
                }
            }
            Value::Array(items) => {
                for value in items {
                    collect(key, value, found);
                }
            }
            _ => {}
        }
    }
    let (mut found, mut from) = (None::<Vec<_>>, 0);
    // A reply cut at its token limit has a broken list, whose first objects are whole.
    for (start, _) in reply.match_indices(['[', '{']).take(2000) {
        let mut values = serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>();
        if let Some(Ok(value)) = (start >= from).then(|| values.next()).flatten() {
            from = start + values.byte_offset();
            collect(key, value, found.get_or_insert_default());
        }
    }
    found.filter(|found| !found.is_empty() || !reply.contains(&format!("\"{key}\"")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_lose_nothing_and_fit() {
        let text = format!("{}{}", "a line of prose\n".repeat(300), "語".repeat(900));
        let all = pieces(&text, 200);
        assert_eq!(all.concat(), text);
        assert!(all.iter().all(|piece| tokens_in(piece) <= 202) && all[0].ends_with('\n'));
    }

    #[test]
    fn objects_are_found_among_chatter_and_in_a_cut_list() {
        let titles = |reply| {
            objects_with("title", reply)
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
