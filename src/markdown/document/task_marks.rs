//! What a task's line says of it, in the marks of the Tasks plugin or in Dataview's fields.

use jiff::civil::Date;

use super::property_values::fields_in;

/// The least important first.
pub const PRIORITIES: [&str; 6] = ["lowest", "low", "normal", "medium", "high", "highest"];
const PRIORITY_MARKS: [(char, usize); 5] = [('⏬', 0), ('🔽', 1), ('🔼', 3), ('⏫', 4), ('🔺', 5)];
/// The rank of a task that has no priority.
pub const NORMAL: usize = 2;

/// Each date that a task can have, and what stands before it. Kanban boards and todo.txt have due dates too.
pub const DATES: [(&str, &[&str]); 6] = [
    ("due", &["📅", "📆", "🗓", "due:", "Due:", "@due(", "@{", " due "]),
    ("scheduled", &["⏳", "⌛", "scheduled::"]),
    ("start", &["🛫", "start::"]),
    ("done", &["✅", "completion::", "done::"]),
    ("created", &["➕", "created::"]),
    ("cancelled", &["❌", "cancelled::"]),
];

/// The one of the [`DATES`] called `name`, if `line` gives it.
pub fn date(line: &str, name: &str) -> Option<Date> {
    let (_, marks) = DATES.iter().find(|(own, _)| *own == name)?;
    // Most tasks have no date, and so need not be searched for each mark.
    line.find(|c: char| c.is_ascii_digit())?;
    let mut places = marks.iter().flat_map(|mark| line.match_indices(mark));
    places.find_map(|(at, mark)| {
        let after = line[at + mark.len()..].trim_start_matches([':', ' ', '[', '\u{fe0f}', '\u{a0}']);
        Date::strptime("%Y-%m-%d", after.get(..10)?).ok()
    })
}

/// The place of its priority among the [`PRIORITIES`].
pub fn priority(line: &str) -> usize {
    let by_mark = PRIORITY_MARKS.iter().find(|(mark, _)| line.contains(*mark)).map(|(_, rank)| *rank);
    let by_field = || priority_named(fields_in(line).iter().find(|field| field.key == "priority")?.value);
    by_mark.or_else(by_field).unwrap_or(NORMAL)
}

/// The rank of the priority called `name`.
pub fn priority_named(name: &str) -> Option<usize> {
    let rank = PRIORITIES.iter().position(|own| own.eq_ignore_ascii_case(name));
    rank.or((name == "none").then_some(NORMAL))
}

/// `line` from its checkbox on.
pub fn from_checkbox(line: &str) -> &str {
    &line[line.find('[').unwrap_or(0)..]
}

/// What follows its checkbox.
pub fn text(line: &str) -> &str {
    line.split_once("] ").map_or("", |(_, text)| text.trim_start())
}
