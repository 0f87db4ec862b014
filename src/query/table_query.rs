//! A table query: which rows to select, how to sort them, and which columns to show.

use rayon::prelude::*;

use super::evaluate::{EvaluationContext, Row};
use super::mistakes::{self, LikelyMistake};
use super::ordering::{Direction, SortKey};
use super::syntax::{self, Expression};
use super::table::{Cell, Table};
use super::totals::Total;
use crate::error::{Error, Result};
use crate::workspace::View;

/// The limit on columns, and on sort keys.
const MAX_COLUMNS: usize = 50;
/// How many rows are evaluated between two deadline checks.
const ROWS_PER_BATCH: usize = 256;
/// How many unknown properties are reported for one query.
const MAX_UNKNOWN_PROPERTIES: usize = 5;

/// A parsed query. The default selects every row and keeps their order.
#[derive(Default)]
pub struct TableQuery {
    pub(super) condition: Option<Expression>,
    pub(super) order: Vec<(Column, Direction)>,
    /// The columns to show for each row.
    pub columns: Vec<Column>,
    /// The aggregates over all rows.
    pub(super) totals: Vec<Total>,
}

/// An expression with a title.
pub struct Column {
    /// The heading: the expression's source, or its display name in a base.
    pub title: String,
    pub(super) expression: Expression,
}

impl Column {
    /// Parses a column or a sort key; `what` names it in errors. Source such as `due-date` or `due date` is taken as
    /// one property's name, since a subtraction is unlikely here.
    pub(super) fn parse(source: &str, what: &str) -> Result<Self> {
        let name = source.strip_prefix("note.").unwrap_or(source);
        let has_only_name_chars = name.chars().all(|c| c.is_alphanumeric() || " -_".contains(c));
        // A space before the hyphen, as in `a - b`, marks a real subtraction.
        let is_multiword_name = has_only_name_chars && name.contains([' ', '-']) && !name.contains(" -");
        let expression = if is_multiword_name {
            Expression::Identifier(name.to_owned())
        } else {
            syntax::parse(source, what)?
        };
        Ok(Self { title: source.to_owned(), expression })
    }
}

impl TableQuery {
    /// Parses a tool's `where` condition, and its comma-separated `sort` keys and `fields`.
    pub fn parse(condition: Option<&str>, order: Option<&str>, columns: Option<&str>) -> Result<Self> {
        let mut query = Self::default();
        if let Some(source) = condition.filter(|source| !source.trim().is_empty()) {
            query.condition = Some(syntax::parse(source, "`where`")?);
        }
        for key in split_list(order, "`sort`")? {
            let (source, direction) = split_direction(key);
            query.order.push((Column::parse(source, "`sort`")?, direction));
        }
        for source in split_list(columns, "`fields`")? {
            match Total::parse(source, |argument| Ok(Column::parse(argument, "`fields`")?.expression)) {
                Some(total) => query.totals.push(total),
                None => {
                    Total::check_is_not_nested(source)?;
                    query.columns.push(Column::parse(source, "`fields`")?);
                }
            }
        }
        let needs_base = query.all_nodes().iter().any(|node| {
            matches!(node, Expression::This | Expression::ThisProperty(_) | Expression::Formula(_))
        });
        if needs_base {
            return Err(Error::refused(
                "`this` and `formula` have a meaning only in a base.",
                r#"Name a note as link("Note")."#,
            ));
        }
        Ok(query)
    }

    /// Whether the query has a condition to filter rows by.
    pub fn has_condition(&self) -> bool {
        self.condition.is_some()
    }

    /// Whether the query has any sort key.
    pub fn has_order(&self) -> bool {
        !self.order.is_empty()
    }

    /// Whether the query has any aggregate over all rows.
    pub fn has_totals(&self) -> bool {
        !self.totals.is_empty()
    }

    /// Whether the query has a column or a total.
    pub fn has_fields(&self) -> bool {
        !self.columns.is_empty() || self.has_totals()
    }

