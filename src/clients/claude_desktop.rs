//! Claude Desktop, which has MCP servers and no hooks.

use std::path::PathBuf;

use super::profile::{Permissions, Profile};
use crate::config;
use crate::platform::files;

pub fn profile() -> Profile {
    let folder = match std::env::consts::OS {
        "macos" => config::home().join("Library/Application Support/Claude"),
        "windows" => folder_on_windows(),
        _ => config::folder_from_variable("XDG_CONFIG_HOME")
            .unwrap_or(config::home().join(".config"))
            .join("Claude"),
    };
    Profile {
        title: "Claude Desktop",
        program: None,
        servers_file: folder.join("claude_desktop_config.json"),
        servers_key: "mcpServers",
        hooks: None,
        permissions: Permissions::Unavailable(None),
        folder,
    }
}

/// The Microsoft Store's copy reads a folder inside its package, and ignores the usual one.
fn folder_on_windows() -> PathBuf {
    let app_data = |variable, default| {
        config::folder_from_variable(variable).unwrap_or(config::home().join("AppData").join(default))
    };
    for package in files::children(&app_data("LOCALAPPDATA", "Local").join("Packages")) {
        let is_claude =
            package.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"Claude_"));
        let folder = package.join("LocalCache/Roaming/Claude");
        if is_claude && folder.is_dir() {
            return folder;
        }
    }
    app_data("APPDATA", "Roaming").join("Claude")
}
