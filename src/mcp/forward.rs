//! The interface for forwarding a tool call to another process. The daemon's relay implements it.

use std::pin::Pin;

use rmcp::model::JsonObject;

use crate::workspace::Caller;

/// Our keys in a request's `_meta`.
pub mod meta {
    /// An idempotency key.
    pub const KEY: &str = "hive/idempotencyKey";
    /// The id of the client of a request that has no session. The client's reads are recorded under it.
    pub const CLIENT_ID: &str = "hive/client";
    /// The caller, as the relay identified it.
    pub const CALLER: &str = "hive/caller";
    /// When the sender gives up, in milliseconds since 1970. A daemon that wakes later changes nothing.
    pub const EXPIRES: &str = "hive/expiresAt";
}

/// A tool call that is offered to another process.
pub struct ForwardedCall<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// The tool's arguments.
    pub arguments: &'a JsonObject,
    /// The idempotency key, with which a change applies once even if both processes run the call.
    pub key: Option<&'a str>,
    /// Who makes the call.
    pub caller: &'a Caller,
    /// The call's deadline, in milliseconds since 1970.
    pub expires: i64,
}

/// The output of a successful tool call.
pub struct ToolOutput {
    /// The reply's text.
    pub text: String,
    /// The image that follows the text, if any.
    pub image: Option<EncodedImage>,
}

/// An image in the form that MCP sends.
pub struct EncodedImage {
    /// The image's bytes, in base64.
    pub base64: String,
    /// The image's type, such as `image/png`.
    pub mime_type: String,
}

/// Resolves to the tool's output or the text of its error, or to `None` if the call must run in this process.
pub type ForwardFuture<'a> = Pin<Box<dyn Future<Output = Option<Result<ToolOutput, String>>> + Send + 'a>>;

/// A way to run tool calls in another process.
pub trait Forward: Send + Sync {
    /// Offers `call` to the other process.
    fn forward<'a>(&'a self, call: ForwardedCall<'a>) -> ForwardFuture<'a>;
}
