//! Recognizes the fences of code blocks, for code that reads a text line by line.

use std::fmt::{self, Display};

/// A run of three or more backticks or tildes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence {
    mark: char,
    length: usize,
}

impl Fence {
    /// The fence with which `line` starts, after any indentation. `None` also if its backticks open inline code.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim_start();
        let mark = line.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
        let info = line.trim_start_matches(mark);
        let length = line.len() - info.len();
        let is_inline_code = mark == '`' && info.contains('`');
        if length >= 3 && !is_inline_code { Some(Self { mark, length }) } else { None }
    }

    /// Whether `line` closes the block that this fence opened: it has only the same mark, at least as many times.
    pub fn is_closed_by(self, line: &str) -> bool {
        let line = line.trim();
        line.len() >= self.length && line.chars().all(|c| c == self.mark)
    }

    /// The fence that is open after `line`, given the one that was `open` before it.
    pub fn open_after(open: Option<Self>, line: &str) -> Option<Self> {
        match open {
            Some(fence) if fence.is_closed_by(line) => None,
            Some(fence) => Some(fence),
            None => Self::parse(line),
        }
    }
}

impl Display for Fence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.mark.to_string().repeat(self.length))
    }
}
