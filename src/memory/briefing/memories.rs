//! Chooses the lessons and decisions for a briefing: every rule, the text of the newest lessons, and the titles of the rest.

use std::collections::HashSet;

use crate::error::Result;
use crate::git::subject_names_lesson;
use crate::memory::learning::{RecurringFailure, cures_for_briefing};
use crate::memory::lessons::{CodeCheck, ShownMemory};
use crate::memory::project::workplace::Workplace;
use crate::memory::rules::{SessionRules, rules_at};
use crate::memory::sources::{self, Memory, Origin, Selection};
use crate::vault::NotePath;
use crate::workspace::Call;

/// The most lessons of one note whose text a briefing gives.
const MAX_NEWEST: usize = 5;
/// More titles of one kind would not fit in a briefing.
const MAX_TITLES: usize = 300;

/// The memories that hold in a workplace.
pub struct BriefedMemories {
    /// The rules, as far as they fit.
    pub rules: SessionRules,
    /// The commands that keep failing in the same way, with what works.
    pub recurring_failures: Vec<RecurringFailure>,
    /// The titles of the vault's other memories.
    pub vault_titles: TitleIndex,
    /// The titles of the checkout's other memories.
    pub repository_titles: TitleIndex,
    /// The titles in Claude Code's auto memory, for a client that lacks it.
    pub auto_memory_titles: TitleIndex,
    /// Every lesson of the vault's lessons notes, retired or not, newest first.
    lessons: Vec<Memory>,
    rule_ids: HashSet<u64>,
}

/// The titles of the current memories of one origin.
pub struct TitleIndex {
    /// The lessons that are no rules, newest first.
    pub lessons: TitleList,
    /// The decisions, and the notes that are neither.
    pub decisions: TitleList,
}

/// The first memories of one kind, and how many there are in all.
pub struct TitleList {
    /// Each memory with its title, whose secrets are masked.
    pub entries: Vec<(Memory, String)>,
    /// The number of memories, also of those past `entries`.
    pub total: usize,
}

impl BriefedMemories {
    /// Reads the memories that hold in `workplace`. The auto memory is left out if the client `has_auto_memory`.
    pub(super) fn load(call: &Call, workplace: &Workplace, has_auto_memory: bool) -> Result<Self> {
        let rules = rules_at(call, workplace)?;
        let rule_ids: HashSet<_> = rules.iter().map(Memory::id).collect();
        let mut memories = sources::memories_of(call, workplace, Selection::All)?;
        if has_auto_memory {
            memories.retain(|memory| memory.origin() != Origin::AutoMemory);
        }
        let index_of = |origin| {
            let listed =
                memories.iter().filter(|memory| memory.origin() == origin && !is_among(memory, &rule_ids));
            let (lessons, decisions) = listed.partition(|memory| memory.is_lesson());
            TitleIndex { lessons: TitleList::new(call, lessons), decisions: TitleList::new(call, decisions) }
        };
        let [vault_titles, repository_titles, auto_memory_titles] =
            [Origin::UserVault, Origin::Repository, Origin::AutoMemory].map(index_of);
        memories.retain(|memory| memory.origin() == Origin::UserVault && memory.lesson().is_some());
        let rules = SessionRules::new(call, rules);
        let recurring_failures = cures_for_briefing(call, workplace.working_folder.as_ref());
        Ok(Self {
            rules,
            recurring_failures,
            vault_titles,
            repository_titles,
            auto_memory_titles,
            lessons: memories,
            rule_ids,
        })
    }

    /// Whether the checkout has any rule, lesson or decision.
    pub(super) fn has_any_from_repository(&self) -> bool {
        let TitleIndex { lessons, decisions } = &self.repository_titles;
        lessons.total
            + decisions.total
            + self.rules.repository.whole.len()
            + self.rules.repository.shortfall()
            > 0
    }

    /// The newest current lessons in the note at `path` that are no rules, with the changes to the code that they cite.
    /// `None` if the note has no lessons at all.
    pub(super) fn newest_in(
        &self,
        call: &Call,
        path: &NotePath,
        code_check: &CodeCheck,
    ) -> Option<Vec<ShownMemory>> {
        let mut in_note = self.lessons.iter().filter(|lesson| lesson.note() == Some(path)).peekable();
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
    fn new(call: &Call, memories: Vec<&Memory>) -> Self {
        let current: Vec<_> = memories.into_iter().filter(|memory| !memory.is_retired).collect();
        let with_title =
            |memory: &&Memory| ((*memory).clone(), call.caller.secrets.mask_outgoing(&memory.title));
        Self { entries: current.iter().take(MAX_TITLES).map(with_title).collect(), total: current.len() }
    }
}

/// Whether `lesson` is one of the rules with `rule_ids`.
fn is_among(lesson: &Memory, rule_ids: &HashSet<u64>) -> bool {
    lesson.rule().is_some() && rule_ids.contains(&lesson.id())
}
