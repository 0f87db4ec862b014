//! Remembers a vault's rules and private places between calls, in a file of the data folder that all processes share.
//!
//! A process that loses a race to write that file does no harm, since the next call compares it with the vault again.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::patterns::Patterns;
use super::rename_tracking::RenameTracker;
use super::rules::PrivateRules;
use super::rules_file::RulesFile;
use super::tracked_paths::TrackedPathStamps;
use crate::git::Repo;
use crate::platform::files::{self, Stamp};

/// An editor that saves at every keystroke must not make the rules grow without end.
const MAX_VERSIONS: usize = 16;

/// It is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Memory {
    /// The last version of the file that had settled, and each one that has been seen since.
    versions: Vec<String>,
    survey: RenameTracker,
}

/// The memory as this process last read or wrote it.
struct Loaded {
    file: PathBuf,
    stamp: Option<Stamp>,
    /// Whether there was no memory to read, and the vault has not been looked at yet.
    is_new: bool,
    memory: Memory,
    rules: Arc<PrivateRules>,
}

/// The rules of the vault at `root` as they are now. The file is read each time, and compiled only when it has changed.
pub fn load(root: &Path, data_dir: &Path) -> (Arc<PrivateRules>, TrackedPathStamps) {
    static LOADED: Mutex<Option<Loaded>> = Mutex::new(None);

    let file = data_dir.join(format!("private/{:016x}.json", xxh3_64(root.as_os_str().as_encoded_bytes())));
    let mut slot = LOADED.lock();
    let stamp = stamp_of(&file);
    // Without the file, as when the data folder cannot be written, what this process remembers is all there is.
    slot.take_if(|loaded| loaded.file != file || (stamp.is_some() && stamp != loaded.stamp));
    let loaded = slot.get_or_insert_with(|| Loaded::read(root, file, stamp));
    match loaded.update(root) {
        Ok(()) => (Arc::clone(&loaded.rules), TrackedPathStamps::of(root, &loaded.memory.survey.places)),
        Err(problem) => (Arc::new(PrivateRules::closed(root, problem)), TrackedPathStamps::default()),
    }
}

impl Loaded {
    fn read(root: &Path, file: PathBuf, stamp: Option<Stamp>) -> Self {
        let memory: Memory =
            fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let rules = Arc::new(PrivateRules::new(root, &memory.versions, &memory.survey.places));
        Self { file, stamp, is_new: stamp.is_none(), memory, rules }
    }

    /// Brings it up to date with the vault. The error says why the file of rules cannot be read.
    fn update(&mut self, root: &Path) -> Result<(), String> {
        let Memory { versions, survey } = &mut self.memory;
        let has_new_rules = match RulesFile::read(root)? {
            Some(file) => add_version(root, versions, file)?,
            // Nothing is remembered of this vault, so its last commit is asked, once.
            None if std::mem::take(&mut self.is_new) && versions.is_empty() => {
                versions.extend(RulesFile::committed_text(root));
                true
            }
            None => false,
        };
        if has_new_rules {
            survey.forget_commits();
            self.rules = Arc::new(PrivateRules::new(root, versions, &survey.places));
        }
        if self.rules.is_empty() {
            *survey = RenameTracker::default();
        } else if has_new_rules || survey.is_outdated(root, &self.rules) {
            self.rules = Arc::new(survey.renew(root, versions));
            self.store();
            return Ok(());
        }
        if has_new_rules {
            self.store();
        }
        Ok(())
    }

    fn store(&mut self) {
        let store = || files::put_private(&self.file, &serde_json::to_vec(&self.memory)?);
        match store() {
            Ok(()) => self.stamp = stamp_of(&self.file),
            Err(error) => tracing::warn!(%error, "the private rules are remembered by this process alone"),
        }
    }
}

/// Makes `file` one of the `versions` in force, or once it has settled the only one. Returns whether they have changed.
fn add_version(root: &Path, versions: &mut Vec<String>, mut file: RulesFile) -> Result<bool, String> {
    if *versions == std::slice::from_ref(&file.text) {
        return Ok(false);
    }
    // A pre-commit hook can stash an uncommitted rule for as long as it runs.
    file.is_settled &= !Repo::discover(root).is_some_and(|repo| repo.index_lock().exists());
    if versions.last() == Some(&file.text) && !file.is_settled {
        return Ok(false);
    }
    // A version that does not compile closes the vault, and is not remembered.
    Patterns::compile(&file.text, root)?;
    versions.retain(|text| !file.is_settled && *text != file.text);
    if versions.len() >= MAX_VERSIONS {
        versions.remove(1);
    }
    versions.push(file.text);
    Ok(true)
}

fn stamp_of(file: &Path) -> Option<Stamp> {
    file.metadata().ok().map(|metadata| Stamp::of(&metadata))
}
