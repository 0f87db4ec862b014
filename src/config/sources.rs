//! Loads the settings: the environment wins over the config file, which wins over the defaults.

use std::collections::BTreeMap;
use std::path::Path;
use std::path::PathBuf;

use figment::value::{Dict, Empty, Map};
use figment::{Figment, Metadata, Profile, Provider};
use serde::Serialize;
use serde_json::Value;

use super::environment::{config_file, expand_path, variable};
use super::settings::Config;
use crate::error::{Error, IoContext, Result};
use crate::platform::files;
use crate::text::{lines, nearest};

const PREFIX: &str = "HIVE_";
/// The only setting that an empty value turns off. For every other setting an empty value counts as unset, because
/// clients pass unset variables as empty ones.
const OLLAMA_ENDPOINT: &str = "ollama_endpoint";
const SCOPES: &str = "vault_scopes";

/// The variables that say where the vault and the data are.
pub const LOCATION_VARIABLES: [&str; 5] =
    ["VAULT_PATH", "HIVE_VAULT_PATH", "HIVE_VAULT_SCOPES", "HIVE_DATA_DIR", "HIVE_CACHE_DIR"];

/// Where a setting's value comes from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SettingSource {
    /// An environment variable.
    Environment,
    /// The config file.
    File,
    /// The built-in default.
    Default,
}

impl SettingSource {
    /// The source's name in the output of `hive-vault config`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Environment => "environment",
            Self::File => "file",
            Self::Default => "default",
        }
    }
}

/// One setting with its effective value, for `hive-vault config`.
#[derive(Serialize)]
pub struct ListedSetting {
    /// The setting's key in the config file.
    pub name: String,
    /// The name of the setting's environment variable.
    pub variable: String,
    /// The effective value, with any API key redacted.
    pub value: Value,
    /// Where the value comes from.
    pub source: SettingSource,
}

/// A variable that starts with `HIVE_` but is not a setting. This is not an error: other programs use the prefix too.
pub struct UnknownVariable {
    /// The variable's name.
    pub name: String,
    /// The known variable with the most similar name, if any is similar.
    pub nearest: Option<String>,
}

impl Config {
    /// Reads and checks the settings. The error is one line that names the setting.
    pub fn load() -> Result<Self> {
        Self::load_with(&[])
    }

    /// Reads and checks the settings, with `variables` overriding the process's environment.
    pub fn load_with(variables: &[(String, String)]) -> Result<Self> {
        extract_config(&merge_sources(variables)?)
    }
}

/// Every setting, in the order of [`Config`].
pub fn list_settings() -> Result<Vec<ListedSetting>> {
    let figment = merge_sources(&[])?;
    let mut listed = Vec::new();
    for (name, value) in settings_by_key(&extract_config(&figment)?) {
        listed.push(ListedSetting {
            variable: variable_name(&name),
            source: source_of(&figment, &name),
            name,
            value,
        });
    }
    Ok(listed)
}

/// The variables among `names` that start with `HIVE_` but are not settings.
pub fn unknown_variables(names: impl Iterator<Item = String>) -> Vec<UnknownVariable> {
    let keys = known_keys();
    let mut unknown = Vec::new();
    for name in names {
        if let Some(key) = name.strip_prefix(PREFIX)
            && !keys.iter().any(|known| variable_name(known) == name)
        {
            unknown.push(UnknownVariable { nearest: nearest_key(key, &keys).map(variable_name), name });
        }
    }
    unknown
}

/// The [`LOCATION_VARIABLES`] that are set in this process and differ from the config file, with paths made absolute.
/// A client may not inherit them, so they must be passed to it.
pub fn locations_from_environment() -> Result<BTreeMap<String, String>> {
    let file = SettingsLayer::from_file(&known_keys())?;
    let mut locations = BTreeMap::new();
    for name in LOCATION_VARIABLES {
        let Some(value) = variable(name) else { continue };
        let key = name.trim_start_matches(PREFIX).to_lowercase();
        let normalize = |text: &str| {
            if key == SCOPES { text.to_owned() } else { expand_path(text).to_string_lossy().into_owned() }
        };
        let value = normalize(&value);
        let matches_file = file.texts.get(&key).is_some_and(|saved| normalize(saved) == value);
        if !matches_file {
            locations.insert(name.to_owned(), value);
        }
    }
    // `HIVE_VAULT_PATH` overrides `VAULT_PATH`.
    if variable("HIVE_VAULT_PATH").is_some() {
        locations.remove("VAULT_PATH");
    }
    Ok(locations)
}

