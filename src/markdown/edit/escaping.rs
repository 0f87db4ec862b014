//! Keeps a caller's text in the place that it is written to.

use crate::markdown::parse::outline::Outline;
use crate::text::lines;

/// `as_typed`, which ends in a line break, so that it neither opens a heading nor swallows what follows it.
pub fn contained(as_typed: &str) -> String {
    // The least escaping that works is used, so that code in a closed fence stays as it was typed.
    let outline = Outline::of_note(as_typed);
    let without_headings = escape_line_starts(as_typed, "#=-", |offset| outline.is_opaque(offset));
    let closers = closers(as_typed);
    for text in [as_typed, &without_headings] {
        for closer in &closers {
            let closed = format!("{text}{closer}");
            if is_contained(&closed) {
                return closed;
            }
        }
    }
    escape_line_starts(&as_typed.replace("%%", "%\\%"), "#=-`~<$", |_| false)
}

/// What may have to follow `value` to close what it opens: nothing, its longest fence, or the end of a comment.
fn closers(value: &str) -> Vec<String> {
    let mut closers = vec![String::new()];
    for mark in ['`', '~'] {
        let fences = value.split(|c| c != mark).filter(|run| run.len() >= 3);
        if let Some(longest) = fences.max_by_key(|run| run.len()) {
            closers.push(format!("{longest}\n"));
        }
    }
    if value.contains("<!--") {
        closers.push("-->\n".to_owned());
    }
    closers
}

/// `text` with a backslash before each of `marks` that would begin a block, in a quote or a list too.
fn escape_line_starts(text: &str, marks: &str, is_code: impl Fn(usize) -> bool) -> String {
    let starts_with_mark = |rest: &str| rest.starts_with(|first| marks.contains(first));
    let mut escaped = String::new();
    for line in lines::of(text) {
        let unquoted = line.text.trim_start_matches([' ', '\t', '>']);
        let unlisted = unquoted.trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-*+.)".contains(c));
        let rest = if starts_with_mark(unlisted) { unlisted } else { unquoted };
        let indent = &line.text[..line.text.len() - rest.len()];
        let is_item = rest.starts_with("- ") && !rest.trim_matches(['-', ' ']).is_empty();
        let opens_block = starts_with_mark(rest) && !is_item && !is_code(line.start + indent.len());
        escaped += &format!("{indent}{}{rest}\n", if opens_block { "\\" } else { "" });
    }
    escaped
}

/// Whether `field` has no heading, and lets a heading after it be one.
pub fn is_contained(field: &str) -> bool {
    // A mark that the field leaves open would pair with one in a later lesson.
    let outline = Outline::of_note(&format!("{field}\n# next\nx%% x$$\n"));
    matches!(outline.headings.as_slice(), [only] if only.start > field.len())
        && outline.nested_headings.is_empty()
}
