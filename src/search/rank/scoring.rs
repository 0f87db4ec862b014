//! Computes BM25 scores for whole notes and for passages, with statistics from current notes only.

use crate::search::bm25::{Bm25, idf};
use crate::search::index::Collection;
use crate::search::index::segment::{ArchivedNoteTable, ArchivedPassageRow, Zone};
use crate::search::query::parse::Word;

const BODY: Bm25 = Bm25 { k1: 1.4, b: 0.75 };
const NAME: Bm25 = Bm25 { b: 0.5, ..BODY };
const PASSAGE: Bm25 = Bm25 { k1: 0.9, b: 0.4 };
/// Added to each relative length, so that a note of a few words is not similar to every text that has one of them.
const LENGTH_SMOOTHING: f32 = 0.1;
/// A match in a name or an alias counts as this many matches in the body.
const NAME_WEIGHT: f32 = 2.0;
/// How strongly a word is boosted for clustering in fewer notes than chance would put it in.
const BURSTINESS_EXPONENT: f32 = 0.3;
/// The share of a match that goes to the passages around its own, by their offset from it.
const NEIGHBOUR_SHARES: [(isize, f32); 4] = [(-2, 0.1), (-1, 0.15), (1, 0.4), (2, 0.1)];
/// The share of a match in a heading that goes to the first passage under it, and to each later one.
const FIRST_UNDER_HEADING_SHARE: f32 = 0.5;
const LATER_UNDER_HEADING_SHARE: f32 = 0.35;
const MAX_PASSAGES_UNDER_HEADING: usize = 40;
/// The bonus for two words that are close together both in the query and in a passage.
const PROXIMITY_BONUS: f32 = 0.3;
const MAX_PAIR_DISTANCE_IN_PASSAGE: u32 = 4;
const MAX_PAIR_DISTANCE_IN_QUERY: u32 = 3;

/// A query word with its weight in passage scores, which includes its idf.
pub struct WeightedWord<'a> {
    pub word: &'a Word,
    pub passage_weight: f32,
}

/// One occurrence of a query word in a note's body. Occurrences sort by position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct WordMatch {
    pub position: u32,
    /// The word's index among the query's words.
    pub word_index: usize,
}

/// The divisors of one note's term frequencies, from [`Bm25::length_norm`].
#[derive(Clone, Copy)]
struct LengthNorms {
    body: f32,
    name: f32,
}

/// The statistics of a collection, for scoring the words of one query.
pub struct Scorer<'a> {
    collection: &'a Collection<'a>,
    note_count: f32,
    passage_count: f32,
    mean_passage_words: f32,
    /// Each note's length norms, by note number.
    norms: Vec<LengthNorms>,
    /// Scratch space for one word's weighted frequency in each note. It is all zeros between words.
    frequencies: Vec<f32>,
    /// How far the query is treated as pasted text, from 0 to 1.
    pasted_share: f32,
}

/// A term's score in a tf-idf cosine: its logarithmic frequency over the root of the note's length. Long queries use
/// this, since BM25 favours a long note, which has some of any query's words. `frequency` has already been divided by
/// the BM25 length `norm`.
fn cosine_term_score(frequency: f32, norm: f32) -> f32 {
    // Invert `Bm25::length_norm` to get the note's relative length. `frequency * norm` is the raw frequency.
    let relative_length = (norm - (1.0 - BODY.b)) / BODY.b;
    (1.0 + (frequency * norm).max(1.0).ln()) / (relative_length + LENGTH_SMOOTHING).sqrt()
}

