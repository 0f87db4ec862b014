//! The settings, and everything else that is read from the environment.
//!
//! [`Config`] in `settings.rs` names every setting once, with its type and default; read that first. `sources.rs` has
//! figment merge the environment over the config file, and refuses a key that `Config` does not have. `values.rs` then
//! parses each setting's text into its type, and `models.rs` groups the settings of models by provider.

mod environment;
mod models;
mod save;
mod settings;
mod sources;
mod values;

pub use self::environment::{
    config_file, expand_path, folder_from_variable, home, is_on_path, variable, windows_account, with_tilde,
};
#[cfg(feature = "local-embeddings")]
pub use self::environment::{hub_cache, hub_endpoint, hub_token};
pub use self::models::{Endpoint, WorkerSettings};
pub use self::save::save_vault_path;
pub use self::settings::Config;
pub use self::sources::{
    LOCATION_VARIABLES, ListedSetting, SettingSource, UnknownVariable, list_settings,
    locations_from_environment, saved_vault, unknown_variables,
};
pub use self::values::{Scope, SecretsMode};
