//! Dates and times in the user's zone.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// The seconds in a day.
pub const DAY: i64 = 86_400;

/// Converts `seconds` since 1970 to a time in the system's zone.
pub fn local_time(seconds: i64) -> ZonedDateTime {
    Timestamp::from_second(seconds).unwrap_or_default().to_zoned_datetime(TimeZone::system())
}

/// Today's date.
pub fn today() -> Date {
    ZonedDateTime::now().date()
}

/// The current time, in seconds since 1970.
pub fn now() -> i64 {
    Timestamp::now().as_second()
}

/// Parses a day that is written as `2026-03-15`, `today` or `yesterday`.
pub fn parse_day(text: &str) -> Option<Date> {
    match text.to_lowercase().as_str() {
        "today" => Some(today()),
        "yesterday" => today().yesterday().ok(),
        // The dashes are required, because without them a date could be the start of a commit's id.
        _ => Date::strptime("%Y-%m-%d", text).ok(),
    }
}

/// The first second of `day` in the system's zone, in seconds since 1970. `None` if that is out of range.
pub fn start_of(day: Date) -> Option<i64> {
    Some(day.to_zoned_datetime(TimeZone::system()).ok()?.timestamp().as_second())
}

/// The last second of `day` in the system's zone, in seconds since 1970. `i64::MAX` if that is out of range.
pub fn end_of(day: Date) -> i64 {
    day.tomorrow().ok().and_then(start_of).map_or(i64::MAX, |next_day_start| next_day_start - 1)
}
