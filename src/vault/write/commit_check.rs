//! Checks that a committed version of a note contains a change, even after others have changed the note too.
//!
//! This samples a few line hashes with their counts, which can be checked anywhere in a note. A footprint
//! (`text/footprint.rs`) must instead locate every hunk so that it can be undone, and is stored in commits for good.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::change_set::Change;
use crate::text::{changed_regions, lines};
use crate::vault::Note;

/// How many lines from each end of a change stand for all of it.
const SAMPLED_LINES_PER_END: usize = 8;
/// The most changed lines of a text from which the sample is drawn, which bounds the memory for counting them.
const MAX_CANDIDATE_LINES: usize = 250_000;

/// What must be true of one path in a commit that holds the change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommitCheck {
    /// The path, relative to the vault's root.
    pub path: String,
    /// What the commit must have at the path.
    pub sign: ExpectedContent,
    /// Whether the change counts as committed even if this check fails. That holds for a note whose links only follow
    /// a move, and for each file of a change to several files.
    pub is_follower: bool,
}

/// What a commit must have at one path. Lines are hashed without their endings, which git may convert.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExpectedContent {
    /// There is no note.
    Gone,
    /// There is a note.
    Present,
    /// Pairs of a line's hash and a count. Each added line occurs at least that often, and each removed line at most.
    Lines { added: Vec<(u64, usize)>, removed: Vec<(u64, usize)> },
    /// The hash of all the note's lines. Only this detects a change that merely reorders lines.
    Text(u64),
}

impl CommitCheck {
    /// The checks for every file path that `changes` touch. A move has one for its old path and one for its new path.
    pub(super) fn for_changes(changes: &[Change]) -> Vec<Self> {
        let mut checks = Vec::new();
        let has_several_changes = changes.iter().filter(|change| !change.is_relink()).count() > 1;
        for change in changes {
            // The check of a follower may fail while the change as a whole still counts as committed.
            let is_follower = has_several_changes || change.is_relink();
            let expected = match change {
                Change::Put { old, new, .. } => ExpectedContent::for_edit(old.as_ref(), new),
                Change::Recreate { new, .. } => ExpectedContent::for_edit(None, new),
                Change::Remove { .. } => ExpectedContent::Gone,
                Change::Move { from, .. } => {
                    checks.push(Self { path: from.to_string(), sign: ExpectedContent::Gone, is_follower });
                    ExpectedContent::Present
                }
                Change::MoveFolder { .. } => continue,
            };
            checks.push(Self { path: change.path().to_string(), sign: expected, is_follower });
        }
        checks
    }
}

impl ExpectedContent {
    /// What a note must contain to show the edit from `old` to `new`: a sample of the added and removed lines, or the
    /// hash of the whole text if the edit adds and removes none.
    fn for_edit(old: Option<&Note>, new: &Note) -> Self {
        // For a call that changed nothing, all lines count as added, so that the caller learns whether git
        // has the text.
        let old_text = match old {
            Some(old) if old != new => old.text(),
            _ => Cow::Borrowed(""),
        };
        let new_text = new.text();
        let regions = changed_regions(&old_text, &new_text);
        let old_lines = regions.iter().flat_map(|region| lines::hashes(&old_text[region.old.clone()]));
        let new_lines = regions.iter().flat_map(|region| lines::hashes(&new_text[region.new.clone()]));
        let old_lines: Vec<_> = old_lines.take(MAX_CANDIDATE_LINES).collect();
        let new_lines: Vec<_> = new_lines.take(MAX_CANDIDATE_LINES).collect();
        let counts = count_lines(old_lines.iter().chain(&new_lines), &old_text, &new_text);

        // Lines that repeat, such as blank ones, are weak evidence, since other edits change their counts too. So lines
        // that are wholly new or wholly gone are tried first.
        let mut added = sample_lines(&new_lines, &counts, |count| count.before == 0);
        let mut removed = sample_lines(&old_lines, &counts, |count| count.after == 0);
        if added.is_empty() && removed.is_empty() {
            added = sample_lines(&new_lines, &counts, |count| count.after > count.before);
            removed = sample_lines(&old_lines, &counts, |count| count.after < count.before);
        }
        if added.is_empty() && removed.is_empty() {
            Self::Text(hash_of_lines(&new_text))
        } else {
            Self::Lines { added, removed }
        }
    }

    /// Whether an existing note with the content `bytes` meets the expectation.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        match self {
            Self::Gone => false,
            Self::Present => true,
            Self::Text(hash) => hash_of_lines(&text) == *hash,
            Self::Lines { added, removed } => {
                let counts = count_lines(added.iter().chain(removed).map(|(line, _)| line), "", &text);
                added.iter().all(|(line, min_count)| counts[line].after >= *min_count)
                    && removed.iter().all(|(line, max_count)| counts[line].after <= *max_count)
            }
        }
    }
}

/// How often a line occurs in the whole note, before and after an edit.
#[derive(Default)]
struct LineCount {
    before: usize,
    after: usize,
}

/// Counts the lines that have one of the `wanted` hashes in the whole of `old` and of `new`.
fn count_lines<'a>(wanted: impl Iterator<Item = &'a u64>, old: &str, new: &str) -> FxHashMap<u64, LineCount> {
    let mut counts: FxHashMap<_, _> = wanted.map(|hash| (*hash, LineCount::default())).collect();
    for hash in lines::hashes(old) {
        if let Some(count) = counts.get_mut(&hash) {
            count.before += 1;
        }
    }
    for hash in lines::hashes(new) {
        if let Some(count) = counts.get_mut(&hash) {
            count.after += 1;
        }
    }
    counts
}

/// The first and the last few of the line `hashes` whose count passes `is_wanted`, each with its count after the edit.
fn sample_lines(
    hashes: &[u64],
    counts: &FxHashMap<u64, LineCount>,
    is_wanted: fn(&LineCount) -> bool,
) -> Vec<(u64, usize)> {
    let mut sample = Vec::new();
    for hash in hashes {
        let count = &counts[hash];
        if is_wanted(count) {
            sample.push((*hash, count.after));
        }
    }
    if sample.len() > 2 * SAMPLED_LINES_PER_END {
        sample.drain(SAMPLED_LINES_PER_END..sample.len() - SAMPLED_LINES_PER_END);
    }
    sample
}

/// One hash for the whole sequence of the lines of `text`.
fn hash_of_lines(text: &str) -> u64 {
    let mut hasher = Xxh3::new();
    for hash in lines::hashes(text) {
        hasher.update(&hash.to_le_bytes());
    }
    hasher.digest()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_shows_among_other_edits_and_not_once_it_is_undone() {
        let changes = [
            ("a\nb", "a\nb\nc\n", "top\r\na\r\nb\r\nc\r\nd\r\n"),
            ("a\nb\n", "a\n", "a\nmore\n"),
            ("a\n", "a\na\n", "a\nb\na\n"),
            ("a\nb\n", "b\na\n", "b\r\na\r\n"),
        ];
        for (old, new, later) in changes {
            let expected =
                ExpectedContent::for_edit(Some(&Note::with_text(None, old)), &Note::with_text(None, new));
            assert_eq!(
                [old, new, later].map(|text| expected.matches(text.as_bytes())),
                [false, true, true],
                "{new:?}"
            );
        }
    }
}
