//! Catches late saves. An editor that opened a note before a change replaced or removed it may still write into the
//! old file.
//!
//! So each old file stays in its slot for a while, with a small `.watch` file that has the digest of its content. If
//! the slot holds anything else when it is checked, that content is kept as displaced text.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::displaced::DisplacedStore;
use super::intent::{Intent, Step, digest};
use super::journal::{Journal, OpenIntent};
use crate::deadline::{Deadline, FileLock};
use crate::platform::exchange::has_writer;
use crate::platform::files;
use crate::vault::Note;

const WATCH_EXTENSION: &str = "watch";
/// The shortest watch. It covers a program that was about to open the file when the file was replaced.
const MIN_WATCH_TIME: Duration = Duration::from_secs(2);
/// How long a file is watched on a system that cannot tell whether a program has it open.
const FALLBACK_WATCH_TIME: Duration = Duration::from_secs(600);
/// How long a reader of a note's history waits for another process that is checking the watched slots.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// The content of a watch file.
#[derive(Serialize, Deserialize)]
struct SlotWatch {
    /// The path of the note that the file in the slot used to be.
    path: String,
    slot: String,
    /// The digest of the content that need not be saved, because git has it or it is displaced text already.
    digest: String,
}

impl SlotWatch {
    /// The watch for the old file of an intent that replaces exactly one note. `None` for any other intent.
    fn from_intent(intent: &Intent) -> Option<Self> {
        let [Step::Put { path, before: Some(before), staged, .. }] = intent.steps.as_slice() else {
            return None;
        };
        Some(Self { path: path.clone(), slot: staged.slot.clone(), digest: before.clone() })
    }

    /// Reads a watch file, which holds either a watch or, as a hard link, an intent that replaces one note.
    fn read(file: &Path) -> Option<Self> {
        let bytes = fs::read(file).ok()?;
        if let Ok(watch) = serde_json::from_slice(&bytes) {
            return Some(watch);
        }
        let intent = serde_json::from_slice(&bytes).ok()?;
        Self::from_intent(&intent)
    }
}

impl Journal {
    /// Watches the old file of an intent that replaces one note, by hard-linking the intent as the watch file. Returns
    /// false for any other intent, or if no link can be made. A link is much faster than a new file, which matters
    /// because other writers are waiting for the lock.
    pub(super) fn watch_by_hard_link(&self, open: &OpenIntent) -> bool {
        let Some(watch) = SlotWatch::from_intent(&open.intent) else { return false };
        let slot = self.slot_path(&watch.slot);
        slot.starts_with(self.slots_folder())
            && fs::hard_link(self.intent_file(open), slot.with_added_extension(WATCH_EXTENSION)).is_ok()
    }

    /// Starts watching the file in `slot`, which used to be the note at `path`. If the file's digest ever differs from
    /// `known_digest`, its content is kept as displaced text.
    pub(super) fn watch_slot(&self, slot: &str, path: &str, known_digest: &str, displaced: &DisplacedStore) {
        let file = self.slot_path(slot);
        if file.symlink_metadata().is_err() {
            return;
        }
        let mut watch =
            SlotWatch { path: path.to_owned(), slot: slot.to_owned(), digest: known_digest.to_owned() };
        // A slot among the notes would show in git. Unless a program is known to be writing to it, it is checked once
        // now and deleted instead of being watched.
        let is_among_notes = !file.starts_with(self.slots_folder());
        if is_among_notes && has_writer(&file) != Some(true) && self.keep_if_changed(&mut watch, displaced) {
            let _ = fs::remove_file(file);
            return;
        }
        self.write_watch_file(slot, path, &watch.digest);
    }

    /// Writes the watch file for `slot`, which holds or is about to hold the old file of the note at `path`. A caller
    /// that stores no intent does this before the swap, so that the slot is still found after a kill.
    pub(super) fn write_watch_file(&self, slot: &str, path: &str, known_digest: &str) {
        let slot_file = self.slot_path(slot);
        let watch =
            SlotWatch { path: path.to_owned(), slot: slot.to_owned(), digest: known_digest.to_owned() };
        let watch_name =
            Path::new(slot_file.file_name().unwrap_or_default()).with_added_extension(WATCH_EXTENSION);
        store_watch(&self.slots_folder().join(watch_name), &watch);
    }

