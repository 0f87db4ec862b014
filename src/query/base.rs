//! Runs one view of an Obsidian base, and returns its rows, groups and summaries.

use std::collections::HashMap;

use super::base_file::BaseView;
use super::evaluate::{EvaluationContext, Row};
use super::table::{Cell, Paging, Table};
use super::table_query::Column;
use crate::error::Result;
use crate::workspace::View;

/// The most groups whose summaries are computed and shown.
const MAX_GROUPS: usize = 20;

/// What one view of a base shows.
pub struct BaseRows {
    /// The view's name.
    pub name: String,
    /// The names of the base's other views.
    pub other_views: Vec<String>,
    /// The requested page of rows, each with its path first, and the summaries of all pages.
    pub table: Table,
    /// The view's groups, if it has a `groupBy`.
    pub grouping: Option<Grouping>,
    /// The syntax errors in formulas and summaries, which explain empty columns.
    pub mistakes: Vec<String>,
    /// The notes that the filters or the summaries left out because they could not use a value.
    pub unjudged_paths: Vec<String>,
}

/// The groups of a view, over all pages.
pub struct Grouping {
    /// The title of the column that the rows are grouped by.
    pub title: String,
    /// How many groups there are.
    pub count: usize,
    /// The first groups, in the order of the rows.
    pub groups: Vec<Group>,
}

/// The rows that have the same value in the column that a view groups by.
pub struct Group {
    /// That value as text; empty for no value.
    pub value: String,
    /// How many rows the group has.
    pub row_count: usize,
    /// The title and value of each of the view's summaries, over the group's rows.
    pub totals: Vec<(String, Cell)>,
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

    let totals = base.query.totals(&context, &rows)?;
    let grouping = match &base.group_by {
        Some(column) => Some(group_rows(&context, &base, column, &rows)?),
        None => None,
    };
    let total = rows.len();
    let page = base.query.table(&context, paging.take_page(rows, total)?, paging.skip, total)?;
    Ok(BaseRows {
        name: base.name.clone(),
        other_views: base.other_views.clone(),
        table: Table { totals, ..page },
        grouping,
        mistakes: base.mistakes.clone(),
        unjudged_paths: context.unjudged_paths(),
    })
}

/// Groups `rows` by their values in `column`, and computes the summaries of `base` for the first groups.
fn group_rows<'a>(
    context: &EvaluationContext<'a>,
    base: &'a BaseView,
    column: &'a Column,
    rows: &[Row<'a>],
) -> Result<Grouping> {
    let mut values_in_order = Vec::new();
    let mut rows_by_value = HashMap::<String, Vec<Row>>::new();
    for row in rows {
        context.deadline.check()?;
        let value = context.evaluate_retained(&column.expression, *row)?.to_string();
        if !rows_by_value.contains_key(&value) {
            values_in_order.push(value.clone());
        }
        rows_by_value.entry(value).or_default().push(*row);
    }
    let mut groups = Vec::new();
    for value in values_in_order.into_iter().take(MAX_GROUPS) {
        let members = &rows_by_value[&value];
        groups.push(Group { value, row_count: members.len(), totals: base.query.totals(context, members)? });
    }
    Ok(Grouping { title: column.title.clone(), count: rows_by_value.len(), groups })
}
