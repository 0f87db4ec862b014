//! Claude Code. Codex uses its hook format, and so does Gemini CLI for a session's start and for output.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::event::{EventKind, StartReason, non_blank};
use super::profile::{HookLayout, HookSettings, Permissions, Profile, Subscription};
use super::prompt_text::PromptText;
use super::tool_payload::ToolPayload;
use crate::config;
use crate::platform::files;

/// The name that Claude Code gives itself to a server.
pub const CLAUDE_CODE_CLIENT_NAME: &str = "claude-code";

const SUBSCRIPTIONS: &[Subscription] = &[
    Subscription::to("SessionStart"),
    Subscription::to("SubagentStart"),
    Subscription::to("UserPromptSubmit"),
    Subscription::for_tools("PreToolUse", "Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell"),
    Subscription::for_tools("PostToolUse", "Read|Edit|Write|MultiEdit|NotebookEdit|Bash|PowerShell"),
    Subscription::for_tools("PostToolUseFailure", "Bash|PowerShell"),
    Subscription::to("Stop"),
];

pub fn profile() -> Profile {
    let custom_folder = config::folder_from_variable("CLAUDE_CONFIG_DIR");
    let folder = custom_folder.clone().unwrap_or(config::home().join(".claude"));
    Profile {
        title: "Claude Code",
        program: Some("claude"),
        servers_file: custom_folder.unwrap_or_else(config::home).join(".claude.json"),
        servers_key: "mcpServers",
        hooks: Some(HookSettings {
            file: folder.join("settings.json"),
            layout: HookLayout::Groups { name: None, timeout_units_per_second: 1 },
            blocks_on_failure: false,
            subscriptions: SUBSCRIPTIONS,
            off_switch: Some(("disableAllHooks", true)),
            plugins_key: Some("enabledPlugins"),
            trust_check: None,
        }),
        permissions: Permissions::AllowList,
        folder,
    }
}

/// The user's settings for the notes that Claude Code keeps by itself.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct AutoMemorySettings {
    auto_memory_enabled: Option<bool>,
    auto_memory_directory: Option<String>,
}

/// The folder of the notes that Claude Code keeps by itself for the code at `root`. `None` if the user has turned those off.
/// A repository's own settings are not read, since they could name any folder.
pub fn auto_memory_folder(root: &Path) -> Option<PathBuf> {
    let folder = profile().folder;
    let text = files::read_settings(&folder.join("settings.json")).unwrap_or_default();
    let settings: AutoMemorySettings = serde_json::from_str(&text).unwrap_or_default();
    if settings.auto_memory_enabled == Some(false) {
        return None;
    }
    if let Some(directory) = settings.auto_memory_directory.filter(|directory| !directory.trim().is_empty()) {
        return Some(config::expand_path(&directory));
    }
    Some(folder.join("projects").join(project_folder_name(root)).join("memory"))
}

/// The name of the folder in which Claude Code keeps what belongs to the code at `root`.
pub fn project_folder_name(root: &Path) -> String {
    let dashed = |c: char| if c.is_ascii_alphanumeric() { c.to_string() } else { "-".repeat(c.len_utf16()) };
    root.to_string_lossy().chars().map(dashed).collect()
}

/// The JSON that a hook gets on stdin.
#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
pub enum HookInput {
    SessionStart {
        source: Option<StartReason>,
    },
    SubagentStart {},
    UserPromptSubmit {
        prompt: Option<String>,
    },
    PreToolUse(ToolPayload),
    PostToolUse(ToolPayload),
    PostToolUseFailure {
        #[serde(flatten)]
        tool: ToolPayload,
        error: Option<String>,
        is_interrupt: Option<bool>,
    },
    Stop {
        last_assistant_message: Option<String>,
    },
    #[serde(other)]
    Other,
}

impl HookInput {
    /// What has happened, or `None` if hooks do not act on it.
    pub fn into_kind(self) -> Option<EventKind> {
        match self {
            Self::SessionStart { source } => Some(EventKind::SessionStart(source.unwrap_or_default())),
            Self::SubagentStart {} => Some(EventKind::SubagentStart),
            Self::UserPromptSubmit { prompt } => PromptText::parse(&prompt?).map(EventKind::Prompt),
            Self::PreToolUse(tool) => Some(tool.into_before_event()),
            Self::PostToolUse(tool) => Some(tool.into_after_event()),
            Self::PostToolUseFailure { is_interrupt: Some(true), .. } => None,
            Self::PostToolUseFailure { tool, error, .. } => tool.into_failure_event(error?),
            Self::Stop { last_assistant_message } => Some(EventKind::Stop(non_blank(last_assistant_message))),
            Self::Other => None,
        }
    }
}

/// Whether the Claude Code that has started this hook runs without a person, as it does with `-p`.
pub fn is_scripted_run() -> bool {
    match config::variable("CLAUDE_CODE_SESSION_ATTENDED") {
        Some(is_attended) => is_attended == "0",
        None => {
            config::variable("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry_point| entry_point == "sdk-cli")
        }
    }
}

/// The hook output that adds `text` to the model's context.
pub fn context_output(event_name: &str, text: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": event_name, "additionalContext": text } })
}

/// The hook output that denies a tool call for `reason`.
pub fn denial_output(reason: &str) -> Value {
    let decision = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
    json!({ "hookSpecificOutput": decision })
}
