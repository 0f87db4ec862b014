//! Dates and times in the user's zone.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// The seconds in a day.
pub const DAY: i64 = 86_400;

/// The time that many seconds after 1970 began.
pub fn local_time(seconds: i64) -> ZonedDateTime {
    Timestamp::from_second(seconds).unwrap_or_default().to_zoned_datetime(TimeZone::system())
}

/// Today's date.
pub fn today() -> Date {
    ZonedDateTime::now().date()
}

/// In seconds since 1970.
pub fn now() -> i64 {
    Timestamp::now().as_second()
}
