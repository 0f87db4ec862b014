//! The tree-walking interpreter: evaluates an expression for one row, within limits on work, memory and time.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{self, AtomicUsize};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use parking_lot::Mutex;

use super::comparison::{compare, equals};
use super::files::FileTable;
use super::syntax::{Expression, LoopVariable, Operator, signatures};
use super::task::TaskRow;
use super::value::{FileValue, Value, parse_date};
use super::{arithmetic, fields, functions, properties};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::vault::catalog::Entry;
use crate::workspace::View;

/// The limit on the work for one expression and one row, in the units of [`Value::size`].
const MAX_WORK: usize = 5_000_000;
/// The limit on the total [`Value::size`] of the values that one query keeps in memory.
const MAX_RETAINED_SIZE: usize = 8_000_000;
/// Values up to this size do not count towards [`MAX_RETAINED_SIZE`].
const MAX_UNCOUNTED_SIZE: usize = 8;
/// How much work is done between two deadline checks.
const WORK_BETWEEN_CHECKS: usize = 20_000;
/// The limit on the interpreter's recursion, as through formulas, and on the nesting of lists and objects.
const MAX_DEPTH: usize = 160;

/// The state that all rows of one query share.
pub struct EvaluationContext<'a> {
    files: FileTable<'a>,
    pub(super) deadline: &'a Deadline,
    zone: TimeZone,
    now: DateTime,
    base: Option<BaseScope<'a>>,
    /// The running total that [`MAX_RETAINED_SIZE`] limits.
    retained_size: AtomicUsize,
    /// The paths of the notes that a condition or a total has left out because it could not use their values.
    unjudged_paths: Mutex<BTreeSet<&'a str>>,
}

/// The names that exist only in a base: `this` and `formula.x`.
struct BaseScope<'a> {
    this: FileValue<'a>,
    formulas: &'a HashMap<String, Expression>,
}

/// The file, or the task in a file, that an expression is evaluated for.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) file: FileValue<'a>,
    task: Option<TaskRow<'a>>,
}

impl<'a> Row<'a> {
    pub(super) fn from_file(path: &'a str, entry: Option<Entry<'a>>) -> Self {
        Self { file: FileValue { path, entry }, task: None }
    }

    /// Whether `expression` reads a property that the row's note has in frontmatter which does not parse.
    pub(super) fn has_unreadable(self, expression: &Expression) -> bool {
        let Some(yaml) = self.file.entry.and_then(Entry::invalid_frontmatter) else { return false };
        let yaml = yaml.to_lowercase();
        let mut is_read = false;
        expression.walk(&mut |node| {
            is_read |= match node {
                Expression::Identifier(name) | Expression::Property(name) => {
                    yaml.contains(&name.to_lowercase())
                }
                Expression::Call("hasTag", _) => yaml.contains("tags"),
                _ => false,
            };
        });
        is_read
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
    /// A context for queries over `view`. It fixes the time that `now()` returns.
    pub fn new(view: &'a View<'a>) -> Result<Self> {
        let zone = TimeZone::system();
        Ok(Self {
            files: FileTable::new(view)?,
            deadline: view.deadline,
            now: zone.to_datetime(jiff::Timestamp::now()),
            zone,
            base: None,
            retained_size: AtomicUsize::new(0),
            unjudged_paths: Mutex::default(),
        })
    }

    /// Adds a base's scope to the context: its `formulas`, and the path of the file that `this` refers to.
    pub(super) fn for_base(self, this: &'a str, formulas: &'a HashMap<String, Expression>) -> Self {
        Self { base: Some(BaseScope { this: self.files.file_at(this), formulas }), ..self }
    }

    /// Evaluates `expression` for `row`.
    pub(super) fn evaluate(&self, expression: &'a Expression, row: Row<'a>) -> Result<Value<'a>> {
        Interpreter::new(self, row).run(expression)
    }

