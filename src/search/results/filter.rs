//! Decides which notes, and which lessons in them, a search of any mode may return.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::path_filter::PathFilter;
use crate::markdown::document::metadata::value_matches;
use crate::markdown::lessons::Lesson;
use crate::text::fold_name;
use crate::vault::catalog::{Entry, Successions};
use crate::vault::is_under;

/// Conditions that must all hold. The default lets every note through.
#[derive(Default)]
pub struct Filter {
    /// The note must be in each of these folders, or have exactly that path.
    pub folders: Vec<String>,
    /// Folders and globs to include and exclude.
    pub paths: PathFilter,
    /// The only notes allowed, by their [`Entry::identity`].
    pub only_notes: Option<FxHashSet<usize>>,
    /// The note must have one of these types, if any are given.
    pub kinds: Vec<String>,
    /// The note must have one of these statuses, if any are given.
    pub statuses: Vec<String>,
    /// The note must have all of these tags. A parent tag matches its children.
    pub tags: Vec<String>,
    /// The only paths allowed, each with the time of its change.
    pub changed: Option<HashMap<String, i64>>,
    /// Which notes have been replaced, which is part of their status.
    pub successions: Arc<Successions>,
}

/// The parts of a note that pass a filter.
pub enum AllowedParts {
    /// The whole note passes.
    All,
    /// Only these byte ranges pass. They are in order.
    Only(Vec<Range<usize>>),
}

impl Filter {
    /// Splits a comma-separated argument into folded values, each without a leading `#` or a trailing `/`.
    pub fn parse_values(argument: Option<&str>) -> Vec<String> {
        argument
            .unwrap_or_default()
            .split(',')
            .map(|value| fold_name(value.trim().trim_start_matches('#').trim_end_matches('/')))
            .filter(|value| !value.is_empty())
            .collect()
    }

    /// Whether the filter has no conditions, and so lets every note through.
    pub fn allows_everything(&self) -> bool {
        self.folders.is_empty()
            && self.paths.allows_everything()
            && self.only_notes.is_none()
            && self.kinds.is_empty()
            && self.statuses.is_empty()
            && self.tags.is_empty()
            && self.changed.is_none()
    }

    /// Whether `note`, or at least one of its lessons, passes the filter.
    pub fn allows(&self, note: Entry) -> bool {
        if !self.meets_note_conditions(note) {
            return false;
        }
        match self.allowed_parts(note) {
            // `All` is also returned for a note without lessons, whose status and tags are still unchecked.
            AllowedParts::All => {
                self.has_status(note) && (self.tags.is_empty() || self.has_tags(note.tags()))
            }
            AllowedParts::Only(ranges) => !ranges.is_empty(),
        }
    }

    /// Whether `note` meets the conditions that cannot differ between its lessons: all but tags and status.
    pub fn meets_note_conditions(&self, note: Entry) -> bool {
        self.only_notes.as_ref().is_none_or(|chosen| chosen.contains(&note.identity()))
            && self.allows_path(note.path())
            && (self.kinds.is_empty() || matches_any(&self.kinds, note.kinds()))
            && self.changed.as_ref().is_none_or(|changed| changed.contains_key(note.path()))
    }

    /// Whether `path` meets the conditions on folders and globs.
    pub fn allows_path(&self, path: &str) -> bool {
        (self.paths.allows_everything() || self.paths.allows(path))
            && self.folders.iter().all(|folder| is_under(path, folder) || path == folder)
    }

    /// Whether a `lesson` of `note` meets the conditions on tags and status. `None` stands for the text outside all
    /// lessons. A lesson has its own tags and status and those of its note, but not those of its siblings.
    pub fn allows_lesson(&self, note: Entry, lesson: Option<&Lesson>) -> bool {
        let has_status = match lesson.and_then(|lesson| lesson.status.as_ref()) {
            Some(status) => matches_any(&self.statuses, [status.word.as_str()].into_iter()),
            None => self.has_status(note),
        };
        let lesson_tags = lesson.into_iter().flat_map(|lesson| &lesson.tags).map(String::as_str);
        has_status && self.has_tags(lesson_tags.chain(note.shared_tags()))
    }

    /// The parts of `note` that a search may match and show. Only a condition on tags or status can exclude some
    /// lessons of a note and keep others. A note without lessons always gives `All`, so check it with [`Self::allows`].
    pub fn allowed_parts(&self, note: Entry) -> AllowedParts {
        if self.tags.is_empty() && self.statuses.is_empty() {
            return AllowedParts::All;
        }
        let lessons = note.lessons();
        if lessons.is_empty() {
            return AllowedParts::All;
        }
        let allows_text_outside_lessons = self.allows_lesson(note, None);
        let mut ranges = Vec::new();
        let mut previous_end = 0;
        for lesson in &lessons {
            if allows_text_outside_lessons {
                ranges.push(previous_end..lesson.range.start);
            }
            if self.allows_lesson(note, Some(lesson)) {
                ranges.push(lesson.range.clone());
            }
            previous_end = lesson.range.end;
        }
        if allows_text_outside_lessons {
            ranges.push(previous_end..note.text().len());
        }
        // The note consists of its lessons, a gap before each, and a gap at the end.
        let part_count = 2 * lessons.len() + 1;
        if ranges.len() == part_count { AllowedParts::All } else { AllowedParts::Only(ranges) }
    }

    /// Whether `note` has one of the required statuses, or none is required.
    fn has_status(&self, note: Entry) -> bool {
        self.statuses.is_empty() || matches_any(&self.statuses, self.successions.statuses(note).into_iter())
    }

    /// Whether `tags` include each required tag or a child of it.
    pub fn has_tags<'a>(&self, tags: impl Iterator<Item = &'a str>) -> bool {
        if self.tags.is_empty() {
            return true;
        }
        let tags: Vec<_> = tags.collect();
        self.tags.iter().all(|required| tags.iter().any(|tag| tag == required || is_under(tag, required)))
    }
}

impl AllowedParts {
    /// Whether the byte at `offset` is in an allowed part.
    pub fn contains(&self, offset: usize) -> bool {
        let Self::Only(ranges) = self else { return true };
        let index = ranges.partition_point(|range| range.end <= offset);
        ranges.get(index).is_some_and(|range| range.start <= offset)
    }
}

/// Whether one of `values` is among the `accepted` values. An empty `accepted` accepts everything.
fn matches_any<'a>(accepted: &[String], mut values: impl Iterator<Item = &'a str>) -> bool {
    accepted.is_empty() || values.any(|value| accepted.iter().any(|expected| value_matches(value, expected)))
}
