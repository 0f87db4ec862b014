//! The identity and the settings of a calling client. A relay sends them along, so that the daemon answers as the relay
//! itself would.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::{Config, SecretsMode};
use crate::git::Author;

const MAX_NAME_CHARS: usize = 100;
/// The name of the client for a command.
const COMMAND_LINE: &str = "command line";

/// What differs between the clients of one vault.
#[derive(Clone, Serialize, Deserialize)]
pub struct Caller {
    /// The client's name and session.
    pub author: Author,
    /// How secrets in the client's changes are treated.
    pub secrets: SecretsMode,
    /// The client's working folder, if it is known.
    pub folder: Option<String>,
}

impl Caller {
    /// The client called `client`, in the session with the id `session`. Both names are sanitized.
    pub fn new(config: &Config, client: &str, session: &str) -> Self {
        let author = Author { client: client.to_owned(), session: session.to_owned() };
        Self { author, secrets: config.secrets, folder: config.working_folder.clone() }.sanitized()
    }

    /// The caller for a command that a person or a script runs. Its session is the configured client session, or else a
    /// new one.
    pub fn at_command_line(config: &Config) -> Self {
        let session = config.client_session.clone().unwrap_or_else(Self::new_session_id);
        Self::new(config, COMMAND_LINE, &session)
    }

    /// Whether the caller is a command, and not an MCP client.
    pub fn is_at_command_line(&self) -> bool {
        self.author.client == COMMAND_LINE
    }

    /// Resolves a relative `path` against the client's working folder, if that is known. An absolute path is unchanged.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        Path::new(self.folder.as_deref().unwrap_or_default()).join(path)
    }

    /// A random id for a session whose client gave none. Its `s-` prefix keeps it from being mistaken for a commit id.
    pub fn new_session_id() -> String {
        format!("s-{:010x}", (fastrand::u64(..) ^ u64::from(std::process::id())) & 0xff_ffff_ffff)
    }

    /// Sanitizes the client's name and the session's id, so that they are safe in a trailer, a reply and a command
    /// line.
    pub fn sanitized(mut self) -> Self {
        self.author.client = sanitize_name(&self.author.client, " -.@/");
        self.author.session = sanitize_name(&self.author.session, "-.");
        self
    }
}

/// Trims and shortens `name`, and replaces with `_` each character that is neither alphanumeric nor in
/// `allowed_punctuation`. A blank name becomes "unknown".
fn sanitize_name(name: &str, allowed_punctuation: &str) -> String {
    let name = if name.trim().is_empty() { "unknown" } else { name.trim() };
    let sanitize = |c: char| if c.is_alphanumeric() || allowed_punctuation.contains(c) { c } else { '_' };
    name.chars().take(MAX_NAME_CHARS).map(sanitize).collect()
}
