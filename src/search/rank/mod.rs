//! Ranked search: scores whole notes by BM25, scores the passages of the best notes, and combines the two.
//!
//! [`rank`] runs the steps in order; read it first. `scoring.rs` computes the lexical scores, `fusion.rs` adds semantic
//! similarity, `feedback.rs` reranks by the best notes' own terms, and `candidate.rs` picks each hit's excerpts.

mod candidate;
mod feedback;
mod fusion;
mod scoring;

use std::cmp::Ordering;

use self::candidate::Candidate;
use self::scoring::{Scorer, WeightedWord, WordMatch};
use super::index::Collection;
use super::index::segment::Zone;
use super::query::parse::Query;
use super::query::phrases::notes_with_phrase;
use super::results::filter::AllowedParts;
use super::results::hit::RETIRED_FACTOR;
use super::results::recency::{self, DateLookup};
use super::semantic::Similarity;
use super::{Filter, QueryAdjustments, SearchResults};
use crate::markdown::parse::links::anchor_key;
use crate::vault::{holds_lessons, stem};

/// How many notes are also ranked by their passages. It does not depend on the limit, so that the pages of one search
/// are consistent.
const SHORTLIST_SIZE: usize = 40;
/// What a note's best and second-best passages add to its score, where the best whole-note score is 1.
const BEST_PASSAGE_WEIGHT: f32 = 1.4;
const SECOND_PASSAGE_WEIGHT: f32 = 0.14;
/// The passage weights apply unscaled to notes with this many passages.
const TYPICAL_PASSAGE_COUNT: f32 = 20.0;
/// The cap on a note's passage count, as a multiple of the typical count.
const MAX_RELATIVE_LENGTH: f32 = 10.0;
/// The factor on the score of a note's first paragraph.
const OPENING_BOOST: f32 = 1.35;
/// The factor on the passage weights for a pasted text, of which no single passage matches much.
const PASTED_PASSAGE_FACTOR: f32 = 0.3;
/// For a pasted text, a note scores at least this share of its best passage's score.
const PASSAGE_TO_NOTE_FACTOR: f32 = 0.8;
/// For a pasted text, this many lesson notes are shortlisted whatever their whole-note scores are.
const MAX_LESSON_NOTES: usize = 20;
/// The factor on the score of a note that contains an identifier or a path from the query exactly.
const IDENTIFIER_BOOST: f32 = 2.0;

/// Returns the `limit` notes that best answer the query `text`. `similarity` is given if semantic search is on.
pub fn rank<'a>(
    collection: &Collection<'a>,
    text: &str,
    filter: &Filter,
    limit: usize,
    similarity: Option<&Similarity>,
    date_of: DateLookup,
) -> SearchResults<'a> {
    let mut query = Query::parse(text, collection.languages());
    let allows_everything = filter.allows_everything();
    let is_allowed = |number: &usize| allows_everything || filter.allows(collection.note(*number));
    let mut adjustments = adapt_query(collection, &mut query, is_allowed);

    // Score whole notes, and collect those that match by words or by semantic similarity.
    let mut scorer = Scorer::new(collection, query.pasted_share);
    let mut note_scores = vec![0.0; collection.number_limit];
    let mut words = Vec::with_capacity(query.words.len());
    for word in &query.words {
        let passage_weight = scorer.add_word(word, &mut note_scores);
        words.push(WeightedWord { word, passage_weight });
    }
    let semantic_matches =
        similarity.map_or(Vec::new(), |similarity| fusion::closest_notes(similarity, is_allowed));
    let is_match =
        |number: &usize| note_scores[*number] > 0.0 || semantic_matches.binary_search(number).is_ok();
    let mut matching = Vec::with_capacity(collection.number_limit);
    matching.extend((0..collection.number_limit).filter(is_match).filter(is_allowed));
    adjustments.unmatched_phrases = apply_phrases(collection, &query, &mut matching);
    let mut total = matching.len();

    // Score the passages of a shortlist. A note drops out if it matches only in lessons that the filter excludes.
    let (shortlist, mut remainder) =
        split_shortlist(collection, &query, matching, semantic_matches, &note_scores);
    let mut candidates = score_passages(collection, &scorer, &words, &shortlist, filter);
    total -= shortlist.len() - candidates.len();
    combine_scores(&mut candidates, &note_scores, query.pasted_share);

    // Rerank the shortlist.
    if let Some(similarity) = similarity {
        fusion::add_semantic_scores(collection, similarity, &query, &mut candidates);
    }
    sort_best_first(collection, &mut candidates);
    feedback::boost_similar_to_best(collection, &scorer, &mut candidates, query.pasted_share);
    let identifier_matches = notes_with_identifiers(collection, &query, &shortlist);
    adjust_for_names_and_status(collection, text, filter, &identifier_matches, &mut candidates);
    sort_best_first(collection, &mut candidates);
    put_newer_first(collection, &words, date_of, &mut candidates);
    let best_score = candidates.first().map_or(1.0, |candidate| candidate.score);
    filter
        .successions
        .put_successors_first(&mut candidates, |candidate| collection.note(candidate.number).path());

    // If the shortlist does not fill the limit, append the best of the other notes.
    if candidates.len() < limit {
        let extra_notes = take_best(collection, &mut remainder, &note_scores, limit);
        let mut extras = score_passages(collection, &scorer, &words, &extra_notes, filter);
        total -= extra_notes.len() - extras.len();
        score_below(candidates.last().map_or(best_score, |last| last.score), &mut extras, &note_scores);
        sort_best_first(collection, &mut extras);
        candidates.extend(extras);
    }
    let hits = candidates
        .iter()
        .take(limit)
        .map(|candidate| candidate.to_hit(collection, candidate.score / best_score));
    SearchResults { hits: hits.collect(), total, adjustments }
}

