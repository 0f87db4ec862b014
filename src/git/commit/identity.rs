//! The author of a commit, where git has none configured.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::deadline::Deadline;
use crate::error::Result;
use crate::git::Repo;

/// Each setting of an identity, and what stands in for it.
const STAND_INS: [(&str, &str); 2] =
    [("user.name ", "user.name=hive-vault"), ("user.email ", "user.email=hive-vault@localhost")];

static HAD_IDENTITY: AtomicBool = AtomicBool::new(false);

/// Whether git had an identity when it was last asked. Trusting that saves a process for each commit.
pub(super) fn was_set() -> bool {
    HAD_IDENTITY.load(Ordering::Relaxed)
}

impl Repo {
    /// The settings that stand in for a missing `user.name` or `user.email`.
    pub fn missing_identity(&self, deadline: &Deadline) -> Result<Vec<&'static str>> {
        let output = self.git().args(["config", "--get-regexp", r"^user\.(name|email)$"]).run(deadline)?;
        let missing = stand_ins(&String::from_utf8_lossy(&output.stdout));
        HAD_IDENTITY.store(missing.is_empty(), Ordering::Relaxed);
        Ok(missing)
    }
}

/// The settings that stand in for what `configured`, as `git config` lists it, lacks of an identity.
pub(super) fn stand_ins(configured: &str) -> Vec<&'static str> {
    let has = |key: &str| configured.lines().any(|line| line.starts_with(key) && line.len() > key.len());
    STAND_INS.into_iter().filter(|(key, _)| !has(key)).map(|(_, stand_in)| stand_in).collect()
}
