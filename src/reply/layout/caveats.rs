//! Renders the reasons not to rely on a lesson or a note: its retirement, or changes to the code that it cites.

use crate::git::CodeChange;
use crate::markdown::parse::status_words::Retirement;
use crate::search::AnnotatedLesson;
use crate::text::lines;

const MAX_FILES_NAMED: usize = 3;

/// A short caveat for a lesson: its retirement, or else the changes to its cited files. `None` if there is neither.
pub fn of_lesson(annotated: &AnnotatedLesson) -> Option<String> {
    match &annotated.retired {
        Some(retirement) => Some(render_retirement(retirement, "\"")),
        None => of_code_changes(&annotated.code_changes),
    }
}

/// Renders the `changes` to a lesson's cited files on one line, such as `a.py changed since, b.py gone`. `None` if
/// there are no changes.
pub fn of_code_changes(changes: &[(String, CodeChange)]) -> Option<String> {
    let mut phrases = Vec::new();
    for (path, change) in changes.iter().take(MAX_FILES_NAMED) {
        phrases.push(match change {
            CodeChange::Edited => format!("{path} changed since"),
            CodeChange::Renamed { to, is_edited: false } => format!("{path} renamed to {to}"),
            CodeChange::Renamed { to, is_edited: true } => {
                format!("{path} renamed to {to} and changed since")
            }
            CodeChange::Gone => format!("{path} gone"),
        });
    }
    if changes.len() > MAX_FILES_NAMED {
        phrases.push(format!("and {} more", changes.len() - MAX_FILES_NAMED));
    }
    if phrases.is_empty() {
        return None;
    }
    Some(lines::shorten(&lines::one_line(&phrases.join(", ")), 500))
}

/// A short caveat for a retired note, such as `superseded by b.md`.
pub fn of_retired_note(retirement: &Retirement) -> String {
    render_retirement(retirement, "")
}

/// The line that is shown above the text of a retired note.
pub fn retired_note_notice(retirement: &Retirement) -> String {
    format!("[This note is {}.]", of_retired_note(retirement))
}

/// Renders a retirement, such as `superseded by B, and now by C`, with `quote` around each successor's name.
fn render_retirement(Retirement { word, successor, latest, .. }: &Retirement, quote: &str) -> String {
    let quoted = |name: &String| format!("{quote}{}{quote}", lines::shorten(&lines::one_line(name), 200));
    let mut text = word.clone();
    if let Some(successor) = successor {
        text += &format!(" by {}", quoted(successor));
    }
    if let Some(latest) = latest {
        text += &format!(", and now by {}", quoted(latest));
    }
    text
}
