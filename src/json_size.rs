//! Sizes up JSON without parsing it, and finds a request's id even in text that does not parse.
//!
//! A parsed value costs about a hundred bytes however short its text is, so size must be known first.

use serde_json::Value;

/// The most values that one message, or one list sent as a string, may hold.
pub const MAX_VALUES: usize = 100_000;
/// No sensible key or id is longer.
const MAX_KEPT_BYTES: usize = 256;

/// What has been seen of one JSON text, which may come in pieces.
#[derive(Default)]
pub struct JsonScan {
    /// About how many values it holds.
    pub values: usize,
    /// About how many bytes its strings hold, once decoded.
    pub text_bytes: usize,
    /// Whether the outermost object has a `method`.
    pub has_method: bool,
    /// If it is an array, the offsets of its brackets and of the commas between its items.
    pub item_bounds: Vec<usize>,
    id: Option<Value>,
    offset: usize,
    depth: usize,
    place: Place,
    /// The start of the outermost object's current member.
    member: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Outside,
    InString,
    AfterBackslash,
    /// In a `\u` escape, with so many digits read and their value so far.
    InCodePoint(u8, u32),
}

impl JsonScan {
    /// The survey of a whole text.
    pub fn of(json: &[u8]) -> Self {
        let mut survey = Self::default();
        survey.read(json);
        survey
    }

    /// The outermost object's `id`, if that is a string or a number.
    pub fn id(&self) -> Option<Value> {
        // A text that was cut short may end in the id's own member.
        self.id.clone().or_else(|| id_in(&self.member))
    }

    /// Takes in the next piece.
    pub fn read(&mut self, bytes: &[u8]) {
        for byte in bytes.iter().copied() {
            if self.depth > 0 && self.member.len() < MAX_KEPT_BYTES {
                self.member.push(byte);
            }
            self.place = match (self.place, byte) {
                (Place::Outside, b'"') => Place::InString,
                (Place::Outside, _) => {
                    self.read_structure(byte);
                    Place::Outside
                }
                (Place::InString, b'"') => Place::Outside,
                (Place::InString, b'\\') => Place::AfterBackslash,
                (Place::AfterBackslash, b'u') => Place::InCodePoint(0, 0),
                (Place::InString | Place::AfterBackslash, _) => {
                    self.text_bytes += 1;
                    Place::InString
                }
                (Place::InCodePoint(..), b'"') => Place::Outside,
                (Place::InCodePoint(digits, value), _) => self.read_digit(digits, value, byte),
            };
            self.offset += 1;
        }
    }

    fn read_digit(&mut self, digits: u8, value: u32, byte: u8) -> Place {
        let value = 16 * value + char::from(byte).to_digit(16).unwrap_or(0);
        if digits < 3 {
            return Place::InCodePoint(digits + 1, value);
        }
        // Each half of a surrogate pair stands for two bytes.
        self.text_bytes += char::from_u32(value).map_or(2, char::len_utf8);
        Place::InString
    }

    fn read_structure(&mut self, byte: u8) {
        let is_array = !self.item_bounds.is_empty();
        match byte {
            b'[' | b'{' => {
                if self.values == 0 && byte == b'[' {
                    self.item_bounds.push(self.offset);
                }
                self.values += 1;
                self.depth += 1;
            }
            b',' | b']' | b'}' => {
                if self.depth == 1 && is_array && self.values <= MAX_VALUES {
                    self.item_bounds.push(self.offset);
                } else if self.depth == 1 && !is_array {
                    self.end_member();
                }
                if byte == b',' {
                    self.values += 1;
                } else {
                    self.depth = self.depth.saturating_sub(1);
                }
            }
            _ => {}
        }
    }

    fn end_member(&mut self) {
        self.member.pop();
        self.has_method |= self.member.trim_ascii_start().starts_with(b"\"method\"");
        self.id = self.id.take().or_else(|| id_in(&self.member));
        self.member.clear();
    }
}

fn id_in(member: &[u8]) -> Option<Value> {
    let value = member.trim_ascii_start().strip_prefix(b"\"id\"")?.trim_ascii_start().strip_prefix(b":")?;
    serde_json::from_slice(value).ok().filter(|id: &Value| id.is_string() || id.is_number())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_id_is_found_on_either_side_of_a_fault() {
        let texts = [
            r#"{"id":7,"method":"m","params":{"id":1,"a":"\ud83d"#,
            r#"{"method":"m","params":{"id":1,"a":NaN,"b":"\"},"} , "id" : 7 }"#,
            r#"{"method":"m","id":7"#,
        ];
        for text in texts {
            let survey = JsonScan::of(text.as_bytes());
            assert_eq!((survey.id(), survey.has_method), (Some(json!(7)), true), "{text}");
        }
    }

    #[test]
    fn sizes_are_those_of_the_decoded_text() {
        let survey = JsonScan::of(br#" ["\u00e9\n\ud83d\ude00", {"a": [1, 2]}]"#);
        assert_eq!((survey.text_bytes, survey.values, survey.item_bounds), (8, 5, vec![1, 24, 39]));
    }
}
