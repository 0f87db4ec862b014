//! Starts the workspace of a server or a single command, and shuts a server down within the time that clients allow.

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
use crate::reply;
use crate::workspace::{Call, Caller, OpenVault, Session, Workspace, housekeeping};

/// `EX_TEMPFAIL`, on which a service manager starts the program again.
const EXIT_CODE_RESTART: u8 = 75;
/// The conventional exit code after Ctrl-C: 128 plus SIGINT.
const EXIT_CODE_INTERRUPTED: i32 = 130;
/// How long shutdown waits for the workspace to be flushed.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(180);

/// Serves one client on stdin and stdout.
pub fn run_stdio(config: Config) -> Result<ExitCode> {
    run_server(config, async |workspace| {
        housekeeping::preload_catalog(&workspace);
        mcp::stdio::serve(Server::new(workspace)).await;
        Ok(ExitCode::SUCCESS)
    })
}

/// Serves one client on stdin and stdout, and forwards its calls to the daemon whenever that answers.
pub fn run_relay(config: Config) -> Result<ExitCode> {
    run_server(config, async |workspace| {
        let client = format!("{:032x}", fastrand::u128(..) ^ u128::from(std::process::id()));
        let relay = Arc::new(Relay::new(Arc::clone(&workspace), client.clone()));
        mcp::stdio::serve(Server::with_relay(Arc::clone(&workspace), &client, relay)).await;
        Session::forget(&workspace.config, &client);
        Ok(ExitCode::SUCCESS)
    })
}

/// Runs the daemon. After an upgrade, the exit code makes the service manager start the new program.
pub fn run_daemon(config: Config) -> Result<ExitCode> {
    run_server(config, async |workspace| {
        housekeeping::preload_catalog(&workspace);
        let announce = |state: &DaemonState, file: &Path| {
            output::print_to_stderr(&format!(
                "Serving {} at {}; the token is in {}.",
                state.vault.display(),
                state.url,
                file.display()
            ))
        };
        Ok(match listen::serve(workspace, announce).await? {
            ExitReason::AlreadyRunning => {
                output::print_to_stderr("A daemon already serves this vault.");
                ExitCode::SUCCESS
            }
            ExitReason::Signalled => ExitCode::SUCCESS,
            ExitReason::Upgraded => ExitCode::from(EXIT_CODE_RESTART),
        })
    })
}

/// Loads the settings and opens the workspace for one command. A change that a killed process left half made is
/// finished or cancelled first.
pub fn open_workspace() -> Result<Arc<Workspace>> {
    let workspace = workspace_with_config(Config::load()?);
    if let Ok(vault) = OpenVault::open(&workspace) {
        let deadline = Deadline::after(workspace.config.tool_timeout);
        vault.recover_interrupted_change(Duration::from_secs(1), &deadline);
    }
    Ok(workspace)
}

/// Opens the workspace and runs `action` as one call from the command line. What it changes is committed before this returns.
pub fn with_call<T>(action: impl FnOnce(&Call) -> Result<T>) -> Result<T> {
    let workspace = open_workspace()?;
    with_call_on(&workspace, action)
}

/// Like [`with_call`], on a `workspace` that is open already. Each such call has a fresh view and a deadline of its own.
pub fn with_call_on<T>(workspace: &Workspace, action: impl FnOnce(&Call) -> Result<T>) -> Result<T> {
    let session = Session::default();
    let caller = Caller::at_command_line(&workspace.config);
    let deadline = Deadline::after(workspace.config.tool_timeout);
    let mut call = Call::new(workspace, &session, &caller, &deadline, reply::change::describe);
    call.begin(None);
    let result = action(&call);
    workspace.flush();
    result
}

/// Creates the workspace for one command, and starts a thread that ends all child processes and exits on a stop signal.
/// Children have process groups of their own, which Ctrl-C does not reach.
pub fn workspace_with_config(config: Config) -> Arc<Workspace> {
    std::thread::spawn(|| {
        if let Ok(runtime) = new_runtime() {
            runtime.block_on(async { process::stop_requested().await });
            supervisor::end_all();
            std::process::exit(EXIT_CODE_INTERRUPTED);
        }
    });
    Workspace::new(config)
}

/// A single-threaded tokio runtime.
pub fn new_runtime() -> Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start")
}

/// Starts logging, the workspace and housekeeping, runs `serve` to its end, then flushes and ends all child processes.
fn run_server(
    config: Config,
    serve: impl AsyncFnOnce(Arc<Workspace>) -> Result<ExitCode>,
) -> Result<ExitCode> {
    logging::start_for_server(&config);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), vault = %config.vault.display(), "started");
    let workspace = Workspace::new(config);
    // Opening the vault records its private rules, which must be known before their file can go missing.
    drop(OpenVault::open(&workspace));
    housekeeping::start(&workspace);
    let runtime = new_runtime()?;
    let exit_code = runtime.block_on(serve(Arc::clone(&workspace)));
    // Nothing important depends on the flush, so it runs on a thread that is only waited for briefly.
    let (sender, flushed) = mpsc::channel();
    std::thread::spawn(move || {
        workspace.flush();
        sender.send(())
    });
    let shutdown_started = std::time::Instant::now();
    supervisor::end_all();
    let _ = flushed.recv_timeout(FLUSH_TIMEOUT.saturating_sub(shutdown_started.elapsed()));
    runtime.shutdown_background();
    exit_code
}
