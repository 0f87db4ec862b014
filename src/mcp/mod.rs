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

pub use self::forward::{Forward, ForwardFuture, ForwardedCall, ToolOutput, meta};
pub use self::server::Server;
