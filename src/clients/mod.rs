//! All that is particular to one client: where it keeps its settings, which hook events it has, and their JSON.
//!
//! Each client's file defines a [`Profile`], which `setup` and `doctor` read, and the serde types of its hook events.
//! [`parse_hook_input`] turns any client's event into a [`HookEvent`](hook_input::HookEvent), so `hooks` knows no client. To add a client,
//! write its file and add it to [`Client`]. Start with `profile.rs`, then `claude.rs`.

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

pub use self::claude::{CLAUDE_CODE_CLIENT_NAME, auto_memory_folder};
pub use self::event::{
    CommandResult, CommandStatus, EventKind, EventOrigin, HookAnswer, ShellCommand, StartReason, ToolCall,
};
pub use self::hook_input::parse_hook_input;
pub use self::profile::{HookLayout, HookSettings, ListedHook, Permissions, Profile, Subscription};
pub use self::prompt_text::PromptText;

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
