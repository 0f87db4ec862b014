//! Sends a call to the daemon when there is one that answers. Otherwise the caller serves it in process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::connection::Connection;
use super::state_file::DaemonState;
use crate::mcp::{Forward, ForwardFuture, ForwardedCall, ToolOutput, meta};
use crate::tools;
use crate::workspace::{OpenVault, Session, Workspace};

/// The stateless revision, so that a relay costs the daemon no session.
const PROTOCOL: &str = "2026-07-28";
/// While a call is out, the daemon is asked this often whether it is alive, and has this long to say so.
const PULSE: Duration = Duration::from_millis(500);
const PULSE_PATIENCE: Duration = Duration::from_secs(2);
/// How long a daemon that went silent is left alone.
const REST: Duration = Duration::from_secs(10);

/// One client's way to the daemon.
pub struct Relay {
    workspace: Arc<Workspace>,
    client: String,
    silent: Mutex<Option<(u32, Instant)>>,
}

/// The figures of the daemon in `state`, if it answers.
pub async fn status(state: &DaemonState) -> Option<Value> {
    let ask = async { Connection::to_proven(state).await?.ask("/status", &[], None).await };
    tokio::time::timeout(PULSE_PATIENCE, ask).await.ok()?
}

/// The daemon of the configured vault, as its state file has it.
pub fn find(workspace: &Workspace) -> Option<DaemonState> {
    DaemonState::read(&workspace.config, OpenVault::of(workspace).ok()?.root())
}

impl Relay {
    /// `client` names what this client has read, here and in the daemon.
    pub fn new(workspace: Arc<Workspace>, client: String) -> Self {
        Self { workspace, client, silent: Mutex::default() }
    }

    /// The daemon that may run `call`, if there is one.
    fn daemon_for(&self, call: &ForwardedCall) -> Option<DaemonState> {
        let config = &self.workspace.config;
        // A paid request must go out once and under this client's key, whatever becomes of the daemon.
        let uses_workers = tools::uses_workers(call.tool, call.arguments);
        let is_resting = |state: &DaemonState| {
            self.silent.lock().is_some_and(|(pid, since)| pid == state.pid && since.elapsed() < REST)
        };
        find(&self.workspace).filter(|state| !uses_workers && state.agrees_with(config) && !is_resting(state))
    }

    async fn send(
        &self,
        state: &DaemonState,
        call: &ForwardedCall<'_>,
    ) -> Option<Result<ToolOutput, String>> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": PROTOCOL,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": { "name": "hive-vault relay", "version": env!("CARGO_PKG_VERSION") },
            meta::CLIENT: self.client,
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
        let answer = Connection::to_proven(state).await?.ask("/mcp", &headers, Some(&body)).await?;
        let text = answer["result"]["content"][0]["text"].as_str()?.to_owned();
        let of_image = |field: &str| answer["result"]["content"][1][field].as_str().map(str::to_owned);
        let image = of_image("data").zip(of_image("mimeType"));
        Some(if answer["result"]["isError"] == true { Err(text) } else { Ok(ToolOutput { text, image }) })
    }
}

impl Forward for Relay {
    fn forward<'a>(&'a self, call: ForwardedCall<'a>) -> ForwardFuture<'a> {
        Box::pin(async move {
            let state = self.daemon_for(&call)?;
            let gone_silent = async {
                loop {
                    tokio::time::sleep(PULSE).await;
                    let pulse = tokio::time::timeout(PULSE_PATIENCE, Connection::to_proven(&state));
                    if !matches!(pulse.await, Ok(Some(_))) {
                        break;
                    }
                }
                Session::shared(&self.workspace.config, &self.client).abandon_call(call.expires);
                *self.silent.lock() = Some((state.pid, Instant::now()));
            };
            tokio::select! {
                answer = self.send(&state, &call) => answer,
                () = gone_silent => None,
            }
        })
    }
}
