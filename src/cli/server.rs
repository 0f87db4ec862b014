//! The life of a server process: start, serve, and end within the time that clients allow.

use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::config::Config;
use crate::error::{Cannot, Result};
use crate::mcp::{self, Server};
use crate::tools::Hive;
use crate::{deadline, logging};

const FLUSH_LIMIT: Duration = Duration::from_millis(180);

/// Serves one client on stdin and stdout.
pub fn stdio(config: Config) -> Result<ExitCode> {
    live(config, async |hive| {
        mcp::stdio::serve(Server::new(hive)).await;
        Ok(ExitCode::SUCCESS)
    })
}

/// Runs `serve` with logging and housekeeping around it.
pub fn live(config: Config, serve: impl AsyncFnOnce(Arc<Hive>) -> Result<ExitCode>) -> Result<ExitCode> {
    logging::start(&config);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), vault = %config.vault.display(), "started");
    let hive = Hive::new(config);
    hive.start_housekeeping();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start")?;
    let served = runtime.block_on(serve(Arc::clone(&hive)));
    // Nothing that matters depends on what follows, so none of it is waited for long.
    let (sender, flushed) = mpsc::channel();
    std::thread::spawn(move || {
        hive.flush();
        sender.send(())
    });
    let ending = std::time::Instant::now();
    deadline::end_all();
    let _ = flushed.recv_timeout(FLUSH_LIMIT.saturating_sub(ending.elapsed()));
    runtime.shutdown_background();
    served
}
