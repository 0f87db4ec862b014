//! Escapes a caller's text so that it cannot change the structure of the note around it.

use crate::markdown::parse::outline::Outline;
use crate::text::lines;

/// Escapes `text` so that it has no heading, and closes or escapes any open block that would swallow the text after it.
/// `text` must end in a line break.
pub fn escape_block(text: &str) -> String {
    // The least escaping that works is used, so that code in a closed fence stays as it was typed.
    let outline = Outline::parse_note(text);
    let without_headings = escape_line_starts(text, "#=-", |offset| outline.is_opaque(offset));
    let closers = possible_closers(text);
    for candidate in [text, &without_headings] {
        for closer in &closers {
            let closed = format!("{candidate}{closer}");
            if is_contained(&closed) {
                return closed;
            }
        }
    }
    // As a last resort every mark that can open a block is escaped, in code too.
    escape_line_starts(&text.replace("%%", "%\\%"), "#=-`~<$", |_| false)
}

/// The suffixes that might close a block that `text` leaves open: the empty string, its longest fence of each kind, and
/// the end of an HTML comment.
fn possible_closers(text: &str) -> Vec<String> {
    let mut closers = vec![String::new()];
    for mark in ['`', '~'] {
        let fences = text.split(|c| c != mark).filter(|run| run.len() >= 3);
        if let Some(longest) = fences.max_by_key(|run| run.len()) {
            closers.push(format!("{longest}\n"));
        }
    }
    if text.contains("<!--") {
        closers.push("-->\n".to_owned());
    }
    closers
}

/// `text` with a backslash before each of `marks` that starts a line's content, also inside a quote or a list item. A
/// `- ` bullet is left alone, and so is a mark at an offset for which `is_code` is true. Every line of the result ends
/// in LF.
pub fn escape_line_starts(text: &str, marks: &str, is_code: impl Fn(usize) -> bool) -> String {
    let starts_with_mark = |rest: &str| rest.starts_with(|first| marks.contains(first));
    let mut escaped = String::new();
    for line in lines::of(text) {
        let after_quote_marks = line.text.trim_start_matches([' ', '\t', '>']);
        let after_list_marks =
            after_quote_marks.trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-*+.)".contains(c));
        let rest = if starts_with_mark(after_list_marks) { after_list_marks } else { after_quote_marks };
        let indent = &line.text[..line.text.len() - rest.len()];
        // A line of only dashes and spaces, such as `- - -`, is a horizontal rule and not a bullet.
        let is_bullet = rest.starts_with("- ") && !rest.trim_matches(['-', ' ']).is_empty();
        let opens_block = starts_with_mark(rest) && !is_bullet && !is_code(line.start + indent.len());
        escaped += &format!("{indent}{}{rest}\n", if opens_block { "\\" } else { "" });
    }
    escaped
}

/// Whether `field` has no heading and leaves no block open, so that a heading after it still parses as one.
pub fn is_contained(field: &str) -> bool {
    // A test heading is appended, and must be the only heading found. The `%%` and `$$` after it stand for later text
    // in the note, which an unpaired mark in `field` would pair with.
    let outline = Outline::parse_note(&format!("{field}\n# next\nx%% x$$\n"));
    matches!(outline.headings.as_slice(), [only] if only.start > field.len())
        && outline.nested_headings.is_empty()
}
