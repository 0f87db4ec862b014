//! Which notes a search may return, in every mode.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::path_filter::PathFilter;
use crate::markdown::document::metadata::is_value;
use crate::markdown::lessons::Lesson;
use crate::text::fold_name;
use crate::vault::catalog::{Entry, Successions};
use crate::vault::is_under;

/// Conditions that must all hold. The default lets every note through.
#[derive(Default)]
pub struct Filter {
    /// Folders that the note must be in, or its very path.
    pub folders: Vec<String>,
    /// What its path must be, and must not be.
    pub paths: PathFilter,
    /// The only notes allowed, by their [`Entry::identity`].
    pub chosen: Option<FxHashSet<usize>>,
    /// Types, any of which will do.
    pub kinds: Vec<String>,
    /// Statuses, any of which will do.
    pub statuses: Vec<String>,
    /// Tags that it must all have; a parent matches its children.
    pub tags: Vec<String>,
    /// The only notes allowed, with when each changed.
    pub changed: Option<HashMap<String, i64>>,
    /// Which notes have been replaced, which is part of their status.
    pub successions: Arc<Successions>,
}

/// The parts of a note that pass a filter.
pub enum AllowedParts {
    /// It is not told apart.
    All,
    /// These, in order.
    Only(Vec<Range<usize>>),
}

impl Filter {
    /// The folded values in a comma-separated argument.
    pub fn values(argument: Option<&str>) -> Vec<String> {
        let values = argument
            .unwrap_or_default()
            .split(',')
            .map(|value| fold_name(value.trim().trim_start_matches('#').trim_end_matches('/')));
        values.filter(|value| !value.is_empty()).collect()
    }

    /// Whether it lets every note through.
    pub fn is_open(&self) -> bool {
        self.folders.is_empty()
            && self.paths.is_open()
            && self.chosen.is_none()
            && self.kinds.is_empty()
            && self.statuses.is_empty()
            && self.tags.is_empty()
            && self.changed.is_none()
    }

    /// Whether `note` passes, or some of its lessons do.
    pub fn allows(&self, note: Entry) -> bool {
        if !self.allows_whole(note) {
            return false;
        }
        match self.parts_of(note) {
            AllowedParts::All => {
                self.has_status(note) && (self.tags.is_empty() || self.has_tags(note.tags()))
            }
            AllowedParts::Only(ranges) => !ranges.is_empty(),
        }
    }

    /// Whether `note` meets the conditions that are the same for all its lessons.
    pub fn allows_whole(&self, note: Entry) -> bool {
        self.chosen.as_ref().is_none_or(|chosen| chosen.contains(&note.identity()))
            && self.allows_path(note.path())
            && (self.kinds.is_empty() || is_among(&self.kinds, note.kinds()))
            && self.changed.as_ref().is_none_or(|changed| changed.contains_key(note.path()))
    }

    /// Whether a note at `path` meets the conditions on its place.
    pub fn allows_path(&self, path: &str) -> bool {
        (self.paths.is_open() || self.paths.allows(path))
            && self.folders.iter().all(|folder| is_under(path, folder) || path == folder)
    }

    /// Whether a `lesson` of `note` meets the other conditions, or with `None` what is in no lesson. A lesson has its
    /// own tags and status and its note's, but not its siblings'.
    pub fn allows_lesson(&self, note: Entry, lesson: Option<&Lesson>) -> bool {
        let has_status = match lesson.and_then(|lesson| lesson.status.as_ref()) {
            Some(status) => is_among(&self.statuses, [status.word.as_str()].into_iter()),
            None => self.has_status(note),
        };
        let own_tags = lesson.into_iter().flat_map(|lesson| &lesson.tags).map(String::as_str);
        has_status && self.has_tags(own_tags.chain(note.shared_tags()))
    }

    /// What a search may match and show of `note`.
    pub fn parts_of(&self, note: Entry) -> AllowedParts {
        let lessons =
            if self.tags.is_empty() && self.statuses.is_empty() { Vec::new() } else { note.lessons() };
        if lessons.is_empty() {
            return AllowedParts::All;
        }
        let allows_the_rest = self.allows_lesson(note, None);
        let (mut ranges, mut end) = (Vec::new(), 0);
        for lesson in &lessons {
            ranges.extend(allows_the_rest.then_some(end..lesson.range.start));
            ranges.extend(self.allows_lesson(note, Some(lesson)).then(|| lesson.range.clone()));
            end = lesson.range.end;
        }
        ranges.extend(allows_the_rest.then_some(end..note.text().len()));
        if ranges.len() > 2 * lessons.len() { AllowedParts::All } else { AllowedParts::Only(ranges) }
    }

    fn has_status(&self, note: Entry) -> bool {
        self.statuses.is_empty() || is_among(&self.statuses, self.successions.statuses(note).into_iter())
    }

    /// Whether `own` tags cover the wanted ones.
    fn has_tags<'a>(&self, own: impl Iterator<Item = &'a str>) -> bool {
        if self.tags.is_empty() {
            return true;
        }
        let own: Vec<_> = own.collect();
        self.tags.iter().all(|wanted| own.iter().any(|tag| tag == wanted || is_under(tag, wanted)))
    }
}

impl AllowedParts {
    /// Whether the byte at `offset` is in one of them.
    pub fn contain(&self, offset: usize) -> bool {
        match self {
            Self::All => true,
            Self::Only(ranges) => ranges
                .get(ranges.partition_point(|range| range.end <= offset))
                .is_some_and(|range| range.start <= offset),
        }
    }
}

fn is_among<'a>(wanted: &[String], mut own: impl Iterator<Item = &'a str>) -> bool {
    wanted.is_empty() || own.any(|value| wanted.iter().any(|wanted| is_value(value, wanted)))
}
