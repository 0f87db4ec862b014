//! The daemon: one process for a vault, on loopback, behind a token.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Request, Response, StatusCode, header};
use axum::response::IntoResponse;
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;

use super::state_file::DaemonState;
use crate::deadline::FileLock;
use crate::error::{IoContext, Result};
use crate::mcp::http::{HttpEndpoint, MAX_BODY_BYTES};
use crate::platform::files::{self, Stamp};
use crate::platform::process;
use crate::workspace::{OpenVault, RuntimeMetrics, Workspace};

/// How long requests in progress may still run after a stop signal.
const GRACE_AFTER_SIGNAL: Duration = Duration::from_millis(120);
/// How long requests in progress may still run after the program was replaced.
const GRACE_AFTER_UPGRADE: Duration = Duration::from_secs(5);
const UPGRADE_POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Why the daemon ended.
pub enum ExitReason {
    /// Another daemon serves this vault.
    AlreadyRunning,
    /// The daemon got a stop signal.
    Signalled,
    /// The program's file was replaced, and the new program should be started.
    Upgraded,
}

struct Daemon {
    workspace: Arc<Workspace>,
    endpoint: HttpEndpoint,
    state: DaemonState,
    /// The number of MCP requests in progress.
    active_requests: AtomicUsize,
}

/// Runs the daemon until it gets a stop signal or its program is replaced, or returns at once if another daemon serves
/// the vault. `on_listening` is called with the daemon's state and the path of its state file once the port is open.
pub async fn serve(
    workspace: Arc<Workspace>,
    on_listening: impl FnOnce(&DaemonState, &Path),
) -> Result<ExitReason> {
    let stop = process::stop_requested();
    let config = &workspace.config;
    let vault = OpenVault::open(&workspace)?;
    let state_file = DaemonState::path(config, vault.root());
    files::create_private_folder(state_file.parent().unwrap_or(&state_file))
        .cannot("make the daemon's folder")?;
    let Some(_data_dir_lock) =
        FileLock::try_take(&state_file.with_extension("lock")).cannot("take the daemon's lock")?
    else {
        return Ok(ExitReason::AlreadyRunning);
    };
    // A daemon with another data folder does not see that lock, so a second lock is taken in the vault's journal.
    let journal = vault.journal();
    let journal_lock = if !config.read_only && journal.create().is_ok() {
        Some(FileLock::try_take(&journal.path("daemon.lock")))
    } else {
        None
    };
    let is_held_by_other_daemon = matches!(journal_lock, Some(Ok(None)));
    if is_held_by_other_daemon {
        return Ok(ExitReason::AlreadyRunning);
    }
    let (listener, port) = bind_loopback(config.daemon_port).await?;
    let replaced = program_replaced();
    let state = DaemonState::new(config, vault.root(), port).cannot("write the daemon's state file")?;
    state.write(&state_file).cannot("write the daemon's state file")?;
    on_listening(&state, &state_file);

    let daemon = Arc::new(Daemon {
        endpoint: HttpEndpoint::new(Arc::clone(&workspace)),
        workspace: Arc::clone(&workspace),
        state,
        active_requests: AtomicUsize::new(0),
    });
    let listener =
        axum::serve::ListenerExt::tap_io(listener, |connection| drop(connection.set_nodelay(true)));
    let router = Router::new().fallback(handle_request).with_state(Arc::clone(&daemon));
    let (exit_reason, grace_period) = tokio::select! {
        _ = axum::serve(listener, router) => (ExitReason::Signalled, Duration::ZERO),
        () = stop => (ExitReason::Signalled, GRACE_AFTER_SIGNAL),
        () = replaced => (ExitReason::Upgraded, GRACE_AFTER_UPGRADE),
    };
    let _ = std::fs::remove_file(state_file);
    wait_until_idle(&daemon, grace_period).await;
    Ok(exit_reason)
}

/// Listens on `port` of 127.0.0.1, or on a free port if that is 0. Returns the listener and its actual port.
async fn bind_loopback(port: u16) -> Result<(TcpListener, u16)> {
    let bound = TcpListener::bind(("127.0.0.1", port)).await.and_then(|listener| {
        let actual_port = listener.local_addr()?.port();
        Ok((listener, actual_port))
    });
    bound
        .cannot(format!("listen on port {port}"))
        .map_err(|error| error.with_hint("Choose another HIVE_DAEMON_PORT."))
}

