//! The paths that a vault's root has had. Displaced text is filed under the vault's path, so the journal, which
//! travels with the folder, remembers the earlier paths.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::intent::digest;
use super::journal::Journal;
use crate::platform::files::{self, Stamp};

const ROOT_HISTORY_FILE: &str = "places";

/// The content of the journal's file of roots.
#[derive(Default, Serialize, Deserialize)]
struct RootHistory {
    /// The [`root_id`] of the path where the vault was last seen.
    latest: String,
    /// The [`folder_identity`] of the vault, which tells it from the others in its repository after a rename.
    identity: String,
    former: Vec<FormerRoot>,
}

/// A path that the vault has left.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FormerRoot {
    /// The path's [`root_id`].
    pub name: String,
    /// When the vault left, in microseconds since 1970. Text filed there later belongs to another vault, or to a copy.
    pub until: i64,
}

/// The name of the folder in which the displaced text of the vault at `root` is filed: a short hash of the path.
pub(super) fn root_id(root: &Path) -> String {
    digest(root.as_os_str().as_encoded_bytes())[..16].to_owned()
}

impl Journal {
    /// Records the vault's current root in the journal if the root has changed. Without a journal folder nothing is
    /// written, which is harmless, since no text has been displaced yet.
    pub fn record_current_root(&self) {
        let current_id = root_id(self.root());
        if read_root_history(&self.path(ROOT_HISTORY_FILE))
            .is_some_and(|history| history.latest == current_id)
        {
            return;
        }
        let history = RootHistory {
            latest: current_id,
            identity: folder_identity(self.root()),
            former: self.former_roots(),
        };
        let store = || {
            let temporary_file = tempfile::NamedTempFile::new_in(self.path(""))?;
            serde_json::to_writer(&temporary_file, &history)?;
            temporary_file.persist(self.path(ROOT_HISTORY_FILE)).map_err(|error| error.error)
        };
        // A failure does no harm, since this is tried again before every change.
        let _ = store();
    }

    /// The roots that the vault has left. The last recorded root is among them if the vault has moved since.
    pub(super) fn former_roots(&self) -> Vec<FormerRoot> {
        let stored =
            read_root_history(&self.path(ROOT_HISTORY_FILE)).or_else(|| self.root_history_before_rename());
        let Some(mut history) = stored else { return Vec::new() };
        let current_id = root_id(self.root());
        history.former.retain(|root| root.name != current_id);
        if history.latest != current_id {
            let now = jiff::Timestamp::now().as_microsecond();
            history.former.push(FormerRoot { name: history.latest, until: now });
        }
        history.former
    }

    /// Finds the root history that this vault had before its folder was renamed. A vault inside a larger repository
    /// gets a new journal with each rename, so all journals there are searched, and the longest history of this vault
    /// wins. `None` for a vault at the repository's root.
    fn root_history_before_rename(&self) -> Option<RootHistory> {
        let repo = self.repo().filter(|repo| !repo.prefix().is_empty())?;
        let vault_identity = folder_identity(self.root());
        let journals = fs::read_dir(repo.git_dir().join("hive")).ok()?.flatten();
        journals
            .filter_map(|journal| read_root_history(&journal.path().join(ROOT_HISTORY_FILE)))
            .filter(|history| history.identity == vault_identity)
            .max_by_key(|history| history.former.len())
    }
}

/// An id of the folder `root` that survives a rename, such as its inode. Empty if the folder cannot be read.
fn folder_identity(root: &Path) -> String {
    let Ok(metadata) = root.metadata() else { return String::new() };
    files::identity(root).unwrap_or_else(|| Stamp::from_metadata(&metadata).inode.to_string())
}

/// Reads a journal's file of roots. `None` if it is missing or invalid.
fn read_root_history(file: &Path) -> Option<RootHistory> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}
