//! Formats dates with the tokens of Moment.js, which Obsidian uses for daily notes, templates and bases. Month and day
//! names are English.

use jiff::ToSpan;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// Moment tokens with their `strftime` patterns. A token comes before any token that is a prefix of it.
const STRFTIME_EQUIVALENTS: [(&str, &str); 30] = [
    ("YYYY", "%Y"),
    ("YY", "%y"),
    ("Y", "%Y"),
    ("GGGG", "%G"),
    ("GG", "%g"),
    ("MMMM", "%B"),
    ("MMM", "%b"),
    ("MM", "%m"),
    ("DDDD", "%j"),
    ("dddd", "%A"),
    ("ddd", "%a"),
    ("WW", "%V"),
    ("HH", "%H"),
    ("H", "%-H"),
    ("hh", "%I"),
    ("h", "%-I"),
    ("mm", "%M"),
    ("m", "%-M"),
    ("ss", "%S"),
    ("s", "%-S"),
    ("SSS", "%3f"),
    ("A", "%p"),
    ("a", "%P"),
    ("E", "%u"),
    ("LTS", "%-I:%M:%S %p"),
    ("LT", "%-I:%M %p"),
    ("LLLL", "%A, %B %-d, %Y %-I:%M %p"),
    ("LLL", "%B %-d, %Y %-I:%M %p"),
    ("LL", "%B %-d, %Y"),
    ("L", "%m/%d/%Y"),
];

/// Formats `time` by the Moment pattern `format`. Text in square brackets is copied literally.
pub fn format(time: DateTime, format: &str) -> String {
    let mut text = String::new();
    let mut rest = format;
    while let Some(first) = rest.chars().next() {
        if let Some((literal, after)) = split_literal(rest) {
            text += literal;
            rest = after;
        } else if let Some((token_length, value)) = expand_token(time, rest) {
            text += &value;
            rest = &rest[token_length..];
        } else {
            text.push(first);
            rest = &rest[first.len_utf8()..];
        }
    }
    text
}

/// If `format` starts with `[literal]`, returns the literal and the text after the closing bracket.
fn split_literal(format: &str) -> Option<(&str, &str)> {
    let inside = format.strip_prefix('[')?;
    let (literal, rest) = inside.split_at(inside.find(['[', ']'])?);
    Some((literal, rest.strip_prefix(']')?))
}

/// Expands the Moment token at the start of `format`. Returns the token's length in bytes and its value for `time`, or
/// `None` if `format` starts with no token.
fn expand_token(time: DateTime, format: &str) -> Option<(usize, String)> {
    if let Some((token, pattern)) = STRFTIME_EQUIVALENTS.iter().find(|(token, _)| format.starts_with(token)) {
        return Some((token.len(), time.strftime(pattern).to_string()));
    }
    let weekday = time.weekday().to_sunday_zero_offset();
    // An English week runs from Sunday, and belongs to the year that its Saturday is in.
    let saturday = time.date().saturating_add((6 - weekday).days());
    let week = (saturday.day_of_year() - 1) / 7 + 1;
    let zoned = || time.to_zoned_datetime(TimeZone::system()).ok();
    let other_tokens =
        ["gggg", "gg", "ww", "DDD", "DD", "dd", "ZZ", "Z", "X", "x", "w", "W", "M", "D", "d", "e", "Q"];
    let token = other_tokens.into_iter().find(|token| format.starts_with(token))?;
    // Tokens with a fixed format return here. The others give a number, which may become an ordinal below.
    let number: i16 = match token {
        "gggg" => return Some((4, format!("{:04}", saturday.year()))),
        "gg" => return Some((2, format!("{:02}", saturday.year() % 100))),
        "ww" => return Some((2, format!("{week:02}"))),
        "DD" => return Some((2, format!("{:02}", time.day()))),
        "dd" => return Some((2, time.strftime("%a").to_string().chars().take(2).collect())),
        "ZZ" => return Some((2, zoned()?.strftime("%z").to_string())),
        "Z" => return Some((1, zoned()?.strftime("%:z").to_string())),
        "X" => return Some((1, zoned()?.timestamp().as_second().to_string())),
        "x" => return Some((1, zoned()?.timestamp().as_millisecond().to_string())),
        "DDD" => time.day_of_year(),
        "w" => week,
        "W" => time.iso_week_date().week().into(),
        "M" => time.month().into(),
        "D" => time.day().into(),
        "Q" => ((time.month() + 2) / 3).into(),
        // The remaining tokens, `d` and `e`, are the day of the week, with Sunday as 0.
        _ => weekday.into(),
    };
    // A trailing `o` asks for an ordinal, as in `Do`.
    if format[token.len()..].starts_with('o') {
        return Some((token.len() + 1, ordinal(number)));
    }
    Some((token.len(), number.to_string()))
}

/// `number` with its English ordinal suffix, as in `2nd`.
fn ordinal(number: i16) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_give_what_moment_gives() {
        let time = jiff::civil::date(2027, 1, 2).at(15, 4, 5, 0);
        for (pattern, wanted) in [
            ("YYYY/MM-MMMM/YYYY-MM-DD ddd", "2027/01-January/2027-01-02 Sat"),
            ("dddd, MMM Do YY, h:mm:ss a", "Saturday, Jan 2nd 27, 3:04:05 pm"),
            ("GGGG-[W]WW gggg-[W]ww [Q]Q DDDD d E dd", "2026-W53 2027-W01 Q1 002 6 6 Sa"),
            ("YYYY年M月D日 [Day] [ LL", "2027年1月2日 Day [ January 2, 2027"),
        ] {
            assert_eq!(format(time, pattern), wanted);
        }
    }
}
