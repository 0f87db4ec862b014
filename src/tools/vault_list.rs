//! `vault_list`: lists the projects, the files in a folder, or the tags or properties in use.

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::count_parser;
use super::tool::ToolArguments;
use crate::error::Result;
use crate::notes::list::{CountedKind, count, list};
use crate::reply::Outcome;
use crate::workspace::Call;

/// The arguments of `vault_list`, and the flags of `hive-vault list`.
#[derive(Args, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Arguments {
    #[arg(long, short, help = "Only in this project")]
    project: Option<String>,
    /// A folder, in the project or from the vault's root.
    #[arg(help = "A folder [default: the project's, or else the projects]")]
    path: Option<String>,
    /// A glob such as adr-*.md, matched at any depth.
    #[arg(long, help = "Only the names that match this glob")]
    pattern: Option<String>,
    /// tags and properties count the notes that have each name.
    #[arg(long, value_enum, default_value_t, hide_default_value = true, help = "What to list")]
    view: ListView,
    /// Rows to skip.
    #[arg(long, value_name = "N", default_value_t, hide_default_value = true, help = "Skip N rows")]
    #[arg(value_parser = count_parser())]
    offset: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ListView {
    #[default]
    Files,
    Tags,
    Properties,
}

impl ToolArguments for Arguments {
    const TOOL: &str = "vault_list";

    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        let project = self.project.as_deref();
        let path = self.path.as_deref();
        let pattern = self.pattern.as_deref();
        let listing = match self.view {
            ListView::Files => list(call, project, path, pattern),
            ListView::Tags => count(call, CountedKind::Tags, project, path, pattern, self.offset),
            ListView::Properties => count(call, CountedKind::Properties, project, path, pattern, self.offset),
        };
        Ok(Outcome::Listing(listing?, self.offset))
    }
}
