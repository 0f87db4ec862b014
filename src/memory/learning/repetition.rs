//! Finds the instructions that a person has repeated across sessions, or has stated as a rule.
//!
//! People reword an instruction each time, but keep a pair of nearby words, such as "update" and "changelog". So clauses are
//! grouped by such pairs, the best pair first, and each group is shown by its most typical clause.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::cues::RuleCue;
use super::sentences::{Sentence, count_shared, opposite, term_set_of, terms_of};
use crate::trackers::DigestRow;

/// How far apart the two terms of a pair may be.
const MAX_PAIR_DISTANCE: usize = 2;
/// Only this many terms from the start of a clause say what it asks for.
const MAX_CLAUSE_TERMS: usize = 8;
/// Without a cue, an instruction must come in this many sessions.
const MIN_SESSIONS_WITHOUT_CUE: usize = 3;
/// A clause belongs to a group only if it has this Jaccard similarity to the typical one.
const MIN_SIMILARITY: f32 = 0.25;
/// The score of a rule that was stated once. It is just below that of an instruction without a cue in three sessions.
const STATED_ONCE_SCORE: f32 = 1.5;
/// A rule of more terms than this is mostly about one task, and scores half.
const MAX_RULE_TERMS: usize = 10;
/// The words of everyday tasks. An instruction of these alone is repeated because the task is, and is no preference.
const ROUTINE_WORDS: &str = "address branch bug change check code comment commit continue create current done double error \
    explain feature file first fix implement investigate issue latest look main merge new next one open plan pr problem proceed \
    pull push read rebase remove resolve review run see show start step task tell test work write";

/// An instruction with one of these points at something of its day, and means nothing without that.
const POINTING_PHRASES: &str =
    "this, these, those, above, below, add it, move it, put it, do it, do that, fix it, run it";

/// An instruction, with the sessions that gave it.
pub(super) struct InstructionGroup {
    /// Its most typical wording.
    pub text: String,
    /// The sorted terms of the clause that the group is about.
    pub terms: Vec<u64>,
    /// The rows that have it, newest first.
    pub rows: Vec<DigestRow<String>>,
    /// Grows with the number of sessions and the strength of the cues.
    pub score: f32,
}

/// One instruction clause in one row.
struct Mention<'a> {
    row: &'a DigestRow<String>,
    text: &'a str,
    cue: RuleCue,
    /// The whole sentence, without words such as "no" and "ok" at its start.
    sentence: &'a str,
    /// Whether the sentence has a further clause with a cue, as "use uv, never pip" has.
    has_other_cue: bool,
    /// The terms in their order.
    terms: Vec<u64>,
    /// The same terms, sorted and each once.
    term_set: Vec<u64>,
}

/// Groups the sentences in `rows`, which are sorted newest first. The best group comes first. One whose opposite was
/// said later is left out.
pub(super) fn group_instructions(rows: &[DigestRow<String>]) -> Vec<InstructionGroup> {
    let mentions: Vec<_> = rows.iter().flat_map(mentions_in).collect();
    let routine_terms = term_set_of(ROUTINE_WORDS);
    let mut by_pair = BTreeMap::<_, Vec<_>>::new();
    for mention in &mentions {
        for pair in mention.pairs() {
            by_pair.entry(pair).or_default().push(mention);
        }
    }
    let mut candidates = Vec::new();
    for (pair, members) in by_pair {
        let routine_count = count_shared(&pair, &routine_terms);
        if let Some(score) = score_of(&members, routine_count) {
            candidates.push((score, routine_count, members));
        }
    }
    candidates.sort_by(|(a, ..), (b, ..)| b.total_cmp(a));

    let mut groups = Vec::new();
    let mut grouped_rows = HashSet::new();
    for (_, routine_count, mut members) in candidates {
        members.retain(|mention| !grouped_rows.contains(&mention.row.id));
        let Some(typical) = most_typical(&members) else { continue };
        members.retain(|mention| mention.similarity_to(typical) >= MIN_SIMILARITY);
        if let Some(score) = score_of(&members, routine_count) {
            grouped_rows.extend(members.iter().map(|mention| mention.row.id));
            groups.push(InstructionGroup::new(typical, &members, score));
        }
    }
    for mention in mentions.iter().filter(|mention| mention.cue == RuleCue::Stated) {
        if grouped_rows.insert(mention.row.id) {
            let is_long = terms_of(&mention.row.data).len() > MAX_RULE_TERMS;
            let score = if is_long { STATED_ONCE_SCORE / 2.0 } else { STATED_ONCE_SCORE };
            groups.push(InstructionGroup::new(mention, &[mention], score));
        }
    }
    let mut newest_by_terms = HashMap::new();
    for mention in &mentions {
        newest_by_terms.entry(mention.term_set.as_slice()).or_insert(mention.row.time);
    }
    groups.retain(|group| {
        newest_by_terms.get(group.opposite_terms().as_slice()).is_none_or(|time| *time < group.rows[0].time)
    });
    groups.sort_by(|a, b| b.score.total_cmp(&a.score));
    groups
}

