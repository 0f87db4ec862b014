//! The words above a table of tasks.

use super::warnings;
use crate::clock;
use crate::memory::shown::Shown;
use crate::notes::tasks::{FoundTasks, TaskFilter};
use crate::reply::layout::audience::Audience;
use crate::reply::layout::excerpts::ReplyBudget;
use crate::reply::layout::page::counted;
use crate::reply::layout::rendered::Reply;
use crate::reply::layout::table::{self, Offset};

pub fn render(found: &FoundTasks, room: ReplyBudget, audience: Audience) -> Reply {
    let noun = match found.wanted {
        TaskFilter::Open => "open task",
        TaskFilter::Done => "done task",
        TaskFilter::Overdue => "overdue task",
        TaskFilter::All => "task",
    };
    let order = if found.is_sorted { "sorted" } else { "by due date" };
    let by_note = if found.are_by_note {
        "; none has the query's words, so these are of the notes that match it"
    } else {
        ""
    };
    let title = match found.table.total {
        0 => format!("No matches found: no {noun} fits."),
        total => format!("{} ({order}; today is {}{by_note})", counted(total, noun), clock::today()),
    };
    let caveats = warnings::as_lines(&found.slips);
    let reply = table::render(&(title + &caveats), &found.table, "task", Offset::Skips, room, audience);
    // A row starts with its note's path.
    let shown = found.table.rows.iter().filter_map(|row| Some(Shown::glimpse(&row.first()?.text))).collect();
    Reply { shown, ..reply }.with_caveats(&caveats)
}
