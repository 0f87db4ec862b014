//! The file in which a daemon publishes its port and token. Only the file's owner can read it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ring::hmac;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::config::Config;
use crate::platform::{files, process};

/// Raise this when the relay starts to rely on something that an earlier daemon would ignore.
const RELAY_REVISION: u32 = 3;

/// The contents of a state file. A killed daemon leaves its file behind, so this does not prove that one is running.
#[derive(Clone, Serialize, Deserialize)]
pub struct DaemonState {
    /// The daemon's process id.
    pub pid: u32,
    /// The daemon's port on 127.0.0.1.
    pub port: u16,
    /// The URL of the daemon's MCP endpoint.
    pub url: String,
    /// The bearer token that every request needs.
    pub token: String,
    /// The root of the vault that the daemon serves.
    pub vault: PathBuf,
    /// Tells the daemon from a later process that reuses its id.
    #[serde(rename = "birthmark")]
    process_identity: Option<String>,
    /// A hash of the version and the settings that a relay must share with the daemon.
    settings: String,
}

impl DaemonState {
    /// The state of a daemon in this process, with a new random token.
    pub fn new(config: &Config, vault: &Path, port: u16) -> io::Result<Self> {
        let pid = std::process::id();
        Ok(Self {
            pid,
            port,
            url: format!("http://127.0.0.1:{port}/mcp"),
            token: random_token()?,
            vault: vault.to_owned(),
            process_identity: process::process_identity(pid),
            settings: settings_hash(config),
        })
    }

    /// The path of the state file of the daemon for `vault`.
    pub fn path(config: &Config, vault: &Path) -> PathBuf {
        let vault_hash = xxh3_64(vault.as_os_str().as_encoded_bytes());
        config.data_dir.join("daemon").join(format!("{vault_hash:016x}.json"))
    }

    /// Reads the state file of the daemon for `vault`. `None` if there is no valid file, or if the daemon's process is
    /// known to be gone, since another program may have its port by then.
    pub fn read(config: &Config, vault: &Path) -> Option<Self> {
        let json = files::read_settings(&Self::path(config, vault))?;
        let state: Self = serde_json::from_str(&json).ok()?;
        if state.vault != vault || state.process_identity != process::process_identity(state.pid) {
            return None;
        }
        Some(state)
    }

    /// Writes the state to `path` atomically. The token stays private, because the temporary file is created readable
    /// by its owner only, and keeps that mode when it is renamed.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(&serde_json::to_vec_pretty(self)?)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    }

    /// The HMAC of the port and `challenge`, keyed by the token, in hex. It proves knowledge of the token without
    /// revealing it.
    pub(super) fn proof(&self, challenge: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.token.as_bytes());
        let message = format!("{} {challenge}", self.port);
        to_hex(hmac::sign(&key, message.as_bytes()).as_ref())
    }

    /// Whether the daemon would answer a call as a process with `config` would.
    pub fn has_same_settings(&self, config: &Config) -> bool {
        self.settings == settings_hash(config)
    }
}

/// A hash of the version and the settings that must be equal for a relay to forward its calls to a daemon.
fn settings_hash(config: &Config) -> String {
    let switches = (config.read_only, config.no_verify, config.auto_defer, config.stale_days);
    let hashed =
        (env!("CARGO_PKG_VERSION"), RELAY_REVISION, &config.scopes, config.embedding_endpoint(), switches);
    format!("{:016x}", xxh3_64(format!("{hashed:?}").as_bytes()))
}

/// 256 cryptographically random bits, in hex.
pub(super) fn random_token() -> io::Result<String> {
    let mut bytes = [0_u8; 32];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(to_hex(&bytes))
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
