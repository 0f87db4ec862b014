//! Resolves a caller's name for a note to its path, and suggests similar names if there is no such note.

use std::collections::HashSet;

use crate::error::{Error, ErrorKind, Hint, MissingNoteAdvice, Result};
use crate::text::{fold_name, lines, nearest};
use crate::vault::{self, Address, Note, NotePath, Project, Purpose, Section};
use crate::workspace::{Call, View};

/// A note's name can contain `#` too, so each of a path's first few `#` is tried as the start of a heading.
const MAX_HASHES_TRIED: usize = 4;
const MAX_SUGGESTIONS: usize = 4;

/// A note as a caller names it.
#[derive(Clone, Copy)]
pub struct NoteName<'a> {
    /// A project's name.
    pub project: Option<&'a str>,
    /// A section of that project, used when there is no path.
    pub section: Option<&'a str>,
    /// A path from the project or from the root.
    pub path: Option<&'a str>,
}

/// A resolved note, and the heading that the caller's path named after a `#`.
pub struct NoteTarget {
    /// The note's path. The note need not exist.
    pub path: NotePath,
    /// The heading, without the `#`.
    pub heading: Option<String>,
}

impl<'a> NoteName<'a> {
    /// The name as an [`Address`], given `project`, the result of looking up its project name.
    pub fn address(self, project: Option<&'a Project>) -> Address<'a> {
        Address { project, section: self.section, path: self.path }
    }
}

/// Resolves `address` for a read. Besides a path, it may give a note's name or a `[[link]]`, and may end in `#heading`.
/// A project alone means its context note. If nothing matches, the result is the path as given.
pub fn resolve_for_read(view: &View, address: Address) -> Result<NoteTarget> {
    let link_target = address.path.and_then(wikilink_target);
    let section = address.section.or(Some(Section::Context.name()));
    let address = Address { section, path: link_target.or(address.path), ..address };
    let by_path = resolve_as_path(view, address)?;
    let Some(given_path) = address.path else { return Ok(by_path) };
    if by_path.path.is_file() {
        return Ok(by_path);
    }
    let folder = address.project.map_or("", |project| &project.folder);
    let by_name = resolve_as_name(view, given_path, folder, link_target.is_some())?;
    Ok(by_name.unwrap_or(by_path))
}

/// Finds the note that `input` names, with an optional `#heading`, under `folder`. A link may lead out of `folder` if
/// no note inside has the name. `None` if no note matches, and an error if several do.
fn resolve_as_name(view: &View, input: &str, folder: &str, is_link: bool) -> Result<Option<NoteTarget>> {
    let names = view.names()?;
    for (name, heading) in std::iter::once((input, None)).chain(heading_splits(input)) {
        let mut candidates = names.candidates(&format!("{folder}/"), name.trim());
        if !is_link || candidates.iter().any(|path| vault::is_under(path, folder)) {
            candidates.retain(|path| vault::is_under(path, folder));
        }
        match candidates.as_slice() {
            [] => {}
            [only] => return Ok(Some(NoteTarget { path: view.resolve_path(only)?, heading })),
            several => {
                return Err(Error::refused(
                    format!("Ambiguous: {} notes are called '{name}'.", several.len()),
                    format!("Pass one of: {}", lines::shorten(&several.join(", "), 1500)),
                ));
            }
        }
    }
    Ok(None)
}

/// The folder that a history request for `address` means, or `None` if it means a note. An empty address means the
/// root. A present or deleted note wins over a folder of the same name, unless the path ends in `/` or `.`.
pub fn folder_for_history(view: &View, address: Address) -> Result<Option<NotePath>> {
    let given_path = match address {
        Address { path: Some("/"), project: None, .. }
        | Address { path: None, project: None, section: None } => return view.resolve_path("").map(Some),
        Address { path: Some(given_path), .. } => given_path,
        Address { path: None, .. } => return Ok(None),
    };
    let Ok(folder) = view.locate(address, Purpose::Folder) else { return Ok(None) };
    // A final slash also names a folder that is gone.
    if given_path.ends_with(['/', '.']) && !folder.is_file() {
        return Ok(Some(folder));
    }
    if !folder.is_folder() {
        return Ok(None);
    }
    let Ok(NoteTarget { path, .. }) = resolve_for_read(view, address) else { return Ok(Some(folder)) };
    if path.is_file() {
        return Ok(None);
    }
    let note_path = existing_or_deleted(view, path, address)?;
    let note_has_history = !view.timeline(&note_path).versions(1)?.is_empty();
    Ok(if note_has_history { None } else { Some(folder) })
}

/// The target of `given_path` without its label, if it is written as a wikilink or an embed.
fn wikilink_target(given_path: &str) -> Option<&str> {
    let inside = given_path.trim().trim_start_matches('!').strip_prefix("[[")?.strip_suffix("]]")?;
    Some(inside.split('|').next()?.trim_end_matches('\\'))
}

/// Resolves `address` as a path. `Note#Heading` is split only if the whole path does not exist and `Note` does.
fn resolve_as_path(view: &View, address: Address) -> Result<NoteTarget> {
    let unsplit = view.locate(address, Purpose::Note);
    if !unsplit.as_ref().is_ok_and(NotePath::exists) {
        for (name, heading) in heading_splits(address.path.unwrap_or_default()) {
            if let Ok(path) = view.locate(Address { path: Some(name), ..address }, Purpose::Note)
                && path.is_file()
            {
                return Ok(NoteTarget { path, heading });
            }
        }
    }
    Ok(NoteTarget { path: unsplit?, heading: None })
}

/// Each way of splitting `path` at a `#` into a non-empty note name and an optional heading.
fn heading_splits(path: &str) -> Vec<(&str, Option<String>)> {
    let mut splits = Vec::new();
    for (hash, _) in path.match_indices('#').take(MAX_HASHES_TRIED) {
        let name = &path[..hash];
        let heading = &path[hash + 1..];
        if !name.is_empty() {
            splits.push((name, if heading.is_empty() { None } else { Some(heading.to_owned()) }));
        }
    }
    splits
}

/// `path` if it exists. Otherwise the path of the deleted note that best matches `address`, or `path` if there is none.
pub fn existing_or_deleted(view: &View, path: NotePath, address: Address) -> Result<NotePath> {
    if path.exists() {
        return Ok(path);
    }
    let mut candidates = Vec::new();
    for former in view.paths_with_history() {
        if let Some(name_match) = match_former_path(&former, path.as_str(), address) {
            candidates.push((name_match, former));
        }
    }
    candidates.sort_by_key(|(name_match, _)| *name_match);
    for (_, former) in candidates {
        if let Ok(former_path) = view.resolve_path(&former)
            && !former_path.exists()
            && view.had_note_at(&former_path)?
        {
            return Ok(former_path);
        }
    }
    Ok(path)
}

/// How a caller's name for a note matches a former path, the most certain first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NameMatch {
    Exact,
    OtherCase,
    SameSection,
    FromRoot,
    ByName,
}

