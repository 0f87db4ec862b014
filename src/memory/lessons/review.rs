//! Finds the lessons that need a second look.

use super::code::CodeCheck;
use super::similar::VERY_SIMILAR;
use crate::error::Result;
use crate::git::CodeChange;
use crate::markdown::lessons::successor_of;
use crate::search::similarity::unindexed;
use crate::text::lines::LineCounter;
use crate::vault::catalog::Entry;
use crate::workspace::Call;

/// A lesson that needs a second look.
pub struct LessonWarning {
    /// Its heading's line, from 1.
    pub line: usize,
    /// Its title.
    pub title: String,
    /// Why.
    pub reason: WarningReason,
}

/// What speaks against a lesson.
pub enum WarningReason {
    /// These files that it cites have changed or gone.
    Code(Vec<(String, CodeChange)>),
    /// The current lesson with this title and line says much the same.
    NearDuplicate { title: String, line: usize },
    /// Its note has no lesson of this title, which is named as its successor.
    NoSuccessor(String),
}

/// The doubts about the lessons of `note`, by line, and how many of them cite code that is not at hand.
pub fn review(call: &Call, note: Entry) -> Result<(Vec<LessonWarning>, usize)> {
    let lessons = note.lessons();
    if lessons.is_empty() {
        return Ok((Vec::new(), 0));
    }
    let mut numbering = LineCounter::of(note.text());
    let lines: Vec<_> = lessons.iter().map(|lesson| numbering.at(lesson.range.start)).collect();
    let doubt = |index: usize, reason| LessonWarning {
        line: lines[index],
        title: lessons[index].title().to_owned(),
        reason,
    };

    let (code, mut doubts, mut current) = (CodeCheck::thorough(call), Vec::new(), Vec::new());
    let mut without_code = 0;
    for (index, lesson) in lessons.iter().enumerate() {
        let changes = code.changes_if_known(note.path(), lesson);
        // A comparison that ran out of time looks like one that found nothing.
        call.deadline.check()?;
        match changes {
            None => without_code += 1,
            Some(changes) if changes.is_empty() => {}
            Some(changes) => doubts.push(doubt(index, WarningReason::Code(changes))),
        }
        match lesson.status.as_ref().map(|status| status.successor.clone()) {
            None => current.push(index),
            Some(Some(title)) if successor_of(&lessons, index).is_none() => {
                doubts.push(doubt(index, WarningReason::NoSuccessor(title)));
            }
            Some(_) => {}
        }
    }
    let substances: Vec<_> = current.iter().map(|index| lessons[*index].substance(note.text())).collect();
    for (index, twin) in
        current.iter().zip(unindexed::earlier_twins(&substances, VERY_SIMILAR, call.deadline)?)
    {
        if let Some(twin) = twin.map(|twin| current[twin]) {
            doubts.push(doubt(
                *index,
                WarningReason::NearDuplicate { title: lessons[twin].title().to_owned(), line: lines[twin] },
            ));
        }
    }
    doubts.sort_by_key(|doubt| doubt.line);
    Ok((doubts, without_code))
}
