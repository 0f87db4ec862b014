//! `vault_list`: projects, or the files in a folder.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::Run;
use crate::error::Result;
use crate::notes::list::{Counted, count, list};
use crate::reply::Outcome;
use crate::workspace::Call;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arguments {
    project: Option<String>,
    /// A folder, in the project or from the vault's root.
    path: Option<String>,
    /// A glob such as adr-*.md, matched at any depth.
    pattern: Option<String>,
    /// tags and properties count the notes that have each name.
    view: View,
    /// Rows to skip.
    offset: usize,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum View {
    #[default]
    Files,
    Tags,
    Properties,
}

impl Run for Arguments {
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        let (project, path, pattern) =
            (self.project.as_deref(), self.path.as_deref(), self.pattern.as_deref());
        let listing = match self.view {
            View::Files => list(call, project, path, pattern),
            View::Tags => count(call, Counted::Tags, project, path, pattern, self.offset),
            View::Properties => count(call, Counted::Properties, project, path, pattern, self.offset),
        };
        Ok(Outcome::Listing(listing?, self.offset))
    }
}
