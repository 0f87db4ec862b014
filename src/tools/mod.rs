//! The tools, each in a file with its arguments and the operation that they select.
//!
//! The MCP server and the command line both go through [`call`] in `dispatch.rs`, which is the file to read first. It
//! finds the tool in `registry.rs`, normalizes the arguments with `arguments.rs` against the schema from `schema.rs`,
//! runs the tool, and renders its outcome.

mod arguments;
pub mod capture_lesson;
mod delegate_task;
mod dispatch;
mod registry;
mod schema;
pub mod session_briefing;
mod tool;
pub mod vault_commit;
pub mod vault_health;
pub mod vault_list;
pub mod vault_patch;
pub mod vault_query;
pub mod vault_search;
pub mod vault_write;

pub use self::dispatch::{Request, call};
pub use self::registry::{INSTRUCTIONS, all_tools, may_change_vault, uses_workers};
pub use self::tool::{Tool, ToolArguments};
