//! The files that all processes on a vault share: open intents, the outbox, receipts and keys.
//!
//! They live in the git folder, or in `.hive/` without one, so that clients with different
//! environments agree. One small file each means that damage to one costs no other.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::intent::{ChangeRecord, IdempotencyKey, Intent, Version1Intent, digest};
use super::unattributed::{UNNAMED, UnattributedChange};
use crate::error::{Error, IoContext, Result};
use crate::fail_point;
use crate::git::{Repo, STAGED_BESIDE};
use crate::platform::files;
use crate::vault::Vault;

const KEYS_KEPT: Duration = Duration::from_secs(24 * 3600);
/// As long as displaced text, without which such a change cannot be undone.
const UNNAMED_KEPT: Duration = Duration::from_secs(30 * 86_400);
const INTENTS: &str = "intents";
const SLOTS: &str = "slots";
const VERSION_1_INTENT: &str = "intent";
/// Marks an entry that git refused, so that it stops holding up other writers' batches.
const HELD: &str = ".held";

/// A change's place in the outbox. Tickets sort by age.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(String);

/// A change that is not committed yet.
#[derive(Clone, Debug)]
pub struct OutboxEntry {
    /// Its place.
    pub ticket: Ticket,
    /// The change.
    pub record: ChangeRecord,
    /// Whether git has refused it before.
    pub held: bool,
    /// How long it has waited.
    pub age: Duration,
}

/// Records that a newer version has left.
pub struct UnknownRecords {
    /// How many.
    pub count: usize,
    /// The journal's folder.
    pub folder: PathBuf,
}

/// An intent, and the name of its file.
pub(super) struct OpenIntent {
    name: String,
    is_stored: bool,
    pub intent: Intent,
}

impl OpenIntent {
    pub fn new(intent: Intent) -> Self {
        Self::named(&unique_name(), intent)
    }

    pub fn named(name: &str, intent: Intent) -> Self {
        Self { name: name.to_owned(), is_stored: false, intent }
    }
}

/// The shared state of one vault.
#[derive(Clone, Debug)]
pub struct Journal {
    root: PathBuf,
    folder: PathBuf,
    lock_file: PathBuf,
    repo: Option<Repo>,
}

impl Journal {
    /// Where the vault's state is. Nothing is created.
    pub fn of(vault: &Vault) -> Self {
        let repo = vault.repo();
        let (home, folder) = match &repo {
            None => (vault.root.join(".hive"), String::new()),
            Some(repo) if repo.prefix().is_empty() => (repo.git_dir().to_owned(), "hive".to_owned()),
            Some(repo) => {
                (repo.git_dir().to_owned(), format!("hive/vault-{}", &digest(repo.prefix().as_bytes())[..16]))
            }
        };
        Self { root: vault.root.clone(), folder: home.join(folder), lock_file: home.join("hive.lock"), repo }
    }

