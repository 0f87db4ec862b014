//! Runs a tool on a blocking thread, under the call's deadline, cancellation and progress.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ContentBlock, JsonObject, ProgressNotificationParam,
};
use serde::Deserialize;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::{JoinError, JoinHandle};

use super::Server;
use super::forward::{EncodedImage, ForwardedCall, ToolOutput, meta};
use super::server::CallContext;
use crate::deadline::{Deadline, Progress};
use crate::error::{Error, Result};
use crate::reply::{Audience, Reply, error_text};
use crate::tools::{self, Request};
use crate::workspace::{Caller, Session};

impl Server {
    /// Handles `tools/call`. A tool's failure is a result with the error flag. Only an unknown tool is a protocol
    /// error.
    pub(super) async fn handle_tool_call(
        &self,
        request: CallToolRequestParams,
        context: &CallContext,
    ) -> Result<CallToolResult, ErrorData> {
        match self.run_tool(&request.name, request.arguments.unwrap_or_default(), context).await {
            Some(Ok(ToolOutput { text, image })) => {
                let mut content = vec![ContentBlock::text(text)];
                if let Some(image) = image {
                    content.push(ContentBlock::image(image.base64, image.mime_type));
                }
                Ok(CallToolResult::success(content))
            }
            Some(Err(error)) => {
                Ok(CallToolResult::error(vec![ContentBlock::text(error_text(&error, Audience::Model))]))
            }
            None => {
                let names: Vec<_> = tools::all_tools().iter().map(|tool| tool.name).collect();
                Err(ErrorData::invalid_params(
                    format!("Unknown tool '{:.80}'. The tools are {}.", request.name, names.join(", ")),
                    None,
                ))
            }
        }
    }

