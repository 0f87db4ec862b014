//! The journal: the files that all processes on a vault share, namely open intents, the outbox, receipts and keys.
//!
//! They live in the git folder, or in `.hive/` without one, so that clients with different environments agree.
//! Each record has its own small file, so that damage to one record costs no other.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::intent::{ChangeRecord, IdempotencyKey, Intent, Version1Intent, digest};
use super::unattributed::{UNATTRIBUTED_FOLDER, UnattributedChange};
use crate::error::{Error, IoContext, Result};
use crate::fail_point;
use crate::git::{Repo, TEMP_FILE_PREFIX};
use crate::platform::files;
use crate::vault::Vault;

/// How long an idempotency key is remembered.
const KEY_RETENTION: Duration = Duration::from_secs(24 * 3600);
/// How long an unattributed change is remembered: as long as displaced text, without which it cannot be undone.
const UNATTRIBUTED_RETENTION: Duration = Duration::from_secs(30 * 86_400);
/// The age at which an unread receipt or an unused slot counts as left behind by a killed process.
const LEFTOVER_AGE: Duration = Duration::from_secs(3600);
const INTENTS: &str = "intents";
const SLOTS: &str = "slots";
const VERSION_1_INTENT: &str = "intent";
/// Ends the file name of an outbox entry that git refused, so that it stops holding up other writers' batches.
const HELD_SUFFIX: &str = ".held";

/// The id of a change in the outbox. Tickets sort oldest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(String);

/// A change that is not committed yet.
#[derive(Clone, Debug)]
pub struct OutboxEntry {
    /// The entry's id.
    pub ticket: Ticket,
    /// The change.
    pub record: ChangeRecord,
    /// Whether git has refused the change before. A held change stays out of other writers' batches, and is
    /// retried separately.
    pub held: bool,
    /// How long the change has been in the outbox.
    pub age: Duration,
}

/// The intents and outbox entries that a newer version has left, and that this version cannot read.
pub struct UnknownRecords {
    /// The number of such records.
    pub count: usize,
    /// The journal's folder.
    pub folder: PathBuf,
}

/// An intent that is not yet closed or cancelled, and the name of its file.
pub(super) struct OpenIntent {
    name: String,
    /// Whether the file has been written.
    is_stored: bool,
    pub intent: Intent,
}

impl OpenIntent {
    /// An intent that will be stored under a new unique file name.
    pub fn new(intent: Intent) -> Self {
        Self::with_name(&unique_name(), intent)
    }

    /// An intent that will be stored under the file name `name`.
    pub fn with_name(name: &str, intent: Intent) -> Self {
        Self { name: name.to_owned(), is_stored: false, intent }
    }
}

/// The shared state of one vault.
#[derive(Clone, Debug)]
pub struct Journal {
    /// The vault's root.
    root: PathBuf,
    folder: PathBuf,
    lock_file: PathBuf,
    repo: Option<Repo>,
}

impl Journal {
    /// Locates the journal of `vault`, without creating anything. Vaults in one repository share the write lock.
    pub fn locate(vault: &Vault) -> Self {
        let repo = vault.repo();
        let (parent, subfolder) = match &repo {
            None => (vault.root.join(".hive"), String::new()),
            Some(repo) if repo.prefix().is_empty() => (repo.git_dir().to_owned(), "hive".to_owned()),
            Some(repo) => {
                let prefix_digest = digest(repo.prefix().as_bytes());
                (repo.git_dir().to_owned(), format!("hive/vault-{}", &prefix_digest[..16]))
            }
        };
        Self {
            root: vault.root.clone(),
            folder: parent.join(subfolder),
            lock_file: parent.join("hive.lock"),
            repo,
        }
    }

    /// The vault's repository.
    pub fn repo(&self) -> Option<&Repo> {
        self.repo.as_ref()
    }

    /// The vault's root.
    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// The path of the file or folder `name` in the journal's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The write lock's file.
    pub fn lock_file(&self) -> &Path {
        &self.lock_file
    }

