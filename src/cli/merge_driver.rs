//! The merge driver that `sync` names to git. It writes no conflict markers: it merges or it fails.

use std::fs;
use std::path::PathBuf;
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
    pub fn merge(self) -> Result<ExitCode> {
        let texts = [&self.base, &self.upstream, &self.local]
            .map(|file| fs::read_to_string(file).ok().filter(|text| !text.contains('\0')));
        let [Some(base), Some(upstream), Some(local)] = texts else { return Ok(ExitCode::FAILURE) };
        let kind = if is_note_name(&self.name) { FileKind::Note } else { FileKind::Other };
        let Some(merged) = merge(&base, &upstream, &local, kind) else {
            return Ok(ExitCode::FAILURE);
        };
        fs::write(&self.upstream, merged).cannot("write the merged note").map(|()| ExitCode::SUCCESS)
    }
}
