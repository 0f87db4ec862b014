//! Follows the links between notes, finds the broken ones, and keeps links working when files move.
//!
//! [`LinkGraph`], in this file, resolves the links of a catalog snapshot; read it first. `misspelling.rs` judges which
//! name a broken link meant. For a move, `relink.rs` computes the new link targets, and `mentions.rs` finds the uses of
//! the old name that cannot be rewritten.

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

/// The fewest notes that are worth a parallel task of their own.
const MIN_NOTES_PER_TASK: usize = 256;

/// Where a link leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Destination<'a> {
    /// To this file, and to the heading or block if it names one.
    Found(&'a str),
    /// To this note, which lacks the heading or block.
    NoAnchor(&'a str),
    /// To no file.
    Nowhere,
    /// To a folder, out of the vault or to a template's placeholder. Such a link does not count as broken.
    Elsewhere,
}

/// The links between the notes of one snapshot.
pub struct LinkGraph<'a> {
    snapshot: &'a Snapshot,
    names: LinkNames<'a>,
}

impl<'a> LinkGraph<'a> {
    /// Indexes the file names of `snapshot`.
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, names: LinkNames::new(snapshot.paths()) }
    }

    /// Where `link`, in the note at `source`, leads.
    pub fn follow<'s>(&self, source: &'s str, link: LinkRef) -> Destination<'s>
    where
        'a: 's,
    {
        let resolved =
            if link.target.is_empty() { Some(source) } else { self.names.resolve(source, link.target) };
        match resolved {
            Some(path) if self.lacks_anchor(path, link.anchor) => Destination::NoAnchor(path),
            Some(path) => Destination::Found(path),
            None if self.leads_outside_notes(source, link) || is_placeholder(link.target) => {
                Destination::Elsewhere
            }
            None => Destination::Nowhere,
        }
    }

    /// Whether `link` is a Markdown link that leads from `source` out of the vault, to an invisible path or to a
    /// folder.
    fn leads_outside_notes(&self, source: &str, link: LinkRef) -> bool {
        if !link.is_markdown {
            return false;
        }
        let Some(path) = normalize(&join(folder_of(source), link.target)) else { return true };
        path.split('/').any(super::ignored::is_invisible) || self.snapshot.has_folder(&path)
    }

    /// Whether the note at `path` is known to lack the heading or block `anchor`. A nested anchor like `A#B` is present
    /// if each of its parts is.
    fn lacks_anchor(&self, path: &str, anchor: &str) -> bool {
        if anchor.is_empty() || is_placeholder(anchor) {
            return false;
        }
        // Anchors in attachments, like a PDF's `#page=3`, are not headings.
        let Some(note) = self.snapshot.note(path) else { return false };
        if !note.is_readable() || note.has_anchor(anchor_hash(anchor)) {
            return false;
        }
        let mut parts = anchor.split('#').filter(|part| !part.trim().is_empty());
        parts.any(|part| !note.has_anchor(anchor_hash(part)))
    }

    /// Each link to `path` from another searchable file, with the file that holds the link.
    pub fn backlinks(&self, path: &str) -> Vec<(Entry<'a>, LinkRef<'a>)> {
        let name = fold_name(stem(path));
        let mut backlinks = Vec::new();
        for source in self.snapshot.entries().filter(|source| source.path() != path) {
            for link in source.links() {
                let has_same_name = fold_name(stem(link.target)) == name;
                if has_same_name && self.names.resolve(source.path(), link.target) == Some(path) {
                    backlinks.push((source, link));
                }
            }
        }
        backlinks
    }

    /// The paths of the ignored notes that link to `path`. The catalog has no parse of those, so each is read from
    /// disk.
    pub fn hidden_backlinks(&self, vault: &Vault, path: &str, deadline: &Deadline) -> Result<Vec<&'a str>> {
        let mut sources = Vec::new();
        for source in self.snapshot.hidden_notes().filter(|source| *source != path) {
            deadline.check()?;
            let document = parse_hidden(vault, source);
            if document.visible_links().any(|link| self.names.resolve(source, &link.target) == Some(path)) {
                sources.push(source);
            }
        }
        Ok(sources)
    }

    /// Returns two sets of paths: first the files that another file links to, then the files that link to another
    /// file. Links in ignored notes count too.
    pub fn linked_and_linking(&self, vault: &Vault, deadline: &Deadline) -> Result<[FxHashSet<&'a str>; 2]> {
        let mut linked = FxHashSet::default();
        let mut linking = FxHashSet::default();
        let mut add = |source: &'a str, target: &str| {
            if let Some(path) = self.names.resolve(source, target)
                && path != source
            {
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

    /// The links in `notes` that lead nowhere or to a missing anchor, in order, each with its note and its destination.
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
            .with_min_len(MIN_NOTES_PER_TASK)
            .filter(|_| deadline.check().is_ok())
            .flat_map_iter(follow_all)
            .filter(|(.., destination)| {
                matches!(destination, Destination::Nowhere | Destination::NoAnchor(_))
            })
            .collect();
        // After the deadline the remaining notes were skipped, so the result would be incomplete.
        deadline.check()?;
        Ok(broken)
    }

    /// Creates a finder for the intended targets of broken links, with a fresh budget of suggestions.
    pub fn suggestions(&self) -> Suggestions<'_, 'a> {
        Suggestions {
            graph: self,
            budget: MAX_SUGGESTIONS,
            files: None,
            aliases: None,
            headings: FxHashMap::default(),
        }
    }
}

