//! The files that all processes on a vault share: the open intent, the outbox, receipts and keys.
//!
//! They live in the git folder, or in `.hive/` without one, so that clients with different
//! environments agree. One small file each means that damage to one costs no other.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::intent::{Key, Record, digest};
use crate::error::{Cannot, Result};
use crate::fail_point;
use crate::git::Repo;
use crate::platform::files;
use crate::vault::Vault;

const KEYS_KEPT: Duration = Duration::from_secs(24 * 3600);
const STAGED_BESIDE: &str = ".hive-staged-";
/// Marks an entry that git refused, so that it stops holding up other writers' batches.
const HELD: &str = ".held";

/// A change's place in the outbox. Tickets sort by age.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(String);

/// A change that is not committed yet.
#[derive(Clone, Debug)]
pub struct Pending {
    /// Its place.
    pub ticket: Ticket,
    /// The change.
    pub record: Record,
    /// Whether git has refused it before.
    pub held: bool,
    /// How long it has waited.
    pub age: Duration,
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
        for name in ["staging", "keys", "receipts", "outbox"].map(|name| self.path(name)) {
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
        self.path("intent").exists()
    }

    /// Whether a change has been made under `key`.
    pub fn knows(&self, key: &Key) -> bool {
        matches!(self.recall(key), Ok(Some(_)))
    }

