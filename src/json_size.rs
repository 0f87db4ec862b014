//! Measures JSON without parsing it, and finds a request's id even in text that does not parse.
//!
//! A parsed value costs about a hundred bytes however short its text is, so size must be known first.

use serde_json::Value;

/// The most values that one message, or one list sent as a string, may hold.
pub const MAX_VALUES: usize = 100_000;
/// How much of a member's text is kept. No sensible key or id is longer.
const MAX_MEMBER_BYTES: usize = 256;

/// An incremental scan of one JSON text, which may arrive in chunks.
#[derive(Default)]
pub struct JsonScan {
    /// About how many values the text holds.
    pub values: usize,
    /// About how many bytes the text's strings hold, once decoded.
    pub text_bytes: usize,
    /// Whether the outermost object has a `method`.
    pub has_method: bool,
    /// If the text is an array, the offsets of its brackets and of the commas between its items.
    pub item_bounds: Vec<usize>,
    id: Option<Value>,
    offset: usize,
    depth: usize,
    state: ScanState,
    /// The first bytes of the outermost object's current member, such as `"id": 7`.
    member: Vec<u8>,
}

/// The scanner's position relative to string literals.
#[derive(Clone, Copy, Default)]
enum ScanState {
    #[default]
    OutsideString,
    InString,
    AfterBackslash,
    /// In a `\u` escape, with the number of hex digits read and their value so far.
    InCodePoint {
        digits: u8,
        value: u32,
    },
}

impl JsonScan {
    /// Scans a complete text.
    pub fn from_bytes(json: &[u8]) -> Self {
        let mut scan = Self::default();
        scan.read(json);
        scan
    }

    /// The outermost object's `id`, if that is a string or a number.
    pub fn id(&self) -> Option<Value> {
        // A text that was cut short may end in the id's own member.
        self.id.clone().or_else(|| id_in(&self.member))
    }

    /// Scans the next chunk of the text, and updates the counts.
    pub fn read(&mut self, bytes: &[u8]) {
        for byte in bytes.iter().copied() {
            if self.depth > 0 && self.member.len() < MAX_MEMBER_BYTES {
                self.member.push(byte);
            }
            self.state = match (self.state, byte) {
                (ScanState::OutsideString, b'"') => ScanState::InString,
                (ScanState::OutsideString, _) => {
                    self.read_structure(byte);
                    ScanState::OutsideString
                }
                (ScanState::InString, b'"') => ScanState::OutsideString,
                (ScanState::InString, b'\\') => ScanState::AfterBackslash,
                (ScanState::AfterBackslash, b'u') => ScanState::InCodePoint { digits: 0, value: 0 },
                (ScanState::InString | ScanState::AfterBackslash, _) => {
                    self.text_bytes += 1;
                    ScanState::InString
                }
                (ScanState::InCodePoint { .. }, b'"') => ScanState::OutsideString,
                (ScanState::InCodePoint { digits, value }, _) => self.read_escape_digit(digits, value, byte),
            };
            self.offset += 1;
        }
    }

    /// Adds the hex digit `byte` to a `\u` escape of which `digits` digits, worth `value`, have been read. After the
    /// fourth digit, counts the character's UTF-8 length. Returns the next state.
    fn read_escape_digit(&mut self, digits: u8, value: u32, byte: u8) -> ScanState {
        let value = 16 * value + char::from(byte).to_digit(16).unwrap_or(0);
        if digits < 3 {
            return ScanState::InCodePoint { digits: digits + 1, value };
        }
        // Each half of a surrogate pair stands for two bytes.
        self.text_bytes += char::from_u32(value).map_or(2, char::len_utf8);
        ScanState::InString
    }

    /// Handles a byte outside strings: tracks the depth, counts values, and marks where each outermost item or member
    /// ends.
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

    /// Checks the outermost object's member that just ended for `method` and `id`. The first usable id wins.
    fn end_member(&mut self) {
        // The last byte is the delimiter that ended the member.
        self.member.pop();
        self.has_method |= self.member.trim_ascii_start().starts_with(b"\"method\"");
        if self.id.is_none() {
            self.id = id_in(&self.member);
        }
        self.member.clear();
    }
}

/// The value of `member`, the text of one object member, if its key is `id` and its value is a string or a number.
fn id_in(member: &[u8]) -> Option<Value> {
    let after_key = member.trim_ascii_start().strip_prefix(b"\"id\"")?;
    let value = after_key.trim_ascii_start().strip_prefix(b":")?;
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
            let scan = JsonScan::from_bytes(text.as_bytes());
            assert_eq!((scan.id(), scan.has_method), (Some(json!(7)), true), "{text}");
        }
    }

    #[test]
    fn sizes_are_those_of_the_decoded_text() {
        let scan = JsonScan::from_bytes(br#" ["\u00e9\n\ud83d\ude00", {"a": [1, 2]}]"#);
        assert_eq!((scan.text_bytes, scan.values, scan.item_bounds), (8, 5, vec![1, 24, 39]));
    }
}
