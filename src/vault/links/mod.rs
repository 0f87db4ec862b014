//! Follows the links between notes, and finds the broken ones.

pub mod mentions;
mod misspelling;
pub mod relink;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::misspelling::NormalizedName;
use super::catalog::{Entry, LinkRef, Snapshot};
pub use super::link_names::LinkNames;
use super::path::normalize;
use super::path_text::{file_name, folder_of, join};
use super::{Note, Vault, is_note_name, stem};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::markdown::document::{Document, anchor_hash};
use crate::markdown::{indexed_part, is_placeholder};
use crate::text::{fold_name, numbers_in};

/// Where a link leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Destination<'a> {
    /// To this file, and to the heading or block if it names one.
    Found(&'a str),
    /// To this note, which lacks the heading or block.
    NoAnchor(&'a str),
    /// To no file.
    Nowhere,
    /// To a folder, out of the vault or to what a template will fill in, where it is not ours to judge.
    Elsewhere,
}

/// The links between the notes of one snapshot.
pub struct LinkGraph<'a> {
    snapshot: &'a Snapshot,
    names: LinkNames<'a>,
}

impl<'a> LinkGraph<'a> {
    /// The graph of `snapshot`.
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, names: LinkNames::of(snapshot.paths()) }
    }

    /// Where a link in the note at `source` leads.
    pub fn follow<'s>(&self, source: &'s str, link: LinkRef) -> Destination<'s>
    where
        'a: 's,
    {
        let found =
            if link.target.is_empty() { Some(source) } else { self.names.resolve(source, link.target) };
        let Some(path) = found else {
            let is_foreign = |path: String| {
                path.split('/').any(super::ignored::is_invisible) || self.snapshot.has_folder(&path)
            };
            let unjudged =
                link.is_markdown && normalize(&join(folder_of(source), link.target)).is_none_or(is_foreign);
            return if unjudged || is_placeholder(link.target) {
                Destination::Elsewhere
            } else {
                Destination::Nowhere
            };
        };
        // Anchors in attachments, like a PDF's `#page=3`, are not headings.
        let note = Some(path)
            .filter(|_| !link.anchor.is_empty() && !is_placeholder(link.anchor))
            .and_then(|path| self.snapshot.note(path))
            .filter(|note| note.is_readable());
        let has = |note: Entry, anchor: &str| note.has_anchor(anchor_hash(anchor));
        let is_there = |note| {
            has(note, link.anchor)
                || link.anchor.split('#').filter(|part| !part.trim().is_empty()).all(|part| has(note, part))
        };
        if note.is_none_or(is_there) { Destination::Found(path) } else { Destination::NoAnchor(path) }
    }

    /// Each link to `path` from another note.
    pub fn backlinks(&self, path: &str) -> Vec<(Entry<'a>, LinkRef<'a>)> {
        let name = fold_name(stem(path));
        let leads_here = |note: &Entry, link: &LinkRef| {
            fold_name(stem(link.target)) == name && self.names.resolve(note.path(), link.target) == Some(path)
        };
        let others = self.snapshot.entries().filter(|note| note.path() != path);
        others
            .flat_map(|note| note.links().map(move |link| (note, link)))
            .filter(|(note, link)| leads_here(note, link))
            .collect()
    }

    /// The notes that are hidden from search and link to `path`. They are not parsed ahead, so each is read.
    pub fn hidden_backlinks(&self, vault: &Vault, path: &str, deadline: &Deadline) -> Result<Vec<&'a str>> {
        let mut sources = Vec::new();
        for source in self.snapshot.hidden_notes().filter(|source| *source != path) {
            deadline.check()?;
            if parse_hidden(vault, source)
                .visible_links()
                .any(|link| self.names.resolve(source, &link.target) == Some(path))
            {
                sources.push(source);
            }
        }
        Ok(sources)
    }

    /// The files that some other file links to, and those that link to some other file.
    pub fn linked_and_linking(&self, vault: &Vault, deadline: &Deadline) -> Result<[FxHashSet<&'a str>; 2]> {
        let (mut linked, mut linking) = (FxHashSet::default(), FxHashSet::default());
        let mut add = |source: &'a str, target: &str| {
            if let Some(path) = self.names.resolve(source, target).filter(|path| *path != source) {
                linked.insert(path);
                linking.insert(source);
            }
        };
        for entry in self.snapshot.entries() {
            deadline.check()?;
            for link in entry.links() {
                add(entry.path(), link.target);
            }
        }
        for source in self.snapshot.hidden_notes() {
            deadline.check()?;
            for link in parse_hidden(vault, source).visible_links() {
                add(source, &link.target);
            }
        }
        Ok([linked, linking])
    }

    /// The links in `notes` that lead nowhere or to a missing anchor, in order.
    pub fn broken(
        &self,
        notes: &[Entry<'a>],
        deadline: &Deadline,
    ) -> Result<Vec<(Entry<'a>, LinkRef<'a>, Destination<'a>)>> {
        let follow_all = |note: &Entry<'a>| {
            let note = *note;
            note.links().map(move |link| (note, link, self.follow(note.path(), link)))
        };
        let broken = notes
            .par_iter()
            .with_min_len(256)
            .filter(|_| deadline.check().is_ok())
            .flat_map_iter(follow_all)
            .filter(|(.., end)| matches!(end, Destination::Nowhere | Destination::NoAnchor(_)))
            .collect();
        deadline.check().map(|()| broken)
    }

    /// Works out what its broken links were meant for.
    pub fn suggestions(&self) -> Suggestions<'_, 'a> {
        Suggestions {
            graph: self,
            left: MAX_SUGGESTIONS,
            files: None,
            aliases: None,
            headings: FxHashMap::default(),
        }
    }
}

