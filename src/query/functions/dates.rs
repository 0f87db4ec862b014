//! The built-in functions for dates and durations.

use jiff::civil::DateTime;

use crate::markdown::parse::dates;
use crate::query::arithmetic::{as_duration, unit_milliseconds};
use crate::query::value::Value;
use crate::text::moment;

/// Calls the date function `name` on `receiver`. `None` if an argument has the wrong type.
pub fn call<'a>(now: DateTime, name: &str, receiver: &Value, arguments: &[Value]) -> Option<Value<'a>> {
    Some(match name {
        "now" => Value::Date(now),
        "today" => Value::day(now.date()),
        "duration" => Value::Duration(as_duration(receiver)?),
        "date" => to_date(receiver)?,
        "format" => Value::text(moment::format(receiver.as_date()?, &arguments.first()?.as_text()?)),
        "time" => Value::text(receiver.as_date()?.strftime("%T").to_string()),
        // The only other date function is `relative`.
        _ => Value::text(relative_time(receiver.as_date()?.duration_since(now).as_millis() as f64)),
    })
}

/// The function `date`: drops the time of a date, and parses any other value as a date.
fn to_date<'a>(value: &Value) -> Option<Value<'a>> {
    if let Value::Date(date) = value {
        return Some(Value::day(date.date()));
    }
    match value.as_date() {
        Some(date) => Some(Value::Date(date)),
        None => dates::parse(&value.as_text()?).map(Value::day),
    }
}

/// Describes an offset from the present in the largest unit that it nearly fills, such as `3 days ago` or `in 1 hour`.
fn relative_time(milliseconds: f64) -> String {
    const NEARLY_ONE: f64 = 0.95;
    for plural in ["years", "months", "days", "hours", "minutes"] {
        let count = milliseconds.abs() / unit_milliseconds(plural).unwrap_or(1.0);
        if count >= NEARLY_ONE {
            let unit = if count < 1.5 { plural.trim_end_matches('s') } else { plural };
            let amount = format!("{} {}", count.round(), unit);
            return if milliseconds < 0.0 { format!("{amount} ago") } else { format!("in {amount}") };
        }
    }
    "just now".to_owned()
}
