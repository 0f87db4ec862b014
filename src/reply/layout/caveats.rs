//! The words for what speaks against relying on a lesson or a note.

use crate::git::CodeChange;
use crate::markdown::parse::status_words::Retirement;
use crate::search::AnnotatedLesson;
use crate::text::lines;

const MAX_FILES_NAMED: usize = 3;

/// A few words to stand beside a lesson, unless nothing speaks against it.
pub fn of_lesson(judged: &AnnotatedLesson) -> Option<String> {
    match &judged.retired {
        Some(own) => Some(retired(own, "\"")),
        None => of_code(&judged.code),
    }
}

/// What has become of the files that a lesson cites, unless nothing has.
pub fn of_code(changes: &[(String, CodeChange)]) -> Option<String> {
    let mut remarks = Vec::new();
    for (path, change) in changes.iter().take(MAX_FILES_NAMED) {
        remarks.push(match change {
            CodeChange::Edited => format!("{path} changed since"),
            CodeChange::Renamed { to, is_edited: false } => format!("{path} renamed to {to}"),
            CodeChange::Renamed { to, is_edited: true } => {
                format!("{path} renamed to {to} and changed since")
            }
            CodeChange::Gone => format!("{path} gone"),
        });
    }
    if changes.len() > MAX_FILES_NAMED {
        remarks.push(format!("and {} more", changes.len() - MAX_FILES_NAMED));
    }
    (!remarks.is_empty()).then(|| lines::shorten(&lines::one_line(&remarks.join(", ")), 500))
}

/// The same for a note.
pub fn of_note(own: &Retirement) -> String {
    retired(own, "")
}

/// A line to stand above what is shown of a retired note.
pub fn notice(own: &Retirement) -> String {
    format!("[This note is {}.]", of_note(own))
}

fn retired(Retirement { word, successor, latest, .. }: &Retirement, quote: &str) -> String {
    let named = |name: &String| format!("{quote}{}{quote}", lines::shorten(&lines::one_line(name), 200));
    let mut words = word.clone();
    if let Some(successor) = successor {
        words += &format!(" by {}", named(successor));
    }
    if let Some(latest) = latest {
        words += &format!(", and now by {}", named(latest));
    }
    words
}
