//! Reverts one change in a text that others have changed since.
//!
//! This is the line-level step for a single text, and knows nothing of files or history. `vault/revert` decides which
//! changes to revert across the vault, and applies a [`ReversePatch`] for each edited note.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::DiffTag;
use xxhash_rust::xxh3::xxh3_64;

use super::line_context;
use super::line_fates::{LineFate, LineFates};
use crate::text::lines::{self, IndexedLines, LineCounter};
use crate::text::{changed_regions, diff};

/// The most characters of each text that an [`Overlap`] shows.
const MAX_EXCERPT_CHARS: usize = 800;
/// The most rewritten lines among which the place of removed text is estimated. With more, the undo is a conflict.
const MAX_ESTIMATED_GAP_LINES: usize = 100;

/// The data needed to revert a change, without the whole text from before or after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReversePatch {
    /// The hash of each line of the text after the change, without its ending.
    lines: Vec<u64>,
    hunks: Vec<UndoHunk>,
    /// Whether the text ended in a line break before the change.
    was_ended: bool,
    /// Whether the text ended in a line break after the change.
    is_ended: bool,
}

/// One contiguous block of lines that the change replaced.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct UndoHunk {
    /// The indexes of the lines that the change wrote, in the text after the change.
    written: Range<usize>,
    /// The text that those lines replaced.
    old: String,
    /// The start of the written text, to show in an [`Overlap`].
    excerpt: String,
}

/// The result of reverting a change.
#[derive(Debug, PartialEq, Eq)]
pub struct UndoResult {
    /// The whole text without the change.
    pub text: String,
    /// Whether the text had been changed again since. Those later changes are preserved.
    pub kept_later_changes: bool,
    /// The lines that the change added but that stay, because later lines are nested under them.
    pub kept_parents: Vec<String>,
}

/// A conflict: lines that the change wrote and someone has changed again.
#[derive(Debug, PartialEq, Eq)]
pub struct Overlap {
    /// The 1-based line of the conflict in the current text.
    pub line: usize,
    /// The text before the change.
    pub before: String,
    /// What the change wrote.
    pub written: String,
    /// The current text.
    pub now: String,
}

/// What has become of one hunk since the change.
enum HunkState {
    /// The hunk is still in effect and can be reverted.
    Intact,
    /// Someone has reverted the hunk already.
    AlreadyReverted,
    /// Someone has changed the hunk's lines again. The range gives the current lines at its position.
    Overlapped(Range<usize>),
}

/// How the current text relates to the text as the change left it.
struct Comparison {
    fates: LineFates,
    /// For each current line, whether it was written since the change.
    is_later: Vec<bool>,
    /// The hashes of those later lines.
    later_hashes: HashSet<u64>,
    has_later_changes: bool,
    is_last_line_unchanged: bool,
}

/// A restored piece of old text.
struct Insertion<'a> {
    /// The index of the current line that the text goes before.
    before_line: usize,
    text: &'a str,
}

/// The edits to the current text that revert a change.
struct UndoPlan<'a> {
    /// For each current line, whether it is removed.
    is_dropped: Vec<bool>,
    /// For each current line, whether the change added it without replacing any text.
    is_pure_addition: Vec<bool>,
    /// The old text of each hunk that is reverted, in order.
    insertions: Vec<Insertion<'a>>,
}

impl UndoPlan<'_> {
    /// Builds the reverted text from the `current` one.
    fn render(self, current: &str) -> String {
        let mut insertions = self.insertions.into_iter().peekable();
        let mut text = String::with_capacity(current.len());
        for (index, line) in lines::of(current).enumerate() {
            while let Some(insertion) = insertions.next_if(|insertion| insertion.before_line <= index) {
                text += insertion.text;
            }
            if !self.is_dropped[index] {
                text += &current[line.start..line.end];
            }
        }
        text.extend(insertions.map(|insertion| insertion.text));
        text
    }
}

impl UndoHunk {
    /// Whether the hunk replaced no text.
    fn is_pure_addition(&self) -> bool {
        self.old.trim().is_empty()
    }
}

