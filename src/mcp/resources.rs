//! Resources: the commonest reads, by URI.

use percent_encoding::percent_decode_str;
use rmcp::ErrorData;
use rmcp::model::{ReadResourceResult, Resource, ResourceContents, ResourceTemplate};
use serde_json::json;

use super::Server;
use super::server::CallContext;
use crate::error::ErrorKind;
use crate::reply::{Audience, error_text};

const MARKDOWN: &str = "text/markdown";
const FIXED: [(&str, &str, &str); 2] = [
    ("projects", "vault_list", "The vault's projects"),
    ("health", "vault_health", "The state of the vault"),
];
const SECTIONS: [&str; 3] = ["context", "tasks", "lessons"];

pub fn fixed() -> Vec<Resource> {
    FIXED
        .map(|(name, _, description)| {
            Resource::new(format!("hive://{name}"), name)
                .with_description(description)
                .with_mime_type(MARKDOWN)
        })
        .to_vec()
}

pub fn templates() -> Vec<ResourceTemplate> {
    let template = |name| {
        ResourceTemplate::new(format!("hive://projects/{{project}}/{name}"), name)
            .with_description(format!("A project's {name}"))
            .with_mime_type(MARKDOWN)
    };
    SECTIONS.map(template).to_vec()
}

impl Server {
    pub(super) async fn read(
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
        let name = uri.strip_prefix("hive://").ok_or_else(unknown)?;
        let section = name
            .strip_prefix("projects/")
            .and_then(|rest| rest.rsplit_once('/'))
            .filter(|(_, section)| SECTIONS.contains(section));
        let (tool, arguments) = match (FIXED.iter().find(|(own, ..)| *own == name), section) {
            (Some((_, tool, _)), _) => (*tool, json!({})),
            (_, Some((project, section))) => (
                "vault_query",
                json!({ "project": percent_decode_str(project).decode_utf8_lossy(), "section": section }),
            ),
            _ => return Err(unknown()),
        };
        match self
            .run(tool, arguments.as_object().cloned().unwrap_or_default(), context)
            .await
            .ok_or_else(unknown)?
        {
            Ok(said) => Ok(ReadResourceResult::new(vec![
                ResourceContents::text(said.text, uri).with_mime_type(MARKDOWN),
            ])),
            Err(error) if matches!(error.kind, ErrorKind::Missing | ErrorKind::Refused) => {
                Err(ErrorData::resource_not_found(error_text(&error, Audience::Model), None))
            }
            Err(error) => Err(ErrorData::internal_error(error_text(&error, Audience::Model), None)),
        }
    }
}
