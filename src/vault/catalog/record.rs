//! One note as the catalog stores it.

use std::path::Path;
use std::time::SystemTime;

use jiff::civil::DateTime;
use rkyv::rancor::Failure;
use rkyv::string::ArchivedString;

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
use crate::markdown::parse::links::{Link, LinkStyle};
use crate::markdown::parse::outline::Syntax;
use crate::markdown::parse::status_words::retiring_word;
use crate::platform::files::Stamp;
use crate::text::lines;
use crate::vault::{Note, has_extension, holds_lessons};

/// All that is stored of a note but its text.
#[derive(Default, rkyv::Archive, rkyv::Serialize)]
pub struct NoteRecord {
    pub path: String,
    stamp: Stamp,
    /// False if it was read so soon after a change that a second one could have the same stamp.
    is_settled: bool,
    is_readable: bool,
    /// Whether `document` leaves out the end of a very dense note.
    is_partly_parsed: bool,
    document: Document,
}

/// A link, borrowed from the catalog or from a [`Document`].
#[derive(Clone, Copy)]
pub struct LinkRef<'a> {
    /// The file that it names; empty for the note itself.
    pub target: &'a str,
    /// The heading or block; may be empty.
    pub anchor: &'a str,
    /// Its line, from 1.
    pub line: usize,
    /// Where it stands in the text.
    pub offset: usize,
    /// Whether it is a Markdown link, not a wikilink.
    pub is_markdown: bool,
    /// Whether it shows what it leads to.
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
    /// Reads and parses a note, and returns its text too. Whatever is wrong with it costs this record only.
    pub fn read(cache: &Cache, root: &Path, file: &ListedFile) -> (Self, String) {
        let now = SystemTime::now();
        let path = file.path.clone();
        if has_extension(&path, "pdf") {
            let (record, text) =
                Self::of_text(pdf_texts::text_of(cache, &root.join(&path), &Deadline::none()));
            return (
                Self { path, stamp: file.stamp, is_settled: file.stamp.is_settled(now), ..record },
                text,
            );
        }
        let (note, metadata) = match Note::read_file(&root.join(&path)) {
            Ok(read) => read,
            Err(error) => {
                let cause = Error::io("search it", &error).cause;
                let record = Self { path, stamp: file.stamp, ..Self::unread(cause.trim_end_matches('.')) };
                return (record, String::new());
            }
        };
        let text = match has_extension(&path, "canvas") {
            true => canvas::as_markdown(&note.text()),
            false => Ok(note.text().into_owned()),
        };
        let stamp = Stamp::of(&metadata);
        let (mut record, text) = Self::of_text(text);

        if note.utf8().is_none() {
            record.add_problem(1, "Not UTF-8, so it can be read but not edited");
        }
        (Self { path, stamp, is_settled: stamp.is_settled(now), ..record }, text)
    }

    /// The record of `text`, or of a file that has none for this reason.
    fn of_text(text: Result<String>) -> (Self, String) {
        match text {
            Ok(text) if let Ok(record) = std::panic::catch_unwind(|| Self::parse(&text)) => (record, text),
            Ok(_) => (Self::unread("Not searched: it could not be parsed"), String::new()),
            Err(error) => (Self::unread(error.cause.trim_end_matches('.')), String::new()),
        }
    }

    fn parse(text: &str) -> Self {
        let parsed = indexed_part(text).len();
        let document = Document::parse(&text[..parsed]);
        let is_partly_parsed = parsed < text.len();
        let mut record = Self { is_readable: true, is_partly_parsed, document, ..Self::default() };
        if is_partly_parsed {
            record.add_problem(
                lines::number_at(&text[..parsed], parsed),
                "Over the limit of 250,000 lines, links and cells, so from here on only literal search finds it",
            );
        }
        record
    }

    fn unread(cause: &str) -> Self {
        let mut record = Self::default();
        record.add_problem(1, cause);
        record
    }

    fn add_problem(&mut self, line: usize, cause: &str) {
        self.document.metadata.problems.push((line, cause.to_owned()));
    }
}

/// A note in the catalog.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub(super) record: &'a ArchivedNoteRecord,
    pub(super) text: &'a ArchivedString,
}

