//! The types of settings: how their text is parsed, and how they are shown.
//!
//! The environment and the config file both give every value as text. The message of a parse error says what the
//! setting accepts. It omits the rejected value, since a URL can hold an API key.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use url::Url;

use crate::secrets::{self, FoundSecret};

/// Replaces an API key wherever a setting is shown.
const REDACTED: &str = "[redacted]";
/// About four months. A longer time could overflow a deadline.
const MAX_SECONDS: f64 = 1e7;

/// A named top-level folder of the vault that holds projects.
#[derive(Clone, Debug)]
pub struct Scope {
    /// What callers write before the colon in `scope:slug`.
    pub name: String,
    /// The folder's path, relative to the vault's root.
    pub folder: String,
}

/// How to handle a secret, such as an API key, in the text that a change adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretsMode {
    /// The secret is replaced by a placeholder.
    Mask,
    /// The change is refused.
    Refuse,
    /// The secret is stored, and the reply warns about it.
    Warn,
    /// The text is not scanned for secrets.
    Allow,
}

impl SecretsMode {
    /// The secrets to mask in `text` before it is sent without being asked for: by a hook, in a briefing or to another
    /// model. Empty in `Allow` mode. Mask before truncating a text, since half a key matches no known pattern.
    pub fn secrets_to_mask(self, text: &str) -> Vec<FoundSecret> {
        if self == Self::Allow { Vec::new() } else { secrets::find(text) }
    }

    /// `text` with its secrets masked, unless the mode is `Allow`. For hooks, briefings and requests to other models.
    pub fn mask_outgoing(self, text: &str) -> String {
        secrets::mask(text, &self.secrets_to_mask(text))
    }
}

/// The user's choice of how to detect changes that other programs make to the vault.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WatchMethod {
    Auto,
    Events,
    Sweep,
}

/// An API key, which cannot be printed by accident.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct ApiKey(pub(super) String);

impl ApiKey {
    /// The unredacted key, for a request's header.
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

impl Serialize for ApiKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(REDACTED)
    }
}

/// An HTTP URL without a final slash.
#[derive(Clone, Debug)]
pub struct BaseUrl(pub(super) String);

impl<'de> Deserialize<'de> for BaseUrl {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let is_http =
            |url: &String| Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        let url = parse_checked(deserializer, "a URL that starts with http:// or https://", is_http)?;
        Ok(Self(url.trim_end_matches('/').to_owned()))
    }
}

/// Redacts the user name, the password and the query, since any of them can be a key.
impl Serialize for BaseUrl {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let url = Url::parse(&self.0).map_err(serde::ser::Error::custom)?;
        let has_login = !url.username().is_empty() || url.password().is_some();
        let login = if has_login { format!("{REDACTED}@") } else { String::new() };
        let host_and_path = url[url::Position::BeforeHost..url::Position::AfterPath].trim_end_matches('/');
        let query = if url.query().is_some() { format!("?{REDACTED}") } else { String::new() };
        serializer.collect_str(&format_args!("{}://{login}{host_and_path}{query}", url.scheme()))
    }
}

/// Parses a setting's text as a `T` that passes `is_allowed`. The error's message is `accepts`, which describes the
/// valid values.
fn parse_checked<'de, D: Deserializer<'de>, T: FromStr>(
    deserializer: D,
    accepts: &str,
    is_allowed: impl Fn(&T) -> bool,
) -> Result<T, D::Error> {
    match String::deserialize(deserializer)?.parse() {
        Ok(value) if is_allowed(&value) => Ok(value),
        _ => Err(D::Error::custom(accepts)),
    }
}

/// Parses a setting's text as a variant of the enum `T`, ignoring case. The error's message is `accepts`.
fn parse_variant<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
    accepts: &str,
) -> Result<T, D::Error> {
    let name = String::deserialize(deserializer)?.to_lowercase();
    T::deserialize(name.into_deserializer()).map_err(|_: D::Error| D::Error::custom(accepts))
}

pub fn secrets_mode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SecretsMode, D::Error> {
    parse_variant(deserializer, "mask, refuse, warn or allow")
}

pub fn watch_method<'de, D: Deserializer<'de>>(deserializer: D) -> Result<WatchMethod, D::Error> {
    parse_variant(deserializer, "auto, events or sweep")
}

