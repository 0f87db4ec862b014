//! Records which lines a change wrote and removed, as positions and hashes. That is enough to tell them from other
//! changes' lines later, and holds none of the text.
//!
//! Unlike the hashes of what a session has read, these are stored in commit trailers and outlive the process. They must
//! therefore be small (32 bits for a whole run of lines), and the hash functions must never change.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::DiffTag;

use super::diff::{changed_regions, diff};
use super::lines::{self, LineCounter};

/// A change with more hunks than this is recorded as a single hunk that spans them all.
const MAX_HUNKS: usize = 100;
/// The base of the rolling polynomial hash over lines, which gives the hash of any run in constant time.
const HASH_BASE: u64 = 0x9e37_79b9_7f4a_7c15;

/// The positions and hashes of the lines that one change wrote to and removed from one text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Footprint {
    /// The whole text before the change; `None` if the change created it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<LineRun>,
    /// The whole text after the change; `None` if the change deleted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<LineRun>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hunks: Vec<Hunk>,
    /// Present if a single hunk stands for many, since that hunk also spans unchanged lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    line_counts: Option<LineCounts>,
}

/// The size of a change in lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCounts {
    /// The lines that the change wrote.
    pub added: usize,
    /// The lines that the change removed.
    pub removed: usize,
}

/// A run of consecutive lines: their count, and their hash without line endings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LineRun(usize, u32);

/// One contiguous block of removed and added lines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Hunk {
    /// The 1-based line at which the hunk starts in the changed text.
    line: usize,
    /// The line above the hunk, which tells identical runs apart.
    above: LineRun,
    #[serde(skip_serializing_if = "LineRun::is_empty")]
    removed: LineRun,
    #[serde(skip_serializing_if = "LineRun::is_empty")]
    added: LineRun,
    /// How often the added lines occur elsewhere in the changed text. For a pure removal, how often the removed lines
    /// still occur.
    #[serde(skip_serializing_if = "is_zero")]
    copies: usize,
}

/// A text with a rolling hash over its lines, which can be searched for a [`LineRun`].
struct HashedText<'a> {
    text: &'a str,
    /// Element `n` is the polynomial hash of the first `n` lines.
    prefix_hashes: Vec<u64>,
}

impl LineRun {
    /// The run that consists of all lines of `text`.
    pub fn from_text(text: &str) -> Self {
        Self::from_hashes(lines::hashes(text))
    }

    /// The run of the lines that have these `hashes`. It keeps the upper 32 bits of their polynomial hash.
    fn from_hashes(hashes: impl Iterator<Item = u64>) -> Self {
        let mut count = 0;
        let mut polynomial = 0;
        for hash in hashes {
            count += 1;
            polynomial = append_hash(polynomial, hash);
        }
        Self(count, (polynomial >> 32) as u32)
    }

    fn line_count(&self) -> usize {
        self.0
    }

    fn is_empty(&self) -> bool {
        self.0 == 0
    }
}

impl LineCounts {
    fn of(hunks: &[Hunk]) -> Self {
        let mut counts = Self::default();
        for hunk in hunks {
            counts.added = counts.added.saturating_add(hunk.added.line_count());
            counts.removed = counts.removed.saturating_add(hunk.removed.line_count());
        }
        counts
    }
}

/// The hunks that turn `old` into `new`, without their context: `above` and `copies`.
fn find_hunks(old: &str, new: &str) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    let mut line_counter = LineCounter::new(new);
    for region in changed_regions(old, new) {
        let first_line = line_counter.line_at(region.new.start);
        let old_lines: Vec<_> = lines::hashes(&old[region.old]).collect();
        let new_lines: Vec<_> = lines::hashes(&new[region.new]).collect();
        for (tag, removed, added) in diff(&old_lines, &new_lines) {
            if tag != DiffTag::Equal {
                hunks.push(Hunk {
                    line: first_line + added.start,
                    removed: LineRun::from_hashes(old_lines[removed].iter().copied()),
                    added: LineRun::from_hashes(new_lines[added].iter().copied()),
                    ..Hunk::default()
                });
            }
        }
    }
    hunks
}

