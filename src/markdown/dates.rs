//! Dates as people type them in properties.

use jiff::civil::{Date, Time};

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

/// The time of day that follows a date in `text`, as in `2026-03-15T08:15`; else midnight.
pub fn time_in(text: &str) -> Time {
    let hour_and_minute = |colon: usize| text.get(colon.checked_sub(2)?..colon + 3)?.parse().ok();
    text.find(':').and_then(hour_and_minute).unwrap_or(Time::midnight())
}

/// The date in a file's `name`, as a daily note or a meeting's has one.
pub fn in_name(name: &str) -> Option<Date> {
    let numbers = name.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at);
    let starts = numbers.filter(|at| !name[..*at].ends_with(|c: char| c.is_ascii_digit()));
    let mut dates = std::iter::once(0).chain(starts).filter_map(|at| parse(&name[at..]));
    dates.find(|date| (1900..=2100).contains(&date.year()))
}

/// The date in `text`, or `None` if it is impossible or could be read in two ways, like `01/02/2026`.
pub fn parse(text: &str) -> Option<Date> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let (mut numbers, mut named_month) = (Vec::<&str>::new(), None);
    for word in words {
        // Drops what follows the digits: "15th", or "15T10" before a time.
        let digits = word.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        if !digits.is_empty() {
            numbers.push(digits);
        } else if numbers.len() < 3 && word.len() >= 3 {
            let word = word.to_lowercase();
            named_month = named_month.or_else(|| MONTHS.iter().position(|month| month.starts_with(&word)));
        }
    }
    let small = |digits: &str| digits.parse::<i8>().ok();
    let (year, month, day) = match (named_month, numbers.as_slice()) {
        (Some(month), [year, day, ..] | [day, year, ..]) if year.len() == 4 => {
            (*year, month as i8 + 1, small(day)?)
        }
        (None, [year, month, day, ..]) if year.len() == 4 => (*year, small(month)?, small(day)?),
        (None, [packed, ..]) if packed.len() >= 8 => {
            (&packed[..4], small(&packed[4..6])?, small(&packed[6..8])?)
        }
        (None, [first, second, year, ..]) if year.len() == 4 => {
            let (first, second) = (small(first)?, small(second)?);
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
}
