//! One note as the catalog stores it, and the [`Entry`] through which it is read.

use std::path::Path;
use std::time::SystemTime;

use jiff::civil::DateTime;
use rkyv::rancor::Failure;
use rkyv::string::ArchivedString;
use rkyv::tuple::ArchivedTuple5;

use super::listing::{FileRole, ListedFile};
use super::pdf_texts;
use crate::attachments::canvas;
use crate::cache::Cache;
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::markdown::document::Document;
use crate::markdown::document::property_values::ArchivedProperty;
use crate::markdown::document::tasks::ArchivedTask;
use crate::markdown::indexed_part;
use crate::markdown::lessons::Lesson;
use crate::markdown::lessons::parse_lessons;
use crate::markdown::parse::frontmatter::Frontmatter;
use crate::markdown::parse::links::{Link, LinkStyle};
use crate::markdown::parse::outline::Syntax;
use crate::markdown::parse::status_words::retiring_word;
use crate::platform::files::Stamp;
use crate::text::lines;
use crate::vault::{Note, has_extension, holds_lessons};

/// Everything that a shard stores of a note except its text.
#[derive(Default, rkyv::Archive, rkyv::Serialize)]
pub struct NoteRecord {
    pub path: String,
    stamp: Stamp,
    /// False if the note was read so soon after a change that a second change could have the same stamp.
    is_settled: bool,
    is_readable: bool,
    /// Whether `document` leaves out the end of a very dense note.
    is_partly_parsed: bool,
    document: Document,
}

/// A link, borrowed from the catalog or from a [`Document`].
#[derive(Clone, Copy)]
pub struct LinkRef<'a> {
    /// The file that the link names; empty for a link within the same note.
    pub target: &'a str,
    /// The heading or block; may be empty.
    pub anchor: &'a str,
    /// The link's line, from 1.
    pub line: usize,
    /// The link's byte offset in the note's text.
    pub offset: usize,
    /// Whether the link is a Markdown link, not a wikilink.
    pub is_markdown: bool,
    /// Whether the link embeds its target.
    pub is_embed: bool,
}

impl<'a> From<&'a Link> for LinkRef<'a> {
    fn from(link: &'a Link) -> Self {
        let Link { target, anchor, .. } = link;
        Self {
            target,
            anchor,
            line: link.line,
            offset: link.span.start,
            is_markdown: link.style != LinkStyle::Wiki,
            is_embed: link.is_embed,
        }
    }
}

impl NoteRecord {
    /// Reads and parses a note, a canvas or a PDF, and returns its record and its text as Markdown. This never fails:
    /// a file that cannot be read gets an empty text and a record that states the problem.
    pub fn read(cache: &Cache, root: &Path, file: &ListedFile) -> (Self, String) {
        let now = SystemTime::now();
        let path = file.path.clone();
        let absolute = root.join(&path);
        if has_extension(&path, "pdf") {
            let (record, text) =
                Self::from_text(&path, pdf_texts::text_of(cache, &absolute, &Deadline::none()));
            let record = Self { path, stamp: file.stamp, is_settled: file.stamp.is_settled(now), ..record };
            return (record, text);
        }
        let (note, metadata) = match Note::read_file(&absolute) {
            Ok(read) => read,
            Err(error) => {
                let cause = Error::io("search it", &error).cause;
                let record =
                    Self { path, stamp: file.stamp, ..Self::unreadable(cause.trim_end_matches('.')) };
                return (record, String::new());
            }
        };
        let markdown = if has_extension(&path, "canvas") {
            canvas::as_markdown(&note.text())
        } else {
            Ok(note.text().into_owned())
        };
        let (mut record, text) = Self::from_text(&path, markdown);
        if note.utf8().is_none() {
            record.add_problem(1, "Not UTF-8, so it can be read but not edited");
        }
        let stamp = Stamp::from_metadata(&metadata);
        (Self { path, stamp, is_settled: stamp.is_settled(now), ..record }, text)
    }

    /// Parses `text`, the text of the note at `path`, and returns the record and the text. The caller fills in the
    /// record's path and stamp. If `text` is an error or the parser panics, the record is marked unreadable and the
    /// text is empty.
    fn from_text(path: &str, text: Result<String>) -> (Self, String) {
        let text = match text {
            Ok(text) => text,
            Err(error) => return (Self::unreadable(error.cause.trim_end_matches('.')), String::new()),
        };
        match std::panic::catch_unwind(|| Self::parse(path, &text)) {
            Ok(record) => (record, text),
            Err(_) => (Self::unreadable("Not searched: it could not be parsed"), String::new()),
        }
    }

