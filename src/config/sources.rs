//! Where settings come from, and how their text becomes values.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::platform::files;

/// Settings as text, by their upper-case name without `HIVE_`.
type Table = BTreeMap<String, String>;

/// The config file overlaid with the environment.
pub struct Sources {
    merged: Table,
    from_environment: Table,
}

impl Sources {
    /// Reads both sources. The `given` variables win over the process's own.
    pub fn read(given: &[(String, String)]) -> Result<Self> {
        let own = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.to_string_lossy().into_owned()))
        });
        let mut from_environment = settings_in(own);
        from_environment.extend(settings_in(given.iter().cloned()));
        let mut merged = read_file()?;
        merged.extend(from_environment.clone());
        Ok(Self { merged, from_environment })
    }

    /// The setting's text, unless it is unset or empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.merged.get(name).map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    /// Whether the setting was set to nothing on purpose.
    pub fn is_empty(&self, name: &str) -> bool {
        self.merged.contains_key(name) && self.text(name).is_none()
    }

    /// The error for a bad value. It leaves the value out, since a URL can hold a key.
    pub fn invalid(&self, name: &str, accepts: &str) -> Error {
        let place = if self.from_environment.contains_key(name) {
            String::new()
        } else {
            format!(" (`{}` in {})", name.to_lowercase(), config_file().display())
        };
        Error::refused(format!("HIVE_{name}{place} is not valid:"), format!("it accepts {accepts}."))
    }

    /// A value that parses and that `allowed` accepts.
    pub fn parse<T: FromStr>(
        &self,
        name: &str,
        default: T,
        accepts: &str,
        allowed: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let Some(text) = self.text(name) else { return Ok(default) };
        text.parse().ok().filter(allowed).ok_or_else(|| self.invalid(name, accepts))
    }

    /// A positive time.
    pub fn seconds(&self, name: &str, default: f64) -> Result<Duration> {
        let allowed = |seconds: &f64| *seconds > 0.0 && *seconds <= 1e7;
        self.parse(name, default, "a number of seconds above 0", allowed).map(Duration::from_secs_f64)
    }

    /// A switch.
    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        match self.text(name).map(str::to_lowercase).as_deref() {
            None => Ok(default),
            Some("true" | "1" | "yes" | "on") => Ok(true),
            Some("false" | "0" | "no" | "off") => Ok(false),
            Some(_) => Err(self.invalid(name, "true or false")),
        }
    }

    /// An absolute path, with `~` expanded.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.text(name).map(expand)
    }
}

/// The settings among some environment variables.
fn settings_in(variables: impl Iterator<Item = (String, String)>) -> Table {
    let mut settings = Table::new();
    // Clients pass unset variables as empty ones; only Ollama's is switched off that way.
    for (name, value) in
        variables.filter(|(name, value)| !value.trim().is_empty() || name == "HIVE_OLLAMA_ENDPOINT")
    {
        if let Some(name) = name.strip_prefix("HIVE_") {
            settings.insert(name.to_owned(), value);
        } else if name == "VAULT_PATH" {
            settings.entry(name).or_insert(value);
        }
    }
    settings
}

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

fn read_file() -> Result<Table> {
    let path = config_file();
    let Some(text) = files::read_settings(&path) else { return Ok(Table::new()) };
    // Through JSON, whose objects keep their order: the order of scopes matters.
    let table: Map<String, Value> = toml_edit::de::from_str(&text).map_err(|error| {
        let line = error
            .span()
            .map_or(1, |span| text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1);
        let cause = error.message().replace('\n', "; ");
        Error::refused(
            format!("{} is not valid TOML at line {line}: {cause}.", path.display()),
            "Write each setting as name = \"value\".",
        )
    })?;
    let as_text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(table.into_iter().map(|(name, value)| (name.to_uppercase(), as_text(value))).collect())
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
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let is_in = |folder: PathBuf| {
        ["", ".exe", ".cmd"].iter().any(|ending| folder.join(format!("{program}{ending}")).is_file())
    };
    std::env::split_paths(&folders).any(is_in)
}

/// The variables that say where the vault and the data are.
pub const PLACE_VARIABLES: [&str; 5] =
    ["VAULT_PATH", "HIVE_VAULT_PATH", "HIVE_VAULT_SCOPES", "HIVE_DATA_DIR", "HIVE_CACHE_DIR"];

/// Those of them that this process has and the config file does not match. A client may not have them.
pub fn places_from_environment() -> Result<BTreeMap<String, String>> {
    let (saved, mut places) = (read_file()?, BTreeMap::new());
    for name in PLACE_VARIABLES {
        let Some(value) = variable(name) else { continue };
        let resolved = |text: &str| {
            if name.ends_with("SCOPES") {
                text.to_owned()
            } else {
                expand(text).to_string_lossy().into_owned()
            }
        };
        if saved.get(name.trim_start_matches("HIVE_")).is_none_or(|saved| resolved(saved) != resolved(&value))
        {
            places.insert(name.to_owned(), resolved(&value));
        }
    }
    if variable("HIVE_VAULT_PATH").is_some() {
        places.remove("VAULT_PATH");
    }
    Ok(places)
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
