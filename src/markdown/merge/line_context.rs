//! Finds the line that each line of a note is nested under: its YAML key, list item, opening fence, table header or
//! heading.

use crate::markdown::parse::fence::Fence;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::text::lines::{self, Line};

/// The lines that give one line its meaning, as 0-based line indexes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineContext {
    /// The line that this line is nested under.
    pub parent: Option<usize>,
    /// If this line opens a block, the line that must stay with it: a closing fence, or a table's delimiter row.
    pub partner: Option<usize>,
}

/// The context of each line of the note `text`. Headings have no parent, and neither do blank lines outside code and
/// frontmatter.
pub fn line_contexts(text: &str) -> Vec<LineContext> {
    let mut contexts = vec![LineContext::default(); lines::of(text).count()];
    let bom_length = text.len() - text.trim_start_matches('\u{feff}').len();
    let frontmatter = Frontmatter::parse(&text[bom_length..]);
    let mut first_body_line = 0;
    if frontmatter.exists() {
        let frontmatter_lines: Vec<_> = lines::of(&text[..bom_length + frontmatter.body_start]).collect();
        first_body_line = frontmatter_lines.len();
        nest_frontmatter(&frontmatter_lines, &mut contexts);
    }
    nest_body(text, first_body_line, &mut contexts);
    contexts
}

/// Fills in `contexts` for `frontmatter_lines`, which include both fences. A top-level key's parent is the first line.
fn nest_frontmatter(frontmatter_lines: &[Line], contexts: &mut [LineContext]) {
    let closing_fence = frontmatter_lines.len() - 1;
    contexts[0].partner = Some(closing_fence);
    let mut ancestors = IndentStack::default();
    for index in 1..closing_fence {
        // In YAML a list item may have the same indentation as its key, so it counts as half a level deeper.
        let line = frontmatter_lines[index].text;
        let depth = 2 * indent_of(line) + usize::from(line.trim_start().starts_with("- "));
        contexts[index].parent = ancestors.push_line(depth, index).or(Some(0));
    }
}

/// Fills in `contexts` for the lines of `text` from `first_body_line` on. A line's parent is the opener of its code block,
/// table or quote, else the nearest less indented line, else its heading.
fn nest_body(text: &str, first_body_line: usize, contexts: &mut [LineContext]) {
    let mut heading = None;
    let mut ancestors = IndentStack::default();
    // This is the index and the content of the line that opened the current code block, table or quote.
    let mut open_block: Option<(usize, &str)> = None;
    for (index, line) in lines::of(text).enumerate().skip(first_body_line) {
        let content = line.text.trim();
        if let Some((start, opener)) = open_block
            && continues_block(opener, content)
        {
            contexts[index].parent = Some(start);
            if Fence::parse(opener).is_some_and(|fence| fence.is_closed_by(content)) {
                contexts[start].partner = Some(index);
                open_block = None;
            } else if opener.starts_with('|') && index == start + 1 {
                contexts[start].partner = Some(index);
            }
            continue;
        }
        let opens_block = Fence::parse(content).is_some() || content.starts_with(['|', '>']);
        open_block = if opens_block { Some((index, content)) } else { None };
        let is_heading = line.text.starts_with('#') && line.text.trim_start_matches('#').starts_with(' ');
        if is_heading {
            heading = Some(index);
            ancestors = IndentStack::default();
        } else if !content.is_empty() {
            contexts[index].parent = ancestors.push_line(indent_of(line.text), index).or(heading);
        }
    }
}

/// Whether `line` belongs to the code block, table or quote that the line `opener` started.
fn continues_block(opener: &str, line: &str) -> bool {
    Fence::parse(opener).is_some() || (!line.is_empty() && line.chars().next() == opener.chars().next())
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The depth and index of each line that later ones may be indented under.
#[derive(Default)]
struct IndentStack(Vec<(usize, usize)>);

impl IndentStack {
    /// Pushes the line `index` at `depth`, and returns the index of the nearest less deep line above it.
    fn push_line(&mut self, depth: usize, index: usize) -> Option<usize> {
        while self.0.pop_if(|(ancestor_depth, _)| *ancestor_depth >= depth).is_some() {}
        let parent = self.0.last().map(|(_, parent)| *parent);
        self.0.push((depth, index));
        parent
    }
}
