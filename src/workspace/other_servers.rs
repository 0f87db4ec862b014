//! Counts the servers that share a data folder. Each holds a lock on a file there for as long as it lives.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use crate::config::Config;
use crate::deadline::FileLock;
use crate::platform::files;

/// An unlocked file older than this belongs to a dead server. A younger one may be about to be locked.
const STALE_FILE_AGE: Duration = Duration::from_secs(60);

/// Marks this server as running until the returned lock is dropped. `None` if the lock cannot be taken.
pub fn announce(config: &Config) -> Option<FileLock> {
    files::create_private_folder(&lock_folder(config)).ok()?;
    FileLock::try_take(&own_lock_file(config)).ok()?
}

/// Counts the other running servers, and removes the lock files of dead ones.
pub fn count_others(config: &Config) -> usize {
    let mut running = 0;
    for file in files::children(&lock_folder(config)).filter(|file| *file != own_lock_file(config)) {
        match FileLock::try_take(&file) {
            // The lock is held, so its server is alive.
            Ok(None) => running += 1,
            Ok(Some(_lock)) if files::age(&file) > STALE_FILE_AGE => {
                let _ = fs::remove_file(&file);
            }
            _ => {}
        }
    }
    running
}

fn lock_folder(config: &Config) -> PathBuf {
    config.data_dir.join("running")
}

/// The file that this server locks, named after its pid.
fn own_lock_file(config: &Config) -> PathBuf {
    lock_folder(config).join(std::process::id().to_string())
}