    /// Creates the journal's folders, and a `.gitignore` for them if the vault has no repository.
    pub fn create(&self) -> Result<()> {
        let action = format!("keep the vault's locks and keys in {}", self.folder.display());
        for name in [INTENTS, SLOTS, "keys", "receipts", "outbox", UNATTRIBUTED_FOLDER] {
            let folder = self.path(name);
            if !folder.is_dir() {
                fs::create_dir_all(folder).cannot(&action)?;
            }
        }
        if self.repo.is_none() && !self.path(".gitignore").exists() {
            fs::write(self.path(".gitignore"), "*\n").cannot(&action)?;
        }
        Ok(())
    }

    /// Whether a change is under way, or a process died in the middle of one. Intents in an unknown format
    /// do not count.
    pub fn has_open_intent(&self) -> bool {
        let version_1 = self.path(VERSION_1_INTENT);
        (version_1.exists() && !has_unknown_format::<Version1Intent>(&version_1))
            || files::children(&self.path(INTENTS)).any(|file| !has_unknown_format::<Intent>(&file))
    }

    /// Counts the intents and outbox entries in a format that this version does not know; `None` if there are none.
    /// Such records are left as they are.
    pub fn unknown_records(&self) -> Option<UnknownRecords> {
        let intents = files::children(&self.path(INTENTS)).filter(|file| has_unknown_format::<Intent>(file));
        let entries =
            files::children(&self.path("outbox")).filter(|file| has_unknown_format::<ChangeRecord>(file));
        let is_old_intent_unknown = has_unknown_format::<Version1Intent>(&self.path(VERSION_1_INTENT));
        let count = intents.count() + entries.count() + usize::from(is_old_intent_unknown);
        if count == 0 {
            return None;
        }
        Some(UnknownRecords { count, folder: self.folder.clone() })
    }

    /// Whether a change has been made under `key`.
    pub fn has_key(&self, key: &IdempotencyKey) -> bool {
        matches!(self.record_for_key(key), Ok(Some(_)))
    }

    /// The changes in the outbox, which wait for a commit, oldest first. Unreadable entries are skipped.
    pub fn outbox_entries(&self) -> Vec<OutboxEntry> {
        let Ok(listing) = fs::read_dir(self.path("outbox")) else { return Vec::new() };
        let mut entries = Vec::new();
        for file in listing.flatten() {
            let Ok(name) = file.file_name().into_string() else { continue };
            let Ok(Some(record)) = read_json(&file.path()) else { continue };
            entries.push(OutboxEntry {
                ticket: Ticket(name.trim_end_matches(HELD_SUFFIX).to_owned()),
                record,
                held: name.ends_with(HELD_SUFFIX),
                age: files::age(&file.path()),
            });
        }
        entries.sort_by(|a, b| a.ticket.cmp(&b.ticket));
        entries
    }

    /// The changes to any of `paths` that are neither in the outbox nor in a commit's trailers. If `paths` is `None`,
    /// the changes to all paths are returned.
    pub fn unattributed_changes(&self, paths: Option<&[String]>) -> Vec<UnattributedChange> {
        UnattributedChange::read_all(&self.path(UNATTRIBUTED_FOLDER), paths)
    }

    /// Remembers who made a change that is about to leave the outbox although no commit's trailers name it.
    pub fn keep_unattributed(&self, entry: &OutboxEntry) {
        if let Some(file) = self.unattributed_file(&entry.record) {
            let _ = write_json(&file, &entry.record);
        }
    }

    /// The file in which `record` is kept as an unattributed change. `None` if the record has no attribution.
    fn unattributed_file(&self, record: &ChangeRecord) -> Option<PathBuf> {
        let attribution = record.attribution.as_ref()?;
        Some(self.path(UNATTRIBUTED_FOLDER).join(UnattributedChange::file_name(attribution)))
    }

    /// Whether the change is still in the outbox, and not held after a refusal.
    pub fn is_waiting(&self, ticket: &Ticket) -> bool {
        self.outbox_file(ticket).exists()
    }

