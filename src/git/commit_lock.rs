//! The commit lock. It also records our running git child, so that the next holder can clean up after a killed server.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::Repo;
use super::message::TRAILER;
use crate::deadline::{Deadline, FileLock, supervisor};
use crate::error::{IoContext, Result};
use crate::platform::{files, process};

const LOCK_FILE: &str = "hive-commit.lock";
/// Holds the running child's pid and its start stamp, which tells it from a later process with the same pid.
const CHILD_FILE: &str = "hive-commit.child";
/// Holds the file identity of the `index.lock` that the child was seen to have open.
const SEEN_LOCK_FILE: &str = "hive-commit.seen";
/// The child's standard input, locked for as long as the child lives.
const INPUT_FILE: &str = "hive-commit.input";

/// How long a recorded child may take to exit by itself before it is killed.
const CHILD_EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// The right to run git commands that change the repository.
pub struct CommitLock {
    _lock: FileLock,
    repo: Repo,
    /// Set when another program wrote the index after we staged files and before we committed them.
    index_rewritten: AtomicBool,
}

impl Repo {
    /// Takes the commit lock without waiting. `None` if it is held.
    pub fn try_commit_lock(&self) -> Result<Option<CommitLock>> {
        let lock = FileLock::try_take(&self.git_dir.join(LOCK_FILE)).cannot("take the commit lock")?;
        Ok(lock.map(|lock| CommitLock::take_over(lock, self)))
    }

    /// Waits up to `timeout` for the commit lock. Take it before the write lock, never after.
    pub fn commit_lock(&self, timeout: Duration, deadline: &Deadline) -> Result<CommitLock> {
        FileLock::take(&self.git_dir.join(LOCK_FILE), "commit", timeout, deadline)
            .map(|lock| CommitLock::take_over(lock, self))
    }
}

impl CommitLock {
    /// Wraps a freshly taken `lock`, and cleans up after any git child that the previous holder left behind.
    fn take_over(lock: FileLock, repo: &Repo) -> Self {
        let commit_lock = Self { _lock: lock, repo: repo.clone(), index_rewritten: AtomicBool::new(false) };
        commit_lock.clean_up_after_child();
        commit_lock
    }

    /// Whether another program wrote the index during one of our commits. Reading the flag clears it.
    pub fn take_index_rewritten(&self) -> bool {
        self.index_rewritten.swap(false, Ordering::Relaxed)
    }

    /// Records that another program wrote the index during one of our commits.
    pub(super) fn mark_index_rewritten(&self) {
        self.index_rewritten.store(true, Ordering::Relaxed);
    }

    /// The path of `name` in the git directory.
    fn git_file(&self, name: &str) -> PathBuf {
        self.repo.git_dir.join(name)
    }

    /// Writes `input` to a file, and opens the file to be a git child's standard input. The child inherits a lock on
    /// the file, so that even a process in another container can tell whether the child is alive.
    pub(super) fn input_file(&self, input: &[u8]) -> std::io::Result<fs::File> {
        let path = self.git_file(INPUT_FILE);
        let _ = fs::remove_file(&path);
        fs::write(&path, input)?;
        let file = fs::File::open(&path)?;
        if file.try_lock_shared().is_err() {
            // An unlocked input file would be read as proof that the child has exited.
            let _ = fs::remove_file(&path);
        }
        Ok(file)
    }

    /// Records the git child `pid` on disk, and starts a thread that watches which `index.lock` the child opens.
    /// Dropping the returned sender stops that thread.
    pub(super) fn record_child(&self, pid: u32) -> Sender<()> {
        let start_stamp = process::process_identity(pid).unwrap_or_default();
        // If this write fails, any git lock file that the child leaves is taken for someone else's and is not removed.
        let _ = fs::write(self.git_file(CHILD_FILE), format!("{pid}\n{start_stamp}"));
        crate::fail_point::reach("commit-running");
        let (stop_sender, stop) = mpsc::channel();
        let index_lock = self.repo.index_lock();
        let seen_file = self.git_file(SEEN_LOCK_FILE);
        let _ =
            std::thread::Builder::new().spawn(move || watch_index_lock(pid, &index_lock, &seen_file, &stop));
        stop_sender
    }

    /// Waits for the recorded git child to exit, kills the child if it does not, and removes the lock files that the
    /// child left. The child was started either by this process or by a server that has been killed.
    pub(super) fn clean_up_after_child(&self) {
        let Ok(record) = fs::read_to_string(self.git_file(CHILD_FILE)) else { return };
        if let Some((pid, start_stamp)) = record.split_once('\n')
            && let Ok(pid) = pid.parse()
            && self.wait_or_kill(pid, start_stamp)
        {
            self.remove_index_lock_of(pid);
            self.remove_branch_locks();
        }
        for name in [CHILD_FILE, SEEN_LOCK_FILE, INPUT_FILE] {
            let _ = fs::remove_file(self.git_file(name));
        }
    }

