//! The same handlers over streamable HTTP, with a bound on sessions.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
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

/// Room for a 10 MB note. A relay serves anything larger by itself.
pub const MAX_BODY_BYTES: usize = 12 << 20;
const MAX_SESSIONS: usize = 128;
const IDLE_SESSION: Duration = Duration::from_secs(1800);

/// Answers MCP requests that have passed the daemon's checks.
pub struct HttpEndpoint {
    service: StreamableHttpService<Server, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    last_used: Mutex<HashMap<Arc<str>, Instant>>,
}

impl HttpEndpoint {
    /// An endpoint with no sessions.
    pub fn new(workspace: Arc<Workspace>) -> Self {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE_SESSION);
        let sessions = Arc::new(sessions);
        let config = StreamableHttpServerConfig::default()
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_BODY_BYTES);
        let handlers = move || Ok(Server { serves_many: true, ..Server::new(Arc::clone(&workspace)) });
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
        let survey = JsonScan::of(&body);
        if let Some(refusal) = incoming::refusal_of_size(&survey, body.len()) {
            return json_response(StatusCode::PAYLOAD_TOO_LARGE, &refusal);
        }
        let Some(items) = incoming::batch_items(&body, &survey) else {
            return self.handle_one(Request::from_parts(head, body.into())).await;
        };
        let mut answers = Vec::new();
        for item in items {
            if let Err(error) = incoming::parse(item, &JsonScan::of(item)) {
                answers.extend(error);
                continue;
            }
            let mut request = Request::from_parts(head.clone(), item.to_vec().into());
            request.headers_mut().remove(header::CONTENT_LENGTH);
            let response = self.handle_one(request).await;
            // What is wrong with the session or the headers is wrong for the whole batch.
            if !response.status().is_success() && answers.is_empty() {
                return response;
            }
            answers.extend(answer_in(response).await);
        }
        if answers.is_empty() {
            StatusCode::ACCEPTED.into_response()
        } else {
            json_response(StatusCode::OK, &answers.into())
        }
    }

    /// Past the bound on sessions, the one that has been quiet longest makes room.
    async fn handle_one(&self, request: Request<Body>) -> Response<Body> {
        let sent = request.headers().get("mcp-session-id").cloned();
        let response = self.service.handle(request).await;
        let Some(id) =
            response.headers().get("mcp-session-id").or(sent.as_ref()).and_then(|id| id.to_str().ok())
        else {
            return response.map(Body::new);
        };
        let quietest = {
            let open = self.sessions.sessions.read().await;
            let mut last_used = self.last_used.lock();
            last_used.insert(id.into(), Instant::now());
            last_used.retain(|id, _| open.contains_key(id));
            last_used
                .iter()
                .min_by_key(|(_, at)| **at)
                .map(|(id, _)| Arc::clone(id))
                .filter(|_| open.len() > MAX_SESSIONS)
        };
        if let Some(id) = quietest {
            let _ = self.sessions.close_session(&id).await;
            crate::platform::allocator::release_freed();
        }
        response.map(Body::new)
    }
}

fn json_response(status: StatusCode, body: &Value) -> Response<Body> {
    (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

/// The JSON-RPC answer in a body, which is either just that or a stream of events.
async fn answer_in(response: Response<Body>) -> Option<Value> {
    let body = axum::body::to_bytes(response.into_body(), MAX_BODY_BYTES).await.ok()?;
    let text = String::from_utf8_lossy(&body);
    let mut messages =
        text.lines().filter_map(|line| serde_json::from_str::<Value>(line.trim_start_matches("data:")).ok());
    messages.find(|message| message.get("id").is_some() && message.get("method").is_none())
}
