//! Settings, and all else that is read from the environment.
//!
//! [`Config`] in `settings.rs` names every setting once, with its type and default; read that first. `values.rs` turns
//! a setting's text into its type. `sources.rs` has figment lay the environment over the config file, and refuses a key
//! that `Config` does not have.

mod environment;
mod models;
mod save;
mod settings;
mod sources;
mod values;

pub use self::environment::{account, config_file, expand, folder_in, home, is_on_path};
#[cfg(feature = "local-embeddings")]
pub use self::environment::{hub_cache, hub_endpoint, hub_token};
pub use self::models::{Endpoint, WorkerSettings};
pub use self::save::save_vault_path;
pub use self::settings::Config;
pub use self::sources::{
    ListedSetting, PLACE_VARIABLES, SettingSource, UnknownVariable, list_settings, places_from_environment,
    saved_vault, unknown_variables,
};
pub use self::values::{Scope, SecretsMode};
