//! Chooses the lessons and decisions for a briefing: every rule, the text of the newest lessons, and the titles of the rest.

use std::collections::HashSet;

use crate::error::Result;
use crate::git::subject_names_lesson;
use crate::memory::lessons::{CodeCheck, ShownMemory};
use crate::memory::rules::{FittedRules, rules_of};
use crate::memory::sources::{self, Memory};
use crate::vault::{NotePath, Project};
use crate::workspace::Call;

/// The most lessons of one note whose text a briefing gives.
const MAX_NEWEST: usize = 5;
/// More titles of one kind would not fit in a briefing.
const MAX_TITLES: usize = 300;

/// The memories of a project and of `_meta`.
pub struct BriefedMemories {
    /// The rules, as far as they fit.
    pub rules: FittedRules,
    /// The other current lessons, newest first.
    pub lesson_titles: TitleList,
    /// The current decisions, and the notes that are one lesson.
    pub decision_titles: TitleList,
    /// Every lesson, retired or not, newest first.
    lessons: Vec<Memory>,
    rule_ids: HashSet<u64>,
}

/// The first memories of one kind, and how many there are in all.
pub struct TitleList {
    /// Each memory with its title, whose secrets are masked.
    pub entries: Vec<(Memory, String)>,
    /// The number of memories, also of those past `entries`.
    pub total: usize,
}

impl BriefedMemories {
    /// Reads the memories of `project`, if there is one, and of `_meta`.
    pub(super) fn load(call: &Call, project: Option<&Project>) -> Result<Self> {
        let view = call.view()?;
        let projects = sources::with_meta(view, project);
        let notes = sources::project_notes(view, &projects)?;
        let rules = rules_of(view, project);
        let rule_ids: HashSet<_> = rules.iter().map(Memory::id).collect();
        let lessons = sources::lessons_among(view, &notes);
        let plain_lessons = lessons.iter().filter(|lesson| !is_among(lesson, &rule_ids));
        Ok(Self {
            rules: FittedRules::new(call, &rules),
            lesson_titles: TitleList::new(call, plain_lessons),
            decision_titles: TitleList::new(call, sources::decisions_among(view, &projects, &notes).iter()),
            lessons,
            rule_ids,
        })
    }

    /// The newest current lessons in the note at `path` that are no rules, with the changes to the code that they cite.
    /// `None` if the note has no lessons at all.
    pub(super) fn newest_in(
        &self,
        call: &Call,
        path: &NotePath,
        code_check: &CodeCheck,
    ) -> Option<Vec<ShownMemory>> {
        let mut in_note = self.lessons.iter().filter(|lesson| lesson.path() == path).peekable();
        in_note.peek()?;
        let newest =
            in_note.filter(|lesson| !lesson.is_retired && !is_among(lesson, &self.rule_ids)).take(MAX_NEWEST);
        Some(
            newest.filter_map(|lesson| lesson.open(call)).map(|lesson| code_check.annotate(lesson)).collect(),
        )
    }

    /// Whether a commit's `subject` contains the title of a retired lesson. A title states its lesson, so showing the
    /// subject would repeat what no longer holds.
    pub(super) fn is_retired_lesson_in(&self, subject: &str) -> bool {
        let named = self.lessons.iter().find(|lesson| subject_names_lesson(subject, &lesson.title));
        named.is_some_and(|lesson| lesson.is_retired)
    }
}

impl TitleList {
    /// The titles of the current ones among `memories`.
    fn new<'a>(call: &Call, memories: impl Iterator<Item = &'a Memory>) -> Self {
        let current: Vec<_> = memories.filter(|memory| !memory.is_retired).collect();
        let with_title =
            |memory: &&Memory| ((*memory).clone(), call.caller.secrets.mask_outgoing(&memory.title));
        Self { entries: current.iter().take(MAX_TITLES).map(with_title).collect(), total: current.len() }
    }
}

/// Whether `lesson` is one of the rules with `rule_ids`.
fn is_among(lesson: &Memory, rule_ids: &HashSet<u64>) -> bool {
    lesson.rule().is_some() && rule_ids.contains(&lesson.id())
}
