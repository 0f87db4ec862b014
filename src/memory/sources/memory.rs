//! A lesson or a decision in its three forms: the cached [`MemoryEntry`], the [`Memory`] that knows its file, and the
//! [`OpenMemory`] whose text has been read and masked.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::ops::{Deref, Range};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use crate::logging::LogError;
use crate::markdown::lessons::rule::Rule;
use crate::markdown::lessons::{Lesson, content_hash_of, context_in};
use crate::markdown::visible_lines;
use crate::platform::files;
use crate::secrets;
use crate::text::lines;
use crate::vault::{NotePath, derived};
use crate::workspace::{Call, View};

/// How much of a memory outside the vault is compared with cues, so that indexing a checkout ends within a hook's time.
const MAX_SEARCHED_BYTES_OUTSIDE: usize = 12_000;
const MAX_SHOWN_PATH_CHARS: usize = 160;

/// The form in which a memory is stored.
#[derive(Clone, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub enum MemoryKind {
    /// A lesson in a file of many.
    Lesson(Box<Lesson>),
    /// A decision's own file, or an entry in a decision log. `remark` is set if it is not in force yet, or only in part.
    Decision { remark: Option<String> },
    /// A file that is one lesson.
    LessonNote,
    /// Any other file that a project names as a source, or a section of it.
    Note,
}

/// Where a memory is kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// In the user's vault.
    UserVault,
    /// In the code's checkout, which may be a stranger's.
    Repository,
    /// In the notes that Claude Code keeps by itself.
    AutoMemory,
}

/// What parsing a file has found of one memory.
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
    /// Whether the memory is a file of its own, and not an entry of a log.
    pub is_whole_file: bool,
}

/// The entries of one version of a file.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct FileEntries {
    pub path: String,
    pub text_hash: u64,
    pub imported_from: Option<ImportedFrom>,
    /// Whether the whole file no longer holds.
    pub is_retired: bool,
    pub entries: Vec<MemoryEntry>,
}

/// What an imported note is a copy of.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct ImportedFrom {
    /// The original's stable name.
    pub source: String,
    /// Whether the note has been edited since.
    pub is_edited: bool,
}

/// Where a file's text is read from.
pub(super) enum Location {
    Note(NotePath),
    /// The file's path starts at this folder.
    Outside(Rc<OutsideFolder>),
}

/// A folder outside the vault that holds memories.
pub(super) struct OutsideFolder {
    pub origin: Origin,
    pub root: PathBuf,
    /// The folder that stands for `root` in ids, so that all worktrees of a repository share them.
    pub identity: PathBuf,
}

/// The file that several memories share.
struct MemoryFile {
    location: Location,
    path: String,
    text_hash: u64,
    imported_from: Option<ImportedFrom>,
    /// The text once it has been read. `None` inside if the file has changed since it was parsed.
    text: OnceCell<Option<Arc<str>>>,
}

/// A lesson or a decision, and the file that it is in.
#[derive(Clone)]
pub struct Memory {
    entry: MemoryEntry,
    file: Rc<MemoryFile>,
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

    /// Whether the memory is a lesson, in a file of many or in one of its own.
    pub fn is_lesson(&self) -> bool {
        matches!(self.kind, MemoryKind::Lesson(_) | MemoryKind::LessonNote)
    }

    pub(super) fn is_current_rule(&self) -> bool {
        !self.is_retired && self.rule().is_some()
    }

    /// Whether this is a retired lesson that has only a title, which mutes the memories of that title outside the vault.
    pub(super) fn is_mute_marker(&self) -> bool {
        self.is_retired && self.content_hash == content_hash_of(&self.title)
    }

    /// Whether `other` has the same words, and stops the same calls.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        self.content_hash == other.content_hash
            && self.rule().map(|rule| &rule.branches) == other.rule().map(|rule| &rule.branches)
    }
}

