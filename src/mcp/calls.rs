//! Runs a tool on a blocking thread, under the call's deadline, cancellation and progress.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ContentBlock, JsonObject, ProgressNotificationParam,
};

use super::{Context, Server};
use crate::deadline::{Deadline, Progress, supervisor};
use crate::error::Result;
use crate::tools::{self, Request};

/// Where in a request's `_meta` an idempotency key may stand.
pub const KEY: &str = "hive/idempotencyKey";

impl Server {
    pub(super) async fn answer(
        &self,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Result<CallToolResult, ErrorData> {
        match self.run(&request.name, request.arguments.unwrap_or_default(), context).await {
            Some(Ok(text)) => Ok(CallToolResult::success(vec![ContentBlock::text(text)])),
            Some(Err(error)) => Ok(CallToolResult::error(vec![ContentBlock::text(error.to_string())])),
            None => {
                let names: Vec<_> = tools::listed().iter().map(|tool| tool.name).collect();
                Err(ErrorData::invalid_params(
                    format!("Unknown tool '{:.80}'. The tools are {}.", request.name, names.join(", ")),
                    None,
                ))
            }
        }
    }

    /// The text of a tool's reply; `None` if there is no such tool.
    pub(super) async fn run(
        &self,
        tool: &str,
        arguments: JsonObject,
        context: &Context,
    ) -> Option<Result<String>> {
        let (sender, mut steps) = tokio::sync::mpsc::unbounded_channel();
        let token = context.meta.get_progress_token();
        let progress = token.is_some().then(|| {
            Box::new(move |done, total, step: &str| drop(sender.send(format!("{step}: {done} of {total}"))))
                as Progress
        });
        let deadline = Deadline::reporting(self.hive.config.tool_timeout, progress);
        let key = context
            .meta
            .get(KEY)
            .and_then(|key| key.as_str())
            .filter(|key| !key.is_empty())
            .map(str::to_owned);
        let mut work = tokio::task::spawn_blocking({
            let (hive, reads, tool, deadline) =
                (Arc::clone(&self.hive), Arc::clone(&self.reads), tool.to_owned(), deadline.clone());
            move || {
                hive.call(Request { tool: &tool, arguments, key, reads: &reads, deadline: &deadline })
                    .map(|reply| reply.map(|reply| reply.text))
            }
        });
        // A thread stuck in the kernel cannot be ended. It can be left behind, and it changes nothing afterwards.
        let mut given_up = std::pin::pin!(tokio::time::sleep(
            deadline.limit() + supervisor::GRACE + Duration::from_millis(500)
        ));
        let mut count = 0.0;
        loop {
            tokio::select! {
                biased;
                Some(message) = steps.recv() => {
                    // One count runs through all steps, because progress must only ever rise.
                    count += 1.0;
                    if let Some(token) = token.clone() {
                        let _ = context.peer.notify_progress(ProgressNotificationParam::new(token, count).with_message(message)).await;
                    }
                }
                reply = &mut work => return reply.unwrap_or_else(|_| Some(Err(deadline.expiry()))),
                () = context.ct.cancelled() => break,
                () = &mut given_up => break,
            }
        }
        deadline.cancel();
        Some(Err(deadline.expiry()))
    }
}