/// Narrows `matching` to the notes that contain the query's phrases, if the query requires them. Returns the phrases
/// that none of the notes contains, which are ignored. If the whole query is one phrase, it is never ignored, so
/// `matching` can become empty.
fn apply_phrases(collection: &Collection, query: &Query, matching: &mut Vec<usize>) -> Vec<String> {
    let mut unmatched_phrases = Vec::new();
    for (phrase_text, phrase_words) in &query.phrases {
        let containing = notes_with_phrase(collection, phrase_words, matching);
        if containing.is_empty() && !query.is_phrase {
            unmatched_phrases.push(phrase_text.clone());
        } else if query.requires_phrases {
            *matching = containing;
        }
    }
    unmatched_phrases
}

/// Splits `matching` into the shortlist, whose passages get scored, and the remainder. Both are sorted by number.
/// Besides the best-scoring notes, the shortlist has the `semantic_matches` and, for a long query, the best lesson
/// notes.
fn split_shortlist(
    collection: &Collection,
    query: &Query,
    matching: Vec<usize>,
    semantic_matches: Vec<usize>,
    note_scores: &[f32],
) -> (Vec<usize>, Vec<usize>) {
    let mut always_included = semantic_matches;
    if query.pasted_share > 0.0 {
        always_included.extend(best_lesson_notes(collection, &matching, note_scores));
        always_included.sort_unstable();
    }
    let mut remainder = matching;
    let mut shortlist = Vec::new();
    if !always_included.is_empty() {
        shortlist.extend(remainder.extract_if(.., |number| always_included.binary_search(number).is_ok()));
    }
    shortlist.extend(take_best(collection, &mut remainder, note_scores, SHORTLIST_SIZE));
    shortlist.sort_unstable();
    (shortlist, remainder)
}

/// Adapts the words of `query` to those of the notes: adds compounds, corrects typos and shortens a long query. Returns
/// the corrections and unknown words for the reply.
fn adapt_query(
    collection: &Collection,
    query: &mut Query,
    is_allowed: impl Fn(&usize) -> bool,
) -> QueryAdjustments {
    if query.pasted_share < 1.0 {
        query.add_compounds(collection);
    }
    let unknown = query.unknown_words(collection, &is_allowed);
    let corrections = query.correct_typos(collection, &is_allowed);
    query.keep_distinctive_words(collection);
    QueryAdjustments { corrections, unknown_words: unknown, unmatched_phrases: Vec::new() }
}

