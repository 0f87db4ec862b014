//! A log line for each call, and how long the calls have taken.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;

use crate::deadline::Deadline;
use crate::error::Error;

/// Percentiles are over this many of a tool's latest calls.
const SAMPLES: usize = 500;

/// The times of one process.
pub struct Telemetry {
    started: Instant,
    figures: Mutex<Figures>,
}

#[derive(Default)]
struct Figures {
    by_tool: BTreeMap<&'static str, (u64, VecDeque<Duration>)>,
    last_lock_wait: Duration,
}

/// One tool's calls, and how many milliseconds they took.
#[derive(Serialize)]
pub struct Latency {
    /// Since the process started.
    pub calls: u64,
    /// The median.
    pub p50: f64,
    /// What 99 in 100 stayed under.
    pub p99: f64,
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

    pub(super) fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn last_lock_wait_ms(&self) -> f64 {
        milliseconds(self.figures.lock().last_lock_wait)
    }

    pub(super) fn latencies(&self) -> BTreeMap<&'static str, Latency> {
        let mut latencies = BTreeMap::new();
        for (tool, (calls, times)) in &self.figures.lock().by_tool {
            let mut times = Vec::from(times.clone());
            times.sort_unstable();
            let percentile = |share: usize| milliseconds(times[times.len() * share / 100]);
            latencies.insert(*tool, Latency { calls: *calls, p50: percentile(50), p99: percentile(99) });
        }
        latencies
    }
}