/// The instruction clauses of the sentence in `row`.
fn mentions_in(row: &DigestRow<String>) -> Vec<Mention<'_>> {
    let sentence = Sentence::parse(&row.data);
    let mut mentions = Vec::new();
    let clauses = sentence.instructions();
    for (index, clause) in clauses.iter().enumerate() {
        let cue = sentence.rule_cue_of(clause);
        if cue != RuleCue::Stated && clause.has_any(POINTING_PHRASES) {
            continue;
        }
        // What follows a clause and is no instruction itself belongs to it, as an example or a further object does.
        let end = clauses.get(index + 1).map_or(row.data.len(), |next| sentence.end_of_clause_before(next));
        let text = &row.data[clause.range.start..end];
        let mut terms = terms_of(sentence.text_of(clause));
        terms.truncate(MAX_CLAUSE_TERMS);
        let mut term_set = terms.clone();
        term_set.sort_unstable();
        term_set.dedup();
        if !terms.is_empty() {
            let whole = &row.data[sentence.clauses[0].range.start..];
            let has_other_cue =
                clauses.iter().filter(|other| sentence.rule_cue_of(other) != RuleCue::None).count() > 1;
            mentions.push(Mention { row, text, cue, sentence: whole, has_other_cue, terms, term_set });
        }
    }
    mentions
}

impl Mention<'_> {
    /// Each sorted pair of nearby terms. A clause with a cue and one term, such as "never pip", pairs that with itself.
    fn pairs(&self) -> HashSet<[u64; 2]> {
        if let [only] = self.term_set[..]
            && self.cue != RuleCue::None
        {
            return HashSet::from([[only, only]]);
        }
        let mut pairs = HashSet::new();
        for (index, first) in self.terms.iter().enumerate() {
            for second in
                self.terms[index + 1..].iter().take(MAX_PAIR_DISTANCE).filter(|second| *second != first)
            {
                pairs.insert([*first.min(second), *first.max(second)]);
            }
        }
        pairs
    }

    fn similarity_to(&self, other: &Self) -> f32 {
        let shared = count_shared(&self.term_set, &other.term_set);
        shared as f32 / (self.term_set.len() + other.term_set.len() - shared) as f32
    }
}

/// The score of a group of `members`, whose pair has `routine_count` routine terms. `None` if it is not worth suggesting.
fn score_of(members: &[&Mention], routine_count: usize) -> Option<f32> {
    let mut cue_by_session = HashMap::new();
    for mention in members {
        let cue = cue_by_session.entry(mention.row.session).or_insert(mention.cue);
        *cue = mention.cue.max(*cue);
    }
    let session_count = cue_by_session.len();
    // The mean is 0 without cues, 1 for hints, and 2 for stated rules.
    let mean_cue =
        cue_by_session.values().map(|cue| *cue as usize).sum::<usize>() as f32 / session_count as f32;
    let is_recurrent = session_count >= MIN_SESSIONS_WITHOUT_CUE && routine_count < 2;
    if session_count < 2 || (mean_cue < 1.0 && !is_recurrent) {
        return None;
    }
    let routine_weight = [1.0, 0.8, 0.5][routine_count];
    Some((session_count as f32).log2() * (1.0 + mean_cue) * routine_weight)
}