/// Removes the `count` notes with the highest `scores` from `notes`, and returns them. Ties go by path. `notes` and the
/// result are both sorted by note number.
fn take_best(collection: &Collection, notes: &mut Vec<usize>, scores: &[f32], count: usize) -> Vec<usize> {
    if notes.len() <= count {
        return std::mem::take(notes);
    }
    // The cutoff is found among plain scores first, which is far quicker than breaking ties by path.
    let mut candidate_scores: Vec<_> = notes.iter().map(|number| scores[*number]).collect();
    let (_, &mut cutoff, _) = candidate_scores.select_nth_unstable_by(count, |a, b| b.total_cmp(a));
    let mut best: Vec<_> =
        notes.iter().copied().filter(|number| scores[*number].total_cmp(&cutoff).is_ge()).collect();
    best.select_nth_unstable_by(count, |a, b| {
        scores[*b].total_cmp(&scores[*a]).then_with(|| compare_paths(collection, *a, *b))
    });
    best.truncate(count);
    best.sort_unstable();
    // The comparison with the cutoff only saves the search in `best` for most notes.
    notes.retain(|number| scores[*number] < cutoff || best.binary_search(number).is_err());
    best
}

/// The best-scoring of the `matching` notes that hold lessons, at most [`MAX_LESSON_NOTES`].
fn best_lesson_notes(collection: &Collection, matching: &[usize], scores: &[f32]) -> Vec<usize> {
    let mut notes: Vec<_> =
        matching.iter().copied().filter(|number| holds_lessons(collection.note(*number).path())).collect();
    notes.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]).then_with(|| compare_paths(collection, *a, *b)));
    notes.truncate(MAX_LESSON_NOTES);
    notes
}

/// Scores `candidates` by their whole-note scores alone, scaled so that the best gets `ceiling`. This keeps notes that
/// are appended after the shortlist from outscoring it.
fn score_below(ceiling: f32, candidates: &mut [Candidate], note_scores: &[f32]) {
    // This call normalizes the passage scores. The note scores that it sets are replaced below.
    combine_scores(candidates, note_scores, 0.0);
    let best = candidates.iter().map(|candidate| note_scores[candidate.number]).fold(f32::EPSILON, f32::max);
    for candidate in candidates {
        candidate.score = ceiling * note_scores[candidate.number] / best;
    }
}

/// Sets each candidate's score to a weighted sum of its whole-note score and its two best passage scores. Note and
/// passage scores are first normalized, so that the best among all candidates is 1.
fn combine_scores(candidates: &mut [Candidate], note_scores: &[f32], pasted_share: f32) {
    // A pasted text may match one lesson closely and yet match a long note of lessons poorly as a whole. For such a
    // query, the best passage therefore sets a lower bound on the note's score.
    let note_score = |candidate: &Candidate| {
        note_scores[candidate.number]
            .max(pasted_share * PASSAGE_TO_NOTE_FACTOR * candidate.best_passage_score())
    };
    let mut best_note_score = f32::EPSILON;
    let mut best_passage_score = f32::EPSILON;
    for candidate in candidates.iter() {
        best_note_score = best_note_score.max(note_score(candidate));
        best_passage_score = best_passage_score.max(candidate.best_passage_score());
    }
    let passage_factor = passage_factor(candidates, pasted_share);
    for candidate in candidates {
        candidate.score = note_score(candidate) / best_note_score;
        for score in &mut candidate.passage_scores {
            *score /= best_passage_score;
        }
        let (best, second_best) = top_two(&candidate.passage_scores);
        candidate.score +=
            passage_factor * (BEST_PASSAGE_WEIGHT * best + SECOND_PASSAGE_WEIGHT * second_best);
    }
}

/// How much passage scores count beside whole-note scores. They count less for a pasted text, and more among long
/// notes, since it means little that a long note has a word somewhere.
fn passage_factor(candidates: &[Candidate], pasted_share: f32) -> f32 {
    let relative_length = |candidate: &Candidate| {
        (candidate.passage_scores.len() as f32 / TYPICAL_PASSAGE_COUNT).min(MAX_RELATIVE_LENGTH)
    };
    let mean_length = candidates.iter().map(relative_length).sum::<f32>() / candidates.len().max(1) as f32;
    (1.0 - pasted_share * (1.0 - PASTED_PASSAGE_FACTOR)) * mean_length.cbrt()
}

