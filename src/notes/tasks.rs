//! Finds the tasks of many notes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::search::{self, SearchMode, SearchRequest};
use crate::clock;
use crate::error::Result;
use crate::markdown::document::tasks::is_open;
use crate::query::{Cell, EvaluationContext, LikelyMistake, Row, Table, TableQuery, TaskRow};
use crate::search::scan::Pattern;
use crate::search::{Filter, check_length};
use crate::text::fold_name;
use crate::vault::is_under;
use crate::workspace::Call;

/// With a query that no task has, so many of the best notes give theirs.
const MATCHING_NOTES: usize = 10;

/// Which tasks are wanted.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TaskFilter {
    Open,
    Done,
    Overdue,
    All,
}

/// The tasks that a search found.
pub struct FoundTasks {
    /// Which were wanted.
    pub wanted: TaskFilter,
    /// A row for each.
    pub table: Table,
    /// Whether no task has the query's words, so that these are of the notes that match it.
    pub are_by_note: bool,
    /// Whether they are in an order that the caller chose, and not by due date.
    pub is_sorted: bool,
    /// What the question may have got wrong.
    pub slips: Vec<LikelyMistake>,
}

/// The `wanted` tasks that pass `search`, the one that is due first first.
pub fn find(
    call: &Call,
    search: &SearchRequest,
    question: &TableQuery,
    wanted: TaskFilter,
) -> Result<FoundTasks> {
    let (view, mut filter, today) = (call.view()?, search.filter_without_question(call)?, clock::today());
    let tags = std::mem::take(&mut filter.tags);
    let is_wanted = |task: &TaskRow| match wanted {
        TaskFilter::Open => is_open(task.mark()),
        TaskFilter::Done => "xX".contains(task.mark()),
        TaskFilter::Overdue => is_open(task.mark()) && task.due().is_some_and(|due| due < today),
        TaskFilter::All => true,
    };
    let notes = view.notes_under("")?.filter(|note| !note.tasks().is_empty() && filter.allows(*note));
    let tasks: Vec<_> =
        notes.flat_map(TaskRow::all_in).filter(|task| is_wanted(task) && has_tags(*task, &tags)).collect();
    let mut slips = question.unknown_properties(view, &TaskRow::FIELDS);
    let is_field = |name: &str| tasks.iter().any(|task| task.has_field(name));
    slips.retain(|slip| !matches!(slip, LikelyMistake::UnknownProperty { name, .. } if is_field(name)));

    let context = EvaluationContext::of(view)?;
    let (mut tasks, are_by_note) =
        matching(call, search, &filter, question.select(&context, tasks, Row::from)?)?;
    tasks.sort_by_cached_key(|task| (task.due().is_none(), task.due()));
    let (total, sorted) = (tasks.len(), question.sorted(&context, tasks, search.paging.end(), Row::from)?);

    if total == 0 {
        slips.extend(question.mismatch(&context, view)?);
    }

    let usual = if question.columns.is_empty() { "line, heading, due, task" } else { "line, heading, task" };
    let mut usual = TableQuery::parse(None, None, Some(usual))?;
    usual.columns.retain(|column| {
        !question
            .columns
            .iter()
            .any(|own| own.title == column.title || (own.title == "text" && column.title == "task"))
    });
    let mut rows = Vec::new();
    for task in search.paging.of(sorted, total)? {
        let mut row = vec![Cell::text(task.note.path())];
        row.extend(
            usual.cells(&context, task.into())?.into_iter().chain(question.cells(&context, task.into())?),
        );
        rows.push(row);
    }
    let titles = usual.columns.iter().chain(&question.columns).map(|column| column.title.clone());
    let table = Table {
        columns: ["path".to_owned()].into_iter().chain(titles).collect(),
        rows,
        skipped: search.paging.skip,
        total,
    };
    Ok(FoundTasks { wanted, table, are_by_note, is_sorted: question.has_order(), slips })
}

fn has_tags(task: TaskRow, wanted: &[String]) -> bool {
    wanted.iter().all(|wanted| {
        task.tags().into_iter().map(fold_name).any(|own| own == *wanted || is_under(&own, wanted))
    })
}

/// Those `tasks` that match the query, or else those of the notes that do, and whether it is the latter.
fn matching<'a>(
    call: &Call,
    search: &SearchRequest,
    filter: &Filter,
    mut tasks: Vec<TaskRow<'a>>,
) -> Result<(Vec<TaskRow<'a>>, bool)> {
    let Some(query) = search.query else { return Ok((tasks, false)) };
    check_length(query)?;
    let patterns = match search.pattern()? {
        Some(pattern) => vec![pattern],
        None => query.replace('"', " ").split_whitespace().map(Pattern::literal).collect::<Result<_>>()?,
    };
    let is_match = |task: &TaskRow| patterns.iter().all(|pattern| pattern.is_in(task.text()));
    if tasks.iter().any(is_match) || matches!(search.mode, SearchMode::Literal | SearchMode::Regex) {
        tasks.retain(is_match);
        return Ok((tasks, false));
    }
    let (_, found) = search::matches(call, search, filter, MATCHING_NOTES)?;
    tasks.retain(|task| found.hits.iter().any(|hit| hit.note.identity() == task.note.identity()));
    Ok((tasks, true))
}
