//! MCP resources: `hive://` URIs for the most common reads. Each URI stands for a tool call.

use percent_encoding::percent_decode_str;
use rmcp::ErrorData;
use rmcp::model::{JsonObject, ReadResourceResult, Resource, ResourceContents, ResourceTemplate};
use serde_json::json;

use super::Server;
use super::server::CallContext;
use crate::error::ErrorKind;
use crate::reply::{Audience, error_text};

const MARKDOWN: &str = "text/markdown";
const FIXED_RESOURCES: [FixedResource; 2] = [
    FixedResource { name: "projects", tool: "vault_list", description: "The vault's projects" },
    FixedResource { name: "health", tool: "vault_health", description: "The state of the vault" },
];
const SECTIONS: [&str; 3] = ["context", "tasks", "lessons"];

/// A resource at `hive://<name>`, whose content is the reply of `tool` without arguments.
struct FixedResource {
    name: &'static str,
    tool: &'static str,
    description: &'static str,
}

/// The resources with a fixed URI, for `resources/list`.
pub fn fixed() -> Vec<Resource> {
    let describe = |FixedResource { name, description, .. }| {
        Resource::new(format!("hive://{name}"), name).with_description(description).with_mime_type(MARKDOWN)
    };
    FIXED_RESOURCES.map(describe).to_vec()
}

/// A URI template for each section of a project, for `resources/templates/list`.
pub fn templates() -> Vec<ResourceTemplate> {
    let template = |name| {
        ResourceTemplate::new(format!("hive://projects/{{project}}/{name}"), name)
            .with_description(format!("A project's {name}"))
            .with_mime_type(MARKDOWN)
    };
    SECTIONS.map(template).to_vec()
}

/// The name and the arguments of the tool that reads the resource at `uri`, or `None` for an unknown URI.
fn tool_call_for(uri: &str) -> Option<(&'static str, JsonObject)> {
    let path = uri.strip_prefix("hive://")?;
    if let Some(resource) = FIXED_RESOURCES.iter().find(|resource| resource.name == path) {
        return Some((resource.tool, JsonObject::new()));
    }
    let (project, section) = path.strip_prefix("projects/")?.rsplit_once('/')?;
    if !SECTIONS.contains(&section) {
        return None;
    }
    let arguments = json!({ "project": percent_decode_str(project).decode_utf8_lossy(), "section": section });
    Some(("vault_query", arguments.as_object()?.clone()))
}

impl Server {
    /// Handles `resources/read`: runs the tool behind `uri` and returns its reply as Markdown.
    pub(super) async fn read_uri(
        &self,
        uri: &str,
        context: &CallContext,
    ) -> Result<ReadResourceResult, ErrorData> {
        let unknown = || {
            ErrorData::resource_not_found(
                format!("Unknown resource '{uri:.200}'. See resources/list and resources/templates/list."),
                None,
            )
        };
        let (tool, arguments) = tool_call_for(uri).ok_or_else(unknown)?;
        let result = self.run_tool(tool, arguments, context).await.ok_or_else(unknown)?;
        match result {
            Ok(output) => Ok(ReadResourceResult::new(vec![
                ResourceContents::text(output.text, uri).with_mime_type(MARKDOWN),
            ])),
            Err(error) if matches!(error.kind, ErrorKind::Missing | ErrorKind::Refused) => {
                Err(ErrorData::resource_not_found(error_text(&error, Audience::Model), None))
            }
            Err(error) => Err(ErrorData::internal_error(error_text(&error, Audience::Model), None)),
        }
    }
}
