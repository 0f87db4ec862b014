//! One deadline per call, and the only ways to wait under it: for a lock or for a child process.

mod lock;
pub mod supervisor;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard};

pub use self::lock::FileLock;
use crate::error::{Error, ErrorKind, Result};

/// How often a wait looks up to see whether its call was cancelled.
pub const GLANCE: Duration = Duration::from_millis(20);

/// Receives the progress of a long step: done, total, and what is being done.
pub type Progress = Box<dyn Fn(usize, usize, &str) + Send + Sync>;

/// How long the end of the process waits for a change. Only a disk that hangs takes so long.
const LAST_CHANGE_TIMEOUT: Duration = Duration::from_secs(10);

static PROCESS_ENDING: AtomicBool = AtomicBool::new(false);
/// Held for reading by each change that is landing.
static LANDING: RwLock<()> = RwLock::new(());

/// The time that one call has, shared by everything that works for it.
#[derive(Clone)]
pub struct Deadline(Arc<SharedDeadline>);

struct SharedDeadline {
    started: Instant,
    limit: Duration,
    /// The end of `limit` that is kept for the answer.
    margin: Duration,
    cancelled: AtomicBool,
    written: Mutex<bool>,
    waits: Mutex<Vec<(&'static str, Duration)>>,
    progress: Option<Progress>,
    held: Mutex<Option<Box<dyn Send>>>,
}

impl Deadline {
    /// A deadline `limit` from now.
    pub fn after(limit: Duration) -> Self {
        Self::reporting(limit, None)
    }

    /// A deadline whose caller wants to hear of progress.
    pub fn reporting(limit: Duration, progress: Option<Progress>) -> Self {
        Self(Arc::new(SharedDeadline {
            started: Instant::now(),
            limit,
            margin: (limit / 20).min(Duration::from_secs(1)),
            cancelled: AtomicBool::new(false),
            written: Mutex::new(false),
            waits: Mutex::default(),
            progress,
            held: Mutex::default(),
        }))
    }

    /// A deadline for work that only the end of the process should stop.
    pub fn none() -> Self {
        Self::after(Duration::from_secs(365 * 86_400))
    }

    /// The latest that the call may answer, counted from its start. A client that waits exactly as long as
    /// the limit, as the TypeScript SDK does by default, must still hear whether anything changed.
    pub fn answer_by(&self) -> Duration {
        self.0.limit - self.0.margin / 2
    }

    /// Time left for work; zero once cancelled.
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

    fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::SeqCst) || PROCESS_ENDING.load(Ordering::SeqCst)
    }

    /// Ends the call now.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::SeqCst);
    }

    /// Fails once the call is over.
    pub fn check(&self) -> Result<()> {
        if self.remaining().is_zero() { Err(self.expiry()) } else { Ok(()) }
    }

    /// The last check before a note changes. After it passes, [`Self::expiry`] says that one did.
    pub fn begin_change(&self) -> Result<()> {
        let mut written = self.0.written.lock();
        if self.remaining().is_zero() {
            drop(written);
            return Err(self.expiry());
        }
        *written = true;
        Ok(())
    }

    /// An earlier attempt at this call has changed the note, so [`Self::expiry`] must say that one did.
    pub fn inherit_change(&self) {
        *self.0.written.lock() = true;
    }

    /// Whether this call, or an earlier attempt at it, has changed a note.
    pub fn has_changed(&self) -> bool {
        *self.0.written.lock()
    }

    /// Takes back [`Self::begin_change`] when the rename did not happen.
    pub fn abandon_change(&self) {
        *self.0.written.lock() = false;
    }

    /// Keeps `guard` until [`Self::let_next_change_start`], which a change calls once it has left the write lock.
    pub fn hold_until_written(&self, guard: impl Send + 'static) {
        *self.0.held.lock() = Some(Box::new(guard));
    }

    /// Drops what [`Self::hold_until_written`] was given.
    pub fn let_next_change_start(&self) {
        self.0.held.lock().take();
    }

    /// The error that a call ends with when its time is up.
    pub fn expiry(&self) -> Error {
        let ended = if self.elapsed() + self.0.margin < self.0.limit {
            "The call was cancelled".to_owned()
        } else {
            format!("The call timed out after {} s (HIVE_TOOL_TIMEOUT)", self.0.limit.as_secs_f64())
        };
        if *self.0.written.lock() {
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

    /// Sleeps for `pause`, or fails as soon as the call is over.
    pub fn sleep(&self, pause: Duration) -> Result<()> {
        let started = Instant::now();
        while let Some(left) = pause.checked_sub(started.elapsed()) {
            self.check()?;
            std::thread::sleep(left.min(GLANCE).min(self.remaining()));
        }
        self.check()
    }

    /// Takes a mutex that another call may hold for long.
    pub fn lock<'a, T>(&self, mutex: &'a Mutex<T>) -> Result<MutexGuard<'a, T>> {
        loop {
            if let Some(guard) = mutex.try_lock_for(GLANCE) {
                return Ok(guard);
            }
            self.check()?;
        }
    }

    /// Notes a wait for a lock, for the call's log line.
    pub fn record_wait(&self, lock: &'static str, waited: Duration) {
        self.0.waits.lock().push((lock, waited));
    }

    /// Every wait recorded so far.
    pub fn waits(&self) -> Vec<(&'static str, Duration)> {
        self.0.waits.lock().clone()
    }

    /// Tells the caller how far a long step is.
    pub fn report(&self, done: usize, total: usize, step: &str) {
        if let Some(progress) = &self.0.progress {
            progress(done, total, step);
        }
    }
}

/// Cancels every call in the process.
fn cancel_all() {
    PROCESS_ENDING.store(true, Ordering::SeqCst);
}

/// Keeps the process from ending while the guard lives, so that it leaves no change half made.
pub fn delay_exit() -> RwLockReadGuard<'static, ()> {
    LANDING.read()
}

/// Waits for the changes that [`delay_exit`] guards. No other begins afterwards.
fn await_changes() {
    std::mem::forget(LANDING.try_write_for(LAST_CHANGE_TIMEOUT));
}
