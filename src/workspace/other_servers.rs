//! Counts the servers that share a data folder. Each holds a lock on a file there for as long as it lives.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use crate::config::Config;
use crate::deadline::FileLock;
use crate::platform::files;

/// A younger file may belong to a server that is about to lock it.
const DEAD_AFTER: Duration = Duration::from_secs(60);

/// Shows that this server is running, until the lock is dropped.
pub fn announce(config: &Config) -> Option<FileLock> {
    files::create_private_folder(&folder(config)).ok()?;
    FileLock::try_take(&own_file(config)).ok()?
}

/// How many other servers are running. The files of dead ones are removed on the way.
pub fn count_others(config: &Config) -> usize {
    let mut running = 0;
    for file in files::children(&folder(config)).filter(|file| *file != own_file(config)) {
        match FileLock::try_take(&file) {
            Ok(None) => running += 1,
            Ok(Some(_free)) if files::age(&file) > DEAD_AFTER => {
                let _ = fs::remove_file(&file);
            }
            _ => {}
        }
    }
    running
}

fn folder(config: &Config) -> PathBuf {
    config.data_dir.join("running")
}

fn own_file(config: &Config) -> PathBuf {
    folder(config).join(std::process::id().to_string())
}
