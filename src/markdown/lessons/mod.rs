//! Reads and writes lessons: the dated sections of a project's note, with labelled fields such as `**Problem:**`.
//!
//! [`lessons_in`] splits a note's outline into [`Lesson`]s, and `status.rs`, `cited_files.rs` and `rule.rs` parse
//! the lines that the program acts on. `draft.rs` renders new lessons in the same form. Read this file first.

pub mod cited_files;
pub mod draft;
pub mod rule;
mod status;

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::civil::Date;
use xxhash_rust::xxh3::xxh3_64;

use self::cited_files::CitedFiles;
use self::rule::Rule;
use self::status::LessonStatus;
use super::edit::insertion::closing_comments;
use super::parse::dates;
use super::parse::outline::{Heading, Outline};
use super::parse::status_words::{Retirement, field_value};
use super::parse::tags::{self, LESSON_TAGS};
use super::{split_bold_label, visible_lines};
use crate::secrets::without_secrets;
use crate::text::citation::Citation;
use crate::text::{fold_name, lines};

/// The most successors that are followed, so that the cost stays in step with the number of lessons.
const MAX_SUCCESSOR_CHAIN: usize = 20;
/// The label of the field with an error's exact text.
const ERROR: &str = "Error";

/// A lesson found in a note.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Lesson {
    /// The heading's text, `[date] Title`, which is also the lesson's key in the tracker.
    pub heading: String,
    /// The lesson's range in the note, heading included.
    pub range: Range<usize>,
    /// The folded tags in the lesson's own text.
    pub tags: BTreeSet<String>,
    /// Why the lesson is retired; `None` while it is current.
    pub status: Option<LessonStatus>,
    /// The code that the lesson is about.
    pub files: CitedFiles,
    /// Set if the lesson applies to every session.
    pub rule: Option<Rule>,
    /// The exact text of the error that the lesson is about, without a code fence around it. Empty if it has none.
    pub error: String,
}

impl Lesson {
    /// The date in the lesson's heading, if it has one.
    pub fn date(&self) -> Option<Date> {
        dates::split_heading(&self.heading).map(|(date, _)| date)
    }

    /// The lesson's heading without the date.
    pub fn title(&self) -> &str {
        dates::split_heading(&self.heading).map_or(&self.heading, |(_, title)| title)
    }

    /// Whether the lesson has not been retired.
    pub fn is_current(&self) -> bool {
        self.status.is_none()
    }

    /// A hash of the lesson's text in `note`, which is the same whether or not the note's secrets are masked. A
    /// corrected lesson has a new hash.
    pub fn hash(&self, note: &str) -> u64 {
        xxh3_64(without_secrets(&note[self.range.clone()]).as_bytes())
    }

    /// The lesson's title and text in `note` on one line, without its date, its field labels, its Tags, Files,
    /// Applies and On branch lines, and a Status line that retires it.
    pub fn substance(&self, note: &str) -> String {
        let mut substance = self.title().to_owned();
        for line in lines::of(&note[self.range.clone()]).skip(1) {
            if line.text.starts_with(LESSON_TAGS)
                || LessonStatus::parse_line(line.text).is_some()
                || CitedFiles::parse_line(line.text).is_some()
                || (self.rule.is_some()
                    && [rule::APPLIES, rule::ON_BRANCH]
                        .iter()
                        .any(|label| field_value(line.text, label).is_some()))
            {
                continue;
            }
            substance += " ";
            substance += split_bold_label(line.text).map_or(line.text, |(_, value)| value).trim();
        }
        substance
    }

