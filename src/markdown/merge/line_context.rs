//! Which lines give a line its meaning: its key, its list item, its fences, its table's header, its heading.

use crate::markdown::parse::frontmatter::Frontmatter;
use crate::text::lines;

/// What one line stands in, as indexes of lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineContext {
    /// The line that opens what it stands in.
    pub parent: Option<usize>,
    /// If it opens something itself, the line that must stay with it: a closing fence, or a table's rule.
    pub partner: Option<usize>,
}

/// The nesting of each line of `text`. Headings and blank lines stand in nothing.
pub fn of(text: &str) -> Vec<LineContext> {
    let all: Vec<_> = lines::of(text).collect();
    let mut nesting = vec![LineContext::default(); all.len()];
    let bom = text.len() - text.trim_start_matches('\u{feff}').len();
    let body_start = Frontmatter::of(&text[bom..]).body_start;
    let body = if body_start == 0 { 0 } else { all.partition_point(|line| line.start < bom + body_start) };
    if let Some(close) = body.checked_sub(1) {
        nesting[0].partner = Some(close);
        let mut above = Indents::default();
        for index in 1..close {
            // In YAML an item may stand at its key's own indentation.
            let line = all[index].text;
            let depth = 2 * indent_of(line) + usize::from(line.trim_start().starts_with("- "));
            nesting[index].parent = above.enter(depth, index).or(Some(0));
        }
    }
    let (mut heading, mut above) = (None, Indents::default());
    // The line that opened the fence, the table or the quote that we are in.
    let mut open: Option<usize> = None;
    for (index, line) in all.iter().enumerate().skip(body) {
        let words = line.text.trim();
        if let Some(start) = open.filter(|start| goes_on(all[*start].text.trim(), words)) {
            let opener = all[start].text.trim();
            nesting[index].parent = Some(start);
            if fence_of(opener).is_some_and(|fence| {
                fence_of(words).is_some_and(|own| own == words && own.starts_with(fence))
            }) {
                (nesting[start].partner, open) = (Some(index), None);
            } else if opener.starts_with('|') && index == start + 1 {
                nesting[start].partner = Some(index);
            }
            continue;
        }
        open = (fence_of(words).is_some() || words.starts_with(['|', '>'])).then_some(index);
        if line.text.starts_with('#') && line.text.trim_start_matches('#').starts_with(' ') {
            (heading, above) = (Some(index), Indents::default());
        } else if !words.is_empty() {
            nesting[index].parent = above.enter(indent_of(line.text), index).or(heading);
        }
    }
    nesting
}

/// Whether `line` belongs to the fence, table or quote that `opener` began.
fn goes_on(opener: &str, line: &str) -> bool {
    fence_of(opener).is_some() || (!line.is_empty() && line.chars().next() == opener.chars().next())
}

/// The run of backticks or tildes that makes `line` a fence.
fn fence_of(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
    let rest = line.trim_start_matches(mark);
    Some(&line[..line.len() - rest.len()]).filter(|fence| fence.len() >= 3 && !rest.contains(mark))
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The depth and index of each line that later ones may be indented under.
#[derive(Default)]
struct Indents(Vec<(usize, usize)>);

impl Indents {
    /// Adds a line, and returns the nearest one above that is less deep.
    fn enter(&mut self, depth: usize, index: usize) -> Option<usize> {
        while self.0.pop_if(|(own, _)| *own >= depth).is_some() {}
        let parent = self.0.last().map(|(_, parent)| *parent);
        self.0.push((depth, index));
        parent
    }
}
