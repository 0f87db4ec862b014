//! Finds the note that a call means, and offers near names when there is none.

use std::collections::HashSet;

use crate::error::{Error, ErrorKind, Hint, MissingNoteAdvice, Result};
use crate::text::{fold_name, lines, nearest};
use crate::vault::{self, Address, Note, NotePath, Project, Purpose, Section};
use crate::workspace::{Call, View};

/// A name can hold a `#` too, so a path is tried with a heading after each of its first few.
const MAX_HASHES_TRIED: usize = 4;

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

/// A note, and the heading that its path named after a `#`.
pub struct NoteTarget {
    /// It need not exist.
    pub path: NotePath,
    /// Without the `#`.
    pub heading: Option<String>,
}

impl<'a> NoteName<'a> {
    /// The same name, with its project looked up as `project`.
    pub fn address(self, project: Option<&'a Project>) -> Address<'a> {
        Address { project, section: self.section, path: self.path }
    }
}

/// The note that a read means. Its path may also be a note's name or a `[[link]]`, and end in a `#heading`.
/// A project alone means its context.
pub fn to_read(view: &View, address: Address) -> Result<NoteTarget> {
    let link = address.path.and_then(link_target);
    let section = address.section.or(Some(Section::Context.name()));
    let address = Address { section, path: link.or(address.path), ..address };
    let by_path = by_path(view, address)?;
    let Some(typed) = address.path else { return Ok(by_path) };
    if by_path.path.is_file() {
        return Ok(by_path);
    }
    let names = view.names()?;
    let folder = address.project.map_or("", |project| &project.folder);
    for (name, heading) in std::iter::once((typed, None)).chain(names_and_headings(typed)) {
        let mut found = names.candidates(&format!("{folder}/"), name.trim());
        // A plain path with a project means that project; only a link may lead out of it.
        if link.is_none() || found.iter().any(|path| vault::is_under(path, folder)) {
            found.retain(|path| vault::is_under(path, folder));
        }
        match found.as_slice() {
            [] => {}
            [only] => return Ok(NoteTarget { path: view.place(only)?, heading }),
            several => {
                return Err(Error::refused(
                    format!("Ambiguous: {} notes are called '{name}'.", several.len()),
                    format!("Pass one of: {}", lines::shorten(&several.join(", "), 1500)),
                ));
            }
        }
    }
    Ok(by_path)
}

/// The folder whose history `address` asks for: the root if it names nothing, and none if it names a note.
pub fn folder_for_history(view: &View, address: Address) -> Result<Option<NotePath>> {
    let typed = match address {
        Address { path: Some("/"), project: None, .. }
        | Address { path: None, project: None, section: None } => return view.place("").map(Some),
        Address { path: Some(typed), .. } => typed,
        Address { path: None, .. } => return Ok(None),
    };
    let Ok(folder) = view.locate(address, Purpose::Folder) else { return Ok(None) };
    // A final slash also names a folder that is gone.
    if typed.ends_with(['/', '.']) && !folder.is_file() {
        return Ok(Some(folder));
    }
    if !folder.is_folder() {
        return Ok(None);
    }
    let Ok(NoteTarget { path, .. }) = to_read(view, address) else { return Ok(Some(folder)) };
    let is_note = path.is_file() || !view.timeline(&or_deleted(view, path, address)?).versions(1)?.is_empty();
    Ok((!is_note).then_some(folder))
}

/// What `typed` links to, if it is a wikilink or an embed.
fn link_target(typed: &str) -> Option<&str> {
    let inside = typed.trim().trim_start_matches('!').strip_prefix("[[")?.strip_suffix("]]")?;
    Some(inside.split('|').next()?.trim_end_matches('\\'))
}

/// The note at `address`. `Note#Heading` is split only if `Note` exists.
fn by_path(view: &View, address: Address) -> Result<NoteTarget> {
    let whole = view.locate(address, Purpose::Note);
    if !whole.as_ref().is_ok_and(NotePath::exists) {
        for (name, heading) in names_and_headings(address.path.unwrap_or_default()) {
            if let Ok(path) = view.locate(Address { path: Some(name), ..address }, Purpose::Note)
                && path.is_file()
            {
                return Ok(NoteTarget { path, heading });
            }
        }
    }
    Ok(NoteTarget { path: whole?, heading: None })
}

/// Each way of reading `path` as a name and a heading.
fn names_and_headings(path: &str) -> Vec<(&str, Option<String>)> {
    let mut readings = Vec::new();
    for (at, _) in path.match_indices('#').take(MAX_HASHES_TRIED) {
        let (name, heading) = (&path[..at], &path[at + 1..]);
        if !name.is_empty() {
            readings.push((name, if heading.is_empty() { None } else { Some(heading.to_owned()) }));
        }
    }
    readings
}

/// `path`, or if nothing is there, the deleted note that `address` would have found while it existed.
pub fn or_deleted(view: &View, path: NotePath, address: Address) -> Result<NotePath> {
    if path.exists() {
        return Ok(path);
    }
    let mut candidates = Vec::new();
    for former in view.paths_with_history() {
        if let Some(fit) = fit_of(&former, path.as_str(), address) {
            candidates.push((fit, former));
        }
    }
    candidates.sort_by_key(|(fit, _)| *fit);
    for (_, former) in candidates {
        if let Ok(place) = view.place(&former)
            && !place.exists()
            && view.had_note_at(&place)?
        {
            return Ok(place);
        }
    }
    Ok(path)
}

/// How a call's name for a note fits a former path, the surest way first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    OtherCase,
    SameSection,
    FromRoot,
    ByName,
}

