//! The changes that are out of the outbox though no commit names them: those made with `commit=false`, taken by
//! obsidian-git or ignored by git. Our next commit of their note names them, and until then this machine knows.
//! In a vault without git, every change is one of these.

use std::fs;
use std::path::{Path, PathBuf};

use super::intent::{ChangeRecord, digest};
use crate::deadline::Deadline;
use crate::git::{Attribution, CommitId};
use crate::platform::files;
use crate::vault::Repo;

/// The folder's name in the journal.
pub(super) const UNNAMED: &str = "unnamed";
/// Ends the file name of a change to several notes.
const SEVERAL: &str = "several";

/// One such change.
pub struct UnattributedChange {
    /// Who made it.
    pub attribution: Attribution,
    head: Option<CommitId>,
    file: PathBuf,
}

impl UnattributedChange {
    /// Those in `folder` that changed one of `paths`, or with `None` all of them.
    pub(super) fn in_folder(folder: &Path, paths: Option<&[String]>) -> Vec<Self> {
        // The names tell which are worth reading, since there can be thousands.
        let mut endings: Vec<_> =
            paths.unwrap_or_default().iter().map(|path| digest(path.as_bytes())).collect();
        endings.push(SEVERAL.to_owned());
        let mut found = Vec::new();
        for file in files::children(folder) {
            if paths.is_some() && !endings.iter().any(|ending| file.to_string_lossy().ends_with(ending)) {
                continue;
            }
            let record =
                fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<ChangeRecord>(&bytes).ok());
            if let Some(ChangeRecord { attribution: Some(attribution), head, .. }) = record
                && paths.is_none_or(|paths| paths.iter().any(|path| attribution.touches(path)))
            {
                found.push(Self { attribution, head, file });
            }
        }
        found
    }

    /// How the next commit is to name it. A commit takes a note as it is on disk, so any commit that has changed the
    /// note since holds the change.
    pub fn for_next_commit(&self, repo: &Repo, deadline: &Deadline) -> Attribution {
        let path = self.attribution.notes.first().map_or("", |note| &note.path);
        let then = self.head.as_ref().and_then(|head| repo.blob_id(head, path, deadline));
        Attribution {
            in_earlier_commit: then != repo.blob_id("HEAD", path, deadline),
            ..self.attribution.clone()
        }
    }

    /// The name of the file for a change.
    pub(super) fn file_name(attribution: &Attribution) -> String {
        match attribution.notes.as_slice() {
            [only] if only.from.is_none() => format!("{}-{}", attribution.time, digest(only.path.as_bytes())),
            _ => format!("{}-{SEVERAL}", attribution.time),
        }
    }

    /// Removes it, once a commit names it.
    pub fn forget(self) {
        let _ = fs::remove_file(self.file);
    }
}
