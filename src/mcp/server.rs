//! What the server keeps for one connection.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::service::RequestContext;

use super::forward::Forward;
use crate::tools::{Hive, Reads};

pub(super) type Context = RequestContext<RoleServer>;

/// The handlers for one client.
#[derive(Clone)]
pub struct Server {
    pub(super) hive: Arc<Hive>,
    pub(super) reads: Arc<Reads>,
    /// Held by a changing call, so that one client's changes land in the order in which they were sent.
    pub(super) changing: Arc<tokio::sync::Mutex<()>>,
    pub(super) relay: Option<Arc<dyn Forward>>,
    /// Whether requests with no session come from several clients, as over HTTP.
    pub(super) serves_many: bool,
}

impl Server {
    /// For a client that has read nothing yet.
    pub fn new(hive: Arc<Hive>) -> Self {
        Self { hive, reads: Arc::default(), changing: Arc::default(), relay: None, serves_many: false }
    }

    /// For the client called `client`, whose calls are offered to `relay` first.
    pub fn relaying(hive: Arc<Hive>, client: &str, relay: Arc<dyn Forward>) -> Self {
        Self { reads: Arc::new(Reads::shared(&hive.config, client)), relay: Some(relay), ..Self::new(hive) }
    }
}
