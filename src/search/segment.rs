//! The inverted index of one shard: a tantivy segment whose document `n` is the shard's record `n`.

use std::path::Path;
use std::sync::Arc;

use tantivy::directory::{Directory, RamDirectory};
use tantivy::postings::Postings;
use tantivy::schema::{IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer, TokenizerManager};
use tantivy::{DocSet, IndexSettings, InvertedIndexReader, SegmentReader, TantivyDocument};

use super::analyzer::{self, Analyzer};
use super::directory::Packed;
use super::language::Language;
use crate::cache::{Archive, Blob};
use crate::markdown::document::Document;
use crate::markdown::passages::{BOOKKEEPING, Passage};
use crate::text::lines::Numbering;
use crate::vault::catalog::{Entry, Shard};
use crate::vault::{folder_of, stem};

/// A note with more different words than a dictionary is a dump of ids or numbers, and each costs memory.
const MAX_NEW_WORDS: usize = 200_000;
const FIELD: &str = "terms";
/// In analysed text, these end a term, and say whether the next one has the next position.
const NEXT_POSITION: char = ' ';
const SAME_POSITION: char = '\t';

/// Where in a note a term stands. It is the first letter of the indexed term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// Its passages.
    Body = b'b' as isize,
    /// Its name, aliases and title.
    Name = b'n' as isize,
    /// Its headings, folders, id, type and status.
    Labels = b'l' as isize,
}

#[derive(rkyv::Archive, rkyv::Serialize)]
pub struct Stored {
    files: Vec<(String, Vec<u8>)>,
    pub notes: Vec<NoteTable>,
    pub vocabulary: Vec<String>,
    /// A bit for each language that a note is in.
    pub languages: u8,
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
    pub stored: Archive<Stored>,
    terms: Arc<InvertedIndexReader>,
}

impl Segment {
    /// Indexes a shard, and returns the bytes that [`Self::open`] takes.
    pub fn build(shard: &Shard) -> tantivy::Result<rkyv::util::AlignedVec> {
        let mut schema = Schema::builder();
        let indexing = TextFieldIndexing::default()
            .set_tokenizer(FIELD)
            .set_fieldnorms(false)
            .set_index_option(IndexRecordOption::WithFreqsAndPositions);
        let field = schema.add_text_field(FIELD, TextOptions::default().set_indexing_options(indexing));
        let tokenizers = TokenizerManager::new();
        tokenizers.register(FIELD, Analysed::default());
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        let directory = RamDirectory::create();
        let builder =
            tantivy::Index::builder().schema(schema.build()).tokenizers(tokenizers).settings(settings);
        let mut writer = builder.single_segment_index_writer(directory.clone(), 1 << 20)?;

        let mut indexer = NoteIndexer::default();
        let mut notes = Vec::with_capacity(shard.entries().len());
        for entry in shard.entries() {
            notes.push(indexer.analyse(entry));
            let mut document = TantivyDocument::new();
            document.add_text(field, &indexer.analysed);
            writer.add_document(document)?;
        }
        let index = writer.finalize()?;
        let names = index.directory().list_managed_files();
        let names = names
            .iter()
            .map(|name| name.as_path())
            .chain([Path::new("meta.json")])
            .collect::<std::collections::BTreeSet<_>>();
        let files = names
            .into_iter()
            .filter_map(|name| Some((name.to_string_lossy().into_owned(), directory.atomic_read(name).ok()?)))
            .collect();
        let languages = notes.iter().fold(0, |bits, note| bits | Language(note.language).bit());
        let stored = Stored { files, notes, vocabulary: indexer.analyzer.vocabulary(), languages };
        rkyv::to_bytes::<rkyv::rancor::Failure>(&stored)
            .map_err(|_| tantivy::TantivyError::InternalError("the index is too large".to_owned()))
    }

