//! Reads the text that opens an entry, a heading or the start of a list item, into its date, its title and its status.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use super::status::LessonStatus;
use super::vocabulary::{Name, word_count};
use crate::markdown::parse::dates;
use crate::markdown::parse::status_words::retiring_word;
use crate::markdown::prose::first_sentence;
use crate::text::lines;

/// What stands between a date, a number or a status and the title.
const SEPARATORS: [char; 9] = [' ', ':', '：', '-', '–', '—', '·', '|', ','];
/// A title with more words states something. One with fewer names a topic.
const MAX_TOPIC_WORDS: usize = 3;

/// How much of a title is searched for a status.
const MAX_SEARCHED_BYTES: usize = 500;

/// What a heading says.
pub(super) struct Caption {
    pub date: Option<Date>,
    /// The heading without its date. It may be empty.
    pub title: String,
    pub kind: CaptionKind,
}

/// How much a heading says about the text below it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CaptionKind {
    /// It names a collection, such as `Lessons`.
    Group,
    /// It has only a date or a number.
    Untitled,
    /// It has a few words, such as `Testing`.
    Topic,
    /// It has enough words to state a lesson.
    Statement,
}

impl Caption {
    /// Parses the text of a heading.
    pub fn parse(heading: &str) -> Self {
        let (date, title) = match split_date(heading) {
            Some((date, title)) => (Some(date), without_brackets(&title).to_owned()),
            None => (None, heading.to_owned()),
        };
        let name = Name::of(&title);
        let words = word_count(&title);
        // An id in brackets is followed by a category, as in `[LRN-20260322-001] correction`.
        let has_only_id = title
            .strip_prefix('[')
            .and_then(|rest| rest.split_once(']'))
            .is_some_and(|(id, rest)| id.contains(|c: char| c.is_ascii_digit()) && word_count(rest) <= 1);
        let kind = if words == 0 || has_only_id || name.is_serial_number() {
            CaptionKind::Untitled
        } else if name.is_group() || name.is_part() {
            if date.is_some() { CaptionKind::Untitled } else { CaptionKind::Group }
        } else if words <= MAX_TOPIC_WORDS && date.is_none() {
            CaptionKind::Topic
        } else {
            CaptionKind::Statement
        };
        Self { date, title, kind }
    }

    /// Whether the heading can serve as an entry's title.
    pub fn is_title(&self) -> bool {
        matches!(self.kind, CaptionKind::Topic | CaptionKind::Statement)
    }
}

/// Splits `heading` into its date and the rest. The date must open the heading or be set off from the title, since the
/// one in `Pin API version 2024-06-20` is a part of the title.
fn split_date(heading: &str) -> Option<(Date, String)> {
    let (before, date, after) = around_date(heading)?;
    let opening = before.trim_end_matches(['*', '_', ' ']);
    let is_set_off = opening.is_empty()
        || opening.ends_with(['(', '[', '（'])
        || opening.ends_with(&SEPARATORS[1..])
        || Name::of(opening).is_group();
    if !is_set_off {
        return None;
    }
    // The date may share its brackets with a remark, as in `(2026-07-26, billing)`.
    let after = after.trim_start_matches(['*', '_']);
    let (before, after) = match opening.strip_suffix(['(', '[', '（']) {
        Some(before) => (before, after.split_once([')', ']', '）']).map_or(after, |(_, rest)| rest)),
        None => (opening, after),
    };
    let mut pieces = vec![before.trim_matches(SEPARATORS), without_separator(after.trim())];
    pieces.retain(|piece| !piece.is_empty());
    if pieces.len() == 2 && Name::of(pieces[0]).is_group() {
        pieces.remove(0);
    }
    Some((date, pieces.join(" ")))
}

/// `title` without the brackets that a template has left around all of it, as in `[Fix the build]`. One word in brackets,
/// such as `[WIP]`, is a label and keeps them. So does `[a] and [b]`, whose outer brackets are no pair.
fn without_brackets(title: &str) -> &str {
    let inside = title.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    inside.filter(|inside| !inside.contains(']') && word_count(inside) > 1).unwrap_or(title)
}

/// `title` without the dash or colon that separates it from a date. The dash of `-O2 breaks the build` is kept.
pub(super) fn without_separator(title: &str) -> &str {
    title.strip_prefix(SEPARATORS).and_then(|rest| rest.strip_prefix(' ')).unwrap_or(title)
}

/// The first date in `text`, with the text before it and the text after it and its time of day.
fn around_date(text: &str) -> Option<(&str, Date, &str)> {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        let in_numbers = r"[0-9]{4}[-./][0-9]{1,2}[-./][0-9]{1,2}|[0-9]{1,2}[./][0-9]{1,2}[./][0-9]{4}";
        let month = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*";
        let with_month =
            format!("{month} [0-9]{{1,2}}[a-z]{{0,2}},? [0-9]{{4}}|[0-9]{{1,2}} {month},? [0-9]{{4}}");
        let time = "(?:[T ][0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?:Z|[-+][0-9]{2}:[0-9]{2}| ?[AP]M| UTC)?)?";
        Regex::new(&format!("({in_numbers}|{with_month}){time}")).expect("a valid pattern")
    });
    let found = DATE.captures(text)?;
    let whole = found.get(0)?;
    Some((&text[..whole.start()], dates::parse(&found[1])?, &text[whole.end()..]))
}