    /// Leaves a receipt for the change's writer, and removes the change from the outbox.
    pub fn answer_and_remove(&self, entry: &OutboxEntry, receipt: &impl Serialize) {
        self.write_receipt(entry, receipt);
        let file = if entry.held { self.held_outbox_file(entry) } else { self.outbox_file(&entry.ticket) };
        // If this fails, the change is committed again, which changes nothing.
        let _ = files::remove(file);
    }

    /// Leaves a receipt for the change's writer, and holds the change in the outbox to be tried again later.
    pub fn answer_and_hold(&self, entry: &OutboxEntry, receipt: &impl Serialize) {
        self.write_receipt(entry, receipt);
        let _ = files::rename(self.outbox_file(&entry.ticket), self.held_outbox_file(entry));
    }

    /// Writes the receipt for `entry`, unless the entry is held, since its writer has then had a receipt already.
    fn write_receipt(&self, entry: &OutboxEntry, receipt: &impl Serialize) {
        if !entry.held {
            let file = self.path("receipts").join(&entry.ticket.0);
            let _ = fs::write(file, serde_json::to_vec(receipt).unwrap_or_default());
        }
    }

    /// The path that the outbox entry `ticket` has while it is not held.
    fn outbox_file(&self, ticket: &Ticket) -> PathBuf {
        self.path("outbox").join(&ticket.0)
    }

    /// The path that the file of `entry` has once git has refused the change.
    fn held_outbox_file(&self, entry: &OutboxEntry) -> PathBuf {
        self.path("outbox").join(format!("{}{HELD_SUFFIX}", entry.ticket.0))
    }

    /// Reads and deletes the receipt of a change that has stopped waiting. `None` if it is missing or unreadable.
    pub fn take_receipt<T: DeserializeOwned>(&self, ticket: &Ticket) -> Option<T> {
        let path = self.path("receipts").join(&ticket.0);
        let receipt = read_json(&path).ok().flatten();
        let _ = files::remove(path);
        receipt
    }

    /// Removes expired keys and unattributed changes, and the receipts and slots that killed processes left behind.
    pub fn prune(&self) {
        self.remove_files_older_than("keys", KEY_RETENTION);
        self.remove_files_older_than("receipts", LEFTOVER_AGE);
        self.remove_files_older_than(UNATTRIBUTED_FOLDER, UNATTRIBUTED_RETENTION);
        // An open intent needs its slots, which show the steps that are not applied yet.
        if self.has_open_intent() || self.unknown_records().is_some() {
            return;
        }
        // `staging` holds the slots that version 1 made.
        self.remove_files_older_than("staging", LEFTOVER_AGE);
        for slot in files::children(&self.slots_folder()) {
            if slot_age(&slot) > LEFTOVER_AGE && !Self::is_watched(&slot) {
                let _ = files::remove(slot);
            }
        }
    }

    /// Deletes the files in the journal's `subfolder` that are older than `max_age`. Failures are ignored.
    fn remove_files_older_than(&self, subfolder: &str, max_age: Duration) {
        for file in files::children(&self.path(subfolder)) {
            if files::age(&file) > max_age {
                let _ = files::remove(file);
            }
        }
    }

    pub(super) fn slots_folder(&self) -> PathBuf {
        self.path(SLOTS)
    }

    /// Chooses the name of a new slot from which a file can be renamed into `folder`. The slot is in the journal, out
    /// of git's sight, if a rename from there works, and otherwise hidden beside the note. The name is relative, so it
    /// stays valid wherever the vault is mounted.
    pub(super) fn new_slot_name(&self, folder: &Path) -> String {
        let existing_folder = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(folder);
        if files::can_rename_between(&self.slots_folder(), existing_folder) {
            return format!("{SLOTS}/{}", unique_name());
        }
        let relative_folder = existing_folder.strip_prefix(&self.root).unwrap_or(existing_folder);
        relative_folder.join(format!("{TEMP_FILE_PREFIX}{}", unique_name())).to_string_lossy().into_owned()
    }