/// Boosts a note whose name or alias is the query `text`, and the notes in `identifier_matches`. Demotes retired notes.
fn adjust_for_names_and_status(
    collection: &Collection,
    text: &str,
    filter: &Filter,
    identifier_matches: &[usize],
    candidates: &mut [Candidate],
) {
    let best = candidates.iter().map(|candidate| candidate.score).fold(0.0, f32::max);
    let query_key = anchor_key(text);
    for candidate in candidates {
        let note = collection.note(candidate.number);
        // The boost is added, not multiplied, since a note need not mention its own name anywhere.
        if note.aliases().chain([stem(note.path())]).any(|name| anchor_key(name) == query_key) {
            candidate.score += best;
        }
        if identifier_matches.contains(&candidate.number) {
            candidate.score *= IDENTIFIER_BOOST;
        }
        if filter.successions.is_retired(note) {
            candidate.score *= RETIRED_FACTOR;
        }
    }
}

/// Moves a newer candidate in front of an older one whose best passage it restates.
fn put_newer_first(
    collection: &Collection,
    words: &[WeightedWord],
    date_of: DateLookup,
    candidates: &mut [Candidate],
) {
    let word_weights: Vec<_> = words.iter().map(|word| word.passage_weight).collect();
    let scores_by_rank: Vec<_> = candidates.iter().map(|candidate| candidate.score).collect();
    recency::promote_newer(
        candidates,
        |candidate| date_of(collection.note(candidate.number)),
        |older, newer| {
            older.best_passage(collection).is_restated_by(&newer.best_passage(collection), &word_weights)
        },
    );
    // Each candidate takes the score of its new rank, which decides how much of it is shown.
    for (candidate, score) in candidates.iter_mut().zip(scores_by_rank) {
        candidate.score = score;
    }
}

fn sort_best_first(collection: &Collection, candidates: &mut [Candidate]) {
    candidates.sort_by(|a, b| {
        b.score.total_cmp(&a.score).then_with(|| compare_paths(collection, a.number, b.number))
    });
}

/// Orders two note numbers by their paths. This breaks a tie the same way in every process, whichever shards it has.
fn compare_paths(collection: &Collection, first: usize, second: usize) -> Ordering {
    collection.note(first).path().cmp(collection.note(second).path())
}

/// The numbers among the sorted `notes` that contain one of the query's identifiers, with its words consecutive and in
/// order. A note appears once for each identifier that it contains.
fn notes_with_identifiers(collection: &Collection, query: &Query, notes: &[usize]) -> Vec<usize> {
    query.identifiers.iter().flat_map(|identifier| notes_with_phrase(collection, identifier, notes)).collect()
}

/// The highest and the second-highest of `scores`, with 0 for a missing one.
fn top_two(scores: &[f32]) -> (f32, f32) {
    let mut first = 0.0_f32;
    let mut second = 0.0_f32;
    for score in scores.iter().copied() {
        second = second.max(score.min(first));
        first = first.max(score);
    }
    (first, second)
}

/// Makes a candidate, with passage scores, of each of the sorted `notes`. A note is omitted if it matches only in
/// lessons that do not pass `filter`.
fn score_passages(
    collection: &Collection,
    scorer: &Scorer,
    words: &[WeightedWord],
    notes: &[usize],
    filter: &Filter,
) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (&number, mut matches) in notes.iter().zip(body_matches(collection, words, notes)) {
        let table = collection.table(number);
        let allowed_parts = filter.allowed_parts(collection.note(number));
        if let AllowedParts::Only(_) = allowed_parts {
            matches.retain(|found| {
                let row = table.row_at(found.position);
                allowed_parts.contains(table.passages[row].range().start)
            });
            if matches.is_empty() {
                continue;
            }
        }
        matches.sort_unstable();
        let mut passage_scores = scorer.passage_scores(table, &matches, words);
        // A note usually opens with its main point, unless it is a list of lessons.
        if let Some(opening) = table.passages.iter().position(|row| row.is_prose())
            && !holds_lessons(collection.note(number).path())
        {
            passage_scores[opening] *= OPENING_BOOST;
        }
        candidates.push(Candidate { number, passage_scores, score: 0.0, allowed_parts, matches });
    }
    candidates
}

/// For each of the sorted `notes`, every occurrence of the query's `words` in its body, unsorted.
fn body_matches(collection: &Collection, words: &[WeightedWord], notes: &[usize]) -> Vec<Vec<WordMatch>> {
    let mut matches = vec![Vec::new(); notes.len()];
    for (word_index, weighted) in words.iter().enumerate() {
        for term in &weighted.word.terms {
            collection.for_each_posting_among(Zone::Body, term, notes, |note_index, posting| {
                matches[note_index]
                    .extend(posting.positions().map(|position| WordMatch { position, word_index }));
            });
        }
    }
    matches
}
