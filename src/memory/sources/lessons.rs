//! Reads the lessons of a project's lessons notes.

use std::cmp::Reverse;
use std::slice;

use super::memory::{Memory, MemoryEntry, MemoryKind, NoteEntries};
use crate::logging::LogError;
use crate::markdown::document::note_status::NoteStatus;
use crate::markdown::indexed_part;
use crate::markdown::lessons::{Lesson, lessons_in};
use crate::markdown::parse::outline::Syntax;
use crate::text::lines;
use crate::vault::{NotePath, derived, holds_lessons};
use crate::workspace::View;

/// The lessons in the lessons notes among `notes`, with the retired ones. The newest comes first: by date, and then by
/// position in the note. Unreadable notes are skipped.
pub fn lessons_among(view: &View, notes: &[NotePath]) -> Vec<Memory> {
    let mut memories = Vec::new();
    for path in notes.iter().filter(|path| holds_lessons(path.as_str())) {
        let version = derived::version_of(slice::from_ref(path));
        if let Some(parsed) = view.cached(("lessons", path.as_str()), version, || parse_note(view, path)) {
            memories.extend(parsed.into_memories(path));
        }
    }
    memories
        .sort_by_cached_key(|memory| Reverse((memory.lesson().and_then(Lesson::date), memory.excerpt.start)));
    memories
}

/// The lessons of the note at `path`, or `None` if it is missing or cannot be read.
fn parse_note(view: &View, path: &NotePath) -> Option<NoteEntries> {
    let note = view.read(path).ok_or_log("a note of lessons was skipped")??;
    let text = note.text();
    let indexed_text = indexed_part(&text);
    let Syntax { frontmatter, outline } = Syntax::parse(indexed_text);
    let is_note_retired = NoteStatus::parse(indexed_text, &frontmatter, &outline).is_retired();
    let mut entries = Vec::new();
    for lesson in lessons_in(indexed_text, &outline) {
        let heading_end = lines::starting_at(&text, lesson.range.start).end;
        entries.push(MemoryEntry {
            title: lesson.title().to_owned(),
            range: lesson.range.clone(),
            excerpt: heading_end.min(lesson.range.end)..lesson.range.end,
            is_retired: is_note_retired || !lesson.is_current(),
            kind: MemoryKind::Lesson(Box::new(lesson)),
        });
    }
    Some(NoteEntries::new(path, &text, entries))
}
