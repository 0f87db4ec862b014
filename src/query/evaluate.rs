//! Works out what an expression comes to for one row, within limits on work and time.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::atomic::{self, AtomicUsize};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::comparing::{equals, order};
use super::files::FileTable;
use super::syntax::{Expression, Local, Operator, signatures};
use super::task::TaskRow;
use super::value::{FileValue, Value};
use super::{arithmetic, fields, functions, properties};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::vault::catalog::Entry;
use crate::workspace::View;

/// The values, and eighths of their bytes, that an expression may make for one row.
const MAX_WORK: usize = 5_000_000;
/// The same for all that one question keeps of its rows.
const MAX_KEPT: usize = 8_000_000;
/// The deadline is looked at whenever so much work has been done.
const WORK_BETWEEN_CHECKS: usize = 20_000;
/// Of formulas within formulas, and of lists within lists.
const MAX_DEPTH: usize = 160;

/// What is the same for all rows of one question.
pub struct EvaluationContext<'a> {
    files: FileTable<'a>,
    pub(super) deadline: &'a Deadline,
    zone: TimeZone,
    now: DateTime,
    base: Option<InBase<'a>>,
    kept: AtomicUsize,
}

/// What only the expressions of a base can name.
struct InBase<'a> {
    this: FileValue<'a>,
    formulas: &'a HashMap<String, Expression>,
}

/// What an expression is about.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) file: FileValue<'a>,
    task: Option<TaskRow<'a>>,
}

impl<'a> Row<'a> {
    pub(super) fn of_file(path: &'a str, entry: Option<Entry<'a>>) -> Self {
        Self { file: FileValue { path, entry }, task: None }
    }
}

impl<'a> From<Entry<'a>> for Row<'a> {
    fn from(note: Entry<'a>) -> Self {
        Self { file: note.into(), task: None }
    }
}

impl<'a> From<TaskRow<'a>> for Row<'a> {
    fn from(task: TaskRow<'a>) -> Self {
        Self { file: task.note.into(), task: Some(task) }
    }
}

impl<'a> EvaluationContext<'a> {
    /// For the vault as `view` has it.
    pub fn of(view: &'a View<'a>) -> Result<Self> {
        let zone = TimeZone::system();
        Ok(Self {
            files: FileTable::of(view)?,
            deadline: view.deadline,
            now: zone.to_datetime(jiff::Timestamp::now()),
            zone,
            base: None,
            kept: AtomicUsize::new(0),
        })
    }

    /// The same for a base with these `formulas`, seen from the file at `this`.
    pub(super) fn for_base(self, this: &'a str, formulas: &'a HashMap<String, Expression>) -> Self {
        Self { base: Some(InBase { this: self.files.at(this), formulas }), ..self }
    }

    /// What `expression` comes to for `row`.
    pub(super) fn evaluate(&self, expression: &'a Expression, row: Row<'a>) -> Result<Value<'a>> {
        self.run(expression, row, None)
    }

    /// The same for a value that stays in memory until the question is answered.
    pub(super) fn evaluate_to_keep(&self, expression: &'a Expression, row: Row<'a>) -> Result<Value<'a>> {
        let value = self.evaluate(expression, row)?;
        let (size, _) = value.size_and_depth();
        // Rows are evaluated on every core, and counting small values would only make them wait for each other.
        if size > 8 && self.kept.fetch_add(size, atomic::Ordering::Relaxed) > MAX_KEPT {
            return Err(Error::refused(
                "The answer passes the limit of 8 million values.",
                "Ask for fewer rows, or for shorter values.",
            ));
        }
        Ok(value)
    }

    /// What a summary's `formula` makes of the `values` of a column.
    pub(super) fn sum_up(&self, formula: &'a Expression, values: Vec<Value<'a>>) -> Result<Value<'a>> {
        self.run(formula, Row::of_file("a summary", None), Some(values))
    }

    fn run(
        &self,
        expression: &'a Expression,
        row: Row<'a>,
        column: Option<Vec<Value<'a>>>,
    ) -> Result<Value<'a>> {
        let mut run = Run { context: self, row, column, locals: None, work: 0, depth: 0 };
        run.value_of(expression).map_err(|halt| match halt {
            Halt::Expired => self.deadline.expiry(),
            Halt::TooMuchWork => Error::refused(
                format!("The expression passes the limit of 5 million steps for {}.", row.file.path),
                "Simplify it, or leave that note out.",
            ),
            Halt::TooDeep => Error::refused(
                "A formula uses itself, or values nest deeper than the limit of 160.",
                "Simplify it.",
            ),
        })
    }
}

