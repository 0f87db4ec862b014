//! BM25 over whole notes and over passages, with statistics from current notes only.

use super::index::Collection;
use super::knob;
use super::query::Word;
use super::segment::{ArchivedNoteTable, Zone};

/// How much one word says, among notes and among passages.
#[derive(Clone, Copy, Default)]
pub struct Rarity {
    pub among_notes: f32,
    pub among_passages: f32,
}

pub struct Scorer<'a> {
    collection: &'a Collection<'a>,
    notes: f32,
    passages: f32,
    mean_passage_words: f32,
    /// What a body or name match is divided by, for each note's length.
    norms: Vec<(f32, f32)>,
    /// Scratch: one word's weighted frequency in each note.
    frequency: Vec<f32>,
}

pub fn idf(matching: f32, all: f32) -> f32 {
    (1.0 + (all - matching.min(all) + 0.5) / (matching + 0.5)).ln()
}

pub fn saturate(frequency: f32, k1: f32) -> f32 {
    frequency * (k1 + 1.0) / (frequency + k1)
}

impl<'a> Scorer<'a> {
    pub fn new(collection: &'a Collection<'a>) -> Self {
        let (mut notes, mut passages, mut words, mut name_words) = (0_u64, 0, 0, 0);
        for (_, table) in collection.tables() {
            notes += 1;
            passages += table.passages.len() as u64;
            words += u64::from(table.words.to_native());
            name_words += u64::from(table.name_words.to_native());
        }
        let (b, name_b) = (knob("b", 0.75), knob("nb", 0.5));
        let (per_word, per_name_word) =
            (notes as f32 / words.max(1) as f32, notes as f32 / name_words.max(1) as f32);
        let mut norms = vec![(1.0, 1.0); collection.span];
        for (number, table) in collection.tables() {
            norms[number] = (
                1.0 - b + b * table.words.to_native() as f32 * per_word,
                1.0 - name_b + name_b * table.name_words.to_native() as f32 * per_name_word,
            );
        }
        let mean_passage_words = words.max(1) as f32 / passages.max(1) as f32;
        Self {
            collection,
            notes: notes as f32,
            passages: passages as f32,
            mean_passage_words,
            norms,
            frequency: vec![0.0; collection.span],
        }
    }

    pub fn note_count(&self) -> f32 {
        self.notes
    }

    /// Adds what `word` gives each note to `scores`.
    pub fn add_word(&mut self, word: &Word, scores: &mut [f32]) -> Rarity {
        let (mut matching, mut occurrences) = (Vec::new(), 0);
        let (name_weight, label_weight, k1) = (knob("name", 2.0), knob("label", 1.0), knob("k1", 1.4));
        for zone in [Zone::Body, Zone::Name, Zone::Labels] {
            for term in &word.terms {
                self.collection.frequencies(zone, term, |note, count| {
                    if self.frequency[note] == 0.0 {
                        matching.push(note);
                    }
                    occurrences += if zone == Zone::Body { count } else { 0 };
                    self.frequency[note] += match zone {
                        Zone::Body => count as f32 / self.norms[note].0,
                        Zone::Name => name_weight * count as f32 / self.norms[note].1 + f32::EPSILON,
                        Zone::Labels => label_weight,
                    };
                });
            }
        }
        let rarity = Rarity {
            among_notes: idf(matching.len() as f32, self.notes),
            among_passages: idf(occurrences as f32, self.passages),
        };
        let delta = knob("delta", 0.0);
        let mix = knob("mix", 0.0);
        let burst = {
            let expected = self.notes * (1.0 - (-(occurrences as f32) / self.notes).exp());
            (expected.max(1.0) / matching.len().max(1) as f32).max(1.0).powf(knob("burst", 0.0))
        };
        let rarity = Rarity {
            among_notes: rarity.among_notes.powf(knob("ipow", 1.0)) * burst,
            among_passages: rarity.among_passages.powf(knob("ppw", 1.0)) * burst,
        };
        let weight = word.weight * (rarity.among_notes * (1.0 - mix) + mix * rarity.among_passages);
        for note in matching {
            scores[note] += weight * (delta + saturate(std::mem::take(&mut self.frequency[note]), k1));
        }
        rarity
    }

