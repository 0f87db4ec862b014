//! Stores the assistant's last message before it stopped, for each project and branch. The messages stay in the data
//! folder, since nobody chose to put them in the vault.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::call::Call;
use super::hook_state::{self, LAST_WORDS_FOLDER, RETENTION};
use super::session::hashed_file_name;
use crate::error::{IoContext, Result};
use crate::platform::files;
use crate::vault::Project;

/// The assistant's last message in one session. It is a stored format.
#[derive(Serialize, Deserialize)]
pub struct LastWords {
    /// When the assistant stopped, in milliseconds since 1970.
    pub time: i64,
    /// The session's id.
    pub session: String,
    /// The branch of the code, if one was checked out.
    pub branch: Option<String>,
    /// The remote of the code's repository, or else that repository's folder. `None` outside a repository.
    #[serde(default)]
    pub repository: Option<String>,
    /// The message, with secrets masked, and shortened.
    pub text: String,
    /// A later message of the same session that was too short to replace `text`. May be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub postscript: String,
}

impl LastWords {
    /// Stores this message for `project`, replacing the earlier one for the same branch.
    pub fn store(&self, call: &Call, project: &Project) -> Result<()> {
        let file =
            project_folder(call, project)?.join(hashed_file_name(self.branch.as_deref().unwrap_or_default()));
        let store = || files::write_private_file(&file, &serde_json::to_vec(self)?);
        store().cannot("keep the last words")
    }

    /// The unexpired messages of `project`, one for each branch, in no order. Unreadable files are skipped.
    pub fn load_all(call: &Call, project: &Project) -> Result<Vec<Self>> {
        let read = |file: &Path| serde_json::from_slice(&fs::read(file).ok()?).ok();
        let unexpired =
            files::children(&project_folder(call, project)?).filter(|file| files::age(file) < RETENTION);
        Ok(unexpired.filter_map(|file| read(&file)).collect())
    }
}

/// The folder that holds the last messages of `project`.
fn project_folder(call: &Call, project: &Project) -> Result<PathBuf> {
    Ok(hook_state::vault_folder(call)?.join(LAST_WORDS_FOLDER).join(hashed_file_name(&project.folder)))
}
