//! What differs between two sequences, such as the lines of two texts.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// After this a diff gets coarser. That is safe, since it only takes more for changed.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// The steps from `old` to `new`. The library's empty ranges can lie anywhere, so the places are counted here.
pub fn diff<T: Eq + std::hash::Hash + Ord>(
    old: &[T],
    new: &[T],
) -> Vec<(DiffTag, Range<usize>, Range<usize>)> {
    let steps = similar::capture_diff_slices_deadline(
        Algorithm::Patience,
        old,
        new,
        Some(Instant::now() + DIFF_TIME),
    );
    let (mut old_at, mut new_at) = (0, 0);
    let mut in_order = Vec::new();
    for (tag, old, new) in steps.iter().map(|step| step.as_tag_tuple()) {
        in_order.push((tag, old_at..old_at + old.len(), new_at..new_at + new.len()));
        (old_at, new_at) = (old_at + old.len(), new_at + new.len());
    }
    in_order
}
