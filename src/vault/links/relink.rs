//! Computes how links must be rewritten so that each still leads to the same file after a move.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::LinkNames;
use crate::attachments::canvas_references::rewrite_canvas_references;
use crate::markdown::edit::bases::may_have_base_block;
use crate::markdown::edit::references::{
    Reference, RewriteReference, rewrite_base_references, rewrite_note_references,
};
use crate::markdown::parse::links::LinkStyle;
use crate::text::fold_name;
use crate::vault::Vault;
use crate::vault::catalog::Snapshot;
use crate::vault::path::normalize;
use crate::vault::path_text::{
    file_name, folder_of, has_extension, is_note_name, is_under, join, may_hold_links, stem,
};

/// A reference's key, as [`replacement_key`] makes it from the old target, and the new target.
pub type LinkReplacement = (String, String);

/// The files and folders that move in one change, each as its old and its new path.
#[derive(Default)]
pub struct Moves<'a> {
    /// Every file that moves.
    pub files: BTreeMap<&'a str, &'a str>,
    /// The folders that were asked to move. Their files are in `files` too.
    pub folders: Vec<(&'a str, &'a str)>,
}

/// Computes new link targets by comparing the vault's names before and after some files move.
pub struct Relinker<'a> {
    vault: &'a Vault,
    snapshot: &'a Snapshot,
    private: HashSet<&'a str>,
    moves: Moves<'a>,
    before: LinkNames<'a>,
    after: LinkNames<'a>,
}

impl<'a> Relinker<'a> {
    /// Prepares for `moves` in a vault that has these `paths` and the private files of `snapshot`.
    pub fn new(vault: &'a Vault, snapshot: &'a Snapshot, paths: &[&'a str], moves: Moves<'a>) -> Self {
        let unmoved_paths = || {
            let all_paths = paths.iter().copied().chain(snapshot.private_paths());
            all_paths.filter(|path| !moves.files.contains_key(path))
        };
        Self {
            vault,
            snapshot,
            private: snapshot.private_paths().collect(),
            before: LinkNames::new(unmoved_paths().chain(moves.files.keys().copied())),
            after: LinkNames::new(unmoved_paths().chain(moves.files.values().copied())),
            moves,
        }
    }

    /// The notes, canvases and bases whose links may need a change, by their paths before the move. The moved files
    /// come first.
    pub fn affected_files(&self) -> Vec<&'a str> {
        let moved_files = &self.moves.files;
        // The catalog has no links for ignored, private and non-Markdown files, so all of those are candidates.
        let unmoved_candidates = self
            .notes_that_may_link_to_moves()
            .into_iter()
            .chain(self.snapshot.hidden_notes())
            .chain(self.snapshot.paths().filter(|path| !is_note_name(path)))
            .chain(self.snapshot.private_paths())
            .filter(|path| !moved_files.contains_key(path));
        moved_files.keys().copied().chain(unmoved_candidates).filter(|path| may_hold_links(path)).collect()
    }

