//! BM25 over whole notes and over passages, with statistics from current notes only.

use crate::search::bm25::{Bm25, idf};
use crate::search::index::Collection;
use crate::search::index::segment::{ArchivedNoteTable, ArchivedPassageRow, Zone};
use crate::search::query::parse::Word;

const BODY: Bm25 = Bm25 { k1: 1.4, b: 0.75 };
const NAME: Bm25 = Bm25 { b: 0.5, ..BODY };
const PASSAGE: Bm25 = Bm25 { k1: 0.9, b: 0.4 };
/// Added to each length, as a share of the mean, so that a note of a few words is not like everything that has one of them.
const SHORTEST_LENGTH: f32 = 0.1;
/// How many matches in the body one in a name or an alias is worth.
const NAME_WEIGHT: f32 = 2.0;
/// How much more a word says when it gathers in fewer notes than chance would put it in.
const BURST_POWER: f32 = 0.3;
/// What a match gives to the passages around its own, by their distance from it.
const NEIGHBOURS: [(isize, f32); 4] = [(-2, 0.1), (-1, 0.15), (1, 0.4), (2, 0.1)];
/// What a match in a heading gives to the first passage under it, and to the later ones.
const UNDER_HEADING: (f32, f32) = (0.5, 0.35);
const HEADING_REACH: usize = 40;
/// The bonus for two words that are neighbours in the query and in a passage.
const PAIR: f32 = 0.3;
const PAIR_APART_IN_PASSAGE: u32 = 4;
const PAIR_APART_IN_QUERY: u32 = 3;

pub struct Scorer<'a> {
    collection: &'a Collection<'a>,
    notes: f32,
    passages: f32,
    mean_passage_words: f32,
    /// What a body or name match is divided by, for each note's length.
    norms: Vec<(f32, f32)>,
    /// Scratch: one word's weighted frequency in each note.
    frequency: Vec<f32>,
    /// That of the query.
    wordiness: f32,
}

/// What a word gives in the cosine of two texts. BM25 lets a long note win, since it has some of every long query's words.
/// `frequency` has been divided by `norm`.
fn as_in_a_cosine(frequency: f32, norm: f32) -> f32 {
    let relative_length = (norm - (1.0 - BODY.b)) / BODY.b;
    (1.0 + (frequency * norm).max(1.0).ln()) / (relative_length + SHORTEST_LENGTH).sqrt()
}

impl<'a> Scorer<'a> {
    pub fn new(collection: &'a Collection<'a>, wordiness: f32) -> Self {
        let (mut notes, mut passages, mut words, mut name_words) = (0_u64, 0, 0, 0);
        for (_, table) in collection.tables() {
            notes += 1;
            passages += table.passages.len() as u64;
            words += u64::from(table.words.to_native());
            name_words += u64::from(table.name_words.to_native());
        }
        let (per_word, per_name_word) =
            (notes as f32 / words.max(1) as f32, notes as f32 / name_words.max(1) as f32);
        let mut norms = vec![(1.0, 1.0); collection.span];
        for (number, table) in collection.tables() {
            norms[number] = (
                BODY.length_norm(table.words.to_native() as f32 * per_word),
                NAME.length_norm(table.name_words.to_native() as f32 * per_name_word),
            );
        }
        let mean_passage_words = words.max(1) as f32 / passages.max(1) as f32;
        Self {
            collection,
            notes: notes as f32,
            passages: passages as f32,
            mean_passage_words,
            norms,
            wordiness,
            frequency: vec![0.0; collection.span],
        }
    }

    pub fn note_count(&self) -> f32 {
        self.notes
    }

    /// What a word gives that stands `count` times in the body of `note`.
    pub fn in_body(&self, note: usize, count: u32) -> f32 {
        BODY.saturate(count as f32 / self.norms[note].0)
    }