    /// The vault's repository.
    pub fn repo(&self) -> Option<&Repo> {
        self.repo.as_ref()
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// The file or folder `name` among the shared state.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The write lock's file.
    pub fn lock_file(&self) -> &Path {
        &self.lock_file
    }

    /// Makes the folders.
    pub fn create(&self) -> Result<()> {
        let action = format!("keep the vault's locks and keys in {}", self.folder.display());
        for name in [INTENTS, SLOTS, "keys", "receipts", "outbox", UNNAMED].map(|name| self.path(name)) {
            if !name.is_dir() {
                fs::create_dir_all(name).cannot(&action)?;
            }
        }
        if self.repo.is_none() && !self.path(".gitignore").exists() {
            fs::write(self.path(".gitignore"), "*\n").cannot(&action)?;
        }
        Ok(())
    }

    /// Whether a process died in the middle of a change, or one is under way.
    pub fn has_open_intent(&self) -> bool {
        let version_1 = self.path(VERSION_1_INTENT);
        (version_1.exists() && !is_unknown::<Version1Intent>(&version_1))
            || files::children(&self.path(INTENTS)).any(|file| !is_unknown::<Intent>(&file))
    }

    /// The records of a kind that this version does not know, if there are any. They are left as they are.
    pub fn unknown_records(&self) -> Option<UnknownRecords> {
        let intents = files::children(&self.path(INTENTS)).filter(|file| is_unknown::<Intent>(file));
        let entries = files::children(&self.path("outbox")).filter(|file| is_unknown::<ChangeRecord>(file));
        let is_old_intent_unknown = is_unknown::<Version1Intent>(&self.path(VERSION_1_INTENT));
        let count = intents.count() + entries.count() + usize::from(is_old_intent_unknown);
        (count > 0).then(|| UnknownRecords { count, folder: self.folder.clone() })
    }

    /// Whether a change has been made under `key`.
    pub fn knows(&self, key: &IdempotencyKey) -> bool {
        matches!(self.recall(key), Ok(Some(_)))
    }

    /// The changes that wait for a commit, oldest first.
    pub fn pending(&self) -> Vec<OutboxEntry> {
        let read = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let ticket = Ticket(name.trim_end_matches(HELD).to_owned());
            Some(OutboxEntry {
                ticket,
                record: read_json(&entry.path()).ok()??,
                held: name.ends_with(HELD),
                age: files::age(&entry.path()),
            })
        };
        let mut pending: Vec<_> =
            fs::read_dir(self.path("outbox")).into_iter().flatten().flatten().filter_map(read).collect();
        pending.sort_by(|a, b| a.ticket.cmp(&b.ticket));
        pending
    }

    /// The changes to any of `paths` that no commit names and that are not in the outbox. `None` is every path.
    pub fn unnamed(&self, paths: Option<&[String]>) -> Vec<UnattributedChange> {
        UnattributedChange::in_folder(&self.path(UNNAMED), paths)
    }

    /// Remembers who made a change that is about to leave the outbox without a commit that names it.
    pub fn keep_unnamed(&self, pending: &OutboxEntry) {
        if let Some(file) = self.unnamed_file(&pending.record) {
            let _ = write_json(&file, &pending.record);
        }
    }

    fn unnamed_file(&self, record: &ChangeRecord) -> Option<PathBuf> {
        let attribution = record.attribution.as_ref()?;
        Some(self.path(UNNAMED).join(UnattributedChange::file_name(attribution)))
    }

    /// Whether the change still waits for its first attempt.
    pub fn is_waiting(&self, ticket: &Ticket) -> bool {
        self.entry(ticket).exists()
    }

    /// Leaves a receipt for the change's writer, and takes the change out of the outbox.
    pub fn answer(&self, pending: &OutboxEntry, receipt: &impl Serialize) {
        self.leave_receipt(pending, receipt);
        // If this fails, the change is committed again, which changes nothing.
        let _ =
            files::remove(if pending.held { self.held_entry(pending) } else { self.entry(&pending.ticket) });
    }

    /// Leaves a receipt for the change's writer, and holds the change in the outbox to be tried again later.
    pub fn answer_and_hold(&self, pending: &OutboxEntry, receipt: &impl Serialize) {
        self.leave_receipt(pending, receipt);
        let _ = files::rename(self.entry(&pending.ticket), self.held_entry(pending));
    }

    /// The writer of a held change has had its receipt already.
    fn leave_receipt(&self, pending: &OutboxEntry, receipt: &impl Serialize) {
        if !pending.held {
            let _ = fs::write(
                self.path("receipts").join(&pending.ticket.0),
                serde_json::to_vec(receipt).unwrap_or_default(),
            );
        }
    }

    fn entry(&self, ticket: &Ticket) -> PathBuf {
        self.path("outbox").join(&ticket.0)
    }

    fn held_entry(&self, pending: &OutboxEntry) -> PathBuf {
        self.path("outbox").join(format!("{}{HELD}", pending.ticket.0))
    }

