//! Stores what hooks have done in each session. Every event runs in a process of its own, so these files are all that
//! hooks remember. They hold no text of a note or a prompt.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::call::Call;
use super::session::{HookRead, hashed_file_name};
use crate::config::Config;
use crate::deadline::FileLock;
use crate::error::{IoContext, Result};
use crate::logging::LogError;
use crate::platform::files;

/// How long the hooks' files are kept.
pub const RETENTION: Duration = Duration::from_secs(14 * 86_400);
/// The subfolder of a vault's state folder that holds the assistant's last messages.
pub(super) const LAST_WORDS_FOLDER: &str = "last-words";
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
/// The subfolder of a session's folder that holds the [`HookRead`]s which the server has not loaded yet.
const READS_FOLDER: &str = "shown";
/// The subfolder of a vault's state folder with the line hashes of each version of a note that a hook has shown. All reads
/// of one version share its file, so that a read does not cost as much as its note is long.
const LINE_HASHES_FOLDER: &str = "line-hashes";
/// The file in a session's folder that names the folder of the session which replaced it in the same client.
const SUCCESSOR_FILE: &str = "successor";
/// The subfolder of a vault's state folder with a file for each client process, naming its latest session's folder.
const CLIENTS_FOLDER: &str = "clients";
/// The subfolder of a vault's state folder with an empty file for each rule that the user has been told of.
const ANNOUNCED_FOLDER: &str = "announced";
const EVENTS_FILE: &str = "events.jsonl";

/// The kinds of event that hooks act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TriggerKind {
    /// A session began, or went on after a compaction.
    Start,
    /// The user wrote something.
    Prompt,
    /// Files were read or edited.
    File,
    /// A command failed.
    Failure,
    /// The assistant stopped.
    Stop,
    /// A command or an edit matched a rule.
    Guard,
}

/// One event in a session's log. It is a stored format, and a line that cannot be parsed is skipped.
#[derive(Serialize, Deserialize)]
pub struct LoggedEvent {
    /// When the event happened, in seconds since 1970.
    pub time: i64,
    /// What triggered the hook.
    pub occasion: TriggerKind,
    /// The hash of the event as it was sent.
    pub fingerprint: u64,
    /// The hash of each text that was offered. Empty if the hook kept silent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offered: Vec<u64>,
    /// Whether the model has lost the context that it was given before this event.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub begins_anew: bool,
    /// The subagent in which the event happened, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// What the guard did, if it was the trigger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<GuardRecord>,
}

/// What the guard did with a call that matched a rule.
#[derive(Clone, Serialize, Deserialize)]
pub struct GuardRecord {
    /// When the call arrived, in milliseconds since 1970.
    pub time: i64,
    /// The hash of what the call does, which is the same when it is sent again.
    pub input_hash: u64,
    /// The id that the client gave the call, if any.
    pub call_id: Option<String>,
    /// The ids of the rules for which the call was denied.
    pub stopped_by: Vec<u64>,
    /// The ids of the rules that gave way, since the call was sent again.
    pub waived: Vec<u64>,
}

/// The stored form of a [`HookRead`].
#[derive(Serialize, Deserialize)]
struct StoredRead {
    path: String,
    /// The hash that names the file with the note's line hashes.
    version: u64,
    shown: Vec<(usize, u32)>,
}

/// The locked event log of one session. Hooks that run at the same time take turns with it.
pub struct HookState {
    folder: PathBuf,
    _lock: FileLock,
}

impl HookState {
    /// Opens and locks the log of the caller's session, creating its folder if needed.
    pub fn open(call: &Call) -> Result<Self> {
        let folder = session_folder(call)?;
        files::create_private_folder(&folder).cannot("keep the hooks' log")?;
        let _lock = FileLock::take(&folder.join("lock"), "hook", LOCK_TIMEOUT, call.deadline)?;
        Ok(Self { folder, _lock })
    }

    /// The session's events, oldest first.
    pub fn events(&self) -> Vec<LoggedEvent> {
        read_events(&self.folder)
    }

