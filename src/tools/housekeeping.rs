//! What a server does between calls: trackers, the outbox, git's upkeep and old files.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::{Hive, Reads};
use crate::commit::Committer;
use crate::deadline::{Deadline, FileLock};
use crate::error::Result;
use crate::platform::files;
use crate::vault::Vault;
use crate::vault::write::WriteLock;
use crate::vault::write::displaced::Displaced;
use crate::vault::write::journal::Journal;

const FLUSH_EVERY: Duration = Duration::from_secs(1);
const RECONCILE_EVERY: Duration = Duration::from_secs(5);
/// A commit that git refused is tried less and less often, down to this: signing may prompt each time.
const SLOWEST_RETRY: Duration = Duration::from_secs(600);
const UPKEEP_EVERY: Duration = Duration::from_secs(20);
const PRUNE_EVERY: Duration = Duration::from_secs(3600);

impl Hive {
    /// Starts the background threads. Each job has its own, since git can keep any of them waiting.
    pub fn start_housekeeping(self: &Arc<Self>) {
        for job in [Self::keep_trackers, Self::keep_outbox, Self::keep_tidy, Self::keep_synced] {
            let hive = Arc::clone(self);
            let _ = thread::Builder::new().spawn(move || job(&hive));
        }
    }

    fn keep_trackers(&self) {
        let folder = self.presence_folder();
        let take = || FileLock::try_take(&folder.join(std::process::id().to_string()));
        let _presence = files::create_private_folder(&folder).and_then(|()| take());
        let mut checkpointed = Instant::now();
        loop {
            thread::sleep(FLUSH_EVERY);
            self.trackers.flush(Duration::from_secs(2));
            if checkpointed.elapsed() >= self.config.tracking.checkpoint_interval {
                self.trackers.checkpoint();
                checkpointed = Instant::now();
            }
        }
    }

    fn keep_outbox(&self) {
        if self.config.read_only {
            return;
        }
        thread::sleep(Duration::from_millis(100));
        let (mut retry_at, mut backoff) = (Instant::now(), RECONCILE_EVERY);
        loop {
            let retry_held = Instant::now() >= retry_at;
            self.in_background("outbox", self.config.tool_timeout, |committer| {
                let reconciled = committer.reconcile(retry_held);
                if !committer.journal.pending().iter().any(|pending| pending.held) {
                    (retry_at, backoff) = (Instant::now(), RECONCILE_EVERY);
                } else if retry_held && reconciled.is_ok() {
                    (retry_at, backoff) = (Instant::now() + backoff, (backoff * 2).min(SLOWEST_RETRY));
                }
                reconciled.and_then(|()| committer.check_index())
            });
            if let Ok(vault) = Vault::open(&self.config) {
                let journal = Journal::of(&vault);
                journal.remember_place();
                journal.release_replaced(&Displaced::of(&self.config.data_dir, &journal));
            }
            thread::sleep(RECONCILE_EVERY);
        }
    }

    fn keep_synced(&self) {
        while let Some(interval) = self.config.sync_interval.filter(|_| !self.config.read_only) {
            thread::sleep((interval / 4).clamp(Duration::from_millis(100), RECONCILE_EVERY));
            self.in_background("sync", self.config.tool_timeout, |committer| committer.sync_if_due(interval));
        }
    }

    fn keep_tidy(&self) {
        thread::sleep(Duration::from_millis(500));
        loop {
            crate::logging::prune(&self.config);
            Displaced::prune(&self.config.data_dir);
            Reads::prune(&self.config);
            self.competing_processes();
            if let Some(vault) = Vault::open(&self.config).ok().filter(|_| !self.config.read_only) {
                let journal = Journal::of(&vault);
                if journal.has_open_intent() {
                    let _ = WriteLock::take(
                        &vault,
                        &journal,
                        &self.config.data_dir,
                        Duration::from_secs(1),
                        &Deadline::none(),
                    );
                }
                journal.prune();
            }
            for _ in 0..PRUNE_EVERY.as_secs() / UPKEEP_EVERY.as_secs() {
                thread::sleep(UPKEEP_EVERY);
                self.in_background("maintenance", Duration::from_secs(1800), |committer| {
                    committer.maintain()
                });
            }
        }
    }

    /// Runs a git job under a deadline of its own, if there is a repository.
    fn in_background(&self, job: &str, limit: Duration, run: impl FnOnce(&Committer) -> Result<()>) {
        let Ok(vault) = Vault::open(&self.config) else { return };
        let journal = Journal::of(&vault);
        let Some(repo) = journal.repo() else { return };
        if let Err(error) = run(&Committer {
            config: &self.config,
            vault: &vault,
            journal: &journal,
            repo,
            deadline: &Deadline::after(limit),
        }) {
            tracing::info!(job, error = ?error.kind, "a background job will be tried again");
        }
    }

    /// Each server holds a lock on a file here for as long as it lives.
    fn presence_folder(&self) -> PathBuf {
        self.config.data_dir.join("running")
    }

    /// How many other servers share the data folder. The files of dead ones are removed on the way.
    pub(super) fn competing_processes(&self) -> usize {
        let others = fs::read_dir(self.presence_folder())
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_name() != *std::process::id().to_string());
        let is_alive = |entry: &fs::DirEntry| match FileLock::try_take(&entry.path()) {
            Ok(Some(_free)) if files::age(&entry.path()) > Duration::from_secs(60) => {
                let _ = fs::remove_file(entry.path());
                false
            }
            taken => matches!(taken, Ok(None)),
        };
        others.filter(is_alive).count()
    }
}
