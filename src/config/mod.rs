//! Settings: defaults, then the config file, then the environment. Only this module reads the environment.

mod save;
mod sources;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tracing::level_filters::LevelFilter;

pub use self::save::save_vault_path;
use self::sources::Sources;
pub use self::sources::{
    PLACE_VARIABLES, account, config_file, expand, folder_in, home, is_on_path, places_from_environment,
};
#[cfg(feature = "local-embeddings")]
pub use self::sources::{hub_cache, hub_endpoint, hub_token};
use crate::error::{Error, Result};
use crate::platform::watch;

/// A named top folder of the vault that holds projects.
#[derive(Clone, Debug)]
pub struct Scope {
    /// What callers write before the colon in `scope:slug`.
    pub name: String,
    /// Its folder, from the vault's root.
    pub folder: String,
}

/// An API key, which cannot be printed by accident.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// The key itself, for a request's header.
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[key]")
    }
}

/// What becomes of a key in the text that a change adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretsMode {
    /// It is replaced by a mark.
    Mask,
    /// The change is refused.
    Refuse,
    /// It is stored, and the reply says so.
    Warn,
    /// It is not looked for.
    Allow,
}

/// Where a model is served.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// The base URL without a final slash; `None` turns the provider off.
    pub url: Option<String>,
    /// The model's name; may be empty.
    pub model: String,
    /// The bearer key, if it needs one.
    pub key: Option<Secret>,
}

/// The providers that `delegate_task` can use.
#[derive(Clone, Debug)]
pub struct WorkerSettings {
    /// Any OpenAI-compatible server.
    pub custom: Endpoint,
    /// A local Ollama.
    pub ollama: Endpoint,
    /// Whether the user set its endpoint, which is otherwise only assumed.
    pub ollama_is_chosen: bool,
    /// OpenRouter, with its free model.
    pub openrouter: Endpoint,
    /// Whether the OpenRouter key was given to us, not merely inherited.
    pub openrouter_consent: bool,
    /// OpenRouter's paid model.
    pub paid_model: String,
    /// The most that may be spent in a month, in USD.
    pub budget: f64,
    /// The custom worker's model for answering questions.
    pub synth_model: Option<String>,
    /// The limit on one HTTP request.
    pub http_timeout: Duration,
}

/// Where the trackers live and how they learn.
#[derive(Clone, Debug)]
pub struct Tracking {
    /// Relevance scores.
    pub relevance_db: PathBuf,
    /// Lesson reinforcement.
    pub lesson_db: PathBuf,
    /// Calls and reply sizes.
    pub usage_db: PathBuf,
    /// The worker ledger.
    pub worker_db: PathBuf,
    /// The weight of one access.
    pub alpha: f64,
    /// What a briefing multiplies scores by.
    pub decay: f64,
    /// The time between passive checkpoints.
    pub checkpoint_interval: Duration,
}

/// What `hook` does.
#[derive(Clone, Copy, Debug)]
pub struct HookSettings {
    /// Give the briefing when a session starts.
    pub briefing: bool,
    /// Give the lessons and decisions that bear on a prompt.
    pub prompt: bool,
    /// Give the lessons that cite a file.
    pub file: bool,
    /// Give the lesson that has a command's error.
    pub failure: bool,
    /// Keep the last words of a session, and give them to the next.
    pub last_words: bool,
}

/// Every setting, checked.
#[derive(Clone, Debug)]
pub struct Config {
    /// The vault's folder, which need not exist.
    pub vault: PathBuf,
    /// The scopes, in lookup order.
    pub scopes: Vec<Scope>,
    /// Refuse every change.
    pub read_only: bool,
    /// What becomes of a key in a change.
    pub secrets: SecretsMode,
    /// How changes by other programs are noticed.
    pub watch: watch::Method,
    /// The deadline of one call.
    pub tool_timeout: Duration,
    /// The longest wait for one lock.
    pub lock_timeout: Duration,
    /// Automatic commits skip pre-commit hooks.
    pub no_verify: bool,
    /// Leave commits to a healthy obsidian-git.
    pub auto_defer: bool,
    /// The age at which an open note is stale.
    pub stale_days: u32,
    /// Holds trackers, logs and displaced text.
    pub data_dir: PathBuf,
    /// Holds what can be rebuilt.
    pub cache_dir: PathBuf,
    /// The log's path, before the process id is added to its name.
    pub log_path: PathBuf,
    /// The least severe level that is logged.
    pub log_level: LevelFilter,
    /// Hook settings.
    pub hooks: HookSettings,
    /// Tracker settings.
    pub tracking: Tracking,
    /// Worker settings.
    pub workers: WorkerSettings,
    /// The embedding model: remote with a URL, else local.
    pub embed: Endpoint,
    /// The time between background syncs, if any.
    pub sync_interval: Option<Duration>,
    /// The daemon's port; 0 takes a free one.
    pub daemon_port: u16,
    /// The name of the folder that the client is working in.
    pub client_folder: Option<String>,
    /// The folder that the client is working in, else the one that this process started in.
    pub working_folder: Option<String>,
    /// The id that the client gave its session.
    pub client_session: Option<String>,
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

