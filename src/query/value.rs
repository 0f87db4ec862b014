//! The interpreter's runtime values. A value borrows from the catalog and from the syntax tree.

use std::borrow::Cow;
use std::fmt::{self, Display};

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

use super::syntax::RegexLiteral;
use crate::markdown::document::task_marks::{NORMAL_PRIORITY, PRIORITIES};
use crate::markdown::parse::dates;
use crate::vault::catalog::Entry;
use crate::vault::stem;

pub const DAY_MILLISECONDS: f64 = 86_400_000.0;
/// The length of an average month.
pub const MONTH_MILLISECONDS: f64 = DAY_MILLISECONDS * 365.25 / 12.0;
/// Past 15 digits a number is an id, and would lose its last digits as a float.
const NUMBER_LIMIT: f64 = 1e15;
/// The bytes of text that count as one value towards the evaluation limits.
const BYTES_PER_SIZE_UNIT: usize = 8;

/// A runtime value. An operation on the wrong type gives `Null`, so that one odd note does not fail a query.
#[derive(Clone)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Number(f64),
    Text(Cow<'a, str>),
    /// A tag's name. It equals a text in any letter case, with or without `#`.
    Tag(&'a str),
    /// A date and time in the user's time zone. A date without a time is its midnight.
    Date(DateTime),
    Duration(Duration),
    List(Vec<Value<'a>>),
    Object(Vec<(&'a str, Value<'a>)>),
    Link(LinkValue<'a>),
    File(FileValue<'a>),
    Regex(&'a RegexLiteral),
    /// A task's priority, as an index into [`PRIORITIES`]. It can be compared with a priority's name.
    Priority(usize),
}

/// A length of time. Months are counted separately, since they differ in length.
#[derive(Clone, Copy, Default)]
pub struct Duration {
    pub months: f64,
    pub milliseconds: f64,
}

/// A link to a file that need not exist.
#[derive(Clone)]
pub struct LinkValue<'a> {
    /// The text between the brackets: the target, and any heading and label.
    pub inside: Cow<'a, str>,
    /// The path of the file that contains the link.
    pub source: &'a str,
}

/// A file of the vault.
#[derive(Clone, Copy)]
pub struct FileValue<'a> {
    /// The path from the vault's root.
    pub path: &'a str,
    /// The file's catalog entry. An attachment has none.
    pub entry: Option<Entry<'a>>,
}

impl<'a> From<Entry<'a>> for FileValue<'a> {
    fn from(entry: Entry<'a>) -> Self {
        Self { path: entry.path(), entry: Some(entry) }
    }
}

impl<'a> Value<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    /// A number value, or `Null` if `number` is infinite or NaN.
    pub fn number(number: f64) -> Self {
        if number.is_finite() { Self::Number(number) } else { Self::Null }
    }

    /// The midnight that starts `date`.
    pub fn day(date: Date) -> Self {
        Self::Date(date.to_datetime(Time::midnight()))
    }

    /// The value as a list: a list's items, no items for `Null`, and otherwise the value as the only item.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            Self::Null => &[],
            single => std::slice::from_ref(single),
        }
    }

    /// Converts the value to a list: a list's items, no items for `Null`, and otherwise the value as the only item.
    pub fn into_items(self) -> Vec<Self> {
        match self {
            Self::List(items) => items,
            Self::Null => Vec::new(),
            single => vec![single],
        }
    }

    /// Whether the value is `Null`, or an empty text, list or object.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Text(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Object(members) => members.is_empty(),
            _ => false,
        }
    }

    /// Whether the value counts as true in a condition. `false`, 0, normal priority and empty values do not.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Bool(is_true) => *is_true,
            Self::Number(number) => *number != 0.0,
            Self::Priority(rank) => *rank != NORMAL_PRIORITY,
            other => !other.is_empty(),
        }
    }

    /// The value as a number: a number itself, or a text that spells one.
    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => parse_number(text.trim()),
            _ => None,
        }
    }

    /// The text that string functions work on, or `None` for a type such as a number or a list. Dates and links also
    /// convert to text, since they are written as text in the note.
    pub fn as_text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text) => Some(Cow::Borrowed(text)),
            Self::Tag(name) => Some(Cow::Borrowed(name)),
            Self::Link(link) => Some(Cow::Borrowed(&link.inside)),
            Self::File(file) => Some(Cow::Borrowed(file.path)),
            Self::Date(_) | Self::Priority(_) => Some(Cow::Owned(self.to_string())),
            _ => None,
        }
    }

    /// The value as a date: a date itself, or a text, a link's target or a number like 20260315 that spells one.
    pub fn as_date(&self) -> Option<DateTime> {
        match self {
            Self::Date(date) => Some(*date),
            Self::Text(_) | Self::Number(_) if self.as_number().is_some_and(|number| number >= 1e7) => {
                Date::strptime("%Y%m%d", self.to_string()).ok().map(|day| day.to_datetime(Time::midnight()))
            }
            Self::Text(text) => parse_date(text),
            // Daily notes are linked to as dates.
            Self::Link(link) => parse_date(stem(link.target())),
            _ => None,
        }
    }

    /// The name of the value's type, as `isType` takes it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::Text(_) | Self::Tag(_) | Self::Priority(_) => "string",
            Self::Date(_) => "date",
            Self::Duration(_) => "duration",
            Self::List(_) => "list",
            Self::Object(_) => "object",
            Self::Link(_) => "link",
            Self::File(_) => "file",
            Self::Regex(_) => "regexp",
        }
    }

    /// The value's size, which approximates the work to build it, and how many levels of lists and objects it has.
    pub fn size_and_depth(&self) -> (usize, usize) {
        let add_child = |(size, depth): (usize, usize), child: &Self| {
            let (child_size, child_depth) = child.size_and_depth();
            (size + child_size, depth.max(child_depth + 1))
        };
        match self {
            Self::Text(text) | Self::Link(LinkValue { inside: text, .. }) => {
                (1 + text.len() / BYTES_PER_SIZE_UNIT, 0)
            }
            Self::List(items) => items.iter().fold((1, 1), add_child),
            Self::Object(members) => members.iter().map(|(_, value)| value).fold((1, 1), add_child),
            _ => (1, 0),
        }
    }

    /// The value's size: about one for each value in it, and one for every eight bytes of text.
    pub fn size(&self) -> usize {
        self.size_and_depth().0
    }
}