/// The note at `path`, which the catalog does not have. One that cannot be read is empty.
fn parse_hidden(vault: &Vault, path: &str) -> Document {
    Note::read_file(&vault.root().join(path))
        .map(|(note, _)| Document::parse(indexed_part(&note.text())))
        .unwrap_or_default()
}

/// Each suggestion takes a search through all names, so later broken links in one call get none.
const MAX_SUGGESTIONS: usize = 200;

/// What broken links were probably meant for. Each list of names is made once, when it is first needed.
pub struct Suggestions<'g, 'a> {
    graph: &'g LinkGraph<'a>,
    left: usize,
    files: Option<Vec<(NormalizedName, &'a str)>>,
    aliases: Option<FxHashMap<String, &'a str>>,
    headings: FxHashMap<&'a str, Vec<(NormalizedName, String)>>,
}

impl<'a> Suggestions<'_, 'a> {
    /// The heading of the note at `path` that the missing `anchor` was meant for.
    pub fn heading(&mut self, path: &str, anchor: &str) -> Option<&str> {
        self.left = self.left.checked_sub(1)?;
        let note = self.graph.snapshot.note(path)?;
        let headings = self.headings.entry(note.path()).or_insert_with(|| {
            let all = note.document().headings.into_iter();
            all.map(|heading| (NormalizedName::of(&heading.plain), heading.plain)).collect()
        });
        let typed = NormalizedName::of(anchor.rsplit('#').next()?);
        let by_slip = headings.iter().find(|(name, _)| name.is_meant_by(&typed));
        let meant = by_slip.or_else(|| headings.iter().find(|(name, _)| name.is_extension_of(&typed)));
        meant.map(|(_, heading)| heading.as_str())
    }

    /// The file that a link to the missing `target` was meant for.
    pub fn target(&mut self, source: &str, target: &str) -> Option<&'a str> {
        self.left = self.left.checked_sub(1)?;
        let snapshot = self.graph.snapshot;
        // Several files of one name, such as each year's `01-05` or each person's `index`, are other things.
        if self.graph.names.is_unique(source, file_name(target))
            && let Some(moved) = self.graph.names.resolve(source, file_name(target))
        {
            return numbers_in(folder_of(target))
                .all(|number| numbers_in(moved).any(|own| own == number))
                .then_some(moved);
        }
        let aliases = self.aliases.get_or_insert_with(|| {
            let mut aliases = FxHashMap::default();
            for note in snapshot.notes() {
                for alias in note.aliases() {
                    aliases.entry(fold_name(alias)).or_insert(note.path());
                }
            }
            aliases
        });
        if let Some(path) = aliases.get(&fold_name(stem(target))) {
            return Some(path);
        }
        let files = self.files.get_or_insert_with(|| {
            snapshot.paths().map(|path| (NormalizedName::of(stem(path)), path)).collect()
        });
        let (typed, is_attachment) = (NormalizedName::of(stem(target)), stem(target).contains('.'));
        let mut meant = files
            .iter()
            .filter(|(name, path)| name.is_meant_by(&typed) && is_note_name(path) != is_attachment);
        meant.next().filter(|_| meant.next().is_none()).map(|(_, path)| *path)
    }
}
