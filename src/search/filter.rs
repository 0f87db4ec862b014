//! Which notes a search may return, in every mode.

use std::collections::HashMap;

use crate::markdown::metadata::is_value;
use crate::text::fold_name;
use crate::vault::catalog::Entry;
use crate::vault::is_under;

/// Conditions that must all hold. The default lets every note through.
#[derive(Default)]
pub struct Filter {
    /// Folders that the note must be in, or its very path.
    pub folders: Vec<String>,
    /// Types, any of which will do.
    pub kinds: Vec<String>,
    /// Statuses, any of which will do.
    pub statuses: Vec<String>,
    /// Tags that it must all have; a parent matches its children.
    pub tags: Vec<String>,
    /// The only notes allowed, with when each changed.
    pub changed: Option<HashMap<String, i64>>,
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
            && self.kinds.is_empty()
            && self.statuses.is_empty()
            && self.tags.is_empty()
            && self.changed.is_none()
    }

    /// Whether `note` passes.
    pub fn allows(&self, note: Entry) -> bool {
        self.allows_apart_from_tags(note) && self.has_tags(&note.tags().collect::<Vec<_>>())
    }

    /// Whether `note` passes, when its tags are judged part by part.
    pub fn allows_apart_from_tags(&self, note: Entry) -> bool {
        self.folders.iter().all(|folder| is_under(note.path(), folder) || note.path() == folder)
            && is_among(&self.kinds, note.kinds())
            && is_among(&self.statuses, note.statuses())
            && self.changed.as_ref().is_none_or(|changed| changed.contains_key(note.path()))
    }

    /// Whether `own` tags cover the wanted ones.
    pub fn has_tags(&self, own: &[impl AsRef<str>]) -> bool {
        self.tags
            .iter()
            .all(|wanted| own.iter().any(|tag| tag.as_ref() == wanted || is_under(tag.as_ref(), wanted)))
    }
}

fn is_among<'a>(wanted: &[String], mut own: impl Iterator<Item = &'a str>) -> bool {
    wanted.is_empty() || own.any(|value| wanted.iter().any(|wanted| is_value(value, wanted)))
}
