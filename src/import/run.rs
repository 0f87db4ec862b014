//! Runs an import as one change, or previews it.

use std::path::PathBuf;

use super::plan::plan;
use super::sources::{self, SourceFiles};
use crate::error::Result;
use crate::vault::Project;
use crate::workspace::Call;
use crate::workspace::change::{ChangeResult, CommitMode, PlannedEdit, change_many, commit_leftovers};
use crate::workspace::summary::{ImportSummary, Summary};

/// The result of an import.
pub enum ImportOutcome {
    /// Notes were added or updated.
    Saved(ChangeResult),
    /// No note needed to change.
    NothingNew(ImportSummary),
    /// What the import would do.
    Preview(ImportSummary),
}

/// Imports the Markdown files at `paths` into `project`.
pub fn import(call: &Call, project: &Project, paths: &[PathBuf]) -> Result<ImportOutcome> {
    let sources = read_sources(call, paths)?;
    // An earlier run of this import may have been killed before its commit.
    commit_leftovers(call)?;
    let (changes, summary) = plan(call, project, &sources)?;
    if changes.is_empty() {
        return Ok(ImportOutcome::NothingNew(summary));
    }
    let result = change_many(call, None, CommitMode::Now, |writer| {
        writer.apply(|| {
            // The vault may have changed before the lock was taken, so the plan is computed again.
            let (changes, summary) = plan(&call.with_fresh_view(), project, &sources)?;
            Ok(PlannedEdit { changes, summary: Summary::Imported(summary) })
        })
    });
    result.map(ImportOutcome::Saved)
}

/// A dry run of [`import`].
pub fn preview(call: &Call, project: &Project, paths: &[PathBuf]) -> Result<ImportOutcome> {
    let sources = read_sources(call, paths)?;
    let (_, summary) = plan(call, project, &sources)?;
    Ok(ImportOutcome::Preview(summary))
}

/// Turns on the masking of secrets unless they are allowed, and reads the files at `paths`.
fn read_sources(call: &Call, paths: &[PathBuf]) -> Result<SourceFiles> {
    call.screening.mask_unless_allowed();
    sources::read(call.view()?, paths)
}
