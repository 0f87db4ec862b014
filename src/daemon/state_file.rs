//! The file in which a daemon says where it listens. Only its owner can read it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ring::hmac;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::config::Config;
use crate::platform::{files, process};

/// Raise it when a relay comes to count on something that an earlier daemon would ignore.
const RELAY_REVISION: u32 = 3;

/// A running daemon, or one that was killed: the file alone proves nothing.
#[derive(Clone, Serialize, Deserialize)]
pub struct DaemonState {
    /// Its process.
    pub pid: u32,
    /// Its port on 127.0.0.1.
    pub port: u16,
    /// Its MCP endpoint.
    pub url: String,
    /// The bearer token that every request needs.
    pub token: String,
    /// Its vault.
    pub vault: PathBuf,
    birthmark: Option<String>,
    settings: String,
}

impl DaemonState {
    /// For this process, with a new token.
    pub fn new(config: &Config, vault: &Path, port: u16) -> io::Result<Self> {
        let pid = std::process::id();
        Ok(Self {
            pid,
            port,
            url: format!("http://127.0.0.1:{port}/mcp"),
            token: random_text()?,
            vault: vault.to_owned(),
            birthmark: process::birthmark(pid),
            settings: settings(config),
        })
    }

    /// Where the state of the daemon for `vault` is kept.
    pub fn path(config: &Config, vault: &Path) -> PathBuf {
        config
            .data_dir
            .join("daemon")
            .join(format!("{:016x}.json", xxh3_64(vault.as_os_str().as_encoded_bytes())))
    }

    /// The daemon for `vault`, unless it is known to be gone: its port may be a stranger's by now.
    pub fn read(config: &Config, vault: &Path) -> Option<Self> {
        let state: Self = serde_json::from_str(&files::read_settings(&Self::path(config, vault))?).ok()?;
        (state.vault == vault && state.birthmark == process::birthmark(state.pid)).then_some(state)
    }

    /// Publishes it. A temporary file starts out readable by its owner alone.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(&serde_json::to_vec_pretty(self)?)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    }

    /// What only someone who knows the token can answer to `challenge`.
    pub(super) fn proof(&self, challenge: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.token.as_bytes());
        in_hex(hmac::sign(&key, format!("{} {challenge}", self.port).as_bytes()).as_ref())
    }

    /// Whether the daemon would answer a call as a process with `config` would.
    pub fn agrees_with(&self, config: &Config) -> bool {
        self.settings == settings(config)
    }
}

fn settings(config: &Config) -> String {
    let switches = (config.read_only, config.no_verify, config.auto_defer, config.stale_days);
    let all = (env!("CARGO_PKG_VERSION"), RELAY_REVISION, &config.scopes, config.embed(), switches);
    format!("{:016x}", xxh3_64(format!("{all:?}").as_bytes()))
}

/// 256 bits that nobody can guess.
pub(super) fn random_text() -> io::Result<String> {
    let mut bytes = [0_u8; 32];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(in_hex(&bytes))
}

fn in_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
