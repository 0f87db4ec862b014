//! Keeps a vault's rules and tracked paths between calls, in a file in the data folder that all processes share.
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

/// The content of the state file. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredState {
    /// The last settled text of `.hiveprivate`, followed by each text that has been seen since.
    versions: Vec<String>,
    /// The tracker of renamed private paths. `survey` is its key in the stored format.
    survey: RenameTracker,
}

/// The state file as this process last read or wrote it.
struct LoadedState {
    file: PathBuf,
    stamp: Option<Stamp>,
    /// Whether there was no state file, and git has not yet been asked for the committed rules.
    is_new: bool,
    state: StoredState,
    rules: Arc<PrivateRules>,
}

/// The current rules of the vault at `root`, and the stamps that detect a later rename of a private path.
/// `.hiveprivate` is read on each call, and compiled only when it has changed. If it is unusable, all is hidden.
pub fn load(root: &Path, data_dir: &Path) -> (Arc<PrivateRules>, TrackedPathStamps) {
    static LOADED: Mutex<Option<LoadedState>> = Mutex::new(None);

    let file = data_dir.join(format!("private/{:016x}.json", xxh3_64(root.as_os_str().as_encoded_bytes())));
    let mut cached = LOADED.lock();
    let stamp = stamp_of(&file);
    // The state is read again for another vault, or after another process wrote it. If the state file is missing, as
    // when the data folder cannot be written, this process's copy is all there is.
    cached.take_if(|loaded| loaded.file != file || (stamp.is_some() && stamp != loaded.stamp));
    let loaded = cached.get_or_insert_with(|| LoadedState::read(root, file, stamp));
    // `survey.places` holds the files and folders that are tracked for renames.
    match loaded.update(root) {
        Ok(()) => (Arc::clone(&loaded.rules), TrackedPathStamps::read(root, &loaded.state.survey.places)),
        Err(problem) => (Arc::new(PrivateRules::closed(root, problem)), TrackedPathStamps::default()),
    }
}

impl LoadedState {
    /// Reads the state `file`, whose current stamp is `stamp`. A missing or damaged file gives an empty state.
    fn read(root: &Path, file: PathBuf, stamp: Option<Stamp>) -> Self {
        let state: StoredState =
            fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let rules = Arc::new(PrivateRules::new(root, &state.versions, &state.survey.places));
        Self { file, stamp, is_new: stamp.is_none(), state, rules }
    }

    /// Brings `self.rules` up to date with `.hiveprivate` and with the renames of private paths. Writes the state file
    /// if that text changed or the vault was scanned. The error says why `.hiveprivate` is unusable.
    fn update(&mut self, root: &Path) -> Result<(), String> {
        let has_text_changed = self.update_versions(root)?;
        let StoredState { versions, survey: rename_tracker } = &mut self.state;
        if has_text_changed {
            rename_tracker.forget_commits();
            // These rules have only the renames known so far. They serve to decide below whether to scan.
            self.rules = Arc::new(PrivateRules::new(root, versions, &rename_tracker.places));
        }
        let mut must_store = has_text_changed;
        if self.rules.is_empty() {
            // Nothing is private, so there are no paths to track.
            *rename_tracker = RenameTracker::default();
        } else if has_text_changed || rename_tracker.is_outdated(root, &self.rules) {
            // The scan may find more renames, so it returns the final rules, which include those.
            self.rules = Arc::new(rename_tracker.rescan(root, versions));
            must_store = true;
        }
        if must_store {
            self.store();
        }
        Ok(())
    }

    /// Updates the versions in force from `.hiveprivate`, and returns whether they may have changed. While the file is
    /// missing, the known versions stay in force.
    fn update_versions(&mut self, root: &Path) -> Result<bool, String> {
        let versions = &mut self.state.versions;
        if let Some(file) = RulesFile::read(root)? {
            return add_version(root, versions, file);
        }
        let was_new = std::mem::take(&mut self.is_new);
        if was_new && versions.is_empty() {
            // Nothing is known about this vault, so the rules are looked for in its last commit, once.
            versions.extend(RulesFile::committed_text(root));
            return Ok(true);
        }
        Ok(false)
    }

    /// Writes the state file. A failure is only logged.
    fn store(&mut self) {
        let store = || files::write_private_file(&self.file, &serde_json::to_vec(&self.state)?);
        match store() {
            Ok(()) => self.stamp = stamp_of(&self.file),
            Err(error) => tracing::warn!(%error, "the private rules are remembered by this process alone"),
        }
    }
}

/// Adds the text of `file` to the `versions` in force. Once the file has settled (stopped changing) and git is idle,
/// its text replaces all other versions. Returns whether `versions` changed, and fails if the text does not compile.
fn add_version(root: &Path, versions: &mut Vec<String>, file: RulesFile) -> Result<bool, String> {
    if *versions == std::slice::from_ref(&file.text) {
        return Ok(false);
    }
    // A pre-commit hook can stash an uncommitted rule for as long as it runs.
    let is_git_busy = Repo::discover(root).is_some_and(|repo| repo.index_lock().exists());
    let is_settled = file.is_settled && !is_git_busy;
    if versions.last() == Some(&file.text) && !is_settled {
        return Ok(false);
    }
    // A version that does not compile is not remembered, and the error makes `load` hide everything.
    Patterns::compile(&file.text, root)?;
    if is_settled {
        versions.clear();
    } else {
        versions.retain(|text| *text != file.text);
    }
    if versions.len() >= MAX_VERSIONS {
        // The first version is the last settled one, which must stay in force.
        versions.remove(1);
    }
    versions.push(file.text);
    Ok(true)
}

fn stamp_of(file: &Path) -> Option<Stamp> {
    file.metadata().ok().map(|metadata| Stamp::from_metadata(&metadata))
}
