//! A question: which rows, in which order, with which columns.

use rayon::prelude::*;

use super::evaluate::{EvaluationContext, Row};
use super::mistakes::{self, LikelyMistake};
use super::ordering::{Direction, SortKey};
use super::syntax::{self, Expression};
use super::table::{Cell, Table};
use crate::error::{Error, Result};
use crate::workspace::View;

/// Of columns, and of keys to sort by.
const MAX_COLUMNS: usize = 50;
/// So many rows are evaluated between two looks at the deadline.
const ROWS_AT_ONCE: usize = 256;

/// A question, parsed. The default asks for every row, as it comes.
#[derive(Default)]
pub struct TableQuery {
    pub(super) condition: Option<Expression>,
    pub(super) order: Vec<(Column, Direction)>,
    /// What is to be shown of each row.
    pub columns: Vec<Column>,
}

/// An expression with a title.
pub struct Column {
    /// As it was written.
    pub title: String,
    pub(super) expression: Expression,
}

impl Column {
    /// A property's name may have spaces and hyphens here, where no sum is likely.
    pub(super) fn parse(source: &str, what: &str) -> Result<Self> {
        let name = source.strip_prefix("note.").unwrap_or(source);
        let is_name = name.chars().all(|c| c.is_alphanumeric() || " -_".contains(c)) && !name.contains(" -");
        let expression = match name.contains([' ', '-']) && is_name {
            true => Expression::Name(name.to_owned()),
            false => syntax::parse(source, what)?,
        };
        Ok(Self { title: source.to_owned(), expression })
    }
}

impl TableQuery {
    /// From a caller's condition, and its lists of keys to sort by and of columns.
    pub fn parse(condition: Option<&str>, order: Option<&str>, columns: Option<&str>) -> Result<Self> {
        let mut question = Self::default();
        if let Some(source) = condition.filter(|source| !source.trim().is_empty()) {
            question.condition = Some(syntax::parse(source, "`where`")?);
        }
        for key in items(order, "`sort`")? {
            let (source, direction) = with_direction(key);
            question.order.push((Column::parse(source, "`sort`")?, direction));
        }
        for source in items(columns, "`fields`")? {
            question.columns.push(Column::parse(source, "`fields`")?);
        }
        if question.parts().iter().any(|part| {
            matches!(part, Expression::This | Expression::ThisProperty(_) | Expression::Formula(_))
        }) {
            return Err(Error::refused(
                "`this` and `formula` have a meaning only in a base.",
                r#"Name a note as link("Note")."#,
            ));
        }
        Ok(question)
    }

    /// Whether it leaves out any rows.
    pub fn has_condition(&self) -> bool {
        self.condition.is_some()
    }

    /// Whether it asks for an order.
    pub fn has_order(&self) -> bool {
        !self.order.is_empty()
    }

