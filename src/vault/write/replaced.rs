//! The files that changes took out of the vault. An editor that opened one before may still write into it.
//!
//! Each stays in its slot for a while, with a small `.watch` file that says what it held. If it holds
//! anything else when it is looked at, that is kept as displaced text.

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

const EXTENSION: &str = "watch";
/// Covers a program that was about to open the file when it was taken out.
const WATCHED_AT_LEAST: Duration = Duration::from_secs(2);
/// How long a file is watched where the system does not tell who has it open.
const WATCHED_BLINDLY: Duration = Duration::from_secs(600);

#[derive(Serialize, Deserialize)]
struct Watch {
    /// The note that the file was.
    path: String,
    slot: String,
    /// Of bytes that need no keeping: git has them, or they are kept already.
    digest: String,
}

impl Watch {
    /// What an intent that replaces one note says of the old file.
    fn of(intent: &Intent) -> Option<Self> {
        let [Step::Put { path, before: Some(before), staged, .. }] = intent.steps.as_slice() else {
            return None;
        };
        Some(Self { path: path.clone(), slot: staged.slot.clone(), digest: before.clone() })
    }

    /// A watch file is one of its own, or a link to such an intent.
    fn read(file: &Path) -> Option<Self> {
        let bytes = fs::read(file).ok()?;
        serde_json::from_slice(&bytes).ok().or_else(|| Self::of(&serde_json::from_slice(&bytes).ok()?))
    }
}

impl Journal {
    /// Watches the file that an intent of one step took out, by a link to the intent, and says whether it could.
    /// A link costs a fraction of a new file, and other writers wait meanwhile.
    pub(super) fn watch_by_link(&self, open: &OpenIntent) -> bool {
        let Some(slot) = Watch::of(&open.intent).map(|watch| self.slot(&watch.slot)) else { return false };
        slot.starts_with(self.slots_folder())
            && fs::hard_link(self.intent_file(open), slot.with_added_extension(EXTENSION)).is_ok()
    }

    /// Watches the file in `slot`, which was the note at `path`. It is kept if its digest ever differs from `known`.
    pub(super) fn watch(&self, slot: &str, path: &str, known: &str, displaced: &DisplacedStore) {
        let file = self.slot(slot);
        if file.symlink_metadata().is_err() {
            return;
        }
        let mut watch = Watch { path: path.to_owned(), slot: slot.to_owned(), digest: known.to_owned() };
        // A slot among the notes would show in git, so it stays only while it is known to be in use.
        let is_among_notes = !file.starts_with(self.slots_folder());
        if is_among_notes && has_writer(&file) != Some(true) && self.keep_if_changed(&mut watch, displaced) {
            let _ = fs::remove_file(file);
            return;
        }
        self.watch_ahead(slot, path, &watch.digest);
    }

    /// As [`Self::watch`] for a file that is yet to come into `slot`, when no intent would tell of it after a kill.
    pub(super) fn watch_ahead(&self, slot: &str, path: &str, known: &str) {
        let (file, watch) = (
            self.slot(slot),
            Watch { path: path.to_owned(), slot: slot.to_owned(), digest: known.to_owned() },
        );
        let name = Path::new(file.file_name().unwrap_or_default()).with_added_extension(EXTENSION);
        store(&self.slots_folder().join(name), &watch);
    }

    /// Keeps what was written into replaced files of the note at `path`, so that its history is complete.
    pub fn collect_late_saves(&self, path: &str, displaced: &DisplacedStore, deadline: &Deadline) {
        let lock = self.path("replaced.lock");
        let Ok(_turn) = FileLock::take(&lock, "history", Duration::from_secs(2), deadline) else { return };
        for (file, mut watch) in self.watches().into_iter().filter(|(_, watch)| watch.path == path) {
            let known = watch.digest.clone();
            if self.keep_if_changed(&mut watch, displaced) && watch.digest != known {
                store(&file, &watch);
            }
        }
    }

    /// Removes the replaced files that nobody can write into any more, keeping what was written.
    pub fn release_replaced(&self, displaced: &DisplacedStore) {
        let Ok(Some(_turn)) = FileLock::try_take(&self.path("replaced.lock")) else { return };
        for (file, mut watch) in self.watches() {
            let slot = self.slot(&watch.slot);
            let is_done = match has_writer(&slot) {
                Some(has_writer) => !has_writer && files::age(&file) > WATCHED_AT_LEAST,
                None => !slot.exists() || files::age(&file) > WATCHED_BLINDLY,
            };
            if is_done && self.keep_if_changed(&mut watch, displaced) {
                let _ = fs::remove_file(slot);
                let _ = fs::remove_file(file);
            }
        }
    }

    /// Whether `slot` is being watched, and so is no leftover.
    pub(super) fn is_watched(slot: &Path) -> bool {
        slot.extension().is_some_and(|extension| extension == EXTENSION)
            || slot.with_added_extension(EXTENSION).exists()
    }

    fn watches(&self) -> Vec<(std::path::PathBuf, Watch)> {
        let mut watches = Vec::new();
        for entry in fs::read_dir(self.slots_folder()).into_iter().flatten().flatten() {
            let file = entry.path();
            if file.extension().is_some_and(|extension| extension == EXTENSION)
                && let Some(watch) = Watch::read(&file)
            {
                watches.push((file, watch));
            }
        }
        watches
    }

    /// Keeps what the slot holds if that is new, and returns whether the slot may now be deleted.
    fn keep_if_changed(&self, watch: &mut Watch, displaced: &DisplacedStore) -> bool {
        let bytes = match fs::read(self.slot(&watch.slot)) {
            Ok(bytes) => bytes,
            Err(error) => return error.kind() == std::io::ErrorKind::NotFound,
        };
        let now = digest(&bytes);
        if now == watch.digest || bytes.is_empty() {
            return true;
        }
        tracing::warn!(path = ?watch.path, "another program saved into a replaced note; its text is kept");
        if displaced.keep_anyway(&watch.path, &Note { bytes }).is_err() {
            return false;
        }
        watch.digest = now;
        true
    }
}

fn store(file: &Path, watch: &Watch) {
    // The old file may be a link to a record in the outbox, which must stay as it is.
    let _ = fs::remove_file(file);
    // The change has landed, and failing here only means that the old file is not looked at again.
    let _ = fs::write(file, serde_json::to_vec(watch).unwrap_or_default());
}
