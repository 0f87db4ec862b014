//! Finds the place of each original's copy: where an earlier import put it, or a free one.

use std::collections::{BTreeMap, HashSet};

use super::originals::SourceFile;
use crate::error::Result;
use crate::markdown::import_mark::ImportMark;
use crate::text::fold_name;
use crate::vault::{self, IMPORTED_FOLDER, Note, NotePath, Project};
use crate::workspace::View;

/// The notes that earlier imports made, by the names of their originals.
pub(super) type Copies = BTreeMap<String, NotePath>;

/// Where a copy is, or is to be.
pub(super) struct CopyLocation {
    pub path: NotePath,
    pub holds: Occupant,
}

/// What is at a place now.
pub(super) enum Occupant {
    Nothing,
    /// Nothing, since the user has deleted the copy or moved it out of the project.
    NoLonger,
    /// It is not for us to know.
    Private,
    /// A note that has lost its mark, or never had one.
    OwnNote,
    Copy(Note, ImportMark),
}

/// The place of each of `originals` in `project`.
pub(super) fn find(
    view: &View,
    project: &Project,
    originals: &[SourceFile],
    copies: &Copies,
) -> Result<Vec<CopyLocation>> {
    let (mut places, mut taken) = (Vec::new(), HashSet::new());
    for original in originals {
        view.deadline.check()?;
        let mut place = usual_place(view, project, original, &taken)?;
        if let (Occupant::Nothing | Occupant::OwnNote, Some(moved)) =
            (&place.holds, copies.get(&original.name))
        {
            place = CopyLocation::at(view, moved.clone())?;
        }
        taken.insert(fold_name(place.path.as_str()));
        places.push(place);
    }
    keep_deleted_ones_away(view, originals, &mut places);
    Ok(places)
}

impl CopyLocation {
    fn at(view: &View, path: NotePath) -> Result<Self> {
        if path.is_private() {
            return Ok(Self { path, holds: Occupant::Private });
        }
        path.check_is_note()?;
        let holds = match view.read(&path)? {
            None => Occupant::Nothing,
            Some(note) => match ImportMark::of(&note.text()) {
                Some(mark) => Occupant::Copy(note, mark),
                None => Occupant::OwnNote,
            },
        };
        Ok(Self { path, holds })
    }
}

/// Those anywhere in `project`.
pub(super) fn copies_in(view: &View, project: &Project) -> Result<Copies> {
    let mut marked = Copies::new();
    for path in view.notes_on_disk(&project.folder)? {
        view.deadline.check()?;
        let Ok(Some(note)) = view.read(&path) else { continue };
        if let Some(mark) = ImportMark::of(&note.text()) {
            marked.entry(mark.source).or_insert(path);
        }
    }
    Ok(marked)
}

/// The place by its short name, with a number if the copy of another file has that name.
fn usual_place(
    view: &View,
    project: &Project,
    original: &SourceFile,
    taken: &HashSet<String>,
) -> Result<CopyLocation> {
    let short_name = original.naming.short_name_of(&original.file);
    let (stem, extension) = short_name.rsplit_once('.').unwrap_or((&short_name, "md"));
    let stem = stem.split('/').map(vault::usable_name).collect::<Vec<_>>().join("/");
    let mut number = 1;
    loop {
        let suffix = if number == 1 { String::new() } else { format!("-{number}") };
        let path = view.place(&format!("{}/{IMPORTED_FOLDER}/{stem}{suffix}.{extension}", project.folder))?;
        let place = CopyLocation::at(view, path)?;
        let is_anothers = matches!(&place.holds, Occupant::Copy(_, mark) if mark.source != original.name);
        if !is_anothers && !taken.contains(&fold_name(place.path.as_str())) {
            return Ok(place);
        }
        number += 1;
    }
}

/// A deleted copy stays away while its folder has others. With none left, as after an undo, the import starts afresh.
fn keep_deleted_ones_away(view: &View, originals: &[SourceFile], places: &mut [CopyLocation]) {
    let mut repeated = HashSet::new();
    for (original, place) in originals.iter().zip(&*places) {
        if matches!(place.holds, Occupant::Copy(..)) {
            repeated.insert(original.argument);
        }
    }
    if repeated.is_empty() {
        return;
    }
    let with_history: HashSet<_> = view.paths_with_history().into_iter().collect();
    for (original, place) in originals.iter().zip(places) {
        let was_there = repeated.contains(&original.argument) && with_history.contains(place.path.as_str());
        if was_there && matches!(place.holds, Occupant::Nothing) {
            place.holds = Occupant::NoLonger;
        }
    }
}
