//! Finds and masks Obsidian's `%%` comments and `$` math. CommonMark lacks both, and nothing inside them is Markdown.

use std::ops::Range;

use crate::text::lines;

/// Whether a [`Span`] is a comment or a formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpanKind {
    Comment,
    Math,
}

/// A comment or a formula, with its marks.
#[derive(Clone, Debug)]
pub struct Span {
    pub kind: SpanKind,
    pub range: Range<usize>,
}

/// Whether `text` could contain a comment or a formula. This cheap check saves the search for most notes.
pub fn may_be_in(text: &str) -> bool {
    text.contains('$') || text.contains("%%")
}

/// The comments and formulas in `text` from the offset `from` on, in order. No span opens at an offset for which
/// `is_code` is true.
pub fn find(text: &str, mut from: usize, is_code: impl Fn(usize) -> bool) -> Vec<Span> {
    let bytes = text.as_bytes();
    let mut spans = Vec::new();
    while let Some(distance) = bytes[from..].iter().position(|byte| b"%$[]".contains(byte)) {
        let at = from + distance;
        from = at + 1;
        if is_code(at) || is_escaped(text, at) {
            continue;
        }
        let rest = &text[at..];
        let (kind, end) = if rest.starts_with("%%") {
            (SpanKind::Comment, comment_end(text, at))
        } else if rest.starts_with("$$") {
            let dollars = rest.bytes().take_while(|byte| *byte == b'$').count();
            from = at + dollars;
            // A longer run, such as the price rating `$$$`, is plain text.
            if dollars > 2 {
                continue;
            }
            (SpanKind::Math, display_math_end(text, at))
        } else if rest.starts_with('$') {
            (SpanKind::Math, inline_math_end(text, at).filter(|end| !is_code(end - 1)))
        } else {
            // A link is skipped, because a `$` or `%` in it is part of a name.
            from = link_end(text, at).unwrap_or(from);
            continue;
        };
        if let Some(end) = end {
            spans.push(Span { kind, range: at..end });
            from = end;
        }
    }
    spans
}

/// `text` with the content of `spans` overwritten, so that the CommonMark parser sees no markup in them. All offsets
/// stay the same.
pub fn masked(text: &str, spans: &[Span]) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for Span { range, .. } in spans {
        for line in lines::of(&text[range.clone()]) {
            // Indentation and quote marks are kept, so that the line stays inside its list item or quote.
            let margin = line.text.len() - line.text.trim_start_matches([' ', '\t', '>']).len();
            let start = range.start + line.start;
            bytes[start + margin..start + line.text.len()].fill(b'x');
        }
        let source = &text[range.clone()];
        // A span on lines of its own must parse as a block. So its two-byte marks are replaced by `<?` and `?>`, which
        // delimit an HTML block.
        let has_double_marks = source.len() >= 4 && (source.starts_with("%%") || source.starts_with("$$"));
        if has_double_marks && starts_line(text, range.start) && ends_line(text, range.end) {
            bytes[range.start..range.start + 2].copy_from_slice(b"<?");
            if source.ends_with(&source[..2]) {
                bytes[range.end - 2..range.end].copy_from_slice(b"?>");
            }
        }
    }
    // Only whole characters were replaced, so the bytes are valid UTF-8.
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}

/// The offset after the comment whose `%%` is at `open`, or `None` if that `%%` is plain text.
fn comment_end(text: &str, open: usize) -> Option<usize> {
    let Some(length) = text[open + 2..].find("%%") else {
        // Obsidian hides the rest of the note behind a block comment that is never closed.
        return if starts_line(text, open) { Some(text.len()) } else { None };
    };
    let close = open + 2 + length;
    let end = close + 2;
    if starts_line(text, open) || is_one_paragraph(text, open..close) {
        return Some(end);
    }
    // This `%%` is in the middle of a line, and the comment would span paragraphs. Stricter rules apply, so that a
    // stray `%%`, as in `100%%` or `5 %% 2`, does not hide them.
    let has_heading = lines::of(&text[open..close]).any(|line| line.text.starts_with('#'));
    let is_comment = text[..open].ends_with(char::is_whitespace) && ends_line(text, end) && !has_heading;
    is_comment.then_some(end)
}