pub fn days<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    parse_checked(deserializer, "whole days, from 1 to 100000", |days| (1..=100_000).contains(days))
}

pub fn port<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
    parse_checked(deserializer, "a port from 0 to 65535", |_| true)
}

pub fn fraction<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    parse_checked(deserializer, "a number from 0 to 1", |value| (0.0..=1.0).contains(value))
}

pub fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    parse_checked(deserializer, "USD a month, 0 or more", |usd: &f64| usd.is_finite() && *usd >= 0.0)
}

/// A positive duration, written in seconds.
pub mod seconds {
    use super::{Deserializer, Duration, MAX_SECONDS, Serializer, parse_checked};

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        let is_allowed = |seconds: &f64| *seconds > 0.0 && *seconds <= MAX_SECONDS;
        parse_checked(deserializer, "a number of seconds above 0", is_allowed).map(Duration::from_secs_f64)
    }

    /// Writes whole seconds as an integer, so that they are shown without `.0`.
    pub fn serialize<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        if time.subsec_nanos() == 0 {
            serializer.serialize_u64(time.as_secs())
        } else {
            serializer.serialize_f64(time.as_secs_f64())
        }
    }
}

/// An optional duration, written in seconds. 0 stands for `None`, which turns the feature off.
pub mod seconds_or_off {
    use super::{Deserializer, Duration, MAX_SECONDS, Serializer, parse_checked, seconds};

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
        let seconds = parse_checked(deserializer, "seconds, or 0 for off", |seconds| {
            (0.0..=MAX_SECONDS).contains(seconds)
        })?;
        if seconds > 0.0 { Ok(Some(Duration::from_secs_f64(seconds))) } else { Ok(None) }
    }

    pub fn serialize<S: Serializer>(time: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
        seconds::serialize(&time.unwrap_or_default(), serializer)
    }
}

/// An absolute path, with `~` expanded.
pub mod path {
    use std::path::{Path, PathBuf};

    use super::{Deserialize, Deserializer, Serializer};
    use crate::config::environment::expand_path;

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(expand_path(&String::deserialize(deserializer)?))
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&path.display())
    }
}

/// The least severe level that is logged.
pub mod log_level {
    use tracing::level_filters::LevelFilter;

    use super::{Deserialize, Deserializer, Error, Serializer};

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<LevelFilter, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse().map_err(|_| D::Error::custom("off, error, warn, info, debug or trace"))
    }

    pub fn serialize<S: Serializer>(level: &LevelFilter, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(level)
    }
}

/// A JSON object of names and folders. It stays text until here because figment's tables do not keep their order.
pub mod scopes {
    use super::{Deserialize, Deserializer, Error, Scope, Serializer};

    const ACCEPTS: &str =
        r#"a JSON object of names and distinct folders inside the vault, like {"projects":"10_projects"}"#;

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Scope>, D::Error> {
        parse_scopes(&String::deserialize(deserializer)?).ok_or_else(|| D::Error::custom(ACCEPTS))
    }

    pub fn serialize<S: Serializer>(scopes: &[Scope], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(scopes.iter().map(|scope| (&scope.name, &scope.folder)))
    }

    /// Parses a JSON object that maps scope names to folders. `None` if a name is not valid, or if a folder is hidden,
    /// outside the vault or used twice.
    fn parse_scopes(json: &str) -> Option<Vec<Scope>> {
        let table: serde_json::Map<_, _> = serde_json::from_str(json).ok()?;
        let mut scopes = Vec::<Scope>::new();
        for (name, folder) in table {
            let folder = folder.as_str()?.replace('\\', "/");
            let folder = folder.trim_start_matches("./").trim_end_matches('/');
            let is_inside = folder
                .split('/')
                .all(|part| !part.is_empty() && !part.starts_with('.') && !part.contains(':'));
            let is_taken = scopes.iter().any(|scope| scope.folder.eq_ignore_ascii_case(folder));
            let is_valid_name = !name.is_empty() && !name.contains([':', '/']);
            if !is_inside || is_taken || !is_valid_name {
                return None;
            }
            scopes.push(Scope { name, folder: folder.to_owned() });
        }
        Some(scopes)
    }
}
