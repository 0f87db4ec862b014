//! The git merge driver that `sync` uses. It either merges cleanly or fails, and never writes conflict markers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::error::{IoContext, Result};
use crate::markdown::merge::{FileKind, merge};
use crate::vault::is_note_name;

#[derive(clap::Args)]
pub struct MergeDriverCommand {
    base: PathBuf,
    upstream: PathBuf,
    local: PathBuf,
    name: String,
}

impl MergeDriverCommand {
    /// Merges the three versions and writes the result over the upstream file, where git expects it. Exits with a
    /// failure if a version is not text, or if the changes conflict.
    pub fn run(self) -> Result<ExitCode> {
        let (Some(base), Some(upstream), Some(local)) =
            (read_text(&self.base), read_text(&self.upstream), read_text(&self.local))
        else {
            return Ok(ExitCode::FAILURE);
        };
        let kind = if is_note_name(&self.name) { FileKind::Note } else { FileKind::Other };
        let Some(merged) = merge(&base, &upstream, &local, kind) else {
            return Ok(ExitCode::FAILURE);
        };
        fs::write(&self.upstream, merged).cannot("write the merged note")?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The text of `file`, or `None` if it is unreadable, is not UTF-8 or contains a NUL.
fn read_text(file: &Path) -> Option<String> {
    fs::read_to_string(file).ok().filter(|text| !text.contains('\0'))
}
