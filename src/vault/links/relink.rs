//! Works out how links must be respelt so that a move changes where none of them leads.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::LinkNames;
use crate::attachments::canvas_references::respell_canvas;
use crate::markdown::edit::references::{Reference, RewriteReference, respell_base, respell_note};
use crate::markdown::parse::links::LinkStyle;
use crate::text::fold_name;
use crate::vault::Vault;
use crate::vault::catalog::Snapshot;
use crate::vault::path::normalize;
use crate::vault::path_text::{
    file_name, folder_of, has_extension, is_note_name, is_under, join, may_hold_links, stem,
};

/// A link's target as it is written, and the target that takes its place.
pub type LinkReplacement = (String, String);

/// What moves at one time, each from the first path to the second.
#[derive(Default)]
pub struct Moves<'a> {
    /// Every file.
    pub files: BTreeMap<&'a str, &'a str>,
    /// The folders that were asked to move, whose files are among those.
    pub folders: Vec<(&'a str, &'a str)>,
}

/// The vault's names before and after some files move.
pub struct Relinker<'a> {
    vault: &'a Vault,
    snapshot: &'a Snapshot,
    private: HashSet<&'a str>,
    moves: Moves<'a>,
    before: LinkNames<'a>,
    after: LinkNames<'a>,
}

impl<'a> Relinker<'a> {
    /// For `moves` in a vault that has these `paths` beside the private ones of `snapshot`.
    pub fn new(vault: &'a Vault, snapshot: &'a Snapshot, paths: &[&'a str], moves: Moves<'a>) -> Self {
        let others = || {
            let all = paths.iter().copied().chain(snapshot.private_paths());
            all.filter(|path| !moves.files.contains_key(path))
        };
        Self {
            vault,
            snapshot,
            private: snapshot.private_paths().collect(),
            before: LinkNames::of(others().chain(moves.files.keys().copied())),
            after: LinkNames::of(others().chain(moves.files.values().copied())),
            moves,
        }
    }

    /// The notes, canvases and bases that may need a change, by their paths before the move.
    pub fn affected(&self) -> Vec<&'a str> {
        let Moves { files, folders } = &self.moves;
        let pairs = files.iter().map(|(from, to)| (*from, *to)).chain(folders.iter().copied());
        let names: HashSet<_> =
            pairs.flat_map(|(from, to)| [from, to]).map(|path| fold_name(stem(path))).collect();
        let is_named = |target: &str| names.contains(&fold_name(stem(target.trim_end_matches('/'))));
        let linking = self.snapshot.notes().filter(|note| {
            // The catalog lacks some links of a very dense note, and of one that is empty for the moment of a save.
            note.text().is_empty()
                || note.is_partly_parsed()
                || note.link_targets().any(is_named)
                || ["```base", "~~~base"].iter().any(|fence| note.text().contains(fence))
        });
        // Hidden and private notes are not parsed ahead, but their links must go on working.
        let others = linking
            .map(|note| note.path())
            .chain(self.snapshot.hidden_notes())
            .chain(self.snapshot.paths().filter(|path| !is_note_name(path)))
            .chain(self.snapshot.private_paths())
            .filter(|path| !files.contains_key(path));
        files.keys().copied().chain(others).filter(|path| may_hold_links(path)).collect()
    }

    /// The changes that the file at `source` needs.
    pub fn swaps(&self, source: &str, text: &str) -> Vec<LinkReplacement> {
        let mut swaps = Vec::new();
        respell_file(source, text, &mut |reference| {
            let new = match reference {
                Reference::Link(target, style) => self.respell(source, target, style),
                Reference::Path(path) => self.new_path(path),
            };
            swaps.extend(new.map(|new| (key(reference), new)));
            None
        });
        swaps.sort();
        swaps.dedup();
        swaps
    }

    /// Where the file or folder at `path` will be, if it moves.
    fn new_path(&self, path: &str) -> Option<String> {
        if let Some(to) = self.moves.files.get(path) {
            return Some((*to).to_owned());
        }
        let (from, to) = self.moves.folders.iter().find(|(from, _)| path == *from || is_under(path, from))?;
        // What is private stays whether or not it exists, or the new spelling would tell which.
        let stays = self.vault.is_private(path) || self.before.resolve("", &format!("/{path}")) == Some(path);
        (!stays).then(|| format!("{to}{}", &path[from.len()..]))
    }

    fn moved<'p>(&'p self, path: &'p str) -> &'p str {
        self.moves.files.get(path).unwrap_or(&path)
    }

    /// The new target of a relative link to a folder, or to a note that is yet to be written.
    fn rebase(&self, source: &str, written: &str, style: LinkStyle) -> Option<String> {
        let aim = normalize(&join(folder_of(source), written))?;
        let is_relative = written.starts_with("./")
            || written.starts_with("../")
            || (style != LinkStyle::Wiki && self.snapshot.has_folder(&aim));
        if !is_relative || written.is_empty() || aim.is_empty() {
            return None;
        }
        let (folder, aim) = (folder_of(self.moved(source)), self.new_path(&aim).unwrap_or(aim));
        if normalize(&join(folder, written)).as_ref() == Some(&aim) {
            return None;
        }
        let slash = if written.ends_with('/') { "/" } else { "" };
        Some(with_leading_dot(&(relative_path(folder, &aim) + slash)))
    }

    /// The target that a link to `written`, in the file at `source`, needs after the move; `None` if it can stay.
    fn respell(&self, source: &str, written: &str, style: LinkStyle) -> Option<String> {
        let Some(old) = self.before.resolve(source, written).filter(|_| !written.is_empty()) else {
            return self.rebase(source, written, style);
        };
        let (new_source, new) = (self.moved(source), self.moved(old));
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
            || (style != LinkStyle::Wiki && is_path_from(source, old));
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
            relative_spellings(written, style, new_source, new)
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

/// `path` from the folder of `source`, first in the way that a link to `written` has it.
fn relative_spellings(written: &str, style: LinkStyle, source: &str, path: &str) -> Vec<String> {
    let relative = relative_path(folder_of(source), path);
    let dotted = with_leading_dot(&relative);
    let may_omit_dot = style != LinkStyle::Wiki && !written.starts_with("./");
    if may_omit_dot { vec![relative, dotted] } else { vec![dotted] }
}

fn with_leading_dot(relative: &str) -> String {
    if relative.starts_with("../") { relative.to_owned() } else { format!("./{relative}") }
}

/// The `text` of the file at `path`, with each reference that `swaps` names respelt in its own style.
pub fn apply(path: &str, text: &str, swaps: &[LinkReplacement]) -> String {
    let targets: HashMap<_, _> = swaps.iter().map(|(old, new)| (old.as_str(), new)).collect();
    respell_file(path, text, &mut |reference| targets.get(key(reference).as_str()).map(ToString::to_string))
}

fn respell_file(path: &str, text: &str, respell: &mut RewriteReference) -> String {
    if has_extension(path, "canvas") {
        respell_canvas(text, respell)
    } else if has_extension(path, "base") {
        respell_base(text, respell)
    } else {
        respell_note(text, respell)
    }
}

/// The same name can need a spelling for each kind of reference.
fn key(reference: Reference) -> String {
    match reference {
        Reference::Link(target, LinkStyle::Wiki) => format!("[[{target}"),
        Reference::Link(target, _) => format!("]({target}"),
        Reference::Path(path) => format!("/{path}"),
    }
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
