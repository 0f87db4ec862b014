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
use crate::workspace::{OpenVault, Workspace};

pub fn run(format: &Format) -> Result<ExitCode> {
    let workspace = server::for_command()?;
    let deadline = Deadline::after(workspace.config.tool_timeout);
    let vault = OpenVault::of(&workspace)?;
    let (journal, cache) = (vault.journal(), vault.cache());
    let (waiting, conflict) = (journal.pending(), commit::sync::conflict(journal));
    let meaning = health::meaning(&vault.meaning_status(&deadline), Audience::Terminal);
    let daemon = daemon(&workspace);
    let status = workspace.workers.status(&deadline);
    let tally = HookStatistics::of(&workspace.config, vault.root());
    if format.json {
        let (month, budget) = (&status.month, status.budget);
        let paths: Vec<_> = waiting.iter().flat_map(|pending| &pending.record.paths).collect();
        let trouble = month.as_ref().err().map(output::describe);
        output::print_json(&json!({
            "vault": vault.root().to_string_lossy(),
            "outbox": { "pending": waiting.len(), "paths": paths, "has_open_change": journal.has_open_intent(), "unknown_records": journal.unknown_records().as_ref().map(health::unknown_records) },
            "sync_conflict": conflict,
            "index": {
                "folder": cache.folder().to_string_lossy(),
                "bytes": cache.size(),
                "search_by_meaning": meaning,
            },
            "budget": { "limit_usd": budget, "month": month.as_ref().ok(), "error": trouble },
            "workers": status.providers.iter().map(workers::provider_json).collect::<Vec<_>>(),
            "daemon": daemon,
            "hooks": tally,
        }));
        return Ok(ExitCode::SUCCESS);
    }
    let index = if cache.size() == 0 {
        "not built yet".to_owned()
    } else {
        format!("{:.1} MB in {}", cache.size() as f64 / 1e6, cache.folder().display())
    };
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let daemon = daemon.map_or("not running".to_owned(), |daemon| {
        format!(
            "pid {} at {}; its token is in {}",
            daemon["pid"],
            text(&daemon["url"]),
            text(&daemon["state_file"])
        )
    });
    output::show(&format!(
        "# {}\n- Outbox: {} waiting for a commit\n{}- Index: {index}; search by \
         meaning: {meaning}\n{}\n{}\n- Daemon: {daemon}",
        vault.root().display(),
        waiting.len(),
        conflict
            .into_iter()
            .chain(journal.has_open_intent().then(|| health::OPEN_CHANGE.to_owned()))
            .chain(journal.unknown_records().as_ref().map(health::unknown_records))
            .map(|alert| format!("- {alert}\n"))
            .collect::<String>(),
        hooks(&tally),
        workers::status(&status, ModelList::Omitted),
    ));
    Ok(ExitCode::SUCCESS)
}

fn hooks(HookStatistics { days, sessions, briefings, prompts, files, failures }: &HookStatistics) -> String {
    if *sessions == 0 {
        return format!("- Hooks: none has run in the last {days} days");
    }
    let mut text = format!(
        "- Hooks, in the last {days} days: {} in {}",
        counted(*briefings, "briefing"),
        counted(*sessions, "session")
    );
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

fn daemon(workspace: &Workspace) -> Option<Value> {
    let state = relay::find(workspace)?;
    let mut figures = server::runtime().ok()?.block_on(relay::status(&state)).filter(Value::is_object)?;
    figures["url"] = state.url.into();
    figures["state_file"] = DaemonState::path(&workspace.config, &state.vault).to_string_lossy().into();
    Some(figures)
}