impl ReversePatch {
    /// The patch that reverts the change from `old` to `new`.
    pub fn from_change(old: &str, new: &str) -> Self {
        let ending = lines::dominant_ending(new);
        let old_ended = with_final_ending(old, ending);
        let new_ended = with_final_ending(new, ending);
        let mut hunks = Vec::new();
        let mut line_counter = LineCounter::new(&new_ended);
        for region in changed_regions(&old_ended, &new_ended) {
            let first_line = line_counter.line_at(region.new.start) - 1;
            let old_lines = split_lines(&old_ended[region.old]);
            let new_lines = split_lines(&new_ended[region.new]);
            for (tag, replaced, written) in diff(&old_lines, &new_lines) {
                if tag != DiffTag::Equal {
                    hunks.push(UndoHunk {
                        written: first_line + written.start..first_line + written.end,
                        old: old_lines[replaced].concat(),
                        excerpt: excerpt_of(&new_lines[written].concat()),
                    });
                }
            }
        }
        Self {
            lines: lines::hashes(&new_ended).collect(),
            hunks,
            was_ended: lines::ends_at_line_start(old),
            is_ended: lines::ends_at_line_start(new),
        }
    }

    /// Reverts the change in `current`, and preserves later changes. Fails if someone has since edited the lines that
    /// the change wrote. Lines added beside or between them are no conflict, and a hunk that is reverted already is
    /// skipped.
    pub fn apply(&self, current: &str) -> Result<UndoResult, Overlap> {
        let current_ended = with_final_ending(current, lines::dominant_ending(current));
        let comparison = self.compare_with(&current_ended);
        let current_lines = IndexedLines::new(&current_ended);
        let mut plan = self.plan_undo(&comparison, &current_lines)?;

        let kept_later_changes = comparison.has_later_changes;
        let mut kept_parents = Vec::new();
        // Each hunk to revert has an insertion, even if its old text is empty.
        let has_hunk_to_revert = !plan.insertions.is_empty();
        if kept_later_changes && !has_hunk_to_revert {
            return Ok(UndoResult { text: current.to_owned(), kept_later_changes, kept_parents });
        }
        if comparison.is_later.contains(&true) && plan.is_pure_addition.contains(&true) {
            // An added heading or item stays if later lines are nested under it.
            for parent in parents_of_later_lines(&current_ended, &comparison.is_later) {
                if plan.is_pure_addition[parent] {
                    plan.is_dropped[parent] = false;
                    kept_parents.push(current_lines.text_of(parent..parent + 1).trim().to_owned());
                }
            }
        }
        let mut text = plan.render(&current_ended);

        // The final line break is reverted too, unless someone has changed the end of the text since.
        let is_end_untouched =
            comparison.is_last_line_unchanged && lines::ends_at_line_start(current) == self.is_ended;
        let needs_final_ending =
            if is_end_untouched { self.was_ended } else { lines::ends_at_line_start(current) };
        if !needs_final_ending && let Some(last) = lines::of(&text).last() {
            text.truncate(last.start + last.text.len());
        }
        Ok(UndoResult { text, kept_later_changes, kept_parents })
    }

    /// Compares the text as the change left it with `current`, which ends in a line break.
    fn compare_with(&self, current: &str) -> Comparison {
        let hashes: Vec<_> = lines::hashes(current).collect();
        let fates = LineFates::new(&self.lines, &hashes, self.hunks.iter().map(|hunk| hunk.written.clone()));
        let mut is_later = vec![true; hashes.len()];
        for fate in fates.of_lines(0..self.lines.len()).filter(|fate| fate.is_kept) {
            is_later[fate.current.start] = false;
        }
        Comparison {
            later_hashes: (0..hashes.len()).filter(|line| is_later[*line]).map(|line| hashes[line]).collect(),
            has_later_changes: hashes != self.lines,
            is_last_line_unchanged: hashes.last() == self.lines.last(),
            fates,
            is_later,
        }
    }

