//! Works out what an import changes, as the vault is now.

use super::links::LinkTargets;
use super::originals::SourceFiles;
use super::places::{self, Occupant};
use crate::error::Result;
use crate::markdown::import_mark;
use crate::vault::write::Change;
use crate::vault::{Note, Project};
use crate::workspace::Call;
use crate::workspace::summary::{ImportSummary, SkipReason};

/// The changes that bring `originals` into `project`, and what they amount to.
pub(super) fn plan(
    call: &Call,
    project: &Project,
    originals: &SourceFiles,
) -> Result<(Vec<Change>, ImportSummary)> {
    let view = call.view()?;
    let copies = places::copies_in(view, project)?;
    let places = places::find(view, project, &originals.files, &copies)?;
    let targets = LinkTargets::new(view, &originals.files, &places, &copies)?;
    let mut changes = Vec::new();
    let mut import = ImportSummary {
        project: project.slug.clone(),
        left: originals.unusable.clone(),
        ..ImportSummary::default()
    };
    for (original, place) in originals.files.iter().zip(&places) {
        call.deadline.check()?;
        call.screening.check_path(&original.name)?;
        let masked = call.screening.note("", original.text.clone())?;
        let (path, text) = (&place.path, targets.respell(original, &masked, place.path.as_str()));
        let new = Note::with_text(None, &import_mark::marked(&text, &original.name, &masked));
        match &place.holds {
            Occupant::Nothing => {
                path.check_new_names()?;
                changes.push(Change::put(path, None, new));
                import.added.push(path.to_string());
            }
            Occupant::Copy(_, mark) if mark.was_made_from(&masked) => import.unchanged += 1,
            Occupant::Copy(old, mark) if mark.may_give_way_to(&text) => {
                changes.push(Change::put(path, Some(old), new));
                import.updated.push(path.to_string());
            }
            Occupant::Copy(..) => import.left.push((path.to_string(), SkipReason::BothChanged)),
            Occupant::OwnNote => import.left.push((path.to_string(), SkipReason::NotMarked)),
            Occupant::Private => import.left.push((original.name.clone(), SkipReason::Private)),
            Occupant::NoLonger => import.left.push((original.name.clone(), SkipReason::Deleted)),
        }
    }
    for (name, path) in &copies {
        if originals.folders.iter().any(|folder| folder.has_lost(name)) {
            import.orphans.push(path.to_string());
        }
    }
    Ok((changes, import))
}
