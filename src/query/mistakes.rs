//! Likely mistakes in a condition that parses, such as a comparison of a number with a text.

use super::arithmetic;
use super::comparing::order;
use super::evaluate::{EvaluationContext, Row};
use super::syntax::{Expression, Operator};
use super::value::Value;
use crate::error::Result;

/// The first operator in `condition` that gets values from `rows`, and never two that go together.
pub(super) fn find<'a>(
    context: &EvaluationContext<'a>,
    condition: &'a Expression,
    rows: &[Row<'a>],
) -> Result<Option<LikelyMistake>> {
    let mut parts = Vec::new();
    condition.walk(&mut |part| parts.push(part));
    for part in parts {
        let Expression::Binary(operator, left, right) = part else { continue };
        let mut slip = None;
        for row in rows {
            context.deadline.check()?;
            let (left, right) = (context.evaluate(left, *row)?, context.evaluate(right, *row)?);
            if !is_simple(&left) || !is_simple(&right) {
                continue;
            }
            if go_together(*operator, &left, &right) {
                slip = None;
                break;
            }
            slip.get_or_insert(LikelyMistake::Types(left.type_name(), right.type_name()));
        }
        if slip.is_some() {
            return Ok(slip);
        }
    }
    Ok(None)
}

/// Links and lists compare with much else, and a missing value is no slip.
fn is_simple(value: &Value) -> bool {
    matches!(value, Value::Bool(_) | Value::Number(_) | Value::Text(_) | Value::Date(_) | Value::Duration(_))
}

fn go_together(operator: Operator, left: &Value, right: &Value) -> bool {
    use Operator::{Add, Divide, Multiply, Remainder, Subtract};
    match operator {
        Add | Subtract | Multiply | Divide | Remainder => arithmetic::apply(operator, left, right).is_some(),
        _ => left.type_name() == right.type_name() || order(left, right).is_some(),
    }
}

/// A likely mistake.
pub enum LikelyMistake {
    /// No note has the property of this name. `nearest` is what is most like it.
    UnknownProperty { name: String, nearest: Option<String> },
    /// An operator only ever gets values of these two types, which do not go together.
    Types(&'static str, &'static str),
}