/// How `address`, which resolves to `path` today, matches the deleted note at `former`. `None` if it does not.
fn match_former_path(former: &str, path: &str, address: Address) -> Option<NameMatch> {
    if former == path {
        return Some(NameMatch::Exact);
    }
    if fold_name(former) == fold_name(path) {
        return Some(NameMatch::OtherCase);
    }
    let Some(given_path) = address.path else {
        // A section's note can have either of two file names.
        let section = Section::from_file_name(vault::file_name(path))?;
        let is_same_section = Section::from_file_name(vault::file_name(former)) == Some(section);
        let is_same_folder = vault::folder_of(former) == vault::folder_of(path);
        return if is_same_section && is_same_folder { Some(NameMatch::SameSection) } else { None };
    };
    let folded_path = fold_name(given_path.trim_end_matches(".md")) + ".md";
    if fold_name(former) == folded_path {
        return Some(NameMatch::FromRoot);
    }
    if address.project.is_none() && fold_name(vault::file_name(former)) == folded_path {
        return Some(NameMatch::ByName);
    }
    None
}

/// Refuses to change an existing file outside the named `project` by accident: a model that names a project and
/// `README.md` means the project's, not the vault's. A full path, a note that the client has read, and a repeated call
/// are allowed.
pub fn check_not_outside_project(
    call: &Call,
    name: NoteName,
    project: Option<&Project>,
    note_path: &NotePath,
) -> Result<()> {
    let Some(project) = project else { return Ok(()) };
    let path = note_path.as_str();
    if path == project.folder || vault::is_under(path, &project.folder) || !note_path.exists() {
        return Ok(());
    }
    let view = call.view()?;
    let climbs_out =
        name.path.is_some_and(|given_path| given_path.split(['/', '\\']).any(|part| part == ".."));
    // A path that starts with a scope's or a project's folder was probably copied from a reply, and so is deliberate.
    let is_whole_path = !climbs_out && (view.scope_of(path).is_some() || view.project_of(path).is_some());
    if is_whole_path || call.session.reads.has_read(note_path) || call.is_repeat() {
        return Ok(());
    }
    Err(Error::refused(
        format!("Nothing changed: the project {} has no such note, and {path} is outside it.", project.slug),
        Hint::OmitProject,
    ))
}

