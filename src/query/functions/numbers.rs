//! The built-in functions for numbers and lists of numbers.

use std::cmp::Ordering;

use jiff::tz::TimeZone;

use crate::query::comparison::compare;
use crate::query::value::Value;

/// The most decimals that `round` and `toFixed` accept.
const MAX_DECIMALS: f64 = 20.0;

/// Calls the numeric function `name` on `receiver`. `None` if there is no such function, or it does not apply.
pub fn call<'a>(name: &str, receiver: &Value<'a>, arguments: &[Value<'a>]) -> Option<Value<'a>> {
    let decimals =
        arguments.first().and_then(Value::as_number).unwrap_or(0.0).clamp(0.0, MAX_DECIMALS).floor();
    let number = match name {
        "random" => fastrand::f64(),
        "number" => to_number(receiver)?,
        "abs" => receiver.as_number()?.abs(),
        "ceil" => receiver.as_number()?.ceil(),
        "floor" => receiver.as_number()?.floor(),
        "round" => {
            let scale = 10_f64.powf(decimals);
            // A half rounds up, as in JavaScript.
            (receiver.as_number()? * scale + 0.5).floor() / scale
        }
        "toFixed" => {
            let scale = 10_f64.powf(decimals);
            let rounded = (receiver.as_number()? * scale).round() / scale;
            return Some(Value::text(format!("{:.*}", decimals as usize, rounded)));
        }
        "min" | "max" => return min_or_max(name, receiver.items().iter().chain(arguments)),
        "sum" | "mean" | "median" | "stddev" => {
            statistic(name, receiver.items().iter().filter_map(Value::as_number).collect())?
        }
        _ => return None,
    };
    Some(Value::number(number))
}

/// Converts `value` to a number. A date gives milliseconds since 1970, a duration its milliseconds, and text is parsed.
fn to_number(value: &Value) -> Option<f64> {
    match value {
        Value::Number(number) => Some(*number),
        Value::Bool(is_true) => Some(f64::from(*is_true)),
        Value::Date(date) => {
            Some(date.to_zoned_datetime(TimeZone::system()).ok()?.timestamp().as_millisecond() as f64)
        }
        Value::Duration(duration) => Some(duration.in_milliseconds()),
        other => other.as_text()?.trim().parse().ok(),
    }
}

/// The least of the numbers or dates among `values` if `name` is `min`, and otherwise the greatest. Numbers and dates
/// cannot be compared with each other, so in a mixed list only the type that comes first counts.
fn min_or_max<'v, 'a: 'v>(name: &str, values: impl Iterator<Item = &'v Value<'a>>) -> Option<Value<'a>> {
    let better_ordering = if name == "min" { Ordering::Less } else { Ordering::Greater };
    let comparable = values.filter_map(|value| match value {
        Value::Date(date) => Some(Value::Date(*date)),
        other => other.as_number().map(Value::Number),
    });
    comparable.reduce(|best, next| if compare(&next, &best) == Some(better_ordering) { next } else { best })
}

/// Computes the `sum`, `mean`, `median` or population `stddev` of `numbers`, as `name` says.
fn statistic(name: &str, mut numbers: Vec<f64>) -> Option<f64> {
    numbers.sort_by(f64::total_cmp);
    let sum: f64 = numbers.iter().sum();
    let count = numbers.len();
    let mean = sum / count as f64;
    Some(match name {
        "sum" => sum,
        "mean" => mean,
        // For an odd count, both indexes point at the middle number.
        "median" => numbers.get(count / 2)?.midpoint(numbers[(count - 1) / 2]),
        _ => {
            let squared_deviations: f64 = numbers.iter().map(|number| (number - mean).powi(2)).sum();
            (squared_deviations / count as f64).sqrt()
        }
    })
}