    /// Adds what `word` gives each note to `scores`, and returns what it is worth in a passage.
    pub fn add_word(&mut self, word: &Word, scores: &mut [f32]) -> f32 {
        let (mut matching, mut occurrences) = (Vec::new(), 0);
        for zone in [Zone::Body, Zone::Name, Zone::Labels] {
            for term in &word.terms {
                self.collection.frequencies(zone, term, |note, count| {
                    if self.frequency[note] == 0.0 {
                        matching.push(note);
                    }
                    occurrences += if zone == Zone::Body { count } else { 0 };
                    self.frequency[note] += match zone {
                        Zone::Body => count as f32 / self.norms[note].0,
                        Zone::Name => NAME_WEIGHT * count as f32 / self.norms[note].1 + f32::EPSILON,
                        Zone::Labels => 1.0,
                    };
                });
            }
        }
        if matching.is_empty() {
            return 0.0;
        }
        let by_chance = self.notes * (1.0 - (-(occurrences as f32) / self.notes).exp());
        let burst = (by_chance.max(1.0) / matching.len().max(1) as f32).max(1.0);
        let weight = word.weight * burst.powf(BURST_POWER);
        let among_notes = idf(matching.len() as f32, self.notes);
        // In a text, unlike a question, most words are there by the way, so rarity weighs on its side too.
        let weight = weight * among_notes.powf(self.wordiness);
        for note in matching {
            let frequency = std::mem::take(&mut self.frequency[note]);
            let mut worth = BODY.saturate(frequency);
            if self.wordiness > 0.0 {
                worth += self.wordiness * (as_in_a_cosine(frequency, self.norms[note].0) - worth);
            }
            scores[note] += weight * among_notes * worth;
        }
        weight * among_notes.midpoint(idf(occurrences as f32, self.passages))
    }

    /// The score of each passage of one note. `matches` holds positions and indexes into `words`, in
    /// order, and `words` what each is worth.
    pub fn passages(
        &self,
        table: &ArchivedNoteTable,
        matches: &[(u32, usize)],
        words: &[(&Word, f32)],
    ) -> Vec<f32> {
        let rows = &table.passages;
        let mut shares = Vec::with_capacity(matches.len() * 5);
        let mut previous: Option<(u32, usize)> = None;
        for (position, word) in matches.iter().copied() {
            let row = rows.partition_point(|row| row.position <= position).saturating_sub(1);
            spread(rows, row, word, &mut shares);
            if let Some((earlier, other)) = previous
                && other != word
                && rows[row].position <= earlier
                && (1..=PAIR_APART_IN_PASSAGE).contains(&(position - earlier))
                && words[word].0.position.abs_diff(words[other].0.position) <= PAIR_APART_IN_QUERY
            {
                let amount = PAIR / ((position - earlier) as f32).sqrt();
                shares.push(Share { row, source: Source::Pair(word.min(other)), amount });
            }
            previous = Some((position, word));
        }
        shares.sort_unstable_by_key(|share| (share.row, share.source));
        let mut scores = vec![0.0; rows.len()];
        for group in shares.chunk_by(|a, b| (a.row, a.source) == (b.row, b.source)) {
            let (Share { row, source, .. }, amounts) = (group[0], group.iter().map(|share| share.amount));
            let relative_length = f32::from(rows[row].words.to_native()) / self.mean_passage_words;
            scores[row] += match source {
                Source::Word(word) => words[word].1 * PASSAGE.term_score(amounts.sum(), relative_length),
                Source::Pair(word) => words[word].1 * amounts.fold(0.0, f32::max),
            };
        }
        scores
    }
}

/// What one match gives to one passage.
#[derive(Clone, Copy)]
struct Share {
    row: usize,
    source: Source,
    amount: f32,
}

/// What matched, by its index among the query's words.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Word(usize),
    /// Two words near each other, by the first of them.
    Pair(usize),
}

/// Adds what a match of `word` in `row` gives to that passage, to its neighbours, and to those under a heading.
fn spread(rows: &[ArchivedPassageRow], row: usize, word: usize, shares: &mut Vec<Share>) {
    let mut give = |row, amount| shares.push(Share { row, source: Source::Word(word), amount });
    give(row, 1.0);
    if rows[row].is_heading {
        for below in (row + 1..rows.len()).take_while(|below| !rows[*below].is_heading).take(HEADING_REACH) {
            give(below, if below == row + 1 { UNDER_HEADING.0 } else { UNDER_HEADING.1 });
        }
    }
    for (distance, amount) in NEIGHBOURS {
        let neighbour = row.wrapping_add_signed(distance);
        let is_next_to_heading = rows[row].is_heading && distance.abs() == 1;
        if !is_next_to_heading && rows.get(neighbour).is_some_and(|neighbour| neighbour.is_prose()) {
            give(neighbour, amount);
        }
    }
}
