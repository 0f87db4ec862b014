//! `worker_status`: the budget, the providers and their models.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::Run;
use crate::error::Result;
use crate::reply::Outcome;
use crate::reply::workers::Models;
use crate::workspace::Call;

#[derive(Deserialize, JsonSchema)]
pub struct Arguments {
    include_models: Option<bool>,
}

impl Run for Arguments {
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        let models = if self.include_models == Some(false) { Models::Omitted } else { Models::Listed };
        Ok(Outcome::Workers(call.workspace.workers.status(call.deadline), models))
    }
}