    /// Keeps the `items` whose row meets the condition, in their order. Without a condition it keeps all.
    pub fn select<'a, T: Copy + Send + Sync>(
        &'a self,
        context: &EvaluationContext<'a>,
        items: Vec<T>,
        row_of: impl Fn(T) -> Row<'a> + Sync,
    ) -> Result<Vec<T>> {
        let Some(condition) = &self.condition else { return Ok(items) };
        let passes = parallel_map(context, &items, |item| context.judge(condition, row_of(*item)))?;
        Ok(items.into_iter().zip(passes).filter(|(_, passes)| *passes).map(|(item, _)| item).collect())
    }

    /// Sorts `items` by the query's sort keys and returns the first `limit`. Ties keep their original order.
    pub fn sorted<'a, T: Copy + Sync>(
        &'a self,
        context: &EvaluationContext<'a>,
        mut items: Vec<T>,
        limit: usize,
        row_of: impl Fn(T) -> Row<'a> + Sync,
    ) -> Result<Vec<T>> {
        if self.order.is_empty() {
            items.truncate(limit);
            return Ok(items);
        }
        let mut key_columns = Vec::new();
        for (column, direction) in &self.order {
            let keys = parallel_map(context, &items, |item| {
                let value = context.evaluate_retained(&column.expression, row_of(*item))?;
                Ok(SortKey::from_value(&value))
            })?;
            key_columns.push((keys, *direction));
        }
        let compare_indexes = |left: &usize, right: &usize| {
            for (keys, direction) in &key_columns {
                let ordering = keys[*left].compare(&keys[*right], *direction);
                if ordering.is_ne() {
                    return ordering;
                }
            }
            left.cmp(right)
        };
        let mut indexes: Vec<_> = (0..items.len()).collect();
        if limit < indexes.len() {
            indexes.select_nth_unstable_by(limit, compare_indexes);
            indexes.truncate(limit);
        }
        indexes.sort_unstable_by(compare_indexes);
        Ok(indexes.into_iter().map(|index| items[index]).collect())
    }

    /// Builds the table for one page of `rows`, with each row's path as the first column. `skipped` rows precede the
    /// page, and all pages have `total` rows.
    pub fn table<'a>(
        &'a self,
        context: &EvaluationContext<'a>,
        rows: Vec<Row<'a>>,
        skipped: usize,
        total: usize,
    ) -> Result<Table> {
        let mut columns = vec!["path".to_owned()];
        columns.extend(self.columns.iter().map(|column| column.title.clone()));
        let mut table = Table { columns, rows: Vec::new(), skipped, total, totals: Vec::new() };
        for row in rows {
            let mut cells = vec![Cell::text(row.file.path)];
            cells.extend(self.cells(context, row)?);
            table.rows.push(cells);
        }
        Ok(table)
    }

    /// The title and value of each of the query's aggregates over `rows`.
    pub fn totals<'a>(
        &'a self,
        context: &EvaluationContext<'a>,
        rows: &[Row<'a>],
    ) -> Result<Vec<(String, Cell)>> {
        self.totals.iter().map(|total| Ok((total.title.clone(), total.compute(context, rows)?))).collect()
    }

    /// Evaluates each column for `row`.
    pub fn cells<'a>(&'a self, context: &EvaluationContext<'a>, row: Row<'a>) -> Result<Vec<Cell>> {
        context.deadline.check()?;
        let mut cells = Vec::new();
        for column in &self.columns {
            cells.push(Cell::from_value(&context.evaluate_retained(&column.expression, row)?));
        }
        Ok(cells)
    }

    /// The named values that explain why `row` was selected and where it sorts: its sort keys, and then the other
    /// properties that the query mentions.
    pub fn reasons<'a>(
        &'a self,
        context: &EvaluationContext<'a>,
        row: Row<'a>,
    ) -> Result<Vec<(String, Cell)>> {
        let mut named_expressions: Vec<_> =
            self.order.iter().map(|(key, _)| (key.title.as_str(), &key.expression)).collect();
        for node in self.all_nodes() {
            if let Expression::Identifier(name) | Expression::Property(name) = node
                && named_expressions.iter().all(|(listed_name, _)| listed_name != name)
            {
                named_expressions.push((name, node));
            }
        }
        // The row's path shows these already.
        named_expressions.retain(|(name, _)| !["file.name", "file.path", "file.folder"].contains(name));
        let mut reasons = Vec::new();
        for (name, expression) in named_expressions {
            let value = context.evaluate_retained(expression, row)?;
            reasons.push((name.to_owned(), Cell::from_value(&value)));
        }
        Ok(reasons)
    }

    /// Reports the first few properties that the query mentions and no note has. `row_fields` are names that the rows
    /// have besides their notes' properties, such as a task's `due`.
    pub fn unknown_properties(&self, view: &View, row_fields: &[&str]) -> Vec<LikelyMistake> {
        let mut names = Vec::new();
        for node in self.all_nodes() {
            if let Expression::Identifier(name) | Expression::Property(name) = node
                && !names.contains(&name)
                && !row_fields.contains(&name.as_str())
            {
                names.push(name);
            }
        }
        let all_notes = || view.notes_under("").into_iter().flatten();
        names
            .into_iter()
            // Each name may cost a pass over all notes, so the number of names that are checked is limited too.
            .take(MAX_COLUMNS)
            .filter_map(|name| mistakes::unknown_property(name, all_notes, row_fields))
            .take(MAX_UNKNOWN_PROPERTIES)
            .collect()
    }

    /// Looks for an operator in the condition whose operand types clash in every note that gives it two scalars.
    /// Such an operator would explain an empty result.
    pub fn find_type_mismatch<'a>(
        &'a self,
        context: &EvaluationContext<'a>,
        view: &'a View,
    ) -> Result<Option<LikelyMistake>> {
        let Some(condition) = &self.condition else { return Ok(None) };
        let rows: Vec<_> = view.notes_under("")?.map(Row::from).collect();
        // Errors are ignored: an operand that short-circuiting normally skips may exceed a limit here.
        Ok(mistakes::find_type_mismatch(context, condition, &rows).unwrap_or(None))
    }

    /// Every syntax tree node of the condition, the sort keys, the columns and the totals.
    fn all_nodes(&self) -> Vec<&Expression> {
        let sort_keys = self.order.iter().map(|(key, _)| &key.expression);
        let columns = self.columns.iter().map(|column| &column.expression);
        let totals = self.totals.iter().map(|total| &total.column);
        let mut nodes = Vec::new();
        for expression in self.condition.iter().chain(sort_keys).chain(columns).chain(totals) {
            expression.walk(&mut |node| nodes.push(node));
        }
        nodes
    }
}

