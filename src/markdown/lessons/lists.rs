//! Finds the entries in a stretch of text that has no headings: list items, paragraphs that open in bold, runs of labelled
//! parts, and the rows of a table.

use std::collections::HashSet;
use std::ops::Range;

use super::captions::{CaptionKind, bold_lead, leading_date, status_in, title_of};
use super::lesson::{Lesson, LessonForm};
use super::status::LessonStatus;
use super::vocabulary::{Name, is_blank_to_fill, word_count};
use crate::markdown::parse::dates;
use crate::markdown::parse::outline::Outline;
use crate::markdown::parse::status_words::table_cells;
use crate::text::lines;

/// Under a topic, a shorter list of plain items is one entry, which a hook can give whole.
const MIN_PLAIN_ITEMS: usize = 4;
/// A shorter item, such as `None yet`, is no entry.
const MIN_ITEM_WORDS: usize = 3;
/// A longer title is cut where it is shown, so the entry's body repeats it.
const MAX_TITLE_CHARS: usize = 120;
/// The longest text before a colon that can be a label.
const MAX_LABEL_BYTES: usize = 60;
const MAX_LINES_ABOVE_TABLE: usize = 12;

/// A line that is neither indented nor code.
pub(super) struct TopLine<'a> {
    start: usize,
    is_item: bool,
    /// The offset of `content`.
    content_start: usize,
    /// The line without its list marker.
    content: &'a str,
    kind: TopLineKind,
}

#[derive(PartialEq, Eq)]
enum TopLineKind {
    /// It opens with the label of a part, such as `**Problem:**`.
    Part(Name),
    /// It opens with other bold text.
    Bold,
    /// It opens with a date.
    Dated,
    Row,
    Plain,
}

/// The lines in `range` of the note `text` that may start an entry or a part. `repeated` has the labels that are parts
/// because several sections use them.
pub(super) fn top_lines<'a>(
    text: &'a str,
    outline: &Outline,
    range: Range<usize>,
    repeated: &HashSet<Name>,
) -> Vec<TopLine<'a>> {
    let mut found = Vec::new();
    for line in lines::of(&text[range.clone()]) {
        let start = range.start + line.start;
        let unindented = line.text.strip_prefix(' ').unwrap_or(line.text);
        if unindented.starts_with([' ', '\t'])
            || !line.text.contains(char::is_alphanumeric)
            || outline.is_opaque(start)
        {
            continue;
        }
        let item = item_content(unindented);
        let content = item.unwrap_or(unindented);
        let dated = leading_date(content);
        let kind = match split_label(content) {
            Some((name, _)) if name.is_part() || repeated.contains(&name) => TopLineKind::Part(name),
            // A legend lists choices, as in `**Areas**: api | web | docs`.
            Some((name, value)) if name.is_guide() || is_list_of_choices(value) => TopLineKind::Plain,
            _ if content.starts_with('|') => TopLineKind::Row,
            _ if dated.is_some_and(|(_, rest)| !rest.starts_with("**")) => TopLineKind::Dated,
            _ if opens_in_bold(dated.map_or(content, |(_, rest)| rest)) => TopLineKind::Bold,
            _ => TopLineKind::Plain,
        };
        let content_start = start + line.text.len() - content.len();
        found.push(TopLine { start, is_item: item.is_some(), content_start, content, kind });
    }
    found
}

fn is_list_of_choices(value: &str) -> bool {
    value.matches(" | ").count() >= 2 && value.split(" | ").all(|choice| word_count(choice) <= 1)
}

/// Whether `content` opens with bold text that is more than one stressed word. The bold text may go on in the next line.
fn opens_in_bold(content: &str) -> bool {
    let closed = format!("{content}**");
    bold_lead(&closed).is_some_and(|(lead, rest)| {
        word_count(lead) > 1
            || lead.ends_with([':', '.'])
            || !rest.trim_start().starts_with(char::is_alphanumeric)
    })
}

/// The text of `line` after its list marker, if it is a list item.
pub(super) fn item_content(line: &str) -> Option<&str> {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_marker = if after_number.len() < line.len() {
        after_number.strip_prefix(['.', ')'])?
    } else {
        line.strip_prefix(['-', '*', '+'])?
    };
    Some(after_marker.strip_prefix([' ', '\t'])?.trim_start())
}

/// The label that opens `content`, in bold or before a colon, and the text after it.
pub(super) fn split_label(content: &str) -> Option<(Name, &str)> {
    let (label, value) = match content.strip_prefix("**") {
        Some(bold) => bold.split_once("**")?,
        None => content.split_once([':', '：'])?,
    };
    let (label, in_bold) = label.split_once(": ").unwrap_or((label, ""));
    // A bold title may start like a label, as in `**Rule: never push to main**`.
    if label.len() > MAX_LABEL_BYTES || !in_bold.is_empty() {
        return None;
    }
    Some((Name::of(label), value.trim_start_matches([':', '：', ' ', '—'])))
}

