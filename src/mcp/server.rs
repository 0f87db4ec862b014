//! The state that the server keeps for one connection.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::service::RequestContext;

use super::forward::Forward;
use crate::workspace::{Caller, Session, Workspace};

pub(super) type CallContext = RequestContext<RoleServer>;

/// The handlers for one client.
#[derive(Clone)]
pub struct Server {
    pub(super) workspace: Arc<Workspace>,
    pub(super) session: Arc<Session>,
    /// The session id to use when the client provides none.
    pub(super) session_id: String,
    /// Held by a call that changes the vault, so that a client's changes are applied in the order it sent them.
    pub(super) change_order: Arc<tokio::sync::Mutex<()>>,
    pub(super) relay: Option<Arc<dyn Forward>>,
    /// Whether requests with no session come from several clients, as over HTTP.
    pub(super) is_daemon: bool,
}

impl Server {
    /// A server with an empty session, which runs every call in this process.
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self {
            workspace,
            session: Arc::default(),
            session_id: Caller::new_session_id(),
            change_order: Arc::default(),
            relay: None,
            is_daemon: false,
        }
    }

    /// A server that offers every call to `relay` first. It shares its session with the daemon under the id `client`.
    pub fn with_relay(workspace: Arc<Workspace>, client: &str, relay: Arc<dyn Forward>) -> Self {
        Self {
            session: Arc::new(Session::shared(&workspace.config, client)),
            relay: Some(relay),
            ..Self::new(workspace)
        }
    }
}
