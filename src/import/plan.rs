//! Computes the changes of an import against the current vault.

use super::links::LinkTargets;
use super::locations::{self, Occupant};
use super::sources::SourceFiles;
use crate::error::Result;
use crate::markdown::import_mark;
use crate::vault::write::Change;
use crate::vault::{Note, Project};
use crate::workspace::Call;
use crate::workspace::summary::{ImportSummary, SkipReason};

/// The changes that copy `sources` into `project`, and their summary. An existing copy is updated only if that loses no
/// edit. Copies whose source file is gone are reported as orphans.
pub(super) fn plan(
    call: &Call,
    project: &Project,
    sources: &SourceFiles,
) -> Result<(Vec<Change>, ImportSummary)> {
    let view = call.view()?;
    let copies = locations::find_copies(view, project)?;
    let locations = locations::locate_copies(view, project, &sources.files, &copies)?;
    let link_targets = LinkTargets::new(view, &sources.files, &locations, &copies)?;
    let mut changes = Vec::new();
    let mut summary = ImportSummary {
        project: project.slug.clone(),
        skipped: sources.unusable.clone(),
        ..ImportSummary::default()
    };
    for (source, location) in sources.files.iter().zip(&locations) {
        call.deadline.check()?;
        call.screening.check_path(&source.name)?;
        let masked = call.screening.screen_note("", source.text.clone())?;
        let path = &location.path;
        let text = link_targets.rewrite_links(source, &masked, path.as_str());
        let new = Note::with_text(None, &import_mark::append_mark(&text, &source.name, &masked));
        match &location.occupant {
            Occupant::Nothing => {
                path.check_new_names()?;
                changes.push(Change::put(path, None, new));
                summary.added.push(path.to_string());
            }
            Occupant::Copy(_, mark) if mark.was_made_from(&masked) => summary.unchanged += 1,
            Occupant::Copy(old, mark) if mark.is_safe_to_replace_with(&text) => {
                changes.push(Change::put(path, Some(old), new));
                summary.updated.push(path.to_string());
            }
            Occupant::Copy(..) => summary.skipped.push((path.to_string(), SkipReason::BothChanged)),
            Occupant::UnmarkedNote => summary.skipped.push((path.to_string(), SkipReason::NotMarked)),
            Occupant::Private => summary.skipped.push((source.name.clone(), SkipReason::Private)),
            Occupant::DeletedCopy => summary.skipped.push((source.name.clone(), SkipReason::Deleted)),
        }
    }
    for (name, path) in &copies {
        if sources.folders.iter().any(|folder| folder.is_deleted_file(name)) {
            summary.orphans.push(path.to_string());
        }
    }
    Ok((changes, summary))
}
