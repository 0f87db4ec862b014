//! Cuts a long text to one reply, and says how to get the rest.

use std::ops::Range;

use super::audience::Audience;
use crate::error::{Error, Hint, Result};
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
    /// How many lines at most.
    pub max_lines: usize,
    /// How many characters at most.
    pub max_chars: usize,
}

/// The part of a text that fits.
pub struct Page {
    /// Where it is in the text.
    pub range: Range<usize>,
    /// What follows it, if anything does.
    pub rest: Option<Remainder>,
}

/// What a page leaves out, and where that begins.
pub enum Remainder {
    /// Whole lines.
    Lines { count: usize, offset: usize },
    /// The page ends inside a line that is longer than a reply.
    Characters { count: usize, offset: usize, column: usize },
}

impl Window {
    /// How many characters it holds.
    pub fn room(self) -> usize {
        if self.max_chars == 0 { PAGE_CHARS } else { self.max_chars }
    }

    /// The number of the last line in it, taking it to hold `default_lines` if it has no limit.
    pub fn last_line(self, default_lines: usize) -> usize {
        self.offset.saturating_sub(1) + if self.max_lines == 0 { default_lines } else { self.max_lines }
    }
}

impl Page {
    /// As much of `window` as one reply holds.
    pub fn of(text: &str, window: Window) -> Result<Self> {
        let (offset, column) = (window.offset.max(1), window.column.max(1));
        let mut rest = lines::of(text).skip(offset - 1).peekable();
        let Some(first) = rest.peek().copied() else {
            if offset == 1 {
                return Ok(Self { range: 0..0, rest: None });
            }
            let all = counted(lines::of(text).count(), "line");
            return Err(Error::refused(
                format!("offset {offset} is past the end: there are {all}."),
                Hint::LowerOffset,
            ));
        };
        let mut boundaries = first.text.char_indices().map(|(at, _)| at).chain([first.text.len()]);
        let Some(skipped) = boundaries.nth(column - 1) else {
            return Err(Error::refused(
                format!("column {column} is past the end of line {offset}."),
                Hint::LowerColumn,
            ));
        };
        let start = first.start + skipped;
        let limit =
            text[start..].char_indices().nth(window.room()).map_or(text.len(), |(length, _)| start + length);
        let max_lines = if window.max_lines == 0 { usize::MAX } else { window.max_lines };
        let (mut shown, mut end) = (0, start);
        while let Some(line) = rest.next_if(|line| shown < max_lines && line.end <= limit) {
            shown += 1;
            end = line.end;
        }
        if shown == 0 {
            let end = limit.min(first.start + first.text.len());
            let (count, column) = (text[end..].chars().count(), column + text[start..end].chars().count());
            return Ok(Self {
                range: start..end,
                rest: Some(Remainder::Characters { count, offset, column }),
            });
        }
        let count = rest.count();
        Ok(Self {
            range: start..end,
            rest: (count > 0).then_some(Remainder::Lines { count, offset: offset + shown }),
        })
    }

    /// Its part of `text`, and a line on how to continue.
    pub fn render(&self, text: &str, audience: Audience) -> String {
        self.render_with(text, "continue with", audience)
    }

    /// As [`Self::render`], with `how` before the arguments that fetch the rest.
    pub fn render_with(&self, text: &str, how: &str, audience: Audience) -> String {
        let shown = &text[self.range.clone()];
        let dashes = audience.pick("", "--");
        let notice = match self.rest {
            None => return shown.to_owned(),
            Some(Remainder::Lines { count, offset }) => {
                format!("{}; {how} {dashes}offset={offset}", counted(count, "more line"))
            }
            Some(Remainder::Characters { count, offset, column }) => {
                format!("{count} more characters; {how} {dashes}offset={offset} {dashes}column={column}")
            }
        };
        format!("{shown}{}[truncated: {notice}]", if lines::is_ended(shown) { "" } else { "\n" })
    }
}

/// `rows` as lines, as many as fit in `room` characters, then a notice that ends in `next`.
pub fn rows_within(rows: &[String], room: usize, noun: &str, next: &str) -> String {
    let (mut shown, mut used) = (Vec::new(), 0);
    for row in rows {
        used += row.chars().count() + 1;
        if used > room {
            let left = counted(rows.len() - shown.len(), &format!("more {noun}"));
            shown.push(format!("[truncated: {left}; {next}]"));
            break;
        }
        shown.push(row.clone());
    }
    shown.join("\n")
}

/// The last guard on a reply's size, for what no tool foresaw.
pub fn within_limit(text: String, audience: Audience) -> String {
    if text.len() <= MAX_REPLY_CHARS || text.chars().count() <= MAX_REPLY_CHARS {
        return text;
    }
    let left = text.chars().count() - PAGE_CHARS;
    format!(
        "{}\n[truncated: {left} more characters; ask for less, with {} or a smaller limit]",
        lines::shorten(&text, PAGE_CHARS),
        audience.pick("`project`", "--project")
    )
}

/// `count` and `noun`, in the plural unless there is one.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}
