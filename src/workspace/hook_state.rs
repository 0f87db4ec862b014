//! What hooks have done in each session. Every event has a process of its own, so this is all that they remember.
//! It holds no text of a note or a prompt.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::call::Call;
use super::session::{HookRead, file_name};
use crate::config::Config;
use crate::deadline::FileLock;
use crate::error::{IoContext, Result};
use crate::logging::LogError;
use crate::platform::files;

/// How long all that hooks keep is kept.
pub const KEPT_FOR: Duration = Duration::from_secs(14 * 86_400);
/// In a vault's folder, beside that of the sessions.
pub(super) const LAST_WORDS_FOLDER: &str = "last-words";
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const SHOWINGS_FOLDER: &str = "shown";
/// In a session's folder. It names the folder of the session that took its place in the same client.
const SUCCESSOR_FILE: &str = "successor";
/// In a vault's folder. It has a file for each client's process, which names the folder of its latest session.
const CLIENTS_FOLDER: &str = "clients";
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
}

/// One event. It is a stored format, and a line that cannot be read is skipped.
#[derive(Serialize, Deserialize)]
pub struct LoggedEvent {
    /// In seconds since 1970.
    pub time: i64,
    /// What had happened.
    pub occasion: TriggerKind,
    /// The hash of the event as it was sent.
    pub fingerprint: u64,
    /// The hash of each text that was offered. Empty if the hook kept silent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offered: Vec<u64>,
    /// Whether the model has lost what it was given before.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub begins_anew: bool,
    /// The subagent that it happened in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
}

/// The log of one session. Hooks that run at once take turns with it.
pub struct HookState {
    folder: PathBuf,
    _turn: FileLock,
}

impl HookState {
    /// That of the caller's session.
    pub fn open(call: &Call) -> Result<Self> {
        let folder = session_folder(call)?;
        files::create_private_folder(&folder).cannot("keep the hooks' log")?;
        let _turn = FileLock::take(&folder.join("lock"), "hook", LOCK_PATIENCE, call.deadline)?;
        Ok(Self { folder, _turn })
    }

    /// Its events, oldest first.
    pub fn events(&self) -> Vec<LoggedEvent> {
        events_in(&self.folder)
    }

    /// Leaves what the hook's `call` has shown of notes for the server of its session.
    pub fn leave_showings(&self, call: &Call) {
        for (number, showing) in call.session.reads.take_showings().iter().enumerate() {
            let name = format!("{:020}-{number}.json", jiff::Timestamp::now().as_microsecond());
            if let Ok(bytes) = serde_json::to_vec(showing) {
                store_or_log(&self.folder.join(SHOWINGS_FOLDER).join(name), &bytes);
            }
        }
    }

    /// Notes that this session has started in its client's process, `is_first` or after another. After `/clear`, hooks get a
    /// new session's id and the server keeps the old one, so that must lead to the new one.
    pub fn link_to_earlier_session(&self, call: &Call, is_first: bool) {
        let _ = fs::remove_file(self.folder.join(SUCCESSOR_FILE));
        let (Some(process), Ok(vault)) = (&call.workspace.config.client_process, vault_folder(call)) else {
            return;
        };
        let (latest, own) =
            (vault.join(CLIENTS_FOLDER).join(file_name(process)), file_name(&call.caller.author.session));
        if !is_first && let Some(earlier) = files::read_settings(&latest).filter(|earlier| *earlier != own) {
            store_or_log(&self.folder.with_file_name(earlier).join(SUCCESSOR_FILE), own.as_bytes());
        }
        store_or_log(&latest, own.as_bytes());
    }

    /// Adds an event.
    pub fn add(&self, event: &LoggedEvent) -> Result<()> {
        let append = || {
            // The line break comes first, so that a line that a kill cut short spoils no other.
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

/// Counts what hooks have shown the caller as read by it, so that `replace` overwrites nothing that it has not seen.
pub fn take_in_showings(call: &Call) {
    let (mut next, mut sessions) = (session_folder(call).ok(), Vec::new());
    while let Some(session) = next.filter(|session| !sessions.contains(session)) {
        next = files::read_settings(&session.join(SUCCESSOR_FILE)).map(|name| session.with_file_name(name));
        sessions.push(session);
    }
    let mut left: Vec<_> =
        sessions.iter().flat_map(|session| files::children(&session.join(SHOWINGS_FOLDER))).collect();
    left.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    for file in left.iter().filter(|file| file.extension().is_some_and(|extension| extension == "json")) {
        if let Some(showing) =
            fs::read(file).ok().and_then(|bytes| serde_json::from_slice::<HookRead>(&bytes).ok())
        {
            call.session.reads.was_shown(showing);
        }
        let _ = fs::remove_file(file);
    }
}

/// The events of the caller's session, for a reader that adds none.
pub fn events_of_session(call: &Call) -> Result<Vec<LoggedEvent>> {
    Ok(events_in(&session_folder(call)?))
}

/// The events of each session on the vault at `root` that is still kept.
pub fn all_sessions(config: &Config, root: &Path) -> impl Iterator<Item = Vec<LoggedEvent>> {
    files::children(&folder_of(config, root).join("sessions")).map(|session| events_in(&session))
}

/// Removes what hooks have kept for too long, for every vault.
pub fn prune(config: &Config) {
    for vault in files::children(&config.data_dir.join("hooks")) {
        for project in files::children(&vault.join(LAST_WORDS_FOLDER)) {
            for words in files::children(&project).filter(|words| files::age(words) > KEPT_FOR) {
                let _ = fs::remove_file(words);
            }
        }
        for client in
            files::children(&vault.join(CLIENTS_FOLDER)).filter(|client| files::age(client) > KEPT_FOR)
        {
            let _ = fs::remove_file(client);
        }
        for session in files::children(&vault.join("sessions")) {
            if files::age(&session) > KEPT_FOR
                && files::children(&session).all(|file| files::age(&file) > KEPT_FOR)
            {
                let _ = fs::remove_dir_all(session);
            }
        }
    }
}

/// Where hooks keep what they know of the caller's vault.
pub(super) fn vault_folder(call: &Call) -> Result<PathBuf> {
    Ok(folder_of(&call.workspace.config, call.view()?.root()))
}

fn store_or_log(file: &Path, bytes: &[u8]) {
    let stored = files::put_private(file, bytes).cannot(format!("write {}", file.display()));
    stored.ok_or_log("the server will not learn what a hook showed");
}

fn folder_of(config: &Config, root: &Path) -> PathBuf {
    config.data_dir.join("hooks").join(file_name(&root.to_string_lossy()))
}

fn session_folder(call: &Call) -> Result<PathBuf> {
    Ok(vault_folder(call)?.join("sessions").join(file_name(&call.caller.author.session)))
}

fn events_in(session: &Path) -> Vec<LoggedEvent> {
    let bytes = fs::read(session.join(EVENTS_FILE)).unwrap_or_default();
    bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}
