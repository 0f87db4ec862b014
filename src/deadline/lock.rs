//! Advisory file locks shared with other processes, waited for under a deadline.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{Deadline, POLL_INTERVAL};
use crate::error::{Error, ErrorKind, IoContext, Result};

/// An exclusive lock, released when dropped or when the process dies. Its file is never removed.
pub struct FileLock {
    _locked_file: fd_lock::RwLock<File>,
}

impl FileLock {
    /// Takes the lock on the file at `path` if it is free. `None` if someone else holds it.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let mut lock = open_lock_file(path)?;
        // The guard borrows the lock, so it is forgotten; closing the file releases the lock.
        match lock.try_write().map(std::mem::forget) {
            Ok(()) => Ok(Some(Self { _locked_file: lock })),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Waits for the lock on the file at `path` for at most `timeout`, and never past the deadline. The time waited is
    /// recorded under `name`, which also names the lock in errors.
    pub fn take(path: &Path, name: &'static str, timeout: Duration, deadline: &Deadline) -> Result<Self> {
        let started = Instant::now();
        let taken = Self::acquire(path, name, timeout, deadline);
        deadline.record_wait(name, started.elapsed());
        taken
    }

    /// Takes the lock on `path`, waiting at most `timeout` and never past the deadline. `name` names the
    /// lock in errors.
    fn acquire(path: &Path, name: &str, timeout: Duration, deadline: &Deadline) -> Result<Self> {
        let action = format!("take the {name} lock at {}", path.display());
        if let Some(lock) = Self::try_take(path).cannot(&action)? {
            return Ok(lock);
        }
        // A helper thread blocks on the lock and is woken by the kernel, since polling would starve some of many
        // waiters. If we have stopped waiting when the thread gets the lock, its send fails and the lock is released at
        // once.
        let mut lock = open_lock_file(path).cannot(&action)?;
        let (sender, receiver) = mpsc::channel();
        let waiter = move || {
            let locked = lock.write().map(std::mem::forget);
            let _ = sender.send(locked.map(|()| Self { _locked_file: lock }));
        };
        std::thread::Builder::new().spawn(waiter).cannot(&action)?;
        let started = Instant::now();
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(taken) => return taken.cannot(&action),
                Err(RecvTimeoutError::Timeout) if started.elapsed() < timeout => deadline.check()?,
                Err(_) => return Err(Self::busy_error(name, timeout)),
            }
        }
    }

    /// The error for the lock called `name`, which another process held for all of `timeout`.
    pub fn busy_error(name: &str, timeout: Duration) -> Error {
        let cause = format!(
            "Another process held the vault's {name} lock for {} s (HIVE_LOCK_TIMEOUT_S).",
            timeout.as_secs_f64()
        );
        Error::new(ErrorKind::Busy, cause, "Nothing changed; try again.")
    }
}

/// Opens the lock file at `path`, creating it if needed, without locking it.
fn open_lock_file(path: &Path) -> io::Result<fd_lock::RwLock<File>> {
    let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
    Ok(fd_lock::RwLock::new(file))
}
