//! `vault_list`: projects, or the files in a folder.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::Run;
use crate::error::Result;
use crate::notes::list::list;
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
}

impl Run for Arguments {
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        list(call, self.project.as_deref(), self.path.as_deref(), self.pattern.as_deref())
            .map(Outcome::Listing)
    }
}
