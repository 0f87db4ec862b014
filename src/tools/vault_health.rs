//! `vault_health`: reports the state of the vault and of this server.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::count_parser;
use super::tool::ToolArguments;
use crate::error::Result;
use crate::memory::health::checks::Check;
use crate::memory::health::report::{ReportOptions, report};
use crate::reply::Outcome;
use crate::workspace::Call;

const DEFAULT_FINDINGS: usize = 50;
const MAX_FINDINGS: usize = 1000;
const DEFAULT_USAGE_DAYS: u32 = 30;

/// The arguments of `vault_health`, and the flags of `hive-vault health`.
#[derive(Args, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[group(skip)]
pub struct Arguments {
    #[arg(long, short, help = "Only this project")]
    project: Option<String>,
    #[arg(long, visible_alias = "check", value_delimiter = ',')]
    #[arg(help = "List each finding of these checks, and exit 1 if there are any")]
    checks: Vec<Check>,
    /// Default 50.
    #[arg(long, value_name = "N", help = "Show at most N findings [default: 50]")]
    #[arg(value_parser = count_parser())]
    max_issues: Option<usize>,
    /// Calls and reply sizes over `usage_days` (default 30).
    #[arg(long = "usage", help = "Add calls and reply sizes")]
    include_usage: bool,
    #[arg(skip)]
    usage_days: Option<u32>,
    /// Process, lock and latency figures.
    #[arg(skip)]
    include_runtime: bool,
    /// Budget and model providers.
    #[arg(skip)]
    include_workers: bool,
}

impl ToolArguments for Arguments {
    const TOOL: &str = "vault_health";

    fn run<'a>(self, call: &'a Call) -> Result<Outcome<'a>> {
        let options = ReportOptions {
            project: self.project.as_deref(),
            checks: &self.checks,
            max_findings: match self.max_issues {
                None => DEFAULT_FINDINGS,
                Some(0) => MAX_FINDINGS,
                Some(limit) => limit.min(MAX_FINDINGS),
            },
            usage_days: if self.include_usage {
                Some(self.usage_days.unwrap_or(DEFAULT_USAGE_DAYS))
            } else {
                None
            },
            with_runtime: self.include_runtime,
            with_workers: self.include_workers,
        };
        Ok(Outcome::Health(Box::new(report(call, &options)?)))
    }
}
