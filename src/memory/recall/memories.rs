//! The lessons and decisions that can be recalled. They are read from their files, so the cost does not depend on
//! the rest of the vault, and no index is needed.

use std::cmp::Reverse;
use std::ops::Range;
use std::rc::Rc;

use jiff::civil::Date;
use xxhash_rust::xxh3::xxh3_64;

use crate::config::SecretsMode;
use crate::error::Result;
use crate::logging::LogError;
use crate::markdown::document::note_status::NoteStatus;
use crate::markdown::indexed_part;
use crate::markdown::lessons::{Lesson, context_in, lessons_in};
use crate::markdown::parse::outline::Syntax;
use crate::secrets;
use crate::text::lines;
use crate::vault::{NotePath, Project, Section, holds_lessons};
use crate::workspace::View;

/// A lesson or a decision.
pub struct Memory {
    /// Which of the two.
    pub kind: MemoryKind,
    /// Its note.
    pub path: NotePath,
    /// All of that note.
    pub note: Rc<str>,
    /// What it is about, in a line.
    pub title: String,
    /// What is shown of it, below its title.
    pub gist: Range<usize>,
    /// That text with its keys masked, if it is offered and has any.
    pub masked_gist: Option<String>,
    /// All that it says, title included, to compare with a cue.
    pub(super) substance: String,
    pub(super) is_retired: bool,
}

/// What a memory is.
pub enum MemoryKind {
    /// One in a note of lessons.
    Lesson(Lesson),
    /// A note, or an entry in a log of decisions, with its status if it is not in force yet.
    Decision { pending_as: Option<String> },
    /// A note whose type says that it is one lesson.
    LessonNote,
}

impl Memory {
    /// Tells it from every other, and from itself once it has been corrected.
    pub fn hash(&self) -> u64 {
        match &self.kind {
            MemoryKind::Lesson(lesson) => lesson.hash(&self.note),
            _ => xxh3_64(self.substance.as_bytes()),
        }
    }

    /// What is shown of it below its title.
    pub fn shown_text(&self) -> &str {
        self.masked_gist.as_deref().unwrap_or(&self.note[self.gist.clone()])
    }

    pub(super) fn mask_keys(&mut self, mode: SecretsMode) {
        self.title = mode.outgoing(&self.title);
        // The line above the gist may be a heading with a key, and then the memory has not been shown as it is stored.
        let start = self.lesson().map_or(self.gist.start, |lesson| lesson.range.start);
        let text = &self.note[start..self.gist.end];
        let keys = mode.to_withhold(text);
        if !keys.is_empty() {
            self.masked_gist = Some(secrets::mask_part(text, self.gist.start - start..text.len(), &keys));
        }
    }

    /// What a lesson gives as its context.
    pub(super) fn setting(&self) -> &str {
        context_in(&self.note[self.gist.clone()])
    }

    pub(super) fn lesson(&self) -> Option<&Lesson> {
        if let MemoryKind::Lesson(lesson) = &self.kind { Some(lesson) } else { None }
    }

    fn age(&self) -> Reverse<(Option<Date>, usize)> {
        Reverse((self.lesson().and_then(Lesson::date), self.gist.start))
    }
}

/// The searchable notes of `projects`, each once.
pub(super) fn notes_of(view: &View, projects: &[Project]) -> Result<Vec<NotePath>> {
    let mut notes = Vec::new();
    for project in projects {
        notes.extend(view.notes_on_disk(&project.folder)?);
        // A note of lessons that is a link is not listed.
        notes.extend(view.section(project, Section::Lessons).ok().filter(NotePath::is_file));
    }
    notes.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    notes.dedup_by(|a, b| a.as_str() == b.as_str());
    Ok(notes)
}

/// The lessons in `notes`, newest first. A note that cannot be read has none.
pub(super) fn lessons(view: &View, notes: &[NotePath]) -> Vec<Memory> {
    let mut memories = Vec::new();
    for path in notes.iter().filter(|path| holds_lessons(path.as_str())) {
        let Some(note) = view.read(path).ok_or_log("a note of lessons was skipped").flatten() else {
            continue;
        };
        let note = Rc::<str>::from(note.text());
        let parsed = indexed_part(&note);
        let Syntax { frontmatter, outline } = Syntax::of(parsed);
        let is_note_retired = NoteStatus::of(parsed, &frontmatter, &outline).is_retired();
        for lesson in lessons_in(parsed, &outline) {
            let heading_end = lines::starting_at(&note, lesson.range.start).end;
            memories.push(Memory {
                path: path.clone(),
                title: lesson.title().to_owned(),
                gist: heading_end.min(lesson.range.end)..lesson.range.end,
                masked_gist: None,
                substance: lesson.substance(&note),
                is_retired: is_note_retired || !lesson.is_current(),
                note: Rc::clone(&note),
                kind: MemoryKind::Lesson(lesson),
            });
        }
    }
    memories.sort_by_cached_key(Memory::age);
    memories
}
