//! Loads the settings: the environment wins over the config file, which wins over the defaults.

use std::collections::BTreeMap;
use std::path::Path;
use std::path::PathBuf;

use figment::value::{Dict, Empty, Map};
use figment::{Figment, Metadata, Profile, Provider};
use serde::Serialize;
use serde_json::Value;

use super::environment::{config_file, expand, variable};
use super::settings::Config;
use crate::error::{Error, IoContext, Result};
use crate::platform::files;
use crate::text::{lines, nearest};

const PREFIX: &str = "HIVE_";
/// The one setting that an empty value turns off. Clients pass unset variables as empty ones, so any other is unset.
const OLLAMA_ENDPOINT: &str = "ollama_endpoint";
const SCOPES: &str = "vault_scopes";

/// The variables that say where the vault and the data are.
pub const PLACE_VARIABLES: [&str; 5] =
    ["VAULT_PATH", "HIVE_VAULT_PATH", "HIVE_VAULT_SCOPES", "HIVE_DATA_DIR", "HIVE_CACHE_DIR"];

/// Where a setting's value comes from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SettingSource {
    /// A variable.
    Environment,
    /// The config file.
    File,
    /// Nobody has set it.
    Default,
}

impl SettingSource {
    /// What a listing calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Environment => "environment",
            Self::File => "file",
            Self::Default => "default",
        }
    }
}

/// One setting as it is in force.
#[derive(Serialize)]
pub struct ListedSetting {
    /// Its key in the config file.
    pub name: String,
    /// Its environment variable.
    pub variable: String,
    /// Its value, without any API key.
    pub value: Value,
    /// Where that comes from.
    pub source: SettingSource,
}

/// A variable that starts with `HIVE_` and is no setting. That is no error, since other programs use the prefix too.
pub struct UnknownVariable {
    /// Its name.
    pub name: String,
    /// The variable that it is most like, if it is like any.
    pub nearest: Option<String>,
}

impl Config {
    /// Reads and checks the settings. The error is one line that names the setting.
    pub fn load() -> Result<Self> {
        Self::load_with(&[])
    }

    /// The same, as if the environment also had these `variables`.
    pub fn load_with(variables: &[(String, String)]) -> Result<Self> {
        extract(&layered(variables)?)
    }
}

/// Every setting, in the order of [`Config`].
pub fn list_settings() -> Result<Vec<ListedSetting>> {
    let figment = layered(&[])?;
    let mut listed = Vec::new();
    for (name, value) in by_key(&extract(&figment)?) {
        listed.push(ListedSetting {
            variable: variable_of(&name),
            source: source_of(&figment, &name),
            name,
            value,
        });
    }
    Ok(listed)
}

/// Those among the variables called `names` that look like settings and are none.
pub fn unknown_variables(names: impl Iterator<Item = String>) -> Vec<UnknownVariable> {
    let keys = known_keys();
    let mut unknown = Vec::new();
    for name in names {
        if let Some(key) = name.strip_prefix(PREFIX)
            && !keys.iter().any(|known| variable_of(known) == name)
        {
            unknown.push(UnknownVariable { nearest: nearest_key(key, &keys).map(variable_of), name });
        }
    }
    unknown
}

/// The [`PLACE_VARIABLES`] that this process has and the config file does not match. A client may not have them.
pub fn places_from_environment() -> Result<BTreeMap<String, String>> {
    let file = Layer::of_file(&known_keys())?;
    let mut places = BTreeMap::new();
    for name in PLACE_VARIABLES {
        let Some(value) = variable(name) else { continue };
        let key = name.trim_start_matches(PREFIX).to_lowercase();
        let resolved = |text: &str| {
            if key == SCOPES { text.to_owned() } else { expand(text).to_string_lossy().into_owned() }
        };
        if file.texts.get(&key).is_none_or(|saved| resolved(saved) != resolved(&value)) {
            places.insert(name.to_owned(), resolved(&value));
        }
    }
    if variable("HIVE_VAULT_PATH").is_some() {
        places.remove("VAULT_PATH");
    }
    Ok(places)
}

/// The vault of a process whose environment names none.
pub fn saved_vault() -> PathBuf {
    let saved = Layer::of_file(&known_keys()).ok().and_then(|file| file.texts.get("vault_path").cloned());
    saved.map_or_else(|| Config::default().vault, |path| expand(&path))
}

fn layered(given_variables: &[(String, String)]) -> Result<Figment> {
    let keys = known_keys();
    let own_variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.to_string_lossy().into_owned())));
    Ok(Figment::from(Layer::of_file(&keys)?)
        .merge(Layer::of_variables(&own_variables.collect::<Vec<_>>(), &keys))
        .merge(Layer::of_variables(given_variables, &keys)))
}

