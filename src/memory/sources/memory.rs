//! A lesson or a decision in its three forms: the cached [`MemoryEntry`], the [`Memory`] that knows its note, and the
//! [`OpenMemory`] whose text has been read and masked.

use std::cell::OnceCell;
use std::ops::{Deref, Range};
use std::rc::Rc;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use crate::logging::LogError;
use crate::markdown::lessons::rule::Rule;
use crate::markdown::lessons::{Lesson, context_in};
use crate::markdown::visible_lines;
use crate::secrets;
use crate::vault::{NotePath, derived};
use crate::workspace::{Call, View};

/// The form in which a memory is stored.
#[derive(Clone, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub enum MemoryKind {
    /// A lesson in a lessons note.
    Lesson(Box<Lesson>),
    /// A decision note, or an entry in a decision log. `pending_status` is set if it is not in force yet.
    Decision { pending_status: Option<String> },
    /// A note whose type says that it is one lesson.
    LessonNote,
}

/// What parsing a note has found of one memory.
#[derive(Clone, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct MemoryEntry {
    /// Whether this is a lesson or a decision.
    pub kind: MemoryKind,
    /// The memory's subject, in one line.
    pub title: String,
    /// A hash of the memory's words, which tells that it was reworded without reading its note.
    pub content_hash: u64,
    /// The range of the note that is compared with cues.
    pub range: Range<usize>,
    /// The range of the note that is shown below the title.
    pub excerpt: Range<usize>,
    /// Whether the memory no longer holds.
    pub is_retired: bool,
}

/// The entries of one version of a note.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct NoteEntries {
    pub path: String,
    text_hash: u64,
    entries: Vec<MemoryEntry>,
}

/// The note that several memories share.
struct SourceNote {
    path: NotePath,
    text_hash: u64,
    /// The text once it has been read. `None` inside if the note has changed since it was parsed.
    text: OnceCell<Option<Arc<str>>>,
}

/// A lesson or a decision, and the note that it is in.
#[derive(Clone)]
pub struct Memory {
    entry: MemoryEntry,
    note: Rc<SourceNote>,
}

/// A memory that is ready to be shown. Its title has its secrets masked.
#[derive(Clone)]
pub struct OpenMemory {
    memory: Memory,
    /// The whole text of the memory's note, as it is stored.
    pub note_text: Arc<str>,
    /// The excerpt with its secrets masked, if the memory has any.
    pub masked_excerpt: Option<String>,
    /// A hash of the memory's content, which changes when the memory is corrected.
    pub hash: u64,
}

impl MemoryEntry {
    /// The lesson's fields, if the memory is in a lessons note.
    pub fn lesson(&self) -> Option<&Lesson> {
        if let MemoryKind::Lesson(lesson) = &self.kind { Some(lesson) } else { None }
    }

    /// What the memory stops, if it is a lesson that is marked as a rule.
    pub fn rule(&self) -> Option<&Rule> {
        self.lesson()?.rule.as_ref()
    }
}

impl NoteEntries {
    /// The `entries` that were parsed from `text`, the text of the note at `path`.
    pub fn new(path: &NotePath, text: &str, entries: Vec<MemoryEntry>) -> Self {
        Self { path: path.to_string(), text_hash: xxh3_64(text.as_bytes()), entries }
    }

    /// The entries as memories of the note at `path`.
    pub fn into_memories(self, path: &NotePath) -> impl Iterator<Item = Memory> + use<> {
        let note =
            Rc::new(SourceNote { path: path.clone(), text_hash: self.text_hash, text: OnceCell::new() });
        self.entries.into_iter().map(move |entry| Memory { entry, note: Rc::clone(&note) })
    }
}

impl Memory {
    /// The path of the memory's note.
    pub fn path(&self) -> &NotePath {
        &self.note.path
    }

    /// The memory's note and its offset there, which tell it from another memory with the same title.
    pub fn position(&self) -> (&str, usize) {
        (self.note.path.as_str(), self.range.start)
    }

    /// A hash of the memory's note and title, which stays the same when the memory is corrected. It is a stored format.
    pub fn id(&self) -> u64 {
        let title = self.lesson().map_or(&self.title, |lesson| &lesson.title);
        xxh3_64(format!("{}\n{title}", self.note.path).as_bytes())
    }

    /// The whole text of the memory's note. `None` if the note has changed since it was parsed, so that the memory's
    /// ranges no longer fit it.
    pub fn note_text(&self, view: &View) -> Option<&Arc<str>> {
        let read = || {
            let note = view.read(&self.note.path).ok_or_log("a memory's note was not read")??;
            let text = note.text();
            if xxh3_64(text.as_bytes()) == self.note.text_hash { Some(Arc::from(text)) } else { None }
        };
        self.note.text.get_or_init(read).as_ref()
    }

    /// The title and the whole content, to compare with a cue. Empty if the note has changed since it was parsed.
    pub fn searchable_text(&self, view: &View) -> String {
        let Some(text) = self.note_text(view) else { return String::new() };
        match self.lesson() {
            Some(lesson) => lesson.substance(text),
            None => format!("{}\n{}", self.title, visible_lines(&text[self.range.clone()]).join("\n")),
        }
    }

    /// The first line of the memory's `**Context:**` field, or the empty string.
    pub fn context(&self, view: &View) -> &str {
        self.note_text(view).map_or("", |text| context_in(&text[self.excerpt.clone()]))
    }

    /// Reads the memory's text, and masks the secrets that the caller's setting withholds. `None` if the note has
    /// changed since it was parsed.
    pub fn open(&self, call: &Call) -> Option<OpenMemory> {
        let view = call.view().ok()?;
        let note_text = Arc::clone(self.note_text(view)?);
        let mode = call.caller.secrets;
        // The search includes a lesson's heading, so that a secret there also marks the memory as masked.
        let start = self.lesson().map_or(self.excerpt.start, |lesson| lesson.range.start);
        let text = &note_text[start..self.excerpt.end];
        let found_secrets = mode.secrets_to_mask(text);
        let mut masked_excerpt = None;
        if !found_secrets.is_empty() {
            masked_excerpt =
                Some(secrets::mask_part(text, self.excerpt.start - start..text.len(), &found_secrets));
        }
        let hash = match self.lesson() {
            Some(lesson) => lesson.hash(&note_text),
            None => xxh3_64(self.searchable_text(view).as_bytes()),
        };
        let mut memory = self.clone();
        memory.entry.title = mode.mask_outgoing(&self.title);
        Some(OpenMemory { memory, note_text, masked_excerpt, hash })
    }
}

impl OpenMemory {
    /// The excerpt to show below the title, in its masked form if it has one.
    pub fn shown_text(&self) -> &str {
        self.masked_excerpt.as_deref().unwrap_or(&self.note_text[self.excerpt.clone()])
    }
}

impl Deref for Memory {
    type Target = MemoryEntry;

    fn deref(&self) -> &MemoryEntry {
        &self.entry
    }
}

impl Deref for OpenMemory {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

/// A number that changes with the text or the order of `memories`, under which an index of them can be cached.
pub fn version_of(memories: &[Memory]) -> u64 {
    let identities: Vec<_> =
        memories.iter().map(|memory| (memory.note.text_hash, memory.range.start)).collect();
    derived::hash_of(&identities)
}
