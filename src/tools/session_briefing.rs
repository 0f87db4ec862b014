//! `session_briefing`: what an assistant needs to know of a project, in one short reply.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tool::ToolArguments;
use crate::error::Result;
use crate::memory::briefing::brief;
use crate::reply::Outcome;
use crate::workspace::Call;

/// The arguments of `session_briefing`, and the flags of `hive-vault brief`.
#[derive(Args, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Arguments {
    /// Slug or scope:slug. Unset: the working folder's project, else a list of projects.
    #[arg(help = "[default: the project of the working folder]")]
    pub project: Option<String>,
}

impl ToolArguments for Arguments {
    const TOOL: &str = "session_briefing";

    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        brief(call, self.project.as_deref()).map(Outcome::Briefing)
    }
}