    /// The segment in `blob`, if that is what it holds.
    pub fn open(blob: Blob) -> Option<Self> {
        let stored = Archive::<Stored>::check(blob)?;
        let index = tantivy::Index::open(Packed::new(
            stored.blob(),
            stored.files.iter().map(|file| (file.0.as_str(), file.1.as_slice())),
        ))
        .ok()?;
        let reader = SegmentReader::open(index.searchable_segments().ok()?.first()?).ok()?;
        let terms = reader.inverted_index(index.schema().get_field(FIELD).ok()?).ok()?;
        Some(Self { stored, terms })
    }

    fn find(&self, zone: Zone, term: &str) -> Option<tantivy::postings::TermInfo> {
        self.terms.terms().get([&[zone as u8], term.as_bytes()].concat()).ok()?
    }

    /// How many records have `term` in their body, current or not.
    pub fn rough_count(&self, term: &str) -> u32 {
        self.find(Zone::Body, term).map_or(0, |info| info.doc_freq)
    }

    /// Calls `found` with each record that has `term` in `zone`, and how often it has it.
    pub fn frequencies(&self, zone: Zone, term: &str, mut found: impl FnMut(usize, u32)) {
        let open =
            |info| self.terms.read_block_postings_from_terminfo(&info, IndexRecordOption::WithFreqs).ok();
        let Some(mut block) = self.find(zone, term).and_then(open) else { return };
        while !block.docs().is_empty() {
            block
                .docs()
                .iter()
                .zip(block.freqs())
                .for_each(|(record, count)| found(*record as usize, *count));
            block.advance();
        }
    }

    /// Calls `found` with the positions of `term` in each of `records`, which are in order, that has it.
    pub fn positions(
        &self,
        zone: Zone,
        term: &str,
        records: impl Iterator<Item = usize>,
        mut found: impl FnMut(usize, &[u32]),
    ) {
        let open = |info| {
            self.terms.read_postings_from_terminfo(&info, IndexRecordOption::WithFreqsAndPositions).ok()
        };
        let Some(mut postings) = self.find(zone, term).and_then(open) else { return };
        let mut positions = Vec::new();
        for record in records {
            if postings.doc() <= record as u32 && postings.seek(record as u32) == record as u32 {
                postings.positions(&mut positions);
                found(record, &positions);
            }
        }
    }
}

/// Writes a note's terms as one string for [`Analysed`] to read back.
#[derive(Default)]
struct NoteIndexer {
    analyzer: Analyzer,
    analysed: String,
    /// How many words the analyzer knew when the current note began.
    known_before: usize,
    position: u32,
}

impl NoteIndexer {
    fn analyse(&mut self, entry: Entry) -> NoteTable {
        self.analysed.clear();
        self.position = 0;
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
        let mut numbering = Numbering::of(text);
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
        let mut words = 0;
        self.analyzer.terms(text, language, |term, shape| {
            self.analysed.push(char::from(zone as u8));
            self.analysed.push_str(&term.text);
            self.analysed.push(if shape.takes_position() { NEXT_POSITION } else { SAME_POSITION });
            self.position += u32::from(shape.takes_position());
            words += u32::from(shape.takes_position() && !term.is_stop_word);
        });
        words
    }
}

/// The tokenizer for text that [`NoteIndexer`] has analysed already.
#[derive(Clone, Default)]
struct Analysed(Token);

struct AnalysedStream<'a> {
    rest: &'a str,
    token: &'a mut Token,
    position: usize,
}

impl Tokenizer for Analysed {
    type TokenStream<'a> = AnalysedStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> AnalysedStream<'a> {
        AnalysedStream { rest: text, token: &mut self.0, position: 0 }
    }
}

impl TokenStream for AnalysedStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(end) =
            self.rest.bytes().position(|byte| byte == NEXT_POSITION as u8 || byte == SAME_POSITION as u8)
        else {
            return false;
        };
        self.token.text.clear();
        self.token.text.push_str(&self.rest[..end]);
        self.token.position = self.position;
        self.position += usize::from(self.rest.as_bytes()[end] == NEXT_POSITION as u8);
        self.rest = &self.rest[end + 1..];
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
