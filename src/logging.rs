//! The log files: one for each server process, and one that all hooks share. A log holds paths, sizes and times, and
//! never a note's text or a key.
//!
//! Lines are written before the logging call returns. tracing-appender's background writer is not used, because it
//! loses the queued lines when the process is killed or exits without unwinding.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use tracing_appender::rolling::RollingFileAppender;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::Config;
use crate::error::{Error, Result};
use crate::platform::files;
use crate::secrets::without_secrets;

/// How long a server's log is kept after its last line.
const RETENTION: Duration = Duration::from_secs(7 * 86_400);
/// The size at which a log is rotated. One rotated file is kept.
const MAX_LOG_BYTES: u64 = 5 << 20;
/// The extension of the rotated file.
const ROTATED_EXTENSION: &str = "old.log";

/// Starts logging to this server's own file.
pub fn start_for_server(config: &Config) {
    start(config, &std::process::id().to_string());
}

/// Starts logging to the file that all hooks share, since each event has a process of its own.
pub fn start_for_hook(config: &Config) {
    start(config, "hooks");
}

/// With nowhere to write, the process runs without a log.
fn start(config: &Config, name: &str) {
    let (folder, prefix) = folder_and_prefix(config);
    let log = CappedLog::new(folder.join(format!("{prefix}{name}.log")), MAX_LOG_BYTES);
    // Libraries log the messages that they carry, so only our own events are kept.
    let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), config.log_level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(Mutex::new(log))
        .with_target(false)
        .log_internal_errors(false);
    let _ = tracing_subscriber::registry().with(lines).with(own_events).try_init();
    // A panic's message can quote a note, so only its location is logged.
    let previous_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "panic");
        previous_hook(panic);
    }));
}

/// Removes the logs of other servers that have not been written for a week.
pub fn prune(config: &Config) {
    let (folder, prefix) = folder_and_prefix(config);
    for file in files::children(folder) {
        let is_of_other_server = process_id_of(&file, &prefix).is_some_and(|id| id != std::process::id());
        if is_of_other_server && files::age(&file) > RETENTION {
            let _ = fs::remove_file(file);
        }
    }
}

/// The process id in the name of a server's log, or `None` for any other file.
fn process_id_of(file: &Path, prefix: &str) -> Option<u32> {
    let name = file.file_name()?.to_str()?;
    let (id, extension) = name.strip_prefix(prefix)?.split_once('.')?;
    if extension != "log" && extension != ROTATED_EXTENSION {
        return None;
    }
    id.parse().ok()
}

/// The folder of the logs, and the start of their names.
fn folder_and_prefix(config: &Config) -> (&Path, String) {
    let path = &config.log_path;
    match (path.parent(), path.file_stem()) {
        (Some(folder), Some(stem)) if !path.is_dir() => (folder, format!("{}-", stem.to_string_lossy())),
        _ => (path, "hive-".to_owned()),
    }
}

/// Logs `consequence` as a warning, with the cause of `error`. Keys in the cause are masked.
pub fn warn_of(error: &Error, consequence: &str) {
    tracing::warn!(cause = without_secrets(&error.cause), "{consequence}");
}

/// For an error that the caller works around, and that explains a missing result.
pub trait LogError<T> {
    /// The value, or `None` after a warning with `consequence` and the error's cause.
    fn ok_or_log(self, consequence: &str) -> Option<T>;
}

impl<T> LogError<T> for Result<T> {
    fn ok_or_log(self, consequence: &str) -> Option<T> {
        self.inspect_err(|error| warn_of(error, consequence)).ok()
    }
}

/// A log file with a limit on its size. tracing-appender rotates only by time, which bounds nothing.
struct CappedLog {
    path: PathBuf,
    max_bytes: u64,
    /// The file is opened for the first line, so that a hook with nothing to log creates none.
    appender: Option<RollingFileAppender>,
}

impl CappedLog {
    fn new(path: PathBuf, max_bytes: u64) -> Self {
        Self { path, max_bytes, appender: None }
    }

    fn open(&self) -> io::Result<RollingFileAppender> {
        let folder = self.path.parent().unwrap_or(&self.path);
        files::create_private_folder(folder)?;
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        RollingFileAppender::builder().filename_prefix(name).build(folder).map_err(io::Error::other)
    }
}

impl Write for CappedLog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        // The size comes from the file, because other hooks append to it too.
        if fs::metadata(&self.path).is_ok_and(|metadata| metadata.len() >= self.max_bytes) {
            self.appender = None;
            // Another hook may have just rotated the file. The line is written either way.
            let _ = files::rename(&self.path, self.path.with_extension(ROTATED_EXTENSION));
        }
        let appender = match &mut self.appender {
            Some(appender) => appender,
            None => self.appender.insert(self.open()?),
        };
        appender.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.appender.as_mut().map_or(Ok(()), Write::flush)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_is_rotated_and_the_newest_lines_stay() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = CappedLog::new(folder.path().join("hive-7.log"), 4);
        for number in 1..=7 {
            log.write_all(format!("{number}\n").as_bytes()).unwrap();
        }
        let mut stored = Vec::new();
        for file in files::children(folder.path()) {
            assert_eq!(process_id_of(&file, "hive-"), Some(7));
            stored.push(fs::read_to_string(file).unwrap());
        }
        stored.sort();
        assert_eq!(stored, ["5\n6\n", "7\n"]);
    }
}
