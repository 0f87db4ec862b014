//! Reads the lessons of a project's lessons notes.

use std::cmp::Reverse;
use std::slice;

use xxhash_rust::xxh3::xxh3_64;

use super::memory::{Memory, MemoryEntry, MemoryKind, NoteEntries};
use crate::logging::LogError;
use crate::markdown::document::note_status::NoteStatus;
use crate::markdown::indexed_part;
use crate::markdown::lessons::{Lesson, lessons_in};
use crate::markdown::parse::outline::Syntax;
use crate::vault::{NotePath, derived, holds_lessons};
use crate::workspace::View;

/// The lessons in the lessons notes among `notes`, with the retired ones. The newest comes first: by date, and then by
/// position in the note. Unreadable notes are skipped.
pub fn lessons_among(view: &View, notes: &[NotePath]) -> Vec<Memory> {
    let mut memories = Vec::new();
    for path in notes.iter().filter(|path| holds_lessons(path.as_str())) {
        memories.extend(cached_lessons(view, path, "lessons", |_| true));
    }
    sort_newest_first(&mut memories);
    memories
}

/// The current rules in the lessons note at `path`, newest first. They are cached apart from the other lessons, since
/// they are read before every command.
pub fn rules_in(view: &View, path: &NotePath) -> Vec<Memory> {
    let mut rules = cached_lessons(view, path, "rules", is_current_rule);
    sort_newest_first(&mut rules);
    rules
}

fn sort_newest_first(lessons: &mut [Memory]) {
    lessons
        .sort_by_cached_key(|memory| Reverse((memory.lesson().and_then(Lesson::date), memory.excerpt.start)));
}

/// The lessons of the note at `path` that `is_wanted`, which are cached under `name`.
fn cached_lessons(
    view: &View,
    path: &NotePath,
    name: &str,
    is_wanted: fn(&MemoryEntry) -> bool,
) -> Vec<Memory> {
    let version = derived::version_of(slice::from_ref(path));
    let parsed = view.cached((name, path.as_str()), version, || parse_note(view, path, is_wanted));
    parsed.map(|parsed| parsed.into_memories(path).collect()).unwrap_or_default()
}

/// Parses the lessons of the note at `path` that `is_wanted`. `None` if the note is missing or cannot be read.
fn parse_note(view: &View, path: &NotePath, is_wanted: fn(&MemoryEntry) -> bool) -> Option<NoteEntries> {
    let note = view.read(path).ok_or_log("a note of lessons was skipped")??;
    let text = note.text();
    let mut entries = parse_entries(&text);
    entries.retain(is_wanted);
    Some(NoteEntries::new(path, &text, entries))
}

/// The rules that would be in force if `text` were a project's lessons note.
pub fn rules_in_text(text: &str) -> Vec<MemoryEntry> {
    parse_entries(text).into_iter().filter(is_current_rule).collect()
}

fn is_current_rule(entry: &MemoryEntry) -> bool {
    !entry.is_retired && entry.rule().is_some()
}

/// Parses the lessons in the note `text`.
fn parse_entries(text: &str) -> Vec<MemoryEntry> {
    let indexed_text = indexed_part(text);
    let Syntax { frontmatter, outline } = Syntax::parse(indexed_text);
    let is_note_retired = NoteStatus::parse(indexed_text, &frontmatter, &outline).is_retired();
    let mut entries = Vec::new();
    for lesson in lessons_in(indexed_text, &outline) {
        entries.push(MemoryEntry {
            title: lesson.title.clone(),
            content_hash: xxh3_64(lesson.substance(text).as_bytes()),
            range: lesson.range.clone(),
            excerpt: lesson.body(),
            is_retired: is_note_retired || !lesson.is_current(),
            kind: MemoryKind::Lesson(Box::new(lesson)),
        });
    }
    entries
}
