//! Codex. Its hook events have Claude Code's format, in `claude.rs`.

use super::profile::{HookLayout, HookSettings, Profile, Subscription};
use crate::config;

const SUBSCRIPTIONS: &[Subscription] = &[
    Subscription::to("SessionStart"),
    Subscription::to("UserPromptSubmit"),
    Subscription::for_tools("PostToolUse", "Bash|apply_patch"),
    Subscription::to("Stop"),
];

pub fn profile() -> Profile {
    let folder = config::folder_from_variable("CODEX_HOME").unwrap_or(config::home().join(".codex"));
    Profile {
        title: "Codex",
        program: Some("codex"),
        servers_file: folder.join("config.toml"),
        servers_key: "mcp_servers",
        hooks: Some(HookSettings {
            file: folder.join("hooks.json"),
            layout: HookLayout::Groups { name: None, timeout_units_per_second: 1 },
            takes_arguments: false,
            subscriptions: SUBSCRIPTIONS,
            off_switch: Some(("features.hooks", false)),
            plugins_key: None,
            next_step: Some("Codex runs them once you have trusted them with /hooks."),
        }),
        folder,
    }
}
