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

/// Why the daemon ended.
pub enum ExitReason {
    /// Another one serves this vault.
    AlreadyRunning,
    /// It was told to stop.
    Signalled,
    /// Its program was replaced, and the new one should be started.
    Upgraded,
}

struct Daemon {
    workspace: Arc<Workspace>,
    endpoint: HttpEndpoint,
    state: DaemonState,
    busy: AtomicUsize,
}

/// Serves until a signal or an upgrade. `listening` is told where.
pub async fn serve(
    workspace: Arc<Workspace>,
    listening: impl FnOnce(&DaemonState, &Path),
) -> Result<ExitReason> {
    let stop = process::stop_requested();
    let (config, vault) = (&workspace.config, OpenVault::of(&workspace)?);
    let state_file = DaemonState::path(config, vault.root());
    files::create_private_folder(state_file.parent().unwrap_or(&state_file))
        .cannot("make the daemon's folder")?;
    let Some(_own) =
        FileLock::try_take(&state_file.with_extension("lock")).cannot("take the daemon's lock")?
    else {
        return Ok(ExitReason::AlreadyRunning);
    };
    // A daemon with another data folder meets this one beside the vault's other locks.
    let journal = vault.journal();
    let shared = (!config.read_only && journal.create().is_ok())
        .then(|| FileLock::try_take(&journal.path("daemon.lock")));
    if matches!(shared, Some(Ok(None))) {
        return Ok(ExitReason::AlreadyRunning);
    }
    let bound = TcpListener::bind(("127.0.0.1", config.daemon_port))
        .await
        .and_then(|listener| Ok((listener.local_addr()?.port(), listener)));
    let (port, listener) = bound
        .cannot(format!("listen on port {}", config.daemon_port))
        .map_err(|error| error.with_hint("Choose another HIVE_DAEMON_PORT."))?;
    let replaced = program_replaced();
    let state = DaemonState::new(config, vault.root(), port)
        .and_then(|state| state.write(&state_file).map(|()| state))
        .cannot("write the daemon's state file")?;
    listening(&state, &state_file);

    let daemon = Arc::new(Daemon {
        endpoint: HttpEndpoint::new(Arc::clone(&workspace)),
        workspace: Arc::clone(&workspace),
        state,
        busy: AtomicUsize::new(0),
    });
    let listener =
        axum::serve::ListenerExt::tap_io(listener, |connection| drop(connection.set_nodelay(true)));
    let router = Router::new().fallback(answer).with_state(Arc::clone(&daemon));
    let (ended, last_replies) = tokio::select! {
        _ = axum::serve(listener, router) => (ExitReason::Signalled, Duration::ZERO),
        () = stop => (ExitReason::Signalled, Duration::from_millis(120)),
        () = replaced => (ExitReason::Upgraded, Duration::from_secs(5)),
    };
    let _ = std::fs::remove_file(state_file);
    let ending = Instant::now();
    while daemon.busy.load(Ordering::SeqCst) > 0 && ending.elapsed() < last_replies {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    Ok(ended)
}

/// Resolves once another file stands in the program's place and has stopped changing.
fn program_replaced() -> impl Future<Output = ()> {
    let program = process::program();
    let stamp = move || program.metadata().ok().map(|metadata| Stamp { changed: 0, ..Stamp::of(&metadata) });
    let original = stamp();
    async move {
        let mut last = original;
        loop {
            tokio::time::sleep(Duration::from_millis(500)).await;
            let now = stamp();
            if now.is_some() && now != original && now == last {
                return;
            }
            last = now;
        }
    }
}

async fn answer(State(daemon): State<Arc<Daemon>>, request: Request<Body>) -> Response<Body> {
    if let Err(refusal) = check_origin(request.headers(), &daemon.state) {
        return refusal.into_response();
    }
    if let ("/proof", Some(challenge)) = (request.uri().path(), request.uri().query()) {
        return daemon.state.proof(challenge).into_response();
    }
    if let Err(refusal) = admit(request.headers(), &daemon.state) {
        return refusal.into_response();
    }
    match request.uri().path() {
        "/mcp" => {
            let _busy = Busy::count(&daemon.busy);
            daemon.endpoint.handle(request).await
        }
        "/status" => {
            let mut figures = serde_json::json!(RuntimeMetrics::of(&daemon.workspace));
            figures["version"] = env!("CARGO_PKG_VERSION").into();
            figures["vault"] = daemon.state.vault.to_string_lossy().into();
            figures["sessions"] = daemon.endpoint.session_count().await.into();
            ([(header::CONTENT_TYPE, "application/json")], figures.to_string()).into_response()
        }
        _ => (StatusCode::NOT_FOUND, "The routes are /mcp and /status.").into_response(),
    }
}

fn check_origin(headers: &HeaderMap, state: &DaemonState) -> Result<(), (StatusCode, &'static str)> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_ours = |authority: &str| {
        ["127.0.0.1", "localhost"]
            .iter()
            .any(|host| authority.eq_ignore_ascii_case(&format!("{host}:{}", state.port)))
    };
    // A web page can reach loopback too, under its own origin or through a name that it controls.
    if !text(header::HOST).is_some_and(is_ours)
        || text(header::ORIGIN).is_some_and(|origin| !origin.strip_prefix("http://").is_some_and(is_ours))
    {
        return Err((StatusCode::FORBIDDEN, "The Host or Origin is not this daemon's."));
    }
    Ok(())
}

fn admit(headers: &HeaderMap, state: &DaemonState) -> Result<(), (StatusCode, &'static str)> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let token = text(header::AUTHORIZATION)
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    if !token.is_some_and(|(_, token)| token.as_bytes().ct_eq(state.token.as_bytes()).into()) {
        return Err((
            StatusCode::UNAUTHORIZED,
            "Send the token from the daemon's state file as a bearer token.",
        ));
    }
    if text(header::CONTENT_LENGTH)
        .and_then(|length| length.parse::<usize>().ok())
        .is_some_and(|length| length > MAX_BODY_BYTES)
    {
        return Err((StatusCode::PAYLOAD_TOO_LARGE, "The body is over the limit of 12 MB."));
    }
    Ok(())
}

/// Counts a request for as long as it runs, even if its connection is dropped.
struct Busy<'a>(&'a AtomicUsize);

impl<'a> Busy<'a> {
    fn count(counter: &'a AtomicUsize) -> Self {
        counter.fetch_add(1, Ordering::SeqCst);
        Self(counter)
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
