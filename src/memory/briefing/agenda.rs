//! Orders a note's open tasks by urgency, for a briefing.

use std::ops::Range;

use jiff::ToSpan;
use jiff::civil::Date;

use crate::markdown::document::tasks::Task;
use crate::markdown::document::{Document, task_marks};
use crate::markdown::parse::outline::Heading;
use crate::markdown::prose;
use crate::text::lines;

/// A task counts as due from this many days before its date.
const DUE_WITHIN_DAYS: i64 = 7;
/// The headings of Kanban lanes whose tasks are in progress, whatever their checkbox marks.
const LANES_IN_PROGRESS: [&str; 3] = ["in progress", "doing", "wip"];

/// One open task.
pub struct OpenTask {
    /// The task's line and its continuation lines.
    pub range: Range<usize>,
    /// The index, in the document's headings, of the last heading above the task.
    pub heading: Option<usize>,
}

/// How urgent a task is. The most urgent sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    InProgress,
    Due(Date),
    Backlog,
}

/// The open tasks of a note: first those in progress, then those that are due, then the rest. A task and its subtasks
/// form a group, which stays together and sorts by its most urgent member.
pub fn open_tasks(text: &str, document: &Document, today: Date) -> Vec<OpenTask> {
    let mut groups = Vec::<(Urgency, Vec<OpenTask>)>::new();
    let mut group_end = 0;
    for (index, task) in document.tasks.iter().enumerate().filter(|(_, task)| task.is_open()) {
        let next_task_start = document.tasks.get(index + 1).map_or(text.len(), |next| next.range.start);
        let end = end_of_wrapped_task(&text[..next_task_start], task);
        let headings_above = document.headings.partition_point(|heading| heading.start < task.range.start);
        let heading_index = headings_above.checked_sub(1);
        let open_task = OpenTask { range: task.range.start..end, heading: heading_index };
        let urgency = urgency(text, task, heading_index.map(|index| &document.headings[index]), today);
        match groups.last_mut() {
            // A task that starts inside the last group's list item is a subtask.
            Some((most_urgent, members)) if task.range.start < group_end => {
                *most_urgent = urgency.min(*most_urgent);
                members.push(open_task);
            }
            _ => {
                group_end = task.end_of_item(text);
                groups.push((urgency, vec![open_task]));
            }
        }
    }
    groups.sort_by_key(|(urgency, _)| *urgency);
    groups.into_iter().flat_map(|(_, members)| members).collect()
}

/// The offset in `text` at which `task` ends, including hard-wrapped continuation lines that are not indented.
fn end_of_wrapped_task(text: &str, task: &Task) -> usize {
    let mut end = task.end_of_item(text);
    let next_line_start = lines::starting_at(text, end).end;
    for line in lines::of(&text[next_line_start..]).take_while(|line| prose::continues_item(line.text)) {
        end = next_line_start + line.start + line.text.len();
    }
    end
}

/// Classifies `task` as in progress (by its `[/]` mark or the `heading` above it), as due soon, or as backlog.
fn urgency(text: &str, task: &Task, heading: Option<&Heading>, today: Date) -> Urgency {
    let is_in_progress_lane =
        |heading: &Heading| LANES_IN_PROGRESS.iter().any(|lane| heading.plain.eq_ignore_ascii_case(lane));
    if task.mark == '/' || heading.is_some_and(is_in_progress_lane) {
        return Urgency::InProgress;
    }
    match task_marks::date(&text[task.range.clone()], "due") {
        Some(date) if date <= today.saturating_add(DUE_WITHIN_DAYS.days()) => Urgency::Due(date),
        _ => Urgency::Backlog,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_in_progress_and_due_tasks_come_first_with_their_lines() {
        let text = "- [ ] far 📅 2026-05-01\n- [ ] soon [due:: 2026-03-04]\nprose\n- [x] done\n  - [ ] late due: 2026-01-01\n\
                    - [ ] parent\n  why\n\n  more\n  - [/] child\n## Doing\n- [ ] lane\n";
        let tasks = open_tasks(text, &Document::parse(text), jiff::civil::date(2026, 3, 1));
        assert_eq!(
            tasks.into_iter().map(|task| &text[task.range]).collect::<Vec<_>>(),
            [
                "- [ ] parent\n  why\n\n  more",
                "  - [/] child",
                "- [ ] lane",
                "  - [ ] late due: 2026-01-01",
                "- [ ] soon [due:: 2026-03-04]\nprose",
                "- [ ] far 📅 2026-05-01"
            ]
        );
    }
}
