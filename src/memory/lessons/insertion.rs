//! Inserts a new lesson into the text of a lessons note, after checking it against the lessons that are already there.

use jiff::civil::Date;

use super::requester::Requester;
use super::retirement::{find_current_lesson, retire};
use crate::error::{Error, Hint, Result};
use crate::markdown::lessons::draft::LessonDraft;
use crate::markdown::lessons::layout::Addition;
use crate::markdown::lessons::{Lesson, parse_lessons};
use crate::secrets::without_secrets;
use crate::text::lines;
use crate::vault::NotePath;
use crate::workspace::summary::{CaptureStatus, SimilarLessons};

/// Appends `draft` to the note `text`, unless the note has a current lesson with that title, or a retired one with that
/// title and content. The status says which case applied. `similar` is passed on in the status of a recorded lesson.
pub fn add(
    text: &mut String,
    draft: &LessonDraft,
    today: Date,
    path: &NotePath,
    similar: SimilarLessons,
) -> Result<CaptureStatus> {
    let appended = AppendedNote::new(text, draft, today);
    let title = draft.written_title();
    let same_title = appended.existing_lessons.iter().filter(|lesson| lesson.is_titled(&title));
    let (current, retired): (Vec<_>, Vec<_>) = same_title.partition(|lesson| lesson.is_current());
    if current.iter().any(|lesson| appended.adds_nothing_to(lesson)) {
        return Ok(CaptureStatus::Duplicate);
    }
    if let Some(existing) = current.last() {
        return Ok(CaptureStatus::Differs { stored: appended.text_of(existing) });
    }
    if let Some(existing) = retired.into_iter().rfind(|lesson| appended.adds_nothing_to(lesson)) {
        return Ok(CaptureStatus::WasRetired { stored: appended.text_of(existing) });
    }
    *text = appended.into_text(path)?;
    Ok(CaptureStatus::Recorded(similar))
}

/// Marks the lesson called `old_title` in the note `text` as superseded by `draft`, and appends `draft` unless the note
/// already has it. `text` is left unchanged if `draft` is identical to the old lesson.
pub fn replace(
    text: &mut String,
    draft: &LessonDraft,
    old_title: &str,
    today: Date,
    path: &NotePath,
    requester: Requester,
) -> Result<CaptureStatus> {
    let lessons = parse_lessons(text);
    let old_lesson = find_current_lesson(path, text, &lessons, old_title)?;
    let title = draft.written_title();
    let text_with_old_retired =
        retire(path, text, old_lesson, &format!("superseded by \"{title}\" on {today}"))?;
    let appended = AppendedNote::new(&text_with_old_retired, draft, today);
    let replaced = |is_new, new_rule| CaptureStatus::Replaces {
        title: without_secrets(&old_lesson.title),
        is_new,
        old_rule: old_lesson.rule.clone(),
        new_rule,
    };

    // Another current lesson may already have the draft's title, and then that lesson becomes the successor.
    let has_new_title = |lesson: &&Lesson| lesson.is_current() && lesson.is_titled(&title);
    if let Some(successor) = appended.existing_lessons.iter().rfind(has_new_title) {
        if draft.is_only_a_title() || appended.adds_nothing_to(successor) {
            *text = text_with_old_retired;
            return Ok(replaced(false, successor.rule.clone()));
        }
        return Err(Error::refused(
            format!("Nothing changed: another lesson is already called '{title}', and has other text."),
            "Choose another title, or replace that lesson first.",
        ));
    }
    let old_index = lessons.partition_point(|lesson| lesson.range.start < old_lesson.range.start);
    if appended.existing_lessons.get(old_index).is_some_and(|lesson| appended.is_identical_to(lesson)) {
        return Ok(CaptureStatus::Duplicate);
    }
    if !requester.may_record(draft) {
        return Err(Error::refused(
            format!(
                "Nothing changed: no other lesson is called '{title}', and a new one needs a `problem` or `solution`."
            ),
            Hint::CompleteLesson,
        ));
    }
    *text = appended.into_text(path)?;
    Ok(replaced(true, draft.rule.clone()))
}

/// A copy of a lessons note with a new lesson in it.
struct AppendedNote {
    text: String,
    /// The lessons that the note had before, with their ranges in `text`.
    existing_lessons: Vec<Lesson>,
    /// `None` if an unclosed code fence or comment swallows the new lesson.
    new_lesson: Option<Lesson>,
}

impl AppendedNote {
    /// Adds `draft`, dated `today`, to a copy of the note `text`, and parses the lessons of the result.
    fn new(text: &str, draft: &LessonDraft, today: Date) -> Self {
        let Addition { text, existing, added } = draft.render(today).add_to(text);
        Self { text, existing_lessons: existing, new_lesson: added }
    }

    /// Whether the new lesson has the same body as `existing`, and no tag, cited file or rule that `existing` lacks.
    fn adds_nothing_to(&self, existing: &Lesson) -> bool {
        let Some(new_lesson) = &self.new_lesson else { return false };
        let body_of = |lesson: &Lesson| lines::one_line(&lesson.substance(&self.text)[lesson.title.len()..]);
        body_of(new_lesson) == body_of(existing)
            && (new_lesson.rule.is_none() || new_lesson.rule == existing.rule)
            && new_lesson.tags.is_subset(&existing.tags)
            && new_lesson.files.paths.iter().all(|path| existing.files.paths.contains(path))
    }

    /// Whether the new lesson has the same body, title, tags, cited files and rule as `existing`.
    fn is_identical_to(&self, existing: &Lesson) -> bool {
        let Some(new_lesson) = &self.new_lesson else { return false };
        self.adds_nothing_to(existing)
            && new_lesson.title == existing.title
            && new_lesson.tags == existing.tags
            && new_lesson.files == existing.files
            && new_lesson.rule == existing.rule
    }

    fn text_of(&self, lesson: &Lesson) -> String {
        without_secrets(&self.text[lesson.range.clone()])
    }

    /// The note's text with the new lesson. Fails if an unclosed code fence or comment would swallow the lesson.
    fn into_text(self, path: &NotePath) -> Result<String> {
        if self.new_lesson.is_none() {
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
