//! The commit lock, which also remembers our running git in case its server is killed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::Repo;
use super::message::TRAILER;
use crate::deadline::{Deadline, FileLock, supervisor};
use crate::error::{IoContext, Result};
use crate::platform::{files, process};

const LOCK: &str = "hive-commit.lock";
/// The running child's id, and its birthmark: what tells it from a later process with the same id.
const CHILD: &str = "hive-commit.child";
/// The identity of the `index.lock` that the child was seen to have open.
const SEEN_LOCK: &str = "hive-commit.seen";
/// The child's standard input, locked for as long as the child lives.
const INPUT: &str = "hive-commit.input";

/// The right to run git commands that change the repository.
pub struct CommitLock {
    _lock: FileLock,
    repo: Repo,
    /// Set when another program has written the index between our staging and the commit of that.
    index_rewritten: AtomicBool,
}

impl Repo {
    /// The commit lock, if nobody has it.
    pub fn try_commit_lock(&self) -> Result<Option<CommitLock>> {
        let lock = FileLock::try_take(&self.git_dir.join(LOCK)).cannot("take the commit lock")?;
        Ok(lock.map(|lock| CommitLock::inherit(lock, self)))
    }

    /// Waits for the commit lock. Take it before the write lock, never after.
    pub fn commit_lock(&self, patience: Duration, deadline: &Deadline) -> Result<CommitLock> {
        FileLock::take(&self.git_dir.join(LOCK), "commit", patience, deadline)
            .map(|lock| CommitLock::inherit(lock, self))
    }
}

impl CommitLock {
    fn inherit(lock: FileLock, repo: &Repo) -> Self {
        let commit_lock = Self { _lock: lock, repo: repo.clone(), index_rewritten: AtomicBool::new(false) };
        commit_lock.clean_up_after_child();
        commit_lock
    }

    /// Whether another program wrote the index during a commit since this was last asked.
    pub fn take_index_rewritten(&self) -> bool {
        self.index_rewritten.swap(false, Ordering::Relaxed)
    }

    pub(super) fn note_rewritten_index(&self) {
        self.index_rewritten.store(true, Ordering::Relaxed);
    }

    fn file(&self, name: &str) -> PathBuf {
        self.repo.git_dir.join(name)
    }

    /// A file that holds `input`, for a child to read. Its lock shows from any container that the child lives.
    pub(super) fn input_file(&self, input: &[u8]) -> std::io::Result<fs::File> {
        let _ = fs::remove_file(self.file(INPUT));
        fs::write(self.file(INPUT), input)?;
        let file = fs::File::open(self.file(INPUT))?;
        if file.try_lock_shared().is_err() {
            let _ = fs::remove_file(self.file(INPUT));
        }
        Ok(file)
    }

    /// Notes the child, and watches which `index.lock` it takes until the returned sender is dropped.
    pub(super) fn record(&self, id: u32) -> Sender<()> {
        // If this cannot be written, a leftover lock is taken for someone else's and left alone.
        let _ = fs::write(self.file(CHILD), format!("{id}\n{}", process::birthmark(id).unwrap_or_default()));
        crate::fail_point::reach("commit-running");
        let (running, ended) = mpsc::channel();
        let (index_lock, seen) = (self.repo.index_lock(), self.file(SEEN_LOCK));
        let watch = move || {
            let started = Instant::now();
            // Git takes its lock as it starts, so the looks are close together at first.
            let pause =
                || (started.elapsed() / 20).clamp(Duration::from_micros(500), Duration::from_millis(50));
            while ended.recv_timeout(pause()) == Err(RecvTimeoutError::Timeout) {
                let Ok(lock) = files::canonical(&index_lock) else { continue };
                if let Some(identity) = process::open_file_of(id, &lock).as_ref().and_then(files::identity) {
                    let _ = fs::write(seen, identity);
                    return;
                }
            }
        };
        let _ = std::thread::Builder::new().spawn(watch);
        running
    }