    /// Gives the child `pid` a second to exit, and then kills it. Returns whether the child is certainly gone.
    /// `start_stamp` is the child's recorded identity, which distinguishes it from a later process with the same `pid`.
    fn wait_or_kill(&self, pid: u32, start_stamp: &str) -> bool {
        let is_running = || process::process_identity(pid).is_some_and(|current| current == start_stamp);
        let started = Instant::now();
        while is_running() && started.elapsed() < CHILD_EXIT_TIMEOUT {
            std::thread::sleep(Duration::from_millis(2));
        }
        if is_running() {
            supervisor::end_group(pid, Duration::from_millis(500));
            std::thread::sleep(Duration::from_millis(10));
        }
        // A child in another container is invisible by pid, so only its input file shows that it has exited.
        (can_check_by_pid(start_stamp) || self.is_input_unlocked()) && !is_running()
    }

    /// Whether the lock on the child's input file is free, which proves that the child has exited. Always false outside
    /// Linux, where a child is not known to inherit that lock.
    fn is_input_unlocked(&self) -> bool {
        let is_linux = process::boot_and_pid_namespace().is_some();
        is_linux && fs::File::open(self.git_file(INPUT_FILE)).is_ok_and(|file| file.try_lock().is_ok())
    }

    /// Removes git's `index.lock` if the dead child `pid` left it, and removes that child's temporary index.
    ///
    /// `index.lock` does not name its owner, so one of two signs must show that it is the child's. Either the child was
    /// seen to have that very file open, or the file is no newer than `next-index-<pid>.lock`, which `git commit
    /// --only` creates after locking the index.
    fn remove_index_lock_of(&self, pid: u32) {
        let next_index = self.git_file(&format!("next-index-{pid}.lock"));
        let index_lock = self.repo.index_lock();
        if index_lock.exists() {
            let seen_identity = fs::read_to_string(self.git_file(SEEN_LOCK_FILE)).ok();
            let was_seen_open = seen_identity.is_some() && seen_identity == files::identity(&index_lock);
            if was_seen_open || is_no_newer(&index_lock, &next_index) {
                tracing::warn!(pid, "removing the index.lock of our killed git");
                let _ = fs::remove_file(index_lock);
            }
        }
        let _ = fs::remove_file(next_index);
    }

    /// Removes the lock files of the current branch and of HEAD, if our killed git left them.
    ///
    /// The branch's lock holds the id of the commit that the branch was about to point at, which shows whether that
    /// commit is ours. Git takes `HEAD.lock` just before the branch's lock.
    fn remove_branch_locks(&self) {
        let Some(branch) = self.repo.branch_ref() else { return };
        let branch_lock = self.git_file(&format!("{branch}.lock"));
        let Some(id) = files::read_settings(&branch_lock) else { return };
        let Some(libgit2) = self.repo.libgit2() else { return };
        let Ok(commit) = id.trim().parse().and_then(|id| libgit2.find_commit(id)) else { return };
        let is_child_of_head = commit.parent_id(0).ok() == libgit2.refname_to_id("HEAD").ok();
        if is_child_of_head && String::from_utf8_lossy(commit.message_bytes()).contains(TRAILER) {
            tracing::warn!("removing the branch's lock of our killed git");
            if is_no_newer(&self.git_file("HEAD.lock"), &branch_lock) {
                let _ = fs::remove_file(self.git_file("HEAD.lock"));
            }
            let _ = fs::remove_file(branch_lock);
        }
    }
}

/// Polls until the process `pid` has `index_lock` open, and then writes that file's identity to `seen_file`. Returns
/// early when the sender of `stop` is dropped.
fn watch_index_lock(pid: u32, index_lock: &Path, seen_file: &Path, stop: &Receiver<()>) {
    let started = Instant::now();
    // Git takes its lock as it starts, so polling is frequent at first and then slows down.
    let poll_interval =
        || (started.elapsed() / 20).clamp(Duration::from_micros(500), Duration::from_millis(50));
    while stop.recv_timeout(poll_interval()) == Err(RecvTimeoutError::Timeout) {
        // The identity is read twice, since another program's lock could replace the file in between.
        if let Ok(lock_path) = files::canonical(index_lock)
            && let Some(identity) = files::identity(&lock_path)
            && process::has_open(pid, &lock_path)
            && files::identity(&lock_path).as_ref() == Some(&identity)
        {
            let _ = fs::write(seen_file, identity);
            return;
        }
    }
}

/// Whether a pid lookup from this process can tell if the process with `start_stamp` is alive. That holds for a process
/// in our pid namespace, and for one from before the last reboot, which must be dead. A stamp starts with a boot id and
/// a pid namespace.
fn can_check_by_pid(start_stamp: &str) -> bool {
    let Some(our_id_space) = process::boot_and_pid_namespace() else { return false };
    let our_boot_id = our_id_space.split(' ').next();
    let is_from_earlier_boot = !start_stamp.is_empty() && start_stamp.split(' ').next() != our_boot_id;
    start_stamp.starts_with(&our_id_space) || is_from_earlier_boot
}

/// Whether `file` was last modified no later than `reference`. False if either is missing.
fn is_no_newer(file: &Path, reference: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    match (modified(file), modified(reference)) {
        (Some(file_time), Some(reference_time)) => file_time <= reference_time,
        _ => false,
    }
}
