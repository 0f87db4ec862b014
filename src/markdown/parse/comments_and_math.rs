//! Obsidian's `%%` comments and `$` math, which CommonMark lacks and in which nothing is Markdown.

use std::ops::Range;

use crate::text::lines;

/// What kind of stretch it is.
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

/// Whether a search could find anything, which for most notes saves it.
pub fn may_be_in(text: &str) -> bool {
    text.contains('$') || text.contains("%%")
}

/// The spans of `text` from `from` on, in order. No span opens where it `is_code`.
pub fn find(text: &str, mut from: usize, is_code: impl Fn(usize) -> bool) -> Vec<Span> {
    let bytes = text.as_bytes();
    let mut spans = Vec::new();
    while let Some(found) = bytes[from..].iter().position(|byte| b"%$[]".contains(byte)) {
        let at = from + found;
        from = at + 1;
        if is_code(at) || is_escaped(text, at) {
            continue;
        }
        let rest = &text[at..];
        let span = if rest.starts_with("%%") {
            comment_end(text, at).map(|end| (SpanKind::Comment, end))
        } else if rest.starts_with("$$") {
            from = at + rest.bytes().take_while(|byte| *byte == b'$').count();
            display_math_end(text, at).filter(|_| from == at + 2).map(|end| (SpanKind::Math, end))
        } else if rest.starts_with('$') {
            inline_math_end(text, at).filter(|end| !is_code(end - 1)).map(|end| (SpanKind::Math, end))
        } else {
            from = link_end(text, at).unwrap_or(from);
            None
        };
        if let Some((kind, end)) = span {
            spans.push(Span { kind, range: at..end });
            from = end;
        }
    }
    spans
}

/// `text` with the same offsets, and letters in place of all that the spans hold.
pub fn masked(text: &str, spans: &[Span]) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for Span { range, .. } in spans {
        for line in lines::of(&text[range.clone()]) {
            // What keeps a later line inside its list item or quote stays.
            let margin = line.text.len() - line.text.trim_start_matches([' ', '\t', '>']).len();
            let start = range.start + line.start;
            bytes[start + margin..start + line.text.len()].fill(b'x');
        }
        // On lines of its own it is a block. CommonMark's `<? ?>` is one too, with marks of the same length.
        let source = &text[range.clone()];
        let has_double_marks = source.len() >= 4 && (source.starts_with("%%") || source.starts_with("$$"));
        if has_double_marks && starts_line(text, range.start) && ends_line(text, range.end) {
            bytes[range.start..range.start + 2].copy_from_slice(b"<?");
            if source.ends_with(&source[..2]) {
                bytes[range.end - 2..range.end].copy_from_slice(b"?>");
            }
        }
    }
    // Only whole characters were replaced.
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}

fn comment_end(text: &str, open: usize) -> Option<usize> {
    let Some(length) = text[open + 2..].find("%%") else {
        // Obsidian hides the rest of the note behind a block that is never closed.
        return starts_line(text, open).then_some(text.len());
    };
    let close = open + 2 + length;
    // The `%%` of `100%%` or `5 %% 2` is no reason to hide whole paragraphs, let alone a heading.
    let stands_apart = || {
        let has_heading = lines::of(&text[open..close]).any(|line| line.text.starts_with('#'));
        text[..open].ends_with(char::is_whitespace) && ends_line(text, close + 2) && !has_heading
    };
    (starts_line(text, open) || is_one_paragraph(text, open..close) || stands_apart()).then_some(close + 2)
}

fn display_math_end(text: &str, open: usize) -> Option<usize> {
    let close = open + 2 + text[open + 2..].find("$$")?;
    // Unless it opens and closes a block, `$$` is as often a restaurant's price.
    let is_block = starts_line(text, open) && ends_line(text, close + 2);
    (is_block || is_one_paragraph(text, open..close)).then_some(close + 2)
}

/// The formula must touch both of its marks, and no digit may follow: that is what tells it from two prices.
fn inline_math_end(text: &str, open: usize) -> Option<usize> {
    let mut stops =
        memchr::memchr3_iter(b'$', b'\n', b'\r', &text.as_bytes()[open + 1..]).map(|at| open + 1 + at);
    let close = stops.find(|at| !(text[*at..].starts_with('$') && is_escaped(text, *at)))?;
    let (formula, after) = (&text[open + 1..close], text[close..].strip_prefix('$')?);
    let is_math = formula.trim() == formula && !after.starts_with(|c: char| c.is_ascii_digit());
    is_math.then_some(close + 1)
}

/// The end of the wikilink or the destination at `at`, whose `$` and `%` belong to a name.
fn link_end(text: &str, at: usize) -> Option<usize> {
    let (stops, closer): (&[char], _) = match text.get(at..at + 2)? {
        "[[" => (&['[', ']', '\n', '\r'], ']'),
        "](" => (&['(', ')', ']', '\n', '\r'], ')'),
        _ => return None,
    };
    let stop = at + 2 + text[at + 2..].find(stops)?;
    text[stop..].starts_with(closer).then_some(stop + 1)
}

fn is_escaped(text: &str, at: usize) -> bool {
    text[..at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1
}

/// Whether only indentation and the marks of quotes stand before `at` on its line.
fn starts_line(text: &str, at: usize) -> bool {
    lines::is_ended(text[..at].trim_end_matches([' ', '\t', '>']))
}

fn ends_line(text: &str, at: usize) -> bool {
    let rest = text[at..].trim_start_matches([' ', '\t']);
    rest.is_empty() || rest.starts_with(['\n', '\r'])
}

/// Whether `range` stays on one line, or within what is surely one paragraph.
fn is_one_paragraph(text: &str, range: Range<usize>) -> bool {
    let stretch = &text[range.clone()];
    if !stretch.contains(['\n', '\r']) {
        return true;
    }
    let begins_block = |line: lines::Line| match line.text.split_whitespace().next() {
        Some(word) => word.starts_with(['|', '`', '~']) || word.bytes().all(|byte| b"-*#".contains(&byte)),
        // The last line is cut where the closing mark begins.
        None => line.start + line.text.len() < stretch.len(),
    };
    !lines::around(text, range.start).text.starts_with('#') && !lines::of(stretch).skip(1).any(begins_block)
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