    /// Saves which lines of notes the hook's `call` has shown, for the session's server to load.
    pub fn save_hook_reads(&self, call: &Call) {
        let Ok(state_dir) = vault_folder(call) else { return };
        let reads = call.session.reads.take_hook_reads();
        for (number, HookRead { path, line_hashes, shown }) in reads.into_iter().enumerate() {
            let hash_bytes: Vec<_> = line_hashes.into_iter().flat_map(u64::to_le_bytes).collect();
            let version = xxh3_64(&hash_bytes);
            let hashes_file = line_hashes_file(&state_dir, version);
            // A file that is halfway to its expiry is written again, so that it is not pruned before the server loads
            // the read.
            if !hashes_file.exists() || files::age(&hashes_file) > RETENTION / 2 {
                store_or_log(&hashes_file, &hash_bytes);
            }
            // The names sort by time, which is the order in which the server must apply the reads.
            let name = format!("{:020}-{number}.json", jiff::Timestamp::now().as_microsecond());
            if let Ok(bytes) = serde_json::to_vec(&StoredRead { path, version, shown }) {
                store_or_log(&self.folder.join(READS_FOLDER).join(name), &bytes);
            }
        }
    }

    /// Records this session as the latest of its client process. If it is not the first session of that process
    /// (`is_first`), it is also recorded as the previous session's successor. The server needs that link to find the
    /// hooks' files, because after `/clear` hooks get a new session id while the server keeps the old one.
    pub fn link_to_earlier_session(&self, call: &Call, is_first: bool) {
        // This session is the latest now, so a successor that it had before it was resumed no longer applies.
        let _ = fs::remove_file(self.folder.join(SUCCESSOR_FILE));
        let Some(process) = &call.workspace.config.client_process else { return };
        let Ok(vault) = vault_folder(call) else { return };
        let latest_session_file = vault.join(CLIENTS_FOLDER).join(hashed_file_name(process));
        let this_session = hashed_file_name(&call.caller.author.session);
        if !is_first
            && let Some(previous_session) = files::read_settings(&latest_session_file)
            && previous_session != this_session
        {
            let previous_folder = self.folder.with_file_name(previous_session);
            store_or_log(&previous_folder.join(SUCCESSOR_FILE), this_session.as_bytes());
        }
        store_or_log(&latest_session_file, this_session.as_bytes());
    }

    /// Appends `event` to the session's log.
    pub fn add(&self, event: &LoggedEvent) -> Result<()> {
        let append = || {
            // The line break comes first, so that a line left incomplete by a killed process does not corrupt this one.
            let line = format!("\n{}", serde_json::to_string(event)?);
            OpenOptions::new()
                .create(true)
                .append(true)
                .open(self.folder.join(EVENTS_FILE))?
                .write_all(line.as_bytes())
        };
        append().cannot("keep the hooks' log")
    }
}

/// Loads the lines that hooks have shown the caller into its session's reads, and deletes their files. `replace` can
/// then tell what the caller has not seen.
pub fn load_hook_reads(call: &Call) {
    let Ok(state_dir) = vault_folder(call) else { return };
    let mut read_files = Vec::new();
    for session in session_and_successors(call, &call.caller.author.session) {
        read_files.extend(files::children(&session.join(READS_FOLDER)));
    }
    read_files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    // The names start with a timestamp, so this puts the oldest first.
    read_files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    for file in read_files {
        if let Ok(bytes) = fs::read(&file)
            && let Ok(StoredRead { path, version, shown }) = serde_json::from_slice(&bytes)
        {
            // If the file of hashes is missing, every line counts as changed, so `replace` errs towards refusing.
            let hash_bytes = fs::read(line_hashes_file(&state_dir, version)).unwrap_or_default();
            let line_hashes = hash_bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
            call.session.reads.record_hook_read(HookRead { path, line_hashes, shown });
        }
        let _ = fs::remove_file(file);
    }
}

/// The file with the line hashes of one `version` of a note, in the state folder `vault`.
fn line_hashes_file(vault: &Path, version: u64) -> PathBuf {
    vault.join(LINE_HASHES_FOLDER).join(format!("{version:016x}"))
}

