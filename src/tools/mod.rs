//! The tools: a typed request in, an outcome out. The MCP server and the command line both call [`call`].

mod arguments;
mod capture_lesson;
mod commit;
mod delegate_task;
mod dispatch;
mod registry;
mod session_briefing;
mod tool;
mod vault_health;
mod vault_list;
mod vault_patch;
mod vault_query;
mod vault_search;
mod vault_write;
mod worker_status;

use std::sync::Arc;

use serde_json::Value;

pub use self::dispatch::{Request, call};
pub use self::registry::{INSTRUCTIONS, choices, is_changing, listed, uses_workers};
pub use self::tool::Tool;
use crate::error::Result;
use crate::reply::counted;
use crate::vault::catalog::Snapshot;
use crate::workspace::Call;

/// What a tool has to say.
pub trait Prose {
    /// For a model or a terminal.
    fn text(&self) -> String;

    /// For a script.
    fn json(&self) -> Value {
        serde_json::json!({ "text": self.text() })
    }
}

impl Prose for String {
    fn text(&self) -> String {
        self.clone()
    }
}

impl Call<'_> {
    fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.view()?.snapshot().cloned()
    }
}