    /// Keeps as displaced text whatever editors have written into the replaced files of the note at `path`, so that the
    /// note's history is complete.
    pub fn collect_late_saves(&self, path: &str, displaced: &DisplacedStore, deadline: &Deadline) {
        let lock_file = self.path("replaced.lock");
        let Ok(_lock) = FileLock::take(&lock_file, "history", LOCK_TIMEOUT, deadline) else { return };
        for (watch_file, mut watch) in self.read_watches() {
            if watch.path != path {
                continue;
            }
            let previous_digest = watch.digest.clone();
            if self.keep_if_changed(&mut watch, displaced) && watch.digest != previous_digest {
                store_watch(&watch_file, &watch);
            }
        }
    }

    /// Deletes the replaced files that no program can write into any more, after keeping any late save as
    /// displaced text.
    pub fn release_replaced_files(&self, displaced: &DisplacedStore) {
        let Ok(Some(_lock)) = FileLock::try_take(&self.path("replaced.lock")) else { return };
        for (watch_file, mut watch) in self.read_watches() {
            let slot = self.slot_path(&watch.slot);
            let is_watch_over = match has_writer(&slot) {
                Some(true) => false,
                Some(false) => files::age(&watch_file) > MIN_WATCH_TIME,
                // The system cannot tell whether the file is open, or the file is gone.
                None => !slot.exists() || files::age(&watch_file) > FALLBACK_WATCH_TIME,
            };
            if is_watch_over && self.keep_if_changed(&mut watch, displaced) {
                let _ = fs::remove_file(slot);
                let _ = fs::remove_file(watch_file);
            }
        }
    }

    /// Whether `slot` is a watch file or has one, and so must not be pruned as a leftover.
    pub(super) fn is_watched(slot: &Path) -> bool {
        slot.extension().is_some_and(|extension| extension == WATCH_EXTENSION)
            || slot.with_added_extension(WATCH_EXTENSION).exists()
    }

    /// Every readable watch file in the slots folder, with its content.
    fn read_watches(&self) -> Vec<(std::path::PathBuf, SlotWatch)> {
        let mut watches = Vec::new();
        for entry in fs::read_dir(self.slots_folder()).into_iter().flatten().flatten() {
            let file = entry.path();
            if file.extension().is_some_and(|extension| extension == WATCH_EXTENSION)
                && let Some(watch) = SlotWatch::read(&file)
            {
                watches.push((file, watch));
            }
        }
        watches
    }

    /// If the watched slot has new content that is not empty, keeps that content as displaced text and updates the
    /// digest in `watch`. Returns whether the slot can be deleted without losing text.
    fn keep_if_changed(&self, watch: &mut SlotWatch, displaced: &DisplacedStore) -> bool {
        let bytes = match fs::read(self.slot_path(&watch.slot)) {
            Ok(bytes) => bytes,
            Err(error) => return error.kind() == std::io::ErrorKind::NotFound,
        };
        let current_digest = digest(&bytes);
        if current_digest == watch.digest || bytes.is_empty() {
            return true;
        }
        tracing::warn!(path = ?watch.path, "another program saved into a replaced note; its text is kept");
        if displaced.keep_version(&watch.path, &Note { bytes }).is_err() {
            return false;
        }
        watch.digest = current_digest;
        true
    }
}

/// Writes `watch` to `file`, in place of any earlier watch file.
fn store_watch(file: &Path, watch: &SlotWatch) {
    // The old file may be a link to a record in the outbox, which must stay as it is.
    let _ = fs::remove_file(file);
    // The change is applied, and a failure here only means that the replaced file is not checked again.
    let _ = fs::write(file, serde_json::to_vec(watch).unwrap_or_default());
}
