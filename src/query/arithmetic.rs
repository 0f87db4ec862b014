//! The arithmetic operators on numbers, texts, lists, dates and durations, and the parsing of durations.

use jiff::civil::DateTime;
use jiff::{SignedDuration, Span};

use super::syntax::Operator;
use super::value::{DAY_MILLISECONDS, Duration, Value};

/// A unit of time.
struct TimeUnit {
    letter: &'static str,
    /// The unit's name in the singular.
    word: &'static str,
    length: Duration,
}

const UNITS: [TimeUnit; 7] = [
    TimeUnit { letter: "y", word: "year", length: Duration { months: 12.0, milliseconds: 0.0 } },
    TimeUnit { letter: "M", word: "month", length: Duration { months: 1.0, milliseconds: 0.0 } },
    TimeUnit {
        letter: "w",
        word: "week",
        length: Duration { months: 0.0, milliseconds: 7.0 * DAY_MILLISECONDS },
    },
    TimeUnit { letter: "d", word: "day", length: Duration { months: 0.0, milliseconds: DAY_MILLISECONDS } },
    TimeUnit { letter: "h", word: "hour", length: Duration { months: 0.0, milliseconds: 3_600_000.0 } },
    TimeUnit { letter: "m", word: "minute", length: Duration { months: 0.0, milliseconds: 60_000.0 } },
    TimeUnit { letter: "s", word: "second", length: Duration { months: 0.0, milliseconds: 1000.0 } },
];

/// Applies an arithmetic `operator`, or returns `None` if the operands' types do not support it. The difference of two
/// dates is a number of milliseconds, and `+` also concatenates lists and texts.
pub fn apply<'a>(operator: Operator, left: &Value<'a>, right: &Value<'a>) -> Option<Value<'a>> {
    let sign = if operator == Operator::Subtract { -1.0 } else { 1.0 };
    Some(match (left, operator, right) {
        (Value::Number(left), Operator::Add, Value::Number(right)) => Value::number(left + right),
        _ if operator != Operator::Add
            && let Some(left) = left.as_number()
            && let Some(right) = right.as_number() =>
        {
            Value::number(match operator {
                Operator::Multiply => left * right,
                Operator::Divide => left / right,
                Operator::Remainder => left % right,
                _ => left - right,
            })
        }
        (Value::Date(date), Operator::Add | Operator::Subtract, _)
            if let Some(duration) = as_duration(right) =>
        {
            Value::Date(add_duration(*date, scale(duration, sign))?)
        }
        (Value::Date(date), Operator::Subtract, _) => {
            // The right operand is not a duration, so it must be a date or a value that spells one.
            Value::Number(date.duration_since(right.as_date()?).as_millis() as f64)
        }
        (Value::Duration(duration), Operator::Multiply, Value::Number(factor)) => {
            Value::Duration(scale(*duration, *factor))
        }
        (Value::Duration(duration), Operator::Divide, Value::Number(divisor)) => {
            Value::Duration(scale(*duration, 1.0 / divisor))
        }
        (Value::Duration(duration), Operator::Add | Operator::Subtract, _) => {
            let addend = scale(as_duration(right)?, sign);
            Value::Duration(Duration {
                months: duration.months + addend.months,
                milliseconds: duration.milliseconds + addend.milliseconds,
            })
        }
        (Value::List(left), Operator::Add, Value::List(right)) => Value::List([&left[..], right].concat()),
        (Value::Text(_), Operator::Add, _) | (_, Operator::Add, Value::Text(_)) => {
            Value::text(format!("{left}{right}"))
        }
        _ => return None,
    })
}

/// `value` as a duration: a duration itself, or a text that spells one.
pub fn as_duration(value: &Value) -> Option<Duration> {
    match value {
        Value::Duration(duration) => Some(*duration),
        Value::Text(text) if !text.is_empty() => parse_duration(text),
        _ => None,
    }
}

/// Parses a sequence of counts with units, such as `7d` or `1 year, 2 months`, and returns their sum.
fn parse_duration(text: &str) -> Option<Duration> {
    let mut sum = Duration::default();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let (count, after_count) = rest.split_at(rest.find(char::is_alphabetic)?);
        let unit_end = after_count.find(|c: char| !c.is_alphabetic()).unwrap_or(after_count.len());
        let (unit_name, after_unit) = after_count.split_at(unit_end);
        let count: f64 = count.trim().parse().ok()?;
        let singular = unit_name.strip_suffix('s').unwrap_or(unit_name);
        let unit =
            UNITS.iter().find(|unit| unit_name == unit.letter || singular.eq_ignore_ascii_case(unit.word))?;
        sum.months += count * unit.length.months;
        sum.milliseconds += count * unit.length.milliseconds;
        rest = after_unit.trim_start_matches([',', ' ']);
    }
    Some(sum)
}

/// The length in milliseconds of a unit that is named in the plural, such as `days`.
pub fn unit_milliseconds(plural: &str) -> Option<f64> {
    if plural == "milliseconds" {
        return Some(1.0);
    }
    let singular = plural.strip_suffix('s')?;
    let unit = UNITS.iter().find(|unit| unit.word == singular)?;
    Some(unit.length.in_milliseconds())
}

fn scale(Duration { months, milliseconds }: Duration, factor: f64) -> Duration {
    Duration { months: months * factor, milliseconds: milliseconds * factor }
}

/// Adds a duration to `date`, with its months rounded to whole calendar months. `None` if the result is out of range.
fn add_duration(mut date: DateTime, Duration { months, milliseconds }: Duration) -> Option<DateTime> {
    if months != 0.0 {
        date = date.checked_add(Span::new().try_months(months.round() as i64).ok()?).ok()?;
    }
    date.checked_add(SignedDuration::from_millis(milliseconds as i64)).ok()
}
