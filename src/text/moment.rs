//! Formats dates with the tokens of Moment.js, which Obsidian uses for daily notes, templates and bases.

use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use regex::Regex;

use super::locale::{Locale, NameKind, WeekRule};

/// The tokens that have a `strftime` pattern.
const STRFTIME_EQUIVALENTS: [(&str, &str); 28] = [
    ("YYYY", "%Y"),
    ("yyyy", "%Y"),
    ("YY", "%y"),
    ("Y", "%Y"),
    ("GGGG", "%G"),
    ("GG", "%g"),
    ("MM", "%m"),
    ("DDDD", "%j"),
    ("DD", "%d"),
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
/// The tokens that stand for a name.
const NAME_TOKENS: [(&str, NameKind); 5] = [
    ("MMMM", NameKind::Month),
    ("MMM", NameKind::ShortMonth),
    ("dddd", NameKind::Weekday),
    ("ddd", NameKind::ShortWeekday),
    ("dd", NameKind::ShortWeekday),
];
/// The tokens that are computed here. A final `o` asks for an ordinal.
const COMPUTED_TOKENS: [&str; 22] = [
    "gggg", "gg", "ww", "ZZ", "Z", "X", "x", "DDDo", "DDD", "wo", "w", "Wo", "W", "Mo", "M", "Do", "D", "do",
    "d", "e", "Qo", "Q",
];

/// One piece of a format.
#[derive(Clone, Copy, PartialEq)]
enum Piece<'a> {
    Literal(&'a str),
    /// A token that stands for a month's or a weekday's name.
    Name(&'static str, NameKind),
    /// Any other token.
    Token(&'static str),
}

/// Formats `time` by the Moment pattern `format`, in English. Text in square brackets is copied literally.
pub fn format(time: DateTime, format: &str) -> String {
    static ENGLISH: LazyLock<Locale> = LazyLock::new(Locale::english);
    format_in(time, format, &ENGLISH)
}

/// Formats `time` by the Moment pattern `format`, with the names and weeks of `locale`.
pub fn format_in(time: DateTime, format: &str, locale: &Locale) -> String {
    let mut text = String::new();
    for piece in split(format) {
        match piece {
            Piece::Literal(literal) => text += literal,
            Piece::Name(token, kind) => {
                let is_weekday = matches!(kind, NameKind::Weekday | NameKind::ShortWeekday);
                let index =
                    if is_weekday { time.weekday().to_sunday_zero_offset() } else { time.month() - 1 };
                let max_chars = if token == "dd" { 2 } else { usize::MAX };
                text.extend(locale.name(kind, index as usize).chars().take(max_chars));
            }
            Piece::Token(token) => text += &expand_token(time, token, locale).unwrap_or_default(),
        }
    }
    text
}

/// Whether `format` has one of `tokens`.
pub fn has_token(format: &str, tokens: &[&str]) -> bool {
    split(format).iter().any(|piece| matches!(piece, Piece::Token(token) if tokens.contains(token)))
}

/// Finds the names of months and weekdays in the texts that one format gives.
pub struct NameFinder {
    /// Matches the format's text for any date and language, with a group for each name.
    pattern: Regex,
    /// The kind of each group's name.
    kinds: Vec<NameKind>,
}

impl NameFinder {
    /// The finder for `format`. `None` if the format has no names.
    pub fn new(format: &str) -> Option<Self> {
        let mut pattern = String::new();
        let mut kinds = Vec::new();
        for piece in split(format) {
            match piece {
                Piece::Literal(literal) => pattern += &regex::escape(literal),
                Piece::Name(_, kind) => {
                    pattern += "([^/]+?)";
                    kinds.push(kind);
                }
                Piece::Token(token) if token.ends_with('o') => pattern += "[0-9]+[^0-9 /]*",
                Piece::Token(_) => pattern += "[0-9]+",
            }
        }
        if kinds.is_empty() {
            return None;
        }
        Some(Self { pattern: Regex::new(&format!("^{pattern}$")).ok()?, kinds })
    }

    /// Each name in `text` with its kind. Empty if `text` does not have the format.
    pub fn names_in<'t>(&self, text: &'t str) -> Vec<(NameKind, &'t str)> {
        let Some(captures) = self.pattern.captures(text) else { return Vec::new() };
        let names = captures.iter().skip(1).flatten().map(|name| name.as_str());
        self.kinds.iter().copied().zip(names).collect()
    }
}

/// The first day of the week that contains `day`.
pub fn start_of_week(day: Date, week: WeekRule) -> Date {
    day.saturating_sub((day.weekday().to_sunday_zero_offset() - week.first_weekday).rem_euclid(7).days())
}

/// Splits `format` into literal text and tokens.
fn split(format: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = format;
    while let Some(first) = rest.chars().next() {
        if let Some((literal, after)) = split_literal(rest) {
            pieces.push(Piece::Literal(literal));
            rest = after;
            continue;
        }
        let Some(token) = longest_token(rest) else {
            let (literal, after) = rest.split_at(first.len_utf8());
            pieces.push(Piece::Literal(literal));
            rest = after;
            continue;
        };
        let follows_day = matches!(pieces[..], [.., Piece::Token("D" | "DD" | "Do"), Piece::Literal(" ")]);
        pieces.push(match NAME_TOKENS.iter().find(|(name_token, _)| *name_token == token) {
            Some((_, NameKind::Month)) if follows_day => Piece::Name(token, NameKind::MonthAfterDay),
            Some((_, kind)) => Piece::Name(token, *kind),
            None => Piece::Token(token),
        });
        rest = &rest[token.len()..];
    }
    pieces
}

/// The longest token that `format` starts with.
fn longest_token(format: &str) -> Option<&'static str> {
    let strftime_tokens = STRFTIME_EQUIVALENTS.iter().map(|(token, _)| *token);
    let name_tokens = NAME_TOKENS.iter().map(|(token, _)| *token);
    let tokens = strftime_tokens.chain(name_tokens).chain(COMPUTED_TOKENS);
    tokens.filter(|token| format.starts_with(token)).max_by_key(|token| token.len())
}

/// If `format` starts with `[literal]`, returns the literal and the text after the closing bracket.
fn split_literal(format: &str) -> Option<(&str, &str)> {
    let inside = format.strip_prefix('[')?;
    let (literal, rest) = inside.split_at(inside.find(['[', ']'])?);
    Some((literal, rest.strip_prefix(']')?))
}

/// The value of `token` for `time`. `None` if the token needs a time zone and `time` is out of range.
fn expand_token(time: DateTime, token: &str, locale: &Locale) -> Option<String> {
    if let Some((_, pattern)) = STRFTIME_EQUIVALENTS.iter().find(|(known, _)| *known == token) {
        return Some(time.strftime(pattern).to_string());
    }
    // A week belongs to the year of this day, which is in the first seven days of January for the first week.
    let week_start = start_of_week(time.date(), locale.week);
    let deciding_day = week_start.saturating_add((7 - locale.week.january_day).days());
    let week = (deciding_day.day_of_year() - 1) / 7 + 1;
    let zoned = || time.to_zoned_datetime(TimeZone::system()).ok();
    // Tokens with a fixed format return here. The others give a number, which may become an ordinal below.
    let number: i16 = match token.trim_end_matches('o') {
        "gggg" => return Some(format!("{:04}", deciding_day.year())),
        "gg" => return Some(format!("{:02}", deciding_day.year() % 100)),
        "ww" => return Some(format!("{week:02}")),
        "ZZ" => return Some(zoned()?.strftime("%z").to_string()),
        "Z" => return Some(zoned()?.strftime("%:z").to_string()),
        "X" => return Some(zoned()?.timestamp().as_second().to_string()),
        "x" => return Some(zoned()?.timestamp().as_millisecond().to_string()),
        "DDD" => time.day_of_year(),
        "w" => week,
        "W" => time.iso_week_date().week().into(),
        "M" => time.month().into(),
        "D" => time.day().into(),
        "Q" => ((time.month() + 2) / 3).into(),
        // The remaining tokens, `d` and `e`, are the day of the week, with Sunday as 0.
        _ => time.weekday().to_sunday_zero_offset().into(),
    };
    if !token.ends_with('o') {
        return Some(number.to_string());
    }
    Some(locale.ordinal_suffix.map_or_else(|| ordinal(number), |suffix| format!("{number}{suffix}")))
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

    #[test]
    fn a_week_rule_decides_the_number_and_year_of_a_week() {
        let mut locale = Locale::english();
        locale.week = WeekRule::ISO;
        let first = jiff::civil::date(2020, 12, 20);
        for day in first.series(1.days()).take(3000) {
            let time = day.at(0, 0, 0, 0);
            assert_eq!(format_in(time, "gggg-ww", &locale), format(time, "GGGG-WW"));
        }
    }
}
