//! Puts a note's open tasks in the order in which a session should see them.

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
/// The heading of a board's lane whose tasks are in progress, whatever their marks.
const LANES_IN_PROGRESS: [&str; 3] = ["in progress", "doing", "wip"];

/// One open task.
pub struct OpenTask {
    /// Its line and the lines that continue it.
    pub range: Range<usize>,
    /// The index of the heading that it stands under.
    pub heading: Option<usize>,
}

/// The most pressing comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    InProgress,
    Due(Date),
    Backlog,
}

/// The open tasks: those in progress, those that are due, and then the rest. A task stays with its subtasks.
pub fn open_tasks(text: &str, document: &Document, today: Date) -> Vec<OpenTask> {
    let mut families = Vec::<(Urgency, Vec<OpenTask>)>::new();
    let mut family_end = 0;
    for (index, task) in document.tasks.iter().enumerate().filter(|(_, task)| task.is_open()) {
        let next = document.tasks.get(index + 1).map_or(text.len(), |next| next.range.start);
        let heading =
            document.headings.partition_point(|heading| heading.start < task.range.start).checked_sub(1);
        let open = OpenTask { range: task.range.start..end_of_text(&text[..next], task), heading };
        let urgency = urgency(text, task, heading.map(|index| &document.headings[index]), today);
        match families.last_mut() {
            Some((most_urgent, members)) if task.range.start < family_end => {
                *most_urgent = urgency.min(*most_urgent);
                members.push(open);
            }
            _ => {
                family_end = task.end_of_item(text);
                families.push((urgency, vec![open]));
            }
        }
    }
    families.sort_by_key(|(urgency, _)| *urgency);
    families.into_iter().flat_map(|(_, members)| members).collect()
}

/// Where `task` ends in `text`. A hard-wrapped task may go on in lines that are not indented.
fn end_of_text(text: &str, task: &Task) -> usize {
    let mut end = task.end_of_item(text);
    let after = lines::starting_at(text, end).end;
    for line in lines::of(&text[after..]).take_while(|line| prose::continues_item(line.text)) {
        end = after + line.start + line.text.len();
    }
    end
}

fn urgency(text: &str, task: &Task, heading: Option<&Heading>, today: Date) -> Urgency {
    let is_lane =
        |heading: &Heading| LANES_IN_PROGRESS.iter().any(|lane| heading.plain.eq_ignore_ascii_case(lane));
    if task.mark == '/' || heading.is_some_and(is_lane) {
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
