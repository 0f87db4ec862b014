//! Finds lessons that may be outdated, duplicated or missing their successor, for the health check.

use super::code::CodeCheck;
use super::similar::NEAR_DUPLICATE_SIMILARITY;
use crate::error::Result;
use crate::git::CodeChange;
use crate::markdown::lessons::successor_of;
use crate::search::similarity::unindexed;
use crate::text::lines::LineCounter;
use crate::vault::catalog::Entry;
use crate::workspace::Call;

/// A warning about one lesson.
pub struct LessonWarning {
    /// The line of the lesson's heading, from 1.
    pub line: usize,
    /// The lesson's title.
    pub title: String,
    /// What may be wrong with the lesson.
    pub reason: WarningReason,
}

/// What may be wrong with a lesson.
pub enum WarningReason {
    /// These cited files have changed or are gone.
    Code(Vec<(String, CodeChange)>),
    /// The lesson nearly duplicates the current lesson with this title and line.
    NearDuplicate { title: String, line: usize },
    /// The lesson names a successor with this title, and its note has no such lesson.
    NoSuccessor(String),
}

/// The result of reviewing the lessons of one note.
#[derive(Default)]
pub struct LessonReview {
    /// Sorted by line.
    pub warnings: Vec<LessonWarning>,
    /// How many lessons cite code that could not be checked.
    pub lessons_without_code: usize,
}

/// Checks each lesson of `note` for changed code, a missing successor, and an earlier near duplicate.
pub fn review(call: &Call, note: Entry) -> Result<LessonReview> {
    let lessons = note.lessons();
    if lessons.is_empty() {
        return Ok(LessonReview::default());
    }
    let mut line_counter = LineCounter::new(note.text());
    let line_numbers: Vec<_> =
        lessons.iter().map(|lesson| line_counter.line_at(lesson.range.start)).collect();
    let warning_for = |index: usize, reason| LessonWarning {
        line: line_numbers[index],
        title: lessons[index].title.clone(),
        reason,
    };

    let code_check = CodeCheck::with_call_deadline(call);
    let mut warnings = Vec::new();
    let mut lessons_without_code = 0;
    let mut current_indexes = Vec::new();
    for (index, lesson) in lessons.iter().enumerate() {
        let changes = code_check.changes_if_known(note.path(), lesson);
        // A comparison that timed out would otherwise look like one that found nothing.
        call.deadline.check()?;
        match changes {
            None => lessons_without_code += 1,
            Some(changes) if changes.is_empty() => {}
            Some(changes) => warnings.push(warning_for(index, WarningReason::Code(changes))),
        }
        let Some(status) = &lesson.status else {
            current_indexes.push(index);
            continue;
        };
        if let Some(successor_title) = &status.successor
            && successor_of(&lessons, index).is_none()
        {
            warnings.push(warning_for(index, WarningReason::NoSuccessor(successor_title.clone())));
        }
    }

    let current_texts: Vec<_> =
        current_indexes.iter().map(|index| lessons[*index].substance(note.text())).collect();
    let earlier_duplicates =
        unindexed::earlier_duplicates(&current_texts, NEAR_DUPLICATE_SIMILARITY, call.deadline)?;
    for (index, earlier_duplicate) in current_indexes.iter().zip(earlier_duplicates) {
        let Some(position) = earlier_duplicate else { continue };
        let earlier_index = current_indexes[position];
        let title = lessons[earlier_index].title.clone();
        warnings.push(warning_for(
            *index,
            WarningReason::NearDuplicate { title, line: line_numbers[earlier_index] },
        ));
    }
    warnings.sort_by_key(|warning| warning.line);
    Ok(LessonReview { warnings, lessons_without_code })
}