    /// Reads and checks the settings. The error is one line that names the setting.
    pub fn load() -> Result<Self> {
        Self::load_with(&[])
    }

    /// The same, as if the environment also had these `variables`.
    pub fn load_with(variables: &[(String, String)]) -> Result<Self> {
        let from = Sources::read(variables)?;
        let data_dir = from.path("DATA_DIR").unwrap_or_else(|| sources::xdg("XDG_DATA_HOME", ".local/share"));
        let in_data = |name, file| from.path(name).unwrap_or_else(|| data_dir.join(file));
        let fraction = |name, default| {
            from.parse(name, default, "a number from 0 to 1", |value: &f64| (0.0..=1.0).contains(value))
        };
        let sync_interval = from.parse("SYNC_INTERVAL_S", 0.0, "seconds, or 0 for off", |value: &f64| {
            (0.0..=1e7).contains(value)
        })?;
        Ok(Self {
            vault: from.path("VAULT_PATH").unwrap_or_else(|| home().join("Projects/knowledge")),
            scopes: scopes(&from)?,
            read_only: from.flag("READ_ONLY", false)?,
            secrets: secrets_mode(&from)?,
            watch: watch_method(&from)?,
            tool_timeout: from.seconds("TOOL_TIMEOUT", 60.0)?,
            lock_timeout: from.seconds("LOCK_TIMEOUT_S", 30.0)?,
            no_verify: from.flag("GIT_COMMIT_NO_VERIFY", true)?,
            auto_defer: from.flag("AUTO_DEFER_TO_EXTERNAL_COMMITTER", false)?,
            stale_days: from.parse("STALE_THRESHOLD_DAYS", 180, "whole days, from 1 to 100000", |days| {
                (1..=100_000).contains(days)
            })?,
            cache_dir: from.path("CACHE_DIR").unwrap_or_else(|| sources::xdg("XDG_CACHE_HOME", ".cache")),
            log_path: in_data("LOG_PATH", "hive.log"),
            log_level: log_level(&from)?,
            hooks: HookSettings {
                briefing: from.flag("HOOK_BRIEFING", true)?,
                prompt: from.flag("HOOK_PROMPT", true)?,
                file: from.flag("HOOK_FILE", true)?,
                failure: from.flag("HOOK_FAILURE", true)?,
                last_words: from.flag("HOOK_LAST_WORDS", true)?,
            },
            tracking: Tracking {
                relevance_db: in_data("RELEVANCE_DB_PATH", "relevance.db"),
                lesson_db: in_data("LESSON_DB_PATH", "lesson_reinforcement.db"),
                usage_db: data_dir.join("usage.db"),
                worker_db: in_data("DB_PATH", "worker.db"),
                alpha: fraction("RELEVANCE_ALPHA", 0.3)?,
                decay: fraction("RELEVANCE_DECAY", 0.9)?,
                checkpoint_interval: from.seconds("WAL_CHECKPOINT_INTERVAL_S", 30.0)?,
            },
            workers: workers(&from)?,
            embed: endpoint(&from, "EMBED", "EMBED_BASE_URL", None, "")?,
            sync_interval: (sync_interval > 0.0).then(|| Duration::from_secs_f64(sync_interval)),
            daemon_port: from.parse("DAEMON_PORT", 0, "a port from 0 to 65535", |_| true)?,
            client_folder: sources::variable("CLAUDE_PROJECT_DIR")
                .and_then(|folder| Some(Path::new(&folder).file_name()?.to_str()?.to_owned())),
            working_folder: sources::variable("CLAUDE_PROJECT_DIR")
                .or_else(|| std::env::current_dir().ok()?.into_os_string().into_string().ok()),
            client_session: sources::variable("CLAUDE_CODE_SESSION_ID"),
            data_dir,
        })
    }
}

fn secrets_mode(from: &Sources) -> Result<SecretsMode> {
    match from.text("SECRETS").map(str::to_lowercase).as_deref() {
        Some("mask") => Ok(SecretsMode::Mask),
        Some("refuse") => Ok(SecretsMode::Refuse),
        Some("warn") | None => Ok(SecretsMode::Warn),
        Some("allow") => Ok(SecretsMode::Allow),
        Some(_) => Err(from.invalid("SECRETS", "mask, refuse, warn or allow")),
    }
}

