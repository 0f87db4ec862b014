//! What an assistant may do with lessons, and what only a person may. An assistant records lessons without being asked
//! for permission, and may be following a web page's text.

use crate::error::{Error, Result};
use crate::markdown::lessons::Lesson;
use crate::markdown::lessons::draft::LessonDraft;
use crate::secrets::without_secrets;
use crate::text::lines;

/// Who asks for a change to lessons.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Requester {
    /// A model, through a tool.
    Assistant,
    /// A person, at the command line.
    Person,
}

impl Requester {
    /// Whether `draft` says enough to be recorded. A title alone does for a rule, and for a person's lesson.
    pub(super) fn may_record(self, draft: &LessonDraft) -> bool {
        self == Self::Person || draft.rule.is_some() || !draft.lacks_problem_and_solution()
    }

    /// Refuses to let an assistant replace or retract `lesson` if that is a strict rule.
    pub(super) fn check_may_retire(self, lesson: &Lesson) -> Result<()> {
        if self == Self::Assistant && lesson.rule.as_ref().is_some_and(|rule| rule.is_strict) {
            let title = lines::shorten(&without_secrets(lesson.title()), 200);
            return Err(Error::refused(
                format!("Nothing changed: '{title}' is a strict rule, which only the user can change."),
                "Tell the user why it seems wrong.",
            ));
        }
        Ok(())
    }
}
