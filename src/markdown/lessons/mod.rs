//! A lesson's fields: how they stand in a note.

pub mod cited_files;
pub mod draft;
mod status;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use jiff::civil::Date;
use xxhash_rust::xxh3::xxh3_64;

use self::cited_files::CitedFiles;
use self::status::LessonStatus;
use super::edit::insertion::closing_comments;
use super::parse::dates;
use super::parse::outline::{Heading, Outline};
use super::parse::status_words::Retirement;
use super::parse::tags::{self, LESSON_TAGS};
use super::{split_bold_label, visible_lines};
use crate::secrets::without_secrets;
use crate::text::citation::Citation;
use crate::text::{fold_name, lines};

/// Successors are followed no further, so that the cost stays in step with the number of lessons.
const LONGEST_CHAIN: usize = 20;

/// A lesson found in a note.
#[derive(Clone, Debug, Default, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Lesson {
    /// `[date] Title`, which is also its key in the tracker.
    pub heading: String,
    /// Its whole text, heading included.
    pub range: Range<usize>,
    /// The tags in its own text, folded.
    pub tags: BTreeSet<String>,
    /// Set if it no longer holds.
    pub status: Option<LessonStatus>,
    /// The code that it is about.
    pub files: CitedFiles,
}

impl Lesson {
    /// The date in its heading.
    pub fn date(&self) -> Option<Date> {
        split_date(&self.heading).map(|(date, _)| date)
    }

    /// Its heading without the date.
    pub fn title(&self) -> &str {
        split_date(&self.heading).map_or(&self.heading, |(_, title)| title)
    }

    /// Whether it still holds. Otherwise it is retired.
    pub fn is_current(&self) -> bool {
        self.status.is_none()
    }

    /// Identifies its text in `note`, whether the note's keys are masked or not. A corrected lesson has a new hash.
    pub fn hash(&self, note: &str) -> u64 {
        xxh3_64(without_secrets(&note[self.range.clone()]).as_bytes())
    }

    /// What it says, without the date and labels that every lesson has.
    pub fn substance(&self, note: &str) -> String {
        let mut substance = self.title().to_owned();
        for line in lines::of(&note[self.range.clone()]).skip(1) {
            if line.text.starts_with(LESSON_TAGS)
                || LessonStatus::in_line(line.text).is_some()
                || CitedFiles::in_line(line.text).is_some()
            {
                continue;
            }
            substance += " ";
            substance += split_bold_label(line.text).map_or(line.text, |(_, value)| value).trim();
        }
        substance
    }

    fn read_status_and_files(&mut self, note: &str, outline: &Outline) {
        for line in lines::of(&note[self.range.clone()]).skip(1) {
            let first_word = self.range.start + line.start + line.text.len() - line.text.trim_start().len();
            if let Some(status) = LessonStatus::in_line(line.text).filter(|_| !outline.is_opaque(first_word))
            {
                self.status = Some(status);
            } else if let Some(files) =
                CitedFiles::in_line(line.text).filter(|_| !outline.is_opaque(first_word))
            {
                let earlier = std::mem::replace(&mut self.files, files);
                self.files.paths.extend(earlier.paths);
            }
        }
    }

    /// Whether someone who searches for one of `paths` means a file that it cites.
    pub fn cites_any(&self, paths: &[String]) -> bool {
        let is_meant = |citation: Citation| paths.iter().any(|path| citation.is_meant_by(path));
        !paths.is_empty() && self.files.paths.iter().map(|cited| Citation::new(cited)).any(is_meant)
    }

    /// Whether `title` is this lesson's, apart from case and spacing.
    pub fn is_titled(&self, title: &str) -> bool {
        fold_name(self.title()) == fold_name(&lines::one_line(title))
    }
}

/// The current ones of `lessons`, by date and then by position, newest first.
pub fn current_newest_first(lessons: &[Lesson]) -> Vec<&Lesson> {
    let mut current: Vec<_> = lessons.iter().filter(|lesson| lesson.is_current()).collect();
    current.sort_by_cached_key(|lesson| Reverse((lesson.date(), lesson.range.start)));
    current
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

/// The index of the lesson that took the place of the one at `index`. A correction may keep the title, so it is
/// the next lesson of that title, and only without one an earlier one.
pub fn successor_of(lessons: &[Lesson], index: usize) -> Option<usize> {
    let title = lessons[index].status.as_ref()?.successor.as_ref()?;
    let is_meant = |other: &usize| lessons[*other].is_titled(title) || lessons[*other].heading == *title;
    (index + 1..lessons.len()).chain((0..index).rev()).find(is_meant)
}

/// The index of the last of the lessons that took the place of the one at `index`, each the next one's.
pub fn latest_of(lessons: &[Lesson], index: usize) -> Option<usize> {
    let mut passed = vec![index];
    while let Some(next) = successor_of(lessons, passed[passed.len() - 1])
        .filter(|next| passed.len() <= LONGEST_CHAIN && !passed.contains(next))
    {
        passed.push(next);
    }
    passed.pop().filter(|last| *last != index)
}

/// Why the lesson at `index` no longer holds, if it does not.
pub fn retirement_of(lessons: &[Lesson], index: usize) -> Option<Retirement> {
    let LessonStatus { word, successor } = lessons[index].status.clone()?;
    let latest = latest_of(lessons, index)
        .filter(|latest| Some(*latest) != successor_of(lessons, index) && lessons[*latest].is_current());
    let latest = latest
        .map(|latest| lessons[latest].title().to_owned())
        .filter(|title| Some(title) != successor.as_ref());
    Some(Retirement { word, successor, is_claimed: false, latest })
}

fn split_date(heading: &str) -> Option<(Date, &str)> {
    let (date, title) = heading.strip_prefix('[')?.split_once(']')?;
    Some((dates::parse(date)?, title.trim()))
}

/// The lessons of the note `text`, for a caller that has no outline of it.
pub fn parse_lessons(text: &str) -> Vec<Lesson> {
    lessons_in(text, &Outline::of_note(text))
}

/// The lessons of a note: dated headings, and third-level ones that are not part of a dated one.
pub fn lessons_in(text: &str, outline: &Outline) -> Vec<Lesson> {
    let mut lessons = Vec::<Lesson>::new();
    for Heading { level, text: heading, start, body, .. } in &outline.headings {
        let date = split_date(heading).map(|(date, _)| date);
        let enclosing = lessons.last_mut().filter(|last| last.range.end > *start);
        match (date, enclosing) {
            (Some(_), Some(last)) => last.range.end = *start,
            (Some(_), None) => {}
            (None, None) if *level == 3 => {}
            (None, _) => continue,
        }
        lessons.push(Lesson { heading: heading.clone(), range: *start..body.end, ..Lesson::default() });
    }
    // A comment that closes the note holds a plugin's settings, and is no part of the last lesson.
    if let Some(last) = lessons.last_mut()
        && let Some(closing) = closing_comments(text, outline)
        && last.range.contains(&closing.start)
    {
        last.range.end = closing.start;
    }
    for lesson in &mut lessons {
        lesson.range.end = lesson.range.start + text[lesson.range.clone()].trim_end().len();
        lesson.read_status_and_files(text, outline);
    }
    let Some(first) = lessons.first() else { return lessons };
    tags::in_body(text, first.range.start, outline, |at, tag| {
        let index = lessons.partition_point(|lesson| lesson.range.end <= at);
        if let Some(lesson) = lessons.get_mut(index)
            && lesson.range.contains(&at)
        {
            lesson.tags.insert(tag);
        }
    });
    lessons
}