    /// Takes the receipt of a change that is no longer waiting.
    pub fn take_receipt<T: DeserializeOwned>(&self, ticket: &Ticket) -> Option<T> {
        let path = self.path("receipts").join(&ticket.0);
        let receipt = read_json(&path).ok().flatten();
        let _ = files::remove(path);
        receipt
    }

    /// Removes expired keys, and what killed processes left behind.
    pub fn prune(&self) {
        let hour = Duration::from_secs(3600);
        let remove_older = |folder, kept_for| {
            for file in files::children(&self.path(folder)).filter(|file| files::age(file) > kept_for) {
                let _ = files::remove(file);
            }
        };
        remove_older("keys", KEYS_KEPT);
        remove_older("receipts", hour);
        remove_older(UNNAMED, UNNAMED_KEPT);
        // An open intent needs its slots, which tell the steps that have not landed.
        if self.has_open_intent() || self.unknown_records().is_some() {
            return;
        }
        remove_older("staging", hour);
        for slot in files::children(&self.slots_folder()) {
            if slot_age(&slot) > hour && !Self::is_watched(&slot) {
                let _ = files::remove(slot);
            }
        }
    }

    pub(super) fn slots_folder(&self) -> PathBuf {
        self.path(SLOTS)
    }

    /// The name of a new slot, a place from which a file can be renamed into `folder`: out of git's sight
    /// if possible, else hidden beside the note. The name holds wherever the vault is mounted.
    pub(super) fn new_slot(&self, folder: &Path) -> String {
        let existing = folder.ancestors().find(|above| above.exists()).unwrap_or(folder);
        if files::can_rename_between(&self.slots_folder(), existing) {
            return format!("{SLOTS}/{}", unique_name());
        }
        let beside = existing.strip_prefix(&self.root).unwrap_or(existing);
        beside.join(format!("{STAGED_BESIDE}{}", unique_name())).to_string_lossy().into_owned()
    }

    /// Where the slot called `name` is.
    pub(super) fn slot(&self, name: &str) -> PathBuf {
        // `.hive/` can arrive with a synced folder, so a name from it is never taken as a free path.
        let parts: Vec<_> = name.split(['/', '\\']).collect();
        let plain = |name: &str| name.replace(['/', '\\', '.'], "_");
        match parts.as_slice() {
            [.., last]
                if last.starts_with(STAGED_BESIDE) && !parts.contains(&"..") && !parts.contains(&"") =>
            {
                self.root.join(name)
            }
            [SLOTS, name] => self.slots_folder().join(plain(name)),
            _ => self.path("staging").join(plain(name)),
        }
    }

