//! Which lines a change wrote and removed, by their places and hashes. That is enough to tell them from other
//! changes' lines later, and holds none of the text. It is a stored format, so the hashes must stay as they are.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::DiffTag;
use xxhash_rust::xxh3::xxh3_64;

use super::diff::diff;
use super::lines;

/// A change with more hunks is recorded as one, from the first to the last.
const MAX_HUNKS: usize = 100;
/// The base of the polynomial that joins the hashes of lines, so that any run's hash takes one step.
const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

/// What one change did to one text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Footprint {
    /// The whole text before it; `None` if there was none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<LineRun>,
    /// The whole text after it; `None` if it was deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<LineRun>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hunks: Vec<Hunk>,
}

/// Some lines in a row: how many, and the hash of them without their endings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LineRun(usize, u32);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Hunk {
    /// Where it starts in the changed text, from 1.
    line: usize,
    /// The line above it, which tells equal runs apart.
    above: LineRun,
    #[serde(skip_serializing_if = "LineRun::is_empty")]
    removed: LineRun,
    #[serde(skip_serializing_if = "LineRun::is_empty")]
    added: LineRun,
    /// How often the changed text has the added lines elsewhere, or if none were added, the removed ones.
    #[serde(skip_serializing_if = "is_zero")]
    copies: usize,
}

/// A text in which runs can be looked for.
struct HashedText<'a> {
    text: &'a str,
    /// The polynomial of the first so many lines.
    prefixes: Vec<u64>,
}

impl LineRun {
    /// All the lines of `text`.
    pub fn of(text: &str) -> Self {
        Self::of_hashes(line_hashes(text))
    }

    fn of_hashes(hashes: impl Iterator<Item = u64>) -> Self {
        let (count, polynomial) = hashes.fold((0, 0), |(count, sum), hash| (count + 1, extend(sum, hash)));
        Self(count, (polynomial >> 32) as u32)
    }

    fn is_empty(&self) -> bool {
        self.0 == 0
    }
}

impl Footprint {
    /// Of the change from `old` to `new`, where `None` is no text at all.
    pub fn of(old: Option<&str>, new: Option<&str>) -> Self {
        let (old_text, new_text) = (old.unwrap_or_default(), new.unwrap_or_default());
        let (replaced, written) = lines::differing(old_text, new_text);
        let (changed, same_lines) = (HashedText::of(new_text), lines::of(&new_text[..written.start]).count());
        let old_lines: Vec<_> = line_hashes(&old_text[replaced]).collect();
        let new_lines: Vec<_> = line_hashes(&new_text[written]).collect();

        let mut steps = diff(&old_lines, &new_lines);
        steps.retain(|(tag, ..)| *tag != DiffTag::Equal);
        if steps.len() > MAX_HUNKS {
            steps = vec![(DiffTag::Replace, 0..old_lines.len(), 0..new_lines.len())];
        }
        let mut hunks = Vec::new();
        for (_, removed, added) in steps {
            let start = same_lines + added.start;
            let (removed, added) = (
                LineRun::of_hashes(old_lines[removed].iter().copied()),
                LineRun::of_hashes(new_lines[added].iter().copied()),
            );
            let copies = if added.is_empty() {
                changed.places(removed).count()
            } else {
                changed.places(added).count() - 1
            };
            hunks.push(Hunk { line: start + 1, above: changed.line_above(start), removed, added, copies });
        }
        Self { before: old.map(LineRun::of), after: new.map(LineRun::of), hunks }
    }

    /// How many lines it wrote.
    pub fn lines_added(&self) -> usize {
        self.hunks.iter().fold(0, |sum, hunk| sum.saturating_add(hunk.added.0))
    }

    /// How many lines it removed.
    pub fn lines_removed(&self) -> usize {
        self.hunks.iter().fold(0, |sum, hunk| sum.saturating_add(hunk.removed.0))
    }

    /// Whether `old` has lines that one of these changes wrote, and `new` has them nowhere.
    pub fn is_any_lost(all: &[Self], old: &str, new: &str) -> bool {
        let replaced = HashedText::of(&old[lines::differing(old, new).0]);
        let runs = all.iter().flat_map(|footprint| &footprint.hunks).map(|hunk| hunk.added);
        let at_stake: Vec<_> =
            runs.filter(|run| replaced.find(*run).is_some_and(|lines| !lines.trim().is_empty())).collect();
        if at_stake.is_empty() {
            return false;
        }
        let new = HashedText::of(new);
        at_stake.into_iter().any(|run| new.places(run).next().is_none())
    }

    /// Whether `text` has lines that it wrote, or lacks lines that it removed.
    pub fn shows_in(&self, text: &str) -> bool {
        let text = HashedText::of(text);
        self.hunks.iter().any(|hunk| text.has(hunk))
    }

