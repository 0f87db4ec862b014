//! The life of a process: start, serve, and end within the time that clients allow.

use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tokio::runtime::Runtime;

use super::output;
use crate::config::Config;
use crate::daemon::listen::{self, ExitReason};
use crate::daemon::relay::Relay;
use crate::daemon::state_file::DaemonState;
use crate::deadline::{Deadline, supervisor};
use crate::error::{IoContext, Result};
use crate::logging;
use crate::mcp::{self, Server};
use crate::platform::process;
use crate::workspace::{OpenVault, Session, Workspace, housekeeping};

/// `EX_TEMPFAIL`, on which a service manager starts the program again.
const TRY_AGAIN: u8 = 75;
const FLUSH_LIMIT: Duration = Duration::from_millis(180);

/// Serves one client on stdin and stdout.
pub fn stdio(config: Config) -> Result<ExitCode> {
    live(config, async |workspace| {
        mcp::stdio::serve(Server::new(workspace)).await;
        Ok(ExitCode::SUCCESS)
    })
}

/// As [`stdio`], but through the daemon whenever it answers.
pub fn relay(config: Config) -> Result<ExitCode> {
    live(config, async |workspace| {
        let client = format!("{:032x}", fastrand::u128(..) ^ u128::from(std::process::id()));
        let relay = Arc::new(Relay::new(Arc::clone(&workspace), client.clone()));
        mcp::stdio::serve(Server::relaying(Arc::clone(&workspace), &client, relay)).await;
        Session::forget(&workspace.config, &client);
        Ok(ExitCode::SUCCESS)
    })
}

/// Runs the daemon.
pub fn daemon(config: Config) -> Result<ExitCode> {
    live(config, async |workspace| {
        let announce = |state: &DaemonState, file: &Path| {
            output::remark(&format!(
                "Serving {} at {}; the token is in {}.",
                state.vault.display(),
                state.url,
                file.display()
            ))
        };
        Ok(match listen::serve(workspace, announce).await? {
            ExitReason::AlreadyRunning => {
                output::remark("A daemon already serves this vault.");
                ExitCode::SUCCESS
            }
            ExitReason::Signalled => ExitCode::SUCCESS,
            ExitReason::Upgraded => ExitCode::from(TRY_AGAIN),
        })
    })
}

/// The tools, for one command. It first finishes a change that a killed process left half made.
pub fn for_command() -> Result<Arc<Workspace>> {
    let workspace = for_command_with(Config::load()?);
    if let Ok(open) = OpenVault::of(&workspace) {
        open.settle_interrupted_change(
            Duration::from_secs(1),
            &Deadline::after(workspace.config.tool_timeout),
        );
    }
    Ok(workspace)
}

/// Children have process groups of their own, which Ctrl-C does not reach, so it is passed on.
pub fn for_command_with(config: Config) -> Arc<Workspace> {
    std::thread::spawn(|| {
        if let Ok(runtime) = runtime() {
            runtime.block_on(async { process::stop_requested().await });
            supervisor::end_all();
            std::process::exit(130);
        }
    });
    Workspace::new(config)
}

pub fn runtime() -> Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start")
}

/// Runs `serve` with logging and housekeeping around it.
fn live(config: Config, serve: impl AsyncFnOnce(Arc<Workspace>) -> Result<ExitCode>) -> Result<ExitCode> {
    logging::start_for_server(&config);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), vault = %config.vault.display(), "started");
    let workspace = Workspace::new(config);
    // Opening the vault records its private rules, which must be known before their file can go missing.
    drop(OpenVault::of(&workspace));
    housekeeping::start(&workspace);
    let runtime = runtime()?;
    let served = runtime.block_on(serve(Arc::clone(&workspace)));
    // Nothing that matters depends on what follows, so none of it is waited for long.
    let (sender, flushed) = mpsc::channel();
    std::thread::spawn(move || {
        workspace.flush();
        sender.send(())
    });
    let ending = std::time::Instant::now();
    supervisor::end_all();
    let _ = flushed.recv_timeout(FLUSH_LIMIT.saturating_sub(ending.elapsed()));
    runtime.shutdown_background();
    served
}
