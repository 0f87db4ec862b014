//! `session_briefing`: what an assistant needs to know of a project, in one short reply.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::Run;
use crate::error::Result;
use crate::memory::briefing::brief;
use crate::reply::Outcome;
use crate::workspace::Call;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    /// Slug or scope:slug. Unset: the working folder's project, else a list of projects.
    project: Option<String>,
}

impl Run for Arguments {
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        brief(call, self.project.as_deref()).map(Outcome::Briefing)
    }
}
