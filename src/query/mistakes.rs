//! Finds likely mistakes in a query that parses: unknown properties, and operands of mismatched types.

use std::collections::BTreeSet;

use super::comparison::compare;
use super::evaluate::{EvaluationContext, Row};
use super::syntax::signatures::FILE_FIELDS;
use super::syntax::{Expression, Operator};
use super::value::Value;
use super::{arithmetic, properties};
use crate::error::Result;
use crate::text::nearest;
use crate::vault::catalog::Entry;

/// Finds the first binary operator in `condition` whose operand types are incompatible in every one of `rows` that
/// gives it two scalars. An operator that never gets two scalars is not reported.
pub(super) fn find_type_mismatch<'a>(
    context: &EvaluationContext<'a>,
    condition: &'a Expression,
    rows: &[Row<'a>],
) -> Result<Option<LikelyMistake>> {
    let mut nodes = Vec::new();
    condition.walk(&mut |node| nodes.push(node));
    for node in nodes {
        let Expression::Binary(operator, left, right) = node else { continue };
        let mut mismatch = None;
        for row in rows {
            context.deadline.check()?;
            let left = context.evaluate(left, *row)?;
            let right = context.evaluate(right, *row)?;
            if !is_scalar(&left) || !is_scalar(&right) {
                continue;
            }
            if are_compatible(*operator, &left, &right) {
                mismatch = None;
                break;
            }
            mismatch.get_or_insert(LikelyMistake::Types(left.type_name(), right.type_name()));
        }
        if mismatch.is_some() {
            return Ok(mismatch);
        }
    }
    Ok(None)
}

/// Whether `value` has a type that is worth checking for a mismatch. Links and lists compare with many types, and a
/// missing value is no mistake.
fn is_scalar(value: &Value) -> bool {
    matches!(value, Value::Bool(_) | Value::Number(_) | Value::Text(_) | Value::Date(_) | Value::Duration(_))
}

/// Whether `operator` is meaningful for these two operands.
fn are_compatible(operator: Operator, left: &Value, right: &Value) -> bool {
    use Operator::{Add, Divide, Multiply, Remainder, Subtract};
    match operator {
        Add | Subtract | Multiply | Divide | Remainder => arithmetic::apply(operator, left, right).is_some(),
        _ => left.type_name() == right.type_name() || compare(left, right).is_some(),
    }
}

/// A probable mistake in a query that is valid.
pub enum LikelyMistake {
    /// No note has the property `name`. `nearest` is the expression that was probably meant.
    UnknownProperty { name: String, nearest: Option<String> },
    /// An operator never gets compatible operands. These are the types of the first pair that it got.
    Types(&'static str, &'static str),
    /// This many templates would be in an empty result, if templates were not left out.
    OnlyTemplates(usize),
}

/// Reports `name` as an unknown property, and suggests what may have been meant. Returns `None` if one of `notes` has
/// the property. `row_fields` are further names that may be suggested, such as the fields of a task.
pub fn unknown_property<'a, I: Iterator<Item = Entry<'a>>>(
    name: &str,
    notes: impl Fn() -> I,
    row_fields: &[&str],
) -> Option<LikelyMistake> {
    if notes().any(|note| properties::has(note, name)) {
        return None;
    }
    let all_properties = notes().flat_map(|note| note.properties().iter().chain(note.fields()));
    let mut known_names: BTreeSet<_> = all_properties.map(|property| property.key.as_str()).collect();
    known_names.extend(row_fields);
    let suggestion = if ["today", "now"].contains(&name) {
        Some(format!("{name}()"))
    } else if FILE_FIELDS.contains(&name) {
        Some(format!("file.{name}"))
    } else {
        nearest(name, known_names.into_iter(), |key| key, 1).first().map(|key| property_reference(key))
    };
    Some(LikelyMistake::UnknownProperty { name: name.to_owned(), nearest: suggestion })
}

/// The source text that refers to the property `key`: the bare key if it is an identifier, or else `note["key"]`.
fn property_reference(key: &str) -> String {
    let is_identifier =
        key.chars().all(|c| c.is_alphanumeric() || c == '_') && !key.starts_with(char::is_numeric);
    if is_identifier { key.to_owned() } else { format!("note[{key:?}]") }
}
