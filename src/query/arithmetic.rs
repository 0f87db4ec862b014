//! Sums of numbers, texts, dates and durations.

use jiff::civil::DateTime;
use jiff::{SignedDuration, Span};

use super::syntax::Operator;
use super::value::{DAY, Duration, Value};

/// Each unit's letter, its word, and its length in months and in milliseconds.
const UNITS: [(&str, &str, f64, f64); 7] = [
    ("y", "year", 12.0, 0.0),
    ("M", "month", 1.0, 0.0),
    ("w", "week", 0.0, 7.0 * DAY),
    ("d", "day", 0.0, DAY),
    ("h", "hour", 0.0, 3_600_000.0),
    ("m", "minute", 0.0, 60_000.0),
    ("s", "second", 0.0, 1000.0),
];

/// What `operator`, which is no comparison, makes of two values.
pub fn apply<'a>(operator: Operator, left: &Value<'a>, right: &Value<'a>) -> Option<Value<'a>> {
    let sign = if operator == Operator::Subtract { -1.0 } else { 1.0 };
    Some(match (left, operator, right) {
        (Value::Number(left), _, Value::Number(right)) => Value::number(match operator {
            Operator::Multiply => left * right,
            Operator::Divide => left / right,
            Operator::Remainder => left % right,
            _ => left + sign * right,
        }),
        (Value::Date(date), Operator::Add | Operator::Subtract, _)
            if let Some(duration) = duration_in(right) =>
        {
            Value::Date(shifted(*date, scaled(duration, sign))?)
        }
        (Value::Date(date), Operator::Subtract, _) => {
            Value::Number(date.duration_since(right.as_date()?).as_millis() as f64)
        }
        (Value::Duration(own), Operator::Multiply, Value::Number(factor)) => {
            Value::Duration(scaled(*own, *factor))
        }
        (Value::Duration(own), Operator::Divide, Value::Number(divisor)) => {
            Value::Duration(scaled(*own, 1.0 / divisor))
        }
        (Value::Duration(own), Operator::Add | Operator::Subtract, _) => {
            let Duration { months, milliseconds } = scaled(duration_in(right)?, sign);
            Value::Duration(Duration {
                months: own.months + months,
                milliseconds: own.milliseconds + milliseconds,
            })
        }
        (Value::List(left), Operator::Add, Value::List(right)) => Value::List([&left[..], right].concat()),
        (Value::Text(_), Operator::Add, _) | (_, Operator::Add, Value::Text(_)) => {
            Value::text(format!("{left}{right}"))
        }
        _ => return None,
    })
}

/// The duration that `value` is, or spells as in `7d` and `1 year 2 months`.
pub fn duration_in(value: &Value) -> Option<Duration> {
    let mut rest = match value {
        Value::Duration(duration) => return Some(*duration),
        Value::Text(text) if !text.is_empty() => text.trim(),
        _ => return None,
    };
    let mut sum = Duration::default();
    while !rest.is_empty() {
        let (count, after) = rest.split_at(rest.find(char::is_alphabetic)?);
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        let count: f64 = count.trim().parse().ok()?;
        let is_unit = |letter: &str, word: &str| {
            unit == letter || unit.strip_suffix('s').unwrap_or(unit).eq_ignore_ascii_case(word)
        };
        let (.., months, milliseconds) = UNITS.iter().find(|(letter, word, ..)| is_unit(letter, word))?;
        sum.months += count * months;
        sum.milliseconds += count * milliseconds;
        rest = after.trim_start_matches([',', ' ']);
    }
    Some(sum)
}

/// The length of the unit whose plural is `name`, in milliseconds.
pub fn unit_named(name: &str) -> Option<f64> {
    let unit = UNITS.iter().find(|(_, word, ..)| name.strip_suffix('s') == Some(word));
    match unit {
        Some((.., months, milliseconds)) => {
            Some(Duration { months: *months, milliseconds: *milliseconds }.in_milliseconds())
        }
        None => (name == "milliseconds").then_some(1.0),
    }
}

fn scaled(Duration { months, milliseconds }: Duration, factor: f64) -> Duration {
    Duration { months: months * factor, milliseconds: milliseconds * factor }
}

fn shifted(mut date: DateTime, Duration { months, milliseconds }: Duration) -> Option<DateTime> {
    if months != 0.0 {
        date = date.checked_add(Span::new().try_months(months.round() as i64).ok()?).ok()?;
    }
    date.checked_add(SignedDuration::from_millis(milliseconds as i64)).ok()
}