/// The vault's path from the config file, or else the default path. Variables that name a vault are ignored.
pub fn saved_vault() -> PathBuf {
    if let Ok(file) = SettingsLayer::from_file(&known_keys())
        && let Some(path) = file.texts.get("vault_path")
    {
        return expand_path(path);
    }
    Config::default().vault
}

/// Merges the config file, the process's environment and `overrides`. A later source wins.
fn merge_sources(overrides: &[(String, String)]) -> Result<Figment> {
    let keys = known_keys();
    let mut process_variables = Vec::new();
    for (name, value) in std::env::vars_os() {
        if let Ok(name) = name.into_string() {
            process_variables.push((name, value.to_string_lossy().into_owned()));
        }
    }
    Ok(Figment::from(SettingsLayer::from_file(&keys)?)
        .merge(SettingsLayer::from_variables(&process_variables, &keys))
        .merge(SettingsLayer::from_variables(overrides, &keys)))
}

/// Parses the merged settings, then fills in the fields that are derived or come from the client's variables.
fn extract_config(figment: &Figment) -> Result<Config> {
    let mut config: Config = figment.extract_lossy().map_err(|error| invalid_value_error(figment, error))?;
    config.place_files_in_data_dir();
    config.ollama_is_chosen = config.ollama_endpoint.is_some() && figment.contains(OLLAMA_ENDPOINT);
    config.session_folder = variable("CLAUDE_PROJECT_DIR");
    config.working_folder = config
        .session_folder
        .clone()
        .or_else(|| std::env::current_dir().ok()?.into_os_string().into_string().ok());
    config.client_session = variable("CLAUDE_CODE_SESSION_ID");
    config.client_process = variable("CLAUDE_PID");
    Ok(config)
}

/// Turns figment's parse error into one that names the setting and says what it accepts.
fn invalid_value_error(figment: &Figment, error: figment::Error) -> Error {
    let key = error.path.concat();
    let accepts = match error.kind {
        figment::error::Kind::Message(accepts) => accepts,
        // Booleans are the only values that figment parses itself.
        _ => "true or false".to_owned(),
    };
    let location = match source_of(figment, &key) {
        SettingSource::File => format!(" (`{key}` in {})", config_file().display()),
        SettingSource::Environment | SettingSource::Default => String::new(),
    };
    Error::refused(
        format!("{}{location} is not valid:", variable_name(&key)),
        format!("it accepts {accepts}."),
    )
}

/// Which source gave the setting `key` its value.
fn source_of(figment: &Figment, key: &str) -> SettingSource {
    match figment.find_metadata(key) {
        Some(metadata) if metadata.name == SettingSource::File.name() => SettingSource::File,
        Some(_) => SettingSource::Environment,
        None => SettingSource::Default,
    }
}

/// Every setting of `config` as JSON, under its key in the config file.
fn settings_by_key(config: &Config) -> serde_json::Map<String, Value> {
    match serde_json::to_value(config) {
        Ok(Value::Object(settings)) => settings,
        _ => unreachable!("a struct of checked values serializes to an object"),
    }
}

/// The config file key of every setting.
fn known_keys() -> Vec<String> {
    settings_by_key(&Config::default()).into_iter().map(|(key, _)| key).collect()
}

/// The environment variable for the setting `key`, such as `HIVE_READ_ONLY` for `read_only`.
fn variable_name(key: &str) -> String {
    format!("{PREFIX}{}", key.to_uppercase())
}

/// The key among `keys` that is most similar to `typed`, or `None` if none is similar.
fn nearest_key<'a>(typed: &str, keys: &'a [String]) -> Option<&'a str> {
    nearest(typed, keys.iter(), |key| key.as_str(), 1).pop().map(String::as_str)
}

/// The settings of one source, as text. Figment's own providers would guess a type from the text, and so take the
/// model `007` for the number 7.
struct SettingsLayer {
    source: SettingSource,
    texts: BTreeMap<String, String>,
}

impl SettingsLayer {
    fn new(source: SettingSource) -> Self {
        Self { source, texts: BTreeMap::new() }
    }

    /// Stores the trimmed `text` under `key`. Blank text counts as unset, except for [`OLLAMA_ENDPOINT`].
    fn set(&mut self, key: &str, text: &str) {
        if !text.trim().is_empty() || key == OLLAMA_ENDPOINT {
            self.texts.insert(key.to_owned(), text.trim().to_owned());
        }
    }

