//! What the process's environment says apart from our settings: the home folder, the `PATH`, other programs' folders.

use std::path::PathBuf;

#[cfg(feature = "local-embeddings")]
use crate::platform::files;

/// `text` as an absolute path, with `~` expanded.
pub fn expand(text: &str) -> PathBuf {
    let path = match text.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
            home().join(rest.trim_start_matches(['/', '\\']))
        }
        _ => PathBuf::from(text),
    };
    std::path::absolute(&path).unwrap_or(path)
}

/// The Hugging Face hub, or the mirror that its clients are pointed at.
#[cfg(feature = "local-embeddings")]
pub fn hub_endpoint() -> String {
    variable("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').to_owned()
}

/// The folder in which the hub's clients keep their models.
#[cfg(feature = "local-embeddings")]
pub fn hub_cache() -> PathBuf {
    variable("HF_HUB_CACHE").map_or_else(|| hub_home().join("hub"), |folder| expand(&folder))
}

/// The user's token for the hub, if there is one.
#[cfg(feature = "local-embeddings")]
pub fn hub_token() -> Option<String> {
    let token = variable("HF_TOKEN").or_else(|| files::read_settings(&hub_home().join("token")))?;
    if token.trim().is_empty() { None } else { Some(token.trim().to_owned()) }
}

#[cfg(feature = "local-embeddings")]
fn hub_home() -> PathBuf {
    variable("HF_HOME").map_or_else(|| home().join(".cache/huggingface"), PathBuf::from)
}

/// The user's account as Windows names it.
pub fn account() -> String {
    ["USERDOMAIN", "USERNAME"].into_iter().filter_map(variable).collect::<Vec<_>>().join("\\")
}

/// An environment variable, unless it is unset or empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The folder that another program's environment variable names.
pub fn folder_in(name: &str) -> Option<PathBuf> {
    variable(name).map(|folder| expand(&folder))
}

/// Whether a shell would find `program`.
pub fn is_on_path(program: &str) -> bool {
    which::which(program).is_ok()
}

/// The user's home folder.
pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(std::env::temp_dir)
}

/// Our folder under an XDG base folder. Every system gets the same places, as with the Python package.
pub fn xdg(name: &str, under_home: &str) -> PathBuf {
    let base = variable(name).map(PathBuf::from).filter(|base| base.is_absolute());
    base.unwrap_or_else(|| home().join(under_home)).join("hive")
}

/// Where the config file is, or would be.
pub fn config_file() -> PathBuf {
    xdg("XDG_CONFIG_HOME", ".config").join("config.toml")
}
