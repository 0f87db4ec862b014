//! A task as a query's row, and the fields that it has besides its note's properties.

use jiff::civil::Date;

use super::properties;
use super::value::Value;
use crate::markdown::document::task_marks;
use crate::markdown::document::tasks::{ArchivedTask, TaskSettings, TaskState};
use crate::markdown::parse::inline_fields::fields_in;
use crate::markdown::parse::tags;
use crate::vault::catalog::Entry;

/// One task of a note.
#[derive(Clone, Copy)]
pub struct TaskRow<'a> {
    /// The note that contains the task.
    pub note: Entry<'a>,
    /// What the task's mark means in this vault.
    pub state: TaskState,
    stored: &'a ArchivedTask,
}

impl<'a> TaskRow<'a> {
    /// The built-in fields. Every task has them, though their values may be empty.
    pub const FIELDS: [&'static str; 13] = [
        "due",
        "scheduled",
        "start",
        "done",
        "created",
        "cancelled",
        "priority",
        "text",
        "task",
        "mark",
        "line",
        "heading",
        "tags",
    ];

    /// The checkbox lines of `note` that are tasks by the vault's `settings`, in document order.
    pub fn all_in(note: Entry<'a>, settings: &TaskSettings) -> impl Iterator<Item = Self> {
        note.tasks().iter().filter_map(move |stored| {
            let task = Self { note, stored, state: settings.state_of(stored.mark.into())? };
            if settings.passes_global_filter(task.line()) { Some(task) } else { None }
        })
    }

    /// The character in the task's checkbox, such as a space or `x`.
    fn mark(self) -> char {
        self.stored.mark.into()
    }

    /// The task's due date, if it has a valid one.
    pub fn due(self) -> Option<Date> {
        let due = self.stored.due.as_ref()?;
        Date::new(due.0.into(), due.1, due.2).ok()
    }

    /// The task's text after its checkbox.
    pub fn text(self) -> &'a str {
        task_marks::text(self.line())
    }

    /// The tags in the task's line and in its note's `tags` property. The tags of the note's other tasks do not count.
    pub fn tags(self) -> Vec<&'a str> {
        let mut names: Vec<_> = tags::in_line(self.line()).collect();
        for item in properties::get(self.note.into(), "tags").into_items() {
            if let Value::Tag(name) = item {
                names.push(name);
            }
        }
        names
    }

    /// The value of the built-in field or the inline field `name`. `None` if the task has no such field.
    pub(super) fn field(self, name: &str) -> Option<Value<'a>> {
        let day = |date: Option<Date>| date.map_or(Value::Null, Value::day);
        Some(match name {
            "due" => day(self.due()),
            // A task without a completion date has `done` as a boolean.
            "done" => match task_marks::date(self.line(), name) {
                Some(date) => Value::day(date),
                None => Value::Bool(self.state == TaskState::Done),
            },
            "scheduled" | "start" | "created" | "cancelled" => day(task_marks::date(self.line(), name)),
            "priority" => Value::Priority(task_marks::priority(self.line())),
            "text" => Value::text(self.text()),
            "task" => Value::text(task_marks::from_checkbox(self.line())),
            "mark" => Value::text(self.mark().to_string()),
            "line" => Value::Number(self.stored.line.to_native().into()),
            "heading" => self.note.heading_at(self.start_offset()).map_or(Value::Null, Value::text),
            "tags" => Value::List(self.tags().into_iter().map(Value::Tag).collect()),
            _ => {
                let field = fields_in(self.line())
                    .into_iter()
                    .find(|field| properties::is_same_name(field.key, name))?;
                properties::parse_unquoted(field.value, self.note.path())
            }
        })
    }

    /// Whether the task has a built-in field or an inline field called `name`.
    pub fn has_field(self, name: &str) -> bool {
        self.field(name).is_some()
    }

    /// The byte offset of the task in its note.
    fn start_offset(self) -> usize {
        self.stored.range.start.to_native() as usize
    }

    /// The task's source line.
    fn line(self) -> &'a str {
        &self.note.text()[self.start_offset()..self.stored.range.end.to_native() as usize]
    }
}
