//! Reads the parts of the environment that are not our settings: the home folder, the `PATH`, other programs' folders.

use std::path::{Path, PathBuf};

use crate::platform::files;

/// `text` as an absolute path, with `~` expanded.
pub fn expand_path(text: &str) -> PathBuf {
    let path = match text.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
            home().join(rest.trim_start_matches(['/', '\\']))
        }
        _ => PathBuf::from(text),
    };
    std::path::absolute(&path).unwrap_or(path)
}

/// The canonical `path` as text, with `~/` in place of the home folder.
pub fn with_tilde(path: &Path) -> String {
    match path.strip_prefix(files::canonical_or_given(&home())) {
        Ok(relative) => format!("~/{}", files::with_slashes(relative)),
        Err(_) => path.display().to_string(),
    }
}

/// The base URL of the Hugging Face hub, or of the mirror that `HF_ENDPOINT` names.
#[cfg(feature = "local-embeddings")]
pub fn hub_endpoint() -> String {
    variable("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').to_owned()
}

/// The folder in which Hugging Face clients cache their models.
#[cfg(feature = "local-embeddings")]
pub fn hub_cache() -> PathBuf {
    variable("HF_HUB_CACHE").map_or_else(|| hub_home().join("hub"), |folder| expand_path(&folder))
}

/// The user's Hugging Face token, from `HF_TOKEN` or else the token file. `None` if it is missing or blank.
#[cfg(feature = "local-embeddings")]
pub fn hub_token() -> Option<String> {
    let token = variable("HF_TOKEN").or_else(|| files::read_settings(&hub_home().join("token")))?;
    if token.trim().is_empty() { None } else { Some(token.trim().to_owned()) }
}

/// The folder that holds the Hugging Face token file and, by default, the model cache.
#[cfg(feature = "local-embeddings")]
fn hub_home() -> PathBuf {
    variable("HF_HOME").map_or_else(|| home().join(".cache/huggingface"), PathBuf::from)
}

/// The user's Windows account name, as `DOMAIN\user`.
pub fn windows_account() -> String {
    ["USERDOMAIN", "USERNAME"].into_iter().filter_map(variable).collect::<Vec<_>>().join("\\")
}

/// The trimmed value of an environment variable, or `None` if it is unset or blank.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    let value = value.trim();
    if value.is_empty() { None } else { Some(value.to_owned()) }
}

/// The absolute path in another program's environment variable `name`, or `None` if that is unset or blank.
pub fn folder_from_variable(name: &str) -> Option<PathBuf> {
    variable(name).map(|folder| expand_path(&folder))
}

/// Whether a shell would find `program`.
pub fn is_on_path(program: &str) -> bool {
    which::which(program).is_ok()
}

/// The user's home folder, or the temporary folder if there is none.
pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(std::env::temp_dir)
}

/// The `hive` folder under the XDG base folder that `base_variable` names, or else under `~/<default_base>`.
/// Every operating system uses these paths, as the Python package does.
pub fn xdg_folder(base_variable: &str, default_base: &str) -> PathBuf {
    let base = variable(base_variable).map(PathBuf::from).filter(|base| base.is_absolute());
    base.unwrap_or_else(|| home().join(default_base)).join("hive")
}

/// The path of the config file, which need not exist.
pub fn config_file() -> PathBuf {
    xdg_folder("XDG_CONFIG_HOME", ".config").join("config.toml")
}