    /// Collects the `variables` that set one of the known `keys`. `HIVE_VAULT_PATH` overrides `VAULT_PATH`.
    fn from_variables(variables: &[(String, String)], keys: &[String]) -> Self {
        let mut layer = Self::new(SettingSource::Environment);
        for (_, text) in variables.iter().filter(|(name, _)| name == "VAULT_PATH") {
            layer.set("vault_path", text);
        }
        for (name, text) in variables.iter().filter(|(name, _)| name.starts_with(PREFIX)) {
            if let Some(key) = keys.iter().find(|key| variable_name(key) == *name) {
                layer.set(key, text);
            }
        }
        layer
    }

    /// Reads the config file. A key that is not among the known `keys` is an error.
    fn from_file(keys: &[String]) -> Result<Self> {
        let path = config_file();
        let mut layer = Self::new(SettingSource::File);
        for (typed_key, value) in read_toml(&path)? {
            let key = typed_key.to_lowercase();
            if !keys.contains(&key) {
                return Err(unknown_key_error(&path, &typed_key, &value, keys));
            }
            if key == SCOPES {
                refuse_settings_among_scopes(&path, &value)?;
            }
            layer.set(&key, &setting_text(&value));
        }
        Ok(layer)
    }
}

impl Provider for SettingsLayer {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.source.name())
    }

    fn data(&self) -> figment::Result<Map<Profile, Dict>> {
        let mut values = Dict::new();
        for (key, text) in &self.texts {
            let value = if text.is_empty() { Empty::None.into() } else { text.clone().into() };
            values.insert(key.clone(), value);
        }
        Ok(Profile::Default.collect(values))
    }
}

/// Parses the TOML file at `path` into a JSON object, which keeps the order of keys. A missing file gives an empty
/// object. An unreadable file is an error, since it may set `read_only`.
fn read_toml(path: &Path) -> Result<serde_json::Map<String, Value>> {
    if path.symlink_metadata().is_err_and(|error| files::is_not_found(&error)) {
        return Ok(serde_json::Map::new());
    }
    let text = files::read_text(path)
        .cannot(format!("read {}", path.display()))
        .map_err(|error| Error::refused(error.cause, "Make it readable, or remove it."))?;
    toml_edit::de::from_str(&text).map_err(|error| {
        let line = error
            .span()
            .map_or(1, |span| text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1);
        let cause = error.message().replace('\n', "; ");
        Error::refused(
            format!("{} is not valid TOML at line {line}: {cause}.", path.display()),
            "Write each setting as name = \"value\".",
        )
    })
}

/// A config file value as a variable would hold it: a string without its quotes, anything else as JSON.
fn setting_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The error for an unknown `key` in the config file at `path`. It suggests the most similar of the known `keys`.
fn unknown_key_error(path: &Path, key: &str, value: &Value, keys: &[String]) -> Error {
    let kind = if value.is_object() { "table" } else { "key" };
    let first_key_in_table = value.as_object().and_then(|table| table.keys().next());
    let intended_key = match first_key_in_table {
        // `[hive]` with `read_only` in it means `read_only`.
        Some(inner) if keys.contains(inner) => inner.clone(),
        // `[hooks]` with `prompt` in it means `hook_prompt`.
        Some(inner) => format!("{key}_{inner}"),
        None => key.to_owned(),
    };
    let hint = match nearest_key(&intended_key, keys).or_else(|| nearest_key(key, keys)) {
        Some(nearest) if value.is_object() && nearest != SCOPES => {
            format!("Did you mean `{nearest}`? Settings stand in no table.")
        }
        Some(nearest) => format!("Did you mean `{nearest}`? Correct or remove it."),
        None => "Remove it; `hive-vault config` then lists the settings.".to_owned(),
    };
    Error::refused(format!("{} has the unknown {kind} `{}`.", path.display(), lines::shorten(key, 80)), hint)
}

/// Fails if an entry of the `scopes` table is a valid setting. A line that is appended to the config file ends up in
/// the last table, where it would be taken for a scope.
fn refuse_settings_among_scopes(path: &Path, scopes: &Value) -> Result<()> {
    let Some(scopes) = scopes.as_object() else { return Ok(()) };
    for (key, value) in scopes {
        let mut layer = SettingsLayer::new(SettingSource::File);
        layer.set(key, &setting_text(value));
        let is_valid_setting =
            !layer.texts.is_empty() && Figment::from(layer).extract_lossy::<Config>().is_ok();
        if is_valid_setting {
            return Err(Error::refused(
                format!("{} has the setting `{key}` inside the table `{SCOPES}`.", path.display()),
                "Move it above that table.",
            ));
        }
    }
    Ok(())
}
