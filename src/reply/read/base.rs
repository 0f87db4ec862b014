//! Renders the rows of a base as a table, under the view's name, warnings, groups and summaries.

use crate::query::{BaseRows, Grouping};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::excerpts::ReplyBudget;
use crate::reply::layout::page::counted;
use crate::reply::layout::rendered::Reply;
use crate::reply::layout::table::{self, Continuation};
use crate::text::lines;

/// The most mistakes that are shown above the table.
const MAX_MISTAKES: usize = 10;
const MAX_TITLE_LINE_CHARS: usize = 300;

/// Renders a base's `rows` as a table of at most `max_chars`. Above the table stand the view's name and row count,
/// any likely mistakes in the base, its groups and its summaries.
pub fn render(rows: &BaseRows, continuation: Continuation, max_chars: usize, audience: Audience) -> Reply {
    let BaseRows { name, other_views, table, grouping, mistakes, unjudged_paths } = rows;
    let mut first_line = format!("View '{name}': {}", counted(table.total, "row"));
    if !other_views.is_empty() && !matches!(continuation, Continuation::EmbeddedBase) {
        first_line += &format!(". Other views: {}", other_views.join(", "));
    }
    let mut title_lines = vec![first_line];
    title_lines.extend(mistakes.iter().take(MAX_MISTAKES).cloned());
    title_lines.extend(grouping.iter().flat_map(group_lines));
    for line in &mut title_lines {
        *line = lines::shorten(&lines::one_line(line), MAX_TITLE_LINE_CHARS);
    }
    let budget = ReplyBudget { characters: max_chars, lines: usize::MAX };
    let title = title_lines.join("\n") + &table::unjudged_notice(unjudged_paths);
    table::render(&title, table, "row", continuation, budget, audience)
}

/// A line that says what the view groups by, and a line for each listed group with its size and summaries.
fn group_lines(Grouping { title, count, groups }: &Grouping) -> Vec<String> {
    if groups.is_empty() {
        return Vec::new();
    }
    let cut = if groups.len() < *count { format!(", the first {}", groups.len()) } else { String::new() };
    let mut group_lines = vec![format!("{} by {title}{cut}:", counted(*count, "group"))];
    for group in groups {
        let value = if group.value.is_empty() { "(none)" } else { &lines::shorten(&group.value, 100) };
        let mut figures = vec![counted(group.row_count, "row")];
        figures.extend(table::describe_totals(&group.totals));
        group_lines.push(format!("- {value}: {}", figures.join("; ")));
    }
    group_lines
}
