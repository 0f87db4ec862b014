//! One [`Deadline`] for each call, and the only ways to wait under it. Read this file first.
//!
//! A call creates its deadline and passes it down to everything that may block. A thread cannot be cancelled, so each
//! wait polls the deadline: a sleep or a mutex here, a file lock in `lock.rs`, and a child process in `supervisor.rs`.
//! The deadline also records whether the call has changed a note, which its timeout error must say.

mod lock;
pub mod supervisor;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard};

pub use self::lock::FileLock;
use crate::error::{Error, ErrorKind, Result};

/// How often a wait checks whether its call has been cancelled or has timed out.
pub const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A callback for the progress of a long step: the units done, the total, and a description of the step.
pub type Progress = Box<dyn Fn(usize, usize, &str) + Send + Sync>;

/// How long an exiting process waits for a change that is being applied. Only a disk that hangs takes so long.
const LAST_CHANGE_TIMEOUT: Duration = Duration::from_secs(10);

static PROCESS_EXITING: AtomicBool = AtomicBool::new(false);
/// Held for reading while a change is being applied, and taken for writing by a process that is exiting.
static CHANGES_IN_PROGRESS: RwLock<()> = RwLock::new(());

/// The time that one call has, shared by everything that works for it.
#[derive(Clone)]
pub struct Deadline(Arc<SharedDeadline>);

struct SharedDeadline {
    started: Instant,
    limit: Duration,
    /// The last part of `limit`, which is reserved for sending the answer.
    margin: Duration,
    cancelled: AtomicBool,
    /// Whether the call has changed a note on disk.
    has_written: Mutex<bool>,
    /// The name of each lock that the call has waited for, and how long it waited.
    waits: Mutex<Vec<(&'static str, Duration)>>,
    progress: Option<Progress>,
    /// A guard that keeps the client's next change waiting until this call's change is on disk.
    turn_guard: Mutex<Option<Box<dyn Send>>>,
}

impl Deadline {
    /// A deadline `limit` from now.
    pub fn after(limit: Duration) -> Self {
        Self::with_progress(limit, None)
    }

    /// A deadline `limit` from now that passes progress reports to `progress`. A twentieth of `limit`, and at most a
    /// second, is reserved for sending the answer.
    pub fn with_progress(limit: Duration, progress: Option<Progress>) -> Self {
        Self(Arc::new(SharedDeadline {
            started: Instant::now(),
            limit,
            margin: (limit / 20).min(Duration::from_secs(1)),
            cancelled: AtomicBool::new(false),
            has_written: Mutex::new(false),
            waits: Mutex::default(),
            progress,
            turn_guard: Mutex::default(),
        }))
    }

    /// A deadline for work that only the end of the process should stop.
    pub fn none() -> Self {
        Self::after(Duration::from_secs(365 * 86_400))
    }

    /// The time after the call's start by which the call must answer. That is a little before the limit, because a
    /// client that waits exactly as long as the limit, as the TypeScript SDK does by default, must still hear whether
    /// anything changed.
    pub fn answer_by(&self) -> Duration {
        self.0.limit - self.0.margin / 2
    }

    /// The time left for work, without the margin for the answer; zero once the call is cancelled.
    pub fn remaining(&self) -> Duration {
        if self.is_cancelled() {
            Duration::ZERO
        } else {
            self.0.limit.saturating_sub(self.0.margin + self.elapsed())
        }
    }

    /// Time used so far.
    pub fn elapsed(&self) -> Duration {
        self.0.started.elapsed()
    }

    /// The time that the call was given.
    pub fn limit(&self) -> Duration {
        self.0.limit
    }