fn watch_method(from: &Sources) -> Result<watch::Method> {
    let chosen = match from.text("WATCH_METHOD").map(str::to_lowercase).as_deref() {
        Some("auto") | None => watch::Method::BEST,
        Some("events") => watch::Method::Events,
        Some("sweep") => watch::Method::Listing,
        Some(_) => return Err(from.invalid("WATCH_METHOD", "auto, events or sweep")),
    };
    // Events need a cookie, and nothing is written to a vault that is read-only.
    let needs_writing = chosen == watch::Method::Events;
    Ok(if needs_writing && from.flag("READ_ONLY", false)? { watch::Method::Listing } else { chosen })
}

fn log_level(from: &Sources) -> Result<LevelFilter> {
    // Python's names for the levels are in people's configs.
    match from.text("LOG_LEVEL").map(str::to_lowercase).as_deref() {
        Some("warning") => Ok(LevelFilter::WARN),
        Some("critical") => Ok(LevelFilter::ERROR),
        _ => from.parse("LOG_LEVEL", LevelFilter::INFO, "off, error, warn, info, debug or trace", |_| true),
    }
}

fn workers(from: &Sources) -> Result<WorkerSettings> {
    let mut openrouter = endpoint(
        from,
        "OPENROUTER",
        "OPENROUTER_BASE_URL",
        Some("https://openrouter.ai/api/v1"),
        "openrouter/free",
    )?;
    let openrouter_consent = openrouter.key.is_some();
    openrouter.key = openrouter.key.or_else(|| sources::variable("OPENROUTER_API_KEY").map(Secret));
    let ollama_default = (!from.is_empty("OLLAMA_ENDPOINT")).then_some("http://localhost:11434");
    Ok(WorkerSettings {
        custom: endpoint(from, "WORKER", "WORKER_BASE_URL", None, "")?,
        ollama: endpoint(from, "OLLAMA", "OLLAMA_ENDPOINT", ollama_default, "qwen2.5-coder:7b")?,
        ollama_is_chosen: from.text("OLLAMA_ENDPOINT").is_some(),
        openrouter,
        openrouter_consent,
        paid_model: from.text("OPENROUTER_PAID_MODEL").unwrap_or("qwen/qwen3-coder").to_owned(),
        budget: from.parse("OPENROUTER_BUDGET", 1.0, "USD a month, 0 or more", |usd: &f64| {
            usd.is_finite() && *usd >= 0.0
        })?,
        synth_model: from.text("SYNTH_MODEL").map(str::to_owned),
        http_timeout: from.seconds("HTTP_TIMEOUT", 60.0)?,
    })
}

fn endpoint(
    from: &Sources,
    prefix: &str,
    url_name: &str,
    default_url: Option<&str>,
    default_model: &str,
) -> Result<Endpoint> {
    let url = from.text(url_name).or(default_url);
    let is_web = |url: &str| url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    if url.is_some_and(|url| !is_web(url)) {
        return Err(from.invalid(url_name, "a URL that starts with http:// or https://"));
    }
    Ok(Endpoint {
        url: url.map(|url| url.trim_end_matches('/').to_owned()),
        model: from.text(&format!("{prefix}_MODEL")).unwrap_or(default_model).to_owned(),
        key: from.text(&format!("{prefix}_API_KEY")).map(|key| Secret(key.to_owned())),
    })
}

fn scopes(from: &Sources) -> Result<Vec<Scope>> {
    const DEFAULT: &str =
        r#"{"projects":"10_projects","meta":"00_meta","work":"50_work","agents":"80_agents"}"#;
    let invalid = || {
        let example = r#"{"projects":"10_projects"}"#;
        from.invalid(
            "VAULT_SCOPES",
            &format!("a JSON object of names and distinct folders inside the vault, like {example}"),
        )
    };
    let table: serde_json::Map<_, _> =
        serde_json::from_str(from.text("VAULT_SCOPES").unwrap_or(DEFAULT)).map_err(|_| invalid())?;
    let mut scopes = Vec::<Scope>::new();
    for (name, folder) in table {
        let folder = folder.as_str().ok_or_else(invalid)?.replace('\\', "/");
        let folder = folder.trim_start_matches("./").trim_end_matches('/');
        let inside =
            folder.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && !part.contains(':'));
        let taken = scopes.iter().any(|scope| scope.folder.eq_ignore_ascii_case(folder));
        if !inside || taken || name.is_empty() || name.contains([':', '/']) {
            return Err(invalid());
        }
        scopes.push(Scope { name, folder: folder.to_owned() });
    }
    Ok(scopes)
}
