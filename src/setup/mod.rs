//! Registers the server and the hooks in clients' own settings. What a file should say is worked out on its value,
//! and `json_text.rs` or `toml_text.rs` then changes as few of its bytes as that takes.

mod hook_command;
mod hook_entries;
mod inspection;
mod json_text;
pub mod plan;
mod server_entry;
mod settings_file;
pub mod stable_copy;
mod toml_text;
mod vaults;

pub use self::inspection::{Registration, SettingsProblem, inspect};
pub use self::plan::{FileStep, RegisteredPart, SetupMode, plan};
pub use self::server_entry::Launch;
