//! Computes the diff of two sequences, such as the lines of two texts.

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::memmem;
use similar::{Algorithm, DiffTag};

use super::lines;

/// After this time the diff gets coarser: it reports what it has not compared yet as replaced.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);
/// The most lines, of both texts together, that should be diffed at once. A diff needs dozens of bytes for each line.
const MAX_DIFFED_LINES: usize = 250_000;
/// The least length of the text by which a place in one version is found in the other.
const ANCHOR_BYTES: usize = 1024;
/// How much unchanged text a region includes after its last difference. An added section often ends like the section
/// above it, and a diff that lacks that ending would count the older section's lines as the added ones.
const TRAILING_CONTEXT_BYTES: usize = 64 << 10;

/// One step of a diff: its kind, its range in the old sequence and its range in the new one.
pub type DiffStep = (DiffTag, Range<usize>, Range<usize>);

/// Whole lines that contain differences between two texts, as a byte range of each.
#[derive(Debug, PartialEq, Eq)]
pub struct ChangedRegion {
    /// The range in the old text.
    pub old: Range<usize>,
    /// The range in the new text.
    pub new: Range<usize>,
}

/// The regions outside which `old` and `new` are equal, in order. There is only one, unless that would be too long for
/// [`diff`]. It is then split at text that both have, if there is any, and each half is narrowed down in turn.
pub fn changed_regions(old: &str, new: &str) -> Vec<ChangedRegion> {
    let mut regions = Vec::new();
    let mut pending = vec![(0..old.len(), 0..new.len())];
    while let Some((old_part, new_part)) = pending.pop() {
        let (old_changed, new_changed) =
            lines::changed_ranges(&old[old_part.clone()], &new[new_part.clone()]);
        let old_range = old_part.start + old_changed.start..old_part.start + old_changed.end;
        let new_range = new_part.start + new_changed.start..new_part.start + new_changed.end;
        let old_text = &old[old_range.clone()];
        let new_text = &new[new_range.clone()];
        let is_too_long = lines::of(old_text).chain(lines::of(new_text)).nth(MAX_DIFFED_LINES).is_some();
        if is_too_long && let Some((old_offset, new_offset)) = find_split(old_text, new_text) {
            let old_split = old_range.start + old_offset;
            let new_split = new_range.start + new_offset;
            pending.push((old_split..old_part.end, new_split..new_part.end));
            pending.push((old_range.start..old_split, new_range.start..new_split));
        } else if old_text != new_text {
            let unchanged = &old[old_range.end..old_part.end];
            let context_bytes =
                lines::around(unchanged, unchanged.floor_char_boundary(TRAILING_CONTEXT_BYTES)).end;
            regions.push(ChangedRegion {
                old: old_range.start..old_range.end + context_bytes,
                new: new_range.start..new_range.end + context_bytes,
            });
        }
    }
    regions
}

/// The start of a line in the middle of `old`, and the start of the nearest line of `new` from which the same text
/// follows. `None` if `new` does not have that text.
fn find_split(old: &str, new: &str) -> Option<(usize, usize)> {
    // The anchor begins with the line break above the line, so that it matches only at the start of a line.
    let middle = old.len() / 2;
    let anchor_start = middle + memchr::memchr(b'\n', &old.as_bytes()[middle..])?;
    let anchor = old.as_bytes().get(anchor_start..anchor_start + ANCHOR_BYTES)?;
    let new = new.as_bytes();
    let expected = anchor_start.min(new.len());
    let later = memmem::find(&new[expected..], anchor).map(|offset| expected + offset);
    let earlier = memmem::rfind(&new[..new.len().min(expected + ANCHOR_BYTES)], anchor);
    let found = later.into_iter().chain(earlier).min_by_key(|start| start.abs_diff(expected))?;
    Some((anchor_start + 1, found + 1))
}

/// The steps that turn `old` into `new`, in order.
pub fn diff<T: Eq + Hash + Ord>(old: &[T], new: &[T]) -> Vec<DiffStep> {
    // Patience gives the hunks that a person expects, but needs a table of all items. Myers needs none, and is quick
    // enough if a long sequence has few changes.
    let is_too_long = old.len() + new.len() > MAX_DIFFED_LINES;
    if is_too_long {
        let deadline = Instant::now() + DIFF_TIMEOUT;
        let steps = diff_with(Algorithm::RawMyers, old, new, deadline);
        if Instant::now() < deadline {
            return steps;
        }
    }
    diff_with(Algorithm::Patience, old, new, Instant::now() + DIFF_TIMEOUT)
}

fn diff_with<T: Eq + Hash + Ord>(
    algorithm: Algorithm,
    old: &[T],
    new: &[T],
    deadline: Instant,
) -> Vec<DiffStep> {
    let steps = similar::capture_diff_slices_deadline(algorithm, old, new, Some(deadline));
    // The library's empty ranges can lie anywhere, so positions are recomputed from the lengths.
    let mut old_start = 0;
    let mut new_start = 0;
    let mut positioned = Vec::new();
    for (tag, old_range, new_range) in steps.iter().map(|step| step.as_tag_tuple()) {
        let old_end = old_start + old_range.len();
        let new_end = new_start + new_range.len();
        positioned.push((tag, old_start..old_end, new_start..new_end));
        old_start = old_end;
        new_start = new_end;
    }
    positioned
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_that_lie_far_apart_in_a_very_long_text_get_a_region_each() {
        let middle: String = (0..300_000).map(|number| format!("{number}\n")).collect();
        let old = format!("first\n{middle}last\n");
        let new = format!("one\ntwo\n{middle}end\n");
        let [top, bottom] = &changed_regions(&old, &new)[..] else { panic!("two regions are expected") };
        let context = &middle[..lines::around(&middle, TRAILING_CONTEXT_BYTES).end];
        assert!(old[top.old.clone()] == format!("first\n{context}"));
        assert!(new[top.new.clone()] == format!("one\ntwo\n{context}"));
        assert_eq!((&old[bottom.old.clone()], &new[bottom.new.clone()]), ("last\n", "end\n"));
    }

    #[test]
    fn a_very_long_text_that_is_rewritten_is_one_region() {
        let old = "a\n".repeat(200_000);
        let new = "b\n".repeat(200_000);
        assert_eq!(changed_regions(&old, &new), [ChangedRegion { old: 0..400_000, new: 0..400_000 }]);
    }
}