/// Waits until no MCP request is in progress, or until `timeout` has passed.
async fn wait_until_idle(daemon: &Daemon, timeout: Duration) {
    let started = Instant::now();
    while daemon.active_requests.load(Ordering::SeqCst) > 0 && started.elapsed() < timeout {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// Resolves once the running program's file has been replaced: it differs from its state when this function was called,
/// and is the same in two polls in a row, so that a half-written file is not started.
fn program_replaced() -> impl Future<Output = ()> {
    let program = process::program_path();
    let read_stamp = move || {
        let metadata = program.metadata().ok()?;
        // The inode's change time is ignored, since it also moves when only permissions or hard links change.
        Some(Stamp { changed: 0, ..Stamp::from_metadata(&metadata) })
    };
    let original = read_stamp();
    async move {
        let mut previous = original;
        loop {
            tokio::time::sleep(UPGRADE_POLL_INTERVAL).await;
            let current = read_stamp();
            if current.is_some() && current != original && current == previous {
                return;
            }
            previous = current;
        }
    }
}

/// Checks and routes one HTTP request. Only `/proof` is answered without the bearer token.
async fn handle_request(State(daemon): State<Arc<Daemon>>, request: Request<Body>) -> Response<Body> {
    if let Err(refusal) = check_origin(request.headers(), &daemon.state) {
        return refusal.into_response();
    }
    if let ("/proof", Some(challenge)) = (request.uri().path(), request.uri().query()) {
        return daemon.state.proof(challenge).into_response();
    }
    if let Err(refusal) = check_token_and_size(request.headers(), &daemon.state) {
        return refusal.into_response();
    }
    match request.uri().path() {
        "/mcp" => {
            let _active = ActiveRequest::start(&daemon.active_requests);
            daemon.endpoint.handle(request).await
        }
        "/status" => {
            let mut status = serde_json::json!(RuntimeMetrics::collect(&daemon.workspace));
            status["version"] = env!("CARGO_PKG_VERSION").into();
            status["vault"] = daemon.state.vault.to_string_lossy().into();
            status["sessions"] = daemon.endpoint.session_count().await.into();
            ([(header::CONTENT_TYPE, "application/json")], status.to_string()).into_response()
        }
        _ => (StatusCode::NOT_FOUND, "The routes are /mcp and /status.").into_response(),
    }
}

/// The value of a header, or `None` if it is absent. A value that is not visible ASCII is returned as empty.
fn header_text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Refuses a request unless its `Host`, and its `Origin` if it has one, is this daemon's loopback address. A web page
/// can reach loopback too, under its own origin or through a host name that it controls.
fn check_origin(headers: &HeaderMap, state: &DaemonState) -> Result<(), (StatusCode, &'static str)> {
    let is_own_address = |authority: &str| {
        ["127.0.0.1", "localhost"]
            .iter()
            .any(|host| authority.eq_ignore_ascii_case(&format!("{host}:{}", state.port)))
    };
    let is_host_allowed = header_text(headers, header::HOST).is_some_and(is_own_address);
    let is_origin_allowed = match header_text(headers, header::ORIGIN) {
        Some(origin) => origin.strip_prefix("http://").is_some_and(is_own_address),
        None => true,
    };
    if !is_host_allowed || !is_origin_allowed {
        return Err((StatusCode::FORBIDDEN, "The Host or Origin is not this daemon's."));
    }
    Ok(())
}

/// Refuses a request that lacks the daemon's bearer token, or that declares a body over the size limit.
fn check_token_and_size(headers: &HeaderMap, state: &DaemonState) -> Result<(), (StatusCode, &'static str)> {
    let credentials = header_text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let is_authorized = credentials.is_some_and(|(scheme, token)| {
        scheme.eq_ignore_ascii_case("bearer") && bool::from(token.as_bytes().ct_eq(state.token.as_bytes()))
    });
    if !is_authorized {
        return Err((
            StatusCode::UNAUTHORIZED,
            "Send the token from the daemon's state file as a bearer token.",
        ));
    }
    if let Some(length) = header_text(headers, header::CONTENT_LENGTH)
        && length.parse::<usize>().is_ok_and(|length| length > MAX_BODY_BYTES)
    {
        return Err((StatusCode::PAYLOAD_TOO_LARGE, "The body is over the limit of 12 MB."));
    }
    Ok(())
}

/// Counts one request as in progress. The count goes down on drop, so it stays right if the connection is cut.
struct ActiveRequest<'a>(&'a AtomicUsize);

impl<'a> ActiveRequest<'a> {
    /// Increments `counter` until the returned guard is dropped.
    fn start(counter: &'a AtomicUsize) -> Self {
        counter.fetch_add(1, Ordering::SeqCst);
        Self(counter)
    }
}

impl Drop for ActiveRequest<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
