//! Ranked search: score whole notes, score the passages of the best, and add the two.

use super::fusion;
use super::index::Collection;
use super::meaning::Similarity;
use super::query::{Query, Word};
use super::scoring::{Rarity, Scorer};
use super::segment::Zone;
use super::{Excerpt, Filter, Found, Hit, feedback, knob};
use crate::markdown::links::anchor_key;
use crate::vault::stem;

/// How many notes have their passages scored, when fewer are asked for.
const SHORTLIST: usize = 40;
const EXCERPTS_PER_NOTE: usize = 14;
const SHORT_SECTION_WORDS: u32 = 110;
/// What is left of the score of an archived, deprecated or superseded note.
pub(super) const RETIRED: f32 = 0.5;
/// What the score of a note is multiplied by when it has an identifier or a path from the query whole.
const EXACT: f32 = 2.0;

pub(super) struct Candidate {
    pub number: usize,
    /// The score of each passage, where the best of all candidates has about 1.
    pub passages: Vec<f32>,
    pub score: f32,
}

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
    let words: Vec<_> =
        query.words.iter().map(|word| (word.clone(), scorer.add_word(word, &mut scores))).collect();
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
        candidate.score = scores[candidate.number] / best_note
            + knob("pw", 0.7) * (top.0.powf(knob("ppow", 1.0)) + knob("p2", 0.1) * top.1);
    }
    if let Some(similarity) = similarity {
        fusion::fuse(collection, similarity, query.is_identifier, &mut candidates);
    }
    let order = |candidates: &mut Vec<Candidate>| {
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| by_path(a.number, b.number)))
    };
    order(&mut candidates);
    add_feedback(collection, &mut scorer, &mut candidates);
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
        .map(|candidate| hit(collection, candidate, candidate.score / best))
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

/// Those of the sorted `notes` that have the words of `phrase` in a row.
fn with_phrase(collection: &Collection, phrase: &[Word], notes: &[usize]) -> Vec<usize> {
    let mut has_phrase = vec![false; notes.len()];
    for zone in [Zone::Body, Zone::Name, Zone::Labels] {
        // For each note, where the phrase could start given the words so far.
        let mut starts = vec![Vec::new(); notes.len()];
        for (offset, word) in (0..).zip(phrase) {
            let mut kept = vec![Vec::new(); notes.len()];
            for term in &word.terms {
                collection.positions(zone, term, notes, |note, positions| {
                    let shifted = positions.iter().filter_map(|position| position.checked_sub(offset));
                    kept[note] = shifted
                        .filter(|start| offset == 0 || starts[note].binary_search(start).is_ok())
                        .collect();
                });
            }
            starts = kept;
        }
        has_phrase.iter_mut().zip(&starts).for_each(|(has, starts)| *has |= !starts.is_empty());
    }
    notes.iter().zip(has_phrase).filter_map(|(note, has)| has.then_some(*note)).collect()
}

fn score_passages(
    collection: &Collection,
    scorer: &Scorer,
    words: &[(Word, Rarity)],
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

/// Raises the notes that share the words of the best ones. It reorders hits and adds none.
fn add_feedback(collection: &Collection, scorer: &mut Scorer, candidates: &mut [Candidate]) {
    let weight = knob("fw", 0.5);
    if candidates.len() < 3 || weight == 0.0 {
        return;
    }
    let mut best = Vec::new();
    for candidate in candidates.iter().take(knob("fdocs", 4.0) as usize) {
        let (text, rows) =
            (collection.note(candidate.number).text(), &collection.table(candidate.number).passages);
        let top = best_rows(&candidate.passages, knob("fpass", 3.0) as usize);
        let share = (candidate.score / candidates[0].score).powf(knob("fpow", 2.0));
        best.extend(top.iter().map(|row| (candidate.number, share, &text[rows[*row].range()])));
    }
    let mut scores = vec![0.0; collection.span];
    for word in feedback::words(collection, scorer.note_count(), &best) {
        scorer.add_word(&word, &mut scores);
    }
    let top = candidates.iter().map(|candidate| scores[candidate.number]).fold(f32::EPSILON, f32::max);
    candidates.iter_mut().for_each(|candidate| candidate.score += weight * scores[candidate.number] / top);
}

fn best_rows(scores: &[f32], limit: usize) -> Vec<usize> {
    let mut rows: Vec<_> = (0..scores.len()).filter(|row| scores[*row] > 0.0).collect();
    rows.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    rows.truncate(limit);
    rows
}

fn hit<'a>(collection: &Collection<'a>, candidate: &Candidate, standing: f32) -> Hit<'a> {
    let rows = &collection.table(candidate.number).passages;
    let range = |row: usize| rows[row].range();
    let excerpt = |row: usize, worth: f32| Excerpt {
        range: range(row),
        line: rows[row].line.to_native() as usize,
        heading: Some(rows[row].heading.to_native() as usize)
            .filter(|heading| *heading < rows.len() && !rows[row].is_heading)
            .map(range),
        matches: 0,
        worth: worth * standing.powf(knob("stand", 1.0)),
    };
    let mut worths = candidate.passages.clone();
    let best = worths.iter().copied().fold(0.0, f32::max);
    // Steps and tables answer only when they are whole, so the top hit shows all of a short section.
    if let Some(&top) = best_rows(&worths, 1).first().filter(|top| standing >= 1.0 && rows[**top].is_prose())
    {
        let section: Vec<_> = (0..rows.len())
            .filter(|row| rows[*row].is_prose() && rows[*row].heading == rows[top].heading)
            .collect();
        if section.iter().map(|row| u32::from(rows[*row].words.to_native())).sum::<u32>()
            <= SHORT_SECTION_WORDS
        {
            section.into_iter().for_each(|row| worths[row] = worths[row].max(0.7 * best));
        }
    }
    // A note that matches by a name, a title or a property says most in its opening.
    let by_label = (0..rows.len()).any(|row| rows[row].is_property && worths[row] > 0.5 * best)
        || !(0..rows.len()).any(|row| rows[row].is_prose() && worths[row] > 0.0);
    if let Some(opening) = rows.iter().position(|row| row.is_prose()).filter(|_| by_label) {
        worths[opening] = worths[opening].max(0.7 * best).max(0.4);
    }
    for (row, worth) in worths.iter_mut().enumerate() {
        // A heading is shown above its passages, and by itself only when it has none.
        let has_passages = rows[row].is_heading && rows.get(row + 1).is_some_and(|next| !next.is_heading);
        *worth *= if has_passages {
            0.0
        } else if rows[row].is_prose() {
            1.0
        } else {
            0.5
        };
    }
    let excerpts =
        best_rows(&worths, EXCERPTS_PER_NOTE).into_iter().map(|row| excerpt(row, worths[row])).collect();
    Hit { note: collection.note(candidate.number), excerpts, matches: 0 }
}