    /// The changes that wait for a commit, oldest first.
    pub fn pending(&self) -> Vec<Pending> {
        let read = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let ticket = Ticket(name.trim_end_matches(HELD).to_owned());
            Some(Pending {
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

    /// Whether the change still waits for its first attempt.
    pub fn is_waiting(&self, ticket: &Ticket) -> bool {
        self.path("outbox").join(&ticket.0).exists()
    }

    /// Leaves a receipt for the change's writer, and takes the change out of the
    /// outbox unless it is to be tried again.
    pub fn answer(&self, pending: &Pending, receipt: &impl Serialize, try_again: bool) {
        let entry = self.path("outbox").join(&pending.ticket.0);
        let held = self.path("outbox").join(format!("{}{HELD}", pending.ticket.0));
        if !pending.held {
            let _ = fs::write(
                self.path("receipts").join(&pending.ticket.0),
                serde_json::to_vec(receipt).unwrap_or_default(),
            );
        }
        // An entry that stays behind is committed again, which changes nothing.
        let _ = if try_again {
            fs::rename(entry, held)
        } else {
            fs::remove_file(if pending.held { held } else { entry })
        };
    }

    /// Takes the receipt of a change that is no longer waiting.
    pub fn take_receipt<T: DeserializeOwned>(&self, ticket: &Ticket) -> Option<T> {
        let path = self.path("receipts").join(&ticket.0);
        let receipt = read_json(&path).ok().flatten();
        let _ = fs::remove_file(path);
        receipt
    }

    /// Removes expired keys, and what killed processes left behind.
    pub fn prune(&self) {
        let hour = Duration::from_secs(3600);
        // While an intent is open, its staged file is the evidence that it did not land.
        let staging = ("staging", if self.has_open_intent() { Duration::MAX } else { hour });
        for (folder, kept_for) in [("keys", KEYS_KEPT), ("receipts", hour), staging] {
            let paths =
                fs::read_dir(self.path(folder)).into_iter().flatten().flatten().map(|entry| entry.path());
            paths.filter(|path| files::age(path) > kept_for).for_each(|path| drop(fs::remove_file(path)));
        }
    }

    /// A new name on the file system of `folder`: out of git's sight if possible, else hidden beside the note.
    pub(super) fn staging_place(&self, folder: &Path) -> PathBuf {
        let existing = folder.ancestors().find(|above| above.exists()).unwrap_or(folder);
        let staging = self.path("staging");
        if files::can_rename_between(&staging, existing) {
            staging.join(unique_name())
        } else {
            existing.join(format!("{STAGED_BESIDE}{}", unique_name()))
        }
    }

    /// How an intent names a staged file, so that it is found again wherever the vault is mounted.
    pub(super) fn name_of(&self, staged: &Path) -> String {
        let name = staged.strip_prefix(self.path("staging")).or_else(|_| staged.strip_prefix(&self.root));
        name.unwrap_or(staged).to_string_lossy().into_owned()
    }

    pub(super) fn staged(&self, name: &str) -> PathBuf {
        // `.hive/` can arrive with a synced folder, so a name from it is never taken as a free path.
        let is_beside = crate::vault::file_name(&name.replace('\\', "/")).starts_with(STAGED_BESIDE)
            && !name.contains("..");
        if is_beside {
            self.root.join(name)
        } else {
            self.path("staging").join(name.replace(['/', '\\', '.'], "_"))
        }
    }

    /// An intent that does not parse was cut short before its sync, so its change never began.
    pub(super) fn intent(&self) -> Result<Option<Record>> {
        read_json(&self.path("intent")).cannot("read the record of the last change")
    }

    pub(super) fn open_intent(&self, record: &Record) -> Result<()> {
        let written = fail_point::write("intent").and_then(|()| write_json(&self.path("intent"), record));
        written.inspect_err(|_| drop(self.cancel_intent())).cannot("record the change before making it")
    }

    pub(super) fn cancel_intent(&self) -> io::Result<()> {
        fs::remove_file(self.path("intent"))
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }

    /// Stores the key, then moves the intent to the outbox. Doing it twice does no harm.
    pub(super) fn close_intent(&self, record: &Record) -> Result<Option<Ticket>> {
        if let Some(key) = &record.key {
            let (intent, stored) = (self.path("intent"), self.key_file(key));
            // A link needs no second sync and no free space. Its time says when the key expires.
            let _ = fs::remove_file(&stored);
            let linked = fs::hard_link(&intent, &stored).or_else(|_| write_json(&stored, record));
            linked.cannot("store the idempotency key")?;
            fail_point::reach("key-stored");
        }
        let ticket = self.ticket_for(record);
        match &ticket {
            Some(ticket) => fs::rename(self.path("intent"), self.path("outbox").join(&ticket.0)),
            None => self.cancel_intent(),
        }
        .cannot("queue the commit")?;
        fail_point::reach("queued");
        Ok(ticket)
    }

    pub(super) fn recall(&self, key: &Key) -> Result<Option<Record>> {
        let path = self.key_file(key);
        Ok(read_json(&path).cannot("read the idempotency key")?.filter(|_| files::age(&path) <= KEYS_KEPT))
    }

    pub(super) fn enqueue(&self, record: &Record) -> Result<Option<Ticket>> {
        let Some(ticket) = self.ticket_for(record) else { return Ok(None) };
        let whole = self.path("staging").join(&ticket.0);
        write_json(&whole, record)
            .and_then(|()| fs::rename(&whole, self.path("outbox").join(&ticket.0)))
            .cannot("queue the commit")?;
        Ok(Some(ticket))
    }

    fn ticket_for(&self, record: &Record) -> Option<Ticket> {
        (record.commit && self.repo.is_some()).then(|| Ticket(unique_name()))
    }

    fn key_file(&self, key: &Key) -> PathBuf {
        self.path("keys").join(key.name.replace(|c: char| !c.is_ascii_hexdigit(), "_"))
    }
}

fn unique_name() -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    format!("{:020}-{:08x}", now.as_nanos(), fastrand::u32(..))
}

/// Always a new file, since the old one may be linked under another name.
fn write_json(path: &Path, record: &Record) -> io::Result<()> {
    let _ = fs::remove_file(path);
    let mut file = File::create_new(path)?;
    file.write_all(&serde_json::to_vec(record)?)?;
    file.sync_all()
}

fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    match fs::read(path) {
        Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