fn extract(figment: &Figment) -> Result<Config> {
    let mut config: Config = figment.extract_lossy().map_err(|error| invalid_value(figment, error))?;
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

fn invalid_value(figment: &Figment, error: figment::Error) -> Error {
    let key = error.path.concat();
    let accepts = match error.kind {
        figment::error::Kind::Message(accepts) => accepts,
        // Switches are the only values that figment parses itself.
        _ => "true or false".to_owned(),
    };
    let place = match source_of(figment, &key) {
        SettingSource::File => format!(" (`{key}` in {})", config_file().display()),
        SettingSource::Environment | SettingSource::Default => String::new(),
    };
    Error::refused(format!("{}{place} is not valid:", variable_of(&key)), format!("it accepts {accepts}."))
}

fn source_of(figment: &Figment, key: &str) -> SettingSource {
    match figment.find_metadata(key) {
        Some(metadata) if metadata.name == SettingSource::File.name() => SettingSource::File,
        Some(_) => SettingSource::Environment,
        None => SettingSource::Default,
    }
}

fn by_key(config: &Config) -> serde_json::Map<String, Value> {
    match serde_json::to_value(config) {
        Ok(Value::Object(settings)) => settings,
        _ => unreachable!("a struct of checked values serializes to an object"),
    }
}

fn known_keys() -> Vec<String> {
    by_key(&Config::default()).into_iter().map(|(key, _)| key).collect()
}

fn variable_of(key: &str) -> String {
    format!("{PREFIX}{}", key.to_uppercase())
}

fn nearest_key<'a>(typed: &str, keys: &'a [String]) -> Option<&'a str> {
    nearest(typed, keys.iter(), |key| key.as_str(), 1).pop().map(String::as_str)
}

/// The settings of one source, as text. Figment's own providers would guess a type from the text, and so take the
/// model `007` for the number 7.
struct Layer {
    source: SettingSource,
    texts: BTreeMap<String, String>,
}

impl Layer {
    fn new(source: SettingSource) -> Self {
        Self { source, texts: BTreeMap::new() }
    }

    fn set(&mut self, key: &str, text: &str) {
        if !text.trim().is_empty() || key == OLLAMA_ENDPOINT {
            self.texts.insert(key.to_owned(), text.trim().to_owned());
        }
    }

    fn of_variables(variables: &[(String, String)], keys: &[String]) -> Self {
        let mut layer = Self::new(SettingSource::Environment);
        for (_, text) in variables.iter().filter(|(name, _)| name == "VAULT_PATH") {
            layer.set("vault_path", text);
        }
        for (name, text) in variables.iter().filter(|(name, _)| name.starts_with(PREFIX)) {
            if let Some(key) = keys.iter().find(|key| variable_of(key) == *name) {
                layer.set(key, text);
            }
        }
        layer
    }

    fn of_file(keys: &[String]) -> Result<Self> {
        let path = config_file();
        let mut layer = Self::new(SettingSource::File);
        for (typed_key, value) in read_toml(&path)? {
            let key = typed_key.to_lowercase();
            if !keys.contains(&key) {
                return Err(unknown_key(&path, &typed_key, &value, keys));
            }
            if key == SCOPES {
                refuse_settings_among_scopes(&path, &value)?;
            }
            layer.set(&key, &as_text(&value));
        }
        Ok(layer)
    }
}

impl Provider for Layer {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.source.name())
    }

    fn data(&self) -> figment::Result<Map<Profile, Dict>> {
        let mut values = Dict::new();
        for (key, text) in &self.texts {
            values
                .insert(key.clone(), if text.is_empty() { Empty::None.into() } else { text.clone().into() });
        }
        Ok(Profile::Default.collect(values))
    }
}

/// The file's values as JSON, whose objects keep their order. One that is there and cannot be read is an error, since it
/// may say `read_only`.
fn read_toml(path: &Path) -> Result<serde_json::Map<String, Value>> {
    if path.symlink_metadata().is_err_and(|error| files::is_absence(&error)) {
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

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn unknown_key(path: &Path, key: &str, value: &Value, keys: &[String]) -> Error {
    let (kind, meant) = match value.as_object().map(|table| table.keys().next()) {
        // `[hooks]` with `prompt` in it means `hook_prompt`, and `[hive]` with `read_only` in it means just that.
        Some(Some(inner)) if keys.contains(inner) => ("table", inner.clone()),
        Some(Some(inner)) => ("table", format!("{key}_{inner}")),
        Some(None) => ("table", key.to_owned()),
        None => ("key", key.to_owned()),
    };
    let hint = match nearest_key(&meant, keys).or_else(|| nearest_key(key, keys)) {
        Some(nearest) if value.is_object() && nearest != SCOPES => {
            format!("Did you mean `{nearest}`? Settings stand in no table.")
        }
        Some(nearest) => format!("Did you mean `{nearest}`? Correct or remove it."),
        None => "Remove it; `hive-vault config` then lists the settings.".to_owned(),
    };
    Error::refused(format!("{} has the unknown {kind} `{}`.", path.display(), lines::shorten(key, 80)), hint)
}

/// A line that is added at the end of the file lands in its last table, where it would be taken for a scope.
fn refuse_settings_among_scopes(path: &Path, scopes: &Value) -> Result<()> {
    for (key, value) in scopes.as_object().into_iter().flatten() {
        let mut alone = Layer::new(SettingSource::File);
        alone.set(key, &as_text(value));
        if !alone.texts.is_empty() && Figment::from(alone).extract_lossy::<Config>().is_ok() {
            return Err(Error::refused(
                format!("{} has the setting `{key}` inside the table `{SCOPES}`.", path.display()),
                "Move it above that table.",
            ));
        }
    }
    Ok(())
}
