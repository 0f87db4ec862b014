//! Ranked search: score whole notes, score the passages of the best, and add the two.

mod candidate;
mod feedback;
mod fusion;
mod scoring;

use std::cmp::Ordering;

use self::candidate::Candidate;
use self::scoring::Scorer;
use super::index::Collection;
use super::index::segment::Zone;
use super::meaning::Similarity;
use super::query::parse::{Query, Word};
use super::query::phrases::with_phrase;
use super::results::filter::AllowedParts;
use super::results::hit::RETIRED;
use super::results::recency::{self, DateLookup};
use super::{Filter, QueryAdjustments, SearchResults};
use crate::markdown::parse::links::anchor_key;
use crate::vault::{holds_lessons, stem};

/// How many notes are ranked by their passages too. It is the same for every page of a search, so that the pages fit.
const SHORTLIST: usize = 40;
/// What a note's best and second passages add to its score, where the best note by itself has 1.
const PASSAGE_WEIGHTS: (f32, f32) = (1.4, 0.14);
/// Those weights are for notes of so many passages.
const USUAL_PASSAGES: f32 = 20.0;
/// What the score of a note's first paragraph is multiplied by.
const OPENING: f32 = 1.35;
/// What is left of those weights when the query is a whole text, which no one passage has much of.
const PASSAGES_IN_A_TEXT: f32 = 0.3;
/// What a passage's score is worth then as that of a note.
const PASSAGE_AS_NOTE: f32 = 0.8;
/// How many notes of lessons have their passages scored then in any case.
const LESSON_NOTES: usize = 20;
/// What the score of a note is multiplied by when it has an identifier or a path from the query whole.
const EXACT: f32 = 2.0;

/// The `limit` notes that best answer `text`.
pub fn rank<'a>(
    collection: &Collection<'a>,
    text: &str,
    filter: &Filter,
    limit: usize,
    similarity: Option<&Similarity>,
    dating: DateLookup,
) -> SearchResults<'a> {
    let mut query = Query::parse(text, collection.languages());
    let is_open = filter.is_open();
    let is_allowed = |number: &usize| is_open || filter.allows(collection.note(*number));
    let mut reading = understand(collection, &mut query, is_allowed);
    let mut scorer = Scorer::new(collection, query.wordiness);
    let mut note_scores = vec![0.0; collection.span];
    let words: Vec<_> =
        query.words.iter().map(|word| (word, scorer.add_word(word, &mut note_scores))).collect();

    let close = similarity.map_or(Vec::new(), |similarity| fusion::closest(similarity, is_allowed));
    let is_match = |number: &usize| note_scores[*number] > 0.0 || close.binary_search(number).is_ok();
    let mut matching: Vec<_> = (0..collection.span).filter(is_match).filter(is_allowed).collect();
    for (quoted, phrase) in &query.phrases {
        let holding = with_phrase(collection, phrase, &matching);
        if holding.is_empty() && !query.is_phrase {
            reading.unmatched_phrases.push(quoted.clone());
        } else if query.requires_phrases {
            matching = holding;
        }
    }
    let mut total = matching.len();

    // These have their passages scored, however little their whole notes score.
    let mut favoured = close;
    if query.wordiness > 0.0 {
        favoured.extend(best_notes_of_lessons(collection, &matching, &note_scores));
        favoured.sort_unstable();
    }
    let (mut shortlist, mut rest): (Vec<_>, Vec<_>) =
        matching.into_iter().partition(|number| favoured.binary_search(number).is_ok());
    shortlist.extend(take_best(collection, &mut rest, &note_scores, SHORTLIST));
    shortlist.sort_unstable();
    let mut candidates = score_passages(collection, &scorer, &words, &shortlist, filter);
    total -= shortlist.len() - candidates.len();
    add_up(&mut candidates, &note_scores, query.wordiness);
    if let Some(similarity) = similarity {
        fusion::fuse(collection, similarity, &query, &mut candidates);
    }
    sort_best_first(collection, &mut candidates);
    feedback::raise_alike(collection, &scorer, &mut candidates, query.wordiness);
    weigh_names_and_status(
        collection,
        text,
        filter,
        &with_identifiers(collection, &query, &shortlist),
        &mut candidates,
    );
    sort_best_first(collection, &mut candidates);

    let worths: Vec<_> = words.iter().map(|(_, worth)| *worth).collect();
    put_newer_first(collection, &worths, dating, &mut candidates);

    let best = candidates.first().map_or(1.0, |candidate| candidate.score);
    filter
        .successions
        .put_successors_first(&mut candidates, |candidate| collection.note(candidate.number).path());
    if candidates.len() < limit {
        let next = take_best(collection, &mut rest, &note_scores, limit);
        let mut others = score_passages(collection, &scorer, &words, &next, filter);
        total -= next.len() - others.len();
        place_after(candidates.last().map_or(best, |last| last.score), &mut others, &note_scores);
        sort_best_first(collection, &mut others);
        candidates.extend(others);
    }
    let hits =
        candidates.iter().take(limit).map(|candidate| candidate.hit(collection, candidate.score / best));
    SearchResults { hits: hits.collect(), total, reading }
}

