//! Lists a project's rules and lessons for their owner, with what each has done.

use std::collections::HashMap;

use super::reading::rules_of;
use crate::error::Result;
use crate::markdown::lessons::rule::Rule;
use crate::memory::lessons;
use crate::memory::sources::{self, Memory};
use crate::vault::Project;
use crate::workspace::Call;
use crate::workspace::tallies::Tally;

/// The current lessons that hold in a project.
pub struct LessonList {
    /// The project.
    pub project: Project,
    /// The rules and then the other lessons, of the project and of `_meta`.
    pub lessons: Vec<ListedLesson>,
}

/// One lesson, and its counts.
pub struct ListedLesson {
    /// The lesson.
    pub memory: Memory,
    /// Set if the lesson is a rule that is in force.
    pub rule: Option<Rule>,
    /// How often a hook, a search or a read has given its text.
    pub shown: u64,
    /// How many calls it has stopped.
    pub stopped: u64,
}

/// Lists the current rules and lessons of `project` and of `_meta`.
pub fn list(call: &Call, project: Project) -> Result<LessonList> {
    let view = call.view()?;
    let rules = rules_of(view, Some(&project));
    let notes = sources::project_notes(view, &sources::with_meta(view, Some(&project)))?;
    let mut others = sources::lessons_among(view, &notes);
    others.retain(|lesson| {
        !lesson.is_retired && !rules.iter().any(|rule| rule.position() == lesson.position())
    });

    let rule_count = rules.len();
    let mut usage_by_note = HashMap::new();
    let mut listed = Vec::new();
    for (index, memory) in rules.into_iter().chain(others).enumerate() {
        let path = memory.path().to_string();
        let usage =
            usage_by_note.entry(path).or_insert_with_key(|path| lessons::usage_by_heading(call, path));
        let shown_by_tools = memory
            .lesson()
            .and_then(|lesson| usage.get(&lesson.heading))
            .map_or(0, |usage| usage.reinforcements);
        listed.push(ListedLesson {
            rule: if index < rule_count { memory.rule().cloned() } else { None },
            shown: Tally::Shown.total(call, memory.id()) + shown_by_tools.max(0).cast_unsigned(),
            stopped: Tally::Stopped.total(call, memory.id()),
            memory,
        });
    }
    Ok(LessonList { project, lessons: listed })
}
