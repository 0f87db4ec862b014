//! One log file per process. It holds paths, sizes and times, never a note's text or a key.

use std::fs;
use std::path::Path;
use std::time::Duration;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::Config;
use crate::platform::files;

const KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);

/// Starts logging. With nowhere to write, the process runs without a log.
pub fn start(config: &Config) {
    let (folder, prefix) = place(config);
    let name = format!("{prefix}{}.log", std::process::id());
    let open = || fs::File::options().create(true).append(true).open(folder.join(name));
    let Ok(file) = files::create_private_folder(folder).and_then(|()| open()) else { return };
    // Our own events only: libraries log the messages that they carry.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), config.log_level);
    let lines =
        tracing_subscriber::fmt::layer().with_writer(file).with_target(false).log_internal_errors(false);
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
    // A panic's message can quote a note, so only its place is logged.
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!(at = panic.location().map(ToString::to_string), "panic");
        print(panic);
    }));
}

/// Removes logs that have not been written for a week.
pub fn prune(config: &Config) {
    let (folder, prefix) = place(config);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let id = name
            .to_str()
            .and_then(|name| name.strip_prefix(&prefix)?.strip_suffix(".log")?.parse::<u32>().ok());
        if id.is_some_and(|id| id != std::process::id()) && files::age(&entry.path()) > KEPT_FOR {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// The folder of the logs, and what their names start with.
fn place(config: &Config) -> (&Path, String) {
    let path = &config.log_path;
    match (path.parent(), path.file_stem()) {
        (Some(folder), Some(stem)) if !path.is_dir() => (folder, format!("{}-", stem.to_string_lossy())),
        _ => (path, "hive-".to_owned()),
    }
}