/// Fits the words of `query` to those of the notes.
fn understand(
    collection: &Collection,
    query: &mut Query,
    is_allowed: impl Fn(&usize) -> bool,
) -> QueryAdjustments {
    if query.wordiness < 1.0 {
        query.add_compounds(collection);
    }
    let unknown = query.unknown_words(collection, &is_allowed);
    let corrections = query.forgive_typos(collection, &is_allowed);
    query.keep_telling_words(collection);
    QueryAdjustments { corrections, unknown, unmatched_phrases: Vec::new() }
}

/// Takes the `count` with the highest `scores` out of `notes`, which are sorted by number, as the result is.
fn take_best(collection: &Collection, notes: &mut Vec<usize>, scores: &[f32], count: usize) -> Vec<usize> {
    if notes.len() <= count {
        return std::mem::take(notes);
    }
    // Plain numbers are far quicker to order than notes, whose ties go by their paths.
    let mut all: Vec<_> = notes.iter().map(|number| scores[*number]).collect();
    let cut = *all.select_nth_unstable_by(count, |a, b| b.total_cmp(a)).1;
    let mut best: Vec<_> =
        notes.iter().copied().filter(|number| scores[*number].total_cmp(&cut).is_ge()).collect();
    best.select_nth_unstable_by(count, |a, b| {
        scores[*b].total_cmp(&scores[*a]).then_with(|| by_path(collection, *a, *b))
    });
    best.truncate(count);
    best.sort_unstable();
    notes.retain(|number| scores[*number] < cut || best.binary_search(number).is_err());
    best
}

fn best_notes_of_lessons(collection: &Collection, matching: &[usize], scores: &[f32]) -> Vec<usize> {
    let mut notes: Vec<_> =
        matching.iter().copied().filter(|number| holds_lessons(collection.note(*number).path())).collect();
    notes.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]).then_with(|| by_path(collection, *a, *b)));
    notes.truncate(LESSON_NOTES);
    notes
}

/// Scores `candidates` by their whole notes alone, and none above `ceiling`.
fn place_after(ceiling: f32, candidates: &mut [Candidate], note_scores: &[f32]) {
    add_up(candidates, note_scores, 0.0);
    let best = candidates.iter().map(|candidate| note_scores[candidate.number]).fold(f32::EPSILON, f32::max);
    for candidate in candidates {
        candidate.score = ceiling * note_scores[candidate.number] / best;
    }
}

/// Scores each candidate by its whole note and its two best passages, each as a share of the best of its kind.
fn add_up(candidates: &mut [Candidate], note_scores: &[f32], wordiness: f32) {
    // A note of many lessons is unlike any text as a whole, though one of them may be that very text.
    let as_note = |candidate: &Candidate| {
        note_scores[candidate.number].max(wordiness * PASSAGE_AS_NOTE * candidate.best_passage())
    };
    let (mut best_note, mut best_passage) = (f32::EPSILON, f32::EPSILON);
    for candidate in candidates.iter() {
        best_note = best_note.max(as_note(candidate));
        best_passage = best_passage.max(candidate.best_passage());
    }
    // The longer the notes are, the less it tells that one has a word somewhere.
    let lengths =
        candidates.iter().map(|candidate| (candidate.passages.len() as f32 / USUAL_PASSAGES).min(10.0));
    let length = lengths.sum::<f32>() / candidates.len().max(1) as f32;
    let passages_share = (1.0 - wordiness * (1.0 - PASSAGES_IN_A_TEXT)) * length.cbrt();
    for candidate in candidates {
        candidate.score = as_note(candidate) / best_note;
        for score in &mut candidate.passages {
            *score /= best_passage;
        }
        let (first, second) = top_two(&candidate.passages);
        candidate.score += passages_share * (PASSAGE_WEIGHTS.0 * first + PASSAGE_WEIGHTS.1 * second);
    }
}