    /// Plans which of `current_lines` to drop and where to restore old text, for each hunk that is still in effect.
    /// Fails at the first hunk that conflicts.
    fn plan_undo(
        &self,
        comparison: &Comparison,
        current_lines: &IndexedLines,
    ) -> Result<UndoPlan<'_>, Overlap> {
        let fates = &comparison.fates;
        let mut plan = UndoPlan {
            is_dropped: vec![false; current_lines.count()],
            is_pure_addition: vec![false; current_lines.count()],
            insertions: Vec::new(),
        };
        for hunk in &self.hunks {
            match self.state_of(hunk, comparison, current_lines) {
                HunkState::Intact => {}
                HunkState::AlreadyReverted => continue,
                HunkState::Overlapped(conflict) => {
                    return Err(Overlap {
                        line: conflict.start + 1,
                        before: excerpt_of(&hunk.old),
                        written: hunk.excerpt.clone(),
                        now: excerpt_of(current_lines.text_of(conflict)),
                    });
                }
            }
            let kept = || fates.of_lines(hunk.written.clone()).filter(|fate| fate.is_kept);
            let is_pure_addition = hunk.is_pure_addition();
            for fate in kept() {
                plan.is_dropped[fate.current.start] = true;
                plan.is_pure_addition[fate.current.start] = is_pure_addition;
            }
            // The old text goes where the hunk's first surviving line is, or else after the line above the hunk.
            let before_line = match kept().next() {
                Some(first_kept) => first_kept.current.start,
                None => fates.above(hunk.written.start).map_or(0, |above| above.insert_after),
            };
            plan.insertions.push(Insertion { before_line, text: &hunk.old });
        }
        Ok(plan)
    }

    /// Decides whether `hunk` is intact, reverted already or in conflict in the `current` lines.
    fn state_of(&self, hunk: &UndoHunk, comparison: &Comparison, current: &IndexedLines) -> HunkState {
        let Comparison { fates, later_hashes, .. } = comparison;
        let hunk_fates = || fates.of_lines(hunk.written.clone());
        let (Some(first), Some(last)) = (hunk_fates().next(), hunk_fates().next_back()) else {
            return self.state_of_removal(hunk, fates, current);
        };
        let location = first.current.start..last.current.end.max(first.current.start);
        // Blank lines are ignored: they are all alike, so the diff may have matched the wrong ones.
        let blank_hash = xxh3_64(b"");
        let non_blank =
            || hunk_fates().zip(&self.lines[hunk.written.clone()]).filter(|(_, hash)| **hash != blank_hash);
        let lost = || non_blank().filter(|(fate, _)| !fate.is_kept);
        if lost().next().is_none() {
            return HunkState::Intact;
        }
        // A lost line that reappears among the later lines was moved, which counts as a conflict.
        let has_moved_line = lost().any(|(_, hash)| later_hashes.contains(hash));
        if has_moved_line {
            return HunkState::Overlapped(location);
        }
        let has_kept_line = non_blank().any(|(fate, _)| fate.is_kept);
        if !has_kept_line && is_restored(&hunk.old, current.text_of(location.clone())) {
            return HunkState::AlreadyReverted;
        }
        // Added lines that someone deleted, with nothing in their place, count as reverted.
        let is_deleted = |fate: LineFate| current.text_of(fate.current).trim().is_empty();
        let was_added_then_deleted = hunk.is_pure_addition() && lost().all(|(fate, _)| is_deleted(fate));
        if !was_added_then_deleted {
            return HunkState::Overlapped(location);
        }
        if has_kept_line { HunkState::Intact } else { HunkState::AlreadyReverted }
    }

    /// The state of a `hunk` that only removed lines. The hunk is already reverted if all those lines are back at their
    /// position in `current`. It is in conflict if only some are back, or if that position is no longer known.
    fn state_of_removal(&self, hunk: &UndoHunk, fates: &LineFates, current: &IndexedLines) -> HunkState {
        // The gap lies between the removal's two neighbours, and includes any lines that replaced a neighbour.
        let above = fates.above(hunk.written.start);
        let below = fates.of(hunk.written.start);
        let start = match &above {
            Some(above) if above.is_kept => above.current.end,
            Some(above) => above.current.start,
            None => 0,
        };
        let end = match &below {
            Some(below) if below.is_kept => below.current.start,
            Some(below) => below.current.end,
            None => current.count(),
        };
        let gap = start..end.max(start);
        let gap_text = current.text_of(gap.clone());
        if is_restored(&hunk.old, gap_text) {
            return HunkState::AlreadyReverted;
        }
        let gap_lines: HashSet<_> = non_blank_lines(gap_text).collect();
        let is_partly_restored = non_blank_lines(&hunk.old).any(|line| gap_lines.contains(line));
        let is_rewritten =
            self.lines.len() != current.count() && !self.lines.is_empty() && !fates.keeps_any();
        let has_lost_both_neighbours =
            above.is_some_and(|above| !above.is_kept) && below.is_some_and(|below| !below.is_kept);
        let is_position_lost = has_lost_both_neighbours && gap.len() > MAX_ESTIMATED_GAP_LINES;
        if is_partly_restored || is_rewritten || is_position_lost {
            HunkState::Overlapped(gap)
        } else {
            HunkState::Intact
        }
    }
}

