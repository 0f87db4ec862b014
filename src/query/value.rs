//! What an expression comes to. A value borrows from the catalog and from the expression.

use std::borrow::Cow;
use std::fmt::{self, Display};

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

use super::syntax::RegexLiteral;
use crate::markdown::document::task_marks::{NORMAL, PRIORITIES};
use crate::vault::catalog::Entry;
use crate::vault::stem;

/// The milliseconds in a day, and in a month of average length.
pub const DAY: f64 = 86_400_000.0;
pub const MONTH: f64 = DAY * 365.25 / 12.0;

/// A value. An operation on one of the wrong type gives `Null`, so that one odd note fails no question.
#[derive(Clone)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Number(f64),
    Text(Cow<'a, str>),
    /// It equals a text in any case, with or without `#`.
    Tag(&'a str),
    /// In the user's zone. A day is its midnight.
    Date(DateTime),
    Duration(Duration),
    List(Vec<Value<'a>>),
    Object(Vec<(&'a str, Value<'a>)>),
    Link(LinkValue<'a>),
    File(FileValue<'a>),
    Pattern(&'a RegexLiteral),
    /// A task's, by its rank. It is compared with the name of one.
    Priority(usize),
}

/// A length of time. Months are apart, since they differ in length.
#[derive(Clone, Copy, Default)]
pub struct Duration {
    pub months: f64,
    pub milliseconds: f64,
}

/// A link to a file that need not exist.
#[derive(Clone)]
pub struct LinkValue<'a> {
    /// What stands between its brackets: the target, and any heading and label.
    pub inside: Cow<'a, str>,
    /// The path of the file that it is written in.
    pub source: &'a str,
}

/// A file of the vault.
#[derive(Clone, Copy)]
pub struct FileValue<'a> {
    /// From the vault's root.
    pub path: &'a str,
    /// What the catalog has of it; nothing for an attachment.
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

    /// `Null` for what is no finite number.
    pub fn number(number: f64) -> Self {
        if number.is_finite() { Self::Number(number) } else { Self::Null }
    }

    pub fn day(date: Date) -> Self {
        Self::Date(date.to_datetime(Time::midnight()))
    }

    /// The items of a list, or else the value as the only one.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            Self::Null => &[],
            one => std::slice::from_ref(one),
        }
    }

    pub fn into_items(self) -> Vec<Self> {
        match self {
            Self::List(items) => items,
            Self::Null => Vec::new(),
            one => vec![one],
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Text(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Object(members) => members.is_empty(),
            _ => false,
        }
    }

    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Bool(is_true) => *is_true,
            Self::Number(number) => *number != 0.0,
            Self::Priority(rank) => *rank != NORMAL,
            other => !other.is_empty(),
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// The text that the functions of strings work on. A date and a link are text in the note, so they count.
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

    /// The date that it is or spells.
    pub fn as_date(&self) -> Option<DateTime> {
        match self {
            Self::Date(date) => Some(*date),
            Self::Text(text) => date_in(text),
            // Daily notes are linked to as dates.
            Self::Link(link) => date_in(stem(link.target())),
            _ => None,
        }
    }

    /// As `isType` names it.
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
            Self::Pattern(_) => "regexp",
        }
    }

    /// About how much work it was to make, and how many levels of lists and objects it has.
    pub fn size_and_depth(&self) -> (usize, usize) {
        let add = |(size, depth): (usize, usize), part: &Self| {
            let (own_size, own_depth) = part.size_and_depth();
            (size + own_size, depth.max(own_depth + 1))
        };
        match self {
            Self::Text(text) | Self::Link(LinkValue { inside: text, .. }) => (1 + text.len() / 8, 0),
            Self::List(items) => items.iter().fold((1, 1), add),
            Self::Object(members) => members.iter().map(|(_, value)| value).fold((1, 1), add),
            _ => (1, 0),
        }
    }
}

impl LinkValue<'_> {
    /// The file that it names.
    pub fn target(&self) -> &str {
        self.inside.split(['#', '|']).next().unwrap_or_default().trim()
    }
}

impl Duration {
    /// With months of average length.
    pub fn in_milliseconds(self) -> f64 {
        self.months * MONTH + self.milliseconds
    }
}

/// The date that all of `text` spells as `2026-03-15`, with or without a time and a zone.
pub fn date_in(text: &str) -> Option<DateTime> {
    let bytes = text.as_bytes();
    if bytes.len() < 10 || bytes[4] != b'-' || bytes[7] != b'-' {
        return None;
    }
    if bytes.len() > 10
        && let Ok(instant) = text.parse::<jiff::Timestamp>()
    {
        return Some(instant.to_zoned_datetime(TimeZone::system()).datetime());
    }
    text.parse().ok()
}

impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(is_true) => write!(f, "{is_true}"),
            Self::Number(number) => write!(f, "{}", number + 0.0),
            Self::Text(text) => f.write_str(text),
            Self::Tag(name) => f.write_str(name),
            Self::Date(date) if date.time() == Time::midnight() => write!(f, "{}", date.date()),
            Self::Date(date) => {
                write!(f, "{}", date.strftime(if date.second() == 0 { "%F %R" } else { "%F %T" }))
            }
            Self::Duration(duration) => {
                write!(f, "{} days", (duration.in_milliseconds() / DAY * 100.0).round() / 100.0)
            }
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
            Self::Pattern(pattern) => write!(f, "/{}/", pattern.regex.as_str()),
        }
    }
}
