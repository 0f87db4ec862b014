//! Gives a new lesson its place among those that a note has.

use jiff::civil::Date;

use super::retirement::{current_lesson, retire};
use crate::error::{Error, Hint, Result};
use crate::markdown::edit::sections;
use crate::markdown::lessons::draft::LessonDraft;
use crate::markdown::lessons::{Lesson, parse_lessons};
use crate::markdown::parse::outline::Outline;
use crate::secrets::without_secrets;
use crate::text::lines;
use crate::vault::NotePath;
use crate::workspace::summary::CaptureStatus;

/// Adds `draft` to the note `text`, unless that has a current lesson of its title or has retired this very one.
pub fn add(
    text: &mut String,
    draft: &LessonDraft,
    today: Date,
    path: &NotePath,
    similar_to: Option<String>,
) -> Result<CaptureStatus> {
    let longer = Longer::of(text, draft, today);
    let (title, namesakes) = (draft.written_title(), longer.older.iter());
    let (current, retired): (Vec<_>, Vec<_>) =
        namesakes.filter(|lesson| lesson.is_titled(&title)).partition(|lesson| lesson.is_current());
    if current.iter().any(|lesson| longer.repeats(lesson)) {
        return Ok(CaptureStatus::Duplicate);
    }
    if let Some(known) = current.last() {
        return Ok(CaptureStatus::Differs { stored: longer.text_of(known) });
    }
    if let Some(known) = retired.into_iter().rfind(|lesson| longer.repeats(lesson)) {
        return Ok(CaptureStatus::WasRetired { stored: longer.text_of(known) });
    }
    *text = longer.into_text(path)?;
    Ok(CaptureStatus::Recorded { similar_to })
}

/// Has `draft` take the place of the lesson called `old_title` in the note `text`.
pub fn replace(
    text: &mut String,
    draft: &LessonDraft,
    old_title: &str,
    today: Date,
    path: &NotePath,
) -> Result<CaptureStatus> {
    let lessons = parse_lessons(text);
    let old = current_lesson(path, text, &lessons, old_title)?;
    let title = draft.written_title();
    let retired = retire(path, text, old, &format!("superseded by \"{title}\" on {today}"))?;
    let longer = Longer::of(&retired, draft, today);
    let replaced = without_secrets(old.title());
    match longer.older.iter().rfind(|lesson| lesson.is_current() && lesson.is_titled(&title)) {
        Some(known) if draft.is_only_a_title() || longer.repeats(known) => {
            *text = retired;
            Ok(CaptureStatus::Replaces { title: replaced, is_new: false })
        }
        Some(_) => Err(Error::refused(
            format!("Nothing changed: another lesson is already called '{title}', and has other text."),
            "Choose another title, or replace that lesson first.",
        )),
        None if old.is_titled(&title)
            && longer.older.iter().any(|own| own.range.start == old.range.start && longer.equals(own)) =>
        {
            Ok(CaptureStatus::Duplicate)
        }
        None if draft.says_nothing() => Err(Error::refused(
            format!(
                "Nothing changed: no other lesson is called '{title}', and a new one needs a `problem` or `solution`."
            ),
            Hint::CompleteLesson,
        )),
        None => {
            *text = longer.into_text(path)?;
            Ok(CaptureStatus::Replaces { title: replaced, is_new: true })
        }
    }
}

/// A note of lessons with a new one at its end.
struct Longer {
    text: String,
    older: Vec<Lesson>,
    /// `None` if something above swallows it.
    new: Option<Lesson>,
}

impl Longer {
    fn of(text: &str, draft: &LessonDraft, today: Date) -> Self {
        // A closing comment is rare, and only with one is the note parsed to find its end.
        let end = if text.contains("%%") {
            sections::end_for_appending(text, &Outline::of_note(text))
        } else {
            text.len()
        };
        let gap = if lines::of(&text[..end]).last().is_none_or(|line| line.text.trim().is_empty()) {
            ""
        } else {
            "\n"
        };
        let text = sections::append(text, &format!("{gap}{}", draft.render(today)));
        let mut older = parse_lessons(&text);
        let new = older.pop_if(|lesson| lesson.range.start >= end);
        Self { text, older, new }
    }

    /// Whether the new lesson adds nothing to `known`.
    fn repeats(&self, known: &Lesson) -> bool {
        let says = |lesson: &Lesson| lines::one_line(&lesson.substance(&self.text)[lesson.title().len()..]);
        let has_no_other_files =
            |new: &Lesson| new.files.paths.iter().all(|path| known.files.paths.contains(path));
        self.new.as_ref().is_some_and(|new| {
            says(new) == says(known) && new.tags.is_subset(&known.tags) && has_no_other_files(new)
        })
    }

    /// Whether the new lesson is `known` in every field.
    fn equals(&self, known: &Lesson) -> bool {
        self.repeats(known)
            && self.new.as_ref().is_some_and(|new| {
                (new.title(), &new.tags, &new.files) == (known.title(), &known.tags, &known.files)
            })
    }

    fn text_of(&self, lesson: &Lesson) -> String {
        self.text[lesson.range.clone()].to_owned()
    }

    fn into_text(self, path: &NotePath) -> Result<String> {
        if self.new.is_none() {
            return Err(Error::refused(
                format!(
                    "{path} ends inside a code fence or comment that is never closed, which would swallow the lesson."
                ),
                Hint::CloseBlock,
            ));
        }
        Ok(self.text)
    }
}
