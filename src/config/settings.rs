//! Every setting, with its type and its default.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tracing::level_filters::LevelFilter;

use super::environment::{home, xdg_folder};
use super::values::{self, ApiKey, BaseUrl, Scope, SecretsMode, WatchMethod};
use crate::error::{Error, Result};
use crate::platform::watch;

/// Every setting. A field's serde name is its key in the config file, and its environment variable is `HIVE_` followed
/// by that key in upper case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The vault's folder, which need not exist.
    #[serde(rename = "vault_path", with = "values::path")]
    pub vault: PathBuf,
    /// The scopes, in lookup order.
    #[serde(rename = "vault_scopes", with = "values::scopes")]
    pub scopes: Vec<Scope>,
    /// Refuse every change.
    pub read_only: bool,
    /// How to handle a secret in the text that a change adds.
    #[serde(deserialize_with = "values::secrets_mode")]
    pub secrets: SecretsMode,
    #[serde(deserialize_with = "values::watch_method")]
    watch_method: WatchMethod,
    /// The age in days at which an open note is stale.
    #[serde(rename = "stale_threshold_days", deserialize_with = "values::days")]
    pub stale_days: u32,

    /// Give the briefing when a session starts.
    pub hook_briefing: bool,
    /// Give the lessons and decisions that are relevant to a prompt.
    pub hook_prompt: bool,
    /// Name the lessons and decisions that are only likely to bear on a short prompt.
    pub hook_titles: bool,
    /// Tell the model when a prompt may state a rule.
    pub hook_notice: bool,
    /// Give the lessons that cite a file.
    pub hook_file: bool,
    /// Give the lesson that mentions a failed command's error.
    pub hook_failure: bool,
    /// Deny a command or an edit that a rule stops.
    pub hook_guard: bool,
    /// Keep the last words of a session, and give them to the next.
    pub hook_last_words: bool,
    /// Read the lessons and decisions in the code's checkout, and Claude Code's auto memory.
    pub repository_memory: bool,
    /// Read the clients' transcripts for instructions and for the cures of failed commands.
    pub learn_from_sessions: bool,

    /// The deadline of one call.
    #[serde(with = "values::seconds")]
    pub tool_timeout: Duration,
    /// The longest wait for one lock.
    #[serde(rename = "lock_timeout_s", with = "values::seconds")]
    pub lock_timeout: Duration,
    #[serde(with = "values::seconds")]
    pub(super) http_timeout: Duration,
    /// Our commits skip the pre-commit and commit-msg hooks.
    #[serde(rename = "git_commit_no_verify")]
    pub no_verify: bool,
    /// Leave commits to a healthy obsidian-git.
    #[serde(rename = "auto_defer_to_external_committer")]
    pub auto_defer: bool,
    /// The time between background syncs, if any.
    #[serde(rename = "sync_interval_s", with = "values::seconds_or_off")]
    pub sync_interval: Option<Duration>,
    /// The daemon's port; 0 takes a free one.
    #[serde(deserialize_with = "values::port")]
    pub daemon_port: u16,

    /// The folder for trackers, logs and displaced text.
    #[serde(with = "values::path")]
    pub data_dir: PathBuf,
    /// The folder for data that can be rebuilt.
    #[serde(with = "values::path")]
    pub cache_dir: PathBuf,
    /// The ledger of what workers have cost.
    #[serde(with = "values::path")]
    pub db_path: PathBuf,
    /// The database of relevance scores.
    #[serde(with = "values::path")]
    pub relevance_db_path: PathBuf,
    /// The database of lesson reinforcement.
    #[serde(with = "values::path")]
    pub lesson_db_path: PathBuf,
    /// The log's path, before the process id is added to its name.
    #[serde(with = "values::path")]
    pub log_path: PathBuf,
    /// The least severe level that is logged.
    #[serde(with = "values::log_level")]
    pub log_level: LevelFilter,
    /// The time between passive SQLite checkpoints.
    #[serde(rename = "wal_checkpoint_interval_s", with = "values::seconds")]
    pub checkpoint_interval: Duration,
    /// The weight of one access to a note.
    #[serde(deserialize_with = "values::fraction")]
    pub relevance_alpha: f64,
    /// The factor by which a briefing multiplies relevance scores.
    #[serde(deserialize_with = "values::fraction")]
    pub relevance_decay: f64,

    // `models.rs` groups these by provider.
    pub(super) worker_base_url: Option<BaseUrl>,
    pub(super) worker_model: String,
    pub(super) worker_api_key: Option<ApiKey>,
    pub(super) synth_model: Option<String>,
    pub(super) ollama_endpoint: Option<BaseUrl>,
    pub(super) ollama_model: String,
    pub(super) ollama_api_key: Option<ApiKey>,
    pub(super) openrouter_api_key: Option<ApiKey>,
    pub(super) openrouter_base_url: BaseUrl,
    pub(super) openrouter_model: String,
    pub(super) openrouter_paid_model: String,
    #[serde(deserialize_with = "values::dollars")]
    pub(super) openrouter_budget: f64,
    pub(super) embed_model: String,
    pub(super) embed_base_url: Option<BaseUrl>,
    pub(super) embed_api_key: Option<ApiKey>,

    /// Whether the user set Ollama's endpoint, as opposed to leaving the default.
    #[serde(skip)]
    pub ollama_is_chosen: bool,
    /// The folder that the client is working in, else the one that this process started in.
    #[serde(skip)]
    pub working_folder: Option<String>,
    /// The folder in which the client's session began, if the client provides it.
    #[serde(skip)]
    pub session_folder: Option<String>,
    /// The id that the client gave its session.
    #[serde(skip)]
    pub client_session: Option<String>,
    /// The id of the client's own process, which Claude Code gives its hooks.
    #[serde(skip)]
    pub client_process: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        let scopes =
            [("projects", "10_projects"), ("meta", "00_meta"), ("work", "50_work"), ("agents", "80_agents")];
        Self {
            vault: home().join("Projects/knowledge"),
            scopes: scopes.map(|(name, folder)| Scope { name: name.into(), folder: folder.into() }).into(),
            read_only: false,
            secrets: SecretsMode::Mask,
            watch_method: WatchMethod::Auto,
            stale_days: 180,

            hook_briefing: true,
            hook_prompt: true,
            hook_titles: true,
            hook_notice: true,
            hook_file: true,
            hook_failure: true,
            hook_guard: true,
            hook_last_words: true,
            repository_memory: true,
            learn_from_sessions: true,

            tool_timeout: Duration::from_secs(60),
            lock_timeout: Duration::from_secs(30),
            http_timeout: Duration::from_secs(60),
            no_verify: false,
            auto_defer: false,
            sync_interval: None,
            daemon_port: 0,

            data_dir: xdg_folder("XDG_DATA_HOME", ".local/share"),
            cache_dir: xdg_folder("XDG_CACHE_HOME", ".cache"),
            db_path: "worker.db".into(),
            relevance_db_path: "relevance.db".into(),
            lesson_db_path: "lesson_reinforcement.db".into(),
            log_path: "hive.log".into(),
            log_level: LevelFilter::INFO,
            checkpoint_interval: Duration::from_secs(30),
            relevance_alpha: 0.3,
            relevance_decay: 0.9,

            worker_base_url: None,
            worker_model: String::new(),
            worker_api_key: None,
            synth_model: None,
            ollama_endpoint: Some(BaseUrl("http://localhost:11434".into())),
            ollama_model: "qwen2.5-coder:7b".into(),
            ollama_api_key: None,
            openrouter_api_key: None,
            openrouter_base_url: BaseUrl("https://openrouter.ai/api/v1".into()),
            openrouter_model: "openrouter/free".into(),
            openrouter_paid_model: "qwen/qwen3-coder".into(),
            openrouter_budget: 1.0,
            embed_model: String::new(),
            embed_base_url: None,
            embed_api_key: None,

            ollama_is_chosen: false,
            working_folder: None,
            session_folder: None,
            client_session: None,
            client_process: None,
        }
    }
}

impl Config {
    /// Refuses a change when the vault is read-only.
    pub fn check_writable(&self) -> Result<()> {
        if self.read_only {
            return Err(Error::refused(
                "The vault is read-only (HIVE_READ_ONLY).",
                "Nothing changed; only the user can unset that.",
            ));
        }
        Ok(())
    }

    /// The method that detects changes by other programs. A read-only vault is listed in place of using events.
    pub fn watch(&self) -> watch::Method {
        let chosen = match self.watch_method {
            WatchMethod::Auto => watch::Method::BEST,
            WatchMethod::Events => watch::Method::Events,
            WatchMethod::Sweep => watch::Method::Listing,
        };
        // Watching by events writes a cookie file, and nothing may be written to a read-only vault.
        if chosen == watch::Method::Events && self.read_only { watch::Method::Listing } else { chosen }
    }

    /// Resolves the default database and log file names against the data folder. A path that the user set is already
    /// absolute, so `join` leaves it unchanged.
    pub(super) fn place_files_in_data_dir(&mut self) {
        for file in
            [&mut self.db_path, &mut self.relevance_db_path, &mut self.lesson_db_path, &mut self.log_path]
        {
            *file = self.data_dir.join(&file);
        }
    }
}
