//! Finds Dataview's `key:: value` fields in a line.

const MAX_KEY_BYTES: usize = 80;
/// A field in brackets must close within this many bytes.
const MAX_BRACKETED_BYTES: usize = 1000;

/// One Dataview field, `key:: value`, within a line.
pub struct Field<'a> {
    /// The key, without emphasis marks.
    pub key: &'a str,
    /// The value, trimmed.
    pub value: &'a str,
    /// The offset of the `::` in the line.
    pub at: usize,
    /// The range of the whole field in the line, including any brackets.
    pub whole: std::ops::Range<usize>,
}

/// The `[key:: value]` and `(key:: value)` fields in `line`. If it has none, the whole line may be one field.
pub fn fields_in(line: &str) -> Vec<Field<'_>> {
    let mut fields = Vec::<Field>::new();
    for (at, _) in line.match_indices("::") {
        if fields.last().is_none_or(|last| last.whole.end <= at) {
            fields.extend(bracketed_field(line, at));
        }
    }
    if fields.is_empty() {
        fields.extend(whole_line_field(line));
    }
    fields
}

/// Parses the `[key:: value]` or `(key:: value)` field whose `::` is at the offset `at` of `line`.
fn bracketed_field(line: &str, at: usize) -> Option<Field<'_>> {
    let search_start = line.ceil_char_boundary(at.saturating_sub(MAX_KEY_BYTES));
    let open = search_start + line[search_start..at].rfind(['[', '('])?;
    let close = matching_bracket(line, open)?;
    let value = line.get(at + 2..close)?;
    // `[[a::b]]` is a link, and `(std::move)` is code.
    let is_field =
        if line[open..].starts_with('[') { !line[..open].ends_with('[') } else { can_be_value(value) };
    if !is_field {
        return None;
    }
    let key = parse_key(&line[open + 1..at])?;
    Some(Field { key, value: value.trim(), at, whole: open..close + 1 })
}

/// The offset of the bracket that closes the `[` or `(` at `open`, if it is within [`MAX_BRACKETED_BYTES`].
fn matching_bracket(line: &str, open: usize) -> Option<usize> {
    let (opening, closing) = if line[open..].starts_with('[') { (b'[', b']') } else { (b'(', b')') };
    let mut depth = 0;
    for (distance, byte) in line[open..].bytes().take(MAX_BRACKETED_BYTES).enumerate() {
        if byte == opening {
            depth += 1;
        } else if byte == closing {
            depth -= 1;
        }
        if depth == 0 {
            return Some(open + distance);
        }
    }
    None
}

/// Parses all of `line` as one `key:: value` field, which may be in a list item or a quote.
fn whole_line_field(line: &str) -> Option<Field<'_>> {
    let (before, value) = line.split_once("::").filter(|(_, value)| can_be_value(value))?;
    let key = parse_key(before.trim_start_matches([' ', '\t', '>', '-', '+']))?;
    Some(Field { key, value: value.trim(), at: before.len(), whole: 0..line.len() })
}

/// Whether `text`, which follows a `::`, can be a field's value and is not the rest of a code path like `std::vector`.
fn can_be_value(text: &str) -> bool {
    !text.starts_with(|c: char| c.is_ascii_alphabetic() || "_{<:*".contains(c))
}

/// Strips spaces and emphasis from `text`, and returns the result if it is a valid key for a field.
pub fn parse_key(text: &str) -> Option<&str> {
    let key = text.trim_matches([' ', '*', '_', '=']);
    let is_key = key.len() <= MAX_KEY_BYTES
        && key.chars().all(|c| c.is_alphanumeric() || " _-/".contains(c) || !c.is_ascii());
    (is_key && !key.is_empty()).then_some(key)
}
