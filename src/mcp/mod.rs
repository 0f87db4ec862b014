//! The MCP server. Only this module knows the protocol's types.
//!
//! Messages arrive through `stdio.rs` and its `transport.rs`, or through `http.rs`. `incoming.rs` checks them, and rmcp
//! passes each request to `handlers.rs`; read that first. A tool call goes on to `calls.rs`, which offers it to the
//! daemon through `forward.rs` or runs it on a thread.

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

pub use self::forward::{EncodedImage, Forward, ForwardFuture, ForwardedCall, ToolOutput, meta};
pub use self::server::Server;
