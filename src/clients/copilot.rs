//! GitHub Copilot CLI. Registered under Claude Code's event names, its hooks get nearly the events of `claude.rs`.

use serde_json::Value;

use super::claude;
use super::profile::{HookLayout, HookSettings, Permissions, Profile, Subscription};
use crate::config;

const SUBSCRIPTIONS: &[Subscription] = &[
    Subscription::to("SessionStart"),
    Subscription::to("SubagentStart"),
    Subscription::to("UserPromptSubmit"),
    Subscription::for_tools("PreToolUse", "Edit|Write|Bash|PowerShell|powershell"),
    Subscription::for_tools("PostToolUse", "Read|Edit|Write|Bash|PowerShell|powershell"),
];

pub fn profile() -> Profile {
    let folder = config::folder_from_variable("COPILOT_HOME").unwrap_or(config::home().join(".copilot"));
    Profile {
        title: "Copilot CLI",
        program: Some("copilot"),
        servers_file: folder.join("mcp-config.json"),
        servers_key: "mcpServers",
        hooks: Some(HookSettings {
            file: folder.join("hooks/hive-vault.json"),
            layout: HookLayout::VersionedList { is_typed: true },
            blocks_on_failure: true,
            subscriptions: SUBSCRIPTIONS,
            off_switch: Some(("disableAllHooks", true)),
            plugins_key: None,
            trust_check: None,
        }),
        permissions: Permissions::Unavailable(Some(
            "It asks once in each repository before it keeps a lesson, unless you start it with --allow-tool 'hive(capture_lesson)'.",
        )),
        folder,
    }
}

/// Whether Copilot CLI has sent `event`, which is then given the fields that Claude Code's would have.
pub fn recognize_and_complete(event: &mut Value) -> bool {
    let Some(fields) = event.as_object_mut() else { return false };
    // The start of a subagent comes in Copilot's own format, whatever name it is registered under.
    if !fields.contains_key("hook_event_name") && fields.contains_key("agentName") {
        let session_id = fields.get("sessionId").cloned().unwrap_or_default();
        fields.insert("session_id".to_owned(), session_id);
        fields.insert("hook_event_name".to_owned(), "SubagentStart".into());
        return true;
    }
    // Gemini CLI sends a timestamp too, but always with its transcript's path.
    fields.contains_key("tool_result")
        || (fields.contains_key("timestamp")
            && (!fields.contains_key("transcript_path") || fields.contains_key("stop_reason")))
}

/// The hook output that adds `text` to the model's context. Copilot CLI reads the top-level field, and VS Code, which runs
/// the same hooks, the nested one.
pub fn context_output(event_name: &str, text: &str) -> Value {
    let mut output = claude::context_output(event_name, text);
    output["additionalContext"] = text.into();
    output
}
