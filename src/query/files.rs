//! The vault's files and links, as expressions see them.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::properties::strip_wikilink;
use super::value::{FileValue, LinkValue, Value};
use crate::error::Result;
use crate::text::fold_name;
use crate::vault::catalog::LinkRef;
use crate::vault::links::LinkNames;
use crate::vault::{NotePath, stem};
use crate::workspace::View;

/// Looks up files and resolves links. The indexes that need a pass over all files are built on first use.
pub struct FileTable<'a> {
    view: &'a View<'a>,
    names: OnceLock<LinkNames<'a>>,
    backlinks: OnceLock<FxHashMap<&'a str, Vec<FileValue<'a>>>>,
}

impl<'a> FileTable<'a> {
    pub fn new(view: &'a View<'a>) -> Result<Self> {
        // This loads the view's snapshot, after which the lookups in the other methods cannot fail.
        view.note("")?;
        Ok(Self { view, names: OnceLock::new(), backlinks: OnceLock::new() })
    }

    /// The file at `path`, with its catalog entry if it has one.
    pub fn file_at(&self, path: &'a str) -> FileValue<'a> {
        FileValue { path, entry: self.view.entry(path).ok().flatten() }
    }

    /// The location of `file` on disk, for metadata that the catalog lacks.
    pub fn disk_path(&self, file: FileValue) -> Option<NotePath> {
        self.view.resolve_path(file.path).ok()
    }

    /// The file that `value` is, links to or names. `None` if there is no such file.
    pub fn resolve_file(&self, value: &Value<'a>) -> Option<FileValue<'a>> {
        if let Value::File(file) = value {
            return Some(*file);
        }
        let path = self.resolve(&as_link(value)?)?;
        Some(self.file_at(path))
    }

    /// Whether two links lead to the same file. Two broken links count as the same if their targets are spelled alike.
    pub fn is_same_target(&self, left: &LinkValue, right: &LinkValue) -> bool {
        // Links with different file stems cannot lead to the same file, so most pairs need no resolving.
        if !have_same_stem(left.target(), right.target()) {
            return false;
        }
        match (self.resolve(left), self.resolve(right)) {
            (None, None) => fold_name(left.target()) == fold_name(right.target()),
            (left, right) => left == right,
        }
    }

    /// The links from `file` to other files that pass `is_wanted`. As in Obsidian, a repeated link counts each time.
    pub fn links(&self, file: FileValue<'a>, is_wanted: impl Fn(&LinkRef) -> bool) -> Vec<Value<'a>> {
        let Some(note) = file.entry else { return Vec::new() };
        let links = note.links().filter(|link| is_wanted(link) && !link.target.is_empty());
        links.map(|link| Value::Link(LinkValue { inside: link.target.into(), source: file.path })).collect()
    }

    /// The other notes that link to `file`.
    pub fn backlinks(&self, file: FileValue) -> &[FileValue<'a>] {
        let sources_by_target = self.backlinks.get_or_init(|| self.index_backlinks());
        sources_by_target.get(file.path).map_or(&[], Vec::as_slice)
    }

    /// Maps the path of each linked file to the other notes that link to it, each note once.
    fn index_backlinks(&self) -> FxHashMap<&'a str, Vec<FileValue<'a>>> {
        let mut sources_by_target = FxHashMap::<_, Vec<FileValue>>::default();
        for note in self.view.entries().into_iter().flatten() {
            let targets = note.links().filter_map(|link| self.names().resolve(note.path(), link.target));
            for target in targets.filter(|target| *target != note.path()) {
                let sources = sources_by_target.entry(target).or_default();
                // A note's links are visited together, so a duplicate can only be the last source in the list.
                if sources.last().is_none_or(|last| last.path != note.path()) {
                    sources.push(note.into());
                }
            }
        }
        sources_by_target
    }

    /// The path of the file that `link` leads to, or `None` if the link is broken.
    pub fn resolve(&self, link: &LinkValue) -> Option<&'a str> {
        self.names().resolve(link.source, link.target())
    }

    fn names(&self) -> &LinkNames<'a> {
        self.names.get_or_init(|| LinkNames::new(self.view.paths_under("").into_iter().flatten()))
    }
}

/// `value` as a link: a link itself, a link to a file, or a text taken as a link's target.
pub fn as_link<'v>(value: &'v Value) -> Option<LinkValue<'v>> {
    match value {
        Value::Link(link) => Some(LinkValue { inside: (*link.inside).into(), source: link.source }),
        Value::File(file) => Some(LinkValue { inside: file.path.into(), source: file.path }),
        Value::Text(text) => {
            Some(LinkValue { inside: strip_wikilink(text).unwrap_or(text).into(), source: "" })
        }
        _ => None,
    }
}

/// Whether two link targets have the same file stem, ignoring case. Links with different stems cannot lead to the same
/// file, so this cheap check avoids resolving most links.
fn have_same_stem(left: &str, right: &str) -> bool {
    let left = stem(left);
    let right = stem(right);
    left.eq_ignore_ascii_case(right) || (!left.is_ascii() && fold_name(left) == fold_name(right))
}
