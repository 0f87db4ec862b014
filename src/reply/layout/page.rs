//! Cuts a long text to the size of one reply, and tells the reader how to get the remainder.

use std::ops::Range;

use super::audience::Audience;
use crate::error::{Error, Hint, Result};
use crate::text::lines;

/// The maximum length of any reply.
pub const MAX_REPLY_CHARS: usize = 40_000;
/// The maximum length of a page, which leaves space for a line above it and one below.
pub const PAGE_CHARS: usize = 39_000;

/// The part of a text that a caller asks for. Zero in a field means its default.
#[derive(Clone, Copy, Default)]
pub struct Window {
    /// The first line, from 1.
    pub offset: usize,
    /// The first character of that line, from 1.
    pub column: usize,
    /// The most lines to show.
    pub max_lines: usize,
    /// The most characters to show.
    pub max_chars: usize,
}

/// The part of a text that fits in a reply.
pub struct Page {
    /// The page's byte range in the text.
    pub range: Range<usize>,
    /// The text after the page, if there is any.
    pub remainder: Option<Remainder>,
}

/// How much text follows a page, and the line and column at which it starts.
pub enum Remainder {
    /// The page ends at the end of a line, and `count` lines follow.
    Lines { count: usize, offset: usize },
    /// The page ends inside a line that is longer than a reply.
    Characters { count: usize, offset: usize, column: usize },
}

impl Window {
    /// The most characters that the window holds.
    pub fn char_budget(self) -> usize {
        if self.max_chars == 0 { PAGE_CHARS } else { self.max_chars }
    }

    /// The number of the window's last line. A window without `max_lines` is taken to hold `default_lines`.
    pub fn last_line(self, default_lines: usize) -> usize {
        self.offset.saturating_sub(1) + if self.max_lines == 0 { default_lines } else { self.max_lines }
    }
}

impl Page {
    /// The part of `text` that `window` selects, cut at the end of a line. If the first line alone exceeds the window's
    /// budget, the page ends inside that line. Fails if the window's offset is past the last line, or its column past
    /// the end of the line.
    pub fn cut(text: &str, window: Window) -> Result<Self> {
        let offset = window.offset.max(1);
        let column = window.column.max(1);
        let mut remaining_lines = lines::of(text).skip(offset - 1).peekable();
        let Some(first_line) = remaining_lines.peek().copied() else {
            if offset == 1 {
                return Ok(Self { range: 0..0, remainder: None });
            }
            let line_count = counted(lines::of(text).count(), "line");
            return Err(Error::refused(
                format!("offset {offset} is past the end: there are {line_count}."),
                Hint::LowerOffset,
            ));
        };
        let Some(skipped_bytes) = byte_offset_of_char(first_line.text, column - 1) else {
            return Err(Error::refused(
                format!("column {column} is past the end of line {offset}."),
                Hint::LowerColumn,
            ));
        };
        let start = first_line.start + skipped_bytes;
        let max_end = byte_offset_of_char(&text[start..], window.char_budget())
            .map_or(text.len(), |length| start + length);
        let max_lines = if window.max_lines == 0 { usize::MAX } else { window.max_lines };

        let mut shown_lines = 0;
        let mut end = start;
        while let Some(line) = remaining_lines.next_if(|line| shown_lines < max_lines && line.end <= max_end)
        {
            shown_lines += 1;
            end = line.end;
        }
        if shown_lines == 0 {
            let end = max_end.min(first_line.start + first_line.text.len());
            let remainder = Remainder::Characters {
                count: text[end..].chars().count(),
                offset,
                column: column + text[start..end].chars().count(),
            };
            return Ok(Self { range: start..end, remainder: Some(remainder) });
        }
        let remainder = match remaining_lines.count() {
            0 => None,
            count => Some(Remainder::Lines { count, offset: offset + shown_lines }),
        };
        Ok(Self { range: start..end, remainder })
    }

    /// Renders the page's part of `text`, followed by a notice of how to continue if there is a remainder.
    pub fn render(&self, text: &str, audience: Audience) -> String {
        self.render_with(text, "continue with", audience)
    }

    /// Renders the page's part of `text`. If there is a remainder, a notice follows with `instruction`, such as
    /// "continue with", and the arguments that fetch it.
    pub fn render_with(&self, text: &str, instruction: &str, audience: Audience) -> String {
        let shown = &text[self.range.clone()];
        let dashes = audience.pick("", "--");
        let notice = match self.remainder {
            None => return shown.to_owned(),
            Some(Remainder::Lines { count, offset }) => {
                format!("{}; {instruction} {dashes}offset={offset}", counted(count, "more line"))
            }
            Some(Remainder::Characters { count, offset, column }) => {
                format!(
                    "{count} more characters; {instruction} {dashes}offset={offset} {dashes}column={column}"
                )
            }
        };
        format!("{shown}{}[truncated: {notice}]", if lines::ends_at_line_start(shown) { "" } else { "\n" })
    }
}

/// The byte offset after the first `count` characters of `text`, or `None` if it has fewer.
fn byte_offset_of_char(text: &str, count: usize) -> Option<usize> {
    text.char_indices().map(|(offset, _)| offset).chain([text.len()]).nth(count)
}

/// Joins as many `rows` as fit in `budget` characters, one a line. If some do not fit, a last line counts them by
/// `noun` and gives `next_step`.
pub fn rows_within(rows: &[String], budget: usize, noun: &str, next_step: &str) -> String {
    let mut shown_rows = Vec::new();
    let mut used_chars = 0;
    for row in rows {
        used_chars += row.chars().count() + 1;
        if used_chars > budget {
            let omitted = counted(rows.len() - shown_rows.len(), &format!("more {noun}"));
            shown_rows.push(format!("[truncated: {omitted}; {next_step}]"));
            break;
        }
        shown_rows.push(row.clone());
    }
    shown_rows.join("\n")
}

/// Truncates a `text` that exceeds [`MAX_REPLY_CHARS`], and adds a notice. This is the last guard, for output that no
/// renderer has limited.
pub fn truncate_to_reply_limit(text: String, audience: Audience) -> String {
    // The length in bytes is tested first only because that is faster than counting characters.
    if text.len() <= MAX_REPLY_CHARS || text.chars().count() <= MAX_REPLY_CHARS {
        return text;
    }
    let omitted_chars = text.chars().count() - PAGE_CHARS;
    format!(
        "{}\n[truncated: {omitted_chars} more characters; ask for less, with {} or a smaller limit]",
        lines::shorten(&text, PAGE_CHARS),
        audience.pick("`project`", "--project")
    )
}

/// `count` followed by `noun`, which is made plural unless `count` is 1: "1 note", "2 matches".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 {
        ""
    } else if noun.ends_with("ch") {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}
