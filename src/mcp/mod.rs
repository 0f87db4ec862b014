//! The MCP server. Only this module knows the protocol's types.

mod calls;
mod forward;
mod handlers;
pub mod http;
mod incoming;
mod prompts;
mod resources;
mod server;
pub mod stdio;
mod transport;

pub use self::forward::{Answer, Forward, Forwarded, Said, meta};
pub use self::server::Server;
