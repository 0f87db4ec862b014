//! The word index of one shard: its terms, and a table of each note's passages.

use rkyv::rancor::Failure;
use rkyv::util::AlignedVec;

use super::postings::{ListId, Postings, PostingsBuilder, PostingsReader};
use crate::cache::{Archive, Blob};
use crate::markdown::document::Document;
use crate::markdown::document::passages::{BOOKKEEPING_KEYS, Passage};
use crate::search::words::analyzer::{self, Analyzer};
use crate::search::words::language::Language;
use crate::text::lines::LineCounter;
use crate::vault::catalog::{Entry, Shard};
use crate::vault::{folder_of, stem};

/// The most new words that one note's body may add. A note with more distinct words than a dictionary is a dump of ids
/// or numbers, and each word costs memory.
const MAX_NEW_WORDS: usize = 200_000;

/// The field of a note in which a term occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// The note's passages.
    Body,
    /// The note's name, aliases and title.
    Name,
    /// The note's headings, folders, id, type and status.
    Labels,
}

impl Zone {
    pub const ALL: [Self; 3] = [Self::Body, Self::Name, Self::Labels];
    /// The key under which the postings of `term` in this zone are stored.
    pub fn key(self, term: &str) -> String {
        [self.prefix(), term].concat()
    }

    /// The first character of every posting key in this zone.
    fn prefix(self) -> &'static str {
        match self {
            Self::Body => "b",
            Self::Name => "n",
            Self::Labels => "l",
        }
    }
}

/// A segment as it is stored in the cache.
#[derive(rkyv::Archive, rkyv::Serialize)]
pub struct StoredSegment {
    postings: Postings,
    /// Each note's table, by record index.
    pub notes: Vec<NoteTable>,
    /// The words that a typo may be corrected to, sorted.
    pub vocabulary: Vec<String>,
    /// The terms that may be compound words, one to a line.
    pub compounds: String,
    /// The mask of the languages that the notes are written in.
    pub languages: u16,
}

/// The language, lengths and passages of one note.
#[derive(rkyv::Archive, rkyv::Serialize)]
pub struct NoteTable {
    pub language: u8,
    /// The number of words in the body, without stop words.
    pub words: u32,
    /// The number of words in the name zone, without stop words.
    pub name_words: u32,
    pub passages: Vec<PassageRow>,
}

/// The location and length of one passage.
#[derive(rkyv::Archive, rkyv::Serialize)]
pub struct PassageRow {
    /// The hash of the passage's text, under which its vector is stored.
    pub key: u64,
    pub start: u32,
    pub end: u32,
    pub line: u32,
    /// The position of the passage's first term.
    pub position: u32,
    /// The row of the heading above the passage, or `u32::MAX` if there is none.
    pub heading: u32,
    pub words: u16,
    pub is_heading: bool,
    pub is_property: bool,
}

impl ArchivedNoteTable {
    /// The row of the passage that holds the term at `position`.
    pub fn row_at(&self, position: u32) -> usize {
        self.passages.partition_point(|row| row.position <= position).saturating_sub(1)
    }
}

impl ArchivedPassageRow {
    /// Whether the passage is neither a heading nor a property.
    pub fn is_prose(&self) -> bool {
        !self.is_heading && !self.is_property
    }

    /// The passage's byte range in the note's text.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.start.to_native() as usize..self.end.to_native() as usize
    }
}

/// The key under which the vector of a passage with this `text` is stored.
pub fn passage_key(text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes())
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
        let vocabulary = indexer.analyzer.vocabulary();
        let compounds = indexer.analyzer.compounds();
        drop(indexer.analyzer);
        rkyv::to_bytes(&StoredSegment {
            postings: indexer.postings.finish(),
            notes,
            vocabulary,
            compounds,
            languages,
        })
    }

    /// Opens the segment in `blob`. `None` if `blob` is no valid segment.
    pub fn open(blob: Blob) -> Option<Self> {
        Some(Self { stored: Archive::check(blob)? })
    }

    /// The postings stored under a [`Zone::key`], including those of outdated records.
    pub fn postings(&self, key: &str) -> PostingsReader<'_> {
        self.stored.postings.list(key)
    }
}