    /// Whether `row` meets `condition`. If it fails only for a value that cannot be compared or read, its note is
    /// recorded as unjudged.
    pub(super) fn judge(&self, condition: &'a Expression, row: Row<'a>) -> Result<bool> {
        let mut interpreter = Interpreter::new(self, row);
        if interpreter.run(condition)?.is_truthy() {
            return Ok(true);
        }
        // The second run tells whether the rest of the condition excludes the row anyway.
        let mut lenient = Interpreter { passes_unusable_operands: true, ..Interpreter::new(self, row) };
        let could_pass =
            interpreter.has_unusable_operand && lenient.run(condition).is_ok_and(|value| value.is_truthy());
        if could_pass || row.has_unreadable(condition) {
            self.record_unjudged(row);
        }
        Ok(false)
    }

    /// Records that the note of `row` was left out because a value could not be used.
    pub(super) fn record_unjudged(&self, row: Row<'a>) {
        self.unjudged_paths.lock().insert(row.file.path);
    }

    /// The sorted paths of the notes that have been left out so far because a value could not be used.
    pub fn unjudged_paths(&self) -> Vec<String> {
        self.unjudged_paths.lock().iter().map(|path| (*path).to_owned()).collect()
    }

    /// Evaluates `expression` for `row`, when the caller keeps the result in memory until the query ends. The result's
    /// size counts towards the query's memory limit.
    pub(super) fn evaluate_retained(&self, expression: &'a Expression, row: Row<'a>) -> Result<Value<'a>> {
        let value = self.evaluate(expression, row)?;
        let size = value.size();
        // Rows are evaluated in parallel, and counting small values would only cause contention on the counter.
        if size > MAX_UNCOUNTED_SIZE
            && self.retained_size.fetch_add(size, atomic::Ordering::Relaxed) > MAX_RETAINED_SIZE
        {
            return Err(Error::refused(
                "The answer passes the limit of 8 million values.",
                "Ask for fewer rows, or for shorter values.",
            ));
        }
        Ok(value)
    }

    /// Evaluates a summary's `formula` over the `values` of a column.
    pub(super) fn evaluate_summary(
        &self,
        formula: &'a Expression,
        values: Vec<Value<'a>>,
    ) -> Result<Value<'a>> {
        // A summary belongs to no file, so the row is a placeholder whose path names it in error messages.
        let row = Row::from_file("a summary", None);
        Interpreter { summary_values: Some(values), ..Interpreter::new(self, row) }.run(formula)
    }
}

/// The limit that stopped an evaluation.
enum Abort {
    Expired,
    TooMuchWork,
    TooDeep,
}

/// The state of evaluating one expression for one row.
struct Interpreter<'c, 'a> {
    context: &'c EvaluationContext<'a>,
    row: Row<'a>,
    /// The column that `values` refers to in a summary's formula.
    summary_values: Option<Vec<Value<'a>>>,
    loop_bindings: Option<Box<LoopBindings<'a>>>,
    work: usize,
    depth: usize,
    /// Whether an operator has met a value that it cannot use, such as a word in place of a number.
    has_unusable_operand: bool,
    /// Whether a comparison that such a value leaves open counts as true.
    passes_unusable_operands: bool,
}

/// The variables of the current iteration of the innermost `filter`, `map` or `reduce`.
struct LoopBindings<'a> {
    value: Value<'a>,
    index: usize,
    accumulator: Value<'a>,
}

impl<'c, 'a> Interpreter<'c, 'a> {
    fn new(context: &'c EvaluationContext<'a>, row: Row<'a>) -> Self {
        Self {
            context,
            row,
            summary_values: None,
            loop_bindings: None,
            work: 0,
            depth: 0,
            has_unusable_operand: false,
            passes_unusable_operands: false,
        }
    }