/// The member whose terms the others share most. A cue counts in its favour.
fn most_typical<'a>(members: &[&'a Mention<'a>]) -> Option<&'a Mention<'a>> {
    let mut frequencies = HashMap::<_, f32>::new();
    for term in members.iter().flat_map(|mention| &mention.term_set) {
        *frequencies.entry(term).or_default() += 1.0;
    }
    let typicality = |mention: &Mention| {
        let total: f32 = mention.term_set.iter().map(|term| frequencies[term]).sum();
        // This is the cosine to the group's centroid, apart from a constant factor.
        total / (mention.term_set.len() as f32).sqrt() * (1.0 + 0.1 * (mention.cue as usize) as f32)
    };
    // Among equals, a rule that also says what to do instead wins. Then the shortest, which has the least of any one task in it.
    members.iter().copied().max_by(|a, b| {
        typicality(a)
            .total_cmp(&typicality(b))
            .then(a.has_other_cue.cmp(&b.has_other_cue))
            .then(b.row.data.len().cmp(&a.row.data.len()))
    })
}

impl InstructionGroup {
    /// The sorted terms of the instruction that says the opposite.
    fn opposite_terms(&self) -> Vec<u64> {
        let mut terms: Vec<_> = self.terms.iter().copied().map(opposite).collect();
        terms.sort_unstable();
        terms
    }

    /// The group of `members`, in the words of the `typical` one. A rule keeps its whole sentence, which may hold its
    /// condition. Any other instruction is cut out of its sentence, whose other clauses are the task of that day.
    fn new(typical: &Mention, members: &[&Mention], score: f32) -> Self {
        let text = if typical.cue == RuleCue::None { as_order(typical.text) } else { typical.sentence };
        let mut rows: Vec<_> = members.iter().map(|mention| mention.row.clone()).collect();
        rows.dedup_by_key(|row| row.id);
        Self { text: text.to_owned(), terms: typical.term_set.clone(), rows, score }
    }
}

/// `clause` without a polite opening such as "can you", and without the punctuation that ends it.
fn as_order(clause: &str) -> &str {
    let clause = clause.trim_end_matches([',', ';', ':']);
    for opening in ["can you ", "could you ", "would you "] {
        if let Some((start, order)) = clause.split_at_checked(opening.len())
            && start.eq_ignore_ascii_case(opening)
        {
            return order.trim_end_matches('?');
        }
    }
    clause
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The texts and row counts of the groups, when each of `sentences` is from a session of its own.
    fn groups(sentences: &[&str]) -> Vec<(String, usize)> {
        let to_row = |(number, text): (u64, &&str)| DigestRow {
            id: number,
            session: number,
            time: -number.cast_signed(),
            data: text.to_string(),
        };
        let rows: Vec<_> = (0..).zip(sentences).map(to_row).collect();
        group_instructions(&rows).into_iter().map(|group| (group.text, group.rows.len())).collect()
    }

    #[test]
    fn a_reworded_instruction_is_one_group_without_the_task_around_it() {
        let sentences = [
            "commit and update the changelog",
            "fix the cart, then update changelog.md too",
            "can you update the changelog?",
        ];
        assert_eq!(groups(&sentences), [("update the changelog".to_owned(), 3)]);
        assert_eq!(groups(&sentences[..2]), []);
    }

    #[test]
    fn an_instruction_that_was_reversed_later_is_left_out() {
        assert_eq!(
            groups(&["use spaces, never tabs", "Always use tabs."]),
            [("use spaces, never tabs".to_owned(), 1)]
        );
    }

    #[test]
    fn routine_work_is_no_rule_and_a_repeated_rule_outranks_a_single_one() {
        let sentences = [
            "open a PR",
            "open the PR",
            "open a PR please",
            "always sort imports",
            "never pip",
            "no, never pip!",
        ];
        assert_eq!(groups(&sentences), [("never pip".to_owned(), 2), ("always sort imports".to_owned(), 1)]);
    }
}
