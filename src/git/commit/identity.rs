//! Supplies a fallback author for commits where git has no identity configured.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::Repo;

/// Each key of an identity as `git config` lists it, and the setting to use if that key is missing.
const FALLBACKS: [(&str, &str); 2] =
    [("user.name ", "user.name=hive-vault"), ("user.email ", "user.email=hive-vault@localhost")];

static HAD_IDENTITY: AtomicBool = AtomicBool::new(false);

/// Whether git had a user name and an email address at the last check. Relying on this answer saves a git process for
/// each commit.
pub(super) fn was_configured() -> bool {
    HAD_IDENTITY.load(Ordering::Relaxed)
}

impl Repo {
    /// The `name=value` settings to use in place of a missing `user.name` or `user.email`. Empty if both are set.
    pub fn missing_identity(&self, deadline: &Deadline) -> Result<Vec<&'static str>> {
        let output = self.git().args(["config", "--get-regexp", r"^user\.(name|email)$"]).run(deadline)?;
        let missing = fallback_settings(&String::from_utf8_lossy(&output.stdout));
        HAD_IDENTITY.store(missing.is_empty(), Ordering::Relaxed);
        Ok(missing)
    }
}

/// The fallback setting for each identity key that has no value in `config_listing`, whose lines are `key value`.
pub(super) fn fallback_settings(config_listing: &str) -> Vec<&'static str> {
    let has_value =
        |key: &str| config_listing.lines().any(|line| line.starts_with(key) && line.len() > key.len());
    FALLBACKS.into_iter().filter(|(key, _)| !has_value(key)).map(|(_, fallback)| fallback).collect()
}
