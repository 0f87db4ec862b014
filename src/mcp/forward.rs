//! How a call is handed to another process, as the relay hands it to the daemon.

use std::pin::Pin;

use rmcp::model::JsonObject;

use crate::workspace::Caller;

/// Our keys in a request's `_meta`.
pub mod meta {
    /// An idempotency key.
    pub const KEY: &str = "hive/idempotencyKey";
    /// Names the client of a request that has no session, for what it has read.
    pub const CLIENT: &str = "hive/client";
    /// Who makes the call, as a relay knows it.
    pub const CALLER: &str = "hive/caller";
    /// When the sender gives up, in milliseconds since 1970. A daemon that wakes later changes nothing.
    pub const EXPIRES: &str = "hive/expiresAt";
}

/// A call on its way to another process.
pub struct ForwardedCall<'a> {
    /// The tool.
    pub tool: &'a str,
    /// Its arguments.
    pub arguments: &'a JsonObject,
    /// The key under which it applies once, wherever it ends up running.
    pub key: Option<&'a str>,
    /// Who makes it.
    pub caller: &'a Caller,
    /// When its time is up, in milliseconds since 1970.
    pub expires: i64,
}

/// What a tool has said.
pub struct ToolOutput {
    /// Its words.
    pub text: String,
    /// An image in base64, and its MIME type.
    pub image: Option<(String, String)>,
}

/// The reply or the text of the error, or `None` if the call is to run here.
pub type ForwardFuture<'a> = Pin<Box<dyn Future<Output = Option<Result<ToolOutput, String>>> + Send + 'a>>;

/// Something that may answer a call in our place.
pub trait Forward: Send + Sync {
    /// Offers it one call.
    fn forward<'a>(&'a self, call: ForwardedCall<'a>) -> ForwardFuture<'a>;
}
