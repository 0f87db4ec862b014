//! Cuts a long text to one reply, and says how to get the rest.

use std::ops::Range;

use super::counted;
use crate::error::{Error, Result};
use crate::text::lines;

/// No reply is longer.
pub const MAX_REPLY_CHARS: usize = 40_000;
/// What a page may hold, leaving room for a line above it and one below.
pub const PAGE_CHARS: usize = 39_000;

/// Which part of a text is wanted. Zero means the default.
#[derive(Clone, Copy, Default)]
pub struct Window {
    /// The first line, from 1.
    pub offset: usize,
    /// The first character of that line, from 1.
    pub column: usize,
    pub max_lines: usize,
}

/// The part of a text that fits.
pub struct Page {
    pub range: Range<usize>,
    /// How to get the rest, if there is any.
    pub notice: Option<String>,
}

impl Page {
    pub fn of(text: &str, window: Window) -> Result<Self> {
        let first = window.offset.max(1);
        let mut rest = lines::of(text).skip(first - 1).peekable();
        let Some(line) = rest.peek().copied() else {
            let past = Error::refused(
                format!(
                    "offset {first} is past the end: there are {}.",
                    counted(lines::of(text).count(), "line")
                ),
                "Use a smaller offset.",
            );
            return if first == 1 { Ok(Self { range: 0..0, notice: None }) } else { Err(past) };
        };
        let column = window.column.max(1);
        let start = line.start
            + line
                .text
                .char_indices()
                .map(|(at, _)| at)
                .chain([line.text.len()])
                .nth(column - 1)
                .ok_or_else(|| {
                    Error::refused(
                        format!("column {column} is past the end of line {first}."),
                        "Use a smaller column.",
                    )
                })?;
        let limit =
            text[start..].char_indices().nth(PAGE_CHARS).map_or(text.len(), |(length, _)| start + length);
        let max_lines = if window.max_lines == 0 { usize::MAX } else { window.max_lines };
        let (mut shown, mut end) = (0, start);
        while let Some(line) = rest.next_if(|line| shown < max_lines && line.end <= limit) {
            (shown, end) = (shown + 1, line.end);
        }
        if shown == 0 {
            let end = limit.min(line.start + line.text.len());
            let (left, next) = (text[end..].chars().count(), column + text[start..end].chars().count());
            return Ok(Self {
                range: start..end,
                notice: Some(format!(
                    "[truncated: {left} more characters; continue with offset={first} column={next}]"
                )),
            });
        }
        let left = rest.count();
        Ok(Self {
            range: start..end,
            notice: (left > 0).then(|| {
                format!("[truncated: {}; continue with offset={}]", counted(left, "more line"), first + shown)
            }),
        })
    }

    pub fn render(&self, text: &str) -> String {
        let shown = &text[self.range.clone()];
        match &self.notice {
            Some(notice) => format!("{shown}{}{notice}", if lines::is_ended(shown) { "" } else { "\n" }),
            None => shown.to_owned(),
        }
    }
}

/// `rows` as lines, as many as fit in `room` characters, then a notice that ends in `next`.
pub fn rows_within(rows: &[String], room: usize, noun: &str, next: &str) -> String {
    let mut used = 0;
    let fits = |row: &&String| {
        used += row.chars().count() + 1;
        used <= room
    };
    let mut shown: Vec<_> = rows.iter().take_while(fits).cloned().collect();
    if shown.len() < rows.len() {
        shown.push(format!(
            "[truncated: {}; {next}]",
            counted(rows.len() - shown.len(), &format!("more {noun}"))
        ));
    }
    shown.join("\n")
}

/// The last guard on a reply's size, for what no tool foresaw.
pub fn within_limit(text: String) -> String {
    if text.len() <= MAX_REPLY_CHARS || text.chars().count() <= MAX_REPLY_CHARS {
        return text;
    }
    let left = text.chars().count() - PAGE_CHARS;
    format!(
        "{}\n[truncated: {left} more characters; ask for less, with `project` or a smaller limit]",
        lines::shorten(&text, PAGE_CHARS)
    )
}
