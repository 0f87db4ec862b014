//! Ranked search: score whole notes, score the passages of the best, and add the two.

use super::candidate::Candidate;
use super::index::Collection;
use super::meaning::Similarity;
use super::phrases::with_phrase;
use super::query::{Query, Word};
use super::scoring::Scorer;
use super::segment::Zone;
use super::{Filter, Found, feedback, fusion};
use crate::markdown::links::anchor_key;
use crate::vault::stem;

/// How many notes have their passages scored, when fewer are asked for.
const SHORTLIST: usize = 40;
/// What a note's best and second passages add to its score, where the best note by itself has 1.
const PASSAGE_WEIGHTS: (f32, f32) = (1.4, 0.14);
/// What is left of the score of an archived, deprecated or superseded note.
pub(super) const RETIRED: f32 = 0.5;
/// What the score of a note is multiplied by when it has an identifier or a path from the query whole.
const EXACT: f32 = 2.0;

/// The `limit` notes that best answer `text`.
pub fn rank<'a>(
    collection: &Collection<'a>,
    text: &str,
    filter: &Filter,
    limit: usize,
    similarity: Option<&Similarity>,
) -> Found<'a> {
    let mut query = Query::parse(
        text,
        collection.parts.iter().fold(0, |bits, part| bits | part.segment.stored.languages),
    );
    let corrections = query.forgive_typos(collection);
    let mut scorer = Scorer::new(collection);
    let mut scores = vec![0.0; collection.span];
    let words: Vec<_> = query.words.iter().map(|word| (word, scorer.add_word(word, &mut scores))).collect();
    let is_open = filter.is_open();
    let is_allowed = |number: &usize| is_open || filter.allows(collection.note(*number));
    let close = similarity.map_or(Vec::new(), |similarity| fusion::closest(similarity, is_allowed));
    let is_close = |number: &usize| close.binary_search(number).is_ok();
    let mut matching: Vec<_> = (0..scores.len())
        .filter(|number| scores[*number] > 0.0 || is_close(number))
        .filter(is_allowed)
        .collect();
    for phrase in &query.phrases {
        matching = with_phrase(collection, phrase, &matching);
    }
    let total = matching.len();

    let by_path = |a: usize, b: usize| collection.note(a).path().cmp(collection.note(b).path());
    let shortlist = limit.max(SHORTLIST) + close.len();
    if matching.len() > shortlist {
        matching.select_nth_unstable_by(shortlist, |a, b| {
            is_close(b)
                .cmp(&is_close(a))
                .then(scores[*b].total_cmp(&scores[*a]))
                .then_with(|| by_path(*a, *b))
        });
        matching.truncate(shortlist);
    }
    matching.sort_unstable();
    let mut candidates = score_passages(collection, &scorer, &words, &matching);
    let best_note = candidates.iter().map(|candidate| scores[candidate.number]).fold(f32::EPSILON, f32::max);
    let best_passage = candidates
        .iter()
        .flat_map(|candidate| candidate.passages.iter().copied())
        .fold(f32::EPSILON, f32::max);
    for candidate in &mut candidates {
        candidate.passages.iter_mut().for_each(|score| *score /= best_passage);
        let top = top_two(&candidate.passages);
        candidate.score =
            scores[candidate.number] / best_note + PASSAGE_WEIGHTS.0 * top.0 + PASSAGE_WEIGHTS.1 * top.1;
    }
    if let Some(similarity) = similarity {
        fusion::fuse(collection, similarity, query.is_identifier, &mut candidates);
    }
    let order = |candidates: &mut Vec<Candidate>| {
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| by_path(a.number, b.number)))
    };
    order(&mut candidates);
    feedback::raise_alike(collection, &mut scorer, &mut candidates);
    let best = candidates.iter().map(|candidate| candidate.score).fold(0.0, f32::max);
    let (name, exact) = (anchor_key(text), with_identifiers(collection, &query, &matching));
    for candidate in &mut candidates {
        let note = collection.note(candidate.number);
        // A note that is asked for by name need not say its name anywhere.
        let is_named = note.aliases().chain([stem(note.path())]).any(|own| anchor_key(own) == name);
        candidate.score += if is_named { best } else { 0.0 };
        candidate.score *= if exact.contains(&candidate.number) { EXACT } else { 1.0 };
        candidate.score *= if note.is_retired() { RETIRED } else { 1.0 };
    }
    order(&mut candidates);
    let best = candidates.first().map_or(1.0, |candidate| candidate.score);
    let hits = candidates
        .iter()
        .take(limit)
        .map(|candidate| candidate.hit(collection, candidate.score / best))
        .collect();
    Found { hits, total, corrections }
}

/// Those of the sorted `notes` that have an identifier of the query as it was typed.
fn with_identifiers(collection: &Collection, query: &Query, notes: &[usize]) -> Vec<usize> {
    query.identifiers.iter().flat_map(|identifier| with_phrase(collection, identifier, notes)).collect()
}

fn top_two(scores: &[f32]) -> (f32, f32) {
    scores.iter().fold(
        (0.0, 0.0),
        |(first, second), score| if *score > first { (*score, first) } else { (first, score.max(second)) },
    )
}

fn score_passages(
    collection: &Collection,
    scorer: &Scorer,
    words: &[(&Word, f32)],
    notes: &[usize],
) -> Vec<Candidate> {
    let mut matches = vec![Vec::new(); notes.len()];
    for (index, (word, _)) in words.iter().enumerate() {
        for term in &word.terms {
            collection.positions(Zone::Body, term, notes, |note, positions| {
                matches[note].extend(positions.iter().map(|position| (*position, index)))
            });
        }
    }
    let candidate = |(number, mut matches): (&usize, Vec<_>)| {
        matches.sort_unstable();
        Candidate {
            number: *number,
            passages: scorer.passages(collection.table(*number), &matches, words),
            score: 0.0,
        }
    };
    notes.iter().zip(matches).map(candidate).collect()
}
