//! Who makes a call. A relay sends this along, so that the daemon answers as the relay itself would.

use serde::{Deserialize, Serialize};

use crate::config::{Config, SecretsMode};
use crate::git::Author;

const MAX_NAME_CHARS: usize = 100;

/// What differs between the clients of one vault.
#[derive(Clone, Serialize, Deserialize)]
pub struct Caller {
    /// Its name and session.
    pub author: Author,
    /// What becomes of a key in its changes.
    pub secrets: SecretsMode,
    /// The folder that it works in, if that is known.
    pub folder: Option<String>,
}

impl Caller {
    /// The client called `client`, in the session with the id `session`.
    pub fn new(config: &Config, client: &str, session: &str) -> Self {
        Self {
            author: Author { client: client.to_owned(), session: session.to_owned() },
            secrets: config.secrets,
            folder: config.working_folder.clone(),
        }
        .tamed()
    }

    /// The person, or the script, that runs a command.
    pub fn at_command_line(config: &Config) -> Self {
        Self::new(config, "command line", &config.client_session.clone().unwrap_or_else(Self::new_session_id))
    }

    /// An id for a session whose client gave none. It cannot be taken for a commit's.
    pub fn new_session_id() -> String {
        format!("s-{:010x}", (fastrand::u64(..) ^ u64::from(std::process::id())) & 0xff_ffff_ffff)
    }

    /// The same caller under names that can stand in a trailer, a reply and a command line.
    pub fn tamed(mut self) -> Self {
        let Author { client, session } = &self.author;
        let tame = |name: &str, others: &str| -> String {
            let keep = |c: char| if c.is_alphanumeric() || others.contains(c) { c } else { '_' };
            let name = if name.trim().is_empty() { "unknown" } else { name.trim() };
            name.chars().take(MAX_NAME_CHARS).map(keep).collect()
        };
        self.author = Author { client: tame(client, " -.@/"), session: tame(session, "-.") };
        self
    }
}