impl<'a> Scorer<'a> {
    /// Gathers the lengths and counts of the current notes in `collection`.
    pub fn new(collection: &'a Collection<'a>, pasted_share: f32) -> Self {
        let mut note_count = 0_u64;
        let mut passage_count = 0;
        let mut body_words = 0;
        let mut name_words = 0;
        for (_, table) in collection.tables() {
            note_count += 1;
            passage_count += table.passages.len() as u64;
            body_words += u64::from(table.words.to_native());
            name_words += u64::from(table.name_words.to_native());
        }
        let inverse_mean_body_length = note_count as f32 / body_words.max(1) as f32;
        let inverse_mean_name_length = note_count as f32 / name_words.max(1) as f32;
        let mut norms = vec![LengthNorms { body: 1.0, name: 1.0 }; collection.number_limit];
        for (number, table) in collection.tables() {
            norms[number] = LengthNorms {
                body: BODY.length_norm(table.words.to_native() as f32 * inverse_mean_body_length),
                name: NAME.length_norm(table.name_words.to_native() as f32 * inverse_mean_name_length),
            };
        }
        Self {
            collection,
            note_count: note_count as f32,
            passage_count: passage_count as f32,
            mean_passage_words: body_words.max(1) as f32 / passage_count.max(1) as f32,
            norms,
            pasted_share,
            frequencies: vec![0.0; collection.number_limit],
        }
    }

    pub fn note_count(&self) -> f32 {
        self.note_count
    }

    /// The BM25 score, before idf, of a term that occurs `count` times in the body of the note numbered `note`.
    pub fn body_term_score(&self, note: usize, count: u32) -> f32 {
        BODY.saturate(count as f32 / self.norms[note].body)
    }

    /// Adds each note's score for `word` to `note_scores`, and returns the word's weight for scoring passages.
    pub fn add_word(&mut self, word: &Word, note_scores: &mut [f32]) -> f32 {
        let (matching_notes, body_occurrences) = self.collect_frequencies(word);
        if matching_notes.is_empty() {
            return 0.0;
        }
        let note_idf = idf(matching_notes.len() as f32, self.note_count);
        let burstiness = self.burstiness(body_occurrences, matching_notes.len());
        // Most words of a pasted text are incidental, so for such a query the idf counts twice, to favour rare words.
        let weight = word.weight * burstiness.powf(BURSTINESS_EXPONENT) * note_idf.powf(self.pasted_share);
        for note in matching_notes {
            let frequency = std::mem::take(&mut self.frequencies[note]);
            let mut term_score = BODY.saturate(frequency);
            // The more the query is a pasted text, the further the score moves from BM25 to the cosine.
            if self.pasted_share > 0.0 {
                let cosine_score = cosine_term_score(frequency, self.norms[note].body);
                term_score += self.pasted_share * (cosine_score - term_score);
            }
            note_scores[note] += weight * note_idf * term_score;
        }
        let passage_idf = idf(body_occurrences as f32, self.passage_count);
        weight * note_idf.midpoint(passage_idf)
    }

    /// Fills `self.frequencies` with the length-normalized frequency of `word` in each note, summed over the zones.
    /// Returns the numbers of the notes that have the word, and its total count in their bodies.
    fn collect_frequencies(&mut self, word: &Word) -> (Vec<usize>, u32) {
        let mut matching_notes = Vec::with_capacity(self.frequencies.len());
        let mut body_occurrences = 0;
        for zone in Zone::ALL {
            for term in &word.terms {
                self.collection.for_each_frequency(zone, term, |note, count| {
                    if self.frequencies[note] == 0.0 {
                        matching_notes.push(note);
                    }
                    body_occurrences += if zone == Zone::Body { count } else { 0 };
                    self.frequencies[note] += match zone {
                        Zone::Body => count as f32 / self.norms[note].body,
                        Zone::Name => NAME_WEIGHT * count as f32 / self.norms[note].name + f32::EPSILON,
                        // A term in the labels counts once, however often it occurs there.
                        Zone::Labels => 1.0,
                    };
                });
            }
        }
        (matching_notes, body_occurrences)
    }

    /// How strongly a word clusters in a few notes, at least 1. It is the number of notes that would have the word if
    /// its `occurrences` were scattered at random (Poisson), divided by the number that do have it.
    fn burstiness(&self, occurrences: u32, matching_notes: usize) -> f32 {
        let expected_notes = self.note_count * (1.0 - (-(occurrences as f32) / self.note_count).exp());
        (expected_notes.max(1.0) / matching_notes.max(1) as f32).max(1.0)
    }