/// Builds the postings of a shard, one note at a time.
#[derive(Default)]
struct NoteIndexer {
    analyzer: Analyzer,
    postings: PostingsBuilder,
    /// For each zone, the posting list of each word that the analyzer has numbered.
    lists_by_word: [Vec<Option<ListId>>; Zone::ALL.len()],
    /// The record index of the note that is being added.
    record: u32,
    /// The position of that note's next term.
    position: u32,
    /// How many words the analyzer had cached before that note.
    cached_words_at_start: usize,
}

impl NoteIndexer {
    /// Indexes the passages, names and labels of one note, and returns the note's table.
    fn add_note(&mut self, record: u32, entry: Entry) -> NoteTable {
        self.record = record;
        self.position = 0;
        self.cached_words_at_start = self.analyzer.word_count();
        let text = entry.text();
        let document = entry.document();
        let language = analyzer::language_of(&text[document.body_start..]);
        let passages = self.add_passages(text, &document, language);

        let name = stem(entry.path());
        let mut name_words = self.add_text(Zone::Name, name, language);
        for alias in entry.aliases() {
            name_words += self.add_text(Zone::Name, alias, language);
        }
        for (index, heading) in document.headings.iter().enumerate() {
            // A title that repeats the file name is indexed as a label, so that the name does not count twice.
            let is_title = index == 0 && heading.level == 1 && !heading.plain.eq_ignore_ascii_case(name);
            if is_title {
                name_words += self.add_text(Zone::Name, &heading.plain, language);
            } else {
                self.add_text(Zone::Labels, &heading.plain, language);
            }
        }
        self.add_text(Zone::Labels, folder_of(entry.path()), language);
        for value in BOOKKEEPING_KEYS.iter().flat_map(|key| document.property(key)) {
            self.add_text(Zone::Labels, value, language);
        }
        let words = passages.iter().map(|row| u32::from(row.words)).sum();
        NoteTable { language: language.0, words, name_words, passages }
    }

    /// Indexes each passage of `document` in the body zone, and returns a row for each.
    fn add_passages(&mut self, text: &str, document: &Document, language: Language) -> Vec<PassageRow> {
        let mut line_counter = LineCounter::new(text);
        let mut rows = Vec::with_capacity(document.passages.len());
        for Passage { range, is_heading, heading } in &document.passages {
            let position = self.position;
            let words = self.add_text(Zone::Body, &text[range.clone()], language);
            rows.push(PassageRow {
                key: passage_key(&text[range.clone()]),
                start: range.start as u32,
                end: range.end as u32,
                line: line_counter.line_at(range.start) as u32,
                position,
                heading: heading.map_or(u32::MAX, |row| row as u32),
                words: words as u16,
                is_heading: *is_heading,
                is_property: range.start < document.body_start,
            });
        }
        rows
    }

    /// Indexes the words of `text` in `zone`, and returns how many were not stop words. Body text is skipped once the
    /// note has added more than [`MAX_NEW_WORDS`] new words.
    fn add_text(&mut self, zone: Zone, text: &str, language: Language) -> u32 {
        if zone == Zone::Body && self.analyzer.word_count() - self.cached_words_at_start > MAX_NEW_WORDS {
            return 0;
        }
        let mut words = 0;
        let lists = &mut self.lists_by_word[zone as usize];
        self.analyzer.terms(text, language, |term, shape| {
            if lists.len() <= term.word_number {
                lists.resize(term.word_number + 1, None);
            }
            let list =
                lists[term.word_number].get_or_insert_with(|| self.postings.list_of(zone.key(&term.text)));
            self.postings.add(*list, self.record, self.position);
            // A word that has an accented form is indexed under both forms, at the same position.
            if let Some(accented) = &term.accented {
                let list = self.postings.list_of(zone.key(accented));
                self.postings.add(list, self.record, self.position);
            }
            if shape.takes_position() {
                self.position += 1;
                words += u32::from(!term.is_stop_word);
            }
        });
        words
    }
}
