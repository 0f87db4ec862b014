//! Lists a project's rules and lessons for their owner, with what each has done.

use std::collections::HashMap;

use super::reading::rules_at;
use crate::error::Result;
use crate::markdown::lessons::rule::Rule;
use crate::memory::lessons;
use crate::memory::project::workplace::Workplace;
use crate::memory::sources::{self, Memory, Selection};
use crate::vault::Project;
use crate::workspace::Call;
use crate::workspace::tallies::Tally;

/// The current lessons that hold in a workplace.
pub struct LessonList {
    /// The project, if there is one yet.
    pub project: Option<Project>,
    /// The rules, and then the other lessons.
    pub lessons: Vec<ListedLesson>,
    /// How many current decisions and other notes hold there too.
    pub decision_count: usize,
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

/// Lists the current rules and lessons that hold in `workplace`.
pub fn list(call: &Call, workplace: Workplace) -> Result<LessonList> {
    let rules = rules_at(call, &workplace)?;
    let mut others = sources::memories_of(call, &workplace, Selection::All)?;
    let decision_count = others.iter().filter(|memory| !memory.is_lesson() && !memory.is_retired).count();
    others.retain(|memory| {
        memory.is_lesson()
            && !memory.is_retired
            && !rules.iter().any(|rule| rule.position() == memory.position())
    });

    let rule_count = rules.len();
    let mut usage_by_note = HashMap::new();
    let mut listed = Vec::new();
    for (index, memory) in rules.into_iter().chain(others).enumerate() {
        let mut shown_by_tools = 0;
        if let Some(path) = memory.note()
            && let Some(lesson) = memory.lesson()
        {
            let usage = usage_by_note
                .entry(path.to_string())
                .or_insert_with_key(|path| lessons::usage_by_heading(call, path));
            shown_by_tools = usage.get(&lesson.heading).map_or(0, |usage| usage.reinforcements);
        }
        listed.push(ListedLesson {
            rule: if index < rule_count { memory.rule().cloned() } else { None },
            shown: Tally::Shown.total(call, memory.id()) + shown_by_tools.max(0).cast_unsigned(),
            stopped: Tally::Stopped.total(call, memory.id()),
            memory,
        });
    }
    Ok(LessonList { project: workplace.project, lessons: listed, decision_count })
}
