//! `vault_health`: the state of the vault and of this server.

use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::Run;
use crate::error::Result;
use crate::memory::health::checks::Check;
use crate::memory::health::report::{Contents, report};
use crate::reply::Outcome;
use crate::workspace::Call;

const MAX_FINDINGS: usize = 1000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Arguments {
    project: Option<String>,
    checks: Vec<Check>,
    /// Default 50.
    max_issues: Option<usize>,
    /// Calls and reply sizes over `usage_days` (default 30).
    include_usage: bool,
    usage_days: Option<u32>,
    /// Process, lock and latency figures.
    include_runtime: bool,
    /// Budget and model providers.
    include_workers: bool,
}

impl Run for Arguments {
    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        let contents = Contents {
            project: self.project.as_deref(),
            checks: &self.checks,
            max_findings: match self.max_issues {
                None => 50,
                Some(0) => MAX_FINDINGS,
                Some(limit) => limit.min(MAX_FINDINGS),
            },
            usage_days: self.include_usage.then_some(self.usage_days.unwrap_or(30)),
            with_runtime: self.include_runtime,
            with_workers: self.include_workers,
        };
        Ok(Outcome::Health(Box::new(report(call, &contents)?)))
    }
}
