//! Advisory file locks shared with other processes, waited for under a deadline.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{Deadline, GLANCE};
use crate::error::{Error, ErrorKind, IoContext, Result};

/// An exclusive lock, released when dropped or when the process dies. Its file is never removed.
pub struct FileLock {
    _held: fd_lock::RwLock<File>,
}

impl FileLock {
    /// Takes the lock if it is free.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let mut lock = open(path)?;
        // The guard borrows the lock, so it is forgotten; closing the file releases the lock.
        match lock.try_write().map(std::mem::forget) {
            Ok(()) => Ok(Some(Self { _held: lock })),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Waits for the lock for at most `patience`, and never past the deadline.
    pub fn take(path: &Path, name: &'static str, patience: Duration, deadline: &Deadline) -> Result<Self> {
        let started = Instant::now();
        let taken = Self::wait(path, name, patience, deadline);
        deadline.record_wait(name, started.elapsed());
        taken
    }

    fn wait(path: &Path, name: &str, patience: Duration, deadline: &Deadline) -> Result<Self> {
        let action = format!("take the {name} lock at {}", path.display());
        if let Some(lock) = Self::try_take(path).cannot(&action)? {
            return Ok(lock);
        }
        // A blocked thread is woken by the kernel, where polling would starve some of many
        // waiters. If we stop listening, it drops the lock the moment it gets it.
        let mut lock = open(path).cannot(&action)?;
        let (sender, receiver) = mpsc::channel();
        let waiter = move || {
            let locked = lock.write().map(std::mem::forget);
            let _ = sender.send(locked.map(|()| Self { _held: lock }));
        };
        std::thread::Builder::new().spawn(waiter).cannot(&action)?;
        let started = Instant::now();
        loop {
            match receiver.recv_timeout(GLANCE) {
                Ok(taken) => return taken.cannot(&action),
                Err(RecvTimeoutError::Timeout) if started.elapsed() < patience => deadline.check()?,
                Err(_) => return Err(Self::busy(name, patience)),
            }
        }
    }

    /// The error for a lock that someone held for all of `patience`.
    pub fn busy(name: &str, patience: Duration) -> Error {
        let cause = format!(
            "Another process held the vault's {name} lock for {} s (HIVE_LOCK_TIMEOUT_S).",
            patience.as_secs_f64()
        );
        Error::new(ErrorKind::Busy, cause, "Nothing changed; try again.")
    }
}

fn open(path: &Path) -> io::Result<fd_lock::RwLock<File>> {
    let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
    Ok(fd_lock::RwLock::new(file))
}