/// The offset after the formula whose `$$` is at `open`, or `None` if that `$$` is plain text.
fn display_math_end(text: &str, open: usize) -> Option<usize> {
    let close = open + 2 + text[open + 2..].find("$$")?;
    // `$$` is also a restaurant's price rating, so only a formula on lines of its own may span paragraphs.
    let is_block = starts_line(text, open) && ends_line(text, close + 2);
    (is_block || is_one_paragraph(text, open..close)).then_some(close + 2)
}

/// The offset after the one-line formula whose `$` is at `open`, or `None` if that `$` is plain text. A formula has no
/// space just inside its marks and no digit after it, which rules out prices like `$5 and $6`.
fn inline_math_end(text: &str, open: usize) -> Option<usize> {
    let start = open + 1;
    let is_escaped_dollar = |at: usize| text[at..].starts_with('$') && is_escaped(text, at);
    let mut stops = memchr::memchr3_iter(b'$', b'\n', b'\r', &text.as_bytes()[start..]).map(|at| start + at);
    let close = stops.find(|at| !is_escaped_dollar(*at))?;
    let formula = &text[start..close];
    let after = text[close..].strip_prefix('$')?;
    let is_math = formula.trim() == formula && !after.starts_with(|c: char| c.is_ascii_digit());
    is_math.then_some(close + 1)
}

/// If a `[[wikilink` or a `](destination` starts at `at`, the offset after its first closing bracket.
fn link_end(text: &str, at: usize) -> Option<usize> {
    let (stops, closer): (&[char], _) = match text.get(at..at + 2)? {
        "[[" => (&['[', ']', '\n', '\r'], ']'),
        "](" => (&['(', ')', ']', '\n', '\r'], ')'),
        _ => return None,
    };
    let stop = at + 2 + text[at + 2..].find(stops)?;
    text[stop..].starts_with(closer).then_some(stop + 1)
}

/// Whether an odd number of backslashes precedes the offset `at`.
fn is_escaped(text: &str, at: usize) -> bool {
    text[..at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1
}

/// Whether only indentation and quote marks precede the offset `at` on its line.
fn starts_line(text: &str, at: usize) -> bool {
    lines::ends_at_line_start(text[..at].trim_end_matches([' ', '\t', '>']))
}

/// Whether only spaces and tabs follow the offset `at` on its line.
fn ends_line(text: &str, at: usize) -> bool {
    let rest = text[at..].trim_start_matches([' ', '\t']);
    rest.is_empty() || rest.starts_with(['\n', '\r'])
}

/// Whether `range` of `text` stays on one line, or within what is surely one paragraph.
fn is_one_paragraph(text: &str, range: Range<usize>) -> bool {
    let stretch = &text[range.clone()];
    if !stretch.contains(['\n', '\r']) {
        return true;
    }
    let begins_block = |line: lines::Line| match line.text.split_whitespace().next() {
        Some(word) => word.starts_with(['|', '`', '~']) || word.bytes().all(|byte| b"-*#".contains(&byte)),
        // A blank line ends a paragraph. The last line only looks blank, since it is cut at the closing mark.
        None => line.start + line.text.len() < stretch.len(),
    };
    let starts_in_heading = lines::around(text, range.start).text.starts_with('#');
    !starts_in_heading && !lines::of(stretch).skip(1).any(begins_block)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<&str> {
        find(text, 0, |_| false).into_iter().map(|span| &text[span.range]).collect()
    }

    #[test]
    fn comments_and_formulas_are_found() {
        assert_eq!(found("a %%b%% $x\\$y$ and $$z$$"), ["%%b%%", "$x\\$y$", "$$z$$"]);
        assert_eq!(
            found("> $$\n> a\n\n> $$\n%%\n\n# h\n%%\n%% open\nrest"),
            ["$$\n> a\n\n> $$", "%%\n\n# h\n%%", "%% open\nrest"]
        );
    }

    #[test]
    fn prices_and_percent_signs_are_text() {
        let texts = [
            "Was $40 at [[Mill]] ($35 with a coupon).",
            "From $5 to $ 6, or 7$\nand 8$.",
            "- Cafe $$\n- Diner $$\n- Grill $$$ or $$$",
            "[[Cost $a]] [[Fee b$]] [x](a$b) [y](c$d)",
            "In R, 5 %% 2 is 1.\n\n## B\n\nand 7 %% 3 too",
            "$$ - cheap lunch\n\n## Bank\n\n$$ - fair",
            "100%% sure\n\nand 50%% not",
            "\\$a$",
        ];
        for text in texts {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }
}
