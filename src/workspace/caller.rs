//! Who makes a call. A relay sends this along, so that the daemon answers as the relay itself would.

use serde::{Deserialize, Serialize};

use crate::config::{Config, SecretsMode};

/// What differs between the clients of one vault.
#[derive(Clone, Serialize, Deserialize)]
pub struct Caller {
    /// What becomes of a key in its changes.
    pub secrets: SecretsMode,
}

impl Caller {
    /// The client that started this process.
    pub fn of_process(config: &Config) -> Self {
        Self { secrets: config.secrets }
    }
}
