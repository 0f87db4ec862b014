//! Cursor.

use serde::Deserialize;
use serde_json::{Value, json};

use super::event::{EventKind, StartReason, non_blank};
use super::profile::{HookLayout, HookSettings, Permissions, Profile, Subscription};
use super::tool_payload::ToolPayload;
use crate::config;

const SUBSCRIPTIONS: &[Subscription] = &[
    Subscription::to("sessionStart"),
    Subscription::to("preToolUse"),
    Subscription::to("postToolUse"),
    Subscription::to("postToolUseFailure"),
    Subscription::to("afterAgentResponse"),
];

pub fn profile() -> Profile {
    let folder = config::home().join(".cursor");
    Profile {
        title: "Cursor",
        program: Some("cursor"),
        servers_file: folder.join("mcp.json"),
        servers_key: "mcpServers",
        hooks: Some(HookSettings {
            file: folder.join("hooks.json"),
            layout: HookLayout::VersionedList { is_typed: false },
            blocks_on_failure: false,
            subscriptions: SUBSCRIPTIONS,
            off_switch: None,
            plugins_key: None,
            trust_check: None,
        }),
        permissions: Permissions::Unavailable(None),
        folder,
    }
}

/// The JSON that a hook gets on stdin.
#[derive(Deserialize)]
#[serde(tag = "hook_event_name", rename_all = "camelCase")]
pub enum HookInput {
    SessionStart {
        source: Option<StartReason>,
    },
    PreToolUse(ToolPayload),
    PostToolUse(ToolPayload),
    PostToolUseFailure {
        #[serde(flatten)]
        tool: ToolPayload,
        error_message: Option<String>,
        is_interrupt: Option<bool>,
    },
    AfterAgentResponse {
        text: Option<String>,
    },
    #[serde(other)]
    Other,
}

impl HookInput {
    /// What has happened, or `None` if hooks do not act on it.
    pub fn into_kind(self) -> Option<EventKind> {
        match self {
            Self::SessionStart { source } => Some(EventKind::SessionStart(source.unwrap_or_default())),
            Self::PreToolUse(tool) => Some(tool.into_before_event()),
            Self::PostToolUse(tool) => Some(tool.into_after_event()),
            Self::PostToolUseFailure { is_interrupt: Some(true), .. } => None,
            Self::PostToolUseFailure { tool, error_message, .. } => tool.into_failure_event(error_message?),
            Self::AfterAgentResponse { text } => Some(EventKind::Stop(non_blank(text))),
            Self::Other => None,
        }
    }
}

/// The hook output that adds `text` to the model's context.
pub fn context_output(text: &str) -> Value {
    json!({ "additional_context": text })
}

/// The hook output that denies a tool call for `reason`.
pub fn denial_output(reason: &str) -> Value {
    json!({ "permission": "deny", "agent_message": reason, "user_message": reason.lines().next() })
}
