//! The word index of one shard: its terms, and a table of each note's passages.

use rkyv::rancor::Failure;
use rkyv::util::AlignedVec;

use super::postings::{Postings, PostingsBuilder, PostingsReader};
use crate::cache::{Archive, Blob};
use crate::markdown::document::Document;
use crate::markdown::document::passages::{BOOKKEEPING, Passage};
use crate::search::words::analyzer::{self, Analyzer};
use crate::search::words::language::Language;
use crate::text::lines::LineCounter;
use crate::vault::catalog::{Entry, Shard};
use crate::vault::{folder_of, stem};

/// A note with more different words than a dictionary is a dump of ids or numbers, and each costs memory.
const MAX_NEW_WORDS: usize = 200_000;

/// Where in a note a term stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// Its passages.
    Body,
    /// Its name, aliases and title.
    Name,
    /// Its headings, folders, id, type and status.
    Labels,
}

impl Zone {
    /// What `term` is looked up by in this zone.
    pub fn key(self, term: &str) -> String {
        format!("{}{term}", self.mark())
    }

    /// What a term in this zone starts with in the postings.
    fn mark(self) -> char {
        match self {
            Self::Body => 'b',
            Self::Name => 'n',
            Self::Labels => 'l',
        }
    }
}

#[derive(rkyv::Archive, rkyv::Serialize)]
pub struct StoredSegment {
    postings: Postings,
    /// By record.
    pub notes: Vec<NoteTable>,
    /// The words that a typo may be corrected to, in order.
    pub vocabulary: Vec<String>,
    /// The terms that may be several words written together, each on a line.
    pub compounds: String,
    /// A bit for each language that a note is in.
    pub languages: u16,
}

#[derive(rkyv::Archive, rkyv::Serialize)]
pub struct NoteTable {
    pub language: u8,
    /// Words that are not stop words, in the body and in the name.
    pub words: u32,
    pub name_words: u32,
    pub passages: Vec<PassageRow>,
}

#[derive(rkyv::Archive, rkyv::Serialize)]
pub struct PassageRow {
    /// The hash of its text, which its vector is stored under.
    pub key: u64,
    pub start: u32,
    pub end: u32,
    pub line: u32,
    /// The position of its first term.
    pub position: u32,
    /// The row of its heading, or `u32::MAX`.
    pub heading: u32,
    pub words: u16,
    pub is_heading: bool,
    pub is_property: bool,
}

impl ArchivedPassageRow {
    /// Whether it is neither a heading nor a property.
    pub fn is_prose(&self) -> bool {
        !self.is_heading && !self.is_property
    }

    pub fn range(&self) -> std::ops::Range<usize> {
        self.start.to_native() as usize..self.end.to_native() as usize
    }
}

/// An open segment.
pub struct Segment {
    pub stored: Archive<StoredSegment>,
}

impl Segment {
    /// Indexes a shard, and returns the bytes that [`Self::open`] takes.
    pub fn build(shard: &Shard) -> Result<AlignedVec, Failure> {
        let mut indexer = NoteIndexer::default();
        let mut notes = Vec::with_capacity(shard.entries().len());
        let mut languages = 0;
        for (record, entry) in (0..).zip(shard.entries()) {
            let table = indexer.add_note(record, entry);
            languages |= Language(table.language).bit();
            notes.push(table);
        }
        let (vocabulary, compounds) = (indexer.analyzer.vocabulary(), indexer.analyzer.compounds());
        drop(indexer.analyzer);
        rkyv::to_bytes(&StoredSegment {
            postings: indexer.postings.finish(),
            notes,
            vocabulary,
            compounds,
            languages,
        })
    }

    /// The segment in `blob`, if that is what it holds.
    pub fn open(blob: Blob) -> Option<Self> {
        Some(Self { stored: Archive::check(blob)? })
    }

    /// The records, current or not, that have the term of this [`Zone::key`].
    pub fn list(&self, key: &str) -> PostingsReader<'_> {
        self.stored.postings.list(key)
    }
}

#[derive(Default)]
struct NoteIndexer {
    analyzer: Analyzer,
    postings: PostingsBuilder,
    /// The note that is being added, and the position of its next term.
    record: u32,
    position: u32,
    /// How many words the analyzer knew when that note began.
    known_before: usize,
}

impl NoteIndexer {
    fn add_note(&mut self, record: u32, entry: Entry) -> NoteTable {
        (self.record, self.position) = (record, 0);
        self.known_before = self.analyzer.word_count();
        let (text, document) = (entry.text(), entry.document());
        let language = analyzer::language_of(&text[document.body_start..]);
        let passages = self.add_passages(text, &document, language);

        let name = stem(entry.path());
        let mut name_words = self.add(Zone::Name, name, language);
        for alias in entry.aliases() {
            name_words += self.add(Zone::Name, alias, language);
        }
        for (index, heading) in document.headings.iter().enumerate() {
            let is_title = index == 0 && heading.level == 1 && !heading.plain.eq_ignore_ascii_case(name);
            if is_title {
                name_words += self.add(Zone::Name, &heading.plain, language);
            } else {
                self.add(Zone::Labels, &heading.plain, language);
            }
        }
        self.add(Zone::Labels, folder_of(entry.path()), language);
        for value in BOOKKEEPING.iter().flat_map(|key| document.property(key)) {
            self.add(Zone::Labels, value, language);
        }
        let words = passages.iter().map(|row| u32::from(row.words)).sum();
        NoteTable { language: language.0, words, name_words, passages }
    }

    fn add_passages(&mut self, text: &str, document: &Document, language: Language) -> Vec<PassageRow> {
        let mut numbering = LineCounter::of(text);
        let mut rows = Vec::with_capacity(document.passages.len());
        for Passage { range, is_heading, heading } in &document.passages {
            let position = self.position;
            let words = self.add(Zone::Body, &text[range.clone()], language);
            rows.push(PassageRow {
                key: xxhash_rust::xxh3::xxh3_64(text[range.clone()].as_bytes()),
                start: range.start as u32,
                end: range.end as u32,
                line: numbering.at(range.start) as u32,
                position,
                heading: heading.map_or(u32::MAX, |row| row as u32),
                words: words as u16,
                is_heading: *is_heading,
                is_property: range.start < document.body_start,
            });
        }
        rows
    }

    /// Returns how many of the words were not stop words.
    fn add(&mut self, zone: Zone, text: &str, language: Language) -> u32 {
        if zone == Zone::Body && self.analyzer.word_count() - self.known_before > MAX_NEW_WORDS {
            return 0;
        }
        let (mut words, mut key) = (0, String::new());
        self.analyzer.terms(text, language, |term, shape| {
            for text in std::iter::once(&term.text).chain(&term.accented) {
                key.clear();
                key.push(zone.mark());
                key.push_str(text);
                self.postings.add(&key, self.record, self.position);
            }
            if shape.takes_position() {
                self.position += 1;
                words += u32::from(!term.is_stop_word);
            }
        });
        words
    }
}