    /// Those `items` whose row meets the condition, in order.
    pub fn select<'a, T: Copy + Send + Sync>(
        &'a self,
        context: &EvaluationContext<'a>,
        items: Vec<T>,
        row_of: impl Fn(T) -> Row<'a> + Sync,
    ) -> Result<Vec<T>> {
        let Some(condition) = &self.condition else { return Ok(items) };
        let verdicts =
            for_each(context, &items, |item| Ok(context.evaluate(condition, row_of(*item))?.is_truthy()))?;
        Ok(items.into_iter().zip(verdicts).filter(|(_, holds)| *holds).map(|(item, _)| item).collect())
    }

    /// The first `limit` of `items` in the order that it asks for. Those that tie keep theirs.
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
        let mut columns = Vec::new();
        for (key, direction) in &self.order {
            let key_of =
                |item: &T| Ok(SortKey::of(&context.evaluate_to_keep(&key.expression, row_of(*item))?));
            columns.push((for_each(context, &items, key_of)?, *direction));
        }
        let compare = |one: &usize, other: &usize| {
            let mut by_key =
                columns.iter().map(|(keys, direction)| keys[*one].compare(&keys[*other], *direction));
            by_key.find(|order| order.is_ne()).unwrap_or(one.cmp(other))
        };
        let mut order: Vec<_> = (0..items.len()).collect();
        if limit < order.len() {
            order.select_nth_unstable_by(limit, compare);
            order.truncate(limit);
        }
        order.sort_unstable_by(compare);
        Ok(order.into_iter().map(|index| items[index]).collect())
    }

    /// The table of `rows`, which come after so many `skipped` ones. Its first column is their path.
    pub fn table<'a>(
        &'a self,
        context: &EvaluationContext<'a>,
        rows: Vec<Row<'a>>,
        skipped: usize,
        total: usize,
    ) -> Result<Table> {
        let titles = self.columns.iter().map(|column| column.title.clone());
        let mut table = Table {
            columns: ["path".to_owned()].into_iter().chain(titles).collect(),
            rows: Vec::new(),
            skipped,
            total,
        };
        for row in rows {
            table
                .rows
                .push([Cell::text(row.file.path)].into_iter().chain(self.cells(context, row)?).collect());
        }
        Ok(table)
    }

    /// What `row` has in each column.
    pub fn cells<'a>(&'a self, context: &EvaluationContext<'a>, row: Row<'a>) -> Result<Vec<Cell>> {
        context.deadline.check()?;
        self.columns
            .iter()
            .map(|column| Ok(Cell::of(&context.evaluate_to_keep(&column.expression, row)?)))
            .collect()
    }

    /// What `row` is sorted by, and the properties that it was chosen by, each with its name.
    pub fn reasons<'a>(
        &'a self,
        context: &EvaluationContext<'a>,
        row: Row<'a>,
    ) -> Result<Vec<(String, Cell)>> {
        let mut named: Vec<_> =
            self.order.iter().map(|(key, _)| (key.title.as_str(), &key.expression)).collect();
        for part in self.parts() {
            if let Expression::Name(name) | Expression::Property(name) = part
                && named.iter().all(|(own, _)| own != name)
            {
                named.push((name, part));
            }
        }
        // The path shows these already.
        named.retain(|(name, _)| !["file.name", "file.path", "file.folder"].contains(name));
        named
            .into_iter()
            .map(|(name, part)| Ok((name.to_owned(), Cell::of(&context.evaluate_to_keep(part, row)?))))
            .collect()
    }

    /// The properties that it names and no note has. The rows have `own` ones beside their notes'.
    pub fn unknown_properties(&self, view: &View, own: &[&str]) -> Vec<LikelyMistake> {
        let mut names = Vec::new();
        for part in self.parts() {
            if let Expression::Name(name) | Expression::Property(name) = part
                && !names.contains(&name)
                && !own.contains(&name.as_str())
            {
                names.push(name);
            }
        }
        let notes = || view.notes_under("").into_iter().flatten();
        names
            .into_iter()
            .take(MAX_COLUMNS)
            .filter_map(|name| mistakes::check_known(name, notes, own))
            .take(5)
            .collect()
    }

    /// Why its condition holds for no note, if the types of its values tell.
    pub fn mismatch<'a>(
        &'a self,
        context: &EvaluationContext<'a>,
        view: &'a View,
    ) -> Result<Option<LikelyMistake>> {
        let Some(condition) = &self.condition else { return Ok(None) };
        let rows: Vec<_> = view.notes_under("")?.map(Row::from).collect();
        // A part that the whole condition never gets to may be past a limit.
        Ok(mistakes::find(context, condition, &rows).unwrap_or(None))
    }

    /// Every part of each of its expressions.
    fn parts(&self) -> Vec<&Expression> {
        let columns = self.order.iter().map(|(key, _)| key).chain(&self.columns);
        let mut parts = Vec::new();
        for expression in self.condition.iter().chain(columns.map(|column| &column.expression)) {
            expression.walk(&mut |part| parts.push(part));
        }
        parts
    }
}

fn items<'a>(list: Option<&'a str>, what: &str) -> Result<Vec<&'a str>> {
    let items = syntax::parse_list(list.unwrap_or_default(), what)?;
    if items.len() > MAX_COLUMNS {
        return Err(Error::refused(format!("Over the limit of 50 items: {what}."), "Name fewer."));
    }
    Ok(items)
}

/// A key to sort by, without the `asc` or `desc` after it or the `-` before it.
fn with_direction(key: &str) -> (&str, Direction) {
    let (before, last) = key.rsplit_once(char::is_whitespace).unwrap_or_default();
    match (last.to_lowercase().as_str(), key.strip_prefix('-')) {
        ("desc" | "descending", _) => (before.trim(), Direction::Descending),
        ("asc" | "ascending", _) => (before.trim(), Direction::Ascending),
        (_, Some(rest)) => (rest, Direction::Descending),
        (_, None) => (key, Direction::Ascending),
    }
}

/// What `work` makes of each of `items`, on every core.
fn for_each<T: Sync, R: Send>(
    context: &EvaluationContext,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let batches = items.par_chunks(ROWS_AT_ONCE).map(|batch| {
        context.deadline.check()?;
        batch.iter().map(&work).collect::<Result<Vec<_>>>()
    });
    Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
