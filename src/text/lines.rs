//! Splits, numbers and edits the lines of a text, whether they end in LF, CRLF or a lone CR.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

/// One line of a text.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The line without its ending.
    pub text: &'a str,
    /// The offset of the line's first byte.
    pub start: usize,
    /// The offset after the line's ending, where the next line starts.
    pub end: usize,
}

/// The lines of `text`, ended by LF, CRLF or a lone CR.
pub fn of(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        if start >= text.len() {
            return None;
        }
        let line = starting_at(text, start);
        start = line.end;
        Some(line)
    })
}

/// The hash of each line of `text`, without its ending. These are stored, so the function must never change.
pub fn hashes(text: &str) -> impl Iterator<Item = u64> {
    of(text).map(|line| xxh3_64(line.text.as_bytes()))
}

/// The part of a line from the offset `start` to the line's end.
pub fn starting_at(text: &str, start: usize) -> Line<'_> {
    let rest = &text.as_bytes()[start..];
    let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
    let ending_length = match &rest[length..] {
        [] => 0,
        [b'\r', b'\n', ..] => 2,
        _ => 1,
    };
    Line { text: &text[start..start + length], start, end: start + length + ending_length }
}

/// The whole line that contains `offset`.
pub fn around(text: &str, offset: usize) -> Line<'_> {
    let offset = if splits_ending(text, offset) { offset - 1 } else { offset };
    let previous_ending = memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[..offset]);
    starting_at(text, previous_ending.map_or(0, |ending| ending + 1))
}

/// Whether `offset` lies between the CR and the LF of a CRLF.
pub fn splits_ending(text: &str, offset: usize) -> bool {
    offset > 0 && text.as_bytes()[offset - 1..].starts_with(b"\r\n")
}

/// The 1-based number of the line that contains `offset`.
pub fn number_at(text: &str, offset: usize) -> usize {
    LineCounter::new(text).line_at(offset)
}

/// Converts many offsets to line numbers. Ascending offsets need only one pass over the text.
pub struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    number: usize,
}

impl<'a> LineCounter<'a> {
    /// A counter positioned at the start of `text`.
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, number: 1 }
    }

    /// The 1-based number of the line that contains `offset`. An offset before the previous one restarts the count.
    pub fn line_at(&mut self, offset: usize) -> usize {
        if offset < self.offset {
            *self = Self::new(self.text);
        }
        let from = self.offset;
        let endings = memchr::memchr2_iter(b'\n', b'\r', &self.text.as_bytes()[from..offset]);
        // The CR of a CRLF is skipped, so that the pair counts once.
        self.number += endings.filter(|at| !splits_ending(self.text, from + at + 1)).count();
        self.offset = offset;
        self.number
    }
}

/// A text whose lines can be looked up by their 0-based indexes.
pub struct IndexedLines<'a> {
    text: &'a str,
    /// The offset of each line, and then the length of the text.
    starts: Vec<usize>,
}

impl<'a> IndexedLines<'a> {
    /// Finds the lines of `text`.
    pub fn new(text: &'a str) -> Self {
        Self { text, starts: of(text).map(|line| line.start).chain([text.len()]).collect() }
    }

    /// The number of lines.
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The text of the lines with these `indexes`, with their endings.
    pub fn text_of(&self, indexes: Range<usize>) -> &'a str {
        &self.text[self.starts[indexes.start]..self.starts[indexes.end]]
    }
}

/// The prevailing line ending of `text`. LF wins a tie, and a lone CR is chosen only if the text has no other ending.
pub fn dominant_ending(text: &str) -> &'static str {
    let mut lf = 0;
    let mut crlf = 0;
    let mut cr = 0;
    for line in of(text) {
        match &text[line.start + line.text.len()..line.end] {
            "\n" => lf += 1,
            "\r\n" => crlf += 1,
            "\r" => cr += 1,
            _ => {}
        }
    }
    if lf == 0 && crlf == 0 && cr > 0 {
        "\r"
    } else if crlf > lf {
        "\r\n"
    } else {
        "\n"
    }
}

/// `text` with every line ending replaced by `ending`.
pub fn with_ending(text: &str, ending: &str) -> String {
    let has_ending = |line: &Line| line.start + line.text.len() < line.end;
    of(text).flat_map(|line| [line.text, if has_ending(&line) { ending } else { "" }]).collect()
}

/// Whether `text` is empty or ends in a line break, so that appended text starts its own line.
pub fn ends_at_line_start(text: &str) -> bool {
    text.is_empty() || text.ends_with(['\n', '\r'])
}

/// The byte ranges of `old` and of `new` that remain after their common leading and trailing lines are removed.
pub fn changed_ranges(old: &str, new: &str) -> (Range<usize>, Range<usize>) {
    let prefix_length = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    // A CR that only one text continues with an LF does not end the same line in both.
    let is_half_ending = splits_ending(old, prefix_length) || splits_ending(new, prefix_length);
    let prefix = &new.as_bytes()[..prefix_length - usize::from(is_half_ending)];
    let start = memchr::memrchr2(b'\n', b'\r', prefix).map_or(0, |ending| ending + 1);

    let old_rest = &old.as_bytes()[start..];
    let new_rest = &new.as_bytes()[start..];
    let suffix_length = old_rest.iter().rev().zip(new_rest.iter().rev()).take_while(|(a, b)| a == b).count();
    let suffix = &new_rest[new_rest.len() - suffix_length..];
    // The suffix may begin in the middle of a line, so only the part after its first line break counts.
    let trailing_bytes = match memchr::memchr2(b'\n', b'\r', suffix) {
        Some(ending) => new.len() - starting_at(new, new.len() - suffix_length + ending).end,
        None => 0,
    };
    (start..old.len() - trailing_bytes, start..new.len() - trailing_bytes)
}

/// `text` with `range` replaced.
pub fn splice(text: &str, range: Range<usize>, replacement: &str) -> String {
    [&text[..range.start], replacement, &text[range.end..]].concat()
}

/// `text` with each range in `edits` replaced by its string. Of two overlapping edits, the one that starts later is
/// skipped.
pub fn splice_all(text: &str, mut edits: Vec<(Range<usize>, impl AsRef<str>)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let mut edited = String::with_capacity(text.len());
    let mut copied_up_to = 0;
    for (range, replacement) in edits {
        if range.start >= copied_up_to {
            edited.extend([&text[copied_up_to..range.start], replacement.as_ref()]);
            copied_up_to = range.end;
        }
    }
    edited + &text[copied_up_to..]
}

/// `text` trimmed, with each run of whitespace collapsed to one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters of `text`, ending in `…` if it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    let Some((limit_offset, _)) = text.char_indices().nth(limit) else { return text.to_owned() };
    // One more character is dropped to make space for the ellipsis.
    let end = text.floor_char_boundary(limit_offset.saturating_sub(1));
    format!("{}…", text[..end].trim_end())
}

/// The non-blank lines of `text` as a block quote.
pub fn quoted(text: &str) -> String {
    let non_blank = of(text).map(|line| line.text.trim_end()).filter(|line| !line.is_empty());
    non_blank.map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}