/// The bold labels among `top_lines`, whether or not they are parts.
pub(super) fn bold_labels(top_lines: &[TopLine]) -> HashSet<Name> {
    let bold =
        top_lines.iter().filter(|line| line.kind == TopLineKind::Bold && line.content.starts_with("**"));
    bold.filter_map(|line| Some(split_label(line.content)?.0)).collect()
}

/// Whether any of `top_lines` opens with the label of a part.
pub(super) fn has_parts(top_lines: &[TopLine]) -> bool {
    top_lines.iter().any(TopLine::is_part)
}

impl TopLine<'_> {
    fn is_part(&self) -> bool {
        matches!(self.kind, TopLineKind::Part(_))
    }
}

/// The entries among the `top_lines` of the note `text`, which end at `end` and stand under a heading of `kind`. Empty if
/// they are no list of entries.
pub(super) fn split_entries(text: &str, top_lines: &[TopLine], end: usize, kind: CaptionKind) -> Vec<Lesson> {
    let is_titled = matches!(kind, CaptionKind::Topic | CaptionKind::Statement);
    if kind == CaptionKind::Group
        && let Some(rows) = rows_below_facts(top_lines)
    {
        return rows;
    }
    let listed = if kind == CaptionKind::Group { without_introduction(top_lines) } else { top_lines };
    let Some(first) = listed.first() else { return Vec::new() };
    if is_titled && has_parts(listed) {
        return Vec::new();
    }
    if first.kind == TopLineKind::Row && kind != CaptionKind::Statement {
        return split_rows(listed);
    }
    let starts_entry = |line: &&TopLine| match first.kind {
        TopLineKind::Part(_) => line.kind == first.kind,
        _ if first.is_item => line.is_item && !line.is_part(),
        _ => !line.is_item && line.kind == first.kind,
    };
    let starts: Vec<_> = listed.iter().filter(starts_entry).collect();
    let bold_count = starts.iter().filter(|line| line.kind == TopLineKind::Bold).count();
    let is_list = match (kind, &first.kind) {
        (CaptionKind::Group, _) => true,
        (_, TopLineKind::Plain) if !first.is_item || has_parts(listed) => false,
        (CaptionKind::Untitled, _) => starts.len() > 1,
        (CaptionKind::Topic, TopLineKind::Bold) if first.is_item => true,
        (CaptionKind::Topic, _) if first.is_item => bold_count > 0 || starts.len() >= MIN_PLAIN_ITEMS,
        _ => first.kind == TopLineKind::Bold && bold_count > 1,
    };
    let mut entries = Vec::new();
    for (index, line) in starts.iter().enumerate().take_while(|_| is_list) {
        let range = line.start..starts.get(index + 1).map_or(end, |next| next.start);
        entries.extend(if line.is_part() {
            entry_of_parts(text, range)
        } else {
            entry_led_by(text, line, range)
        });
    }
    entries
}

/// The entries of the table among `top_lines`, if only a few facts about the file, such as `- Owner: Ann`, stand above it.
fn rows_below_facts(top_lines: &[TopLine]) -> Option<Vec<Lesson>> {
    let table_start =
        top_lines.iter().take(MAX_LINES_ABOVE_TABLE).position(|line| line.kind == TopLineKind::Row)?;
    let is_fact = |line: &TopLine| {
        line.kind != TopLineKind::Dated && (!line.is_item || split_label(line.content).is_some())
    };
    let rows = split_rows(&top_lines[table_start..]);
    if !rows.is_empty() && top_lines[..table_start].iter().all(is_fact) { Some(rows) } else { None }
}

/// Whether `top_lines` are only prose and the plain lists that it announces, as in `Add an entry when:`.
pub(super) fn is_explanation(top_lines: &[TopLine]) -> bool {
    top_lines.iter().all(|line| matches!(line.kind, TopLineKind::Plain | TopLineKind::Part(_)))
        && top_lines.iter().any(|line| !line.is_item && line.content.trim_end().ends_with(':'))
}

