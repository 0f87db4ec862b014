//! Likely mistakes in a condition that parses, such as a comparison of a number with a text.

use std::collections::BTreeSet;

use super::comparing::order;
use super::evaluate::{EvaluationContext, Row};
use super::syntax::signatures::FILE_FIELDS;
use super::syntax::{Expression, Operator};
use super::value::Value;
use super::{arithmetic, properties};
use crate::error::Result;
use crate::text::nearest;
use crate::vault::catalog::Entry;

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

/// `name`, unless one of `notes` has it.
pub fn check_known<'a, I: Iterator<Item = Entry<'a>>>(
    name: &str,
    notes: impl Fn() -> I,
    others: &[&str],
) -> Option<LikelyMistake> {
    if notes().any(|note| properties::has(note, name)) {
        return None;
    }
    let keys = notes().flat_map(|note| note.properties().iter().chain(note.fields()));
    let mut known: BTreeSet<_> = keys.map(|property| property.key.as_str()).collect();
    known.extend(others);
    let of_file = FILE_FIELDS.contains(&name).then(|| format!("file.{name}"));
    let nearest =
        of_file.or_else(|| Some(as_written(nearest(name, known.into_iter(), |key| key, 1).first()?)));
    let nearest = if ["today", "now"].contains(&name) { Some(format!("{name}()")) } else { nearest };
    Some(LikelyMistake::UnknownProperty { name: name.to_owned(), nearest })
}

/// How an expression names the property `key`.
fn as_written(key: &str) -> String {
    let is_word = key.chars().all(|c| c.is_alphanumeric() || c == '_') && !key.starts_with(char::is_numeric);
    if is_word { key.to_owned() } else { format!("note[{key:?}]") }
}
