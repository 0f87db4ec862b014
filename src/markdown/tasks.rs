//! Checkbox tasks.

use std::ops::Range;

use super::outline::Outline;
use crate::text::lines;

/// One `- [ ]` line.
#[derive(Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Task {
    /// Its line, without spaces at the end.
    pub range: Range<usize>,
    /// Whether it is still to do; `[x]` and the cancelled `[-]` are not.
    pub is_open: bool,
}

/// The tasks from `body_start` on, in order.
pub fn of(text: &str, body_start: usize, outline: &Outline) -> Vec<Task> {
    let mut tasks = Vec::new();
    for line in lines::of(text).filter(|line| line.start >= body_start) {
        let item =
            line.text.trim_start_matches([' ', '\t', '>']).trim_start_matches(|c: char| c.is_ascii_digit());
        let item_start = line.start + line.text.len() - item.len();
        if let Some(mark) = checkbox_mark(item)
            && !outline.is_opaque(item_start)
        {
            let range = line.start..line.start + line.text.trim_end().len();
            tasks.push(Task { range, is_open: !"xX-".contains(mark) });
        }
    }
    tasks
}

/// What stands between the brackets, if `item` is a list item that starts with a checkbox.
fn checkbox_mark(item: &str) -> Option<char> {
    let after_bullet = item.strip_prefix(['-', '*', '+', '.', ')'])?.strip_prefix([' ', '\t'])?;
    let mut rest = after_bullet.trim_start().strip_prefix('[')?.chars();
    let mark = rest.next()?;
    rest.as_str().starts_with("] ").then_some(mark)
}
