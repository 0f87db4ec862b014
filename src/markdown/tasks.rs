//! Checkbox tasks.

use super::outline::Outline;
use crate::text::lines;

/// One `- [ ]` line.
#[derive(Debug)]
pub struct Task<'a> {
    /// The line as written.
    pub line: &'a str,
    /// Whether it is still to do; `[x]` and the cancelled `[-]` are not.
    pub open: bool,
}

/// The tasks of a note, in order.
pub fn of<'a>(text: &'a str, outline: &Outline) -> Vec<Task<'a>> {
    let task = |line: lines::Line<'a>| {
        let item =
            line.text.trim_start_matches([' ', '\t', '>']).trim_start_matches(|c: char| c.is_ascii_digit());
        let mut rest = item
            .strip_prefix(['-', '*', '+', '.', ')'])?
            .strip_prefix([' ', '\t'])?
            .trim_start()
            .strip_prefix('[')?
            .chars();
        let mark = rest.next()?;
        let is_task =
            rest.as_str().starts_with("] ") && !outline.is_opaque(line.start + line.text.len() - item.len());
        is_task.then_some(Task { line: line.text.trim_end(), open: !"xX-".contains(mark) })
    };
    lines::of(text).filter_map(task).collect()
}