impl Footprint {
    /// Records the change from `old` to `new`. `None` stands for a text that does not exist.
    pub fn from_change(old: Option<&str>, new: Option<&str>) -> Self {
        let old_text = old.unwrap_or_default();
        let new_text = new.unwrap_or_default();
        let mut hunks = find_hunks(old_text, new_text);
        let mut line_counts = None;
        if hunks.len() > MAX_HUNKS {
            line_counts = Some(LineCounts::of(&hunks));
            let (old_range, new_range) = lines::changed_ranges(old_text, new_text);
            hunks = vec![Hunk {
                line: lines::number_at(new_text, new_range.start),
                removed: LineRun::from_text(&old_text[old_range]),
                added: LineRun::from_text(&new_text[new_range]),
                ..Hunk::default()
            }];
        }
        let hashed_new = HashedText::new(new_text);
        for hunk in &mut hunks {
            hunk.above = hashed_new.line_above(hunk.line - 1);
            // `copies` excludes the hunk's own added lines, which are one of the occurrences in the new text.
            hunk.copies = if hunk.added.is_empty() {
                hashed_new.starts_of(hunk.removed).count()
            } else {
                hashed_new.starts_of(hunk.added).count().saturating_sub(1)
            };
        }
        Self { before: old.map(LineRun::from_text), after: new.map(LineRun::from_text), hunks, line_counts }
    }

    /// How many lines the change wrote and removed.
    pub fn line_counts(&self) -> LineCounts {
        self.line_counts.unwrap_or_else(|| LineCounts::of(&self.hunks))
    }

    /// Whether replacing `old` with `new` loses a non-blank run of lines that one of `footprints` added. A run is lost
    /// if it occurs in the changed part of `old`, and nowhere in `new`.
    pub fn loses_added_lines(footprints: &[Self], old: &str, new: &str) -> bool {
        let (replaced_range, _) = lines::changed_ranges(old, new);
        let replaced = HashedText::new(&old[replaced_range]);
        let added_runs = footprints.iter().flat_map(|footprint| &footprint.hunks).map(|hunk| hunk.added);
        let replaced_runs: Vec<_> = added_runs
            .filter(|run| replaced.find(*run).is_some_and(|lines| !lines.trim().is_empty()))
            .collect();
        if replaced_runs.is_empty() {
            return false;
        }
        let new = HashedText::new(new);
        replaced_runs.into_iter().any(|run| new.starts_of(run).next().is_none())
    }

    /// Whether any hunk of this change is in effect in `text`: its added lines are present, or for a pure removal its
    /// removed lines are absent.
    pub fn is_in_effect_in(&self, text: &str) -> bool {
        let text = HashedText::new(text);
        self.hunks.iter().any(|hunk| text.reflects(hunk))
    }

    /// Returns `text` with this change reverted. A footprint holds no text, so the removed lines are looked up in
    /// `earlier_versions`. `None` if any hunk's added or removed lines cannot be found.
    pub fn revert_in(&self, text: &str, earlier_versions: &[String]) -> Option<String> {
        let hashed = HashedText::new(text);
        let earlier_versions: Vec<_> = earlier_versions.iter().map(|text| HashedText::new(text)).collect();
        let ending = lines::dominant_ending(text);
        let mut reverted = String::new();
        let mut next_line = 0;
        for hunk in &self.hunks {
            let start = hashed.locate_hunk(hunk, next_line)?;
            reverted += hashed.lines(next_line..start);
            if !hunk.removed.is_empty() {
                let removed = earlier_versions.iter().find_map(|version| version.find(hunk.removed))?;
                for line in lines::of(removed) {
                    if !lines::ends_at_line_start(&reverted) {
                        reverted += ending;
                    }
                    reverted.extend([line.text, ending]);
                }
            }
            next_line = start + hunk.added.line_count();
        }
        Some(reverted + hashed.lines(next_line..hashed.line_count()))
    }
}

impl<'a> HashedText<'a> {
    /// Hashes the lines of `text`, and keeps the polynomial hash of every prefix.
    fn new(text: &'a str) -> Self {
        let mut prefix_hashes = vec![0];
        for hash in lines::hashes(text) {
            prefix_hashes.push(append_hash(prefix_hashes[prefix_hashes.len() - 1], hash));
        }
        Self { text, prefix_hashes }
    }

    fn line_count(&self) -> usize {
        self.prefix_hashes.len() - 1
    }