/// The date that opens `text`, perhaps in brackets or in bold, and the text after it.
pub(super) fn leading_date(text: &str) -> Option<(Date, &str)> {
    let opening = text.trim_start_matches(['[', '(', '*']);
    let marks = &text[..text.len() - opening.len()];
    let ("", date, after) = around_date(&opening[..opening.floor_char_boundary(40)])? else { return None };
    let after = &opening[opening.floor_char_boundary(40) - after.len()..];
    let is_closing = |c: char| SEPARATORS.contains(&c) || c == ']' || c == ')';
    let mut rest = after.trim_start_matches(is_closing);
    if marks.contains('*') {
        rest = rest.trim_start_matches('*').trim_start_matches(is_closing);
    }
    Some((date, rest))
}

/// The bold text that opens `text`, and the text after it. A short tag before it, as in `[hits: 2] **Title**`, is skipped.
pub(super) fn bold_lead(text: &str) -> Option<(&str, &str)> {
    let untagged = match text.strip_prefix('[').and_then(|rest| rest.split_once("] ")) {
        Some((tag, rest)) if tag.len() <= 30 => rest,
        _ => text,
    };
    let opening =
        untagged.trim_start_matches(|c: char| c == '~' || c == ' ' || !(c.is_ascii() || c.is_alphanumeric()));
    opening.strip_prefix("**")?.split_once("**")
}

/// The title of an entry that opens with `text`, and the text after the title. The title is the bold lead, or the first
/// sentence if there is none or it has only a word or two.
pub(super) fn title_of(text: &str) -> (String, &str) {
    let (title, rest) = match bold_lead(text) {
        Some((lead, rest)) if word_count(lead) > 2 || lines::starting_at(rest, 0).text.trim().is_empty() => {
            (lead, rest)
        }
        _ => text.split_at(first_sentence(text).len()),
    };
    let title = lines::one_line(&title.replace("**", ""));
    (
        title.trim_end_matches(['.', ':', '。']).to_owned(),
        rest.trim_start_matches(['.', ':', ' ', '—', '–', '~']),
    )
}

/// The status with which `title` retires its entry: it is struck through, or has a remark such as `(superseded)`,
/// `[DEPRECATED]` or `— superseded by D-12`.
pub(super) fn status_in(title: &str) -> Option<LessonStatus> {
    if let Some(remark) = status_remark_in(title) {
        let status = LessonStatus::parse_value(remark)?;
        let is_ambiguous = !["superseded", "retracted", "withdrawn"].contains(&status.word.as_str());
        return Some(LessonStatus { is_ambiguous, ..status });
    }
    let is_struck_through =
        title.trim_start_matches(|c: char| c != '~' && !c.is_alphabetic()).starts_with("~~")
            && title.trim_end_matches(|c: char| c != '~' && !c.is_alphanumeric()).ends_with("~~");
    if is_struck_through { LessonStatus::parse_value("retracted") } else { None }
}

/// The remark in `title` that retires what it names, without its brackets.
pub fn status_remark_in(title: &str) -> Option<&str> {
    let title = &title[..title.floor_char_boundary(MAX_SEARCHED_BYTES)];
    let remark_at = |(offset, mark): (usize, &str)| title[offset + mark.len()..].split([')', ']']).next();
    title
        .match_indices(['(', '[', '—', '–'])
        .filter_map(remark_at)
        .map(str::trim)
        .find(|remark| is_status_remark(remark))
}

/// Whether `remark` is a retiring word alone, or with a successor or a date. `Deprecated calls fail` is no status.
fn is_status_remark(remark: &str) -> bool {
    let second_word = remark.split_whitespace().nth(1);
    let continues_status =
        |word: &str| ["by", "on"].contains(&word) || word.starts_with(|c: char| c.is_ascii_digit());
    retiring_word(remark).is_some() && second_word.is_none_or(continues_status)
}

/// The status of all entries below `heading`, if it is like `Superseded decisions`. An archive holds entries that are old
/// and still true.
pub(super) fn status_of_group(heading: &str) -> Option<LessonStatus> {
    let heading = heading.trim_start_matches(|c: char| !c.is_alphabetic());
    let (word, rest) = heading.split_once(' ').unwrap_or((heading, "lessons"));
    let is_group = Name::of(rest).is_group() || retiring_word(rest).is_some();
    let status = LessonStatus::parse_value(word).filter(|status| is_group && status.word != "archived")?;
    // What was tried and rejected is a lesson too.
    Some(LessonStatus { is_ambiguous: status.is_ambiguous || status.word == "rejected", ..status })
}
