//! Reads and writes the entries of a file of lessons or decisions, with their labelled fields such as `**Problem:**`.
//!
//! [`lessons_in`] has `splitting.rs` and `lists.rs` divide a note into [`Lesson`]s, by the stock words of `vocabulary.rs`
//! and the dates and titles that `captions.rs` reads. `status.rs`, `cited_files.rs` and `rule.rs` parse the lines that the
//! program acts on. `draft.rs` renders a new lesson, and `layout.rs` fits it into a file. Read `lesson.rs` first.

mod captions;
pub mod cited_files;
pub mod draft;
pub mod layout;
mod lesson;
mod lists;
pub mod rule;
mod splitting;
mod status;
mod vocabulary;

pub use self::captions::status_remark_in;
pub use self::lesson::{Lesson, LessonForm, content_hash_of};
use self::status::LessonStatus;
use self::vocabulary::Name;
use super::edit::insertion::closing_comments;
use super::parse::fence::Fence;
use super::parse::outline::Outline;
use super::parse::status_words::Retirement;
use super::parse::tags;
use super::{split_bold_label, visible_lines};
use crate::text::lines;

/// The most successors that are followed, so that the cost stays in step with the number of lessons.
const MAX_SUCCESSOR_CHAIN: usize = 20;

/// The first line of the `**Context:**` field in a lesson's `body`, or the empty string.
pub fn context_in(body: &str) -> &str {
    lines::of(body).find_map(|line| line.text.strip_prefix("**Context:**")).unwrap_or_default()
}

/// Splits a lesson's `body` before each subheading and each label, such as `**Problem:**`. Empty fields are left out.
pub fn fields_in(body: &str) -> Vec<&str> {
    fields_with_roles(body).into_iter().map(|(field, _)| field).collect()
}

/// The fields of [`fields_in`], each with the role that its label gives it. All that stands under a heading such as
/// `Solution` is advice.
pub fn fields_with_roles(body: &str) -> Vec<(&str, FieldRole)> {
    let mut fields = Vec::new();
    let mut start = 0;
    let mut role = FieldRole::Background;
    let mut advice_level = None;
    let mut open_fence = None;
    for line in lines::of(body) {
        open_fence = Fence::open_after(open_fence, line.text);
        let name = if open_fence.is_some() { None } else { part_name(line.text) };
        if name.is_none() && split_bold_label(line.text).is_none() {
            continue;
        }
        fields.push((&body[start..line.start], role));
        start = line.start;
        let name = name.unwrap_or_default();
        let level = line.text.len() - line.text.trim_start_matches('#').len();
        if level > 0 && advice_level.is_none_or(|outer| level <= outer) {
            advice_level = name.is_advice().then_some(level);
        }
        role = if name.is_metadata() {
            FieldRole::Metadata
        } else if name.is_advice() || advice_level.is_some() {
            FieldRole::Advice
        } else {
            FieldRole::Background
        };
        // A line like `**Date:** today` is a whole field, and the lesson's own text may follow it without a label.
        if role == FieldRole::Metadata && level == 0 && !line.text.trim_end().ends_with([':', '*']) {
            fields.push((&body[start..line.end], role));
            start = line.end;
            role = FieldRole::Background;
        }
    }
    fields.push((&body[start..], role));
    fields.retain(|(field, _)| match visible_lines(field).as_slice() {
        [] => false,
        [only_line] => !only_line.ends_with(":**") && !only_line.starts_with("##"),
        _ => true,
    });
    fields
}

/// The name in `line`, if it is a subheading or opens with the label of a part.
fn part_name(line: &str) -> Option<Name> {
    if line.starts_with("##") {
        return Some(Name::of(line));
    }
    let (name, _) = lists::split_label(lists::item_content(line).unwrap_or(line))?;
    if name.is_part() { Some(name) } else { None }
}

/// How much of a lesson's worth lies in one of its fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FieldRole {
    /// It says what to do, or what was decided.
    Advice,
    /// It says what happened, or why.
    Background,
    /// It gives a date, an author, links or the like.
    Metadata,
}

/// The index of the lesson that the status of the lesson at `index` names as its successor. A correction may keep the
/// title, so later lessons are searched first, and then earlier ones.
pub fn successor_of(lessons: &[Lesson], index: usize) -> Option<usize> {
    let title = lessons[index].status.as_ref()?.successor.as_ref()?;
    let has_title =
        |candidate: &usize| lessons[*candidate].is_titled(title) || lessons[*candidate].heading == *title;
    let later = index + 1..lessons.len();
    let earlier = (0..index).rev();
    later.chain(earlier).find(has_title)
}

