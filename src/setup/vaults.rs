//! Distinguishes the vault that is being set up from other vaults that are registered with the same client.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::config::{self, Config};
use crate::platform::files::canonical_or_given;

/// The vaults that a client's server entries and hooks may refer to.
#[derive(Clone)]
pub struct Vaults {
    /// The vault that is being set up.
    pub target: PathBuf,
    /// The vault of a server entry or hook whose variables name none.
    default: PathBuf,
    /// The vaults of all our server entries in the client's settings.
    pub registered: Vec<PathBuf>,
}

impl Vaults {
    /// Takes the target and default vaults from our settings. If those do not load, the target is the default vault,
    /// so that `--remove` still works.
    pub fn from_config() -> Self {
        let default = canonical_or_given(&config::saved_vault());
        let target = Config::load().map_or(default.clone(), |config| canonical_or_given(&config.vault));
        Self { target, default, registered: Vec::new() }
    }

    /// The vault that our program uses when it is started with `variables`.
    pub fn resolve(&self, variables: &BTreeMap<String, String>) -> PathBuf {
        match vault_in_variables(variables) {
            Some(vault) => canonical_or_given(&vault),
            None => self.default.clone(),
        }
    }

    /// Whether a command with `variables` belongs to a vault other than the target. A vault that no longer exists and
    /// has no server entry does not count, so that setup updates or removes the leftover command as the target's own.
    pub fn is_other_vault(&self, variables: &BTreeMap<String, String>) -> bool {
        let vault = self.resolve(variables);
        // A path with a shell variable cannot be checked here, so it is assumed to exist.
        let may_exist = vault.is_dir() || vault.to_string_lossy().contains(['$', '%']);
        vault != self.target && (may_exist || self.registered.contains(&vault))
    }
}

/// The path in `HIVE_VAULT_PATH` or else `VAULT_PATH` among `variables`, with `~` and `$HOME` expanded.
pub(super) fn vault_in_variables(variables: &BTreeMap<String, String>) -> Option<PathBuf> {
    let path = variables.get("HIVE_VAULT_PATH").or(variables.get("VAULT_PATH"))?;
    Some(config::expand_path(&path.replacen("${HOME}", "~", 1).replacen("$HOME/", "~/", 1)))
}