    /// The file of the slot called `name`. A temporary file's name is a path in the vault, beside a note, and
    /// `slots/<file>` is in the slots folder. Any other name, such as one from version 1, is in the folder `staging`.
    pub(super) fn slot_path(&self, name: &str) -> PathBuf {
        // `.hive/` can arrive with a synced folder, so a name from it must not be able to point outside the vault.
        let parts: Vec<_> = name.split(['/', '\\']).collect();
        let stays_in_vault = !parts.contains(&"..") && !parts.contains(&"");
        let sanitize = |name: &str| name.replace(['/', '\\', '.'], "_");
        match parts.as_slice() {
            [.., file_name] if file_name.starts_with(TEMP_FILE_PREFIX) && stays_in_vault => {
                self.root.join(name)
            }
            [SLOTS, file_name] => self.slots_folder().join(sanitize(file_name)),
            _ => self.path("staging").join(sanitize(name)),
        }
    }

    /// Reads the open intents, oldest first. The caller must hold the write lock.
    pub(super) fn open_intents(&self) -> Result<Vec<OpenIntent>> {
        let mut intents = Vec::new();
        for file in files::children(&self.path(INTENTS)) {
            if let Some(intent) = read_intent(&file)? {
                let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
                intents.push(OpenIntent { name, is_stored: true, intent });
            }
        }
        intents.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(intents)
    }

    /// Reads the open intent that a killed process of version 1 left, if there is one.
    pub(super) fn version_1_intent(&self) -> Result<Option<Version1Intent>> {
        read_intent(&self.path(VERSION_1_INTENT))
    }

    pub(super) fn remove_version_1_intent(&self) -> io::Result<()> {
        files::remove(self.path(VERSION_1_INTENT))
    }

    /// Writes the intent to its file: for the first time, or again after one of its steps has changed.
    pub(super) fn store_intent(&self, open: &mut OpenIntent) -> Result<()> {
        let intent_file = self.intent_file(open);
        // A stored intent is replaced by a rename, since a half-written one would read as a change that never began.
        let written_file =
            if open.is_stored { self.slots_folder().join(unique_name()) } else { intent_file.clone() };
        let store = || {
            fail_point::write("intent")?;
            write_json(&written_file, &open.intent)?;
            if open.is_stored { files::rename(&written_file, &intent_file) } else { Ok(()) }
        };
        let stored = store();
        if stored.is_err() {
            let _ = files::remove(&written_file);
        }
        stored.cannot("record the change before making it")?;
        open.is_stored = true;
        Ok(())
    }

    /// Deletes the intent's file, so that no process will finish its change.
    pub(super) fn remove_intent(&self, open: &OpenIntent) -> io::Result<()> {
        files::remove(self.intent_file(open))
    }

    /// Stores the intent's idempotency key, then moves the intent to the outbox and returns its ticket. If no commit is
    /// to be made, the result is `None`, and the intent is kept as an unattributed change, or deleted if it names no
    /// author. Doing this twice does no harm.
    pub(super) fn close_intent(&self, open: &OpenIntent) -> Result<Option<Ticket>> {
        let intent_file = self.intent_file(open);
        let record = &open.intent.record;
        if let Some(key) = &record.key {
            let key_file = self.key_file(key);
            // The key is a hard link to the intent, which needs no second sync and no free space.
            let _ = files::remove(&key_file);
            let stored = fs::hard_link(&intent_file, &key_file).or_else(|_| write_json(&key_file, record));
            stored.cannot("store the idempotency key")?;
            fail_point::reach("key-stored");
        }
        let ticket = self.new_ticket(record);
        let closed = match (&ticket, self.unattributed_file(record)) {
            (Some(ticket), _) => files::rename(intent_file, self.outbox_file(ticket)),
            (None, Some(unattributed_file)) => files::rename(intent_file, unattributed_file),
            (None, None) => files::remove(intent_file),
        };
        closed.cannot("queue the commit")?;
        fail_point::reach("queued");
        Ok(ticket)
    }

    pub(super) fn intent_file(&self, open: &OpenIntent) -> PathBuf {
        self.path(INTENTS).join(&open.name)
    }