impl LinkValue<'_> {
    /// The link's target, without any heading or label.
    pub fn target(&self) -> &str {
        self.inside.split(['#', '|']).next().unwrap_or_default().trim()
    }
}

impl Duration {
    /// The total length, taking each month as an average one.
    pub fn in_milliseconds(self) -> f64 {
        self.months * MONTH_MILLISECONDS + self.milliseconds
    }
}

/// Parses all of `text` as a number, unless it has too many digits to be one.
pub fn parse_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.abs() < NUMBER_LIMIT)
}

/// Parses all of `text` as a date with an optional time, in any spelling that leaves no doubt about the day.
pub fn parse_date(text: &str) -> Option<DateTime> {
    parse_iso_date(text).or_else(|| dates::parse_whole(text))
}

/// Parses a date such as `2026-03-15`, with an optional time and zone. A time with a zone is converted to the user's.
fn parse_iso_date(text: &str) -> Option<DateTime> {
    const DATE_LENGTH: usize = "YYYY-MM-DD".len();
    let bytes = text.as_bytes();
    if bytes.len() < DATE_LENGTH || bytes[4] != b'-' || bytes[7] != b'-' {
        return None;
    }
    if bytes.len() > DATE_LENGTH
        && let Ok(instant) = text.parse::<jiff::Timestamp>()
    {
        return Some(instant.to_zoned_datetime(TimeZone::system()).datetime());
    }
    text.parse().ok()
}

impl Display for Duration {
    /// Writes the length in the largest unit that it fills, up to days, and with at most two decimals.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = self.in_milliseconds();
        let units = [("day", DAY_MILLISECONDS), ("hour", 3_600_000.0), ("minute", 60_000.0)];
        let filled_unit = units.into_iter().find(|(_, length)| milliseconds.abs() >= *length);
        let (unit, length) = filled_unit.unwrap_or(("second", 1000.0));
        let count = (milliseconds / length * 100.0).round() / 100.0;
        write!(f, "{count} {unit}{}", if count.abs() == 1.0 { "" } else { "s" })
    }
}

impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(is_true) => write!(f, "{is_true}"),
            // Adding zero turns -0 into 0.
            Self::Number(number) => write!(f, "{}", number + 0.0),
            Self::Text(text) => f.write_str(text),
            Self::Tag(name) => f.write_str(name),
            Self::Date(date) if date.time() == Time::midnight() => write!(f, "{}", date.date()),
            Self::Date(date) => {
                write!(f, "{}", date.strftime(if date.second() == 0 { "%F %R" } else { "%F %T" }))
            }
            Self::Duration(duration) => duration.fmt(f),
            Self::List(items) => {
                f.write_str(&items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Object(members) => {
                let members: Vec<_> = members.iter().map(|(key, value)| format!("{key}: {value}")).collect();
                write!(f, "{{{}}}", members.join(", "))
            }
            Self::Link(link) => write!(f, "[[{}]]", link.inside),
            Self::Priority(rank) => f.write_str(PRIORITIES[*rank]),
            Self::File(file) => f.write_str(file.path),
            Self::Regex(pattern) => write!(f, "/{}/", pattern.regex.as_str()),
        }
    }
}
