//! A log line for each call, and the figures behind `include_runtime`.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Hive;
use crate::commit::obsidian_git;
use crate::deadline::{Deadline, supervisor};
use crate::error::Error;
use crate::vault::Vault;

/// Percentiles are over this many of a tool's latest calls.
const SAMPLES: usize = 500;

pub struct Telemetry {
    started: Instant,
    figures: Mutex<Figures>,
}

#[derive(Default)]
struct Figures {
    by_tool: BTreeMap<&'static str, (u64, VecDeque<Duration>)>,
    last_lock_wait: Duration,
}

impl Default for Telemetry {
    fn default() -> Self {
        Self { started: Instant::now(), figures: Mutex::default() }
    }
}

fn milliseconds(time: Duration) -> f64 {
    (time.as_secs_f64() * 10_000.0).round() / 10.0
}

impl Telemetry {
    /// Of an error only the kind is logged: its words can quote a note.
    pub fn record(&self, tool: &'static str, deadline: &Deadline, reply_chars: usize, error: Option<&Error>) {
        let (elapsed, waits) = (deadline.elapsed(), deadline.waits());
        let waited =
            |lock| milliseconds(waits.iter().filter(|(name, _)| *name == lock).map(|(_, time)| *time).sum());
        tracing::info!(
            tool,
            deadline_s = deadline.limit().as_secs_f64(),
            elapsed_ms = milliseconds(elapsed),
            write_lock_wait_ms = waited("write"),
            commit_lock_wait_ms = waited("commit"),
            index_lock_wait_ms = waited("index"),
            reply_chars,
            error = error.map(|error| tracing::field::debug(error.kind)),
            "call"
        );
        let mut figures = self.figures.lock();
        if waits.iter().any(|(name, _)| *name != "index") {
            figures.last_lock_wait =
                waits.iter().filter(|(name, _)| *name != "index").map(|(_, time)| *time).sum();
        }
        let (calls, times) = figures.by_tool.entry(tool).or_default();
        *calls += 1;
        times.truncate(SAMPLES - 1);
        times.push_front(elapsed);
    }
}

impl Hive {
    /// The figures of this process.
    pub fn runtime(&self) -> Value {
        let (competing, wal_bytes) = (self.competing_processes(), self.trackers.wal_bytes());
        let obsidian_git =
            Vault::open(&self.config).is_ok_and(|vault| obsidian_git::interval(&vault).is_some());
        let figures = self.telemetry.figures.lock();
        let latency = |(tool, (calls, times)): (&&str, &(u64, VecDeque<Duration>))| {
            let mut times = Vec::from(times.clone());
            times.sort_unstable();
            let percentile = |share: usize| milliseconds(times[times.len() * share / 100]);
            ((*tool).to_owned(), json!({ "calls": calls, "p50": percentile(50), "p99": percentile(99) }))
        };
        json!({
            "pid": std::process::id(),
            "uptime_s": self.telemetry.started.elapsed().as_secs(),
            "wal_size_bytes": wal_bytes,
            "competing_pid_count": competing,
            "last_git_lock_wait_ms": milliseconds(figures.last_lock_wait),
            "obsidian_git_present": obsidian_git,
            "deadline_kills": supervisor::kills(),
            "latency_ms": figures.by_tool.iter().map(latency).collect::<Value>(),
        })
    }
}
