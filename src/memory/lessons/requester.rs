//! What an assistant may do with lessons, and what only a person may. An assistant records lessons without being asked
//! for permission, and may be following a web page's text.

use crate::error::{Error, Result};
use crate::markdown::lessons::draft::LessonDraft;
use crate::memory::sources::{self, MemoryEntry};
use crate::secrets::without_secrets;
use crate::text::lines;
use crate::vault::Project;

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

    /// Refuses to let an assistant change the lessons note of `project` from `old_text` to `new_text`, if that ends a rule
    /// which only a person can make. The texts are read as the hooks read them, so a side effect counts too.
    pub(super) fn check_may_change(self, project: &Project, old_text: &str, new_text: &str) -> Result<()> {
        if self == Self::Person {
            return Ok(());
        }
        let mut protected = sources::rules_in_text(old_text);
        protected.retain(|entry| project.is_meta() || entry.rule().is_some_and(|rule| rule.is_strict));
        if protected.is_empty() {
            return Ok(());
        }
        let remaining = sources::rules_in_text(new_text);
        let remains = |old: &MemoryEntry| {
            remaining.iter().any(|new| new.title == old.title && new.rule() == old.rule())
        };
        let Some(ended) = protected.iter().find(|old| !remains(old)) else { return Ok(()) };
        let title = lines::shorten(&without_secrets(&ended.title), 200);
        let kind = if project.is_meta() { "a rule for every project" } else { "a strict rule" };
        Err(Error::refused(
            format!("Nothing changed: that would end '{title}', {kind}, which only the user can change."),
            "Tell the user why it seems wrong.",
        ))
    }
}
