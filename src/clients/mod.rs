//! All that is particular to one client: where it keeps its settings, which hook events it has, and their JSON.
//!
//! Each client's file defines a [`Profile`], which `setup` and `doctor` read, and the serde types of its hook events.
//! [`parse_hook_input`] turns any client's event into a [`HookEvent`](hook_input::HookEvent), so `hooks` knows no client. To add a client,
//! write its file and add it to [`Client`]. `transcripts` reads the records of past sessions. Start with `profile.rs`, then `claude.rs`.

mod claude;
mod claude_desktop;
mod codex;
mod command_output;
mod copilot;
mod cursor;
mod event;
mod gemini;
mod hook_input;
mod profile;
mod prompt_text;
mod tool_payload;
pub mod transcripts;

use std::path::{Path, PathBuf};

pub use self::claude::{CLAUDE_CODE_CLIENT_NAME, auto_memory_folder};
pub use self::event::{
    CommandResult, CommandStatus, EventKind, EventOrigin, HookAnswer, ShellCommand, StartReason, ToolCall,
};
pub use self::hook_input::parse_hook_input;
pub use self::profile::{HookLayout, HookSettings, ListedHook, Permissions, Profile, Subscription};
pub use self::prompt_text::PromptText;
use crate::platform::files;

/// The most files that are taken from a folder of rule files.
const MAX_RULE_FOLDER_FILES: usize = 20;

/// The other files in which a user may have registered the server by hand, with each client's name. The paths are
/// relative to the home folder or the working folder.
pub const MANUAL_SERVER_FILES: [(&str, &str); 12] = [
    ("Claude Code", ".claude.json"),
    ("Claude Code", ".mcp.json"),
    ("Codex", ".codex/config.toml"),
    ("Gemini CLI", ".gemini/settings.json"),
    ("Cursor", ".cursor/mcp.json"),
    ("VS Code", ".vscode/mcp.json"),
    ("VS Code", ".config/Code/User/mcp.json"),
    ("VS Code", "Library/Application Support/Code/User/mcp.json"),
    ("VS Code", "AppData/Roaming/Code/User/mcp.json"),
    ("Claude Desktop", ".config/Claude/claude_desktop_config.json"),
    ("Claude Desktop", "Library/Application Support/Claude/claude_desktop_config.json"),
    ("Claude Desktop", "AppData/Roaming/Claude/claude_desktop_config.json"),
];

/// The paths of the files in which clients look for their instructions, for the code at `root`. Most do not exist.
pub fn rule_files(root: &Path) -> Vec<PathBuf> {
    let names =
        ["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "GEMINI.md"];
    let mut paths = Vec::from(names.map(|name| root.join(name)));
    paths.push(claude::profile().folder.join("CLAUDE.md"));
    paths.push(codex::profile().folder.join("AGENTS.md"));
    paths.push(gemini::profile().folder.join("GEMINI.md"));
    paths.extend(files::children(&root.join(".claude/rules")).take(MAX_RULE_FOLDER_FILES));
    paths
}

/// A client that `setup` can configure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
    ClaudeDesktop,
}

impl Client {
    /// Every client, in the order of reports.
    pub const ALL: [Self; 6] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor, Self::Copilot, Self::ClaudeDesktop];

    /// The client's settings files and hook events on this machine.
    pub fn profile(self) -> Profile {
        match self {
            Self::Claude => claude::profile(),
            Self::Codex => codex::profile(),
            Self::Gemini => gemini::profile(),
            Self::Cursor => cursor::profile(),
            Self::Copilot => copilot::profile(),
            Self::ClaudeDesktop => claude_desktop::profile(),
        }
    }
}
