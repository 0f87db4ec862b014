//! The event with which `doctor` tries a registered hook. A hook is silent about its faults on every other event.

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::workspace::{View, Workspace};

/// The whole input of a trial.
pub const TRIAL_EVENT: &str = r#"{"hook_event_name": "HiveVaultTrial"}"#;

/// A hook's answer to [`TRIAL_EVENT`].
#[derive(Serialize, Deserialize)]
pub enum TrialAnswer {
    /// The hook has loaded its settings and opened its vault.
    Works,
    /// It cannot, for this reason.
    Fails(String),
}

/// Answers a trial for a hook that has loaded this `config`.
pub fn answer_trial(config: Result<Config>, deadline: &Deadline) -> TrialAnswer {
    let opened = config.and_then(|config| View::open(&Workspace::new(config), deadline).map(drop));
    opened.map_or_else(|error| TrialAnswer::Fails(error.cause), |()| TrialAnswer::Works)
}
