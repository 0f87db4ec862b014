//! Takes one change back out of a text that others have changed since.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::DiffTag;
use xxhash_rust::xxh3::xxh3_64;

use super::line_context;
use crate::text::{diff, lines};

const SHOWN_CHARS: usize = 800;

/// What is needed to undo a change, without either whole text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReversePatch {
    /// The hash of each line as the change left it, without its ending.
    lines: Vec<u64>,
    hunks: Vec<Hunk>,
    /// Whether the last line had an ending before the change, and after it.
    was_ended: bool,
    is_ended: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Hunk {
    /// The lines that the change wrote.
    written: Range<usize>,
    /// What stood in their place.
    old: String,
    /// The start of what it wrote, to show in an overlap.
    excerpt: String,
}

/// The text without the change.
#[derive(Debug, PartialEq, Eq)]
pub struct UndoResult {
    /// The whole of it.
    pub text: String,
    /// Whether it holds later changes too.
    pub kept_later_changes: bool,
    /// The change's own lines that stay, since later ones stand in them.
    pub kept_parents: Vec<String>,
}

/// Lines that the change wrote and someone has changed again.
#[derive(Debug, PartialEq, Eq)]
pub struct Overlap {
    /// Where they are now, from 1.
    pub line: usize,
    /// What stood there before the change.
    pub before: String,
    /// What the change wrote.
    pub written: String,
    /// What stands there now.
    pub now: String,
}

/// What has become of one hunk since the change.
enum HunkState {
    /// It is there to be taken back.
    Standing,
    /// Someone has taken it back already.
    TakenBack,
    /// Someone has changed what it changed, and these lines stand there now.
    Overlapped(Range<usize>),
}

/// What has become of one line since the change.
#[derive(Clone)]
struct Fate {
    is_kept: bool,
    /// The line itself if it is kept, else the lines that took its place.
    now: Range<usize>,
    /// Where text that stood just after it belongs.
    next: usize,
}

impl Fate {
    /// Where the lines begin that are new from this one on.
    fn after_unless_changed(&self) -> usize {
        if self.is_kept { self.now.end } else { self.now.start }
    }
}

impl ReversePatch {
    /// For the change of `old` into `new`.
    pub fn of(old: &str, new: &str) -> Self {
        let ending = lines::ending_of(new);
        let (old_ended, new_ended) = (ended(old, ending), ended(new, ending));
        // Most changes leave most of a note as it was, and only the rest is compared.
        let same_bytes = old_ended.bytes().zip(new_ended.bytes()).take_while(|(a, b)| a == b).count();
        let same =
            new_ended.as_bytes()[..same_bytes].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let same_lines = lines::of(&new_ended[..same]).count();
        let (old_lines, new_lines) = (split(&old_ended[same..]), split(&new_ended[same..]));
        let mut hunks = Vec::new();
        for (tag, before, written) in diff(&old_lines, &new_lines) {
            if tag != DiffTag::Equal {
                let excerpt = shown(&new_lines[written.clone()]);
                let written = same_lines + written.start..same_lines + written.end;
                hunks.push(Hunk { written, old: old_lines[before].concat(), excerpt });
            }
        }
        Self {
            lines: hashes(&new_ended),
            hunks,
            was_ended: lines::is_ended(old),
            is_ended: lines::is_ended(new),
        }
    }

