//! A server's background jobs: flushing the trackers, committing the outbox, syncing, keeping the catalog ready, and
//! cleaning up.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::handle::Workspace;
use super::open_vault::{Indexing, OpenVault};
use super::session::Session;
use super::{hook_state, other_servers};
use crate::commit::{Committer, RetryPolicy};
use crate::deadline::Deadline;
use crate::error::Result;
use crate::logging::{self, LogError};
use crate::vault::write::displaced::DisplacedStore;

/// The jobs wait this long at first, so that they do not compete with the client's handshake and first call.
const OUTBOX_START_DELAY: Duration = Duration::from_millis(100);
const CLEANUP_START_DELAY: Duration = Duration::from_millis(500);
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
const RECONCILE_INTERVAL: Duration = Duration::from_secs(5);
/// The longest wait between retries of a commit that git refused. Retries back off, since signing may prompt each time.
const MAX_RETRY_BACKOFF: Duration = Duration::from_secs(600);
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(20);
const PRUNE_INTERVAL: Duration = Duration::from_secs(3600);
const MAINTENANCE_TIMEOUT: Duration = Duration::from_secs(1800);

/// Starts the background jobs. Each has its own thread, since git can keep any of them waiting.
pub fn start(workspace: &Arc<Workspace>) {
    for job in [catalog_loop, flush_trackers_loop, outbox_loop, cleanup_loop, sync_loop] {
        let workspace = Arc::clone(workspace);
        let _ = thread::Builder::new().spawn(move || job(&workspace));
    }
}

/// Loads the catalog and the word index from the cache, so that the first call need not wait for them. The first build of
/// a vault's cache is left to a call, which can report its progress.
pub fn preload_catalog(workspace: &Arc<Workspace>) {
    let workspace = Arc::clone(workspace);
    let preload = move || {
        let Ok(open) = OpenVault::open(&workspace) else { return };
        if workspace.catalog.is_cached(&open.vault) {
            let deadline = Deadline::after(workspace.config.tool_timeout);
            open.build_index(Indexing::Words, &deadline).ok_or_log("the first call will load the catalog");
        }
    };
    let _ = thread::Builder::new().spawn(preload);
}

/// Replaces the catalog's watcher before it expires, forever, so that a call after a pause need not list the vault.
fn catalog_loop(workspace: &Workspace) {
    loop {
        thread::sleep(RECONCILE_INTERVAL);
        if let Ok(open) = OpenVault::open(workspace) {
            let deadline = Deadline::after(workspace.config.tool_timeout);
            workspace
                .catalog
                .renew_watcher(&open.vault, &deadline)
                .ok_or_log("the next call will list the vault");
        }
    }
}

/// Flushes the trackers every second and checkpoints them periodically, forever. It also holds the lock that shows
/// other servers that this one is running.
fn flush_trackers_loop(workspace: &Workspace) {
    let _presence = other_servers::announce(&workspace.config);
    let mut last_checkpoint = Instant::now();
    loop {
        thread::sleep(FLUSH_INTERVAL);
        workspace.trackers.flush(Duration::from_secs(2));
        if last_checkpoint.elapsed() >= workspace.config.checkpoint_interval {
            workspace.trackers.checkpoint();
            last_checkpoint = Instant::now();
        }
    }
}

/// Every few seconds, commits what is waiting in the outbox and maintains the journal. Changes that git has refused
/// are retried with exponential backoff. Does nothing on a read-only vault.
fn outbox_loop(workspace: &Workspace) {
    if workspace.config.read_only {
        return;
    }
    thread::sleep(OUTBOX_START_DELAY);
    let mut retry_at = Instant::now();
    let mut backoff = RECONCILE_INTERVAL;
    loop {
        let policy = if Instant::now() >= retry_at { RetryPolicy::Retry } else { RetryPolicy::Skip };
        run_git_job(workspace, "outbox", workspace.config.tool_timeout, |committer| {
            let result = committer.reconcile(policy);
            let has_refused_changes = committer.journal.outbox_entries().iter().any(|pending| pending.held);
            if !has_refused_changes {
                retry_at = Instant::now();
                backoff = RECONCILE_INTERVAL;
            } else if policy == RetryPolicy::Retry && result.is_ok() {
                retry_at = Instant::now() + backoff;
                backoff = (backoff * 2).min(MAX_RETRY_BACKOFF);
            }
            result?;
            committer.repair_index_if_needed()
        });
        maintain_journal(workspace);
        thread::sleep(RECONCILE_INTERVAL);
    }
}

/// Finishes a change that a killed process left open, and cleans up after finished ones.
fn maintain_journal(workspace: &Workspace) {
    let Ok(open) = OpenVault::open(workspace) else { return };
    // Whoever holds the write lock finishes such a change itself, so there is no need to wait for the lock.
    let lock_timeout = Duration::ZERO;
    open.recover_interrupted_change(lock_timeout, &Deadline::none());
    // Backups are filed under the vault's path, so the path is recorded in case the vault's folder is renamed later.
    open.journal().record_current_root();
    // The old file of a replaced note is deleted once no editor has it open.
    open.journal().release_replaced_files(&open.displaced());
}

/// Syncs with the remote whenever a sync is due, forever. Does nothing without a sync interval or on a read-only vault.
fn sync_loop(workspace: &Workspace) {
    let config = &workspace.config;
    let Some(interval) = config.sync_interval else { return };
    if config.read_only {
        return;
    }
    loop {
        thread::sleep((interval / 4).clamp(Duration::from_millis(100), RECONCILE_INTERVAL));
        run_git_job(workspace, "sync", config.tool_timeout, |committer| committer.sync_if_due(interval));
    }
}

/// Removes expired files once an hour, and in between lets git run its maintenance, forever.
fn cleanup_loop(workspace: &Workspace) {
    thread::sleep(CLEANUP_START_DELAY);
    loop {
        prune_expired_files(workspace);
        for _ in 0..PRUNE_INTERVAL.as_secs() / MAINTENANCE_INTERVAL.as_secs() {
            thread::sleep(MAINTENANCE_INTERVAL);
            run_git_job(workspace, "maintenance", MAINTENANCE_TIMEOUT, |committer| {
                committer.run_git_maintenance()
            });
        }
    }
}

/// Removes old logs, displaced text, sessions, hook state, lock files and journal records.
fn prune_expired_files(workspace: &Workspace) {
    let config = &workspace.config;
    logging::prune(config);
    DisplacedStore::prune(&config.data_dir);
    Session::prune(config);
    hook_state::prune(config);
    // Counting the servers removes the lock files of dead ones.
    other_servers::count_others(config);
    if !config.read_only
        && let Ok(open) = OpenVault::open(workspace)
    {
        open.journal().prune();
    }
}

/// Runs `work` with a committer whose deadline is `timeout`, and logs a failure under the name `job`. Does nothing if
/// the vault has no repository.
fn run_git_job(
    workspace: &Workspace,
    job: &str,
    timeout: Duration,
    work: impl FnOnce(&Committer) -> Result<()>,
) {
    let Ok(open) = OpenVault::open(workspace) else { return };
    if let Some(committer) = open.committer(&Deadline::after(timeout))
        && let Err(error) = work(&committer)
    {
        tracing::info!(job, error = ?error.kind, "a background job will be tried again");
    }
}
