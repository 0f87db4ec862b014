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

use super::Server;
use super::forward::{ForwardedCall, ToolOutput, meta};
use super::server::CallContext;
use crate::deadline::{Deadline, Progress};
use crate::error::{Error, Result};
use crate::reply::{Audience, Reply, error_text};
use crate::tools::{self, Request};
use crate::workspace::{Caller, Session};

impl Server {
    pub(super) async fn answer(
        &self,
        request: CallToolRequestParams,
        context: &CallContext,
    ) -> Result<CallToolResult, ErrorData> {
        match self.run(&request.name, request.arguments.unwrap_or_default(), context).await {
            Some(Ok(ToolOutput { text, image })) => {
                let image = image.map(|(data, mime_type)| ContentBlock::image(data, mime_type));
                Ok(CallToolResult::success([ContentBlock::text(text)].into_iter().chain(image).collect()))
            }
            Some(Err(error)) => {
                Ok(CallToolResult::error(vec![ContentBlock::text(error_text(&error, Audience::Model))]))
            }
            None => {
                let names: Vec<_> = tools::listed().iter().map(|tool| tool.name).collect();
                Err(ErrorData::invalid_params(
                    format!("Unknown tool '{:.80}'. The tools are {}.", request.name, names.join(", ")),
                    None,
                ))
            }
        }
    }

    /// A tool's reply; `None` if there is no such tool.
    pub(super) async fn run(
        &self,
        tool: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Option<Result<ToolOutput>> {
        let (sender, steps) = tokio::sync::mpsc::unbounded_channel();
        let report = move |done, total, step: &str| drop(sender.send(format!("{step}: {done} of {total}")));
        let given = expiry_of(context).map(|at| {
            Duration::from_millis(
                at.saturating_sub(jiff::Timestamp::now().as_millisecond()).max(0).unsigned_abs(),
            )
        });
        let limit = given.map_or(self.workspace.config.tool_timeout, |given| {
            given.min(self.workspace.config.tool_timeout)
        });
        let deadline = Deadline::reporting(
            limit,
            context.meta.get_progress_token().map(|_| Box::new(report) as Progress),
        );
        let _ends_with_this_call = CancelOnDrop(deadline.clone());
        // A thread that is stuck in the kernel, or still ending its children, is left behind.
        // It begins no change afterwards.
        let given_up = tokio::time::sleep(deadline.answer_by());
        tokio::select! {
            biased;
            reply = self.run_in_order(tool, arguments, context, &deadline, steps) => return reply,
            () = context.ct.cancelled() => {}
            () = given_up => {}
        }
        deadline.cancel();
        Some(Err(deadline.expiry()))
    }

    /// Over HTTP, a request outside any MCP session belongs to the client that it names.
    fn session_of(&self, context: &CallContext) -> Arc<Session> {
        let shared = |client: &str| Arc::new(Session::shared(&self.workspace.config, client));
        if self.serves_many
            && let Some(client) = meta_text(context, meta::CLIENT)
        {
            return shared(client);
        }
        if self.serves_many && context.meta.protocol_version().is_some() {
            return shared(&context.meta.client_info().map_or(String::new(), |client| client.name));
        }
        Arc::clone(&self.session)
    }

    fn caller_of(&self, context: &CallContext) -> Caller {
        let config = &self.workspace.config;
        let client = match context.meta.client_info() {
            Some(client) => client.name,
            None => context.peer.peer_info().map_or(String::new(), |info| info.client_info.name.clone()),
        };
        if !self.serves_many {
            return Caller::new(config, &client, config.client_session.as_ref().unwrap_or(&self.session_id));
        }
        if let Some(Ok(relayed)) = context.meta.get(meta::CALLER).map(Caller::deserialize) {
            return relayed.tamed();
        }
        // The daemon's own environment says nothing of its clients' sessions and folders.
        Caller {
            folder: None,
            ..Caller::new(config, &client, meta_text(context, meta::CLIENT).unwrap_or(&self.session_id))
        }
    }

    async fn run_in_order(
        &self,
        tool: &str,
        arguments: JsonObject,
        context: &CallContext,
        deadline: &Deadline,
        mut steps: UnboundedReceiver<String>,
    ) -> Option<Result<ToolOutput>> {
        let is_changing = tools::is_changing(tool, &arguments);
        let turn = if is_changing { Some(Arc::clone(&self.changing).lock_owned().await) } else { None };
        let mut key = meta_text(context, meta::KEY).map(str::to_owned);
        let caller = self.caller_of(context);
        if let Some(relay) = &self.relay {
            // If the daemon dies midway, the call runs again here, and the key keeps it from applying twice.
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
        // Once its change is on disk, the client's next one may start, and share the commit.
        deadline.hold_until_written(turn);
        let session = self.session_of(context);
        if expiry_of(context).is_some_and(|expires| session.is_call_abandoned(expires)) {
            return Some(Err(deadline.expiry()));
        }
        let mut work = tokio::task::spawn_blocking({
            let (workspace, tool, deadline) =
                (Arc::clone(&self.workspace), tool.to_owned(), deadline.clone());
            move || {
                tools::call(
                    &workspace,
                    Request {
                        tool: &tool,
                        arguments,
                        key,
                        session: &session,
                        caller: &caller,
                        deadline: &deadline,
                        audience: Audience::Model,
                    },
                )
                .map(|reply| reply.map(said))
            }
        });
        // One count runs through all steps, because progress must only ever rise.
        let mut count = 0.0;
        loop {
            tokio::select! {
                biased;
                Some(message) = steps.recv() => if let Some(token) = context.meta.get_progress_token() {
                    count += 1.0;
                    let progress = ProgressNotificationParam::new(token, count).with_message(message);
                    let _ = context.peer.notify_progress(progress).await;
                },
                reply = &mut work => return reply.unwrap_or_else(|_| Some(Err(deadline.expiry()))),
            }
        }
    }
}

fn said(reply: Reply) -> ToolOutput {
    let image =
        reply.picture.map(|picture| (BASE64_STANDARD.encode(picture.bytes), picture.mime_type.to_owned()));
    ToolOutput { text: reply.text, image }
}

fn meta_text<'a>(context: &'a CallContext, name: &str) -> Option<&'a str> {
    context.meta.get(name)?.as_str().filter(|value| !value.is_empty())
}

fn expiry_of(context: &CallContext) -> Option<i64> {
    context.meta.get(meta::EXPIRES)?.as_i64()
}

/// Ends the call's work however its future ends, as when an HTTP client hangs up.
struct CancelOnDrop(Deadline);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
        self.0.let_next_change_start();
    }
}