/// Raises a note that `text` names, and those that have an `exact` identifier of it. Lowers retired ones.
fn weigh_names_and_status(
    collection: &Collection,
    text: &str,
    filter: &Filter,
    exact: &[usize],
    candidates: &mut [Candidate],
) {
    let best = candidates.iter().map(|candidate| candidate.score).fold(0.0, f32::max);
    let name = anchor_key(text);
    for candidate in candidates {
        let note = collection.note(candidate.number);
        // A note that is asked for by name need not say its name anywhere.
        if note.aliases().chain([stem(note.path())]).any(|own| anchor_key(own) == name) {
            candidate.score += best;
        }
        if exact.contains(&candidate.number) {
            candidate.score *= EXACT;
        }
        if filter.successions.is_retired(note) {
            candidate.score *= RETIRED;
        }
    }
}

/// `worths` are those of the query's words.
fn put_newer_first(
    collection: &Collection,
    worths: &[f32],
    dating: DateLookup,
    candidates: &mut [Candidate],
) {
    let scores: Vec<_> = candidates.iter().map(|candidate| candidate.score).collect();
    recency::put_first(
        candidates,
        |candidate| dating(collection.note(candidate.number)),
        |one, other| one.statement(collection).is_restated_by(&other.statement(collection), worths),
    );
    // Each takes the score of its new place, which decides how much of it is shown.
    for (candidate, score) in candidates.iter_mut().zip(scores) {
        candidate.score = score;
    }
}

fn sort_best_first(collection: &Collection, candidates: &mut [Candidate]) {
    candidates
        .sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| by_path(collection, a.number, b.number)));
}

/// Breaks a tie in the same way in every process, whichever shards it has.
fn by_path(collection: &Collection, one: usize, other: usize) -> Ordering {
    collection.note(one).path().cmp(collection.note(other).path())
}

/// Those of the sorted `notes` that have an identifier of the query as it was typed.
fn with_identifiers(collection: &Collection, query: &Query, notes: &[usize]) -> Vec<usize> {
    query.identifiers.iter().flat_map(|identifier| with_phrase(collection, identifier, notes)).collect()
}

fn top_two(scores: &[f32]) -> (f32, f32) {
    let (mut first, mut second) = (0.0_f32, 0.0_f32);
    for score in scores.iter().copied() {
        second = second.max(score.min(first));
        first = first.max(score);
    }
    (first, second)
}

/// Leaves out a note of lessons that has the words only in lessons which do not pass `filter`.
fn score_passages(
    collection: &Collection,
    scorer: &Scorer,
    words: &[(&Word, f32)],
    notes: &[usize],
    filter: &Filter,
) -> Vec<Candidate> {
    let mut matches = vec![Vec::new(); notes.len()];
    for (index, (word, _)) in words.iter().enumerate() {
        for term in &word.terms {
            collection.postings_among(Zone::Body, term, notes, |note, posting| {
                matches[note].extend(posting.positions().map(|position| (position, index)))
            });
        }
    }
    let mut candidates = Vec::new();
    for (number, mut matches) in notes.iter().copied().zip(matches) {
        let (table, parts) = (collection.table(number), filter.parts_of(collection.note(number)));
        if let AllowedParts::Only(_) = parts {
            matches.retain(|(position, _)| {
                let row = table.passages.partition_point(|row| row.position <= *position).saturating_sub(1);
                parts.contain(table.passages[row].range().start)
            });
            if matches.is_empty() {
                continue;
            }
        }
        matches.sort_unstable();
        let mut passages = scorer.passages(table, &matches, words);
        // A note opens with its point, unless it is a list of lessons.
        if let Some(opening) = table.passages.iter().position(|row| row.is_prose())
            && !holds_lessons(collection.note(number).path())
        {
            passages[opening] *= OPENING;
        }
        candidates.push(Candidate { number, passages, score: 0.0, parts, matches });
    }
    candidates
}