/// Whether the session ids `later` and `earlier` are equal, or the session `later` has replaced `earlier` in the same
/// client, as happens after `/clear`.
pub fn continues(call: &Call, later: &str, earlier: &str) -> bool {
    let later_name = hashed_file_name(later);
    later == earlier
        || session_and_successors(call, earlier).iter().any(|folder| folder.ends_with(&later_name))
}

/// The folder of the session with `id`, followed by those of the sessions that succeeded it. A cycle ends the list.
fn session_and_successors(call: &Call, id: &str) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    let mut next =
        session_folder(call).ok().map(|own_folder| own_folder.with_file_name(hashed_file_name(id)));
    while let Some(folder) = next
        && !folders.contains(&folder)
    {
        next = files::read_settings(&folder.join(SUCCESSOR_FILE)).map(|name| folder.with_file_name(name));
        folders.push(folder);
    }
    folders
}

/// Records that the user is being told of the rule that `name` identifies. Returns true only for the first such call,
/// even among hooks that run at the same time.
pub fn mark_announced(call: &Call, name: &str) -> Result<bool> {
    let folder = vault_folder(call)?.join(ANNOUNCED_FOLDER);
    let mark = folder.join(hashed_file_name(name));
    if mark.exists() {
        return Ok(false);
    }
    match files::create_private_folder(&folder).and_then(|()| fs::File::create_new(mark)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        created => created.map(|_| true).cannot("record that a rule was announced"),
    }
}

/// The events of the caller's session, read without taking the log's lock.
pub fn events_of_session(call: &Call) -> Result<Vec<LoggedEvent>> {
    Ok(read_events(&session_folder(call)?))
}

/// The events of each stored session on the vault at `root`.
pub fn all_sessions(config: &Config, root: &Path) -> impl Iterator<Item = Vec<LoggedEvent>> {
    files::children(&state_folder(config, root).join("sessions")).map(|session| read_events(&session))
}

/// Removes the hooks' expired files, for every vault.
pub fn prune(config: &Config) {
    for vault in files::children(&config.data_dir.join("hooks")) {
        for project in files::children(&vault.join(LAST_WORDS_FOLDER)) {
            remove_expired_files(&project);
        }
        remove_expired_files(&vault.join(CLIENTS_FOLDER));
        remove_expired_files(&vault.join(LINE_HASHES_FOLDER));
        for session in files::children(&vault.join("sessions")) {
            if is_expired(&session) && files::children(&session).all(|file| is_expired(&file)) {
                let _ = fs::remove_dir_all(session);
            }
        }
    }
}

/// Removes the expired files that are directly in `folder`.
fn remove_expired_files(folder: &Path) {
    for file in files::children(folder).filter(|file| is_expired(file)) {
        let _ = fs::remove_file(file);
    }
}

fn is_expired(path: &Path) -> bool {
    files::age(path) > RETENTION
}

/// The folder that holds the hooks' state for the caller's vault.
pub(super) fn vault_folder(call: &Call) -> Result<PathBuf> {
    Ok(state_folder(&call.workspace.config, call.view()?.root()))
}

/// Writes `bytes` to a `file` that only the user can read. A failure is logged and otherwise ignored.
fn store_or_log(file: &Path, bytes: &[u8]) {
    let stored = files::write_private_file(file, bytes).cannot(format!("write {}", file.display()));
    stored.ok_or_log("the server will not learn what a hook showed");
}

/// The folder that holds the hooks' state for the vault at `root`.
fn state_folder(config: &Config, root: &Path) -> PathBuf {
    config.data_dir.join("hooks").join(hashed_file_name(&root.to_string_lossy()))
}

/// The folder that holds the hooks' state for the caller's session.
fn session_folder(call: &Call) -> Result<PathBuf> {
    Ok(vault_folder(call)?.join("sessions").join(hashed_file_name(&call.caller.author.session)))
}

/// Reads the event log in the folder `session`, oldest first. Lines that cannot be parsed are skipped.
fn read_events(session: &Path) -> Vec<LoggedEvent> {
    let bytes = fs::read(session.join(EVENTS_FILE)).unwrap_or_default();
    bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}