    /// `current` without the change. Lines that merely stand beside or between its own are no overlap, and neither
    /// is a part that someone has taken back already.
    pub fn apply(&self, current: &str) -> Result<UndoResult, Overlap> {
        let current_ended = ended(current, lines::ending_of(current));
        let current_lines = split(&current_ended);
        let current_hashes = hashes(&current_ended);
        let mut fates = self.fates(&current_hashes);
        for hunk in &self.hunks {
            self.keep_together(hunk, &mut fates, &current_hashes);
        }
        let kept: HashSet<_> = fates.iter().filter(|fate| fate.is_kept).map(|fate| fate.now.start).collect();
        let new_lines: HashSet<_> = (0..current_hashes.len())
            .filter(|line| !kept.contains(line))
            .map(|line| current_hashes[line])
            .collect();
        let mut is_dropped = vec![false; current_lines.len()];
        let mut is_pure_addition = vec![false; current_lines.len()];
        let mut insertions = Vec::new();
        for hunk in &self.hunks {
            match self.state_of(hunk, &fates, &current_lines, &new_lines) {
                HunkState::Standing => {}
                HunkState::TakenBack => continue,
                HunkState::Overlapped(now) => {
                    return Err(Overlap {
                        line: now.start + 1,
                        before: shown(&[&hunk.old]),
                        written: hunk.excerpt.clone(),
                        now: shown(&current_lines[now]),
                    });
                }
            }
            let own = &fates[hunk.written.clone()];
            for fate in own.iter().filter(|fate| fate.is_kept) {
                is_dropped[fate.now.start] = true;
                is_pure_addition[fate.now.start] = hunk.old.trim().is_empty();
            }
            let after_previous = hunk.written.start.checked_sub(1).map_or(0, |previous| fates[previous].next);
            let place = own.iter().find(|fate| fate.is_kept).map_or(after_previous, |fate| fate.now.start);
            insertions.push((place, hunk.old.as_str()));
        }
        let kept_later_changes = current_hashes != self.lines;
        if kept_later_changes && insertions.is_empty() {
            return Ok(UndoResult { text: current.to_owned(), kept_later_changes, kept_parents: Vec::new() });
        }
        let mut kept_parents = Vec::new();
        if kept_later_changes {
            for parent in parents_of_later_lines(&current_ended, &kept)
                .into_iter()
                .filter(|line| is_pure_addition[*line])
            {
                is_dropped[parent] = false;
                kept_parents.push(current_lines[parent].trim().to_owned());
            }
        }
        let mut insertions = insertions.into_iter().peekable();
        let mut text = String::with_capacity(current.len());
        for (index, line) in current_lines.iter().enumerate() {
            while let Some((_, old)) = insertions.next_if(|(place, _)| *place <= index) {
                text += old;
            }
            if !is_dropped[index] {
                text += line;
            }
        }
        text.extend(insertions.map(|(_, old)| old));
        let is_end_untouched =
            lines::is_ended(current) == self.is_ended && current_hashes.last() == self.lines.last();
        let is_to_be_ended = if is_end_untouched { self.was_ended } else { lines::is_ended(current) };
        if !is_to_be_ended && let Some(last) = lines::of(&text).last() {
            text.truncate(last.start + last.text.len());
        }
        Ok(UndoResult { text, kept_later_changes, kept_parents })
    }

    /// What has become of `hunk`. `new_lines` are the hashes of the lines that have been written since.
    fn state_of(&self, hunk: &Hunk, fates: &[Fate], current: &[&str], new_lines: &HashSet<u64>) -> HunkState {
        let own = &fates[hunk.written.clone()];
        let (Some(first), Some(last)) = (own.first(), own.last()) else {
            return Self::state_of_removal(hunk, fates, current);
        };
        let place = first.now.start..last.now.end.max(first.now.start);
        // Blank lines are all alike, so a diff may well take another one for ours.
        let filled =
            own.iter().zip(&self.lines[hunk.written.clone()]).filter(|(_, hash)| **hash != xxh3_64(b""));
        let (kept, lost): (Vec<_>, Vec<_>) = filled.partition(|(fate, _)| fate.is_kept);
        if lost.is_empty() {
            return HunkState::Standing;
        }
        if lost.iter().any(|(_, hash)| new_lines.contains(*hash)) {
            return HunkState::Overlapped(place);
        }
        if kept.is_empty() && is_back(&hunk.old, &current[place.clone()]) {
            return HunkState::TakenBack;
        }
        // Added lines that were only deleted, with nothing in their place, are as good as taken back.
        let is_deleted =
            |(fate, _): &(&Fate, &u64)| current[fate.now.clone()].iter().all(|line| line.trim().is_empty());
        if !hunk.old.trim().is_empty() || !lost.iter().all(is_deleted) {
            return HunkState::Overlapped(place);
        }
        if kept.is_empty() { HunkState::TakenBack } else { HunkState::Standing }
    }