    /// Runs a tool until it replies, the client cancels it or its deadline passes. `None` if there is no such tool.
    pub(super) async fn run_tool(
        &self,
        tool: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Option<Result<ToolOutput>> {
        let (sender, progress_messages) = tokio::sync::mpsc::unbounded_channel();
        let report = move |done, total, step: &str| drop(sender.send(format!("{step}: {done} of {total}")));
        let wants_progress = context.meta.get_progress_token().is_some();
        let progress: Option<Progress> = if wants_progress { Some(Box::new(report)) } else { None };
        let deadline = Deadline::with_progress(self.timeout_for(context), progress);
        let _cancel_guard = CancelOnDrop(deadline.clone());
        // After this timer, a thread that is stuck in the kernel or still ending its children is abandoned. Its
        // deadline is cancelled, so it begins no change afterwards.
        let timed_out = tokio::time::sleep(deadline.answer_by());
        tokio::select! {
            biased;
            reply = self.forward_or_run(tool, arguments, context, &deadline, progress_messages) => return reply,
            () = context.ct.cancelled() => {}
            () = timed_out => {}
        }
        deadline.cancel();
        Some(Err(deadline.expiry_error()))
    }

    /// The time that a call may take: the configured timeout, or less if the request gives an earlier expiry time.
    fn timeout_for(&self, context: &CallContext) -> Duration {
        let configured = self.workspace.config.tool_timeout;
        let Some(expires) = expiry_of(context) else { return configured };
        let millis_left = expires.saturating_sub(jiff::Timestamp::now().as_millisecond()).max(0);
        Duration::from_millis(millis_left.unsigned_abs()).min(configured)
    }

    /// The session that records what the request's client has read. Normally that is the connection's own session. In
    /// the daemon, a relayed or stateless request has no lasting connection, so it gets a session that is shared under
    /// its client's id or name.
    fn session_of(&self, context: &CallContext) -> Arc<Session> {
        if !self.is_daemon {
            return Arc::clone(&self.session);
        }
        let config = &self.workspace.config;
        if let Some(client_id) = meta_text(context, meta::CLIENT_ID) {
            return Arc::new(Session::shared(config, client_id));
        }
        let is_stateless_request = context.meta.protocol_version().is_some();
        if is_stateless_request {
            let client_name = context.meta.client_info().map_or(String::new(), |client| client.name);
            return Arc::new(Session::shared(config, &client_name));
        }
        Arc::clone(&self.session)
    }

    /// Who makes the call, for attribution. If a relay forwards the call to the daemon, its metadata names the caller.
    pub(super) fn caller_of(&self, context: &CallContext) -> Caller {
        let config = &self.workspace.config;
        let client = match context.meta.client_info() {
            Some(client) => client.name,
            None => context.peer.peer_info().map_or(String::new(), |info| info.client_info.name.clone()),
        };
        if !self.is_daemon {
            // Codex sends its session id with each call. Its hooks get the same id, so both count as one session.
            let named_session = meta_text(context, "sessionId").or(config.client_session.as_deref());
            return Caller::new(config, &client, named_session.unwrap_or(&self.session_id));
        }
        if let Some(Ok(relayed)) = context.meta.get(meta::CALLER).map(Caller::deserialize) {
            return relayed.sanitized();
        }
        // The daemon's own environment says nothing of its clients' sessions and folders.
        let session_id = meta_text(context, meta::CLIENT_ID).unwrap_or(&self.session_id);
        Caller { folder: None, ..Caller::new(config, &client, session_id) }
    }

    /// Offers a call to the relay, if there is one, and otherwise runs it on a blocking thread. A call that changes the
    /// vault first waits for the client's earlier changes. `None` if there is no such tool.
    async fn forward_or_run(
        &self,
        tool: &str,
        arguments: JsonObject,
        context: &CallContext,
        deadline: &Deadline,
        progress_messages: UnboundedReceiver<String>,
    ) -> Option<Result<ToolOutput>> {
        let is_changing = tools::may_change_vault(tool, &arguments);
        let order_guard =
            if is_changing { Some(Arc::clone(&self.change_order).lock_owned().await) } else { None };
        let mut key = meta_text(context, meta::KEY).map(str::to_owned);
        let caller = self.caller_of(context);
        if let Some(relay) = &self.relay {
            // If the daemon dies midway, the call runs again here, and an idempotency key keeps it from applying twice.
            if is_changing && key.is_none() {
                key = Some(format!("relay-{}-{:032x}", std::process::id(), fastrand::u128(..)));
            }
            let expires = jiff::Timestamp::now().as_millisecond() + deadline.remaining().as_millis() as i64;
            let call =
                ForwardedCall { tool, arguments: &arguments, key: key.as_deref(), caller: &caller, expires };
            if let Some(answer) = relay.forward(call).await {
                return Some(answer.map_err(|text| Error::refused(text, "")));
            }
        }
        // The guard is released once this change is on disk, so the client's next change can share its commit.
        deadline.hold_until_written(order_guard);
        let session = self.session_of(context);
        // In the daemon, a call that the relay has stopped waiting for must not run, since nobody would see its reply.
        if expiry_of(context).is_some_and(|expires| session.is_call_abandoned(expires)) {
            return Some(Err(deadline.expiry_error()));
        }
        let workspace = Arc::clone(&self.workspace);
        let tool = tool.to_owned();
        let thread_deadline = deadline.clone();
        let task = tokio::task::spawn_blocking(move || {
            let request = Request {
                tool: &tool,
                arguments,
                key,
                session: &session,
                caller: &caller,
                deadline: &thread_deadline,
                audience: Audience::Model,
            };
            let reply = tools::call(&workspace, request)?;
            Some(reply.map(into_tool_output))
        });
        let joined = join_with_progress(task, progress_messages, context).await;
        joined.unwrap_or_else(|_| Some(Err(deadline.expiry_error())))
    }
}

/// Waits for `task`, and meanwhile sends each of the `messages` to the client as a progress notification.
async fn join_with_progress<T>(
    mut task: JoinHandle<T>,
    mut messages: UnboundedReceiver<String>,
    context: &CallContext,
) -> Result<T, JoinError> {
    // The progress value counts the messages of all steps, because it must only ever rise.
    let mut count = 0.0;
    loop {
        tokio::select! {
            biased;
            Some(message) = messages.recv() => if let Some(token) = context.meta.get_progress_token() {
                count += 1.0;
                let progress = ProgressNotificationParam::new(token, count).with_message(message);
                let _ = context.peer.notify_progress(progress).await;
            },
            result = &mut task => return result,
        }
    }
}

fn into_tool_output(reply: Reply) -> ToolOutput {
    let image = reply.picture.map(|picture| EncodedImage {
        base64: BASE64_STANDARD.encode(picture.bytes),
        mime_type: picture.mime_type.to_owned(),
    });
    ToolOutput { text: reply.text, image }
}

/// The string under `name` in the request's `_meta`, or `None` if it is missing or empty.
fn meta_text<'a>(context: &'a CallContext, name: &str) -> Option<&'a str> {
    context.meta.get(name)?.as_str().filter(|value| !value.is_empty())
}

/// When the request's sender gives up, in milliseconds since 1970, if the request says so.
fn expiry_of(context: &CallContext) -> Option<i64> {
    context.meta.get(meta::EXPIRES)?.as_i64()
}

/// Cancels a call's deadline and lets the client's next change start, however the call's future ends. The future is
/// dropped early when an HTTP client disconnects, for example.
struct CancelOnDrop(Deadline);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
        self.0.let_next_change_start();
    }
}