    /// `text` without this change, if it holds all that the change wrote and `earlier` texts hold all that it
    /// removed.
    pub fn take_out_of(&self, text: &str, earlier: &[String]) -> Option<String> {
        let hashed = HashedText::of(text);
        let earlier: Vec<_> = earlier.iter().map(|text| HashedText::of(text)).collect();
        let ending = lines::ending_of(text);
        let (mut result, mut copied) = (String::new(), 0);
        for hunk in &self.hunks {
            let start = hashed.place_of(hunk, copied)?;
            result += hashed.lines(copied..start);
            if !hunk.removed.is_empty() {
                let removed = earlier.iter().find_map(|text| text.find(hunk.removed))?;
                for line in lines::of(removed) {
                    let gap = if lines::is_ended(&result) { "" } else { ending };
                    result.extend([gap, line.text, ending]);
                }
            }
            copied = start + hunk.added.0;
        }
        Some(result + hashed.lines(copied..hashed.line_count()))
    }
}

impl<'a> HashedText<'a> {
    fn of(text: &'a str) -> Self {
        let mut prefixes = vec![0];
        for hash in line_hashes(text) {
            prefixes.push(extend(prefixes[prefixes.len() - 1], hash));
        }
        Self { text, prefixes }
    }

    fn line_count(&self) -> usize {
        self.prefixes.len() - 1
    }

    fn lines(&self, numbers: Range<usize>) -> &'a str {
        let start_of = |number| lines::of(self.text).nth(number).map_or(self.text.len(), |line| line.start);
        &self.text[start_of(numbers.start)..start_of(numbers.end)]
    }

    /// The run of `count` lines from `start`, where `power` is [`BASE`] to the power of that count.
    fn run_at(&self, start: usize, count: usize, power: u64) -> LineRun {
        let polynomial = self.prefixes[start + count].wrapping_sub(self.prefixes[start].wrapping_mul(power));
        LineRun(count, (polynomial >> 32) as u32)
    }

    fn line_above(&self, start: usize) -> LineRun {
        start.checked_sub(1).map_or(LineRun::default(), |above| self.run_at(above, 1, BASE))
    }

    /// Each line at which `run` starts.
    fn places(&self, run: LineRun) -> impl Iterator<Item = usize> {
        let power = BASE.wrapping_pow(run.0 as u32);
        (0..self.prefixes.len().saturating_sub(run.0))
            .filter(move |start| self.run_at(*start, run.0, power) == run)
    }

    fn find(&self, run: LineRun) -> Option<&'a str> {
        let start = self.places(run).next()?;
        Some(self.lines(start..start + run.0))
    }

    /// Whether `hunk` stands in it, beyond the copies of its lines that were there anyway.
    fn has(&self, hunk: &Hunk) -> bool {
        if hunk.added.is_empty() {
            self.places(hunk.removed).count() <= hunk.copies
        } else {
            self.places(hunk.added).count() > hunk.copies
        }
    }

    /// Where the lines of `hunk` start, at `first` or later. In doubt there is no such place: the lines that are
    /// found could be someone else's.
    fn place_of(&self, hunk: &Hunk, first: usize) -> Option<usize> {
        let places: Vec<_> = self.places(hunk.added).collect();
        let has_moved = |start: &usize| self.line_above(*start) != hunk.above;
        let best = places
            .into_iter()
            .filter(|start| *start >= first)
            .min_by_key(|start| (has_moved(start), (start + 1).abs_diff(hunk.line)))?;
        let is_unmistakable = hunk.copies == 0 || hunk.added.is_empty() || !has_moved(&best);
        (self.has(hunk) && is_unmistakable).then_some(best)
    }
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

fn line_hashes(text: &str) -> impl Iterator<Item = u64> {
    lines::of(text).map(|line| xxh3_64(line.text.as_bytes()))
}

fn extend(polynomial: u64, hash: u64) -> u64 {
    polynomial.wrapping_mul(BASE).wrapping_add(hash)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_stored_form_stays() {
        let stored = serde_json::to_string(&Footprint::of(Some("a\nb\n"), Some("a\r\nc\nd"))).unwrap();
        assert_eq!(
            stored,
            r#"{"before":[2,1479667320],"after":[3,3410335544],"hunks":[{"line":2,"above":[1,3871748790],"removed":[1,1465518876],"added":[2,296108216]}]}"#
        );
    }

    #[test]
    fn only_its_own_lines_are_taken_out() {
        let footprint = Footprint::of(Some("a\nx\nb\nold\n"), Some("a\nx\nb\nx\n"));
        let earlier = ["b\r\nold\r\n".to_owned()];
        assert_eq!(
            footprint.take_out_of("1\n2\na\nx\nb\nx\n3\n", &earlier).unwrap(),
            "1\n2\na\nx\nb\nold\n3\n"
        );
        assert_eq!(footprint.take_out_of("a\nx\nb\ny\n", &earlier), None);
        assert_eq!(footprint.take_out_of("a\nx\nb\nx\n", &[]), None);
    }

    #[test]
    fn taking_a_change_out_gives_the_text_before_it() {
        let text = || prop::collection::vec("[abc]?\n", 0..12).prop_map(|lines| lines.concat());
        proptest!(crate::seeded(1000), |(old in text(), new in text())| {
            let footprint = Footprint::of(Some(&old), Some(&new));
            prop_assert_eq!(footprint.take_out_of(&new, std::slice::from_ref(&old)), Some(old));
        });
    }
}
