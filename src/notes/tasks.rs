//! Finds, filters and sorts the checkbox tasks of many notes.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::search::{self, SearchMode, SearchRequest};
use crate::clock;
use crate::error::Result;
use crate::markdown::document::tasks::TaskState;
use crate::query::{Cell, EvaluationContext, LikelyMistake, Paging, Row, Table, TableQuery, TaskRow};
use crate::search::scan::Pattern;
use crate::search::{Filter, check_pattern_length};
use crate::text::fold_name;
use crate::vault::is_under;
use crate::workspace::Call;

/// If no task matches the query, the tasks of this many best-matching notes are listed.
const MAX_FALLBACK_NOTES: usize = 10;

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
    /// Which tasks were requested.
    pub task_filter: TaskFilter,
    /// The table with a row for each task.
    pub table: Table,
    /// True if no task matches the query, so that the table has the tasks of the notes that match it.
    pub is_matched_by_note: bool,
    /// Whether the tasks are sorted by the caller's sort keys rather than by due date.
    pub is_sorted: bool,
    /// The likely mistakes in the `where` condition, sort keys and columns.
    pub likely_mistakes: Vec<LikelyMistake>,
    /// The notes with a task that the condition or a total left out because it could not use a value.
    pub unjudged_paths: Vec<String>,
    /// The text that the Tasks plugin requires in a task, if it is set.
    pub global_filter: Option<String>,
}

/// Finds the tasks in the given `state` that pass `search` and the condition of `table_query`. They are sorted by its
/// sort keys, and then by due date.
pub fn find(
    call: &Call,
    search: &SearchRequest,
    table_query: &TableQuery,
    state: TaskFilter,
) -> Result<FoundTasks> {
    let view = call.view()?;
    let mut filter = search.filter_without_condition(call)?;
    filter.paths.exclude.extend(search.unnamed_templates(view));
    let settings = view.task_settings()?;
    let today = clock::today();
    // Tags are checked for each task, and not for its whole note.
    let tags = std::mem::take(&mut filter.tags);
    let notes = view.notes_under("")?.filter(|note| !note.tasks().is_empty() && filter.allows(*note));
    let tasks: Vec<_> = notes
        .flat_map(|note| TaskRow::all_in(note, &settings))
        .filter(|task| is_in_state(*task, state, today) && has_tags(*task, &tags))
        .collect();

    let mut mistakes = table_query.unknown_properties(view, &TaskRow::FIELDS);
    // A name is no mistake if some task has it as a field.
    let is_task_field = |name: &str| tasks.iter().any(|task| task.has_field(name));
    mistakes.retain(
        |mistake| !matches!(mistake, LikelyMistake::UnknownProperty { name, .. } if is_task_field(name)),
    );

    let context = EvaluationContext::new(view)?;
    let mut tasks = table_query.select(&context, tasks, Row::from)?;
    let matched_by_note = retain_matching(call, search, &filter, &mut tasks)?;
    // Tasks without a due date come last.
    tasks.sort_by_cached_key(|task| (task.due().is_none(), task.due()));
    let total = tasks.len();
    let all_rows: Vec<_> = tasks.iter().copied().map(Row::from).collect();
    let totals = table_query.totals(&context, &all_rows)?;
    let tasks = table_query.sorted(&context, tasks, search.paging.end(), Row::from)?;
    if total == 0 {
        mistakes.extend(table_query.find_type_mismatch(&context, view)?);
    }
    let defaults = default_columns(table_query)?;
    let page = task_table(&context, &defaults, table_query, tasks, search.paging, total)?;
    Ok(FoundTasks {
        task_filter: state,
        table: Table { totals, ..page },
        is_matched_by_note: matched_by_note,
        is_sorted: table_query.has_order(),
        likely_mistakes: mistakes,
        unjudged_paths: context.unjudged_paths(),
        global_filter: settings.global_filter,
    })
}

fn is_in_state(task: TaskRow, state: TaskFilter, today: Date) -> bool {
    match state {
        TaskFilter::Open => task.state.is_open(),
        TaskFilter::Done => task.state == TaskState::Done,
        TaskFilter::Overdue => task.state.is_open() && task.due().is_some_and(|due| due < today),
        TaskFilter::All => true,
    }
}

/// The table for one page of `tasks`, which are the first of `total`. Its columns are the path, the columns of
/// `defaults`, and the columns of `table_query`.
fn task_table<'a>(
    context: &EvaluationContext<'a>,
    defaults: &'a TableQuery,
    table_query: &'a TableQuery,
    tasks: Vec<TaskRow<'a>>,
    paging: Paging,
    total: usize,
) -> Result<Table> {
    let has_only_totals = table_query.has_totals() && table_query.columns.is_empty();
    let page = if has_only_totals { Vec::new() } else { paging.take_page(tasks, total)? };
    let mut rows = Vec::new();
    for task in page {
        let mut row = vec![Cell::text(task.note.path())];
        row.extend(defaults.cells(context, task.into())?);
        row.extend(table_query.cells(context, task.into())?);
        rows.push(row);
    }
    let mut columns = vec!["path".to_owned()];
    columns.extend(defaults.columns.iter().chain(&table_query.columns).map(|column| column.title.clone()));
    Ok(Table { columns, rows, skipped: paging.skip, total, totals: Vec::new() })
}

/// A query for the columns that a task table has by default, without those that `table_query` requests itself.
fn default_columns(table_query: &TableQuery) -> Result<TableQuery> {
    let titles =
        if table_query.columns.is_empty() { "line, heading, due, task" } else { "line, heading, task" };
    let is_requested = |title: &str| {
        // `text` is `task` without the checkbox, so it replaces that column.
        table_query
            .columns
            .iter()
            .any(|column| column.title == title || (column.title == "text" && title == "task"))
    };
    let mut defaults = TableQuery::parse(None, None, Some(titles))?;
    defaults.columns.retain(|column| !is_requested(&column.title));
    Ok(defaults)
}

/// Whether `task` has each of `required_tags`, or a child of it.
fn has_tags(task: TaskRow, required_tags: &[String]) -> bool {
    required_tags.iter().all(|required| {
        task.tags().into_iter().map(fold_name).any(|tag| tag == *required || is_under(&tag, required))
    })
}

/// Keeps the `tasks` whose text matches the query. If none does and the mode is not literal or regex, keeps the tasks
/// of the best-matching notes instead, and returns true.
fn retain_matching(
    call: &Call,
    search: &SearchRequest,
    filter: &Filter,
    tasks: &mut Vec<TaskRow>,
) -> Result<bool> {
    let Some(query) = search.query else { return Ok(false) };
    check_pattern_length(query)?;
    let patterns = match search.pattern()? {
        Some(pattern) => vec![pattern],
        None => query.replace('"', " ").split_whitespace().map(Pattern::literal).collect::<Result<_>>()?,
    };
    let is_match = |task: &TaskRow| patterns.iter().all(|pattern| pattern.is_match(task.text()));
    if tasks.iter().any(is_match) || matches!(search.mode, SearchMode::Literal | SearchMode::Regex) {
        tasks.retain(is_match);
        return Ok(false);
    }
    let (_, found) = search::find_hits(call, search, filter, MAX_FALLBACK_NOTES)?;
    tasks.retain(|task| found.hits.iter().any(|hit| hit.note.identity() == task.note.identity()));
    Ok(true)
}
