//! The functions of dates.

use jiff::civil::DateTime;

use crate::markdown::parse::dates;
use crate::query::arithmetic::{duration_in, unit_named};
use crate::query::value::Value;
use crate::text::moment;

pub fn call<'a>(now: DateTime, name: &str, first: &Value, rest: &[Value]) -> Option<Value<'a>> {
    Some(match (name, first) {
        ("now", _) => Value::Date(now),
        ("today", _) => Value::day(now.date()),
        ("duration", _) => Value::Duration(duration_in(first)?),
        ("date", Value::Date(date)) => Value::day(date.date()),
        ("date", _) => {
            first.as_date().map(Value::Date).or_else(|| dates::parse(&first.as_text()?).map(Value::day))?
        }
        ("format", _) => Value::text(moment::format(first.as_date()?, &rest.first()?.as_text()?)),
        ("time", _) => Value::text(first.as_date()?.strftime("%T").to_string()),
        _ => Value::text(relative(first.as_date()?.duration_since(now).as_millis() as f64)),
    })
}

/// In words such as `3 days ago`.
fn relative(milliseconds: f64) -> String {
    for unit in ["years", "months", "days", "hours", "minutes"] {
        let count = milliseconds.abs() / unit_named(unit).unwrap_or(1.0);
        if count >= 0.95 {
            let amount =
                format!("{} {}", count.round(), if count < 1.5 { unit.trim_end_matches('s') } else { unit });
            return if milliseconds < 0.0 { format!("{amount} ago") } else { format!("in {amount}") };
        }
    }
    "just now".to_owned()
}
