//! Collects the metrics of the running process.

use std::collections::BTreeMap;

use serde::Serialize;

use super::handle::Workspace;
use super::open_vault::OpenVault;
use super::other_servers;
use super::telemetry::Latency;
use crate::commit::obsidian_git;
use crate::deadline::supervisor;

/// The metrics of this process. The field names appear in the daemon's `/status` reply.
#[derive(Serialize)]
pub struct RuntimeMetrics {
    /// The process's id.
    pub pid: u32,
    /// How long the process has run, in seconds.
    pub uptime_s: u64,
    /// The total size of the trackers' write-ahead logs.
    pub wal_size_bytes: u64,
    /// How many other servers share the data folder.
    pub competing_pid_count: usize,
    /// How long the last call that took the write or the commit lock waited.
    pub last_git_lock_wait_ms: f64,
    /// Whether obsidian-git is set to commit.
    pub obsidian_git_present: bool,
    /// How many child processes were killed at a deadline.
    pub deadline_kills: u64,
    /// The call count and the latency of each tool.
    pub latency_ms: BTreeMap<&'static str, Latency>,
}

impl RuntimeMetrics {
    /// Collects the current metrics of this process.
    pub fn collect(workspace: &Workspace) -> Self {
        let Workspace { config, trackers, telemetry, .. } = workspace;
        let obsidian_git_interval =
            OpenVault::open(workspace).ok().and_then(|open| obsidian_git::interval(&open.vault));
        Self {
            pid: std::process::id(),
            uptime_s: telemetry.uptime().as_secs(),
            wal_size_bytes: trackers.wal_bytes(),
            competing_pid_count: other_servers::count_others(config),
            last_git_lock_wait_ms: telemetry.last_lock_wait_ms(),
            obsidian_git_present: obsidian_git_interval.is_some(),
            deadline_kills: supervisor::deadline_kill_count(),
            latency_ms: telemetry.latencies(),
        }
    }
}
