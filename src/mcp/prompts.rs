//! Prompts: short procedures that a person starts and the model follows.

use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role};

use crate::deadline::Deadline;
use crate::logging::LogError;
use crate::memory::learning::{self, Scope, Suggestion};
use crate::memory::project::workplace::Workplace;
use crate::reply::memory::learning::render_for_model;
use crate::workspace::{Call, Caller, Session, Workspace};
use crate::{error, reply};

const RETROSPECTIVE: &str = "retrospective";
/// How long the retrospective waits for new lines of transcripts to be read.
const READING_TIME: Duration = Duration::from_secs(1);

struct Procedure {
    name: &'static str,
    description: &'static str,
    /// The name of the prompt's only argument, whose value replaces `{}` in `steps`.
    argument: Option<&'static str>,
    steps: &'static str,
}

const PROCEDURES: [Procedure; 4] = [
    Procedure {
        name: RETROSPECTIVE,
        description: "Record the few lessons from this session that are worth keeping",
        argument: Some("project"),
        steps: "Look back over this session's work on the project \"{}\".
1. List what surprised you, failed first or took a detour. Drop what is routine or plain from the code.
2. For each of the rest, at most five, call capture_lesson with `find` to see whether it is known.
3. Record each new one with capture_lesson: a title that states the lesson, then context, problem and solution, concrete enough to act on. If a known one was wrong, correct it with `replaces`. Leave out secrets.
4. Tell me what you recorded. Nothing is a fine answer.",
    },
    Procedure {
        name: "delegate",
        description: "Hand a task to a cheaper model if it can do it, and check the result",
        argument: Some("task"),
        steps: "Task: {}

1. Decide whether a small model can do this: summaries, drafts, reformatting and boilerplate, yes; design, security or anything that needs this conversation, no. If not, do it yourself.
2. Call delegate_task with a `prompt` that stands alone, and the material in `context`. Allow a cost only if I did.
3. Check the result against the task. Mend small faults; if it is wrong or no worker answers, do the task yourself.",
    },
    Procedure {
        name: "vault_sync",
        description: "Bring a project's context and tasks up to date with the work just done",
        argument: Some("project"),
        steps: "Bring the notes of the project \"{}\" up to date with the work just done.
1. Read its context and tasks sections with vault_query.
2. With vault_patch, tick the tasks that are finished and correct statements that are no longer true. Leave the rest as it is.
3. With vault_write, append new tasks and decisions under the heading where they belong.
4. Tell me what changed, a line for each.",
    },
    Procedure {
        name: "benchmark",
        description: "Estimate the tokens that the vault's tools save",
        argument: None,
        steps: "Estimate the tokens saved by reading the vault on demand.
1. Call vault_health with include_usage=true for the calls and characters served.
2. For the most used projects, get the size of their context, tasks and lessons with vault_query view=outline.
3. Compare what was served with loading those notes whole once for each session_briefing call, at four characters a token.
4. Show a small table, and say that it is an estimate.",
    },
];

/// Every prompt, for `prompts/list`.
pub fn all() -> Vec<Prompt> {
    let describe = |procedure: &Procedure| {
        Prompt::new(
            procedure.name,
            Some(procedure.description),
            procedure.argument.map(|name| vec![PromptArgument::new(name).with_required(true)]),
        )
    };
    PROCEDURES.iter().map(describe).collect()
}

/// Handles `prompts/get`: returns the requested prompt with its argument filled in. The retrospective ends with what past
/// sessions of the `caller` suggest.
pub fn fill(
    request: &GetPromptRequestParams,
    workspace: &Workspace,
    caller: &Caller,
) -> Result<GetPromptResult, ErrorData> {
    let invalid = |message: String| ErrorData::invalid_params(message, None);
    let Some(procedure) = PROCEDURES.iter().find(|procedure| procedure.name == request.name) else {
        return Err(invalid(format!("Unknown prompt '{:.80}'. See prompts/list.", request.name)));
    };
    let value = match procedure.argument {
        Some(name) => argument_value(request, name)
            .ok_or_else(|| invalid(format!("The prompt {} needs `{name}`.", procedure.name)))?,
        None => "",
    };
    let mut steps = procedure.steps.replacen("{}", value, 1);
    if procedure.name == RETROSPECTIVE && workspace.config.learn_from_sessions {
        let waiting =
            suggestions_for(value, workspace, caller).ok_or_log("the retrospective has no suggestions");
        steps += &render_for_model(&waiting.unwrap_or_default());
    }
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, steps)])
        .with_description(procedure.description))
}

/// The suggestions for the caller's working folder. Empty if `project` names another project than that folder's.
fn suggestions_for(project: &str, workspace: &Workspace, caller: &Caller) -> error::Result<Vec<Suggestion>> {
    let session = Session::default();
    let deadline = Deadline::after(workspace.config.tool_timeout);
    let call = Call::new(workspace, &session, caller, &deadline, reply::change::describe);
    // A repository that has no project yet gets one with its first lesson, so an unknown name may mean this one.
    let named = call.project(Some(project)).unwrap_or_default();
    let is_other_project = named.is_some() && named != Workplace::of_caller(&call).project;
    match Scope::of_caller(&call) {
        Some(scope) if !is_other_project => {
            learning::catch_up(&scope, None, READING_TIME)?;
            learning::suggestions(&call, &scope)
        }
        _ => Ok(Vec::new()),
    }
}

/// The request's string argument `name`, or `None` if it is missing or blank.
fn argument_value<'a>(request: &'a GetPromptRequestParams, name: &str) -> Option<&'a str> {
    let value = request.arguments.as_ref()?.get(name)?.as_str()?;
    if value.trim().is_empty() { None } else { Some(value) }
}
