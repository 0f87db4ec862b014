//! The way of every call: from the arguments as they were sent to a reply, counted and logged.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Map, Value};

use super::tool::Tool;
use super::{arguments, registry};
use crate::deadline::Deadline;
use crate::error::{Error, ErrorKind, Result};
use crate::memory::shown;
use crate::reply::{self, Audience, Reply};
use crate::text::lines;
use crate::vault::write::IdempotencyKey;
use crate::workspace::{Call, Caller, Session, View, Workspace, hook_state};

const MAX_CAUSE_CHARS: usize = 3000;
const MAX_ATTEMPTS: usize = 5;

/// One call to a tool.
pub struct Request<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// Its arguments, as they were sent.
    pub arguments: Map<String, Value>,
    /// An idempotency key that came beside the arguments.
    pub key: Option<String>,
    /// What this client has read.
    pub session: &'a Session,
    /// Who this client is.
    pub caller: &'a Caller,
    /// When the call must be over.
    pub deadline: &'a Deadline,
    /// Who reads the reply.
    pub audience: Audience,
}

/// Runs a tool. `None` if there is none of that name.
pub fn call(workspace: &Workspace, request: Request) -> Option<Result<Reply>> {
    let tool = registry::find(request.tool)?;
    let mut call =
        Call::new(workspace, request.session, request.caller, request.deadline, reply::change::describe);
    let mut reply = catch_unwind(AssertUnwindSafe(|| run(tool, &mut call, request))).unwrap_or_else(|_| {
        Err(Error::failed(
            format!("{} hit a bug in hive-vault.", tool.name),
            "Other calls still work; read the note before sending a change again.",
        ))
    });
    let size = reply.as_ref().map_or(0, |reply| reply.text.chars().count());
    workspace.trackers.usage.record(tool.name, call.project_slug(), size);
    workspace.telemetry.record(tool.name, call.deadline, size, reply.as_ref().err());
    if let Err(error) = &mut reply {
        error.cause = lines::shorten(&error.cause, MAX_CAUSE_CHARS);
    }
    Some(reply)
}

fn run(tool: &Tool, call: &mut Call, request: Request) -> Result<Reply> {
    let arguments = arguments::normalize(tool.name, tool.schema(), request.arguments)?;
    call.begin(key_of(tool.name, &arguments, request.key));
    // A command that the assistant runs has its session's id, but nothing remembers what it learns.
    if request.audience == Audience::Model {
        hook_state::take_in_showings(call);
    }
    if registry::is_changing(tool.name, &arguments) {
        call.workspace.config.check_writable()?;
    }
    let mut reply = run_on_unmoved_vault(tool, call, arguments, request.audience)?;
    shown::record(call, std::mem::take(&mut reply.shown), &reply.text);
    Ok(reply)
}

/// Runs the tool again if a private folder was renamed meanwhile, since its reply or its error may tell of that folder.
fn run_on_unmoved_vault(
    tool: &Tool,
    call: &mut Call,
    arguments: Map<String, Value>,
    audience: Audience,
) -> Result<Reply> {
    if !call.view().is_ok_and(View::has_private_rules) {
        return (tool.run)(call, arguments)?.render(audience);
    }
    // A worker must not be paid twice.
    let attempts = if registry::uses_workers(tool.name, &arguments) { 1 } else { MAX_ATTEMPTS };
    for _ in 0..attempts {
        let reply = (tool.run)(call, arguments.clone()).and_then(|outcome| outcome.render(audience));
        if call.deadline.has_changed() || call.view()?.check_private_unmoved().is_ok() {
            return reply;
        }
        *call = call.renewed();
    }
    Err(Error::new(ErrorKind::Busy, "Folders in the vault kept being renamed during the call.", "Try again."))
}

/// The call's idempotency key, bound to everything that decides what it writes.
fn key_of(
    tool: &str,
    arguments: &Map<String, Value>,
    beside_arguments: Option<String>,
) -> Option<IdempotencyKey> {
    let name = arguments.get("idempotency_key").and_then(Value::as_str).or(beside_arguments.as_deref())?;
    let mut request = arguments.clone();
    request.retain(|name, _| name != "idempotency_key" && name != "commit");
    let mut request = Value::Object(request);
    request.sort_all_objects();
    Some(IdempotencyKey::new(name, &format!("{tool}{request}")))
}