/// Reads and parses the ignored note at `path`, which the catalog lacks. An unreadable note gives an empty document.
fn parse_hidden(vault: &Vault, path: &str) -> Document {
    Note::read_file(&vault.root().join(path))
        .map(|(note, _)| Document::parse(indexed_part(&note.text())))
        .unwrap_or_default()
}

/// Each suggestion takes a search through all names, so later broken links in one call get none.
const MAX_SUGGESTIONS: usize = 200;

/// Suggests what broken links were meant to name. Each list of names is built on first use.
pub struct Suggestions<'g, 'a> {
    graph: &'g LinkGraph<'a>,
    /// How many more suggestions may be computed.
    budget: usize,
    /// The normalized name and the path of every file.
    files: Option<Vec<(NormalizedName, &'a str)>>,
    /// The path of the first note with each folded alias.
    aliases: Option<FxHashMap<String, &'a str>>,
    /// For each note's path, its headings in normalized form and as plain text.
    headings: FxHashMap<&'a str, Vec<(NormalizedName, String)>>,
}

impl<'a> Suggestions<'_, 'a> {
    /// The heading of the note at `path` that the missing `anchor` probably meant. `None` if no heading is close
    /// enough, or if the budget is spent.
    pub fn heading(&mut self, path: &str, anchor: &str) -> Option<&str> {
        self.budget = self.budget.checked_sub(1)?;
        let note = self.graph.snapshot.note(path)?;
        let headings = self.headings.entry(note.path()).or_insert_with(|| {
            let headings = note.document().headings.into_iter();
            headings.map(|heading| (NormalizedName::new(&heading.plain), heading.plain)).collect()
        });
        let typed = NormalizedName::new(anchor.rsplit('#').next()?);
        let by_typo = headings.iter().find(|(name, _)| name.is_meant_by(&typed));
        let (_, heading) =
            by_typo.or_else(|| headings.iter().find(|(name, _)| name.is_extension_of(&typed)))?;
        Some(heading)
    }

    /// The file that a broken link to `target` in the note at `source` probably meant: the only file of that name in
    /// another folder, a note with that alias, or the only file whose name is a typo away. `None` if there is none, or
    /// if the budget is spent.
    pub fn target(&mut self, source: &str, target: &str) -> Option<&'a str> {
        self.budget = self.budget.checked_sub(1)?;
        // Several files of one name, such as each year's `01-05` or each person's `index`, are different things.
        if self.graph.names.is_unique(source, file_name(target))
            && let Some(moved) = self.graph.names.resolve(source, file_name(target))
        {
            // A number in the link's folder, such as a year, must be in the suggested path too.
            let keeps_numbers =
                numbers_in(folder_of(target)).all(|number| numbers_in(moved).any(|found| found == number));
            return if keeps_numbers { Some(moved) } else { None };
        }
        self.note_with_alias(stem(target)).or_else(|| self.only_file_meant_by(stem(target)))
    }

    /// The path of the first note that has `name` as an alias.
    fn note_with_alias(&mut self, name: &str) -> Option<&'a str> {
        let snapshot = self.graph.snapshot;
        let aliases = self.aliases.get_or_insert_with(|| {
            let mut aliases = FxHashMap::default();
            for note in snapshot.notes() {
                for alias in note.aliases() {
                    aliases.entry(fold_name(alias)).or_insert(note.path());
                }
            }
            aliases
        });
        aliases.get(&fold_name(name)).copied()
    }

    /// The only file for whose name `typed_name` is a likely typo; `None` if there are none or several. A name with a
    /// dot is compared only with attachments, and any other name only with notes.
    fn only_file_meant_by(&mut self, typed_name: &str) -> Option<&'a str> {
        let snapshot = self.graph.snapshot;
        let files = self.files.get_or_insert_with(|| {
            snapshot.paths().map(|path| (NormalizedName::new(stem(path)), path)).collect()
        });
        let typed = NormalizedName::new(typed_name);
        let wants_note = !typed_name.contains('.');
        let mut matches =
            files.iter().filter(|(name, path)| name.is_meant_by(&typed) && is_note_name(path) == wants_note);
        let (_, path) = matches.next()?;
        if matches.next().is_none() { Some(path) } else { None }
    }
}