/// Reads the note at `path`, or fails with suggestions if there is none.
pub fn read_existing(view: &View, path: &NotePath) -> Result<Note> {
    let note = if path.is_folder() { None } else { view.read(path)? };
    note.ok_or_else(|| not_found(view, path, MissingNoteAdvice::Search))
}

/// A placeholder error for a note that is missing while the write lock is held. [`complete_missing_note_error`]
/// replaces it once the lock is released.
pub fn missing_under_lock() -> Error {
    Error::new(ErrorKind::MissingUnderLock, "Note not found.", "")
}

/// Replaces a [`missing_under_lock`] error with one that names `path`, suggests similar notes and gives `advice`. Other
/// errors pass through.
pub fn complete_missing_note_error(
    call: &Call,
    error: Error,
    path: &NotePath,
    advice: MissingNoteAdvice,
) -> Error {
    if error.kind != ErrorKind::MissingUnderLock {
        return error;
    }
    // The note may have gone while the call waited for the lock.
    match call.with_fresh_view().view() {
        Ok(view) => not_found(view, path, advice),
        Err(error) => error,
    }
}

/// The error for a missing note, with similar paths and `advice` as its hint. It may read the whole vault, so never
/// call it under a lock.
pub fn not_found(view: &View, path: &NotePath, advice: MissingNoteAdvice) -> Error {
    // If the caller named a folder, `.md` was added when the name was resolved as a note.
    if let Ok(folder) = view.resolve_path(path.as_str().trim_end_matches(".md"))
        && folder.is_folder()
    {
        return Error::new(
            ErrorKind::Missing,
            format!("Note '{path}' not found: '{folder}' is a folder."),
            Hint::ListFolder,
        );
    }
    let nearest = similar_paths(view, path.as_str()).unwrap_or_default();
    Error::new(
        ErrorKind::Missing,
        format!("Note '{path}' not found."),
        Hint::FindNote { nearest, otherwise: advice },
    )
}

/// The non-private paths whose file names are most similar to that of `path`. Files in the same folder are tried first.
fn similar_paths(view: &View, path: &str) -> Result<Vec<String>> {
    // Every project's section note has this same file name, and another project's note is never the one meant.
    if Section::from_file_name(vault::file_name(path)).is_some() {
        return Ok(Vec::new());
    }
    let mut seen = HashSet::new();
    let same_folder_first = view.paths_under(vault::folder_of(path))?.chain(view.paths_under("")?);
    let candidates = same_folder_first.filter(|path| seen.insert(*path));
    let suggestions = nearest(vault::stem(path), candidates, |path| vault::stem(path), MAX_SUGGESTIONS);
    Ok(suggestions.into_iter().filter(|path| !view.is_private(path)).map(str::to_owned).collect())
}
