//! Prompts: short procedures that a person starts and the model follows.

use rmcp::ErrorData;
use rmcp::model::{GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role};

struct Procedure {
    name: &'static str,
    description: &'static str,
    /// The name of the prompt's only argument, whose value replaces `{}` in `steps`.
    argument: Option<&'static str>,
    steps: &'static str,
}

const PROCEDURES: [Procedure; 4] = [
    Procedure {
        name: "retrospective",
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

/// Handles `prompts/get`: returns the requested prompt with its argument filled in.
pub fn fill(request: &GetPromptRequestParams) -> Result<GetPromptResult, ErrorData> {
    let invalid = |message: String| ErrorData::invalid_params(message, None);
    let Some(procedure) = PROCEDURES.iter().find(|procedure| procedure.name == request.name) else {
        return Err(invalid(format!("Unknown prompt '{:.80}'. See prompts/list.", request.name)));
    };
    let value = match procedure.argument {
        Some(name) => argument_value(request, name)
            .ok_or_else(|| invalid(format!("The prompt {} needs `{name}`.", procedure.name)))?,
        None => "",
    };
    let steps = procedure.steps.replacen("{}", value, 1);
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, steps)])
        .with_description(procedure.description))
}

/// The request's string argument `name`, or `None` if it is missing or blank.
fn argument_value<'a>(request: &'a GetPromptRequestParams, name: &str) -> Option<&'a str> {
    let value = request.arguments.as_ref()?.get(name)?.as_str()?;
    if value.trim().is_empty() { None } else { Some(value) }
}
