//! `worker_status`: the budget, the providers and their models.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::RunInProse;
use super::{Call, Prose};
use crate::error::Result;
use crate::reply::workers::{self, Models};

#[derive(Deserialize, JsonSchema)]
pub struct WorkerStatus {
    include_models: Option<bool>,
}

impl RunInProse for WorkerStatus {
    fn run(self, call: &Call) -> Result<impl Prose + use<>> {
        let models = if self.include_models == Some(false) { Models::Omitted } else { Models::Listed };
        Ok(format!(
            "# Worker Status\n{}",
            workers::status(&call.workspace.workers.status(call.deadline), models)
        ))
    }
}
