//! The tools, a file for each: its arguments, and the one call that they ask for. The MCP server and the
//! command line both go through [`call`].

mod arguments;
mod capture_lesson;
mod delegate_task;
mod dispatch;
mod registry;
mod schema;
mod session_briefing;
mod tool;
mod vault_commit;
mod vault_health;
mod vault_list;
mod vault_patch;
mod vault_query;
mod vault_search;
mod vault_write;

pub use self::dispatch::{Request, call};
pub use self::registry::{INSTRUCTIONS, choices, is_changing, listed, uses_workers};
pub use self::tool::Tool;
