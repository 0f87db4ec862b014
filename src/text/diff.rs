//! Computes the diff of two sequences, such as the lines of two texts.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// After this time the diff gets coarser. That is safe, since it only reports more items as changed.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// The steps that turn `old` into `new`, in order. Each has its kind, its range in `old` and its range in `new`.
pub fn diff<T: Eq + std::hash::Hash + Ord>(
    old: &[T],
    new: &[T],
) -> Vec<(DiffTag, Range<usize>, Range<usize>)> {
    let steps = similar::capture_diff_slices_deadline(
        Algorithm::Patience,
        old,
        new,
        Some(Instant::now() + DIFF_TIMEOUT),
    );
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
