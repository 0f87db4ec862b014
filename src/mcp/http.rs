//! Serves the MCP handlers over streamable HTTP, with a limit on the number of sessions.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{Request, Response, StatusCode, header};
use axum::response::IntoResponse;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;

use super::{Server, incoming};
use crate::json_size::JsonScan;
use crate::workspace::Workspace;

/// The limit on a request's body: enough for a 10 MB note. A relay runs a larger call in its own process.
pub const MAX_BODY_BYTES: usize = 12 << 20;
const MAX_SESSIONS: usize = 128;
const SESSION_IDLE_TIMEOUT: Duration = Duration::from_secs(1800);

/// Answers MCP requests that have passed the daemon's checks.
pub struct HttpEndpoint {
    service: StreamableHttpService<Server, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    /// When each session last got a request, by session id.
    last_used: Mutex<HashMap<Arc<str>, Instant>>,
}

impl HttpEndpoint {
    /// An endpoint with no sessions.
    pub fn new(workspace: Arc<Workspace>) -> Self {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(SESSION_IDLE_TIMEOUT);
        let sessions = Arc::new(sessions);
        let config = StreamableHttpServerConfig::default()
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_BODY_BYTES);
        let handlers = move || Ok(Server { is_daemon: true, ..Server::new(Arc::clone(&workspace)) });
        Self {
            service: StreamableHttpService::new(handlers, Arc::clone(&sessions), config),
            sessions,
            last_used: Mutex::default(),
        }
    }

    /// How many sessions are open.
    pub async fn session_count(&self) -> usize {
        self.sessions.sessions.read().await.len()
    }

    /// Answers one HTTP request, which may hold a batch.
    pub async fn handle(&self, request: Request<Body>) -> Response<Body> {
        let (head, body) = request.into_parts();
        let Ok(body) = axum::body::to_bytes(body, MAX_BODY_BYTES).await else {
            return (StatusCode::PAYLOAD_TOO_LARGE, "The body is over the limit of 12 MB.").into_response();
        };
        let scan = JsonScan::from_bytes(&body);
        if let Some(refusal) = incoming::size_limit_error(&scan, body.len()) {
            return json_response(StatusCode::PAYLOAD_TOO_LARGE, &refusal);
        }
        match incoming::batch_items(&body, &scan) {
            Some(items) => self.handle_batch(&head, items).await,
            None => self.handle_one(Request::from_parts(head, body.into())).await,
        }
    }

    /// Handles each message of a batch as a request of its own with the headers in `head`, and joins the answers.
    async fn handle_batch(&self, head: &Parts, items: Vec<&[u8]>) -> Response<Body> {
        let mut answers = Vec::new();
        for item in items {
            if let Err(error) = incoming::parse(item, &JsonScan::from_bytes(item)) {
                answers.extend(error);
                continue;
            }
            let mut request = Request::from_parts(head.clone(), item.to_vec().into());
            request.headers_mut().remove(header::CONTENT_LENGTH);
            let response = self.handle_one(request).await;
            // An HTTP error is about the session or the headers, so it answers the whole batch, unless that would
            // discard the answers to earlier items.
            if !response.status().is_success() && answers.is_empty() {
                return response;
            }
            answers.extend(read_rpc_response(response).await);
        }
        if answers.is_empty() {
            StatusCode::ACCEPTED.into_response()
        } else {
            json_response(StatusCode::OK, &answers.into())
        }
    }

    /// Passes one message to rmcp. If that leaves too many sessions open, the least recently used one is closed.
    async fn handle_one(&self, request: Request<Body>) -> Response<Body> {
        let request_session = request.headers().get("mcp-session-id").cloned();
        let response = self.service.handle(request).await;
        let session_header = response.headers().get("mcp-session-id").or(request_session.as_ref());
        if let Some(session_id) = session_header.and_then(|id| id.to_str().ok())
            && let Some(evicted_id) = self.record_use(session_id).await
        {
            let _ = self.sessions.close_session(&evicted_id).await;
            crate::platform::allocator::release_freed();
        }
        response.map(Body::new)
    }

    /// Marks a session as just used. Returns the id of the least recently used session if more than [`MAX_SESSIONS`]
    /// are open, for the caller to close.
    async fn record_use(&self, session_id: &str) -> Option<Arc<str>> {
        let open_sessions = self.sessions.sessions.read().await;
        let mut last_used = self.last_used.lock();
        last_used.insert(session_id.into(), Instant::now());
        last_used.retain(|id, _| open_sessions.contains_key(id));
        if open_sessions.len() <= MAX_SESSIONS {
            return None;
        }
        let (oldest_id, _) = last_used.iter().min_by_key(|(_, used_at)| **used_at)?;
        Some(Arc::clone(oldest_id))
    }
}

fn json_response(status: StatusCode, body: &Value) -> Response<Body> {
    (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

/// Finds the JSON-RPC response in an HTTP body, which is either plain JSON or a stream of server-sent events.
async fn read_rpc_response(response: Response<Body>) -> Option<Value> {
    let body = axum::body::to_bytes(response.into_body(), MAX_BODY_BYTES).await.ok()?;
    let text = String::from_utf8_lossy(&body);
    let mut messages =
        text.lines().filter_map(|line| serde_json::from_str::<Value>(line.trim_start_matches("data:")).ok());
    messages.find(|message| message.get("id").is_some() && message.get("method").is_none())
}
