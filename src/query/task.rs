//! A task as a row, and the fields that it has beside its note's properties.

use jiff::civil::Date;

use super::properties;
use super::value::Value;
use crate::markdown::document::property_values::fields_in;
use crate::markdown::document::task_marks;
use crate::markdown::document::tasks::ArchivedTask;
use crate::markdown::parse::tags;
use crate::vault::catalog::Entry;

/// One task of a note.
#[derive(Clone, Copy)]
pub struct TaskRow<'a> {
    /// The note.
    pub note: Entry<'a>,
    stored: &'a ArchivedTask,
}

impl<'a> TaskRow<'a> {
    /// The names that every task has a value for, if only an empty one.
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

    /// Those of `note`, in order.
    pub fn all_in(note: Entry<'a>) -> impl Iterator<Item = Self> {
        note.tasks().iter().map(move |stored| Self { note, stored })
    }

    /// What stands between its brackets.
    pub fn mark(self) -> char {
        self.stored.mark.into()
    }

    /// The day that it is due.
    pub fn due(self) -> Option<Date> {
        self.stored.due.as_ref().and_then(|day| Date::new(day.0.into(), day.1, day.2).ok())
    }

    /// What follows its checkbox.
    pub fn text(self) -> &'a str {
        task_marks::text(self.line())
    }

    /// Those in its line and those in its note's frontmatter, but not those of other tasks.
    pub fn tags(self) -> Vec<&'a str> {
        let of_note = properties::of(self.note.into(), "tags").into_items();
        let of_note =
            of_note.into_iter().filter_map(|tag| if let Value::Tag(name) = tag { Some(name) } else { None });
        tags::in_line(self.line()).chain(of_note).collect()
    }

    /// `None` if the task has no field called `name`.
    pub(super) fn field(self, name: &str) -> Option<Value<'a>> {
        let day = |date: Option<Date>| date.map_or(Value::Null, Value::day);
        Some(match name {
            "due" => day(self.due()),
            "done" => task_marks::date(self.line(), name)
                .map_or(Value::Bool("xX".contains(self.mark())), Value::day),
            "scheduled" | "start" | "created" | "cancelled" => day(task_marks::date(self.line(), name)),
            "priority" => Value::Priority(task_marks::priority(self.line())),
            "text" => Value::text(self.text()),
            "task" => Value::text(task_marks::from_checkbox(self.line())),
            "mark" => Value::text(self.mark().to_string()),
            "line" => Value::Number(self.stored.line.to_native().into()),
            "heading" => self.note.heading_at(self.start()).map_or(Value::Null, Value::text),
            "tags" => Value::List(self.tags().into_iter().map(Value::Tag).collect()),
            _ => {
                let field = fields_in(self.line())
                    .into_iter()
                    .find(|field| properties::is_same_name(field.key, name))?;
                properties::of_bare_text(field.value, self.note.path())
            }
        })
    }

    /// Whether it has a field called `name`.
    pub fn has_field(self, name: &str) -> bool {
        self.field(name).is_some()
    }

    fn start(self) -> usize {
        self.stored.range.start.to_native() as usize
    }

    fn line(self) -> &'a str {
        &self.note.text()[self.start()..self.stored.range.end.to_native() as usize]
    }
}
