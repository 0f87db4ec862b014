//! Parses dates and times as people type them in properties and file names.

use std::sync::LazyLock;

use jiff::civil::{Date, DateTime, Time};
use regex::Regex;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The time of day that follows a date in `text`, as in `2026-03-15T08:15`, or midnight if there is none.
pub fn time_in(text: &str) -> Time {
    parse_time(text).unwrap_or(Time::midnight())
}

/// Parses the hour and minute around the first colon in `text`, and honours a trailing `am` or `pm`.
fn parse_time(text: &str) -> Option<Time> {
    let (before, after) = text.split_once(':')?;
    let mut hour: i8 = before.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    let suffix = after.trim_end().to_ascii_lowercase();
    if suffix.ends_with("pm") {
        hour = hour % 12 + 12;
    } else if suffix.ends_with("am") {
        hour %= 12;
    }
    let minute = after.get(..2)?.parse().ok()?;
    Time::new(hour, minute, 0, 0).ok()
}

/// The first date from 1900 to 2099 in a file's `name`, such as that of a daily note or a meeting.
pub fn in_name(name: &str) -> Option<Date> {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        let in_numbers = r"[0-9]{4}[-_./][0-9]{2}[-_./][0-9]{2}|[0-9]{2}[-_.][0-9]{2}[-_.][0-9]{4}|[0-9]{8}";
        let with_month =
            r"[A-Za-z]{3,9} [0-9]{1,2}[a-z]{0,2},? [0-9]{4}|[0-9]{1,2}[a-z]{0,2} [A-Za-z]{3,9},? [0-9]{4}";
        Regex::new(&format!("(?:^|[^0-9A-Za-z])({in_numbers}|{with_month})")).expect("a valid pattern")
    });
    // Most names have no year, so this check saves running the regex.
    if !name.contains("19") && !name.contains("20") {
        return None;
    }
    let mut dates = DATE.captures_iter(name).filter_map(|found| parse(&found[1]));
    dates.find(|date| (1900..=2099).contains(&date.year()))
}

/// Parses the date in `text`. `None` if there is none, or it is impossible or ambiguous, like `01/02/2026`.
pub fn parse(text: &str) -> Option<Date> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut numbers = Vec::<&str>::new();
    let mut named_month = None;
    for word in words {
        // Only the leading digits count, as in "15th", or in "15T10" before a time.
        let digits = word.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        if !digits.is_empty() {
            numbers.push(digits);
        } else if numbers.len() < 3 && word.len() >= 3 {
            let word = word.to_lowercase();
            named_month = named_month.or_else(|| MONTHS.iter().position(|month| month.starts_with(&word)));
        }
    }
    let parse_small = |digits: &str| digits.parse::<i8>().ok();
    // The arms match, in order: `15 March 2026` or `2026 March 15`, `2026-03-15`, `20260315`, and `15/03/2026` or
    // `03/15/2026`.
    let (year, month, day) = match (named_month, numbers.as_slice()) {
        (Some(month), [year, day, ..] | [day, year, ..]) if year.len() == 4 => {
            (*year, month as i8 + 1, parse_small(day)?)
        }
        (None, [year, month, day, ..]) if year.len() == 4 => (*year, parse_small(month)?, parse_small(day)?),
        (None, [packed, ..]) if packed.len() >= 8 => {
            (&packed[..4], parse_small(&packed[4..6])?, parse_small(&packed[6..8])?)
        }
        (None, [first, second, year, ..]) if year.len() == 4 => {
            let first = parse_small(first)?;
            let second = parse_small(second)?;
            // Either number could be the month, unless one is too large for that.
            if first != second && first.max(second) <= 12 {
                return None;
            }
            (*year, first.min(second), first.max(second))
        }
        _ => return None,
    };
    Date::new(year.parse().ok()?, month, day).ok()
}

/// Parses a `text` that is nothing but a date with an optional time, such as `15.03.2026` or `Sunday, March 15th 2026,
/// 9:30 am`. `None` for any other text, and for an ambiguous date.
pub fn parse_whole(text: &str) -> Option<DateTime> {
    static WHOLE_DATE: LazyLock<Regex> = LazyLock::new(|| {
        let weekday = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?";
        let month = r"[a-z]{3,9}\.?";
        let day = r"[0-9]{1,2}(?:st|nd|rd|th|\.)?";
        let spellings = [
            r"[0-9]{4}[-/._][0-9]{1,2}[-/._][0-9]{1,2}".to_owned(),
            r"[0-9]{4}年[0-9]{1,2}月[0-9]{1,2}日".to_owned(),
            r"[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{4}".to_owned(),
            format!("{month} {day},? [0-9]{{4}}"),
            format!("{day}[- ](?:of )?{month},?[- ][0-9]{{4}}"),
            format!("[0-9]{{4}}[- ]{month}[- ]{day}"),
        ];
        let time = r"(?:,? (?:at )?|t)[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?: ?[ap]m)?";
        let pattern = format!("^(?:{weekday},? )?(?:{})(?:,? {weekday})?(?:{time})?$", spellings.join("|"));
        Regex::new(&pattern).expect("a valid pattern")
    });
    const MAX_BYTES: usize = 60;
    // Most texts have no year, so this check saves running the regex.
    if text.len() > MAX_BYTES || !text.as_bytes().windows(4).any(|four| four.iter().all(u8::is_ascii_digit)) {
        return None;
    }
    let normalized = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    if !WHOLE_DATE.is_match(&normalized) {
        return None;
    }
    Some(parse(&normalized)?.to_datetime(time_in(&normalized)))
}

/// Splits a `[date] Title` heading into its date and title. `None` if it starts with no valid date.
pub fn split_heading(heading: &str) -> Option<(Date, &str)> {
    let (date, title) = heading.strip_prefix('[')?.split_once(']')?;
    // An id such as `LRN-20260322-001` would parse as a date, but is not one.
    let is_id = date.split_once('-').is_some_and(|(prefix, _)| prefix.chars().all(char::is_uppercase));
    if is_id { None } else { Some((parse(date)?, title.trim())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_gives_the_same_day() {
        let spellings = "2026-01-15|2026-1-15T10:30:00Z|2026-01-15 10:30|2026/01/15|January 15, 2026|15 Jan 2026|\
                         Thursday, January 15th 2026, 3:04 pm|15.01.2026|1/15/2026|20260115|2026年1月15日";
        for text in spellings.split('|') {
            assert_eq!(parse(text), Some(jiff::civil::date(2026, 1, 15)), "{text}");
        }
    }

    #[test]
    fn impossible_and_ambiguous_dates_are_not_guessed() {
        for text in ["2026-02-30", "01/02/2026", "soon", "", "2026-13-01"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_name_has_a_date_only_if_it_spells_one() {
        let names =
            ["Call 2026-09-20", "202609201030", "20 Sep 2026", "IntelliJ 2024.1.2", "RFC 2045 section 6.8"];
        let day = Some(jiff::civil::date(2026, 9, 20));
        assert_eq!(names.map(in_name), [day, day, day, None, None]);
        assert_eq!(["2026-03-15 9:30", "2026-03-15 9:30 PM"].map(|text| time_in(text).hour()), [9, 21]);
    }
}
