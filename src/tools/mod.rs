//! The tools, a file for each: its arguments, and the one call that they ask for. The MCP server and the
//! command line both go through [`call`].

mod arguments;
mod capture_lesson;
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
pub use self::registry::{INSTRUCTIONS, is_changing, listed, uses_workers};
pub use self::tool::{Tool, ToolArguments};
