//! What the server keeps for one connection.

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
    /// The session's id, unless the client gives one.
    pub(super) session_id: String,
    /// Held by a changing call, so that one client's changes land in the order in which they were sent.
    pub(super) changing: Arc<tokio::sync::Mutex<()>>,
    pub(super) relay: Option<Arc<dyn Forward>>,
    /// Whether requests with no session come from several clients, as over HTTP.
    pub(super) serves_many: bool,
}

impl Server {
    /// For a client that has read nothing yet.
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self {
            workspace,
            session: Arc::default(),
            session_id: Caller::new_session_id(),
            changing: Arc::default(),
            relay: None,
            serves_many: false,
        }
    }

    /// For the client called `client`, whose calls are offered to `relay` first.
    pub fn relaying(workspace: Arc<Workspace>, client: &str, relay: Arc<dyn Forward>) -> Self {
        Self {
            session: Arc::new(Session::shared(&workspace.config, client)),
            relay: Some(relay),
            ..Self::new(workspace)
        }
    }
}
