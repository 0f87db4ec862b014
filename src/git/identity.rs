//! The author of a commit, where git has none configured.

use std::sync::atomic::{AtomicBool, Ordering};

use super::Repo;
use crate::deadline::Deadline;
use crate::error::Result;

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
        let configured = String::from_utf8_lossy(&output.stdout);
        let mut missing = Vec::new();
        for (key, stand_in) in STAND_INS {
            if !configured.lines().any(|line| line.starts_with(key) && line.len() > key.len()) {
                missing.push(stand_in);
            }
        }
        HAD_IDENTITY.store(missing.is_empty(), Ordering::Relaxed);
        Ok(missing)
    }
}