    /// The searchable notes that link to the old or new name of anything that moves, embed a base, or may have links
    /// that the catalog does not know.
    fn notes_that_may_link_to_moves(&self) -> Vec<&'a str> {
        let file_moves = self.moves.files.iter().map(|(from, to)| (*from, *to));
        let mut moved_names = HashSet::new();
        for (from, to) in file_moves.chain(self.moves.folders.iter().copied()) {
            moved_names.insert(fold_name(stem(from)));
            moved_names.insert(fold_name(stem(to)));
        }
        let has_moved_name =
            |target: &str| moved_names.contains(&fold_name(stem(target.trim_end_matches('/'))));
        let notes = self.snapshot.notes().filter(|note| {
            // The catalog lacks some links of a very dense note, and of one that is empty for the moment of a save.
            note.text().is_empty()
                || note.is_partly_parsed()
                || note.link_targets().any(has_moved_name)
                || may_have_base_block(note.text())
        });
        notes.map(|note| note.path()).collect()
    }

    /// The replacements that the references in `text`, the content of the file at `source`, need. They are sorted and
    /// distinct, and [`apply`] makes them.
    pub fn replacements(&self, source: &str, text: &str) -> Vec<LinkReplacement> {
        let mut replacements = Vec::new();
        // The callback only collects the references, and returns `None` so that nothing is rewritten.
        rewrite_references(source, text, &mut |reference| {
            let new_target = match reference {
                Reference::Link(target, style) => self.new_link_target(source, target, style),
                Reference::Path(path) => self.new_path(path),
            };
            if let Some(new_target) = new_target {
                replacements.push((replacement_key(reference), new_target));
            }
            None
        });
        replacements.sort();
        replacements.dedup();
        replacements
    }

    /// The path that the file or folder at `path` has after the move, or `None` if it stays.
    fn new_path(&self, path: &str) -> Option<String> {
        if let Some(to) = self.moves.files.get(path) {
            return Some((*to).to_owned());
        }
        let (from, to) = self.moves.folders.iter().find(|(from, _)| path == *from || is_under(path, from))?;
        // A private path is left unchanged whether or not it exists, since a difference would reveal which. So is the
        // path of an existing file, which stays behind because it is not among the moved files.
        if self.vault.is_private(path) || self.before.resolve("", &format!("/{path}")) == Some(path) {
            return None;
        }
        Some(format!("{to}{}", &path[from.len()..]))
    }

    /// The path of the file at `path` after the move, which is `path` itself if the file stays.
    fn path_after_move<'p>(&'p self, path: &'p str) -> &'p str {
        self.moves.files.get(path).unwrap_or(&path)
    }

    /// The new target for a link in `source` that resolves to no file, such as one to a folder or to an unwritten note.
    /// `written` is the link's old target. Returns `None` unless that target is relative and the move breaks it.
    fn rebase_unresolved(&self, source: &str, written: &str, style: LinkStyle) -> Option<String> {
        let old_target = normalize(&join(folder_of(source), written))?;
        let is_relative =
            starts_with_dots(written) || (style != LinkStyle::Wiki && self.snapshot.has_folder(&old_target));
        if !is_relative || written.is_empty() || old_target.is_empty() {
            return None;
        }
        let new_folder = folder_of(self.path_after_move(source));
        let new_target = self.new_path(&old_target).unwrap_or(old_target);
        if normalize(&join(new_folder, written)).as_ref() == Some(&new_target) {
            return None;
        }
        let slash = if written.ends_with('/') { "/" } else { "" };
        Some(with_leading_dot(&(relative_path(new_folder, &new_target) + slash)))
    }

    /// The target that a link to `written`, in the file at `source`, needs after the move; `None` if it can stay. The
    /// new target keeps the link's form where possible: relative, rooted, a full path or a short name.
    fn new_link_target(&self, source: &str, written: &str, style: LinkStyle) -> Option<String> {
        let old_file = match self.before.resolve(source, written) {
            Some(file) if !written.is_empty() => file,
            _ => return self.rebase_unresolved(source, written, style),
        };
        let new_source = self.path_after_move(source);
        let new_file = self.path_after_move(old_file);
        // Other programs resolve a Markdown link from the note's folder, so a link that worked that way stays relative.
        let is_relative = starts_with_dots(written)
            || (style != LinkStyle::Wiki && is_relative_path_to(source, written, old_file));
        // A longer spelling would write a private folder's name into a note that assistants read.
        if self.private.contains(old_file) && !self.private.contains(source) && !is_relative {
            return None;
        }
        let still_resolves = self.after.resolve(new_source, written) == Some(new_file)
            && (!is_relative || is_relative_path_to(new_source, written, new_file));
        if still_resolves && file_name(old_file) == file_name(new_file) {
            return None;
        }
        let mut candidates = if is_relative {
            relative_spellings(written, style, new_source, new_file)
        } else if written.starts_with('/') {
            vec![format!("/{new_file}")]
        } else if written.contains('/') && spells_path(written, old_file) {
            // A full path stays a full path, which is added below.
            Vec::new()
        } else {
            self.unique_suffixes(written, new_source, new_file)
        };
        // The full path is the last resort for every form.
        candidates.push(new_file.to_owned());
        let spelling = self.first_resolving(&candidates, written, new_source, new_file)?;
        if spelling == written { None } else { Some(spelling.to_owned()) }
    }

    /// The first of `candidates` that leads from `source` to `file` after the move. If the old target `written` had no
    /// note extension, each candidate is tried without its extension first.
    fn first_resolving<'c>(
        &self,
        candidates: &'c [String],
        written: &str,
        source: &str,
        file: &str,
    ) -> Option<&'c str> {
        for candidate in candidates {
            let preferred = if is_note_name(written) { candidate } else { without_extension(candidate) };
            for spelling in [preferred, candidate] {
                if self.after.resolve(source, spelling) == Some(file) {
                    return Some(spelling);
                }
            }
        }
        None
    }

    /// The trailing parts of `path` that have at least as many folders as `written` and match no other file, shortest
    /// first. A name that several notes share is avoided, since it could lead elsewhere after the next move.
    fn unique_suffixes(&self, written: &str, source: &str, path: &str) -> Vec<String> {
        let folder_count = written.matches('/').count();
        let suffixes = path.rmatch_indices('/').map(|(slash, _)| &path[slash + 1..]).skip(folder_count);
        suffixes.filter(|suffix| self.after.is_unique(source, suffix)).map(str::to_owned).collect()
    }
}

