//! Chooses the path of each source file's copy: where an earlier import put it, or a free path.

use std::collections::{BTreeMap, HashSet};

use super::sources::SourceFile;
use crate::error::Result;
use crate::markdown::import_mark::ImportMark;
use crate::text::fold_name;
use crate::vault::{self, IMPORTED_FOLDER, Note, NotePath, Project};
use crate::workspace::View;

/// The notes that earlier imports created, keyed by the stable names of their source files.
pub(super) type Copies = BTreeMap<String, NotePath>;

/// The path for a source file's copy, and what is there.
pub(super) struct CopyLocation {
    pub path: NotePath,
    pub occupant: Occupant,
}

/// What currently occupies a copy's path.
pub(super) enum Occupant {
    Nothing,
    /// Nothing, because the user has deleted the copy or moved it out of the project.
    DeletedCopy,
    /// The path is private, so it is not read.
    Private,
    /// A note that has lost its import mark, or never had one.
    UnmarkedNote,
    Copy(Note, ImportMark),
}

/// The location of the copy of each of `sources` in `project`, in order. If the user has moved a copy within the
/// project, its new path is used.
pub(super) fn locate_copies(
    view: &View,
    project: &Project,
    sources: &[SourceFile],
    copies: &Copies,
) -> Result<Vec<CopyLocation>> {
    let mut locations = Vec::new();
    let mut taken_paths = HashSet::new();
    for source in sources {
        view.deadline.check()?;
        let mut location = default_location(view, project, source, &taken_paths)?;
        if matches!(location.occupant, Occupant::Nothing | Occupant::UnmarkedNote)
            && let Some(moved_copy) = copies.get(&source.name)
        {
            location = CopyLocation::inspect(view, moved_copy.clone())?;
        }
        taken_paths.insert(fold_name(location.path.as_str()));
        locations.push(location);
    }
    mark_deleted_copies(view, sources, &mut locations);
    Ok(locations)
}

impl CopyLocation {
    /// Finds out what occupies `path`.
    fn inspect(view: &View, path: NotePath) -> Result<Self> {
        if path.is_private() {
            return Ok(Self { path, occupant: Occupant::Private });
        }
        path.check_is_note()?;
        let occupant = match view.read(&path)? {
            None => Occupant::Nothing,
            Some(note) => match ImportMark::parse(&note.text()) {
                Some(mark) => Occupant::Copy(note, mark),
                None => Occupant::UnmarkedNote,
            },
        };
        Ok(Self { path, occupant })
    }
}

/// The notes anywhere in `project` that have an import mark. If several have the same source, the first wins.
pub(super) fn find_copies(view: &View, project: &Project) -> Result<Copies> {
    let mut copies = Copies::new();
    for path in view.notes_on_disk(&project.folder)? {
        view.deadline.check()?;
        let Ok(Some(note)) = view.read(&path) else { continue };
        if let Some(mark) = ImportMark::parse(&note.text()) {
            copies.entry(mark.source).or_insert(path);
        }
    }
    Ok(copies)
}

/// The location for `source` in the project's import folder. A number is appended to the name if it belongs to another
/// file's copy, or is among the case-folded `taken_paths` of this import.
fn default_location(
    view: &View,
    project: &Project,
    source: &SourceFile,
    taken_paths: &HashSet<String>,
) -> Result<CopyLocation> {
    let short_name = source.namer.short_name_of(&source.file);
    let (stem, extension) = short_name.rsplit_once('.').unwrap_or((&short_name, "md"));
    // Only a file with a note's extension is a note in the vault.
    let extension = if vault::is_note_name(&short_name) { extension } else { "md" };
    let stem = stem.split('/').map(vault::sanitize_name).collect::<Vec<_>>().join("/");
    let mut number = 1;
    loop {
        let suffix = if number == 1 { String::new() } else { format!("-{number}") };
        let path =
            view.resolve_path(&format!("{}/{IMPORTED_FOLDER}/{stem}{suffix}.{extension}", project.folder))?;
        let location = CopyLocation::inspect(view, path)?;
        let is_copy_of_other_file =
            matches!(&location.occupant, Occupant::Copy(_, mark) if mark.source != source.name);
        if !is_copy_of_other_file && !taken_paths.contains(&fold_name(location.path.as_str())) {
            return Ok(location);
        }
        number += 1;
    }
}

/// Marks the empty `locations` that once held a note, so that a copy which the user deleted is not imported again. This
/// applies only to path arguments that still have some copy: with none left, as after an undo, the import starts
/// afresh.
fn mark_deleted_copies(view: &View, sources: &[SourceFile], locations: &mut [CopyLocation]) {
    let mut arguments_with_copies = HashSet::new();
    for (source, location) in sources.iter().zip(&*locations) {
        if matches!(location.occupant, Occupant::Copy(..)) {
            arguments_with_copies.insert(source.argument_index);
        }
    }
    if arguments_with_copies.is_empty() {
        return;
    }
    let paths_with_history: HashSet<_> = view.paths_with_history().into_iter().collect();
    for (source, location) in sources.iter().zip(locations) {
        let had_copy = arguments_with_copies.contains(&source.argument_index)
            && paths_with_history.contains(location.path.as_str());
        if had_copy && matches!(location.occupant, Occupant::Nothing) {
            location.occupant = Occupant::DeletedCopy;
        }
    }
}
