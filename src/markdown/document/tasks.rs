//! Finds a note's checkbox tasks.

use std::collections::HashMap;
use std::ops::Range;

use super::task_marks;
use crate::markdown::parse::outline::Outline;
use crate::text::lines;

/// One `- [ ]` line.
#[derive(Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Task {
    /// The range of the task's line, without trailing whitespace.
    pub range: Range<usize>,
    /// The character between the checkbox's brackets.
    pub mark: char,
    /// The 1-based line number.
    pub line: usize,
    /// The due date, as year, month and day.
    pub due: Option<(i16, i8, i8)>,
}

impl Task {
    /// Whether the task is still to do. `[x]` and the cancelled `[-]` are not.
    pub fn is_open(&self) -> bool {
        TaskState::of_mark(self.mark).is_open()
    }

    /// The offset in the note `text` at which this task ends, including the lines indented under it.
    pub fn end_of_item(&self, text: &str) -> usize {
        let task_line = lines::starting_at(text, self.range.start);
        let mut end = self.range.end;
        for line in lines::of(&text[task_line.end..]).filter(|line| !line.text.trim().is_empty()) {
            if indent_of(line.text) <= indent_of(task_line.text) {
                break;
            }
            end = task_line.end + line.start + line.text.trim_end().len();
        }
        end
    }
}

/// What a task's mark says about it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaskState {
    ToDo,
    InProgress,
    Done,
    Cancelled,
}

impl TaskState {
    /// The state that `mark` stands for, unless the vault's settings give it another.
    fn of_mark(mark: char) -> Self {
        match mark {
            'x' | 'X' => Self::Done,
            '-' => Self::Cancelled,
            '/' => Self::InProgress,
            _ => Self::ToDo,
        }
    }

    /// The usual mark for the state.
    fn mark(self) -> char {
        match self {
            Self::ToDo => ' ',
            Self::InProgress => '/',
            Self::Done => 'x',
            Self::Cancelled => '-',
        }
    }

    /// Whether a task in this state is still to do.
    pub fn is_open(self) -> bool {
        matches!(self, Self::ToDo | Self::InProgress)
    }
}

/// The settings of the Tasks plugin. The default is a vault without it.
#[derive(Default)]
pub struct TaskSettings {
    /// The state of each mark that the plugin defines. `None` makes a line with that mark no task.
    pub states: HashMap<char, Option<TaskState>>,
    /// The text that a line must contain to be a task.
    pub global_filter: Option<String>,
}

impl TaskSettings {
    /// The state of a task with `mark`, or `None` if that mark makes a line no task.
    pub fn state_of(&self, mark: char) -> Option<TaskState> {
        self.states.get(&mark).copied().unwrap_or(Some(TaskState::of_mark(mark)))
    }

    /// Whether the checkbox `line` has the text that the global filter requires, if there is one.
    pub fn passes_global_filter(&self, line: &str) -> bool {
        self.global_filter.as_ref().is_none_or(|filter| line.contains(filter))
    }

    /// Gives each of `tasks` the usual mark for its state, and removes those whose mark makes them no task.
    pub fn standardize_marks(&self, tasks: &mut Vec<Task>) {
        tasks.retain_mut(|task| {
            let Some(state) = self.state_of(task.mark) else { return false };
            task.mark = state.mark();
            true
        });
    }
}

/// The width of the indentation and quote marks that start `line`. A tab counts as four columns.
fn indent_of(line: &str) -> usize {
    let indent = line.chars().take_while(|c| [' ', '\t', '>'].contains(c));
    indent.map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// The tasks in the note `text` from `body_start` on, in order. Checkboxes in code and comments are skipped.
pub fn find_all(text: &str, body_start: usize, outline: &Outline) -> Vec<Task> {
    let mut tasks = Vec::new();
    for (number, line) in (1..).zip(lines::of(text)).filter(|(_, line)| line.start >= body_start) {
        let item =
            line.text.trim_start_matches([' ', '\t', '>']).trim_start_matches(|c: char| c.is_ascii_digit());
        let item_start = line.start + line.text.len() - item.len();
        if let Some(mark) = checkbox_mark(item)
            && !outline.is_opaque(item_start)
        {
            let range = line.start..line.start + line.text.trim_end().len();
            let due = task_marks::date(line.text, "due").map(|day| (day.year(), day.month(), day.day()));
            tasks.push(Task { range, mark, line: number, due });
        }
    }
    tasks
}

/// The character between the brackets, if `item` is a list item that starts with a checkbox. The digits of a numbered
/// item must be stripped already.
fn checkbox_mark(item: &str) -> Option<char> {
    let after_bullet = item.strip_prefix(['-', '*', '+', '.', ')'])?.strip_prefix([' ', '\t'])?;
    let mut rest = after_bullet.trim_start().strip_prefix('[')?.chars();
    let mark = rest.next()?;
    rest.as_str().starts_with("] ").then_some(mark)
}
