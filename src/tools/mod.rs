//! The tools: a typed request in, an outcome out. The MCP server and the command line both call [`call`].

mod answer;
mod arguments;
mod briefing;
mod change;
mod commit;
mod delegate;
mod excerpts;
mod extract;
mod findings;
mod health;
mod lesson;
mod lesson_search;
mod list;
mod operations;
mod page;
mod patch;
mod query;
mod recent;
mod registry;
mod restore;
mod search;
mod target;
mod views;
mod workers;
mod write;

use std::sync::Arc;

use serde_json::{Map, Value};

pub use self::registry::{INSTRUCTIONS, Tool, is_changing, listed, uses_workers};
use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::reply::counted;
use crate::text::{fold_name, lines};
use crate::vault::catalog::Snapshot;
use crate::vault::{Project, Vault};
use crate::workspace::{Call, OpenVault, Session, Workspace};

/// One call to a tool.
pub struct Request<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// Its arguments, as they were sent.
    pub arguments: Map<String, Value>,
    /// An idempotency key that came beside the arguments.
    pub key: Option<String>,
    /// What this client has read and changed.
    pub session: &'a Session,
    /// When the call must be over.
    pub deadline: &'a Deadline,
}

/// What a tool has to say.
pub trait Outcome {
    /// For a model or a terminal.
    fn text(&self) -> String;

    /// For a script.
    fn json(&self) -> Value {
        serde_json::json!({ "text": self.text() })
    }
}

impl Outcome for String {
    fn text(&self) -> String {
        self.clone()
    }
}

/// A finished call.
pub struct Reply {
    /// The outcome as text, within the limit on a reply.
    pub text: String,
    /// The outcome itself.
    pub outcome: Box<dyn Outcome>,
}

/// Runs a tool. `None` if there is none of that name.
pub fn call(workspace: &Workspace, request: Request) -> Option<Result<Reply>> {
    let tool = registry::find(request.tool)?;
    let mut call = Call::new(workspace, request.session, request.deadline);
    let run = || {
        let arguments = arguments::normalize(tool.name, tool.schema(), request.arguments)?;
        call.begin(change::key_of(tool.name, &arguments, request.key));
        (tool.run)(&call, arguments)
    };
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).unwrap_or_else(|_| {
        Err(Error::failed(
            format!("{} hit a bug in hive-vault.", tool.name),
            "Other calls still work; read the note before sending a change again.",
        ))
    });
    let reply = outcome.map(|outcome| Reply { text: page::within_limit(outcome.text()), outcome });
    let size = reply.as_ref().map_or(0, |reply| reply.text.chars().count());
    workspace.trackers.usage.record(tool.name, call.project_slug(), size);
    workspace.telemetry.record(tool.name, request.deadline, size, reply.as_ref().err());
    Some(reply.map_err(|error| Error { cause: lines::shorten(&error.cause, 3000), ..error }))
}

/// The names of the projects that start with or hold `typed`, those that start with it first.
pub fn project_names(workspace: &Workspace, typed: &str) -> Vec<String> {
    let Ok(OpenVault { vault, .. }) = OpenVault::of(workspace) else { return Vec::new() };
    let typed = fold_name(typed);
    let name = |project: Project| {
        if typed.contains([':', '/']) {
            project.label().replacen('/', ":", 1)
        } else {
            vault.tracker_names(&project).swap_remove(0)
        }
    };
    let mut names: Vec<_> = vault.projects().into_iter().chain(vault.meta_project()).map(name).collect();
    let place = |name: &String| fold_name(name).find(&typed.replacen('/', ":", 1));
    names.retain(|name| place(name).is_some());
    names.sort_by_key(|name| place(name) != Some(0));
    names
}

impl Call<'_> {
    fn vault(&self) -> Result<&Vault> {
        Ok(&self.view()?.open.vault)
    }

    fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.view()?.snapshot().cloned()
    }
}