    /// Whether this call has been cancelled, or the whole process is exiting.
    fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::SeqCst) || PROCESS_EXITING.load(Ordering::SeqCst)
    }

    /// Ends the call now.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::SeqCst);
    }

    /// Fails if the call has timed out or been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.remaining().is_zero() { Err(self.expiry_error()) } else { Ok(()) }
    }

    /// Checks the deadline for the last time before a note changes. If there is time left, marks the call as having
    /// written, so that a later timeout error says that a note changed.
    pub fn begin_change(&self) -> Result<()> {
        let mut has_written = self.0.has_written.lock();
        if self.remaining().is_zero() {
            // Building the error takes the same mutex.
            drop(has_written);
            return Err(self.expiry_error());
        }
        *has_written = true;
        Ok(())
    }

    /// Marks the call as having written, because an earlier attempt with the same idempotency key changed a note. A
    /// timeout error then says that a note changed.
    pub fn mark_changed(&self) {
        *self.0.has_written.lock() = true;
    }

    /// Whether this call, or an earlier attempt at it, has changed a note.
    pub fn has_changed(&self) -> bool {
        *self.0.has_written.lock()
    }

    /// Clears the mark that [`Self::begin_change`] set, when the note was not changed after all.
    pub fn abandon_change(&self) {
        *self.0.has_written.lock() = false;
    }

    /// Keeps `guard` alive until [`Self::let_next_change_start`] is called. The guard makes the client's next change
    /// wait, so that the client's changes are written in order.
    pub fn hold_until_written(&self, guard: impl Send + 'static) {
        *self.0.turn_guard.lock() = Some(Box::new(guard));
    }

    /// Drops the guard that makes the client's next change wait. Call it once this call's change has released the write
    /// lock.
    pub fn let_next_change_start(&self) {
        self.0.turn_guard.lock().take();
    }

    /// The error for a call that has timed out or been cancelled. It says whether a note was changed, and so whether
    /// the call may be sent again.
    pub fn expiry_error(&self) -> Error {
        let had_time_left = self.elapsed() + self.0.margin < self.0.limit;
        let ended = if had_time_left {
            "The call was cancelled".to_owned()
        } else {
            format!("The call timed out after {} s (HIVE_TOOL_TIMEOUT)", self.0.limit.as_secs_f64())
        };
        if self.has_changed() {
            let cause =
                format!("{ended}: partial state — disk write succeeded, but its commit may be missing.");
            Error::new(
                ErrorKind::Expired,
                cause,
                "Do not send it again; the commit is retried in the background.",
            )
        } else {
            Error::new(ErrorKind::Expired, format!("{ended}; nothing changed."), "It is safe to try again.")
        }
    }

    /// Sleeps for `pause`, but fails as soon as the call times out or is cancelled.
    pub fn sleep(&self, pause: Duration) -> Result<()> {
        let started = Instant::now();
        while let Some(time_left) = pause.checked_sub(started.elapsed()) {
            self.check()?;
            std::thread::sleep(time_left.min(POLL_INTERVAL).min(self.remaining()));
        }
        self.check()
    }

    /// Locks a `mutex` that another call may hold for long, and fails if this call times out or is cancelled first.
    pub fn lock<'a, T>(&self, mutex: &'a Mutex<T>) -> Result<MutexGuard<'a, T>> {
        loop {
            if let Some(guard) = mutex.try_lock_for(POLL_INTERVAL) {
                return Ok(guard);
            }
            self.check()?;
        }
    }

    /// Records a wait for the lock called `lock`, for the call's log line.
    pub fn record_wait(&self, lock: &'static str, waited: Duration) {
        self.0.waits.lock().push((lock, waited));
    }

    /// The name of each lock that the call has waited for so far, and how long it waited.
    pub fn waits(&self) -> Vec<(&'static str, Duration)> {
        self.0.waits.lock().clone()
    }

    /// Reports to the progress callback, if there is one, that `done` of `total` units of `step` are finished.
    pub fn report_progress(&self, done: usize, total: usize, step: &str) {
        if let Some(progress) = &self.0.progress {
            progress(done, total, step);
        }
    }
}

/// Cancels every call in the process.
fn cancel_all() {
    PROCESS_EXITING.store(true, Ordering::SeqCst);
}

/// Keeps the process from exiting while the returned guard lives, so that it leaves no change half applied.
pub fn delay_exit() -> RwLockReadGuard<'static, ()> {
    CHANGES_IN_PROGRESS.read()
}

/// Waits for the changes that hold a [`delay_exit`] guard. The lock is never released, so no change starts afterwards.
fn await_changes() {
    std::mem::forget(CHANGES_IN_PROGRESS.try_write_for(LAST_CHANGE_TIMEOUT));
}
