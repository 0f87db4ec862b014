//! Suggests rules and fixes from the digest. A suggestion becomes a lesson only when the owner or the session's model keeps it.

use std::path::Path;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::history::{PastCure, RecurringFailure, count_sessions, recurring_failures};
use super::known::{KnownStatements, covers};
use super::repetition::{InstructionGroup, group_instructions};
use super::scope::Scope;
use super::sentences::term_set_of;
use super::stops::forbidden_commands;
use crate::error::Result;
use crate::trackers::DigestTable;
use crate::workspace::Call;

/// The most suggestions of each kind.
const MAX_SUGGESTIONS: usize = 20;
/// The most instructions that are compared with what is known already.
const MAX_CANDIDATES: usize = 200;
/// How many other wordings are shown as evidence.
const MAX_QUOTES: usize = 2;
/// A suggestion is worth a reminder if it comes from this many sessions.
const MIN_SESSIONS_TO_REMIND: usize = 2;
const REMINDER_INTERVAL: Duration = Duration::from_secs(7 * 86_400);
/// A fix scores like an instruction that has a hint of a rule, for the same number of sessions.
const FIX_WEIGHT: f32 = 2.0;

/// Something that the owner may want to keep.
pub struct Suggestion {
    /// Names it on the command line. It stays the same while the suggestion does.
    pub id: String,
    /// What is suggested.
    pub proposal: Proposal,
    /// Why.
    pub evidence: Evidence,
    /// The sorted hashes by which it is recognized once it has been dismissed.
    hashes: Vec<u64>,
    score: f32,
}

/// What a suggestion would keep.
pub enum Proposal {
    /// An instruction in the user's own words, and a pattern for each command that it forbids.
    Rule { text: String, stops: Vec<String> },
    /// What cures a failure that recurs.
    Fix(PastCure),
}

/// Where a suggestion comes from.
pub struct Evidence {
    /// The number of sessions.
    pub sessions: usize,
    /// The first time, in milliseconds since 1970.
    pub first_time: i64,
    /// The last time.
    pub last_time: i64,
    /// Other sentences in which the user has said it, newest first.
    pub quotes: Vec<String>,
}

/// The suggestions for `scope`, best first. What is written down already or has been dismissed is left out.
pub fn suggestions(call: &Call, scope: &Scope) -> Result<Vec<Suggestion>> {
    without_known(call, scope, candidates(call, scope))
}

/// All that the digest of `scope` suggests, best first.
fn candidates(call: &Call, scope: &Scope) -> Vec<Suggestion> {
    let groups = group_instructions(&scope.digest.rows(DigestTable::Instructions));
    let mut candidates: Vec<_> = groups.into_iter().take(MAX_CANDIDATES).map(Suggestion::of_rule).collect();
    let failures = recurring_failures(call, scope).into_iter().take(MAX_SUGGESTIONS);
    candidates.extend(failures.map(|failure| Suggestion::of_fix(failure, &scope.root)));
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    candidates
}

/// The `candidates` that are neither written down, nor dismissed, nor another wording of a better one.
fn without_known(call: &Call, scope: &Scope, mut candidates: Vec<Suggestion>) -> Result<Vec<Suggestion>> {
    if candidates.is_empty() {
        return Ok(candidates);
    }
    let known = KnownStatements::load(call, &scope.root)?;
    let mut decided_terms = scope.digest.dismissals();
    let mut rule_count = 0;
    candidates.retain(|candidate| {
        if let Proposal::Fix(past) = &candidate.proposal {
            return !known.has_all(&term_set_of(&past.cure.command));
        }
        let is_new = rule_count < MAX_SUGGESTIONS
            && !decided_terms.iter().any(|terms| covers(terms, &candidate.hashes))
            && !known.covers(&candidate.hashes);
        decided_terms.push(candidate.hashes.clone());
        rule_count += usize::from(is_new);
        is_new
    });
    Ok(candidates)
}

/// Keeps `suggestion` from being made again, in these words or similar ones.
pub fn dismiss(scope: &Scope, suggestion: &Suggestion) -> Result<()> {
    scope.digest.add_dismissal(&suggestion.hashes)
}

/// The number of suggestions to remind the user of now. `None` unless one comes from several sessions, and a week has passed
/// since the last reminder.
pub fn take_reminder(call: &Call, scope: &Scope) -> Result<Option<usize>> {
    if scope.digest.was_reminded_within(REMINDER_INTERVAL) {
        return Ok(None);
    }
    let has_good_one = |list: &[Suggestion]| {
        list.iter().any(|suggestion| suggestion.evidence.sessions >= MIN_SESSIONS_TO_REMIND)
    };
    let candidates = candidates(call, scope);
    if !has_good_one(&candidates) {
        return Ok(None);
    }
    let waiting = without_known(call, scope, candidates)?;
    Ok(if has_good_one(&waiting) && scope.digest.mark_reminded(REMINDER_INTERVAL)? {
        Some(waiting.len())
    } else {
        None
    })
}

impl Suggestion {
    fn of_rule(InstructionGroup { text, terms, rows, score }: InstructionGroup) -> Self {
        let occurrences: Vec<_> = rows.iter().map(|row| (row.session, row.time)).collect();
        let mut quotes = Vec::new();
        for row in rows {
            if quotes.len() < MAX_QUOTES
                && !row.data.eq_ignore_ascii_case(&text)
                && !quotes.contains(&row.data)
            {
                quotes.push(row.data);
            }
        }
        let proposal = Proposal::Rule { stops: forbidden_commands(&text), text };
        Self::new(proposal, Evidence::new(&occurrences, quotes), terms, score)
    }

    fn of_fix(RecurringFailure { example, key, occurrences, .. }: RecurringFailure, root: &Path) -> Self {
        let evidence = Evidence::new(&occurrences, Vec::new());
        let score = FIX_WEIGHT * (evidence.sessions as f32).log2();
        Self::new(Proposal::Fix(example.relative_to(root)), evidence, vec![key], score)
    }

    fn new(proposal: Proposal, evidence: Evidence, hashes: Vec<u64>, score: f32) -> Self {
        let bytes: Vec<_> = hashes.iter().flat_map(|hash| hash.to_le_bytes()).collect();
        Self { id: format!("{:08x}", xxh3_64(&bytes) as u32), proposal, evidence, hashes, score }
    }
}

impl Evidence {
    /// The evidence of `occurrences`, each a session and a time, newest first.
    fn new(occurrences: &[(u64, i64)], quotes: Vec<String>) -> Self {
        let time_of = |occurrence: Option<&(u64, i64)>| occurrence.map_or(0, |(_, time)| *time);
        Self {
            sessions: count_sessions(occurrences),
            first_time: time_of(occurrences.last()),
            last_time: time_of(occurrences.first()),
            quotes,
        }
    }
}
