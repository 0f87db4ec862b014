//! The rows of an Obsidian base.

use super::base_file::BaseView;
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
    /// Its rows, each with its path first.
    pub table: Table,
    /// The title and the value of each summary, over all its rows.
    pub summaries: Vec<(String, Cell)>,
    /// Why some columns are empty.
    pub mistakes: Vec<String>,
}

/// The rows of the view called `name` in the base that `source` holds, as they are seen from the file at `this`.
pub fn base_rows(
    view: &View,
    source: &str,
    name: Option<&str>,
    this: &str,
    paging: Paging,
) -> Result<BaseRows> {
    let base = BaseView::parse(source, name)?;
    let (context, question) = (EvaluationContext::of(view)?.for_base(this, &base.formulas), &base.question);
    let all = view.files_in_sight()?.map(|(path, entry)| Row::of_file(path, entry)).collect();
    let chosen =
        question.sorted(&context, question.select(&context, all, |row| row)?, base.limit, |row| row)?;

    let mut summaries = Vec::new();
    for (title, column, formula) in &base.summaries {
        let values = chosen
            .iter()
            .map(|row| context.deadline.check().and_then(|()| context.evaluate_to_keep(column, *row)));
        let summary = match context.sum_up(formula, values.collect::<Result<_>>()?)? {
            Value::Number(number) => Value::number((number * 1e4).round() / 1e4),
            other => other,
        };
        summaries.push((title.clone(), Cell::of(&summary)));
    }
    let total = chosen.len();
    let table = question.table(&context, paging.of(chosen, total)?, paging.skip, total)?;
    Ok(BaseRows {
        name: base.name.clone(),
        other_views: base.other_views.clone(),
        table,
        summaries,
        mistakes: base.mistakes.clone(),
    })
}