impl FileEntries {
    /// The entries as memories of the file at `location`.
    pub fn into_memories(self, location: Location) -> impl Iterator<Item = Memory> {
        let Self { path, text_hash, imported_from, entries, .. } = self;
        let file = Rc::new(MemoryFile { location, path, text_hash, imported_from, text: OnceCell::new() });
        entries.into_iter().map(move |entry| Memory { entry, file: Rc::clone(&file) })
    }
}

impl Memory {
    /// The path of the memory's file: in the vault, in the checkout, or in the folder of the auto memory.
    pub fn path(&self) -> &str {
        &self.file.path
    }

    /// The path for a reply. One outside the vault may be a stranger's text, so it is masked and shortened.
    pub fn shown_path(&self) -> String {
        match self.origin() {
            Origin::UserVault => self.path().to_owned(),
            _ => lines::shorten(&secrets::without_secrets(self.path()), MAX_SHOWN_PATH_CHARS),
        }
    }

    /// The memory's note, if it is in the vault.
    pub fn note(&self) -> Option<&NotePath> {
        match &self.file.location {
            Location::Note(path) => Some(path),
            Location::Outside(_) => None,
        }
    }

    /// Where the memory is kept.
    pub fn origin(&self) -> Origin {
        match &self.file.location {
            Location::Note(_) => Origin::UserVault,
            Location::Outside(folder) => folder.origin,
        }
    }

    pub(super) fn imported_from(&self) -> Option<&ImportedFrom> {
        self.file.imported_from.as_ref()
    }

    /// The hash of the memory's file and its offset there, which tell it from another memory with the same title.
    pub fn position(&self) -> (u64, usize) {
        (self.file.text_hash, self.range.start)
    }

    /// A hash of the memory's file and title, which stays the same when the memory is corrected. It is a stored format.
    pub fn id(&self) -> u64 {
        let title = self.lesson().map_or(&self.title, |lesson| &lesson.title);
        let name = match &self.file.location {
            Location::Note(path) => format!("{path}\n{title}"),
            Location::Outside(folder) => format!("{}\n{}\n{title}", folder.identity.display(), self.path()),
        };
        xxh3_64(name.as_bytes())
    }

    /// The whole text of the memory's file. `None` if the file has changed since it was parsed, so that the memory's
    /// ranges no longer fit it.
    pub fn note_text(&self, view: &View) -> Option<&Arc<str>> {
        let read = || {
            let text = match &self.file.location {
                Location::Note(path) => {
                    view.read(path).ok_or_log("a memory's note was not read")??.text().into_owned()
                }
                Location::Outside(folder) => files::read_text(&folder.root.join(self.path())).ok()?,
            };
            if xxh3_64(text.as_bytes()) == self.file.text_hash { Some(Arc::from(text)) } else { None }
        };
        self.file.text.get_or_init(read).as_ref()
    }

    /// The title and the content, to compare with a cue. Empty if the file has changed since it was parsed.
    pub fn searchable_text(&self, view: &View) -> String {
        let Some(text) = self.note_text(view) else { return String::new() };
        let mut searchable = match self.lesson() {
            Some(lesson) if lesson.topic.is_empty() => lesson.substance(text),
            Some(lesson) => format!("{}\n{}", lesson.substance(text), lesson.topic),
            None => format!("{}\n{}", self.title, visible_lines(&text[self.range.clone()]).join("\n")),
        };
        if self.origin() != Origin::UserVault {
            searchable.truncate(searchable.floor_char_boundary(MAX_SEARCHED_BYTES_OUTSIDE));
        }
        searchable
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
    let identities: Vec<_> = memories.iter().map(Memory::position).collect();
    derived::hash_of(&identities)
}

/// Sorts `memories` by date, and then by their position in the file, with the last first.
pub(super) fn sort_newest_first(memories: &mut [Memory]) {
    memories
        .sort_by_cached_key(|memory| Reverse((memory.lesson().and_then(Lesson::date), memory.excerpt.start)));
}
