//! Reads and writes the entries of a file of lessons or decisions, with their labelled fields such as `**Problem:**`.
//!
//! [`lessons_in`] has `splitting.rs` and `lists.rs` divide a note into [`Lesson`]s, by the stock words of `vocabulary.rs`
//! and the dates and titles that `captions.rs` reads. `status.rs`, `cited_files.rs` and `rule.rs` parse the lines that the
//! program acts on. `draft.rs` renders a new lesson, and `layout.rs` fits it into a file. Read this file first.

mod captions;
pub mod cited_files;
pub mod draft;
pub mod layout;
mod lists;
pub mod rule;
mod splitting;
mod status;
mod vocabulary;

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::civil::Date;
use xxhash_rust::xxh3::xxh3_64;

pub use self::captions::status_remark_in;
use self::cited_files::CitedFiles;
use self::rule::Rule;
use self::status::LessonStatus;
use self::vocabulary::Name;
use super::edit::insertion::closing_comments;
use super::parse::dates;
use super::parse::outline::Outline;
use super::parse::status_words::{Retirement, field_value, is_status_label};
use super::parse::tags::{self, LESSON_TAGS};
use super::{split_bold_label, visible_lines};
use crate::secrets::without_secrets;
use crate::text::citation::Citation;
use crate::text::{fold_name, lines};

/// The most successors that are followed, so that the cost stays in step with the number of lessons.
const MAX_SUCCESSOR_CHAIN: usize = 20;
/// The label of the field with an error's exact text.
const ERROR: &str = "Error";

/// How an entry is set off from the others in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub enum LessonForm {
    /// It is the section under a heading of this level.
    Section(u8),
    /// It is a list item.
    Item,
    /// It is a row of a table.
    Row,
    /// It is a run of paragraphs or parts.
    #[default]
    Paragraphs,
}

/// A date as year, month and day, which can be cached.
#[derive(Clone, Copy, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct LessonDate(i16, i8, i8);

impl From<Date> for LessonDate {
    fn from(date: Date) -> Self {
        Self(date.year(), date.month(), date.day())
    }
}

/// A lesson, or an entry of a decision log, found in a note.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Lesson {
    /// The heading's text, such as `[date] Title`, or else the title. It is also the lesson's key in the tracker.
    pub heading: String,
    /// The heading without its date, or else the opening of the text.
    pub title: String,
    /// The date in the lesson's heading or opening, or in a heading above it.
    pub date: Option<LessonDate>,
    /// The heading that the lesson is grouped under, if that names a subject. Otherwise empty.
    pub topic: String,
    /// How the lesson is set off from the others.
    pub form: LessonForm,
    /// The lesson's range in the note, heading included.
    pub range: Range<usize>,
    /// The offset of the text after the title.
    pub body_start: usize,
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
    /// The lesson's date, if it has one.
    pub fn date(&self) -> Option<Date> {
        let LessonDate(year, month, day) = self.date?;
        Date::new(year, month, day).ok()
    }

    /// The lesson's range in the note without its title.
    pub fn body(&self) -> Range<usize> {
        self.body_start.clamp(self.range.start, self.range.end)..self.range.end
    }

    /// Whether the lesson has a heading like those that the program writes.
    fn has_own_form(&self) -> bool {
        dates::split_heading(&self.heading).is_some()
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

    /// A hash of the lesson's words in `note`, which is the same for a copy in another layout and without comments.
    pub fn content_hash(&self, note: &str) -> u64 {
        content_hash_of(&self.substance(note))
    }

    /// The lesson's title and text in `note` on one line, without its date, its field labels, its Tags, Files,
    /// Applies and On branch lines, and a Status line that retires it.
    pub fn substance(&self, note: &str) -> String {
        let mut substance = self.title.clone();
        for line in lines::of(&note[self.body()]) {
            if line.text.trim_start().starts_with(LESSON_TAGS)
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
            substance +=
                split_bold_label(line.text.trim_start()).map_or(line.text, |(_, value)| value).trim();
        }
        substance
    }

    /// Sets the fields that the lesson's lines in `note` give, outside code and comments. The last status and commit win,
    /// and the paths of all Files lines are kept.
    fn read_fields(&mut self, note: &str, outline: &Outline) {
        let mut prose_lines = Vec::new();
        let mut error_lines = Vec::new();
        let mut is_in_error = false;
        let body = self.body();
        for line in lines::of(&note[body.clone()]) {
            let indent = line.text.len() - line.text.trim_start().len();
            let is_prose = !outline.is_opaque(body.start + line.start + indent);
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
        let mut is_under_status_heading = false;
        for line in prose_lines.iter().filter(|line| !line.trim().is_empty()) {
            let status = if is_under_status_heading {
                LessonStatus::parse_value(line)
            } else {
                LessonStatus::parse_line(line)
            };
            is_under_status_heading = line.starts_with('#') && is_status_label(line);
            if let Some(status) = status {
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
        fold_name(&self.title) == fold_name(captions::without_separator(&lines::one_line(title)))
    }
}

/// The [`Lesson::content_hash`] of a lesson whose title and text are `substance`.
pub fn content_hash_of(substance: &str) -> u64 {
    let has_comments = substance.contains("%%") || substance.contains("<!--");
    let visible = if has_comments { &without_comments(substance) } else { substance };
    xxh3_64(lines::one_line(visible).trim_end_matches(" ---").as_bytes())
}

/// `text` without its `%%` and HTML comments.
fn without_comments(text: &str) -> String {
    // The line break keeps a `---` at the start from being read as frontmatter.
    let text = format!("\n{text}");
    let outline = Outline::parse_note(&text);
    let mut comments = outline.comments.clone();
    for (start, _) in text.match_indices("<!--") {
        let is_in_code = outline
            .opaque_at(start)
            .is_some_and(|opaque| !text[opaque.clone()].trim_start().starts_with('<'));
        if !is_in_code {
            comments.push(
                start..text[start..].find("-->").map_or(text.len(), |length| start + length + "-->".len()),
            );
        }
    }
    comments.sort_by_key(|comment| comment.start);
    let mut visible = String::new();
    let mut copied_up_to = 0;
    for comment in comments {
        visible += &text[copied_up_to..comment.start.max(copied_up_to)];
        copied_up_to = copied_up_to.max(comment.end);
    }
    visible + &text[copied_up_to..]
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

/// Splits a lesson's `body` before each subheading and each label, such as `**Problem:**`. Empty fields are left out.
pub fn fields_in(body: &str) -> Vec<&str> {
    let mut fields = Vec::new();
    let mut start = 0;
    let mut is_in_code = false;
    for line in lines::of(body) {
        is_in_code ^= line.text.trim_start().starts_with("```");
        if split_bold_label(line.text).is_some() || (!is_in_code && part_name(line.text).is_some()) {
            fields.push(&body[start..line.start]);
            start = line.start;
        }
    }
    fields.push(&body[start..]);
    fields.retain(|field| match visible_lines(field).as_slice() {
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
    /// It gives a date, an author or the like.
    Metadata,
}

/// The role of a `field` from [`fields_in`], by its label.
pub fn role_of(field: &str) -> FieldRole {
    match part_name(lines::starting_at(field, 0).text) {
        Some(name) if name.is_advice() => FieldRole::Advice,
        Some(name) if name.is_metadata() => FieldRole::Metadata,
        _ => FieldRole::Background,
    }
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
            || fields_in(&text[lesson.body()]).into_iter().any(|field| role_of(field) == FieldRole::Advice)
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