/// Splits a comma-separated list of columns or sort keys, and refuses too many. `what` names the list in errors.
fn split_list<'a>(list: Option<&'a str>, what: &str) -> Result<Vec<&'a str>> {
    let items = syntax::parse_list(list.unwrap_or_default(), what)?;
    if items.len() > MAX_COLUMNS {
        return Err(Error::refused(format!("Over the limit of 50 items: {what}."), "Name fewer."));
    }
    Ok(items)
}

/// Splits a sort key into its expression and its direction, which is a trailing `asc` or `desc`, or a leading `-`.
fn split_direction(key: &str) -> (&str, Direction) {
    let (expression, last_word) = key.rsplit_once(char::is_whitespace).unwrap_or_default();
    match last_word.to_lowercase().as_str() {
        "desc" | "descending" => (expression.trim(), Direction::Descending),
        "asc" | "ascending" => (expression.trim(), Direction::Ascending),
        _ => match key.strip_prefix('-') {
            Some(expression) => (expression, Direction::Descending),
            None => (key, Direction::Ascending),
        },
    }
}

/// Maps `items` in parallel and keeps their order. The deadline is checked before each batch.
fn parallel_map<T: Sync, R: Send>(
    context: &EvaluationContext,
    items: &[T],
    transform: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let batches = items.par_chunks(ROWS_PER_BATCH).map(|batch| {
        context.deadline.check()?;
        batch.iter().map(&transform).collect::<Result<Vec<_>>>()
    });
    Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
