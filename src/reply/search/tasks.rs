//! Renders the tasks that a search found.

use super::warnings;
use crate::clock;
use crate::memory::shown::Shown;
use crate::notes::tasks::{FoundTasks, TaskFilter};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::excerpts::ReplyBudget;
use crate::reply::layout::page::counted;
use crate::reply::layout::rendered::Reply;
use crate::reply::layout::table::{self, Continuation};
use crate::text::lines;

/// Renders the `found` tasks as a table within `budget`, under a title with their number, their order and today's date.
pub fn render(found: &FoundTasks, budget: ReplyBudget, audience: Audience) -> Reply {
    let noun = match found.task_filter {
        TaskFilter::Open => "open task",
        TaskFilter::Done => "done task",
        TaskFilter::Overdue => "overdue task",
        TaskFilter::All => "task",
    };
    let order = if found.is_sorted { "sorted" } else { "by due date" };
    let fallback_notice = if found.is_matched_by_note {
        "; none has the query's words, so these are of the notes that match it"
    } else {
        ""
    };
    let title = match found.table.total {
        0 => format!("No matches found: no {noun} fits."),
        total => format!("{} ({order}; today is {}{fallback_notice})", counted(total, noun), clock::today()),
    };
    let mut caveats = warnings::render_mistakes(&found.likely_mistakes);
    caveats += &table::unjudged_notice(&found.unjudged_paths);
    if let Some(filter) = &found.global_filter {
        let filter = lines::shorten(&lines::one_line(filter), 80);
        caveats += &format!("\nOnly lines with `{filter}` are tasks, as set in the Tasks plugin.");
    }
    let reply =
        table::render(&(title + &caveats), &found.table, "task", Continuation::SkipCount, budget, audience);
    // A row starts with its note's path.
    let shown = found.table.rows.iter().filter_map(|row| Some(Shown::overview(&row.first()?.text))).collect();
    Reply { shown, ..reply }.with_caveats(&caveats)
}
