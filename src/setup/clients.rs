//! The clients that can be set up: where each keeps its settings, and which events it has.

use std::path::PathBuf;

use crate::config;
use crate::platform::files;

/// A program that talks to the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Cursor,
    ClaudeDesktop,
}

/// An event to be told of.
pub struct HookEvent {
    /// What the client calls it.
    pub name: &'static str,
    /// The tools that it matters for.
    pub matcher: Option<&'static str>,
}

impl Client {
    /// In the order in which they are reported.
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor, Self::ClaudeDesktop];

    /// What its makers call it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Cursor => "Cursor",
            Self::ClaudeDesktop => "Claude Desktop",
        }
    }

    /// Whether it has its folder of settings, or its program is on the `PATH`.
    pub fn is_installed(self) -> bool {
        let program = match self {
            Self::Claude => Some("claude"),
            Self::Codex => Some("codex"),
            Self::Gemini => Some("gemini"),
            Self::Cursor => Some("cursor"),
            Self::ClaudeDesktop => None,
        };
        self.folder().is_dir() || self.servers_file().exists() || program.is_some_and(config::is_on_path)
    }

    /// The file that lists its servers.
    pub(super) fn servers_file(self) -> PathBuf {
        match self {
            Self::Claude => {
                config::folder_in("CLAUDE_CONFIG_DIR").unwrap_or_else(config::home).join(".claude.json")
            }
            Self::Codex => self.folder().join("config.toml"),
            Self::Gemini => self.folder().join("settings.json"),
            Self::Cursor => self.folder().join("mcp.json"),
            Self::ClaudeDesktop => self.folder().join("claude_desktop_config.json"),
        }
    }

    /// The key of the servers in that file.
    pub(super) fn servers_key(self) -> &'static str {
        if self == Self::Codex { "mcp_servers" } else { "mcpServers" }
    }

    /// The file that lists its hooks, if it has any.
    pub(super) fn hooks_file(self) -> Option<PathBuf> {
        match self {
            Self::Claude | Self::Gemini => Some(self.folder().join("settings.json")),
            Self::Codex | Self::Cursor => Some(self.folder().join("hooks.json")),
            Self::ClaudeDesktop => None,
        }
    }

    /// The events on which it is to run `hook`.
    pub(super) fn events(self) -> Vec<HookEvent> {
        let on = |name| HookEvent { name, matcher: None };
        let after = |name, tools| HookEvent { name, matcher: Some(tools) };
        match self {
            Self::Claude => vec![
                on("SessionStart"),
                on("UserPromptSubmit"),
                after("PostToolUse", "Read|Edit|Write|MultiEdit|NotebookEdit|Bash"),
                after("PostToolUseFailure", "Bash|PowerShell"),
                on("Stop"),
            ],
            Self::Codex => vec![
                on("SessionStart"),
                on("UserPromptSubmit"),
                after("PostToolUse", "Bash|apply_patch"),
                on("Stop"),
            ],
            Self::Gemini => vec![
                on("SessionStart"),
                on("BeforeAgent"),
                after("AfterTool", "read_file|write_file|replace|run_shell_command"),
                on("AfterAgent"),
            ],
            Self::Cursor => vec![on("sessionStart"), on("postToolUse"), on("afterAgentResponse")],
            Self::ClaudeDesktop => Vec::new(),
        }
    }

    fn folder(self) -> PathBuf {
        let home = config::home();
        match self {
            Self::Claude => config::folder_in("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            Self::Codex => config::folder_in("CODEX_HOME").unwrap_or(home.join(".codex")),
            Self::Gemini => config::folder_in("GEMINI_CLI_HOME").unwrap_or(home).join(".gemini"),
            Self::Cursor => home.join(".cursor"),
            Self::ClaudeDesktop => match std::env::consts::OS {
                "macos" => home.join("Library/Application Support/Claude"),
                "windows" => desktop_folder_on_windows(),
                _ => config::folder_in("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("Claude"),
            },
        }
    }
}

/// A copy from the store reads its own folder, whatever is in the usual one.
fn desktop_folder_on_windows() -> PathBuf {
    let app_data =
        |name, usual| config::folder_in(name).unwrap_or(config::home().join("AppData").join(usual));
    let is_claudes = |package: &PathBuf| {
        package.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"Claude_"))
    };
    let packages = files::children(&app_data("LOCALAPPDATA", "Local").join("Packages")).filter(is_claudes);
    let mut folders = packages.map(|package| package.join("LocalCache/Roaming/Claude"));
    folders.find(|folder| folder.is_dir()).unwrap_or(app_data("APPDATA", "Roaming").join("Claude"))
}