/// Whether `current` contains all lines of `old` consecutively, ignoring blank lines and indentation. False if `old` is
/// blank.
fn is_restored(old: &str, current: &str) -> bool {
    // A substring search over the joined lines takes linear time.
    let joined = |text| non_blank_lines(text).fold("\n".to_owned(), |joined, line| joined + line + "\n");
    !old.trim().is_empty() && joined(current).contains(&joined(old))
}

/// The lines of `text` that are not blank, trimmed.
fn non_blank_lines(text: &str) -> impl Iterator<Item = &str> {
    lines::of(text).map(|line| line.text.trim()).filter(|line| !line.is_empty())
}

/// The indexes of the lines of `current` that a later line is nested under, at any depth, with their closing fences and
/// table delimiters. `is_later` tells for each line whether it was written since the change.
fn parents_of_later_lines(current: &str, is_later: &[bool]) -> BTreeSet<usize> {
    let contexts = line_context::line_contexts(current);
    let mut parents = BTreeSet::new();
    for later_line in (0..is_later.len()).filter(|line| is_later[*line]) {
        let mut line = later_line;
        while let Some(parent) = contexts[line].parent {
            // The ancestors of a known parent have been added already.
            let is_new = parents.insert(parent);
            if !is_new {
                break;
            }
            parents.extend(contexts[parent].partner);
            line = parent;
        }
    }
    parents
}

/// `text` with `ending` added if its last line has none, so that an append does not count as a change to that line.
fn with_final_ending<'a>(text: &'a str, ending: &str) -> Cow<'a, str> {
    if lines::ends_at_line_start(text) { text.into() } else { format!("{text}{ending}").into() }
}

/// The lines of `text`, each with its ending.
fn split_lines(text: &str) -> Vec<&str> {
    lines::of(text).map(|line| &text[line.start..line.end]).collect()
}

