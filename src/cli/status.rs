//! `status`: the outbox, index, hooks, budget, workers and daemon at a glance.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::output::{self, Format};
use super::server;
use crate::commit;
use crate::daemon::relay;
use crate::daemon::state_file::DaemonState;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::hooks::{HookStatistics, TriggerCounts};
use crate::reply::status::health;
use crate::reply::status::workers::{self, ModelList};
use crate::reply::{Audience, counted};
use crate::vault::write::journal::OutboxEntry;
use crate::worker::WorkerStatus;
use crate::workspace::{OpenVault, Workspace};

/// Everything that `status` prints.
struct StatusReport<'a> {
    vault: &'a OpenVault<'a>,
    /// The changes in the outbox.
    pending: Vec<OutboxEntry>,
    sync_conflict: Option<String>,
    /// The state of semantic search, in words.
    semantic_search: String,
    /// The daemon's status, or `None` if no daemon answers.
    daemon: Option<Value>,
    workers: WorkerStatus,
    hooks: HookStatistics,
}

/// Collects the vault's status, and prints it as JSON or as a list.
pub fn run(format: &Format) -> Result<ExitCode> {
    let workspace = server::open_workspace()?;
    let deadline = Deadline::after(workspace.config.tool_timeout);
    let vault = OpenVault::open(&workspace)?;
    let report = StatusReport {
        vault: &vault,
        pending: vault.journal().outbox_entries(),
        sync_conflict: commit::sync::last_conflict(vault.journal()),
        semantic_search: health::render_semantic_status(
            &vault.semantic_status(&deadline),
            Audience::Terminal,
        ),
        daemon: daemon_status(&workspace),
        workers: workspace.workers.status(&deadline),
        hooks: HookStatistics::from_logs(&workspace.config, vault.root()),
    };
    if format.json {
        output::print_json(&report.to_json());
    } else {
        output::print_styled(&report.to_text());
    }
    Ok(ExitCode::SUCCESS)
}

impl StatusReport<'_> {
    /// The report as `status --json` prints it.
    fn to_json(&self) -> Value {
        let journal = self.vault.journal();
        let cache = self.vault.cache();
        let pending_paths: Vec<_> = self.pending.iter().flat_map(|change| &change.record.paths).collect();
        let month = self.workers.month.as_ref();
        json!({
            "vault": self.vault.root().to_string_lossy(),
            "outbox": {
                "pending": self.pending.len(),
                "paths": pending_paths,
                "has_open_change": journal.has_open_intent(),
                "unknown_records": journal.unknown_records().as_ref().map(health::render_unknown_records),
            },
            "sync_conflict": self.sync_conflict,
            "index": {
                "folder": cache.folder().to_string_lossy(),
                "bytes": cache.size(),
                "search_by_meaning": self.semantic_search,
            },
            "budget": {
                "limit_usd": self.workers.budget,
                "month": month.ok(),
                "error": month.err().map(output::describe_error),
            },
            "workers": self.workers.providers.iter().map(workers::provider_json).collect::<Vec<_>>(),
            "daemon": self.daemon,
            "hooks": self.hooks,
        })
    }

    /// The report as a Markdown list under the vault's path.
    fn to_text(&self) -> String {
        let cache = self.vault.cache();
        let index = if cache.size() == 0 {
            "not built yet".to_owned()
        } else {
            format!("{:.1} MB in {}", cache.size() as f64 / 1e6, cache.folder().display())
        };
        let daemon = self.daemon.as_ref().map_or("not running".to_owned(), describe_daemon);
        let mut lines = vec![
            format!("# {}", self.vault.root().display()),
            format!("- Outbox: {} waiting for a commit", self.pending.len()),
        ];
        lines.extend(self.alerts().iter().map(|alert| format!("- {alert}")));
        lines.push(format!("- Index: {index}; search by meaning: {}", self.semantic_search));
        lines.push(describe_hooks(&self.hooks));
        lines.push(workers::render_status(&self.workers, ModelList::Omitted));
        lines.push(format!("- Daemon: {daemon}"));
        lines.join("\n")
    }

    /// A message for each problem in the journal: a sync conflict, an unfinished change, or records of a newer version.
    fn alerts(&self) -> Vec<String> {
        let journal = self.vault.journal();
        let mut alerts = Vec::new();
        if let Some(conflict) = &self.sync_conflict {
            alerts.push(conflict.clone());
        }
        if journal.has_open_intent() {
            alerts.push(health::OPEN_INTENT_WARNING.to_owned());
        }
        if let Some(records) = journal.unknown_records() {
            alerts.push(health::render_unknown_records(&records));
        }
        alerts
    }
}

/// One line with the process id, the URL and the state file from the daemon's `status`.
fn describe_daemon(status: &Value) -> String {
    let url = status["url"].as_str().unwrap_or_default();
    let state_file = status["state_file"].as_str().unwrap_or_default();
    format!("pid {} at {url}; its token is in {state_file}", status["pid"])
}

/// A list item on the hooks' recent activity, with a line for each trigger.
fn describe_hooks(statistics: &HookStatistics) -> String {
    let HookStatistics { days, sessions, briefings, stopped, prompts, files, failures } = statistics;
    if *sessions == 0 {
        return format!("- Hooks: none has run in the last {days} days");
    }
    let mut text = format!(
        "- Hooks, in the last {days} days: {} in {}",
        counted(*briefings, "briefing"),
        counted(*sessions, "session")
    );
    if *stopped > 0 {
        text += &format!("\n  - rules stopped {}", counted(*stopped, "call"));
    }
    for (event, TriggerCounts { spoke, silent, offered }) in
        [("prompt", prompts), ("file", files), ("failure", failures)]
    {
        text += &format!(
            "\n  - {}: silent on {silent}, spoke on {spoke} ({})",
            counted(spoke + silent, event),
            counted(*offered, "offer")
        );
    }
    text
}

/// The running daemon's status, with its URL and the path of its state file added. `None` if no daemon answers.
fn daemon_status(workspace: &Workspace) -> Option<Value> {
    let state = relay::find_daemon(workspace)?;
    let mut status = server::new_runtime().ok()?.block_on(relay::status(&state)).filter(Value::is_object)?;
    status["url"] = state.url.into();
    status["state_file"] = DaemonState::path(&workspace.config, &state.vault).to_string_lossy().into();
    Some(status)
}