    /// The intents that are open, oldest first. Call it under the write lock.
    pub(super) fn open_intents(&self) -> Result<Vec<OpenIntent>> {
        let mut all = Vec::new();
        for file in files::children(&self.path(INTENTS)) {
            if let Some(intent) = read_intent(&file)? {
                let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
                all.push(OpenIntent { name, is_stored: true, intent });
            }
        }
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    pub(super) fn version_1_intent(&self) -> Result<Option<Version1Intent>> {
        read_intent(&self.path(VERSION_1_INTENT))
    }

    pub(super) fn remove_version_1_intent(&self) -> io::Result<()> {
        files::remove(self.path(VERSION_1_INTENT))
    }

    /// Stores a new intent, or the new steps of one that is open.
    pub(super) fn open_intent(&self, open: &mut OpenIntent) -> Result<()> {
        let file = self.intent_file(open);
        // An open intent is replaced in one step, since half of one would read as never begun.
        let draft = if open.is_stored { self.slots_folder().join(unique_name()) } else { file.clone() };
        let store = || {
            fail_point::write("intent")?;
            write_json(&draft, &open.intent)?;
            if open.is_stored { files::rename(&draft, &file) } else { Ok(()) }
        };
        store().inspect_err(|_| drop(files::remove(&draft))).cannot("record the change before making it")?;
        open.is_stored = true;
        Ok(())
    }

    pub(super) fn cancel_intent(&self, open: &OpenIntent) -> io::Result<()> {
        files::remove(self.intent_file(open))
    }

    /// Stores the key, then moves the intent to the outbox. Doing it twice does no harm.
    pub(super) fn close_intent(&self, open: &OpenIntent) -> Result<Option<Ticket>> {
        let (file, record) = (self.intent_file(open), &open.intent.record);
        if let Some(key) = &record.key {
            let stored = self.key_file(key);
            // The key is a hard link to the intent, which needs no second sync and no free space.
            let _ = files::remove(&stored);
            let linked = fs::hard_link(&file, &stored).or_else(|_| write_json(&stored, record));
            linked.cannot("store the idempotency key")?;
            fail_point::reach("key-stored");
        }
        let ticket = self.ticket_for(record);
        match (&ticket, self.unnamed_file(record)) {
            (Some(ticket), _) => files::rename(file, self.entry(ticket)),
            (None, Some(unnamed)) => files::rename(file, unnamed),
            (None, None) => files::remove(file),
        }
        .cannot("queue the commit")?;
        fail_point::reach("queued");
        Ok(ticket)
    }

    pub(super) fn intent_file(&self, open: &OpenIntent) -> PathBuf {
        self.path(INTENTS).join(&open.name)
    }

    pub(super) fn recall(&self, key: &IdempotencyKey) -> Result<Option<ChangeRecord>> {
        let path = self.key_file(key);
        if is_unknown::<ChangeRecord>(&path) && files::age(&path) <= KEYS_KEPT {
            return Err(Error::refused(
                "A newer version of hive-vault has already made a change under this idempotency_key.",
                "Nothing changed now. Read the note to see it, or use a new key.",
            ));
        }
        Ok(read_json(&path).cannot("read the idempotency key")?.filter(|_| files::age(&path) <= KEYS_KEPT))
    }

    pub(super) fn enqueue(&self, record: &ChangeRecord) -> Result<Option<Ticket>> {
        let Some(ticket) = self.ticket_for(record) else { return Ok(None) };
        let whole = self.slots_folder().join(&ticket.0);
        write_json(&whole, record)
            .and_then(|()| files::rename(&whole, self.entry(&ticket)))
            .cannot("queue the commit")?;
        Ok(Some(ticket))
    }

    fn ticket_for(&self, record: &ChangeRecord) -> Option<Ticket> {
        (record.commit && self.repo.is_some()).then(|| Ticket(unique_name()))
    }

    fn key_file(&self, key: &IdempotencyKey) -> PathBuf {
        self.path("keys").join(key.name.replace(|c: char| !c.is_ascii_hexdigit(), "_"))
    }
}

fn unique_name() -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    format!("{:020}-{:08x}", now.as_nanos(), fastrand::u32(..))
}

/// A replaced note keeps its old times in its slot, so only the name tells when it got there.
fn slot_age(slot: &Path) -> Duration {
    let name = slot.file_name().unwrap_or_default().to_string_lossy();
    let made = name.split('-').next().and_then(|nanos| nanos.parse().ok()).map(Duration::from_nanos);
    made.and_then(|made| (UNIX_EPOCH + made).elapsed().ok()).unwrap_or_default()
}

/// The intent in `file`, unless it is of a kind that this version does not know.
/// One that is not even JSON was cut short before its sync, so its change never began, and it is removed.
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

/// Whether `file` is whole, but no `T`.
fn is_unknown<T: DeserializeOwned>(file: &Path) -> bool {
    fs::read(file).is_ok_and(|bytes| {
        serde_json::from_slice::<T>(&bytes).is_err() && serde_json::from_slice::<IgnoredAny>(&bytes).is_ok()
    })
}

/// Always a new file, since the old one may be linked under another name.
fn write_json(path: &Path, record: &impl Serialize) -> io::Result<()> {
    let _ = files::remove(path);
    let mut file = File::create_new(path)?;
    file.write_all(&serde_json::to_vec(record)?)?;
    files::sync(&file)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    match fs::read(path) {
        Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
