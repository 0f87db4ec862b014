//! What a server does between calls: trackers, the outbox, git's upkeep and old files.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::handle::Workspace;
use super::open_vault::OpenVault;
use super::session::Session;
use super::{hook_state, other_servers};
use crate::commit::{Committer, RetryPolicy};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::logging;
use crate::vault::write::displaced::DisplacedStore;

const FLUSH_EVERY: Duration = Duration::from_secs(1);
const RECONCILE_EVERY: Duration = Duration::from_secs(5);
/// A commit that git refused is tried less and less often, down to this: signing may prompt each time.
const SLOWEST_RETRY: Duration = Duration::from_secs(600);
const UPKEEP_EVERY: Duration = Duration::from_secs(20);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);

/// Starts the background threads. Each job has its own, since git can keep any of them waiting.
pub fn start(workspace: &Arc<Workspace>) {
    for job in [store_trackers, empty_outbox, tidy_up, sync] {
        let workspace = Arc::clone(workspace);
        let _ = thread::Builder::new().spawn(move || job(&workspace));
    }
}

fn store_trackers(workspace: &Workspace) {
    let _presence = other_servers::announce(&workspace.config);
    let mut checkpointed = Instant::now();
    loop {
        thread::sleep(FLUSH_EVERY);
        workspace.trackers.flush(Duration::from_secs(2));
        if checkpointed.elapsed() >= workspace.config.checkpoint_interval {
            workspace.trackers.checkpoint();
            checkpointed = Instant::now();
        }
    }
}

fn empty_outbox(workspace: &Workspace) {
    if workspace.config.read_only {
        return;
    }
    thread::sleep(Duration::from_millis(100));
    let (mut retry_at, mut backoff) = (Instant::now(), RECONCILE_EVERY);
    loop {
        let held = if Instant::now() >= retry_at { RetryPolicy::Retry } else { RetryPolicy::Leave };
        run_git_job(workspace, "outbox", workspace.config.tool_timeout, |committer| {
            let reconciled = committer.reconcile(held);
            if !committer.journal.pending().iter().any(|pending| pending.held) {
                (retry_at, backoff) = (Instant::now(), RECONCILE_EVERY);
            } else if held == RetryPolicy::Retry && reconciled.is_ok() {
                (retry_at, backoff) = (Instant::now() + backoff, (backoff * 2).min(SLOWEST_RETRY));
            }
            reconciled?;
            committer.check_index()
        });
        if let Ok(open) = OpenVault::of(workspace) {
            open.settle_interrupted_change(Duration::ZERO, &Deadline::none());
            open.journal().remember_place();
            open.journal().release_replaced(&open.displaced());
        }
        thread::sleep(RECONCILE_EVERY);
    }
}

fn sync(workspace: &Workspace) {
    let config = &workspace.config;
    let Some(interval) = config.sync_interval else { return };
    if config.read_only {
        return;
    }
    loop {
        thread::sleep((interval / 4).clamp(Duration::from_millis(100), RECONCILE_EVERY));
        run_git_job(workspace, "sync", config.tool_timeout, |committer| committer.sync_if_due(interval));
    }
}

fn tidy_up(workspace: &Workspace) {
    let config = &workspace.config;
    thread::sleep(Duration::from_millis(500));
    loop {
        logging::prune(config);
        DisplacedStore::prune(&config.data_dir);
        Session::prune(config);
        hook_state::prune(config);
        other_servers::count_others(config);
        if !config.read_only
            && let Ok(open) = OpenVault::of(workspace)
        {
            open.journal().prune();
        }
        for _ in 0..PRUNE_EVERY.as_secs() / UPKEEP_EVERY.as_secs() {
            thread::sleep(UPKEEP_EVERY);
            run_git_job(workspace, "maintenance", Duration::from_secs(1800), |committer| {
                committer.maintain()
            });
        }
    }
}

/// Runs `work` under a deadline of its own, if there is a repository.
fn run_git_job(
    workspace: &Workspace,
    job: &str,
    limit: Duration,
    work: impl FnOnce(&Committer) -> Result<()>,
) {
    let Ok(open) = OpenVault::of(workspace) else { return };
    if let Some(committer) = open.committer(&Deadline::after(limit))
        && let Err(error) = work(&committer)
    {
        tracing::info!(job, error = ?error.kind, "a background job will be tried again");
    }
}
