//! Lines, whichever way they end.

use std::ops::Range;

/// One line of a text.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// The line without its ending.
    pub text: &'a str,
    /// Where it starts.
    pub start: usize,
    /// Where the next one starts.
    pub end: usize,
}

/// The lines of `text`, ended by LF, CRLF or a lone CR.
pub fn of(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let line = (start < text.len()).then(|| starting_at(text, start))?;
        start = line.end;
        Some(line)
    })
}

/// The rest of the line that `start` is in.
pub fn starting_at(text: &str, start: usize) -> Line<'_> {
    let rest = &text.as_bytes()[start..];
    let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
    let ending = if rest[length..].starts_with(b"\r\n") { 2 } else { usize::from(length < rest.len()) };
    Line { text: &text[start..start + length], start, end: start + length + ending }
}

/// The whole line that `offset` is in.
pub fn around(text: &str, offset: usize) -> Line<'_> {
    let before = &text.as_bytes()[..offset - usize::from(splits_ending(text, offset))];
    starting_at(text, memchr::memrchr2(b'\n', b'\r', before).map_or(0, |ending| ending + 1))
}

/// Whether `offset` lies between the CR and the LF of one ending.
pub fn splits_ending(text: &str, offset: usize) -> bool {
    offset > 0 && text.as_bytes()[offset - 1..].starts_with(b"\r\n")
}

/// The number, from 1, of the line that `offset` is in.
pub fn number_at(text: &str, offset: usize) -> usize {
    LineCounter::of(text).at(offset)
}

/// Line numbers for many offsets, in one pass when they come in order.
pub struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    number: usize,
}

impl<'a> LineCounter<'a> {
    /// Starts at the top of `text`.
    pub fn of(text: &'a str) -> Self {
        Self { text, offset: 0, number: 1 }
    }

    /// The number, from 1, of the line that `offset` is in.
    pub fn at(&mut self, offset: usize) -> usize {
        if offset < self.offset {
            *self = Self::of(self.text);
        }
        let (from, bytes) = (self.offset, self.text.as_bytes());
        let endings = memchr::memchr2_iter(b'\n', b'\r', &bytes[from..offset]);
        self.number += endings.filter(|at| !splits_ending(self.text, from + at + 1)).count();
        self.offset = offset;
        self.number
    }
}

/// The ending that most lines of `text` have.
pub fn ending_of(text: &str) -> &'static str {
    let (mut lf, mut crlf, mut cr) = (0, 0, 0);
    for line in of(text) {
        match &text[line.start + line.text.len()..line.end] {
            "\n" => lf += 1,
            "\r\n" => crlf += 1,
            "\r" => cr += 1,
            _ => {}
        }
    }
    match (lf, crlf, cr) {
        (0, 0, 1..) => "\r",
        _ if crlf > lf => "\r\n",
        _ => "\n",
    }
}

/// `text` with every line ending replaced by `ending`.
pub fn with_ending(text: &str, ending: &str) -> String {
    let ended = |line: &Line| line.start + line.text.len() < line.end;
    of(text).flat_map(|line| [line.text, if ended(&line) { ending } else { "" }]).collect()
}

/// Whether text added after `text` starts on a line of its own.
pub fn is_ended(text: &str) -> bool {
    text.is_empty() || text.ends_with(['\n', '\r'])
}

/// The lines of `old` and of `new` that lie between their common start and their common end.
pub fn differing(old: &str, new: &str) -> (Range<usize>, Range<usize>) {
    let same = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let start = memchr::memrchr2(b'\n', b'\r', &new.as_bytes()[..same]).map_or(0, |ending| ending + 1);
    let (old_rest, new_rest) = (&old.as_bytes()[start..], &new.as_bytes()[start..]);
    let same = old_rest.iter().rev().zip(new_rest.iter().rev()).take_while(|(a, b)| a == b).count();
    let same_end = &new_rest[new_rest.len() - same..];
    let whole_lines = memchr::memchr2(b'\n', b'\r', same_end).map_or(0, |ending| same - ending - 1);
    (start..old.len() - whole_lines, start..new.len() - whole_lines)
}

/// `text` with `range` replaced.
pub fn splice(text: &str, range: Range<usize>, replacement: &str) -> String {
    [&text[..range.start], replacement, &text[range.end..]].concat()
}

/// `text` with each range replaced. Of two that overlap, the later one is left out.
pub fn splice_all(text: &str, mut edits: Vec<(Range<usize>, impl AsRef<str>)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, new) in edits {
        if range.start >= copied {
            edited.extend([&text[copied..range.start], new.as_ref()]);
            copied = range.end;
        }
    }
    edited + &text[copied..]
}

/// `text` with each run of whitespace as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters of `text`, ending in `…` if it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        None => text.to_owned(),
        Some((end, _)) => format!("{}…", text[..text.floor_char_boundary(end.saturating_sub(1))].trim_end()),
    }
}