    /// A hunk that only removed lines overlaps if some of them have been put back, or the whole note is rewritten.
    fn state_of_removal(hunk: &Hunk, fates: &[Fate], current: &[&str]) -> HunkState {
        let start =
            hunk.written.start.checked_sub(1).map_or(0, |previous| fates[previous].after_unless_changed());
        let end = fates
            .get(hunk.written.start)
            .map_or(current.len(), |next| if next.is_kept { next.now.start } else { next.now.end });
        let gap = start..end.max(start);
        if is_back(&hunk.old, &current[gap.clone()]) {
            return HunkState::TakenBack;
        }
        let standing: HashSet<_> = current[gap.clone()].iter().map(|line| line.trim()).collect();
        let is_partly_back = lines::of(&hunk.old)
            .any(|line| !line.text.trim().is_empty() && standing.contains(line.text.trim()));
        let is_rewritten =
            fates.len() != current.len() && !fates.is_empty() && fates.iter().all(|fate| !fate.is_kept);
        if is_partly_back || is_rewritten { HunkState::Overlapped(gap) } else { HunkState::Standing }
    }

    /// A diff may take an equal line further on for one of `hunk`'s. While all its lines still stand in a row,
    /// they are its own.
    fn keep_together(&self, hunk: &Hunk, fates: &mut [Fate], current: &[u64]) {
        let (written, own) = (&self.lines[hunk.written.clone()], &mut fates[hunk.written.clone()]);
        let kept = own.iter().enumerate().filter(|(_, fate)| fate.is_kept);
        let mut starts: Vec<_> =
            kept.filter_map(|(offset, fate)| fate.now.start.checked_sub(offset)).collect();
        starts.dedup();
        let Some(start) = starts.into_iter().find(|start| current[*start..].starts_with(written)) else {
            return;
        };
        for (line, fate) in (start..).zip(own) {
            *fate = Fate { is_kept: true, now: line..line + 1, next: line + 1 };
        }
    }

    fn fates(&self, current: &[u64]) -> Vec<Fate> {
        let mut fates = Vec::with_capacity(self.lines.len());
        for (tag, then, now) in diff(&self.lines, current) {
            for offset in 0..then.len() {
                let is_kept = tag == DiffTag::Equal;
                let own = if is_kept { now.start + offset..now.start + offset + 1 } else { now.clone() };
                fates.push(Fate { is_kept, now: own, next: (now.start + offset + 1).min(now.end) });
            }
        }
        fates
    }
}

/// Whether `place` has the lines of `old` that are not blank, in a row. It must have some.
fn is_back(old: &str, place: &[&str]) -> bool {
    let wanted: Vec<_> =
        lines::of(old).map(|line| line.text.trim()).filter(|line| !line.is_empty()).collect();
    let standing: Vec<_> = place.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
    // Joined, the lines are found in linear time.
    let joined = |lines: &[&str]| format!("\n{}\n", lines.join("\n"));
    !wanted.is_empty() && joined(&standing).contains(&joined(&wanted))
}

/// The lines of `current` that other lines than the `earlier` ones stand in, at any depth.
fn parents_of_later_lines(current: &str, earlier: &HashSet<usize>) -> BTreeSet<usize> {
    let nesting = line_context::of(current);
    let mut parents = BTreeSet::new();
    for later in (0..nesting.len()).filter(|line| !earlier.contains(line)) {
        let mut line = later;
        while let Some(parent) = nesting[line].parent.filter(|parent| parents.insert(*parent)) {
            parents.extend(nesting[parent].partner);
            line = parent;
        }
    }
    parents
}

/// An append to a last line without an ending does not change that line.
fn ended(text: &str, ending: &str) -> String {
    if lines::is_ended(text) { text.to_owned() } else { format!("{text}{ending}") }
}

fn split(text: &str) -> Vec<&str> {
    lines::of(text).map(|line| &text[line.start..line.end]).collect()
}

fn hashes(text: &str) -> Vec<u64> {
    lines::of(text).map(|line| xxh3_64(line.text.as_bytes())).collect()
}

fn shown(lines: &[&str]) -> String {
    lines::shorten(lines.concat().trim_end(), SHOWN_CHARS)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn undone(old: &str, new: &str, current: &str) -> Result<String, Overlap> {
        ReversePatch::of(old, new).apply(current).map(|undone| undone.text)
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