    /// Waits for the recorded child to end, whether it is ours or a killed server's, and removes what it left.
    pub(super) fn clean_up_after_child(&self) {
        let Ok(record) = fs::read_to_string(self.file(CHILD)) else { return };
        if let Some((id, birthmark)) = record.split_once('\n')
            && let Ok(id) = id.parse()
            && self.wait_or_end(id, birthmark)
        {
            self.remove_index_lock_of(id);
            self.remove_branch_locks();
        }
        for name in [CHILD, SEEN_LOCK, INPUT] {
            let _ = fs::remove_file(self.file(name));
        }
    }

    /// Gives the child a second to finish and then ends it. Returns whether it is surely gone.
    fn wait_or_end(&self, id: u32, birthmark: &str) -> bool {
        let is_running = || process::birthmark(id).is_some_and(|now| now == birthmark);
        let started = Instant::now();
        while is_running() && started.elapsed() < Duration::from_secs(1) {
            std::thread::sleep(Duration::from_millis(2));
        }
        if is_running() {
            supervisor::end_group(id, Duration::from_millis(500));
            std::thread::sleep(Duration::from_millis(10));
        }
        // A child in another container cannot be seen from here, unless the machine has been restarted since.
        let boot_of = |mark: &str| mark.split(' ').next().map(str::to_owned);
        let could_be_seen = process::id_space().is_some_and(|space| {
            birthmark.starts_with(&space) || (!birthmark.is_empty() && boot_of(&space) != boot_of(birthmark))
        });
        (could_be_seen || self.is_input_unlocked()) && !is_running()
    }

    /// Whether the child has let go of its input, and so has ended. Only on Linux is it known to inherit that lock.
    fn is_input_unlocked(&self) -> bool {
        process::id_space().is_some()
            && fs::File::open(self.file(INPUT)).is_ok_and(|file| file.try_lock().is_ok())
    }

    /// `index.lock` names no owner. It is the dead child's if the child was seen to have that very file open,
    /// or if it is no newer than `next-index-<pid>.lock`, which `git commit --only` makes once it holds it.
    fn remove_index_lock_of(&self, id: u32) {
        let next_index = self.file(&format!("next-index-{id}.lock"));
        if let Ok(lock) = self.repo.index_lock().metadata() {
            let seen = fs::read_to_string(self.file(SEEN_LOCK)).ok();
            let was_seen = seen.is_some() && seen == files::identity(&lock);
            if was_seen || is_no_newer(&self.repo.index_lock(), &next_index) {
                tracing::warn!(pid = id, "removing the index.lock of our killed git");
                let _ = fs::remove_file(self.repo.index_lock());
            }
        }
        let _ = fs::remove_file(next_index);
    }

    /// A branch's lock holds the commit that it was to point at, which shows whether that commit is ours.
    /// Git takes `HEAD.lock` just before it.
    fn remove_branch_locks(&self) {
        let Some(branch) = self.repo.branch_reference() else { return };
        let branch_lock = self.file(&format!("{branch}.lock"));
        let Some(id) = files::read_settings(&branch_lock) else { return };
        let Some(library) = self.repo.library() else { return };
        let Ok(commit) = id.trim().parse().and_then(|id| library.find_commit(id)) else { return };
        let is_next = commit.parent_id(0).ok() == library.refname_to_id("HEAD").ok();
        if is_next && String::from_utf8_lossy(commit.message_bytes()).contains(TRAILER) {
            tracing::warn!("removing the branch's lock of our killed git");
            if is_no_newer(&self.file("HEAD.lock"), &branch_lock) {
                let _ = fs::remove_file(self.file("HEAD.lock"));
            }
            let _ = fs::remove_file(branch_lock);
        }
    }
}

fn is_no_newer(file: &Path, other: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    modified(file).zip(modified(other)).is_some_and(|(own, other)| own <= other)
}