    /// Parses `text`. If it has too many lines, links and table cells, only its start is parsed, and the record gets a
    /// problem that says so.
    fn parse(path: &str, text: &str) -> Self {
        let parsed_length = indexed_part(text).len();
        let mut document = Document::parse(&text[..parsed_length]);
        if holds_lessons(path) {
            document.add_lessons(&text[..parsed_length]);
        }
        let is_partly_parsed = parsed_length < text.len();
        let mut record = Self { is_readable: true, is_partly_parsed, document, ..Self::default() };
        if is_partly_parsed {
            let line = lines::number_at(&text[..parsed_length], parsed_length);
            let cause = "Over the limit of 250,000 lines, links and cells, so from here on only literal search finds it";
            record.add_problem(line, cause);
        }
        record
    }

    /// An empty record whose only content is the problem `cause`.
    fn unreadable(cause: &str) -> Self {
        let mut record = Self::default();
        record.add_problem(1, cause);
        record
    }

    fn add_problem(&mut self, line: usize, cause: &str) {
        self.document.metadata.problems.push((line, cause.to_owned()));
    }
}

/// A note in the catalog, borrowed from its shard.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub(super) record: &'a ArchivedNoteRecord,
    pub(super) text: &'a ArchivedString,
}

impl<'a> Entry<'a> {
    /// The note's path, relative to the vault's root.
    pub fn path(self) -> &'a str {
        &self.record.path
    }

    /// The note's whole text, decoded.
    pub fn text(self) -> &'a str {
        self.text
    }

    /// A copy of the note's whole parse. The other methods give the commonest parts without copying.
    pub fn document(self) -> Document {
        rkyv::deserialize::<_, Failure>(&self.record.document).unwrap_or_default()
    }

    /// A parse with the properties, headings and tasks of the whole note. The catalog has only the start of a
    /// very dense note, so such a note is parsed again here, without its links and passages.
    pub fn full_document(self) -> Document {
        if !self.is_partly_parsed() {
            return self.document();
        }
        Document::without_links_or_passages(self.text(), Syntax::parse(self.text()))
    }

    /// The note's lessons. Empty unless it is a project's lessons note.
    pub fn lessons(self) -> Vec<Lesson> {
        if !holds_lessons(self.path()) {
            return Vec::new();
        }
        if self.is_partly_parsed() {
            return parse_lessons(self.text());
        }
        rkyv::deserialize::<_, Failure>(&self.record.document.lessons).unwrap_or_default()
    }

    /// Whether the note is so dense that only its start was parsed.
    pub fn is_partly_parsed(self) -> bool {
        self.record.is_partly_parsed
    }

    /// False if the file is too large or could not be opened or parsed, so that the catalog has no text for it.
    pub fn is_readable(self) -> bool {
        self.record.is_readable
    }

    /// Whether the note has frontmatter that parses.
    pub fn has_frontmatter(self) -> bool {
        self.record.document.has_frontmatter
    }

    /// The text of the note's frontmatter, if it has frontmatter that does not parse.
    pub fn invalid_frontmatter(self) -> Option<&'a str> {
        if self.has_frontmatter() { None } else { Frontmatter::invalid_text(self.text()) }
    }

    /// A number that is unique among the entries of one snapshot, and cheaper to compare than the path.
    pub fn identity(self) -> usize {
        std::ptr::from_ref(self.record).addr()
    }

    /// The properties in the note's frontmatter.
    pub fn properties(self) -> &'a [ArchivedProperty] {
        &self.record.document.properties
    }

    /// The `key:: value` fields in the note's body.
    pub fn fields(self) -> &'a [ArchivedProperty] {
        &self.record.document.fields
    }

    /// The note's checkbox lines, in order.
    pub fn tasks(self) -> &'a [ArchivedTask] {
        &self.record.document.tasks
    }

    /// The text of the last heading that starts at or before the byte `offset`.
    pub fn heading_at(self, offset: usize) -> Option<&'a str> {
        let headings = &self.record.document.headings;
        let preceding = headings.partition_point(|heading| heading.start.to_native() as usize <= offset);
        Some(&headings[..preceding].last()?.text)
    }

    /// The file's length in bytes.
    pub fn size(self) -> u64 {
        self.record.stamp.size.into()
    }

    /// The note's `id` property, or an empty string.
    pub fn id(self) -> &'a str {
        &self.record.document.metadata.id
    }

    /// The folded values of the note's `type` property.
    pub fn kinds(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.kinds.iter().map(|kind| kind.as_str())
    }

    /// The folded values of the note's `status` property.
    pub fn statuses(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.statuses.iter().map(|status| status.as_str())
    }

    /// The word with which the note declares itself retired, if it does. [`Successions`](super::Successions) also
    /// knows whether another note retires it.
    pub(super) fn retired_as(self) -> Option<&'static str> {
        retiring_word(self.record.document.metadata.note_status.word.as_ref()?)
    }

    /// The name of the note that this note gives as its successor.
    pub(super) fn successor(self) -> Option<&'a str> {
        self.record.document.metadata.note_status.successor.as_deref()
    }

    /// The names of the notes that this note claims to replace.
    pub(super) fn supersedes(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.note_status.supersedes.iter().map(|name| name.as_str())
    }

    /// The note's folded tags.
    pub fn tags(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.tags.iter().map(|tag| tag.as_str())
    }

    /// The note's folded tags that stand outside every lesson.
    pub fn shared_tags(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.shared_tags.iter().map(|tag| tag.as_str())
    }

    /// The note's aliases.
    pub fn aliases(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.aliases.iter().map(|alias| alias.as_str())
    }

    /// The latest date in the note's properties, to the minute.
    pub fn latest_date(self) -> Option<DateTime> {
        let ArchivedTuple5(year, month, day, hour, minute) =
            self.record.document.metadata.latest_date.as_ref()?;
        DateTime::new((*year).into(), *month, *day, *hour, *minute, 0, 0).ok()
    }

    /// The file's modification time, in seconds since 1970.
    pub fn modified(self) -> i64 {
        self.record.stamp.modified.to_native() / 1_000_000_000
    }

    /// The problems that were found in reading and parsing the note, each as its line and its message.
    pub fn problems(self) -> impl Iterator<Item = (u32, &'a str)> {
        self.record.document.metadata.problems.iter().map(|problem| (problem.0.into(), problem.1.as_str()))
    }

    /// The target of each link in the note, including the links in comments.
    pub fn link_targets(self) -> impl Iterator<Item = &'a str> {
        self.record.document.links.iter().map(|link| link.target.as_str())
    }

    /// The links that are visible to a reader of the note, in order.
    pub fn links(self) -> impl Iterator<Item = LinkRef<'a>> {
        let number = |stored: rkyv::rend::u32_le| stored.to_native() as usize;
        self.record.document.links.iter().filter(|link| !link.is_hidden).map(move |link| LinkRef {
            target: &link.target,
            anchor: &link.anchor,
            line: number(link.line),
            offset: number(link.span.start),
            is_markdown: link.style != LinkStyle::Wiki,
            is_embed: link.is_embed,
        })
    }

    /// Whether the note has a heading or a block whose `anchor_hash` is `hash`.
    pub fn has_anchor(self, hash: u64) -> bool {
        self.record.document.anchors.binary_search_by_key(&hash, |anchor| anchor.to_native()).is_ok()
    }

    /// The note's file, as it was listed when this record was made.
    pub(super) fn as_listed(self) -> ListedFile {
        ListedFile { path: self.path().to_owned(), stamp: self.stamp(), role: FileRole::Note }
    }

    pub(super) fn stamp(self) -> Stamp {
        let stamp = &self.record.stamp;
        Stamp {
            size: stamp.size.into(),
            modified: stamp.modified.into(),
            changed: stamp.changed.into(),
            inode: stamp.inode.into(),
        }
    }

    /// Whether this record still describes the file, which has `stamp` now. If the record was made just after a change,
    /// a second change could have kept the stamp, so the file is read and its text compared.
    pub(super) fn is_current(self, root: &Path, stamp: Stamp) -> bool {
        if self.record.stamp != stamp {
            return false;
        }
        if self.record.is_settled {
            return true;
        }
        match Note::read_file(&root.join(self.path())) {
            Ok((note, _)) => self.is_readable() && note.text() == self.text(),
            Err(_) => !self.is_readable(),
        }
    }
}
