//! Tells the vault that is being set up from others that a client has too.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::config::{self, Config};
use crate::platform::files::canonical_or_given;

/// The vaults that entries and hooks may be for.
#[derive(Clone)]
pub struct Vaults {
    /// The one that is being set up.
    pub own: PathBuf,
    /// That of an entry or a hook that names none.
    default: PathBuf,
    /// Those that the client's other servers are for.
    pub others: Vec<PathBuf>,
}

impl Vaults {
    /// As the settings have them. Settings that do not load name none, so that `--remove` works all the same.
    pub fn configured() -> Self {
        let default = canonical_or_given(&config::saved_vault());
        let own = Config::load().map_or(default.clone(), |config| canonical_or_given(&config.vault));
        Self { own, default, others: Vec::new() }
    }

    /// That of a program which is started with these `variables`.
    pub fn meant_by(&self, variables: &BTreeMap<String, String>) -> PathBuf {
        named_by(variables).map_or(self.default.clone(), |vault| canonical_or_given(&vault))
    }

    /// Whether such a program is for another vault. One whose vault is gone and has no server is left over from this one.
    pub fn is_other(&self, variables: &BTreeMap<String, String>) -> bool {
        let vault = self.meant_by(variables);
        // Only a shell knows where a path with a variable leads.
        let may_exist = vault.is_dir() || vault.to_string_lossy().contains(['$', '%']);
        vault != self.own && (may_exist || self.others.contains(&vault))
    }
}

/// The vault that `variables` name, if they name one.
pub(super) fn named_by(variables: &BTreeMap<String, String>) -> Option<PathBuf> {
    variables
        .get("HIVE_VAULT_PATH")
        .or(variables.get("VAULT_PATH"))
        .map(|path| config::expand(&path.replacen("${HOME}", "~", 1).replacen("$HOME/", "~/", 1)))
}
