//! Works out how links must be respelt so that a move changes where none of them leads.

use std::collections::HashMap;
use std::collections::HashSet;

use super::catalog::Snapshot;
use super::links::Names;
use super::path::{file_name, folder_of, is_note_name, join, normalize, stem};
use crate::markdown::document::Syntax;
use crate::markdown::links::{self, Link, Style};
use crate::text::fold_name;

/// A link's target as it is written, and the target that takes its place.
pub type Swap = (String, String);

/// The vault's names before and after one note moves.
pub struct Relinker<'a> {
    snapshot: &'a Snapshot,
    private: HashSet<&'a str>,
    from: &'a str,
    to: &'a str,
    before: Names<'a>,
    after: Names<'a>,
}

impl<'a> Relinker<'a> {
    /// For the move of `from` to `to`.
    pub fn new(snapshot: &'a Snapshot, from: &'a str, to: &'a str) -> Self {
        Self::among(snapshot, &snapshot.paths().collect::<Vec<_>>(), from, to)
    }

    /// As [`Self::new`], once other changes have left the vault with these `paths` beside its private ones.
    pub fn among(snapshot: &'a Snapshot, paths: &[&'a str], from: &'a str, to: &'a str) -> Self {
        let others =
            || paths.iter().copied().chain(snapshot.private_paths()).filter(move |path| *path != from);
        Self {
            snapshot,
            private: snapshot.private_paths().collect(),
            from,
            to,
            before: Names::of(others().chain([from])),
            after: Names::of(others().chain([to])),
        }
    }

    /// The notes that may need a change, by their paths before the move.
    pub fn affected(&self) -> Vec<&'a str> {
        let names = [fold_name(stem(self.from)), fold_name(stem(self.to))];
        let linking = self
            .snapshot
            .notes()
            // The catalog lacks some links of a very dense note, and of one that is empty for the moment of a save.
            .filter(|note| {
                note.text().is_empty()
                    || note.is_partly_parsed()
                    || note.link_targets().any(|target| names.contains(&fold_name(stem(target))))
            });
        // Hidden and private notes are not parsed ahead, but their links must go on working.
        let others = linking
            .map(|note| note.path())
            .chain(self.snapshot.hidden_notes())
            .chain(self.snapshot.private_paths().filter(|path| is_note_name(path)));
        std::iter::once(self.from).chain(others.filter(|path| *path != self.from)).collect()
    }

    /// The changes that the note at `source` needs.
    pub fn swaps(&self, source: &str, text: &str) -> Vec<Swap> {
        let mut swaps: Vec<_> =
            links_in(text).iter().filter_map(|link| Some((key(link), self.respell(source, link)?))).collect();
        swaps.sort();
        swaps.dedup();
        swaps
    }

    /// The new target of the moved note's relative link to a folder, or to a note that is yet to be written.
    fn rebase(&self, source: &str, link: &Link) -> Option<String> {
        if source != self.from || folder_of(self.from) == folder_of(self.to) || link.target.is_empty() {
            return None;
        }
        let aim = normalize(&join(folder_of(source), &link.target))?;
        let is_relative = link.target.starts_with("./")
            || link.target.starts_with("../")
            || (link.style != Style::Wiki && self.snapshot.has_folder(&aim));
        if !is_relative || aim.is_empty() {
            return None;
        }
        let slash = if link.target.ends_with('/') { "/" } else { "" };
        Some(with_leading_dot(&(relative_path(folder_of(self.to), &aim) + slash)))
    }

    /// The target that `link`, in the note at `source`, needs after the move; `None` if it can stay.
    fn respell(&self, source: &str, link: &Link) -> Option<String> {
        let written = link.target.as_str();
        let Some(old) = self.before.resolve(source, written).filter(|_| !written.is_empty()) else {
            return self.rebase(source, link);
        };
        let moved = |path| if path == self.from { self.to } else { path };
        let (new_source, new) = (moved(source), moved(old));
        let spells = |spelling: &str, path: &str| {
            [path, without_extension(path)].iter().any(|form| fold_name(form) == fold_name(spelling))
        };
        let is_path_from = |source, path| {
            normalize(&join(folder_of(source), written)).is_some_and(|joined| spells(&joined, path))
        };
        // Other programs read a Markdown link from the note's folder, so one that
        // worked there must go on working.
        let is_relative = written.starts_with("./")
            || written.starts_with("../")
            || (link.style != Style::Wiki && is_path_from(source, old));
        // A longer spelling would write a private folder's name into a note that assistants read.
        if self.private.contains(old) && !self.private.contains(source) && !is_relative {
            return None;
        }
        let still_leads = self.after.resolve(new_source, written) == Some(new)
            && (!is_relative || is_path_from(new_source, new));
        let renamed = file_name(old) != file_name(new);
        if still_leads && !renamed {
            return None;
        }
        let mut spellings = if is_relative {
            relative_spellings(link, new_source, new)
        } else if written.starts_with('/') {
            vec![format!("/{new}")]
        } else if written.contains('/') && spells(written, old) {
            Vec::new()
        } else {
            self.unique_endings(written, new_source, new)
        };
        spellings.push(new.to_owned());
        for full in &spellings {
            // A link that left the extension off goes on doing so, where that works.
            let preferred = if is_note_name(written) { full } else { without_extension(full) };
            for spelling in [preferred, full] {
                if self.after.resolve(new_source, spelling) == Some(new) {
                    return (spelling != written).then(|| spelling.to_owned());
                }
            }
        }
        None
    }

    /// The endings of `path` that have at least as many folders as `written` and name no other file, shortest
    /// first. A name that several notes share would lead elsewhere after the next move.
    fn unique_endings(&self, written: &str, source: &str, path: &str) -> Vec<String> {
        let endings =
            path.rmatch_indices('/').map(|(slash, _)| &path[slash + 1..]).skip(written.matches('/').count());
        endings.filter(|ending| self.after.is_unique(source, ending)).map(str::to_owned).collect()
    }
}