/// Whether a link's `target` starts with `./` or `../`.
fn starts_with_dots(target: &str) -> bool {
    target.starts_with("./") || target.starts_with("../")
}

/// Whether `spelling` is the whole of `path` once both are folded, with or without the extension of a note.
fn spells_path(spelling: &str, path: &str) -> bool {
    let folded = fold_name(spelling);
    folded == fold_name(path) || folded == fold_name(without_extension(path))
}

/// Whether `written`, read as a path from the folder of `source`, is the path `file`.
fn is_relative_path_to(source: &str, written: &str, file: &str) -> bool {
    normalize(&join(folder_of(source), written)).is_some_and(|joined| spells_path(&joined, file))
}

/// The spellings of `path` relative to the folder of `source`, best first. The leading `./` is omitted only for a
/// Markdown link whose old target `written` had none.
fn relative_spellings(written: &str, style: LinkStyle, source: &str, path: &str) -> Vec<String> {
    let relative = relative_path(folder_of(source), path);
    let dotted = with_leading_dot(&relative);
    let may_omit_dot = style != LinkStyle::Wiki && !written.starts_with("./");
    if may_omit_dot { vec![relative, dotted] } else { vec![dotted] }
}

/// Prefixes `relative` with `./`, unless it starts with `../`.
fn with_leading_dot(relative: &str) -> String {
    if relative.starts_with("../") { relative.to_owned() } else { format!("./{relative}") }
}

/// Returns `text`, the content of the file at `path`, with `replacements` made. Each reference keeps its own style.
pub fn apply(path: &str, text: &str, replacements: &[LinkReplacement]) -> String {
    let new_targets: HashMap<_, _> =
        replacements.iter().map(|(key, target)| (key.as_str(), target)).collect();
    rewrite_references(path, text, &mut |reference| {
        new_targets.get(replacement_key(reference).as_str()).map(ToString::to_string)
    })
}

/// Passes each reference in `text` through `rewrite`, and returns the new text. The extension of `path` decides whether
/// `text` is a canvas, a base or a note.
fn rewrite_references(path: &str, text: &str, rewrite: &mut RewriteReference) -> String {
    if has_extension(path, "canvas") {
        rewrite_canvas_references(text, rewrite)
    } else if has_extension(path, "base") {
        rewrite_base_references(text, rewrite)
    } else {
        rewrite_note_references(text, rewrite)
    }
}

/// The target of `reference` with a prefix for its kind, because the same name can need a different replacement in a
/// wikilink, a Markdown link and a plain path.
fn replacement_key(reference: Reference) -> String {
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

/// The relative path from `folder` to the file `path`, where both are given from the vault's root.
pub fn relative_path(folder: &str, path: &str) -> String {
    let folder_parts: Vec<_> = folder.split('/').filter(|part| !part.is_empty()).collect();
    let path_parts: Vec<_> = path.split('/').collect();
    let parent_parts = &path_parts[..path_parts.len() - 1];
    let shared_count = folder_parts.iter().zip(parent_parts).take_while(|(a, b)| a == b).count();
    "../".repeat(folder_parts.len() - shared_count) + &path_parts[shared_count..].join("/")
}
