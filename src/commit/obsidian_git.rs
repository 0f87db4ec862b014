//! Finds out whether the obsidian-git plugin is set to commit, and whether it really does.

use std::time::Duration;

use crate::deadline::Deadline;
use crate::git::{FileStatus, Repo};
use crate::platform::files;
use crate::vault::Vault;
use crate::vault::write::journal::OutboxEntry;

/// The cap on the plugin's interval, in minutes, which keeps calculations with it from overflowing.
const MAX_INTERVAL_MINUTES: f64 = 1e6;
/// How many of the latest commits are searched for one by the plugin.
const COMMITS_SEARCHED: usize = 50;

/// How often the obsidian-git plugin is set to commit. `None` if it has no settings, or automatic commits are off.
pub fn interval(vault: &Vault) -> Option<Duration> {
    let json = files::read_settings(&vault.root().join(".obsidian/plugins/obsidian-git/data.json"))?;
    let settings: serde_json::Value = serde_json::from_str(&json).ok()?;
    let minutes = settings["autoSaveInterval"].as_f64()?.min(MAX_INTERVAL_MINUTES);
    let interval = Duration::try_from_secs_f64(minutes * 60.0).ok()?;
    if interval.is_zero() { None } else { Some(interval) }
}

/// Whether the obsidian-git plugin is really committing. The plugin's settings do not show whether it is paused, so any
/// commit that is not ours and is younger than two of the plugin's intervals is taken as the evidence.
pub(super) fn is_committing(vault: &Vault, repo: &Repo, outbox: &[OutboxEntry], deadline: &Deadline) -> bool {
    let Some(interval) = interval(vault) else { return false };
    let window = 2 * interval;
    let Ok(latest_commits) = repo.latest_commits(COMMITS_SEARCHED, deadline) else { return false };
    let window_start = jiff::Timestamp::now().as_duration().as_secs_f64() - window.as_secs_f64();
    if latest_commits.iter().any(|commit| !commit.ours && commit.time as f64 > window_start) {
        return true;
    }
    // Without a recent commit, the plugin may simply have had nothing to commit. It still counts as active if the last
    // commit is not ours, and every uncommitted change is a recent one from our outbox.
    if latest_commits.first().is_none_or(|head| head.ours) {
        return false;
    }
    let Ok(status) = repo.status(&[""], deadline) else { return false };
    status
        .iter()
        .all(|(path, state)| *state == FileStatus::Ignored || is_queued_recently(outbox, path, window))
}

/// Whether `outbox` has a change to `path`, and every such change is younger than `max_age`.
fn is_queued_recently(outbox: &[OutboxEntry], path: &String, max_age: Duration) -> bool {
    let entries: Vec<_> = outbox.iter().filter(|entry| entry.record.paths.contains(path)).collect();
    !entries.is_empty() && entries.iter().all(|entry| entry.age < max_age)
}
