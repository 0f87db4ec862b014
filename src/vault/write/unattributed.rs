//! Unattributed changes: those that are neither in the outbox nor in a commit's trailers, because they were made with
//! `commit=false`, committed by obsidian-git or ignored by git. Our next commit of their note gets their trailers, and
//! until then only this machine knows who made them. In a vault without git, every change is unattributed.

use std::fs;
use std::path::{Path, PathBuf};

use super::intent::{ChangeRecord, digest};
use crate::deadline::Deadline;
use crate::git::{Attribution, CommitId};
use crate::platform::files;
use crate::vault::Repo;

/// The journal's folder for unattributed changes.
pub(super) const UNATTRIBUTED_FOLDER: &str = "unnamed";
/// Ends the file name of a change to several notes.
const SEVERAL: &str = "several";

/// A change that no commit's trailers name yet.
pub struct UnattributedChange {
    /// Who made the change.
    pub attribution: Attribution,
    /// The commit that was current when the change was made.
    head: Option<CommitId>,
    /// The journal's file with the change's record.
    file: PathBuf,
}

impl UnattributedChange {
    /// Reads the changes stored in `folder` that touch one of `paths`, or all of them if `paths` is `None`.
    pub(super) fn read_all(folder: &Path, paths: Option<&[String]>) -> Vec<Self> {
        // There can be thousands of files. A name ends with the digest of its note's path, so most need not be read.
        let mut suffixes: Vec<_> =
            paths.unwrap_or_default().iter().map(|path| digest(path.as_bytes())).collect();
        suffixes.push(SEVERAL.to_owned());
        let mut changes = Vec::new();
        for file in files::children(folder) {
            if paths.is_some() && !suffixes.iter().any(|suffix| file.to_string_lossy().ends_with(suffix)) {
                continue;
            }
            let Ok(bytes) = fs::read(&file) else { continue };
            let Ok(record) = serde_json::from_slice::<ChangeRecord>(&bytes) else { continue };
            let Some(attribution) = record.attribution else { continue };
            if paths.is_none_or(|paths| paths.iter().any(|path| attribution.touches(path))) {
                changes.push(Self { attribution, head: record.head, file });
            }
        }
        changes
    }

    /// The change's attribution for the next commit's trailers, with `in_earlier_commit` set if the change is committed
    /// already. A commit takes a note as it is on disk, so that is the case if the note's committed blob is no longer
    /// the one from the time of the change.
    pub fn attribution_for_next_commit(&self, repo: &Repo, deadline: &Deadline) -> Attribution {
        let path = self.attribution.notes.first().map_or("", |note| &note.path);
        let blob_before_change = self.head.as_ref().and_then(|head| repo.blob_id(head, path, deadline));
        let current_blob = repo.blob_id("HEAD", path, deadline);
        Attribution { in_earlier_commit: blob_before_change != current_blob, ..self.attribution.clone() }
    }

    /// The name of a change's file: its time, and the digest of its note's path. A move, or a change to several notes,
    /// has a fixed suffix in place of the digest.
    pub(super) fn file_name(attribution: &Attribution) -> String {
        match attribution.notes.as_slice() {
            [note] if note.from.is_none() => format!("{}-{}", attribution.time, digest(note.path.as_bytes())),
            _ => format!("{}-{SEVERAL}", attribution.time),
        }
    }

    /// Deletes the change's record, once a commit's trailers name the change.
    pub fn forget(self) {
        let _ = fs::remove_file(self.file);
    }
}
