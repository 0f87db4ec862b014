//! Registers the server and the hooks in clients' settings files, and checks what is registered.
//!
//! Start with `plan.rs`. It reads each file into a JSON value through `settings_file.rs`, and lets `server_entry.rs`,
//! `hook_entries.rs` and `permissions.rs` change that value. `json_text.rs` or `toml_text.rs` then edits the file's text to match the
//! value, changing as few bytes as possible. `inspection.rs` reads the same files for `doctor`, and
//! `trial.rs` runs the hooks that it finds.

mod hook_command;
mod hook_entries;
mod inspection;
mod json_text;
mod permissions;
pub mod plan;
mod server_entry;
mod settings_file;
pub mod stable_copy;
mod toml_text;
mod trial;
mod vaults;

pub use self::inspection::{Registration, SettingsProblem, inspect};
pub use self::permissions::{Allowed, MEMORY_TOOLS, chosen_or_remembered, remember_choice};
pub use self::plan::{FileStep, RegisteredPart, SetupMode, plan};
pub use self::server_entry::Launch;
pub use self::trial::try_hook;