    /// The text of the lines with the 0-based `numbers`, line endings included.
    fn lines(&self, numbers: Range<usize>) -> &'a str {
        let start_of = |number| lines::of(self.text).nth(number).map_or(self.text.len(), |line| line.start);
        &self.text[start_of(numbers.start)..start_of(numbers.end)]
    }

    /// The run of `count` lines from the 0-based line `start`. `power` must be [`HASH_BASE`] to the power of `count`.
    fn run_at(&self, start: usize, count: usize, power: u64) -> LineRun {
        let polynomial =
            self.prefix_hashes[start + count].wrapping_sub(self.prefix_hashes[start].wrapping_mul(power));
        LineRun(count, (polynomial >> 32) as u32)
    }

    /// The single line above the 0-based line `start`, or an empty run at the top of the text.
    fn line_above(&self, start: usize) -> LineRun {
        if start == 0 { LineRun::default() } else { self.run_at(start - 1, 1, HASH_BASE) }
    }

    /// The 0-based index of each line at which an occurrence of `run` starts.
    fn starts_of(&self, run: LineRun) -> impl Iterator<Item = usize> {
        let count = run.line_count();
        let power = HASH_BASE.wrapping_pow(count as u32);
        let possible_starts = 0..self.prefix_hashes.len().saturating_sub(count);
        possible_starts.filter(move |start| self.run_at(*start, count, power) == run)
    }

    /// The text of the first occurrence of `run`.
    fn find(&self, run: LineRun) -> Option<&'a str> {
        let start = self.starts_of(run).next()?;
        Some(self.lines(start..start + run.line_count()))
    }

    /// Whether `hunk` is in effect in this text. Copies of its lines that existed apart from the hunk do not count.
    fn reflects(&self, hunk: &Hunk) -> bool {
        if hunk.added.is_empty() {
            self.starts_of(hunk.removed).count() <= hunk.copies
        } else {
            self.starts_of(hunk.added).count() > hunk.copies
        }
    }

    /// The 0-based line, at or after `min_start`, where the lines that `hunk` added start. Prefers an occurrence that
    /// directly follows the line `hunk.above`, then the one nearest to `hunk.line`. `None` if the hunk is not in
    /// effect, or the best occurrence could be someone else's copy of the same lines.
    fn locate_hunk(&self, hunk: &Hunk, min_start: usize) -> Option<usize> {
        let has_moved = |start: usize| self.line_above(start) != hunk.above;
        let best = self
            .starts_of(hunk.added)
            .filter(|start| *start >= min_start)
            .min_by_key(|start| (has_moved(*start), (start + 1).abs_diff(hunk.line)))?;
        let is_unambiguous = hunk.copies == 0 || hunk.added.is_empty() || !has_moved(best);
        if self.reflects(hunk) && is_unambiguous { Some(best) } else { None }
    }
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// Extends a `polynomial` hash of some lines by the `hash` of the next line.
fn append_hash(polynomial: u64, hash: u64) -> u64 {
    polynomial.wrapping_mul(HASH_BASE).wrapping_add(hash)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_stored_form_stays() {
        let stored =
            serde_json::to_string(&Footprint::from_change(Some("a\nb\n"), Some("a\r\nc\nd"))).unwrap();
        assert_eq!(
            stored,
            r#"{"before":[2,1479667320],"after":[3,3410335544],"hunks":[{"line":2,"above":[1,3871748790],"removed":[1,1465518876],"added":[2,296108216]}]}"#
        );
    }

    #[test]
    fn a_change_in_many_places_counts_only_its_own_lines() {
        let old: String = (0..150).map(|number| format!("kept {number}\nold {number}\n")).collect();
        let footprint = Footprint::from_change(Some(&old), Some(&old.replace("old", "new\nnew")));
        let stored: Footprint = serde_json::from_str(&serde_json::to_string(&footprint).unwrap()).unwrap();
        assert_eq!(stored.line_counts(), LineCounts { added: 300, removed: 150 });
    }

    #[test]
    fn only_its_own_lines_are_taken_out() {
        let footprint = Footprint::from_change(Some("a\nx\nb\nold\n"), Some("a\nx\nb\nx\n"));
        let earlier = ["b\r\nold\r\n".to_owned()];
        assert_eq!(
            footprint.revert_in("1\n2\na\nx\nb\nx\n3\n", &earlier).unwrap(),
            "1\n2\na\nx\nb\nold\n3\n"
        );
        assert_eq!(footprint.revert_in("a\nx\nb\ny\n", &earlier), None);
        assert_eq!(footprint.revert_in("a\nx\nb\nx\n", &[]), None);
    }

    #[test]
    fn taking_a_change_out_gives_the_text_before_it() {
        let text = || prop::collection::vec("[abc]?\n", 0..12).prop_map(|lines| lines.concat());
        proptest!(crate::seeded(1000), |(old in text(), new in text())| {
            let footprint = Footprint::from_change(Some(&old), Some(&new));
            prop_assert_eq!(footprint.revert_in(&new, std::slice::from_ref(&old)), Some(old));
        });
    }
}
