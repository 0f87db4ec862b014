//! Runs one view of an Obsidian base, and returns its rows and summaries.

use super::base_file::{BaseView, ColumnSummary};
use super::evaluate::{EvaluationContext, Row};
use super::table::{Cell, Paging, Table};
use super::value::Value;
use crate::error::Result;
use crate::workspace::View;

/// What one view of a base shows.
pub struct BaseRows {
    /// The view's name.
    pub name: String,
    /// The names of the base's other views.
    pub other_views: Vec<String>,
    /// The requested page of rows, each with its path first.
    pub table: Table,
    /// The title and value of each summary, computed over all pages.
    pub summaries: Vec<(String, Cell)>,
    /// The syntax errors in formulas and summaries, which explain empty columns.
    pub mistakes: Vec<String>,
}

/// Runs the view called `view_name`, or else the first view, of the base whose YAML is `source`. `this_path` is the
/// file that `this` refers to.
pub fn base_rows(
    view: &View,
    source: &str,
    view_name: Option<&str>,
    this_path: &str,
    paging: Paging,
) -> Result<BaseRows> {
    let base = BaseView::parse(source, view_name)?;
    let context = EvaluationContext::new(view)?.for_base(this_path, &base.formulas);
    let all_rows = view.visible_files()?.map(|(path, entry)| Row::from_file(path, entry)).collect();
    let matching_rows = base.query.select(&context, all_rows, |row| row)?;
    let rows = base.query.sorted(&context, matching_rows, base.limit, |row| row)?;

    let mut summaries = Vec::new();
    for summary in &base.summaries {
        summaries.push((summary.title.clone(), summarize(&context, summary, &rows)?));
    }
    let total = rows.len();
    let table = base.query.table(&context, paging.take_page(rows, total)?, paging.skip, total)?;
    Ok(BaseRows {
        name: base.name.clone(),
        other_views: base.other_views.clone(),
        table,
        summaries,
        mistakes: base.mistakes.clone(),
    })
}

/// Computes `summary` over its column's values in `rows`. A number is rounded to four decimals.
fn summarize<'a>(
    context: &EvaluationContext<'a>,
    summary: &'a ColumnSummary,
    rows: &[Row<'a>],
) -> Result<Cell> {
    let mut values = Vec::new();
    for row in rows {
        context.deadline.check()?;
        values.push(context.evaluate_retained(&summary.column, *row)?);
    }
    let result = match context.evaluate_summary(&summary.formula, values)? {
        Value::Number(number) => Value::number((number * 1e4).round() / 1e4),
        other => other,
    };
    Ok(Cell::from_value(&result))
}
