//! Gemini CLI. Its `SessionStart` event and its output of context have Claude Code's format, in `claude.rs`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::event::{EventKind, non_blank};
use super::profile::{HookLayout, HookSettings, Permissions, Profile, Subscription};
use super::prompt_text::PromptText;
use super::tool_payload::ToolPayload;
use crate::config;

const SUBSCRIPTIONS: &[Subscription] = &[
    Subscription::to("SessionStart"),
    Subscription::to("BeforeAgent"),
    Subscription::for_tools("BeforeTool", "write_file|replace|run_shell_command"),
    Subscription::for_tools("AfterTool", "read_file|write_file|replace|run_shell_command"),
    Subscription::to("AfterAgent"),
];

pub fn profile() -> Profile {
    let folder = config::folder_from_variable("GEMINI_CLI_HOME").unwrap_or_else(config::home).join(".gemini");
    Profile {
        title: "Gemini CLI",
        program: Some("gemini"),
        servers_file: folder.join("settings.json"),
        servers_key: "mcpServers",
        hooks: Some(HookSettings {
            file: folder.join("settings.json"),
            layout: HookLayout::Groups { name: Some("hive-vault"), timeout_units_per_second: 1000 },
            blocks_on_failure: true,
            subscriptions: SUBSCRIPTIONS,
            off_switch: Some(("hooksConfig.enabled", false)),
            plugins_key: None,
            trust_check: None,
        }),
        permissions: Permissions::PolicyFolder(folder.join("policies")),
        folder,
    }
}

/// The JSON that a hook gets on stdin.
#[derive(Deserialize)]
#[serde(tag = "hook_event_name")]
pub enum HookInput {
    BeforeAgent {
        prompt: Option<String>,
    },
    BeforeTool(ToolPayload),
    AfterTool(ToolPayload),
    AfterAgent {
        prompt_response: Option<String>,
    },
    #[serde(other)]
    Other,
}

impl HookInput {
    /// What has happened, or `None` if hooks do not act on it.
    pub fn into_kind(self) -> Option<EventKind> {
        match self {
            Self::BeforeAgent { prompt } => PromptText::parse(&prompt?).map(EventKind::Prompt),
            Self::BeforeTool(tool) => Some(tool.into_before_event()),
            Self::AfterTool(tool) => Some(tool.into_after_event()),
            Self::AfterAgent { prompt_response } => Some(EventKind::Stop(non_blank(prompt_response))),
            Self::Other => None,
        }
    }
}

/// The hook output that denies a tool call for `reason`.
pub fn denial_output(reason: &str) -> Value {
    json!({ "decision": "deny", "reason": reason })
}