    /// Reads the record of the change that was made under the name of `key`, possibly for another request. `None` if
    /// there is none or it has expired. Fails if a newer version wrote the record in an unknown format.
    pub(super) fn record_for_key(&self, key: &IdempotencyKey) -> Result<Option<ChangeRecord>> {
        let path = self.key_file(key);
        if has_unknown_format::<ChangeRecord>(&path) && files::age(&path) <= KEY_RETENTION {
            return Err(Error::refused(
                "A newer version of hive-vault has already made a change under this idempotency_key.",
                "Nothing changed now. Read the note to see it, or use a new key.",
            ));
        }
        let Some(record) = read_json(&path).cannot("read the idempotency key")? else { return Ok(None) };
        if files::age(&path) > KEY_RETENTION {
            return Ok(None);
        }
        Ok(Some(record))
    }

    /// Adds `record` to the outbox and returns its ticket. `None` if no commit is wanted, or there is no repository.
    pub(super) fn enqueue(&self, record: &ChangeRecord) -> Result<Option<Ticket>> {
        let Some(ticket) = self.new_ticket(record) else { return Ok(None) };
        let temporary_file = self.slots_folder().join(&ticket.0);
        write_json(&temporary_file, record)
            .and_then(|()| files::rename(&temporary_file, self.outbox_file(&ticket)))
            .cannot("queue the commit")?;
        Ok(Some(ticket))
    }

    /// A new outbox ticket for `record`. `None` if no commit is wanted, or there is no repository.
    fn new_ticket(&self, record: &ChangeRecord) -> Option<Ticket> {
        if record.commit && self.repo.is_some() { Some(Ticket(unique_name())) } else { None }
    }

    /// The file that remembers the change made under `key`. Any character of the name that is not a hex
    /// digit becomes `_`.
    fn key_file(&self, key: &IdempotencyKey) -> PathBuf {
        self.path("keys").join(key.name.replace(|c: char| !c.is_ascii_hexdigit(), "_"))
    }
}

/// A file name that sorts by creation time: the nanoseconds since 1970, and a random suffix.
fn unique_name() -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    format!("{:020}-{:08x}", now.as_nanos(), fastrand::u32(..))
}

/// The time since `slot` was created, read from the nanoseconds that start its name; zero if they are missing.
/// The file's own times do not help, since a replaced note keeps its old times in its slot.
fn slot_age(slot: &Path) -> Duration {
    let name = slot.file_name().unwrap_or_default().to_string_lossy();
    let Some(nanos) = name.split('-').next().and_then(|digits| digits.parse().ok()) else {
        return Duration::ZERO;
    };
    let created = UNIX_EPOCH + Duration::from_nanos(nanos);
    created.elapsed().unwrap_or_default()
}

/// Reads the intent in `file`. `None` if the file is missing, or in a format that this version does not know.
/// A file that is not even JSON was cut short before its sync, so its change never began, and the file is removed.
fn read_intent<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let action = "read the record of the last change";
    if let Some(intent) = read_json(file).cannot(action)? {
        return Ok(Some(intent));
    }
    if read_json::<IgnoredAny>(file).cannot(action)?.is_none() {
        let _ = files::remove(file);
    }
    Ok(None)
}

/// Whether `file` holds valid JSON that cannot be read as a `T`, as a record of a newer version may.
fn has_unknown_format<T: DeserializeOwned>(file: &Path) -> bool {
    fs::read(file).is_ok_and(|bytes| {
        serde_json::from_slice::<T>(&bytes).is_err() && serde_json::from_slice::<IgnoredAny>(&bytes).is_ok()
    })
}

/// Writes `record` to `path` and syncs it. An existing file is unlinked first, since it may have another hard link.
fn write_json(path: &Path, record: &impl Serialize) -> io::Result<()> {
    let _ = files::remove(path);
    let mut file = File::create_new(path)?;
    file.write_all(&serde_json::to_vec(record)?)?;
    files::sync(&file)
}

/// Reads the JSON file at `path`. `None` if the file is missing, or does not parse as a `T`.
fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    match fs::read(path) {
        Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
