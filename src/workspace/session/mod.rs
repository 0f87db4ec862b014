//! The state that the server keeps for one client's session.
//!
//! Replies record which lines of each note they showed, and a `replace` is checked against that record. Start with
//! `reads.rs`, which does both. `per_note.rs` stores the records: in memory, or in files when a relay and the daemon
//! serve the same client.

mod per_note;
mod reads;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

pub(super) use self::per_note::hashed_file_name;
pub(super) use self::reads::HookRead;
use self::reads::Reads;
use crate::config::Config;
use crate::platform::files;

/// How long a shared session is kept after its last use.
const RETENTION: Duration = Duration::from_secs(30 * 86_400);

/// One client's session. The default lives in this process's memory.
#[derive(Default)]
pub struct Session {
    /// What the client has read of each note.
    pub reads: Reads,
    /// The folder that stores the session when more than one process serves the client.
    folder: Option<PathBuf>,
}

impl Session {
    /// The session of the client called `client`, shared between its relay and the daemon.
    pub fn shared(config: &Config, client: &str) -> Self {
        let folder = sessions_folder(config).join(hashed_file_name(client));
        Self { reads: Reads::in_folder(folder.clone()), folder: Some(folder) }
    }

    /// Removes the shared session of a client that has left.
    pub fn forget(config: &Config, client: &str) {
        let _ = fs::remove_dir_all(sessions_folder(config).join(hashed_file_name(client)));
    }

    /// Records that the relay has stopped waiting for the call that is identified by its expiry time `expires`.
    /// Otherwise a stalled daemon could run the call later, and record a read that the client never saw.
    pub fn abandon_call(&self, expires: i64) {
        if let Some(folder) = &self.folder
            && files::create_private_folder(folder).is_ok()
        {
            let _ = fs::File::create(folder.join(expires.to_string()));
        }
    }

    /// Whether the relay has abandoned the call whose expiry time is `expires`.
    pub fn is_call_abandoned(&self, expires: i64) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.join(expires.to_string()).exists())
    }

    /// Removes the shared sessions that have not been used for a month.
    pub(super) fn prune(config: &Config) {
        for folder in files::children(&sessions_folder(config)) {
            if files::age(&folder) > RETENTION {
                let _ = fs::remove_dir_all(folder);
            }
        }
    }
}

fn sessions_folder(config: &Config) -> PathBuf {
    config.data_dir.join("daemon/clients")
}
