//! The same handlers over streamable HTTP, with a bound on sessions.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::{Request, Response};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::Server;
use crate::tools::Hive;

/// Room for a 10 MB note. A relay serves anything larger by itself.
pub const MAX_BODY_BYTES: usize = 12 << 20;
const MAX_SESSIONS: usize = 128;
const IDLE_SESSION: Duration = Duration::from_secs(1800);

/// Answers MCP requests that have passed the daemon's checks.
pub struct Endpoint {
    service: StreamableHttpService<Server, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    last_used: Mutex<HashMap<Arc<str>, Instant>>,
}

impl Endpoint {
    /// An endpoint with no sessions.
    pub fn new(hive: Arc<Hive>) -> Self {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE_SESSION);
        let sessions = Arc::new(sessions);
        let config = StreamableHttpServerConfig::default()
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_BODY_BYTES);
        let handlers = move || Ok(Server { serves_many: true, ..Server::new(Arc::clone(&hive)) });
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

    /// Answers one request. Past the bound, the session that has been quiet longest makes room.
    pub async fn handle(&self, request: Request<Body>) -> Response<Body> {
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
            crate::platform::memory::release_freed();
        }
        response.map(Body::new)
    }
}
