//! The words for what speaks against relying on a lesson or a note.

use crate::markdown::status::Retired;
use crate::search::JudgedLesson;
use crate::text::lines;

/// A few words to stand beside a lesson, unless nothing speaks against it.
pub fn of_lesson(judged: &JudgedLesson) -> Option<String> {
    judged.retired.as_ref().map(|own| retired(own, "\""))
}

/// The same for a note.
pub fn of_note(own: &Retired) -> String {
    retired(own, "")
}

/// A line to stand above what is shown of a retired note.
pub fn notice(own: &Retired) -> String {
    format!("[This note is {}.]", of_note(own))
}

fn retired(Retired { word, successor, latest, .. }: &Retired, quote: &str) -> String {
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