/// `text` shortened for display in an [`Overlap`].
fn excerpt_of(text: &str) -> String {
    lines::shorten(text.trim_end(), MAX_EXCERPT_CHARS)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn undone(old: &str, new: &str, current: &str) -> Result<String, Overlap> {
        ReversePatch::from_change(old, new).apply(current).map(|undone| undone.text)
    }

    #[test]
    fn what_others_did_beside_the_change_stays() {
        let cases = [
            ("a", "a\nmine\n", "a\nmine\ntheirs\n", "a\ntheirs\n"),
            ("a\nb\nc\n", "a\nB\nc\n", "A\nB\nC\n", "A\nb\nC\n"),
            ("a\nb\nc\n", "a\nc\n", "A\nC\n", "A\nb\nC\n"),
            ("a\n", "a\n1\n2\n", "a\n1\ntheirs\n2\n", "a\ntheirs\n"),
            ("a\nb\n", "a\n", "a\ntheirs\n", "a\nb\ntheirs\n"),
        ];
        for (old, new, current, wanted) in cases {
            assert_eq!(undone(old, new, current).unwrap(), wanted);
        }
    }

    #[test]
    fn the_lines_that_later_ones_stand_in_stay() {
        let cases = [
            ("x\n", "---\na: 1\n---\nx\n", "---\na: 1\nb: 2\n---\nx\n", "---\nb: 2\n---\nx\n"),
            (
                "---\nz:\n- 1\n---\n",
                "---\nz:\n- 1\nt:\n- a\n---\n",
                "---\nz:\n- 1\nt:\n- a\n- b\n---\n",
                "---\nz:\n- 1\nt:\n- b\n---\n",
            ),
            ("## No\n", "## No\n## Yes\n- a\n", "## No\n## Yes\n- a\n- b\n", "## No\n## Yes\n- b\n"),
            ("x\n", "x\n```sh\nls\n```\n", "x\n```sh\n# list\nls\n```\n", "x\n```sh\n# list\n```\n"),
            ("x\n", "x\n### Mine\na\n", "x\n### Mine\na\n### Theirs\nb\n", "x\n### Theirs\nb\n"),
        ];
        for (old, new, current, wanted) in cases {
            assert_eq!(undone(old, new, current).unwrap(), wanted);
        }
    }

    #[test]
    fn what_is_taken_back_already_is_passed_over() {
        let cases = [
            ("a\nb\nc\n", "a\nc\n", "a\nb\nc\nd\n", "a\nb\nc\nd\n"),
            ("a\nb\n", "a\nmine\n", "a\nb\ntheirs\n", "a\nb\ntheirs\n"),
            ("a\nb\nc\n", "A\nb\nC\n", "a\nb\nC\n", "a\nb\nc\n"),
            ("a\nz\n", "a\n1\n2\nz\n", "a\n2\nz\n", "a\nz\n"),
        ];
        for (old, new, current, wanted) in cases {
            assert_eq!(undone(old, new, current).unwrap(), wanted);
        }
    }

    #[test]
    fn a_line_that_has_moved_or_has_no_place_left_is_an_overlap() {
        assert_eq!(undone("one\ntwo\nthree\n", "one\nthree\n", "other\n").unwrap_err().before, "two");
        assert_eq!(undone("a\nb\nc\n", "mine\na\nb\nc\n", "a\nb\nc\nmine\n").unwrap_err().written, "mine");
    }

    #[test]
    fn an_added_section_that_ends_like_the_one_above_takes_none_of_its_lines() {
        let old = "Count: 1\n\n## A\nStatus: open\n";
        let new = "Count: 2\n\n## A\nStatus: open\n\n## B\nStatus: open\n";
        assert_eq!(undone(old, new, "Count: 2\n\n## A\nStatus: open\n").unwrap(), old);
        let current = "Count: 2\n\n## A\nStatus: open\n\n## B\nStatus: done\n";
        assert_eq!(undone(old, new, current).unwrap_err().now, "\n## B\nStatus: done");
    }

    #[test]
    fn removed_text_has_no_place_in_a_long_rewritten_passage() {
        let new = format!("top\n{}", "one\ntwo\n".repeat(100));
        let old = new.replacen("one\n", "one\nremoved\n", 1);
        let current = format!("top\n{}", "other\n".repeat(300));
        assert_eq!(undone(&old, &new, &current).unwrap_err().before, "removed");
    }

    #[test]
    fn a_line_that_both_changed_is_an_overlap() {
        let [before, written, now] = ["b", "mine", "theirs"].map(str::to_owned);
        assert_eq!(
            undone("a\nb\n", "a\nmine\n", "a\ntheirs\n"),
            Err(Overlap { line: 2, before, written, now })
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]
        #[test]
        fn with_no_later_change_every_byte_comes_back(old in "(a|b|é|\n|\n|\r\n){0,12}", new in "(a|b|é|\n|\n|\r\n){0,12}", other in "(a|b|\n){0,12}") {
            prop_assert_eq!(undone(&old, &new, &new), Ok(old.clone()));
            if let Err(overlap) = undone(&old, &new, &other) {
                prop_assert!(overlap.line <= lines::of(&other).count() + 1);
            }
        }
    }

    #[test]
    fn a_line_that_others_wrote_too_goes_with_its_own_change() {
        let (old, new) = ("- a\n  - same\n- b\n", "- a\n  - same\n- b\n- mine\n  - same\n");
        assert_eq!(undone(old, new, "- mine\n  - same\n- c\n  - same\n").unwrap(), "- c\n  - same\n");
        let (old, new) = ("- a\n  - same\n- z\n", "- mine\n  - same\n- a\n  - same\n- z\n");
        assert_eq!(undone(old, new, "- mine\n  - same\n- z\n").unwrap(), "- z\n");
    }
}
