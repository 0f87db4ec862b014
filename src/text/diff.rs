//! Computes the diff of two sequences, such as the lines of two texts.

use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::memmem;
use similar::{Algorithm, DiffTag};

use super::lines;

/// After this time the diff gets coarser. That is safe, since it only reports more items as changed.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);
/// The most lines, of both texts together, that should be diffed at once. A diff needs dozens of bytes for each line.
const MAX_DIFFED_LINES: usize = 250_000;
/// The least length of the text by which a place in one version is found in the other.
const ANCHOR_BYTES: usize = 1024;

/// Whole lines in which two texts differ, as a byte range of each.
#[derive(Debug, PartialEq, Eq)]
pub struct ChangedRegion {
    /// The range in the old text.
    pub old: Range<usize>,
    /// The range in the new text.
    pub new: Range<usize>,
    /// Whether the region has too many lines for [`diff`], and should count as replaced as a whole.
    pub is_too_long: bool,
}

/// The regions outside which `old` and `new` are equal, in order. There is only one, unless that would be too long for
/// [`diff`]. It is then split at text that both have, and each half is narrowed down in turn.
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
            pending.push((old_split..old_range.end, new_split..new_range.end));
            pending.push((old_range.start..old_split, new_range.start..new_split));
        } else if old_text != new_text {
            regions.push(ChangedRegion { old: old_range, new: new_range, is_too_long });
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

/// The steps that turn `old` into `new`, in order. Each has its kind, its range in `old` and its range in `new`.
pub fn diff<T: Eq + std::hash::Hash + Ord>(
    old: &[T],
    new: &[T],
) -> Vec<(DiffTag, Range<usize>, Range<usize>)> {
    // Patience gives the hunks that a person expects, but needs a table of all items. Myers needs none.
    let is_too_long = old.len() + new.len() > MAX_DIFFED_LINES;
    let algorithm = if is_too_long { Algorithm::RawMyers } else { Algorithm::Patience };
    let steps =
        similar::capture_diff_slices_deadline(algorithm, old, new, Some(Instant::now() + DIFF_TIMEOUT));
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
        let texts: Vec<_> = changed_regions(&old, &new)
            .into_iter()
            .map(|region| (&old[region.old], &new[region.new]))
            .collect();
        assert_eq!(texts, [("first\n", "one\ntwo\n"), ("last\n", "end\n")]);
    }

    #[test]
    fn a_very_long_text_that_is_rewritten_is_one_region() {
        let old = "a\n".repeat(200_000);
        let new = "b\n".repeat(200_000);
        assert_eq!(
            changed_regions(&old, &new),
            [ChangedRegion { old: 0..400_000, new: 0..400_000, is_too_long: true }]
        );
    }
}