/// `path` from the folder of `source`, first in the way that `link` was written.
fn relative_spellings(link: &Link, source: &str, path: &str) -> Vec<String> {
    let relative = relative_path(folder_of(source), path);
    let dotted = with_leading_dot(&relative);
    let may_omit_dot = link.style != Style::Wiki && !link.target.starts_with("./");
    if may_omit_dot { vec![relative, dotted] } else { vec![dotted] }
}

fn with_leading_dot(relative: &str) -> String {
    if relative.starts_with("../") { relative.to_owned() } else { format!("./{relative}") }
}

/// `text` with each link that `swaps` names respelt in its own style.
pub fn apply(text: &str, swaps: &[Swap]) -> String {
    let targets: HashMap<_, _> = swaps.iter().map(|(old, new)| (old.as_str(), new)).collect();
    respell_each(text, |link| targets.get(key(link).as_str()).map(ToString::to_string))
}

/// `text` with each link for which there is a `new_target` respelt in its own style.
pub fn respell_each(text: &str, new_target: impl Fn(&Link) -> Option<String>) -> String {
    let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
    for link in links_in(text) {
        if let Some(target) = new_target(&link) {
            edited.extend([&text[copied..link.span.start], &link.spell(&target)]);
            copied = link.span.end;
        }
    }
    edited + &text[copied..]
}

/// The same target can need two spellings, one for each kind of link.
fn key(link: &Link) -> String {
    format!("{}{}", if link.style == Style::Wiki { "[[" } else { "](" }, link.target)
}

fn links_in(text: &str) -> Vec<Link> {
    let Syntax { frontmatter, outline } = Syntax::of(text);
    links::of(text, &frontmatter, &outline)
}

/// `path` without the extension of a note.
pub fn without_extension(path: &str) -> &str {
    &path[..path.len() - (file_name(path).len() - stem(path).len())]
}

/// The way from `folder` to `path`.
pub fn relative_path(folder: &str, path: &str) -> String {
    let folder: Vec<_> = folder.split('/').filter(|part| !part.is_empty()).collect();
    let parts: Vec<_> = path.split('/').collect();
    let shared = folder.iter().zip(&parts[..parts.len() - 1]).take_while(|(a, b)| a == b).count();
    "../".repeat(folder.len() - shared) + &parts[shared..].join("/")
}
