//! The `Memory` type, and the loading of lessons as memories. Notes are read from their files, so the cost does not
//! depend on the rest of the vault, and no index is needed.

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

/// A lesson or a decision that can be recalled.
pub struct Memory {
    /// Whether this is a lesson or a decision.
    pub kind: MemoryKind,
    /// The path of the memory's note.
    pub path: NotePath,
    /// The whole text of that note.
    pub note_text: Rc<str>,
    /// The memory's subject, in one line.
    pub title: String,
    /// The range of `note_text` that is shown below the title.
    pub excerpt: Range<usize>,
    /// The excerpt with its secrets masked. Set only for an offered memory that contains secrets.
    pub masked_excerpt: Option<String>,
    /// The title and the whole content, to compare with a cue.
    pub(super) searchable_text: String,
    pub(super) is_retired: bool,
}

/// The form in which a memory is stored.
pub enum MemoryKind {
    /// A lesson in a lessons note.
    Lesson(Lesson),
    /// A decision note, or an entry in a decision log. `pending_status` is set if it is not in force yet.
    Decision { pending_status: Option<String> },
    /// A note whose type says that it is one lesson.
    LessonNote,
}

impl Memory {
    /// A hash of the memory's content. It identifies the memory, and changes when the memory is corrected.
    pub fn hash(&self) -> u64 {
        match &self.kind {
            MemoryKind::Lesson(lesson) => lesson.hash(&self.note_text),
            _ => xxh3_64(self.searchable_text.as_bytes()),
        }
    }

    /// The excerpt to show below the title, in its masked form if it has one.
    pub fn shown_text(&self) -> &str {
        self.masked_excerpt.as_deref().unwrap_or(&self.note_text[self.excerpt.clone()])
    }

    /// Masks the secrets in the title, and sets `masked_excerpt` if the memory contains any that `mode` withholds.
    pub(super) fn mask_secrets(&mut self, mode: SecretsMode) {
        self.title = mode.mask_outgoing(&self.title);
        // The search includes a lesson's heading, so that a secret there also marks the memory as masked.
        let start = self.lesson().map_or(self.excerpt.start, |lesson| lesson.range.start);
        let text = &self.note_text[start..self.excerpt.end];
        let found_secrets = mode.secrets_to_mask(text);
        if !found_secrets.is_empty() {
            let excerpt_in_text = self.excerpt.start - start..text.len();
            self.masked_excerpt = Some(secrets::mask_part(text, excerpt_in_text, &found_secrets));
        }
    }

    /// The first line of the excerpt's `**Context:**` field, or the empty string.
    pub(super) fn lesson_context(&self) -> &str {
        context_in(&self.note_text[self.excerpt.clone()])
    }

    pub(super) fn lesson(&self) -> Option<&Lesson> {
        if let MemoryKind::Lesson(lesson) = &self.kind { Some(lesson) } else { None }
    }

    /// A sort key that puts the latest date first, and within one date, the latest position in the note.
    fn newest_first_key(&self) -> Reverse<(Option<Date>, usize)> {
        Reverse((self.lesson().and_then(Lesson::date), self.excerpt.start))
    }
}

/// The paths of the searchable notes of `projects`, sorted and without duplicates.
pub(super) fn project_notes(view: &View, projects: &[Project]) -> Result<Vec<NotePath>> {
    let mut notes = Vec::new();
    for project in projects {
        notes.extend(view.notes_on_disk(&project.folder)?);
        // The listing omits a lessons note that is a symbolic link, so that note is added by name.
        notes.extend(view.section(project, Section::Lessons).ok().filter(NotePath::is_file));
    }
    notes.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    notes.dedup_by(|a, b| a.as_str() == b.as_str());
    Ok(notes)
}

/// The lessons in `notes` as memories, newest first, including retired ones. Unreadable notes are skipped.
pub(super) fn load_lessons(view: &View, notes: &[NotePath]) -> Vec<Memory> {
    let mut memories = Vec::new();
    for path in notes.iter().filter(|path| holds_lessons(path.as_str())) {
        let Some(note) = view.read(path).ok_or_log("a note of lessons was skipped").flatten() else {
            continue;
        };
        let note_text = Rc::<str>::from(note.text());
        let indexed_text = indexed_part(&note_text);
        let Syntax { frontmatter, outline } = Syntax::parse(indexed_text);
        let is_note_retired = NoteStatus::parse(indexed_text, &frontmatter, &outline).is_retired();
        for lesson in lessons_in(indexed_text, &outline) {
            let heading_end = lines::starting_at(&note_text, lesson.range.start).end;
            memories.push(Memory {
                path: path.clone(),
                title: lesson.title().to_owned(),
                excerpt: heading_end.min(lesson.range.end)..lesson.range.end,
                masked_excerpt: None,
                searchable_text: lesson.substance(&note_text),
                is_retired: is_note_retired || !lesson.is_current(),
                note_text: Rc::clone(&note_text),
                kind: MemoryKind::Lesson(lesson),
            });
        }
    }
    memories.sort_by_cached_key(Memory::newest_first_key);
    memories
}
