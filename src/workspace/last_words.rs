//! What the assistant said when it last stopped, for each project and branch. It stays in the data folder: nobody
//! chose to put it in the vault.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::call::Call;
use super::hook_state::{self, KEPT_FOR, LAST_WORDS_FOLDER};
use super::session::file_name;
use crate::error::{IoContext, Result};
use crate::platform::files;
use crate::vault::Project;

/// One session's last words. It is a stored format.
#[derive(Serialize, Deserialize)]
pub struct LastWords {
    /// In milliseconds since 1970.
    pub time: i64,
    /// The session's id.
    pub session: String,
    /// The branch of the code, if one was checked out.
    pub branch: Option<String>,
    /// The remote of the code, or else its folder, if it is in a repository.
    #[serde(default)]
    pub repository: Option<String>,
    /// The words, masked and cut short.
    pub text: String,
}

impl LastWords {
    /// Stores them in place of the earlier ones on their branch.
    pub fn store(&self, call: &Call, project: &Project) -> Result<()> {
        let file = folder_of(call, project)?.join(file_name(self.branch.as_deref().unwrap_or_default()));
        let store = || files::put_private(&file, &serde_json::to_vec(self)?);
        store().cannot("keep the last words")
    }

    /// Those that are kept for `project`, in no order.
    pub fn all(call: &Call, project: &Project) -> Result<Vec<Self>> {
        let read = |file: &Path| serde_json::from_slice(&fs::read(file).ok()?).ok();
        let kept = files::children(&folder_of(call, project)?).filter(|file| files::age(file) < KEPT_FOR);
        Ok(kept.filter_map(|file| read(&file)).collect())
    }
}

fn folder_of(call: &Call, project: &Project) -> Result<PathBuf> {
    Ok(hook_state::vault_folder(call)?.join(LAST_WORDS_FOLDER).join(file_name(&project.folder)))
}
