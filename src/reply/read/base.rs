//! The words around the rows of a base.

use crate::query::BaseRows;
use crate::reply::layout::audience::Audience;
use crate::reply::layout::excerpts::ReplyBudget;
use crate::reply::layout::page::counted;
use crate::reply::layout::rendered::Reply;
use crate::reply::layout::table::{self, Offset};
use crate::text::lines;

const MAX_REMARKS: usize = 10;
const MAX_REMARK_CHARS: usize = 300;

pub fn render(rows: &BaseRows, offset: Offset, characters: usize, audience: Audience) -> Reply {
    let BaseRows { name, other_views, table, summaries, mistakes } = rows;
    let mut title = format!("View '{name}': {}", counted(table.total, "row"));
    if !other_views.is_empty() && !matches!(offset, Offset::None) {
        title += &format!(". Other views: {}", other_views.join(", "));
    }
    let summaries = summaries.iter().map(|(title, value)| format!("{title}: {}", value.text));
    let remarks = [title]
        .into_iter()
        .chain(mistakes.iter().take(MAX_REMARKS).cloned())
        .chain(summaries.take(MAX_REMARKS));
    let top: Vec<_> =
        remarks.map(|remark| lines::shorten(&lines::one_line(&remark), MAX_REMARK_CHARS)).collect();
    table::render(
        &top.join("\n"),
        table,
        "row",
        offset,
        ReplyBudget { characters, lines: usize::MAX },
        audience,
    )
}
