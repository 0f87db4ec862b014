//! Logs a line for each call, and keeps latency statistics for each tool.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;

use crate::deadline::Deadline;
use crate::error::Error;

/// Percentiles are computed over this many of a tool's latest calls.
const MAX_SAMPLES: usize = 500;

/// The uptime and the call statistics of one process.
pub struct Telemetry {
    started: Instant,
    stats: Mutex<CallStats>,
}

#[derive(Default)]
struct CallStats {
    by_tool: BTreeMap<&'static str, ToolStats>,
    /// How long the last call that took the write or the commit lock waited.
    last_lock_wait: Duration,
}

#[derive(Default)]
struct ToolStats {
    calls: u64,
    /// The durations of the latest calls, newest first.
    durations: VecDeque<Duration>,
}

/// One tool's calls, and how many milliseconds they took.
#[derive(Serialize)]
pub struct Latency {
    /// The number of calls since the process started.
    pub calls: u64,
    /// The median.
    pub p50: f64,
    /// The 99th percentile.
    pub p99: f64,
}

impl Default for Telemetry {
    fn default() -> Self {
        Self { started: Instant::now(), stats: Mutex::default() }
    }
}

/// `time` in milliseconds, rounded to one decimal place.
fn milliseconds(time: Duration) -> f64 {
    (time.as_secs_f64() * 10_000.0).round() / 10.0
}

impl Telemetry {
    /// Logs a finished call to `tool`, and adds its duration and lock waits to the statistics. Only the kind of an
    /// `error` is logged, since its message can quote a note.
    pub fn record(&self, tool: &'static str, deadline: &Deadline, reply_chars: usize, error: Option<&Error>) {
        let elapsed = deadline.elapsed();
        let waits = deadline.waits();
        let wait_ms =
            |lock| milliseconds(waits.iter().filter(|(name, _)| *name == lock).map(|(_, time)| *time).sum());
        tracing::info!(
            tool,
            deadline_s = deadline.limit().as_secs_f64(),
            elapsed_ms = milliseconds(elapsed),
            write_lock_wait_ms = wait_ms("write"),
            commit_lock_wait_ms = wait_ms("commit"),
            index_lock_wait_ms = wait_ms("index"),
            reply_chars,
            error = error.map(|error| tracing::field::debug(error.kind)),
            "call"
        );
        let non_index_waits: Vec<_> =
            waits.iter().filter(|(name, _)| *name != "index").map(|(_, time)| *time).collect();
        let mut stats = self.stats.lock();
        if !non_index_waits.is_empty() {
            stats.last_lock_wait = non_index_waits.iter().sum();
        }
        let tool_stats = stats.by_tool.entry(tool).or_default();
        tool_stats.calls += 1;
        tool_stats.durations.truncate(MAX_SAMPLES - 1);
        tool_stats.durations.push_front(elapsed);
    }

    pub(super) fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn last_lock_wait_ms(&self) -> f64 {
        milliseconds(self.stats.lock().last_lock_wait)
    }

    /// The call count and the latency percentiles of each tool that has been called.
    pub(super) fn latencies(&self) -> BTreeMap<&'static str, Latency> {
        let mut latencies = BTreeMap::new();
        for (tool, ToolStats { calls, durations }) in &self.stats.lock().by_tool {
            let mut sorted = Vec::from(durations.clone());
            sorted.sort_unstable();
            let percentile = |percent: usize| milliseconds(sorted[sorted.len() * percent / 100]);
            latencies.insert(*tool, Latency { calls: *calls, p50: percentile(50), p99: percentile(99) });
        }
        latencies
    }
}
