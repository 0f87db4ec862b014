//! Aggregates over a column of many rows: the totals in a tool's `fields`, and the summaries of a base.

use std::sync::LazyLock;

use regex::Regex;

use super::evaluate::{EvaluationContext, Row};
use super::syntax::{self, Expression};
use super::table::Cell;
use super::value::Value;
use crate::error::{Error, Result};

/// The name of each function that makes a total in `fields`, and its formula over the `values` of a column.
const FUNCTIONS: [(&str, &str); 8] = [
    ("sum", "if(values.flat().mean() != null, values.flat().sum())"),
    ("mean", "values.flat().mean()"),
    ("average", "values.flat().mean()"),
    ("avg", "values.flat().mean()"),
    ("median", "values.flat().median()"),
    ("min", "min(values.flat())"),
    ("max", "max(values.flat())"),
    (COUNT, "values.filter(!value.isEmpty()).length"),
];
const COUNT: &str = "count";

/// An aggregate over one column, such as its average.
pub struct Total {
    /// The label of the result.
    pub title: String,
    /// Gives the column's value for one row.
    pub(super) column: Expression,
    /// Gives the aggregate from the column's `values`.
    pub(super) formula: Expression,
    /// Whether the aggregate skips the values that are no numbers or dates.
    pub(super) is_numeric: bool,
}

impl Total {
    /// Parses a column such as `sum(price)` or `count()`. `None` if `source` is anything else, such as `min(a, b)`.
    /// `parse_argument` parses what stands in the parentheses.
    pub(super) fn parse(source: &str, parse_argument: impl Fn(&str) -> Result<Expression>) -> Option<Self> {
        let (name, argument) = source.strip_suffix(')')?.split_once('(')?;
        let (name, formula) =
            FUNCTIONS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))?;
        let column = match argument.trim() {
            "" | "*" if name == COUNT => Expression::Bool(true),
            argument => parse_argument(argument).ok()?,
        };
        let formula = syntax::parse(formula, source).ok()?;
        Some(Self { title: source.to_owned(), column, formula, is_numeric: name != COUNT })
    }

    /// Refuses the `source` of a column that has a total inside a larger expression, which would be computed for each row.
    pub(super) fn check_is_not_nested(source: &str) -> Result<()> {
        static NESTED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?:^|[^.\w])(?:sum|mean|average|avg|median|count)\(").expect("a valid pattern")
        });
        if NESTED.is_match(source) {
            return Err(Error::refused(
                "A total takes one valid expression, and cannot be part of a larger one.",
                "Give each total on its own, as in \"sum(price), count()\". For one note's list, write prices.sum().",
            ));
        }
        Ok(())
    }

    /// Computes the aggregate over `rows`, with a number rounded to four decimals. The context is told of each row
    /// whose value had to be skipped.
    pub(super) fn compute<'a>(&'a self, context: &EvaluationContext<'a>, rows: &[Row<'a>]) -> Result<Cell> {
        let is_unusable =
            |item: &Value| !item.is_empty() && item.as_number().is_none() && !matches!(item, Value::Date(_));
        let mut values = Vec::new();
        for row in rows {
            context.deadline.check()?;
            let value = context.evaluate_retained(&self.column, *row)?;
            if self.is_numeric && (value.items().iter().any(is_unusable) || row.has_unreadable(&self.column))
            {
                context.record_unjudged(*row);
            }
            values.push(value);
        }
        let result = match context.evaluate_summary(&self.formula, values)? {
            Value::Number(number) => Value::number((number * 1e4).round() / 1e4),
            other => other,
        };
        Ok(Cell::from_value(&result))
    }
}
