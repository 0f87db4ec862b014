//! Carries out an import as one change.

use std::path::PathBuf;

use super::originals::{self, SourceFiles};
use super::plan::plan;
use crate::error::Result;
use crate::vault::Project;
use crate::workspace::Call;
use crate::workspace::change::{ChangeResult, CommitMode, PlannedEdit, change_many, commit_leftovers};
use crate::workspace::summary::{ImportSummary, Summary};

/// What came of an import.
pub enum ImportOutcome {
    /// Notes were added or brought up to date.
    Saved(ChangeResult),
    /// There was nothing to bring in.
    NothingNew(ImportSummary),
    /// This is what it would do.
    Preview(ImportSummary),
}

/// Brings the Markdown at `paths` into the project called `project`.
pub fn import(call: &Call, project: &str, paths: &[PathBuf]) -> Result<ImportOutcome> {
    let (project, originals) = prepare(call, project, paths)?;
    // This may be the repeat of an import that was killed.
    commit_leftovers(call)?;
    let (changes, import) = plan(call, &project, &originals)?;
    if changes.is_empty() {
        return Ok(ImportOutcome::NothingNew(import));
    }
    let changed = change_many(call, None, CommitMode::Now, |writer| {
        writer.apply(|| {
            let (changes, import) = plan(&call.renewed(), &project, &originals)?;
            Ok(PlannedEdit { changes, summary: Summary::Imported(import) })
        })
    });
    changed.map(ImportOutcome::Saved)
}

/// What [`import`] would do.
pub fn preview(call: &Call, project: &str, paths: &[PathBuf]) -> Result<ImportOutcome> {
    let (project, originals) = prepare(call, project, paths)?;
    Ok(ImportOutcome::Preview(plan(call, &project, &originals)?.1))
}

fn prepare(call: &Call, project: &str, paths: &[PathBuf]) -> Result<(Project, SourceFiles)> {
    call.screening.mask_unless_allowed();
    let view = call.view()?;
    Ok((view.project(project)?, originals::read(view, paths)?))
}
