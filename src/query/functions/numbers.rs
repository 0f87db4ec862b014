//! The functions of numbers, and of lists of them.

use jiff::tz::TimeZone;

use crate::query::comparing::order;
use crate::query::value::Value;

pub fn call<'a>(name: &str, first: &Value<'a>, rest: &[Value<'a>]) -> Option<Value<'a>> {
    let digits = rest.first().and_then(Value::as_number).unwrap_or(0.0).clamp(0.0, 20.0).floor();
    Some(Value::number(match name {
        "random" => fastrand::f64(),
        "number" => number(first)?,
        "abs" => first.as_number()?.abs(),
        "ceil" => first.as_number()?.ceil(),
        "floor" => first.as_number()?.floor(),
        // A half goes up, as in JavaScript.
        "round" => (first.as_number()? * 10_f64.powf(digits) + 0.5).floor() / 10_f64.powf(digits),
        "toFixed" => {
            let scale = 10_f64.powf(digits);
            return Some(Value::text(format!(
                "{:.*}",
                digits as usize,
                (first.as_number()? * scale).round() / scale
            )));
        }
        "min" | "max" => return extreme(name, first.items().iter().chain(rest)),
        "sum" | "mean" | "median" | "stddev" => {
            statistic(name, first.items().iter().filter_map(Value::as_number).collect())?
        }
        _ => return None,
    }))
}

fn number(value: &Value) -> Option<f64> {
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

/// The least or the greatest of the numbers or dates among `values`.
fn extreme<'v, 'a: 'v>(name: &str, values: impl Iterator<Item = &'v Value<'a>>) -> Option<Value<'a>> {
    let better = if name == "min" { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater };
    let comparable = values.filter(|value| matches!(value, Value::Number(_) | Value::Date(_)));
    comparable.reduce(|best, next| if order(next, best) == Some(better) { next } else { best }).cloned()
}

fn statistic(name: &str, mut numbers: Vec<f64>) -> Option<f64> {
    numbers.sort_by(f64::total_cmp);
    let (sum, count) = (numbers.iter().sum::<f64>(), numbers.len());
    let mean = sum / count as f64;
    Some(match name {
        "sum" => sum,
        "mean" => mean,
        "median" => numbers.get(count / 2)?.midpoint(numbers[(count - 1) / 2]),
        _ => (numbers.iter().map(|number| (number - mean).powi(2)).sum::<f64>() / count as f64).sqrt(),
    })
}
