//! How to tell that a version of a note holds a change, after others have changed the note too.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::change_set::Change;
use crate::text::lines;
use crate::vault::Note;

/// So many lines from each end of a change stand for all of it.
const SAMPLES: usize = 8;

/// What must be true of one path in a commit that holds the change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommitCheck {
    /// From the vault's root.
    pub path: String,
    /// What it must show.
    pub sign: ExpectedContent,
    /// Whether the change counts as committed without it, as a move does without a note that links to it, or
    /// a change to many files without one of them.
    pub is_follower: bool,
}

/// Lines are given by their hashes, without their endings, which git may convert.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExpectedContent {
    /// There is no note.
    Gone,
    /// There is a note.
    Present,
    /// Each added line stands at least so many times, and each removed one at most so many.
    Lines { added: Vec<(u64, usize)>, removed: Vec<(u64, usize)> },
    /// The note has exactly these lines. Only that shows a change of their order.
    Text(u64),
}

impl CommitCheck {
    /// For each path that `changes` touch.
    pub(super) fn of(changes: &[Change]) -> Vec<Self> {
        let mut all = Vec::new();
        let is_one_of_many = changes.iter().filter(|change| !change.is_relink()).count() > 1;
        for change in changes {
            let is_follower = is_one_of_many || change.is_relink();
            let sign = match change {
                Change::Put { old, new, .. } => ExpectedContent::of(old.as_ref(), new),
                Change::Revive { new, .. } => ExpectedContent::of(None, new),
                Change::Remove { .. } => ExpectedContent::Gone,
                Change::Move { from, .. } => {
                    all.push(Self { path: from.to_string(), sign: ExpectedContent::Gone, is_follower });
                    ExpectedContent::Present
                }
                Change::MoveFolder { .. } => continue,
            };
            all.push(Self { path: change.path().to_string(), sign, is_follower });
        }
        all
    }
}

impl ExpectedContent {
    /// What shows that a note was changed from `old` to `new`.
    fn of(old: Option<&Note>, new: &Note) -> Self {
        // For a call that changed nothing, all lines count as added, so that it is told whether git has the text.
        let before = old.filter(|old| *old != new).map(|old| line_hashes(&old.bytes)).unwrap_or_default();
        let after = line_hashes(&new.bytes);
        let same_start = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
        // For each line after the unchanged start: how often the whole note had it, and has it now.
        let mut counts = FxHashMap::<u64, (usize, usize)>::default();
        for hash in &before[same_start..] {
            counts.entry(*hash).or_default().0 += 1;
        }
        for hash in &after[same_start..] {
            counts.entry(*hash).or_default().1 += 1;
        }
        for hash in &before[..same_start] {
            counts.entry(*hash).and_modify(|(was, is)| (*was, *is) = (*was + 1, *is + 1));
        }
        let sample = |hashes: &[u64], is_telling: fn(usize, usize) -> bool| {
            let telling =
                hashes[same_start..].iter().filter(|hash| is_telling(counts[hash].0, counts[hash].1));
            let mut telling: Vec<_> = telling.map(|hash| (*hash, counts[hash].1)).collect();
            if telling.len() > 2 * SAMPLES {
                telling.drain(SAMPLES..telling.len() - SAMPLES);
            }
            telling
        };
        // Others add and remove blank lines and labels too, so lines that are wholly new or gone tell best.
        let (mut added, mut removed) = (sample(&after, |was, _| was == 0), sample(&before, |_, is| is == 0));
        if added.is_empty() && removed.is_empty() {
            (added, removed) = (sample(&after, |was, is| is > was), sample(&before, |was, is| is < was));
        }
        if added.is_empty() && removed.is_empty() {
            Self::Text(hash_of(&after))
        } else {
            Self::Lines { added, removed }
        }
    }

    /// Whether a note of these `bytes` shows it.
    pub fn is_in(&self, bytes: &[u8]) -> bool {
        match self {
            Self::Gone => false,
            Self::Present => true,
            Self::Text(hash) => hash_of(&line_hashes(bytes)) == *hash,
            Self::Lines { added, removed } => {
                let hashes = line_hashes(bytes);
                let count = |wanted: &u64| hashes.iter().filter(|hash| *hash == wanted).count();
                added.iter().all(|(line, least)| count(line) >= *least)
                    && removed.iter().all(|(line, most)| count(line) <= *most)
            }
        }
    }
}

fn line_hashes(bytes: &[u8]) -> Vec<u64> {
    lines::of(&encoding_rs::UTF_8.decode(bytes).0).map(|line| xxh3_64(line.text.as_bytes())).collect()
}

fn hash_of(hashes: &[u64]) -> u64 {
    let mut whole = Xxh3::new();
    for hash in hashes {
        whole.update(&hash.to_le_bytes());
    }
    whole.digest()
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
            let sign = ExpectedContent::of(Some(&Note::with_text(None, old)), &Note::with_text(None, new));
            assert_eq!(
                [old, new, later].map(|text| sign.is_in(text.as_bytes())),
                [false, true, true],
                "{new:?}"
            );
        }
    }
}