    /// Scores each passage of one note: BM25 for each query word, plus a bonus for words that are close together.
    /// `matches` must be sorted by position.
    pub fn passage_scores(
        &self,
        table: &ArchivedNoteTable,
        matches: &[WordMatch],
        words: &[WeightedWord],
    ) -> Vec<f32> {
        let rows = &table.passages;
        let mut contributions = contributions_of(table, matches, words);
        contributions.sort_unstable_by_key(|contribution| (contribution.row, contribution.source));
        let mut scores = vec![0.0; rows.len()];
        for group in contributions.chunk_by(|a, b| (a.row, a.source) == (b.row, b.source)) {
            let Contribution { row, source, .. } = group[0];
            let amounts = group.iter().map(|contribution| contribution.amount);
            let relative_length = f32::from(rows[row].words.to_native()) / self.mean_passage_words;
            scores[row] += match source {
                MatchSource::Word(index) => {
                    words[index].passage_weight * PASSAGE.term_score(amounts.sum(), relative_length)
                }
                MatchSource::Pair(index) => words[index].passage_weight * amounts.fold(0.0, f32::max),
            };
        }
        scores
    }
}

/// What one match adds to one passage: a share of a term frequency, or a proximity bonus.
#[derive(Clone, Copy)]
struct Contribution {
    row: usize,
    source: MatchSource,
    amount: f32,
}

/// The query word that a contribution is credited to, by its index among the query's words.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MatchSource {
    Word(usize),
    /// Two words close together, credited to the one that comes first in the query.
    Pair(usize),
}

/// Lists what a note's sorted `matches` add to its passages. Each match is spread over nearby passages, and earns a
/// proximity bonus if the previous match is a different word that is close in both the passage and the query.
fn contributions_of(
    table: &ArchivedNoteTable,
    matches: &[WordMatch],
    words: &[WeightedWord],
) -> Vec<Contribution> {
    let rows = &table.passages;
    let query_position = |found: WordMatch| words[found.word_index].word.position;
    let mut contributions = Vec::with_capacity(matches.len() * (1 + NEIGHBOUR_SHARES.len()));
    let mut previous_match: Option<WordMatch> = None;
    for &current in matches {
        let row = table.row_at(current.position);
        spread_match(rows, row, current.word_index, &mut contributions);
        if let Some(previous) = previous_match {
            let distance = current.position - previous.position;
            let is_in_same_passage = rows[row].position <= previous.position;
            let is_close_pair = previous.word_index != current.word_index
                && is_in_same_passage
                && (1..=MAX_PAIR_DISTANCE_IN_PASSAGE).contains(&distance)
                && query_position(current).abs_diff(query_position(previous)) <= MAX_PAIR_DISTANCE_IN_QUERY;
            if is_close_pair {
                let source = MatchSource::Pair(current.word_index.min(previous.word_index));
                let amount = PROXIMITY_BONUS / (distance as f32).sqrt();
                contributions.push(Contribution { row, source, amount });
            }
        }
        previous_match = Some(current);
    }
    contributions
}

/// Credits a match in the passage at `row` in full to that passage, and in part to the prose around it. A match in a
/// heading is also credited in part to the passages under the heading.
fn spread_match(
    rows: &[ArchivedPassageRow],
    row: usize,
    word_index: usize,
    contributions: &mut Vec<Contribution>,
) {
    let source = MatchSource::Word(word_index);
    let mut credit = |row, amount| contributions.push(Contribution { row, source, amount });
    credit(row, 1.0);
    if rows[row].is_heading {
        let section = (row + 1..rows.len()).take_while(|below| !rows[*below].is_heading);
        for below in section.take(MAX_PASSAGES_UNDER_HEADING) {
            let share = if below == row + 1 { FIRST_UNDER_HEADING_SHARE } else { LATER_UNDER_HEADING_SHARE };
            credit(below, share);
        }
    }
    for (offset, share) in NEIGHBOUR_SHARES {
        let neighbour = row.wrapping_add_signed(offset);
        // The passage after a heading has been credited above, and the one before it belongs to another section.
        let is_next_to_heading = rows[row].is_heading && offset.abs() == 1;
        if !is_next_to_heading && rows.get(neighbour).is_some_and(|neighbour| neighbour.is_prose()) {
            credit(neighbour, share);
        }
    }
}