    /// The score of each passage of one note. `matches` holds positions and indexes into `words`, in order.
    pub fn passages(
        &self,
        table: &ArchivedNoteTable,
        matches: &[(u32, usize)],
        words: &[(Word, Rarity)],
    ) -> Vec<f32> {
        let rows = &table.passages;
        let row_of = |position: u32| rows.partition_point(|row| row.position <= position).saturating_sub(1);
        let pmix = knob("pmix", 0.5);
        let worth = |word: usize| {
            words[word].0.weight
                * (pmix * words[word].1.among_passages + (1.0 - pmix) * words[word].1.among_notes)
        };
        let (above, below, under_heading) = (knob("above", 0.3), knob("below", 0.15), knob("head", 0.5));
        // A word also counts, for less, in the passages beside it and under its heading.
        let mut shares: Vec<(usize, usize, f32)> = Vec::with_capacity(matches.len() * 3);
        let mut scores = vec![0.0; rows.len()];
        let near = knob("near", 0.3);
        for (index, (position, word)) in matches.iter().copied().enumerate() {
            let row = row_of(position);
            if rows[row].is_heading {
                let under = (row + 1..rows.len()).take_while(|below| !rows[*below].is_heading).take(40);
                shares.extend(under.enumerate().map(|(nth, below)| {
                    (below, word, under_heading * if nth == 0 { 1.0 } else { knob("head2", 0.7) })
                }));
            } else {
                shares.extend(
                    row.checked_sub(1)
                        .filter(|before| rows[*before].is_prose())
                        .map(|before| (before, word, below)),
                );
                shares.extend(
                    rows.get(row + 1).filter(|after| after.is_prose()).map(|_| (row + 1, word, above)),
                );
            }
            shares.extend(
                [row.wrapping_sub(2), row + 2]
                    .into_iter()
                    .filter(|far| rows.get(*far).is_some_and(|far| far.is_prose()))
                    .map(|far| (far, word, knob("far", 0.0))),
            );
            shares.push((row, word, 1.0));
            if let Some((earlier, other)) =
                index.checked_sub(1).map(|before| matches[before]).filter(|(earlier, other)| {
                    *other != word && *earlier < position && rows[row].position <= *earlier
                })
            {
                let (apart, asked) =
                    (position - earlier, words[word].0.position.abs_diff(words[other].0.position));
                if apart as f32 <= knob("win", 4.0) && asked as f32 <= knob("qwin", 3.0) {
                    shares.push((row, words.len() + word.min(other), near / (apart as f32).sqrt()));
                }
            }
        }
        shares.sort_unstable_by_key(|(row, word, _)| (*row, *word));
        let (b, k1) = (knob("pb", 0.4), knob("pk1", 0.9));
        for group in shares.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (row, word, _) = group[0];
            let norm = 1.0 - b + b * f32::from(rows[row].words.to_native()) / self.mean_passage_words;
            scores[row] += match word.checked_sub(words.len()) {
                Some(paired) => worth(paired) * group.iter().map(|share| share.2).fold(0.0, f32::max),
                None => worth(word) * saturate(group.iter().map(|share| share.2).sum::<f32>() / norm, k1),
            };
        }
        let coord = knob("coord", 0.0);
        for row in shares.chunk_by(|a, b| a.0 == b.0) {
            let covered: f32 = row
                .chunk_by(|a, b| a.1 == b.1)
                .filter(|group| group[0].1 < words.len())
                .map(|group| group.iter().map(|share| share.2 * 2.0).fold(0.0, f32::max).min(1.0))
                .sum();
            scores[row[0].0] *= (covered / words.len() as f32).powf(coord);
        }
        scores
    }
}
