//! The vault's files as an expression sees them. What takes a pass over all of them is worked out once, if it is needed.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::properties::wikilink_in;
use super::value::{FileValue, LinkValue, Value};
use crate::error::Result;
use crate::text::fold_name;
use crate::vault::catalog::LinkRef;
use crate::vault::links::LinkNames;
use crate::vault::{NotePath, stem};
use crate::workspace::View;

pub struct FileTable<'a> {
    view: &'a View<'a>,
    names: OnceLock<LinkNames<'a>>,
    backlinks: OnceLock<FxHashMap<&'a str, Vec<FileValue<'a>>>>,
}

impl<'a> FileTable<'a> {
    pub fn of(view: &'a View<'a>) -> Result<Self> {
        // Once the view has its snapshot, nothing below can fail.
        view.note("")?;
        Ok(Self { view, names: OnceLock::new(), backlinks: OnceLock::new() })
    }

    pub fn at(&self, path: &'a str) -> FileValue<'a> {
        FileValue { path, entry: self.view.entry(path).ok().flatten() }
    }

    /// For what only the disk knows.
    pub fn place(&self, file: FileValue) -> Option<NotePath> {
        self.view.place(file.path).ok()
    }

    /// The file that `value` is, links to or names.
    pub fn named_by(&self, value: &Value<'a>) -> Option<FileValue<'a>> {
        match value {
            Value::File(file) => Some(*file),
            other => Some(self.at(self.resolve(&link_of(other)?)?)),
        }
    }

    /// Whether both lead to one file, or else to none by the same words.
    pub fn is_same_target(&self, one: &LinkValue, other: &LinkValue) -> bool {
        if !have_same_name(one.target(), other.target()) {
            return false;
        }
        match (self.resolve(one), self.resolve(other)) {
            (None, None) => fold_name(one.target()) == fold_name(other.target()),
            (one, other) => one == other,
        }
    }

    /// The links of `file` to other files that pass `is_wanted`, each once.
    pub fn links(&self, file: FileValue<'a>, is_wanted: impl Fn(&LinkRef) -> bool) -> Vec<Value<'a>> {
        let (mut links, mut seen) = (Vec::new(), FxHashSet::default());
        for link in file.entry.into_iter().flat_map(|note| note.links()).filter(is_wanted) {
            if !link.target.is_empty() && seen.insert(link.target) {
                links.push(Value::Link(LinkValue { inside: link.target.into(), source: file.path }));
            }
        }
        links
    }

    /// The other notes that link to `file`.
    pub fn backlinks(&self, file: FileValue) -> &[FileValue<'a>] {
        let all = self.backlinks.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<FileValue>>::default();
            for note in self.view.entries().into_iter().flatten() {
                let targets = note.links().filter_map(|link| self.names().resolve(note.path(), link.target));
                for target in targets.filter(|target| *target != note.path()) {
                    let sources = all.entry(target).or_default();
                    if sources.last().is_none_or(|last| last.path != note.path()) {
                        sources.push(note.into());
                    }
                }
            }
            all
        });
        all.get(file.path).map_or(&[], Vec::as_slice)
    }

    pub fn resolve(&self, link: &LinkValue) -> Option<&'a str> {
        self.names().resolve(link.source, link.target())
    }

    fn names(&self) -> &LinkNames<'a> {
        self.names.get_or_init(|| LinkNames::of(self.view.paths_under("").into_iter().flatten()))
    }
}

/// `value` as a link, if it is one, a file, or a text that may name one.
pub fn link_of<'v>(value: &'v Value) -> Option<LinkValue<'v>> {
    match value {
        Value::Link(link) => Some(LinkValue { inside: (*link.inside).into(), source: link.source }),
        Value::File(file) => Some(LinkValue { inside: file.path.into(), source: file.path }),
        Value::Text(text) => Some(LinkValue { inside: wikilink_in(text).unwrap_or(text).into(), source: "" }),
        _ => None,
    }
}

/// Two links can lead to one file only if they do, which spares resolving most of them.
fn have_same_name(one: &str, other: &str) -> bool {
    let (one, other) = (stem(one), stem(other));
    one.eq_ignore_ascii_case(other) || (!one.is_ascii() && fold_name(one) == fold_name(other))
}