impl<'a> Entry<'a> {
    /// From the vault's root.
    pub fn path(self) -> &'a str {
        &self.record.path
    }

    /// Its whole text, decoded.
    pub fn text(self) -> &'a str {
        self.text
    }

    /// A copy of all that was parsed from it. The methods below give its commonest parts without copying.
    pub fn document(self) -> Document {
        rkyv::deserialize::<_, Failure>(&self.record.document).unwrap_or_default()
    }

    /// Its properties, headings, tasks and lessons to its very end. The catalog has only the start of a very
    /// dense note, so such a note is parsed now.
    pub fn document_to_the_end(self) -> Document {
        if !self.is_partly_parsed() {
            return self.document();
        }
        Document::without_links_or_passages(self.text(), Syntax::of(self.text()))
    }

    /// Its lessons; none unless it is a project's note of lessons.
    pub fn lessons(self) -> Vec<Lesson> {
        if !holds_lessons(self.path()) {
            return Vec::new();
        }
        if self.is_partly_parsed() {
            return self.document_to_the_end().lessons;
        }
        rkyv::deserialize::<_, Failure>(&self.record.document.lessons).unwrap_or_default()
    }

    /// Whether it is so dense that only its start was parsed.
    pub fn is_partly_parsed(self) -> bool {
        self.record.is_partly_parsed
    }

    /// False if it is too large or could not be opened, and has no text here.
    pub fn is_readable(self) -> bool {
        self.record.is_readable
    }

    /// Whether it has frontmatter that parses.
    pub fn has_frontmatter(self) -> bool {
        self.record.document.has_frontmatter
    }

    /// Tells it from the other entries of its snapshot, more cheaply than its path does.
    pub fn identity(self) -> usize {
        std::ptr::from_ref(self.record).addr()
    }

    /// The properties of its frontmatter.
    pub fn properties(self) -> &'a [ArchivedProperty] {
        &self.record.document.properties
    }

    /// The `key:: value` fields of its body.
    pub fn fields(self) -> &'a [ArchivedProperty] {
        &self.record.document.fields
    }

    /// Its checkbox lines, in order.
    pub fn tasks(self) -> &'a [ArchivedTask] {
        &self.record.document.tasks
    }

    /// The text of the heading that `offset` stands under.
    pub fn heading_at(self, offset: usize) -> Option<&'a str> {
        let headings = &self.record.document.headings;
        let above = headings.partition_point(|heading| heading.start.to_native() as usize <= offset);
        Some(&headings[..above].last()?.text)
    }

    /// Its file's length in bytes.
    pub fn size(self) -> u64 {
        self.record.stamp.size.into()
    }

    /// Its `id`, or nothing.
    pub fn id(self) -> &'a str {
        &self.record.document.metadata.id
    }

    /// The folded values of its `type`.
    pub fn kinds(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.kinds.iter().map(|kind| kind.as_str())
    }

    /// The folded values of its `status`.
    pub fn statuses(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.statuses.iter().map(|status| status.as_str())
    }

    /// The word by which it says that it no longer holds, if it does. [`Successions`](super::Successions) knows
    /// what other notes say of it.
    pub(super) fn retired_as(self) -> Option<&'static str> {
        retiring_word(self.record.document.metadata.standing.word.as_ref()?)
    }

    /// The note that it names as its successor.
    pub(super) fn successor(self) -> Option<&'a str> {
        self.record.document.metadata.standing.successor.as_deref()
    }

    /// The notes whose place it says that it has taken.
    pub(super) fn supersedes(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.standing.supersedes.iter().map(|name| name.as_str())
    }

    /// Its folded tags.
    pub fn tags(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.tags.iter().map(|tag| tag.as_str())
    }

    /// Its folded tags that stand in no lesson.
    pub fn shared_tags(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.shared_tags.iter().map(|tag| tag.as_str())
    }

    /// Its other names.
    pub fn aliases(self) -> impl Iterator<Item = &'a str> {
        self.record.document.metadata.aliases.iter().map(|alias| alias.as_str())
    }

    /// The latest date in its properties.
    pub fn dated(self) -> Option<DateTime> {
        let dated = self.record.document.metadata.dated.as_ref()?;
        DateTime::new(dated.0.into(), dated.1, dated.2, dated.3, dated.4, 0, 0).ok()
    }

    /// When its file was last written, in seconds since 1970.
    pub fn modified(self) -> i64 {
        self.record.stamp.modified.to_native() / 1_000_000_000
    }

    /// What could not be read, by line.
    pub fn problems(self) -> impl Iterator<Item = (u32, &'a str)> {
        self.record.document.metadata.problems.iter().map(|problem| (problem.0.into(), problem.1.as_str()))
    }

    /// What each of its links names, those in comments too.
    pub fn link_targets(self) -> impl Iterator<Item = &'a str> {
        self.record.document.links.iter().map(|link| link.target.as_str())
    }

    /// The links that a reader sees, in order.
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

    /// Whether it has the heading or block with this `anchor_hash`.
    pub fn has_anchor(self, hash: u64) -> bool {
        self.record.document.anchors.binary_search_by_key(&hash, |anchor| anchor.to_native()).is_ok()
    }

    /// Its file, as it was listed when this record was made.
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

    /// Whether this record is true of the file that now has `stamp`.
    pub(super) fn is_current(self, root: &Path, stamp: Stamp) -> bool {
        let has_same_text = || {
            Note::read_file(&root.join(self.path()))
                .map_or(!self.is_readable(), |(note, _)| self.is_readable() && note.text() == self.text())
        };
        self.record.stamp == stamp && (self.record.is_settled || has_same_text())
    }
}
