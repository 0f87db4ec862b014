//! Sends a call to the daemon when there is one that answers. Otherwise the caller serves it in process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::connection::Connection;
use super::state_file::DaemonState;
use crate::mcp::{EncodedImage, Forward, ForwardFuture, ForwardedCall, ToolOutput, meta};
use crate::tools;
use crate::workspace::{OpenVault, Session, Workspace};

/// The stateless revision of MCP, so that a relay costs the daemon no session.
const PROTOCOL: &str = "2026-07-28";
/// How often the daemon is checked for life while a forwarded call is running.
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);
/// How long the daemon may take to answer a heartbeat or a status request.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a daemon that missed a heartbeat gets no calls.
const COOLDOWN: Duration = Duration::from_secs(10);

/// Forwards one client's tool calls to the daemon.
pub struct Relay {
    workspace: Arc<Workspace>,
    client: String,
    last_missed_heartbeat: Mutex<Option<MissedHeartbeat>>,
}

/// Which daemon missed a heartbeat, and when.
#[derive(Clone, Copy)]
struct MissedHeartbeat {
    pid: u32,
    at: Instant,
}

/// The JSON from the `/status` route of the daemon in `state`, or `None` if the daemon does not answer in time.
pub async fn status(state: &DaemonState) -> Option<Value> {
    let request = async {
        let mut connection = Connection::open_verified(state).await?;
        connection.request_json("/status", &[], None).await
    };
    tokio::time::timeout(HEARTBEAT_TIMEOUT, request).await.ok()?
}

/// The state of the configured vault's daemon, or `None` if there is no state file or its process is gone.
pub fn find_daemon(workspace: &Workspace) -> Option<DaemonState> {
    DaemonState::read(&workspace.config, OpenVault::open(workspace).ok()?.root())
}

impl Relay {
    /// `client` is the id under which this process and the daemon both record what the client has read.
    pub fn new(workspace: Arc<Workspace>, client: String) -> Self {
        Self { workspace, client, last_missed_heartbeat: Mutex::default() }
    }

    /// The daemon that may run `call`, or `None` if the call must run in this process.
    fn daemon_for(&self, call: &ForwardedCall) -> Option<DaemonState> {
        // A call to a worker model always runs here. It must use this client's API key, and must not be paid for twice
        // if the daemon dies midway.
        let uses_workers = tools::uses_workers(call.tool, call.arguments);
        let state = find_daemon(&self.workspace)?;
        if uses_workers || !state.has_same_settings(&self.workspace.config) || self.is_in_cooldown(&state) {
            return None;
        }
        Some(state)
    }

    /// Whether the daemon in `state` missed a heartbeat within the last [`COOLDOWN`].
    fn is_in_cooldown(&self, state: &DaemonState) -> bool {
        let last_missed = *self.last_missed_heartbeat.lock();
        last_missed.is_some_and(|missed| missed.pid == state.pid && missed.at.elapsed() < COOLDOWN)
    }

    /// Sends `call` to the daemon as an MCP `tools/call` request. Returns the tool's output or the text of its error,
    /// or `None` if the daemon gave no usable response.
    async fn send(
        &self,
        state: &DaemonState,
        call: &ForwardedCall<'_>,
    ) -> Option<Result<ToolOutput, String>> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": PROTOCOL,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": { "name": "hive-vault relay", "version": env!("CARGO_PKG_VERSION") },
            meta::CLIENT_ID: self.client,
            meta::KEY: call.key,
            meta::CALLER: call.caller,
            meta::EXPIRES: call.expires,
        });
        let params = json!({ "name": call.tool, "arguments": call.arguments, "_meta": meta });
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let headers = [
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("mcp-protocol-version", PROTOCOL),
            ("mcp-method", "tools/call"),
            ("mcp-name", call.tool),
        ];
        let mut connection = Connection::open_verified(state).await?;
        let response = connection.request_json("/mcp", &headers, Some(&body)).await?;
        parse_tool_result(&response["result"])
    }
}

/// Reads an MCP tool result: a text block, then an optional image block. `Err` has the text of a tool's error, and
/// `None` means that there is no text block.
fn parse_tool_result(result: &Value) -> Option<Result<ToolOutput, String>> {
    let text = result["content"][0]["text"].as_str()?.to_owned();
    if result["isError"] == true {
        return Some(Err(text));
    }
    let image_block = &result["content"][1];
    let image = match (image_block["data"].as_str(), image_block["mimeType"].as_str()) {
        (Some(data), Some(mime_type)) => {
            Some(EncodedImage { base64: data.to_owned(), mime_type: mime_type.to_owned() })
        }
        _ => None,
    };
    Some(Ok(ToolOutput { text, image }))
}

/// Resolves when the daemon in `state` fails to answer a heartbeat in time.
async fn wait_for_missed_heartbeat(state: &DaemonState) {
    loop {
        tokio::time::sleep(HEARTBEAT_INTERVAL).await;
        let heartbeat = tokio::time::timeout(HEARTBEAT_TIMEOUT, Connection::open_verified(state));
        if !matches!(heartbeat.await, Ok(Some(_))) {
            return;
        }
    }
}

impl Forward for Relay {
    /// Runs `call` in the daemon. If the daemon misses a heartbeat meanwhile, the call is marked as abandoned so that
    /// the daemon cannot start it later, and the result is `None`.
    fn forward<'a>(&'a self, call: ForwardedCall<'a>) -> ForwardFuture<'a> {
        Box::pin(async move {
            let state = self.daemon_for(&call)?;
            let abandon_if_unresponsive = async {
                wait_for_missed_heartbeat(&state).await;
                Session::shared(&self.workspace.config, &self.client).abandon_call(call.expires);
                *self.last_missed_heartbeat.lock() =
                    Some(MissedHeartbeat { pid: state.pid, at: Instant::now() });
            };
            tokio::select! {
                result = self.send(&state, &call) => result,
                () = abandon_if_unresponsive => None,
            }
        })
    }
}
