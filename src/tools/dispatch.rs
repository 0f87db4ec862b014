//! Dispatch: normalizes a call's arguments, runs the tool, renders its reply and records usage.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Map, Value};

use super::tool::Tool;
use super::{arguments, registry};
use crate::deadline::Deadline;
use crate::error::{Error, ErrorKind, Result};
use crate::memory::project::destination::named_or_current;
use crate::memory::project::workplace::Workplace;
use crate::memory::shown;
use crate::reply::{self, Audience, Reply};
use crate::text::lines;
use crate::vault::write::IdempotencyKey;
use crate::workspace::{Call, Caller, Session, View, Workspace, hook_state};

const MAX_CAUSE_CHARS: usize = 3000;
/// The most times that a tool is run while private folders keep being renamed.
const MAX_ATTEMPTS: usize = 5;

/// One call to a tool.
pub struct Request<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// The arguments, as the client sent them.
    pub arguments: Map<String, Value>,
    /// An idempotency key that was sent outside the arguments.
    pub key: Option<String>,
    /// The client's session, which tracks what it has read.
    pub session: &'a Session,
    /// The client's identity.
    pub caller: &'a Caller,
    /// When the call must have finished.
    pub deadline: &'a Deadline,
    /// Whether a model or a terminal reads the reply.
    pub audience: Audience,
}

/// Runs the requested tool and records its usage. A panic becomes an error. `None` if there is no such tool.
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
    let reply_chars = reply.as_ref().map_or(0, |reply| reply.text.chars().count());
    workspace.trackers.usage.record(tool.name, call.project_slug(), reply_chars);
    workspace.telemetry.record(tool.name, call.deadline, reply_chars, reply.as_ref().err());
    if let Err(error) = &mut reply {
        error.cause = lines::shorten(&error.cause, MAX_CAUSE_CHARS);
    }
    Some(reply)
}

/// Normalizes the request's arguments, runs `tool`, and records which note text the reply shows.
fn run(tool: &Tool, call: &mut Call, request: Request) -> Result<Reply> {
    let mut arguments = arguments::normalize(tool.name, tool.schema(), request.arguments)?;
    let names_only_section = arguments.contains_key("section")
        && ["project", "path"].iter().all(|name| !arguments.contains_key(*name));
    let may_change_vault = registry::may_change_vault(tool.name, &arguments);
    // A section without a project refers to the working folder's project. If that folder has none yet, only a call that
    // changes the vault may start one.
    if names_only_section {
        let project = if may_change_vault {
            named_or_current(call, None).ok()
        } else {
            Workplace::of_caller(call).project
        };
        arguments.extend(project.map(|project| ("project".to_owned(), project.label().into())));
    }
    call.begin(idempotency_key(tool.name, &arguments, request.key));
    // Loading what hooks have shown deletes its record, so only a server may do it. A shell command that the assistant
    // runs has the same session id, but would lose the loaded state when it exits.
    if request.audience == Audience::Model {
        hook_state::load_hook_reads(call);
    }
    if may_change_vault {
        call.workspace.config.check_writable()?;
    }
    let mut reply = run_with_privacy_retries(tool, call, arguments, request.audience)?;
    shown::record(call, std::mem::take(&mut reply.shown), &reply.text);
    Ok(reply)
}

/// Runs `tool` and renders its reply. If a private folder was renamed meanwhile, the reply or error may reveal that
/// folder's notes, so the tool is run again on a fresh view. A call that has already changed a note is not repeated.
fn run_with_privacy_retries(
    tool: &Tool,
    call: &mut Call,
    arguments: Map<String, Value>,
    audience: Audience,
) -> Result<Reply> {
    if !call.view().is_ok_and(View::has_private_rules) {
        return (tool.run)(call, arguments)?.render(audience);
    }
    // A call to a worker model is not retried, so that it is not paid for twice.
    let attempts = if registry::uses_workers(tool.name, &arguments) { 1 } else { MAX_ATTEMPTS };
    for _ in 0..attempts {
        let reply = (tool.run)(call, arguments.clone()).and_then(|outcome| outcome.render(audience));
        if call.deadline.has_changed() || call.view()?.check_private_unmoved().is_ok() {
            return reply;
        }
        *call = call.with_fresh_view();
    }
    Err(Error::new(ErrorKind::Busy, "Folders in the vault kept being renamed during the call.", "Try again."))
}

/// The call's idempotency key, bound to the tool and to every argument that affects what it writes. A key in the
/// arguments wins over `transport_key`. `None` if there is neither.
fn idempotency_key(
    tool: &str,
    arguments: &Map<String, Value>,
    transport_key: Option<String>,
) -> Option<IdempotencyKey> {
    let key = arguments.get("idempotency_key").and_then(Value::as_str).or(transport_key.as_deref())?;
    let mut request = arguments.clone();
    request.retain(|name, _| name != "idempotency_key" && name != "commit");
    let mut request = Value::Object(request);
    request.sort_all_objects();
    Some(IdempotencyKey::new(key, &format!("{tool}{request}")))
}