    /// Sets the fields that the lesson's lines in `note` give, outside code and comments. The last status and commit win,
    /// and the paths of all Files lines are kept.
    fn read_fields(&mut self, note: &str, outline: &Outline) {
        let mut prose_lines = Vec::new();
        let mut error_lines = Vec::new();
        let mut is_in_error = false;
        for line in lines::of(&note[self.range.clone()]).skip(1) {
            let indent = line.text.len() - line.text.trim_start().len();
            let is_prose = !outline.is_opaque(self.range.start + line.start + indent);
            if is_prose {
                prose_lines.push(line.text);
            }
            if is_prose && let Some(value) = field_value(line.text, ERROR) {
                is_in_error = true;
                error_lines.push(value);
            } else if is_in_error {
                // The error goes on in a code block, or until the next field or blank line.
                let has_text = error_lines.iter().any(|line| !line.is_empty());
                let ends_error = line.text.contains("**") || (has_text && line.text.trim().is_empty());
                is_in_error = !(is_prose && ends_error);
                if is_in_error {
                    error_lines.push(line.text);
                }
            }
        }
        for line in &prose_lines {
            if let Some(status) = LessonStatus::parse_line(line) {
                self.status = Some(status);
            } else if let Some(files) = CitedFiles::parse_line(line) {
                let earlier = std::mem::replace(&mut self.files, files);
                self.files.paths.extend(earlier.paths);
            }
        }
        self.rule = Rule::parse(&prose_lines);
        self.error = without_fence(error_lines.join("\n").trim()).to_owned();
    }

    /// Whether any of the searched `paths` matches a file, folder or glob that the lesson cites.
    pub fn cites_any(&self, paths: &[String]) -> bool {
        let matches_any_path = |citation: Citation| paths.iter().any(|path| citation.matches_search(path));
        !paths.is_empty() && self.files.paths.iter().map(|cited| Citation::new(cited)).any(matches_any_path)
    }

    /// Whether `title` is this lesson's, apart from case and spacing.
    pub fn is_titled(&self, title: &str) -> bool {
        fold_name(self.title()) == fold_name(&lines::one_line(title))
    }
}

/// The code in `text` if that is a fenced code block, and otherwise `text`.
fn without_fence(text: &str) -> &str {
    let code = text.split_once('\n').and_then(|(_, rest)| rest.rsplit_once('\n'));
    match code {
        Some((code, _)) if text.starts_with("```") && text.ends_with("```") => code,
        _ => text,
    }
}

/// The first line of the `**Context:**` field in a lesson's `body`, or the empty string.
pub fn context_in(body: &str) -> &str {
    lines::of(body).find_map(|line| line.text.strip_prefix("**Context:**")).unwrap_or_default()
}

/// Splits a lesson's `body` before each label, such as `**Problem:**`. Empty fields are left out.
pub fn fields_in(body: &str) -> Vec<&str> {
    let mut fields = Vec::new();
    let mut start = 0;
    for line in lines::of(body).filter(|line| split_bold_label(line.text).is_some()) {
        fields.push(&body[start..line.start]);
        start = line.start;
    }
    fields.push(&body[start..]);
    fields.retain(|field| match visible_lines(field).as_slice() {
        [] => false,
        [only_line] => !only_line.ends_with(":**"),
        _ => true,
    });
    fields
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
    let LessonStatus { word, successor } = lessons[index].status.clone()?;
    // The end of the chain of successors is named only if it is current and differs from the direct successor.
    let mut latest = None;
    if let Some(last) = latest_successor_of(lessons, index)
        && Some(last) != successor_of(lessons, index)
        && lessons[last].is_current()
        && Some(lessons[last].title()) != successor.as_deref()
    {
        latest = Some(lessons[last].title().to_owned());
    }
    Some(Retirement { word, successor, is_declared_by_successor: false, latest })
}

/// The lessons of the note `text`, for a caller that has no outline of it.
pub fn parse_lessons(text: &str) -> Vec<Lesson> {
    lessons_in(text, &Outline::parse_note(text))
}

/// The lessons of the note `text`, in order, each with its fields and tags.
pub fn lessons_in(text: &str, outline: &Outline) -> Vec<Lesson> {
    let mut lessons = lesson_sections(outline);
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

/// A lesson, with only its heading and range set, for each dated heading and for each third-level heading that is not
/// inside another lesson.
fn lesson_sections(outline: &Outline) -> Vec<Lesson> {
    let mut lessons = Vec::<Lesson>::new();
    for Heading { level, text: heading, start, body, .. } in &outline.headings {
        let is_dated = dates::split_heading(heading).is_some();
        match lessons.last_mut().filter(|last| last.range.end > *start) {
            // A dated subheading ends the lesson around it, so that lessons never overlap.
            Some(enclosing) if is_dated => enclosing.range.end = *start,
            None if is_dated || *level == 3 => {}
            _ => continue,
        }
        lessons.push(Lesson { heading: heading.clone(), range: *start..body.end, ..Lesson::default() });
    }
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
