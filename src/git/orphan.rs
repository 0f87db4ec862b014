//! The commit lock, which also remembers our running git in case its server is killed.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::Repo;
use crate::deadline::{Deadline, FileLock, supervisor};
use crate::error::{Cannot, Result};
use crate::platform::process;

const LOCK: &str = "hive-commit.lock";

/// The right to run git commands that change the repository.
pub struct Lease {
    _lock: FileLock,
    git_dir: PathBuf,
}

impl Repo {
    /// The lease, if nobody has it.
    pub fn try_lease(&self) -> Result<Option<Lease>> {
        let lock = FileLock::try_take(&self.git_dir.join(LOCK)).cannot("take the commit lock")?;
        Ok(lock.map(|lock| Lease::inherit(lock, self)))
    }

    /// Waits for the lease. Take it before the write lock, never after.
    pub fn lease(&self, patience: Duration, deadline: &Deadline) -> Result<Lease> {
        FileLock::take(&self.git_dir.join(LOCK), "commit", patience, deadline)
            .map(|lock| Lease::inherit(lock, self))
    }
}

impl Lease {
    fn inherit(lock: FileLock, repo: &Repo) -> Self {
        let lease = Self { _lock: lock, git_dir: repo.git_dir.clone() };
        lease.clear();
        lease
    }

    fn note(&self) -> PathBuf {
        self.git_dir.join("hive-commit.child")
    }

    pub(super) fn record(&self, id: u32) {
        // Without the note, a leftover lock counts as someone else's, which is the safe side.
        let _ = fs::write(self.note(), format!("{id}\n{}", process::birthmark(id).unwrap_or_default()));
        crate::fail_point::reach("commit-running");
    }

    /// Sees the recorded child out, whether it is ours or a killed server's, and cleans up after it.
    pub(super) fn clear(&self) {
        let Ok(note) = fs::read_to_string(self.note()) else { return };
        if let Some((Ok(id), birthmark)) = note.split_once('\n').map(|(id, mark)| (id.parse::<u32>(), mark)) {
            let is_running = || process::birthmark(id).is_some_and(|now| now == birthmark);
            let started = Instant::now();
            while is_running() && started.elapsed() < Duration::from_secs(1) {
                std::thread::sleep(Duration::from_millis(2));
            }
            if is_running() {
                supervisor::end_group(id, Duration::from_millis(500));
                std::thread::sleep(Duration::from_millis(10));
            }
            // In another container, the same id is another process and ours may still be at work.
            let boot_of = |mark: &str| mark.split(' ').next().map(str::to_owned);
            let can_tell = process::id_space().is_some_and(|space| {
                birthmark.starts_with(&space)
                    || (!birthmark.is_empty() && boot_of(&space) != boot_of(birthmark))
            });
            if can_tell && !is_running() {
                self.remove_locks_of(id);
            }
        }
        let _ = fs::remove_file(self.note());
    }

    /// `index.lock` names no owner. But `git commit --only` makes `next-index-<pid>.lock` once it
    /// holds it, so an `index.lock` no newer than that file is the dead child's.
    fn remove_locks_of(&self, id: u32) {
        let (index_lock, proof) =
            (self.git_dir.join("index.lock"), self.git_dir.join(format!("next-index-{id}.lock")));
        let modified = |path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
        let Some(proven) = modified(&proof) else { return };
        if modified(&index_lock).is_some_and(|locked| locked <= proven) {
            tracing::warn!(pid = id, "removing the index.lock of our killed git");
            let _ = fs::remove_file(&index_lock);
        }
        let _ = fs::remove_file(&proof);
    }
}