    /// Evaluates a whole `expression`, and turns an exceeded limit into an error message.
    fn run(&mut self, expression: &'a Expression) -> Result<Value<'a>> {
        self.eval(expression).map_err(|abort| match abort {
            Abort::Expired => self.context.deadline.expiry_error(),
            Abort::TooMuchWork => Error::refused(
                format!("The expression passes the limit of 5 million steps for {}.", self.row.file.path),
                "Simplify it, or leave that note out.",
            ),
            Abort::TooDeep => Error::refused(
                "A formula uses itself, or values nest deeper than the limit of 160.",
                "Simplify it.",
            ),
        })
    }

    /// Evaluates `expression`, enforces the depth limits, and charges the result's size as work. An operation that has
    /// no result gives `Null`.
    fn eval(&mut self, expression: &'a Expression) -> Result<Value<'a>, Abort> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Abort::TooDeep);
        }
        let value = self.eval_node(expression)?.unwrap_or(Value::Null);
        self.depth -= 1;
        let (size, depth) = value.size_and_depth();
        if depth > MAX_DEPTH {
            return Err(Abort::TooDeep);
        }
        self.charge(size)?;
        Ok(value)
    }

    /// Adds `work` to the total and enforces its limit. Checks the deadline once per [`WORK_BETWEEN_CHECKS`].
    fn charge(&mut self, work: usize) -> Result<(), Abort> {
        let previous_work = self.work;
        self.work = self.work.saturating_add(work);
        if self.work > MAX_WORK {
            return Err(Abort::TooMuchWork);
        }
        let is_check_due = self.work / WORK_BETWEEN_CHECKS > previous_work / WORK_BETWEEN_CHECKS;
        if is_check_due && self.context.deadline.check().is_err() {
            return Err(Abort::Expired);
        }
        Ok(())
    }

    /// Evaluates `expression` by its kind of node. `None` if it has no result, as for an operand of the wrong type.
    fn eval_node(&mut self, expression: &'a Expression) -> Result<Option<Value<'a>>, Abort> {
        Ok(match expression {
            Expression::List(items) => Some(Value::List(self.eval_all(items)?)),
            Expression::Object(members) => Some(self.eval_object(members)?),
            Expression::Field(receiver, name) => self.eval_member(receiver, &Value::text(name))?,
            Expression::Index(receiver, index) => {
                let index = self.eval(index)?;
                self.eval_member(receiver, &index)?
            }
            Expression::Call(name, arguments) => self.eval_call(name, arguments)?,
            Expression::Not(operand) => Some(Value::Bool(!self.eval(operand)?.is_truthy())),
            Expression::Binary(operator, left, right) => self.eval_binary(*operator, left, right)?,
            Expression::And(operands) => Some(self.eval_short_circuit(false, operands)?),
            Expression::Or(operands) => Some(self.eval_short_circuit(true, operands)?),
            Expression::Formula(name) => {
                let formula = self.context.base.as_ref().and_then(|base| base.formulas.get(name));
                formula.map(|formula| self.eval(formula)).transpose()?
            }
            leaf => self.eval_leaf(leaf),
        })
    }

    /// Evaluates a node without children: a literal or a name. `None` for `null`, and for a name that is not in scope.
    fn eval_leaf(&self, expression: &'a Expression) -> Option<Value<'a>> {
        Some(match expression {
            Expression::Bool(is_true) => Value::Bool(*is_true),
            Expression::Number(number) => Value::number(*number),
            Expression::Text(text) => Value::text(text),
            Expression::Date(date) => Value::day(*date),
            Expression::Regex(pattern) => Value::Regex(pattern),
            Expression::Identifier(name)
                if let Some(field) = self.row.task.and_then(|task| task.field(name)) =>
            {
                field
            }
            Expression::Identifier(name) if name == "values" && self.summary_values.is_some() => {
                Value::List(self.summary_values.clone()?)
            }
            // As in Obsidian, a base sees only the frontmatter, and not Dataview's inline fields.
            Expression::Identifier(name) | Expression::Property(name) if self.context.base.is_some() => {
                properties::get_from_frontmatter(self.row.file, name)
            }
            Expression::Identifier(name) | Expression::Property(name) => properties::get(self.row.file, name),
            Expression::This => Value::File(self.context.base.as_ref()?.this),
            Expression::ThisProperty(name) => {
                properties::get_from_frontmatter(self.context.base.as_ref()?.this, name)
            }
            Expression::File => Value::File(self.row.file),
            Expression::LoopVariable(LoopVariable::Value) => self.loop_bindings.as_ref()?.value.clone(),
            Expression::LoopVariable(LoopVariable::Index) => {
                Value::Number(self.loop_bindings.as_ref()?.index as f64)
            }
            Expression::LoopVariable(LoopVariable::Accumulator) => {
                self.loop_bindings.as_ref()?.accumulator.clone()
            }
            _ => return None,
        })
    }

    fn eval_all(&mut self, expressions: &'a [Expression]) -> Result<Vec<Value<'a>>, Abort> {
        expressions.iter().map(|expression| self.eval(expression)).collect()
    }

    fn eval_object(&mut self, members: &'a [(String, Expression)]) -> Result<Value<'a>, Abort> {
        let mut values = Vec::new();
        for (key, expression) in members {
            values.push((key.as_str(), self.eval(expression)?));
        }
        Ok(Value::Object(values))
    }

    /// Evaluates `receiver[key]`: a list item if `key` is a number, or a field if it is a text.
    fn eval_member(&mut self, receiver: &'a Expression, key: &Value) -> Result<Option<Value<'a>>, Abort> {
        let receiver = self.eval(receiver)?;
        Ok(match key {
            Value::Number(index) => fields::item_at(receiver, *index),
            Value::Text(name) => fields::get(&self.context.files, &self.context.zone, receiver, name),
            _ => None,
        })
    }

    /// Evaluates `operands` in order until one's truthiness equals `stop_at`, and returns the last value evaluated.
    /// With `stop_at` false this is JavaScript's `&&`, and with `stop_at` true it is `||`.
    fn eval_short_circuit(&mut self, stop_at: bool, operands: &'a [Expression]) -> Result<Value<'a>, Abort> {
        let mut value = Value::Bool(!stop_at);
        for operand in operands {
            value = self.eval(operand)?;
            if value.is_truthy() == stop_at {
                break;
            }
        }
        Ok(value)
    }

    /// Evaluates a comparison or arithmetic. `<`, `<=`, `>` and `>=` are false for operands that cannot be ordered, and
    /// arithmetic on unsuitable types gives `None`.
    fn eval_binary(
        &mut self,
        operator: Operator,
        left: &'a Expression,
        right: &'a Expression,
    ) -> Result<Option<Value<'a>>, Abort> {
        let (left, right) = self.eval_operands(operator, left, right)?;
        let are_both_given = !left.is_empty() && !right.is_empty();
        let accepts: fn(Ordering) -> bool = match operator {
            Operator::Less => Ordering::is_lt,
            Operator::LessOrEqual => Ordering::is_le,
            Operator::Greater => Ordering::is_gt,
            Operator::GreaterOrEqual => Ordering::is_ge,
            Operator::NotEqual => return Ok(Some(Value::Bool(!equals(&self.context.files, &left, &right)))),
            Operator::Equal if is_unclear_date(&left, &right) || is_unclear_date(&right, &left) => {
                Ordering::is_eq
            }
            Operator::Equal => return Ok(Some(Value::Bool(equals(&self.context.files, &left, &right)))),
            _ => {
                let result = arithmetic::apply(operator, &left, &right);
                self.has_unusable_operand |= result.is_none() && are_both_given;
                return Ok(result);
            }
        };
        let Some(ordering) = compare(&left, &right) else {
            self.has_unusable_operand |= are_both_given;
            return Ok(Some(Value::Bool(self.has_unusable_operand && self.passes_unusable_operands)));
        };
        Ok(Some(Value::Bool(accepts(ordering))))
    }

    /// Evaluates the operands of `operator`, and converts the texts that stand for another type there. A quoted date is
    /// a date beside a property, and properties that spell numbers are added up, where other texts are joined.
    fn eval_operands(
        &mut self,
        operator: Operator,
        left: &'a Expression,
        right: &'a Expression,
    ) -> Result<(Value<'a>, Value<'a>), Abort> {
        let left_value = self.eval(left)?;
        let right_value = self.eval(right)?;
        if operator == Operator::Add {
            return Ok(match (addend(left, &left_value), addend(right, &right_value)) {
                (Some(left), Some(right)) => (Value::Number(left), Value::Number(right)),
                _ => (left_value, right_value),
            });
        }
        let left_date = if is_property(right) { quoted_date(left) } else { None };
        let right_date = if is_property(left) { quoted_date(right) } else { None };
        Ok((left_date.unwrap_or(left_value), right_date.unwrap_or(right_value)))
    }

    /// Evaluates a call of the function `name`. `if` and the higher-order functions evaluate their arguments lazily, so
    /// they are handled here and not in [`functions`].
    fn eval_call(&mut self, name: &str, arguments: &'a [Expression]) -> Result<Option<Value<'a>>, Abort> {
        if name == "if" {
            let branch =
                if self.eval(&arguments[0])?.is_truthy() { arguments.get(1) } else { arguments.get(2) };
            return branch.map(|branch| self.eval(branch)).transpose();
        }
        if signatures::is_higher_order(name) {
            return self.eval_higher_order(name, arguments).map(Some);
        }
        let values = self.eval_all(arguments)?;
        self.charge_for_call(&values)?;
        Ok(functions::call(&self.context.files, self.context.now, self.row.file.path, name, values))
    }

    /// Charges in advance for the worst-case work of a built-in function with these `arguments`.
    fn charge_for_call(&mut self, arguments: &[Value]) -> Result<(), Abort> {
        if let [receiver, rest @ ..] = arguments {
            // Each item of the other arguments may be compared with each item of the receiver.
            let item_count: usize = rest.iter().map(|argument| argument.items().len()).sum();
            self.charge(receiver.size().saturating_mul(item_count))?;
        }
        if arguments.iter().any(|argument| matches!(argument, Value::Regex(_))) {
            // A regex with lookahead can read the whole text from each position, and cannot be interrupted.
            let size = arguments.iter().map(Value::size).max().unwrap_or(0);
            self.charge(size.saturating_mul(size) / 2)?;
        }
        Ok(())
    }

    /// Evaluates `filter`, `map` or `reduce`. The `arguments` are the list, the body to evaluate for each item, and for
    /// `reduce` an optional initial value.
    fn eval_higher_order(&mut self, name: &str, arguments: &'a [Expression]) -> Result<Value<'a>, Abort> {
        let items = self.eval(&arguments[0])?.into_items();
        let body = &arguments[1];
        let mut accumulator = match arguments.get(2) {
            Some(initial_value) => self.eval(initial_value)?,
            None => Value::Null,
        };
        let outer_bindings = self.loop_bindings.take();
        let mut output = Vec::new();
        for (index, value) in items.into_iter().enumerate() {
            // `accumulator` takes the body's result: the next `acc` for `reduce`, the new item for `map`, and whether
            // to keep the item for `filter`.
            self.loop_bindings = Some(Box::new(LoopBindings { value, index, accumulator }));
            accumulator = self.eval(body)?;
            if name == "map" {
                output.push(accumulator.clone());
            } else if name == "filter"
                && accumulator.is_truthy()
                && let Some(bindings) = self.loop_bindings.take()
            {
                output.push(bindings.value);
            }
        }
        self.loop_bindings = outer_bindings;
        Ok(if name == "reduce" { accumulator } else { Value::List(output) })
    }
}

fn is_property(expression: &Expression) -> bool {
    matches!(expression, Expression::Identifier(_) | Expression::Property(_) | Expression::ThisProperty(_))
}

/// The number that `value`, the result of `operand`, adds to a sum. Only a property's text counts as a number, since
/// `"0" + month` is meant to join.
fn addend(operand: &Expression, value: &Value) -> Option<f64> {
    if is_property(operand) || matches!(value, Value::Number(_)) { value.as_number() } else { None }
}

/// The date that `operand` spells, if it is a string literal such as `"2026-03-15"`.
fn quoted_date<'a>(operand: &Expression) -> Option<Value<'a>> {
    let Expression::Text(text) = operand else { return None };
    parse_date(text).map(Value::Date)
}

/// Whether `value` is compared with a date, and is a text with digits that is no clear date, such as `01/02/2026`.
fn is_unclear_date(value: &Value, compared_with: &Value) -> bool {
    matches!(compared_with, Value::Date(_))
        && matches!(value, Value::Text(text) if text.contains(|c: char| c.is_ascii_digit()))
        && value.as_date().is_none()
}
