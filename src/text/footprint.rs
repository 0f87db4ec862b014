//! Which lines a change wrote and removed, by their places and hashes. That is enough to tell them from other
//! changes' lines later, and holds none of the text. It is a stored format, so the hashes must stay as they are.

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
    pub before: Option<Run>,
    /// The whole text after it; `None` if it was deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Run>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hunks: Vec<Hunk>,
}

/// Some lines in a row: how many, and the hash of them without their endings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run(usize, u32);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Hunk {
    /// Where it starts in the changed text, from 1.
    line: usize,
    /// The line above it, which tells equal runs apart.
    above: Run,
    #[serde(skip_serializing_if = "Run::is_empty")]
    removed: Run,
    #[serde(skip_serializing_if = "Run::is_empty")]
    added: Run,
}

impl Run {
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
        let (same_lines, last_same) = line_hashes(&new_text[..written.start])
            .fold((0, None), |(count, _), hash| (count + 1, Some(hash)));
        let old_lines: Vec<_> = line_hashes(&old_text[replaced]).collect();
        let new_lines: Vec<_> = line_hashes(&new_text[written]).collect();

        let mut steps = diff(&old_lines, &new_lines);
        steps.retain(|(tag, ..)| *tag != DiffTag::Equal);
        if steps.len() > MAX_HUNKS {
            steps = vec![(DiffTag::Replace, 0..old_lines.len(), 0..new_lines.len())];
        }
        let mut hunks = Vec::new();
        for (_, removed, added) in steps {
            hunks.push(Hunk {
                line: same_lines + added.start + 1,
                above: Run::of_hashes(new_lines[..added.start].last().copied().or(last_same).into_iter()),
                removed: Run::of_hashes(old_lines[removed].iter().copied()),
                added: Run::of_hashes(new_lines[added].iter().copied()),
            });
        }
        Self { before: old.map(Run::of), after: new.map(Run::of), hunks }
    }
}

fn line_hashes(text: &str) -> impl Iterator<Item = u64> {
    lines::of(text).map(|line| xxh3_64(line.text.as_bytes()))
}

fn extend(polynomial: u64, hash: u64) -> u64 {
    polynomial.wrapping_mul(BASE).wrapping_add(hash)
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn the_stored_form_stays() {
        let stored = serde_json::to_string(&Footprint::of(Some("a\nb\n"), Some("a\r\nc\nd"))).unwrap();
        assert_eq!(
            stored,
            r#"{"before":[2,1479667320],"after":[3,3410335544],"hunks":[{"line":2,"above":[1,3871748790],"removed":[1,1465518876],"added":[2,296108216]}]}"#
        );
    }
}
