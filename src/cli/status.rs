//! `status`: the outbox, index, budget, workers and daemon at a glance.

use std::process::ExitCode;

use serde_json::{Value, json};

use super::output::{self, Format};
use super::server;
use crate::commit;
use crate::config::Config;
use crate::daemon::relay;
use crate::daemon::state::Announcement;
use crate::deadline::Deadline;
use crate::error::Result;
use crate::reply::workers::{self, Models};
use crate::vault::Vault;
use crate::vault::write::journal::Journal;

pub fn run(format: &Format) -> Result<ExitCode> {
    let hive = server::for_command()?;
    let (config, deadline) = (&hive.config, Deadline::after(hive.config.tool_timeout));
    let vault = Vault::open(config)?;
    let (journal, cache) = (Journal::of(&vault), hive.catalog.cache(&vault));
    let (waiting, conflict) = (journal.pending(), commit::sync::conflict(&journal));
    let meaning = hive
        .describe_meaning(&vault, &deadline)
        .unwrap_or_else(|error| format!("not working. {}", output::describe(&error)));
    let daemon = daemon(config, &vault);
    let status = hive.workers.status(&deadline);
    if format.json {
        let (month, budget) = (&status.month, status.budget);
        let paths: Vec<_> = waiting.iter().flat_map(|pending| &pending.record.paths).collect();
        let trouble = month.as_ref().err().map(output::describe);
        output::print_json(&json!({
            "vault": vault.root().to_string_lossy(),
            "outbox": { "pending": waiting.len(), "paths": paths, "unknown_records": journal.unknown_records() },
            "sync_conflict": conflict,
            "index": {
                "folder": cache.folder().to_string_lossy(),
                "bytes": cache.size(),
                "search_by_meaning": meaning,
            },
            "budget": { "limit_usd": budget, "month": month.as_ref().ok(), "error": trouble },
            "workers": status.providers.iter().map(workers::provider_json).collect::<Vec<_>>(),
            "daemon": daemon,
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
         meaning: {meaning}\n{}\n- Daemon: {daemon}",
        vault.root().display(),
        waiting.len(),
        conflict
            .into_iter()
            .chain(journal.unknown_records())
            .map(|alert| format!("- {alert}\n"))
            .collect::<String>(),
        workers::status(&status, Models::Omitted),
    ));
    Ok(ExitCode::SUCCESS)
}

fn daemon(config: &Config, vault: &Vault) -> Option<Value> {
    let state = relay::find(config)?;
    let mut figures = server::runtime().ok()?.block_on(relay::status(&state)).filter(Value::is_object)?;
    figures["url"] = state.url.into();
    figures["state_file"] = Announcement::path(config, vault.root()).to_string_lossy().into();
    Some(figures)
}
