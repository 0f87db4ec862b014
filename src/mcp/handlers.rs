//! The handler for each method of the protocol.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CompleteRequestParams, CompleteResult, CompletionInfo,
    GetPromptRequestParams, GetPromptResponse, Implementation, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::{ErrorData, ServerHandler};

use super::server::{CallContext, Server};
use super::{prompts, resources};
use crate::deadline::Deadline;
use crate::notes::list::project_names;
use crate::tools;
use crate::workspace::View;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_resources()
            .enable_prompts()
            .enable_completions()
            .build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: CallContext,
    ) -> Result<ListToolsResult, ErrorData> {
        refuse_cursor(page)?;
        Ok(ListToolsResult::with_all_items(tools::all_tools().iter().map(describe_tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: CallContext,
    ) -> Result<CallToolResponse, ErrorData> {
        self.handle_tool_call(request, &context).await.map(CallToolResponse::Complete)
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        _: CallContext,
    ) -> Result<ListResourcesResult, ErrorData> {
        refuse_cursor(page)?;
        Ok(ListResourcesResult::with_all_items(resources::fixed()))
    }

    async fn list_resource_templates(
        &self,
        page: Option<PaginatedRequestParams>,
        _: CallContext,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        refuse_cursor(page)?;
        Ok(ListResourceTemplatesResult::with_all_items(resources::templates()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: CallContext,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.read_uri(&request.uri, &context).await.map(Into::into)
    }

    async fn list_prompts(
        &self,
        page: Option<PaginatedRequestParams>,
        _: CallContext,
    ) -> Result<ListPromptsResult, ErrorData> {
        refuse_cursor(page)?;
        Ok(ListPromptsResult::with_all_items(prompts::all()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: CallContext,
    ) -> Result<GetPromptResponse, ErrorData> {
        let workspace = Arc::clone(&self.workspace);
        let caller = self.caller_of(&context);
        let filled = tokio::task::spawn_blocking(move || prompts::fill(&request, &workspace, &caller)).await;
        filled.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?.map(Into::into)
    }

    /// Completes the `project` argument with project names. Other arguments have no completions.
    async fn complete(
        &self,
        request: CompleteRequestParams,
        _: CallContext,
    ) -> Result<CompleteResult, ErrorData> {
        let workspace = Arc::clone(&self.workspace);
        let find_names = move || {
            let deadline = Deadline::after(workspace.config.tool_timeout);
            match View::open(&workspace, &deadline) {
                Ok(view) if request.argument.name == "project" => {
                    project_names(&view, &request.argument.value)
                }
                _ => Vec::new(),
            }
        };
        let mut names = tokio::task::spawn_blocking(find_names).await.unwrap_or_default();
        let total = names.len();
        names.truncate(CompletionInfo::MAX_VALUES);
        let has_more = names.len() < total;
        let completion = CompletionInfo::with_pagination(names, u32::try_from(total).ok(), has_more);
        completion.map(CompleteResult::new).map_err(|cause| ErrorData::internal_error(cause, None))
    }
}

/// The entry for `tool` in `tools/list`.
fn describe_tool(tool: &tools::Tool) -> Tool {
    let mut hints = ToolAnnotations::new().read_only(tool.is_read_only()).open_world(tool.is_open_world());
    hints.destructive_hint = if tool.is_read_only() { None } else { Some(tool.is_destructive()) };
    let mut listed = Tool::new(tool.name, tool.description, tool.schema().clone())
        .with_title(tool.title)
        .with_annotations(hints);
    if tool.is_loaded_at_once {
        listed.meta.get_or_insert_default().insert("anthropic/alwaysLoad".to_owned(), true.into());
    }
    listed
}

/// Fails if the request has a pagination cursor. Every list is sent in one page, so no cursor can be valid.
fn refuse_cursor(page: Option<PaginatedRequestParams>) -> Result<(), ErrorData> {
    match page.and_then(|page| page.cursor) {
        Some(cursor) if !cursor.is_empty() => Err(ErrorData::invalid_params(
            "Invalid cursor: this list has one page. Leave `cursor` out.",
            None,
        )),
        _ => Ok(()),
    }
}