/// Follows the chain of successors from the lesson at `index`, and returns the index of the last one. Stops at a cycle
/// or after [`MAX_SUCCESSOR_CHAIN`] steps. `None` if the lesson has no successor.
pub fn latest_successor_of(lessons: &[Lesson], index: usize) -> Option<usize> {
    let mut visited = vec![index];
    let mut latest = index;
    while let Some(next) = successor_of(lessons, latest)
        && visited.len() <= MAX_SUCCESSOR_CHAIN
        && !visited.contains(&next)
    {
        visited.push(next);
        latest = next;
    }
    if latest == index { None } else { Some(latest) }
}

/// Why the lesson at `index` is retired and what replaced it, or `None` if it is current.
pub fn retirement_of(lessons: &[Lesson], index: usize) -> Option<Retirement> {
    let LessonStatus { word, successor, .. } = lessons[index].status.clone()?;
    // The end of the chain of successors is named only if it is current and differs from the direct successor.
    let mut latest = None;
    if let Some(last) = latest_successor_of(lessons, index)
        && Some(last) != successor_of(lessons, index)
        && lessons[last].is_current()
        && Some(lessons[last].title.as_str()) != successor.as_deref()
    {
        latest = Some(lessons[last].title.clone());
    }
    Some(Retirement { word, successor, is_declared_by_successor: false, latest })
}

/// Whether `line` is a heading of the kind that a new lesson gets in any layout: one of the third level, or a subheading
/// with both a date and a title.
pub fn is_lesson_heading(line: &str) -> bool {
    let line = line.trim_start();
    let caption = || captions::Caption::parse(line.trim_start_matches(['#', ' ']));
    line.starts_with("### ") || (line.starts_with("##") && caption().date.is_some() && caption().is_title())
}

/// Whether `heading` has the stock name of a part, such as `Context`.
pub fn is_part_heading(heading: &str) -> bool {
    Name::of(heading).is_part()
}

/// Whether `title` is a template's blank, such as `ADR-NNN: Title`.
pub fn is_template_title(title: &str) -> bool {
    vocabulary::is_blank_to_fill(title)
}

/// Whether the file `text`, which has these `lessons`, is a log of entries and not one entry with sections. It is if one of
/// them has the program's own form or is a rule, or if most have a date or advice of their own.
pub fn is_log(text: &str, outline: &Outline, lessons: &[Lesson]) -> bool {
    if lessons.iter().any(|lesson| lesson.has_own_form() || lesson.rule.is_some()) {
        return true;
    }
    let has_own_parts =
        outline.headings.iter().any(|heading| heading.level == 2 && is_part_heading(&heading.plain));
    let has_dated_title = outline
        .headings
        .first()
        .is_some_and(|title| title.level == 1 && captions::Caption::parse(&title.text).date.is_some());
    let stands_alone = |lesson: &&Lesson| {
        (lesson.date.is_some() && !has_dated_title)
            || fields_with_roles(&text[lesson.body()]).iter().any(|(_, role)| *role == FieldRole::Advice)
    };
    !has_own_parts && lessons.len() > 1 && 2 * lessons.iter().filter(stands_alone).count() > lessons.len()
}

/// The lessons of the note `text`, for a caller that has no outline of it.
pub fn parse_lessons(text: &str) -> Vec<Lesson> {
    lessons_in(text, &Outline::parse_note(text))
}

/// The lessons of the note `text`, in order, each with its fields and tags.
pub fn lessons_in(text: &str, outline: &Outline) -> Vec<Lesson> {
    let mut lessons = splitting::split(text, outline);
    // A comment that closes the note holds a plugin's settings, and is no part of the last lesson.
    if let Some(last) = lessons.last_mut()
        && let Some(closing) = closing_comments(text, outline)
        && last.range.contains(&closing.start)
    {
        last.range.end = closing.start;
    }
    for lesson in &mut lessons {
        lesson.range.end = lesson.range.start + text[lesson.range.clone()].trim_end().len();
        lesson.read_fields(text, outline);
    }
    assign_tags(text, outline, &mut lessons);
    lessons
}

/// Adds each tag in the note `text` to the lesson that contains it.
fn assign_tags(text: &str, outline: &Outline, lessons: &mut [Lesson]) {
    let Some(first) = lessons.first() else { return };
    tags::in_body(text, first.range.start, outline, |at, tag| {
        let index = lessons.partition_point(|lesson| lesson.range.end <= at);
        if let Some(lesson) = lessons.get_mut(index)
            && lesson.range.contains(&at)
        {
            lesson.tags.insert(tag);
        }
    });
}
