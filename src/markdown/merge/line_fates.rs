//! Tells what has become of each line of a text in a later version of it.

use std::ops::Range;

use similar::DiffTag;

use crate::text::{DiffStep, diff};

/// What has become of one line.
pub struct LineFate {
    /// Whether the line still exists unchanged.
    pub is_kept: bool,
    /// The line's index in the current text if it is kept, else the lines that replaced it.
    pub current: Range<usize>,
    /// The index in the current text at which lines that directly followed this one belong.
    pub insert_after: usize,
}

/// The fates of all lines. They are stored as runs, since a note can have millions of lines.
pub struct LineFates {
    /// The diff from the earlier to the current lines.
    steps: Vec<DiffStep>,
    /// Runs of earlier lines that override the diff, in order, each with its start in the current text.
    pinned: Vec<(Range<usize>, usize)>,
}

impl LineFates {
    /// Compares two texts by the hashes of their lines. `runs` are ranges of `earlier` lines that belong together, in
    /// order. The diff may match some lines of a run to equal lines elsewhere. If the whole run occurs around a line that
    /// the diff matched, that occurrence is used.
    pub fn new(earlier: &[u64], current: &[u64], runs: impl Iterator<Item = Range<usize>>) -> Self {
        let mut fates = Self { steps: diff(earlier, current), pinned: Vec::new() };
        for run in runs {
            // Each matched line implies where the whole run would start.
            let mut starts = Vec::new();
            for (offset, fate) in fates.of_lines(run.clone()).enumerate() {
                if fate.is_kept
                    && let Some(start) = fate.current.start.checked_sub(offset)
                    && starts.last() != Some(&start)
                {
                    starts.push(start);
                }
            }
            if let Some(start) =
                starts.into_iter().find(|start| current[*start..].starts_with(&earlier[run.clone()]))
            {
                fates.pinned.push((run, start));
            }
        }
        fates
    }

    /// The fate of the earlier line with the index `line`. `None` if there is no such line.
    pub fn of(&self, line: usize) -> Option<LineFate> {
        let kept_at = |index| LineFate { is_kept: true, current: index..index + 1, insert_after: index + 1 };
        let next_pinned = self.pinned.partition_point(|(run, _)| run.end <= line);
        if let Some((run, start)) = self.pinned.get(next_pinned)
            && run.contains(&line)
        {
            return Some(kept_at(start + line - run.start));
        }
        let (tag, earlier, current) =
            self.steps.get(self.steps.partition_point(|(_, earlier, _)| earlier.end <= line))?;
        // A changed line is taken to be replaced by the line at the same offset in its step.
        let index = current.start + line - earlier.start;
        if *tag == DiffTag::Equal {
            return Some(kept_at(index));
        }
        Some(LineFate {
            is_kept: false,
            current: current.clone(),
            insert_after: (index + 1).min(current.end),
        })
    }

    /// The fate of the line above `line`. `None` at the top of the text.
    pub fn above(&self, line: usize) -> Option<LineFate> {
        self.of(line.checked_sub(1)?)
    }

    /// The fates of the earlier `lines`, in order.
    pub fn of_lines(&self, lines: Range<usize>) -> impl DoubleEndedIterator<Item = LineFate> {
        lines.filter_map(|line| self.of(line))
    }

    /// Whether any earlier line is kept.
    pub fn keeps_any(&self) -> bool {
        self.steps.iter().any(|(tag, _, _)| *tag == DiffTag::Equal)
    }
}
