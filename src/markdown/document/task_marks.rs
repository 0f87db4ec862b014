//! Reads a task's dates and priority from its line, in the emoji of the Tasks plugin or in Dataview's fields.

use jiff::civil::Date;

use crate::markdown::parse::inline_fields::fields_in;

/// The names of the priorities, lowest first. A priority's rank is its index here.
pub const PRIORITIES: [&str; 6] = ["lowest", "low", "normal", "medium", "high", "highest"];
/// Each priority emoji of the Tasks plugin, with its rank.
const PRIORITY_MARKS: [(char, usize); 5] = [('⏬', 0), ('🔽', 1), ('🔼', 3), ('⏫', 4), ('🔺', 5)];
/// The rank of a task that has no priority.
pub const NORMAL_PRIORITY: usize = 2;

/// Each kind of date that a task can have, with the markers that may precede it. The due markers include those of
/// Kanban boards and todo.txt.
pub const DATE_MARKERS: [(&str, &[&str]); 6] = [
    ("due", &["📅", "📆", "🗓", "due:", "Due:", "@due(", "@{", " due "]),
    ("scheduled", &["⏳", "⌛", "scheduled::"]),
    ("start", &["🛫", "start::"]),
    ("done", &["✅", "completion::", "done::"]),
    ("created", &["➕", "created::"]),
    ("cancelled", &["❌", "cancelled::"]),
];

/// The date of the kind `name`, such as `due`, in a task's `line`. `None` if the line has no such date, or `name` is
/// not in [`DATE_MARKERS`].
pub fn date(line: &str, name: &str) -> Option<Date> {
    let (_, markers) = DATE_MARKERS.iter().find(|(kind, _)| *kind == name)?;
    // Most tasks have no date, so this check saves a search for each marker.
    if !line.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let mut occurrences = markers.iter().flat_map(|marker| line.match_indices(marker));
    occurrences.find_map(|(at, marker)| {
        let after = line[at + marker.len()..].trim_start_matches([':', ' ', '[', '\u{fe0f}', '\u{a0}']);
        Date::strptime("%Y-%m-%d", after.get(.."YYYY-MM-DD".len())?).ok()
    })
}

/// The rank in [`PRIORITIES`] of the task on `line`: from its emoji, else its `priority::` field, else normal.
pub fn priority(line: &str) -> usize {
    if let Some((_, rank)) = PRIORITY_MARKS.iter().find(|(mark, _)| line.contains(*mark)) {
        return *rank;
    }
    let field = fields_in(line).into_iter().find(|field| field.key == "priority");
    field.and_then(|field| priority_named(field.value)).unwrap_or(NORMAL_PRIORITY)
}

/// The rank in [`PRIORITIES`] of the priority called `name`. `none` counts as normal.
pub fn priority_named(name: &str) -> Option<usize> {
    if name == "none" {
        return Some(NORMAL_PRIORITY);
    }
    PRIORITIES.iter().position(|priority| priority.eq_ignore_ascii_case(name))
}

/// A task's `line` from its checkbox on, without indentation or bullet.
pub fn from_checkbox(line: &str) -> &str {
    &line[line.find('[').unwrap_or(0)..]
}

/// The text after the checkbox in a task's `line`.
pub fn text(line: &str) -> &str {
    line.split_once("] ").map_or("", |(_, text)| text.trim_start())
}