/// How `address`, which now leads to `path`, fits the note that was at `former`.
fn fit_of(former: &str, path: &str, address: Address) -> Option<Fit> {
    if former == path {
        return Some(Fit::Exact);
    }
    if fold_name(former) == fold_name(path) {
        return Some(Fit::OtherCase);
    }
    let Some(typed) = address.path else {
        // A section has two file names.
        let section = Section::of_file(vault::file_name(path))?;
        let is_same_section = Section::of_file(vault::file_name(former)) == Some(section);
        let is_same_folder = vault::folder_of(former) == vault::folder_of(path);
        return if is_same_section && is_same_folder { Some(Fit::SameSection) } else { None };
    };
    let typed = fold_name(typed.trim_end_matches(".md")) + ".md";
    if fold_name(former) == typed {
        return Some(Fit::FromRoot);
    }
    if address.project.is_none() && fold_name(vault::file_name(former)) == typed {
        return Some(Fit::ByName);
    }
    None
}

/// A model that names a project and `README.md` means the project's, and must not overwrite the vault's own.
pub fn check_is_meant(
    call: &Call,
    name: NoteName,
    project: Option<&Project>,
    place: &NotePath,
) -> Result<()> {
    let (Some(project), path) = (project, place.as_str()) else { return Ok(()) };
    if path == project.folder || vault::is_under(path, &project.folder) || !place.exists() {
        return Ok(());
    }
    let view = call.view()?;
    let climbs_out = name.path.is_some_and(|typed| typed.split(['/', '\\']).any(|part| part == ".."));
    // A path that starts with a scope's or a project's folder was copied from a reply.
    let is_whole_path = !climbs_out && (view.scope_of(path).is_some() || view.project_of(path).is_some());
    if is_whole_path || call.session.reads.has_read(place) || call.is_repeat() {
        return Ok(());
    }
    Err(Error::refused(
        format!("Nothing changed: the project {} has no such note, and {path} is outside it.", project.slug),
        Hint::OmitProject,
    ))
}

/// The note at `path`, which must exist.
pub fn read_existing(view: &View, path: &NotePath) -> Result<Note> {
    let note = if path.is_folder() { None } else { view.read(path)? };
    note.ok_or_else(|| not_found(view, path, MissingNoteAdvice::Search))
}

/// The error for a missing note while the write lock is held. [`name_missing_note`] completes it.
pub fn missing_under_lock() -> Error {
    Error::new(ErrorKind::MissingUnderLock, "Note not found.", "")
}

/// `error`, with the note's name and near ones if it is [`missing_under_lock`].
pub fn name_missing_note(call: &Call, error: Error, path: &NotePath, otherwise: MissingNoteAdvice) -> Error {
    if error.kind != ErrorKind::MissingUnderLock {
        return error;
    }
    // The note may have gone while the call waited for the lock.
    match call.renewed().view() {
        Ok(view) => not_found(view, path, otherwise),
        Err(error) => error,
    }
}

/// The error for a note that is not there. It may read the whole vault, so never ask under a lock.
pub fn not_found(view: &View, path: &NotePath, otherwise: MissingNoteAdvice) -> Error {
    if let Ok(folder) = view.place(path.as_str().trim_end_matches(".md"))
        && folder.is_folder()
    {
        return Error::new(
            ErrorKind::Missing,
            format!("Note '{path}' not found: '{folder}' is a folder."),
            Hint::ListFolder,
        );
    }
    let nearest = near_paths(view, path.as_str()).unwrap_or_default();
    Error::new(ErrorKind::Missing, format!("Note '{path}' not found."), Hint::FindNote { nearest, otherwise })
}

fn near_paths(view: &View, path: &str) -> Result<Vec<String>> {
    // Other projects' sections have the same name, and are never what was meant.
    if Section::of_file(vault::file_name(path)).is_some() {
        return Ok(Vec::new());
    }
    let mut seen = HashSet::new();
    let beside_first = view.paths_under(vault::folder_of(path))?.chain(view.paths_under("")?);
    let near = nearest(
        vault::stem(path),
        beside_first.filter(|path| seen.insert(*path)),
        |path| vault::stem(path),
        4,
    );
    Ok(near.into_iter().filter(|path| !view.is_private(path)).map(str::to_owned).collect())
}
