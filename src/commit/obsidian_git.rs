//! Whether the obsidian-git plugin is set to commit, and whether it really is.

use std::time::Duration;

use crate::deadline::Deadline;
use crate::git::{FileStatus, Repo};
use crate::platform::files;
use crate::vault::Vault;
use crate::vault::write::journal::OutboxEntry;

/// How often the plugin is set to commit, if it is.
pub fn interval(vault: &Vault) -> Option<Duration> {
    let settings = files::read_settings(&vault.root().join(".obsidian/plugins/obsidian-git/data.json"))?;
    let minutes = serde_json::from_str::<serde_json::Value>(&settings).ok()?["autoSaveInterval"].as_f64()?;
    Duration::try_from_secs_f64(minutes.min(1e6) * 60.0).ok().filter(|interval| !interval.is_zero())
}

/// Whether the plugin is really committing. Its settings do not show that it is paused, so its commits must.
pub(super) fn is_healthy(vault: &Vault, repo: &Repo, waiting: &[OutboxEntry], deadline: &Deadline) -> bool {
    let Some(window) = interval(vault).map(|interval| 2 * interval) else { return false };
    let Ok(latest) = repo.latest(50, deadline) else { return false };
    let since = jiff::Timestamp::now().as_duration().as_secs_f64() - window.as_secs_f64();
    if latest.iter().any(|commit| !commit.ours && commit.time as f64 > since) {
        return true;
    }
    // With no recent commit, it may simply have had nothing to commit. Then it made the last commit, and the
    // only uncommitted changes are ours and too new for it to have taken.
    let is_new_and_ours = |path: &String| {
        let mut ours = waiting.iter().filter(|pending| pending.record.paths.contains(path)).peekable();
        ours.peek().is_some() && ours.all(|pending| pending.age < window)
    };
    let is_clean = |status: Vec<(String, FileStatus)>| {
        status.iter().all(|(path, state)| *state == FileStatus::Ignored || is_new_and_ours(path))
    };
    latest.first().is_some_and(|head| !head.ours) && repo.status(&[""], deadline).is_ok_and(is_clean)
}