/// `top_lines` from the first line that can start an entry. Empty if none can.
fn without_introduction<'a>(top_lines: &'a [TopLine<'a>]) -> &'a [TopLine<'a>] {
    let starts_entries = |index: &usize| {
        let line = &top_lines[*index];
        match line.kind {
            // A label such as `**Problem:**` starts an entry only if another part follows it. Alone, it belongs to
            // the introduction.
            TopLineKind::Part(_) => top_lines.get(index + 1).is_some_and(TopLine::is_part),
            TopLineKind::Plain => line.is_item,
            TopLineKind::Bold => line.is_item || word_count(&title_of(line.content).0) >= MIN_ITEM_WORDS,
            // A template stamps its own creation, as in `2025-05-18 - Log of updates made.`
            TopLineKind::Dated => !line.content.contains("Log of updates"),
            TopLineKind::Row => true,
        }
    };
    let Some(first_entry) = (0..top_lines.len()).find(starts_entries) else { return &[] };
    &top_lines[first_entry..]
}

/// The entry in `range` that `line` opens. `None` if it is too short, a template's blank, or an index's link.
fn entry_led_by(text: &str, line: &TopLine, range: Range<usize>) -> Option<Lesson> {
    let content = &text[line.content_start..range.end];
    let dated = leading_date(content);
    let opening = dated.map_or(content, |(_, rest)| rest);
    let (title, rest) = title_of(opening);
    let is_link = opening.starts_with("[[")
        || opening
            .split_once(']')
            .is_some_and(|(name, after)| name.starts_with('[') && after.starts_with('('));
    let is_too_short = line.kind != TopLineKind::Bold && word_count(opening) < MIN_ITEM_WORDS;
    if is_link || is_too_short || title.is_empty() || is_blank_to_fill(&title) {
        return None;
    }
    let body = if title.chars().count() <= MAX_TITLE_CHARS { rest } else { opening };
    let first_line = lines::starting_at(opening, 0).text;
    Some(Lesson {
        heading: title.clone(),
        title,
        date: dated.map(|(date, _)| date.into()),
        form: if line.is_item { LessonForm::Item } else { LessonForm::Paragraphs },
        body_start: range.end - body.len(),
        status: status_in(first_line),
        range,
        ..Lesson::default()
    })
}

/// The entry in `range` of the note `text`, which has parts and no title of its own. Its title is the opening of the part
/// that best states it. `None` if no part has any text.
pub(super) fn entry_of_parts(text: &str, range: Range<usize>) -> Option<Lesson> {
    let mut date = None;
    let mut openings = Vec::new();
    let mut part = Some(Name::default());
    for line in lines::of(&text[range.clone()]) {
        let unquoted = line.text.trim_start_matches([' ', '\t', '>']);
        let mut content = item_content(unquoted).unwrap_or(unquoted);
        if content.starts_with('#') {
            part = Some(Name::of(content));
            continue;
        }
        if let Some((name, value)) = split_label(content).filter(|(name, _)| name.is_part()) {
            part = Some(name);
            content = value;
        }
        if let Some((found, rest)) = leading_date(content) {
            date = date.or(Some(found));
            content = rest;
        }
        if content.contains(char::is_alphanumeric)
            && !content.starts_with(['<', '|'])
            && !content.starts_with("```")
            && let Some(name) = part.take().filter(|name| !name.is_metadata() && !name.is_date())
        {
            let offset = range.start + line.start + line.text.len() - content.len();
            openings.push((name.title_rank().unwrap_or(usize::MAX), offset));
        }
    }
    let (_, offset) = openings.into_iter().min()?;
    let (title, _) = title_of(&text[offset..range.end]);
    if title.is_empty() || is_blank_to_fill(&title) {
        return None;
    }
    let date = date.map(Into::into);
    let body_start = range.start;
    Some(Lesson {
        heading: title.clone(),
        title,
        date,
        form: LessonForm::Paragraphs,
        range,
        body_start,
        ..Lesson::default()
    })
}

/// An entry for each row of the table that opens `top_lines`, if one of its columns states a lesson or a decision.
fn split_rows(top_lines: &[TopLine]) -> Vec<Lesson> {
    let mut rows = top_lines.iter().take_while(|line| line.kind == TopLineKind::Row);
    let columns: Vec<_> =
        rows.next().into_iter().flat_map(|header| table_cells(header.content)).map(Name::of).collect();
    let ranked = columns.iter().enumerate().filter_map(|(index, name)| Some((name.title_rank()?, index)));
    let Some((_, title_column)) = ranked.min() else { return Vec::new() };
    let date_column = columns.iter().position(Name::is_date);
    let status_column = columns.iter().position(|name| *name == Name::of("status"));
    let mut entries = Vec::new();
    for row in rows {
        let cells = table_cells(row.content);
        let cell = |column: Option<usize>| cells.get(column?).copied();
        let statement = cell(Some(title_column)).unwrap_or_default();
        let (title, _) = title_of(statement);
        let is_index =
            row.content.contains(".md)") || row.content.contains("](#") || statement.starts_with("[[");
        if is_index || word_count(&title) == 0 || is_blank_to_fill(&title) {
            continue;
        }
        entries.push(Lesson {
            heading: title.clone(),
            title,
            date: cell(date_column).and_then(dates::parse).map(Into::into),
            form: LessonForm::Row,
            range: row.start..row.content_start + row.content.len(),
            body_start: row.start,
            status: cell(status_column).and_then(LessonStatus::parse_value).or_else(|| status_in(statement)),
            ..Lesson::default()
        });
    }
    entries
}