/// Why an evaluation was given up.
enum Halt {
    Expired,
    TooMuchWork,
    TooDeep,
}

/// One evaluation.
struct Run<'c, 'a> {
    context: &'c EvaluationContext<'a>,
    row: Row<'a>,
    /// The `values` of a summary.
    column: Option<Vec<Value<'a>>>,
    locals: Option<Box<Locals<'a>>>,
    work: usize,
    depth: usize,
}

/// What the innermost `filter`, `map` or `reduce` is at.
struct Locals<'a> {
    value: Value<'a>,
    index: usize,
    accumulator: Value<'a>,
}

impl<'a> Run<'_, 'a> {
    fn value_of(&mut self, expression: &'a Expression) -> Result<Value<'a>, Halt> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Halt::TooDeep);
        }
        let value = self.compute(expression)?.unwrap_or(Value::Null);
        self.depth -= 1;
        let (size, depth) = value.size_and_depth();
        if depth > MAX_DEPTH {
            return Err(Halt::TooDeep);
        }
        self.spend(size)?;
        Ok(value)
    }

    fn spend(&mut self, work: usize) -> Result<(), Halt> {
        let checks = self.work / WORK_BETWEEN_CHECKS;
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK {
            return Err(Halt::TooMuchWork);
        }
        if self.work / WORK_BETWEEN_CHECKS > checks && self.context.deadline.check().is_err() {
            return Err(Halt::Expired);
        }
        Ok(())
    }

    fn compute(&mut self, expression: &'a Expression) -> Result<Option<Value<'a>>, Halt> {
        Ok(match expression {
            Expression::List(items) => Some(Value::List(self.values_of(items)?)),
            Expression::Object(members) => Some(self.object(members)?),
            Expression::Field(value, name) => self.member(value, &Value::text(name))?,
            Expression::Index(value, index) => {
                let index = self.value_of(index)?;
                self.member(value, &index)?
            }
            Expression::Call(name, arguments) => self.call(name, arguments)?,
            Expression::Not(value) => Some(Value::Bool(!self.value_of(value)?.is_truthy())),
            Expression::Binary(operator, left, right) => self.binary(*operator, left, right)?,
            Expression::All(parts) => Some(self.first_that_is(false, parts)?),
            Expression::Any(parts) => Some(self.first_that_is(true, parts)?),
            Expression::Formula(name) => {
                let formula = self.context.base.as_ref().and_then(|base| base.formulas.get(name));
                formula.map(|formula| self.value_of(formula)).transpose()?
            }
            simple => self.look_up(simple),
        })
    }

    /// The value of an expression that has no parts.
    fn look_up(&self, expression: &'a Expression) -> Option<Value<'a>> {
        Some(match expression {
            Expression::Bool(is_true) => Value::Bool(*is_true),
            Expression::Number(number) => Value::number(*number),
            Expression::Text(text) => Value::text(text),
            Expression::Date(date) => Value::day(*date),
            Expression::Pattern(pattern) => Value::Pattern(pattern),
            Expression::Name(name) if let Some(own) = self.row.task.and_then(|task| task.field(name)) => own,
            Expression::Name(name) if name == "values" && self.column.is_some() => {
                Value::List(self.column.clone()?)
            }
            // Obsidian's bases do not see Dataview's fields.
            Expression::Name(name) | Expression::Property(name) if self.context.base.is_some() => {
                properties::in_frontmatter(self.row.file, name)
            }
            Expression::Name(name) | Expression::Property(name) => properties::of(self.row.file, name),
            Expression::This => Value::File(self.context.base.as_ref()?.this),
            Expression::ThisProperty(name) => {
                properties::in_frontmatter(self.context.base.as_ref()?.this, name)
            }
            Expression::File => Value::File(self.row.file),
            Expression::Local(Local::Value) => self.locals.as_ref()?.value.clone(),
            Expression::Local(Local::Index) => Value::Number(self.locals.as_ref()?.index as f64),
            Expression::Local(Local::Accumulator) => self.locals.as_ref()?.accumulator.clone(),
            _ => return None,
        })
    }

    fn values_of(&mut self, expressions: &'a [Expression]) -> Result<Vec<Value<'a>>, Halt> {
        expressions.iter().map(|expression| self.value_of(expression)).collect()
    }

    fn object(&mut self, members: &'a [(String, Expression)]) -> Result<Value<'a>, Halt> {
        let members = members.iter().map(|(key, value)| Ok((key.as_str(), self.value_of(value)?)));
        members.collect::<Result<_, _>>().map(Value::Object)
    }

    fn member(&mut self, holder: &'a Expression, key: &Value) -> Result<Option<Value<'a>>, Halt> {
        let holder = self.value_of(holder)?;
        Ok(match key {
            Value::Number(index) => fields::item(holder, *index),
            Value::Text(name) => fields::of(&self.context.files, &self.context.zone, holder, name),
            _ => None,
        })
    }

    /// The first of `parts` whose truth is `wanted`, else the last, as JavaScript's `&&` and `||` give.
    fn first_that_is(&mut self, wanted: bool, parts: &'a [Expression]) -> Result<Value<'a>, Halt> {
        let mut value = Value::Bool(!wanted);
        for part in parts {
            value = self.value_of(part)?;
            if value.is_truthy() == wanted {
                break;
            }
        }
        Ok(value)
    }

    fn binary(
        &mut self,
        operator: Operator,
        left: &'a Expression,
        right: &'a Expression,
    ) -> Result<Option<Value<'a>>, Halt> {
        let (left, right) = (self.value_of(left)?, self.value_of(right)?);
        let is = |wanted: fn(Ordering) -> bool| order(&left, &right).is_some_and(wanted);
        Ok(Some(Value::Bool(match operator {
            Operator::Equal => equals(&self.context.files, &left, &right),
            Operator::NotEqual => !equals(&self.context.files, &left, &right),
            Operator::Less => is(Ordering::is_lt),
            Operator::LessOrEqual => is(Ordering::is_le),
            Operator::Greater => is(Ordering::is_gt),
            Operator::GreaterOrEqual => is(Ordering::is_ge),
            _ => return Ok(arithmetic::apply(operator, &left, &right)),
        })))
    }

    fn call(&mut self, name: &str, arguments: &'a [Expression]) -> Result<Option<Value<'a>>, Halt> {
        if name == "if" {
            let chosen = if self.value_of(&arguments[0])?.is_truthy() { 1 } else { 2 };
            return arguments.get(chosen).map(|branch| self.value_of(branch)).transpose();
        }
        if signatures::takes_expression(name) {
            return self.for_each_item(name, arguments).map(Some);
        }
        let values = self.values_of(arguments)?;
        if let [holder, wanted @ ..] = &values[..] {
            // Each wanted value may be compared with each item.
            let wanted: usize = wanted.iter().map(|value| value.items().len()).sum();
            self.spend(holder.size_and_depth().0.saturating_mul(wanted))?;
        }
        if values.iter().any(|value| matches!(value, Value::Pattern(_))) {
            // A pattern that looks ahead can read the whole text from each place in it, and cannot be interrupted.
            let size = values.iter().map(|value| value.size_and_depth().0).max().unwrap_or(0);
            self.spend(size.saturating_mul(size) / 2)?;
        }
        Ok(functions::call(&self.context.files, self.context.now, self.row.file.path, name, values))
    }

    /// `filter`, `map` or `reduce`.
    fn for_each_item(&mut self, name: &str, arguments: &'a [Expression]) -> Result<Value<'a>, Halt> {
        let items = self.value_of(&arguments[0])?.into_items();
        let mut accumulator = arguments.get(2).map_or(Ok(Value::Null), |start| self.value_of(start))?;
        let (outer, mut made) = (self.locals.take(), Vec::new());
        for (index, value) in items.into_iter().enumerate() {
            self.locals = Some(Box::new(Locals { value, index, accumulator }));
            accumulator = self.value_of(&arguments[1])?;
            match name {
                "map" => made.push(accumulator.clone()),
                "filter" if accumulator.is_truthy() => {
                    made.extend(self.locals.take().map(|locals| locals.value))
                }
                _ => {}
            }
        }
        self.locals = outer;
        Ok(if name == "reduce" { accumulator } else { Value::List(made) })
    }
}
