//! Renders the rows of a base as a table, under the view's name, warnings and summaries.

use crate::query::BaseRows;
use crate::reply::layout::audience::Audience;
use crate::reply::layout::excerpts::ReplyBudget;
use crate::reply::layout::page::counted;
use crate::reply::layout::rendered::Reply;
use crate::reply::layout::table::{self, Continuation};
use crate::text::lines;

/// The most mistakes, and the most summaries, that are shown above the table.
const MAX_LINES_PER_KIND: usize = 10;
const MAX_TITLE_LINE_CHARS: usize = 300;

/// Renders a base's `rows` as a table of at most `max_chars`. Above the table stand the view's name and row count,
/// any likely mistakes in the base, and its summaries.
pub fn render(rows: &BaseRows, continuation: Continuation, max_chars: usize, audience: Audience) -> Reply {
    let BaseRows { name, other_views, table, summaries, mistakes } = rows;
    let mut first_line = format!("View '{name}': {}", counted(table.total, "row"));
    if !other_views.is_empty() && !matches!(continuation, Continuation::EmbeddedBase) {
        first_line += &format!(". Other views: {}", other_views.join(", "));
    }
    let mut title_lines = vec![first_line];
    title_lines.extend(mistakes.iter().take(MAX_LINES_PER_KIND).cloned());
    for (label, value) in summaries.iter().take(MAX_LINES_PER_KIND) {
        title_lines.push(format!("{label}: {}", value.text));
    }
    for line in &mut title_lines {
        *line = lines::shorten(&lines::one_line(line), MAX_TITLE_LINE_CHARS);
    }
    let budget = ReplyBudget { characters: max_chars, lines: usize::MAX };
    table::render(&title_lines.join("\n"), table, "row", continuation, budget, audience)
}
